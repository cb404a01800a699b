//! Sets of log positions that need not fit in memory.

use std::sync::{Arc, Mutex};

use super::{
    buckets::Buckets,
    id_log::{BLOCK_IDS, INDEX_BITS, Position},
    spill::{Blob, Room, SpillError, Store},
};
use crate::parallel::lock;

/// Positions are sorted into windows of this many blocks, whose bits fit in a core's cache.
const WINDOW_BLOCKS: usize = 256;
const WINDOW_BITS: u32 = INDEX_BITS + WINDOW_BLOCKS.ilog2();

const WORDS: usize = BLOCK_IDS / 64;

/// Collects positions in any order, from any thread.
pub(super) struct Marking {
    windows: Mutex<Buckets<4>>,
    blocks: usize,
}

impl Marking {
    pub fn new(room: &Arc<Room>, blocks: usize) -> Self {
        Self { windows: Mutex::new(Buckets::new(room, blocks.div_ceil(WINDOW_BLOCKS))), blocks }
    }

    /// Takes the positions, and leaves the list empty.
    pub fn add(&self, positions: &mut Vec<Position>) -> Result<(), SpillError> {
        if positions.is_empty() {
            return Ok(());
        }
        let mut windows = lock(&self.windows);
        positions.drain(..).try_for_each(|position| {
            windows.push(
                (position >> WINDOW_BITS) as usize,
                (position as u32 % (1 << WINDOW_BITS)).to_le_bytes(),
            )
        })
    }

    /// The positions so far.
    pub fn marks(&self) -> Result<Marks, SpillError> {
        let windows = lock(&self.windows);
        let mut marks = Marks { store: Store::new(windows.room()), blocks: Vec::new() };
        let mut buffer = Vec::new();
        for window in 0..windows.count() {
            let mut bits =
                vec![BlockBits::NONE; WINDOW_BLOCKS.min(self.blocks - window * WINDOW_BLOCKS)];
            windows.read(window, &mut buffer, |entries| {
                for offset in entries.iter().map(|&entry| u32::from_le_bytes(entry) as usize) {
                    bits[offset / BLOCK_IDS].0[offset % BLOCK_IDS / 64] |= 1 << (offset % 64);
                }
                Ok(())
            })?;
            for block in bits {
                let count = block.count();
                let blob = (count > 0)
                    .then(|| marks.store.put(&[block.0.map(u64::to_le_bytes).as_flattened()]));
                marks.blocks.push((count, blob.transpose()?));
            }
        }
        Ok(marks)
    }
}

/// A set of positions, read a block at a time.
pub(super) struct Marks {
    store: Store,
    /// How many positions each block has, and their bits unless it has none.
    blocks: Vec<(usize, Option<Blob>)>,
}

impl Marks {
    pub fn count_in(&self, block: usize) -> usize {
        self.blocks[block].0
    }

    pub fn bits(&self, block: usize, buffer: &mut Vec<u8>) -> Result<BlockBits, SpillError> {
        let mut bits = BlockBits::NONE;
        if let Some(blob) = &self.blocks[block].1 {
            for (word, bytes) in bits.0.iter_mut().zip(self.store.get(blob, buffer)?.as_chunks().0)
            {
                *word = u64::from_le_bytes(*bytes);
            }
        }
        Ok(bits)
    }
}

/// A bit for each id of a block.
#[derive(Clone)]
pub(super) struct BlockBits([u64; WORDS]);

impl BlockBits {
    const NONE: Self = Self([0; WORDS]);

    /// The first `count` ids.
    pub fn first(count: usize) -> Self {
        Self(std::array::from_fn(|word| {
            u64::MAX.unbounded_shr(64 - count.saturating_sub(64 * word).min(64) as u32)
        }))
    }

    fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Visits each index that is here and not in `skipped`, with the number of skipped ones before it.
    #[inline(always)]
    pub fn for_each_except(&self, skipped: &Self, mut visit: impl FnMut(usize, usize)) {
        let mut skipped_before = 0;
        for (number, (word, skipped)) in self.0.iter().zip(&skipped.0).enumerate() {
            let mut rest = word | skipped;
            while rest != 0 {
                let bit = rest.trailing_zeros();
                rest &= rest - 1;
                if skipped >> bit & 1 == 1 {
                    skipped_before += 1;
                } else {
                    visit(64 * number + bit as usize, skipped_before);
                }
            }
        }
    }
}
