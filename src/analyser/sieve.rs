//! Ruling out, for eight bytes each, the ids that cannot share a hash with any other.
//!
//! Equal hashes have equal sieve keys, so no collision gets past. About one id in fifty is
//! suspected without cause, and the exact count clears it.

use std::sync::Arc;

use super::{
    buckets::Buckets,
    id_log::Position,
    marks::{Marking, Marks},
    spill::{Room, SpillError},
};
use crate::Layout;

const POSITION_BITS: u32 = 40;

/// The bits of a key that an entry has room for. The other eight choose the bucket.
const KEPT_BITS: u32 = 64 - POSITION_BITS;

/// The sieve key of a hash that is `bits` wide. It depends only on the part that every key layout
/// keeps, so that one sieve serves a hasher and its layouts.
#[inline(always)]
pub(super) fn key(hash: u128, bits: u32) -> u32 {
    let kept = Layout::Single.bits(bits);
    let leading = ((hash >> (bits - kept)) as u64) << (64 - kept) >> (64 - kept);
    // The hash under test may be a poor one, so it is stirred.
    let product = u128::from(leading ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    ((product >> 32) ^ (product >> 64)) as u32
}

pub(super) struct Sieve(Buckets<8>);

#[derive(Default)]
struct Table {
    /// Two bits a cell: seen, and seen again.
    cells: Vec<u64>,
    buffer: Vec<u8>,
    suspects: Vec<Position>,
}

impl Sieve {
    pub fn new(room: &Arc<Room>) -> Self {
        Self(Buckets::new(room, 1 << (32 - KEPT_BITS)))
    }

    #[inline(always)]
    pub fn push(&mut self, key: u32, position: Position) -> Result<(), SpillError> {
        self.0.push(
            (key >> KEPT_BITS) as usize,
            ((u64::from(key) << POSITION_BITS) | position).to_le_bytes(),
        )
    }

    /// The positions whose key may be shared, in a log of this many blocks.
    pub fn suspects(self, blocks: usize) -> Result<Marks, SpillError> {
        let marking = Marking::new(self.0.room(), blocks);
        let most_cell_bits = KEPT_BITS.min((4 * self.0.room().table_bytes()).ilog2());
        let sift = |bucket, table: &mut Table| {
            let Table { cells, buffer, suspects } = table;
            let cell_bits = (self.0.entries_in(bucket).ilog2() + 6).min(most_cell_bits);
            cells.clear();
            cells.resize(1 << (cell_bits - 5), 0);
            let cell = |entry: &[u8; 8]| {
                let cell = (u64::from_le_bytes(*entry) >> (64 - cell_bits)) as usize;
                (cell / 32, 1u64 << (cell % 32 * 2))
            };
            self.0.read(bucket, buffer, |entries| {
                for (word, seen) in entries.iter().map(cell) {
                    cells[word] |= seen | ((cells[word] & seen) << 1);
                }
                Ok(())
            })?;
            self.0.read(bucket, buffer, |entries| {
                let shared = entries.iter().filter(|entry| {
                    let (word, seen) = cell(entry);
                    cells[word] & (seen << 1) != 0
                });
                suspects
                    .extend(shared.map(|&entry| u64::from_le_bytes(entry) % (1 << POSITION_BITS)));
                marking.add(suspects)
            })
        };
        self.0.for_each_crowded(sift, |_| Ok(()))?;
        drop(self);
        marking.marks()
    }
}
