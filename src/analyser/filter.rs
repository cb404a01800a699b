//! Ruling out the ids that cannot share a hash with any other.
//!
//! Each id has a 32-bit digest of its hash. The digests are split into buckets, and a bitmap for
//! each bucket shows which of them may occur twice. The ids that have those digests are the
//! candidates. Equal hashes have equal digests, so no collision is missed. About one id in a hundred
//! is a candidate without cause, and the exact count clears it.

use std::{
    hash::BuildHasher,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use super::{
    buckets::{BucketWriter, Buckets, bucket_of},
    digest::push_digests,
    id_log::{Block, Digests, IdLog},
    id_set::{IdSet, Members},
};
use crate::{Hasher, parallel, spill::SpillError};

/// The digests that one bucket should get, so that its bitmap fits in a core's cache.
const BUCKET_DIGESTS: u64 = 32 << 10;
const MOST_BUCKETS: u64 = 256;

/// The members of `ids` that may share a hash, and the time that one id takes to hash.
pub(super) fn by_hash(
    log: &IdLog,
    ids: &IdSet,
    hasher: &dyn Hasher,
) -> Result<(IdSet, HashTime), SpillError> {
    let (digests, times) =
        compute_digests(log, ids, |time: &mut Duration, block, indices, digests| {
            let started = Instant::now();
            push_digests(hasher, indices.iter().map(|&index| block.id(index)), digests, |_| {});
            *time += started.elapsed();
        })?;
    Ok((candidates(log, ids, digests)?, HashTime { total: times.iter().sum(), ids: ids.len() }))
}

/// The members of `ids` that may be equal to another.
pub(super) fn by_id(log: &IdLog, ids: &IdSet) -> Result<IdSet, SpillError> {
    let random = foldhash::fast::RandomState::default();
    let (digests, _) = compute_digests(log, ids, |(), block, indices, digests| {
        digests.extend(indices.iter().map(|&index| random.hash_one(block.id(index)) as u32));
    })?;
    candidates(log, ids, digests)
}

/// The members of `ids` whose documents may hold the same key.
pub(super) fn by_stored_key(log: &IdLog, ids: &IdSet) -> Result<IdSet, SpillError> {
    let (digests, _) = compute_digests(log, ids, |(), block, indices, digests| {
        digests.extend(indices.iter().map(|&index| block.stored_key(index) as u32));
    })?;
    candidates(log, ids, digests)
}

/// The time spent hashing some ids, summed over the cores.
#[derive(Clone, Copy, Default)]
pub(super) struct HashTime {
    pub total: Duration,
    pub ids: u64,
}

fn compute_digests<State: Default + Send>(
    log: &IdLog,
    ids: &IdSet,
    push: impl Fn(&mut State, &Block<'_>, &[u32], &mut Vec<u32>) + Sync,
) -> Result<(Digests, Vec<State>), SpillError> {
    ids.scan(log, State::default, |state, mut members| {
        let (indices, mut digests) = (members.indices, Vec::with_capacity(members.indices.len()));
        push(state, &members.block()?, indices, &mut digests);
        members.store.put(digests)
    })
}

/// The members of `ids` whose digest may be another member's too.
pub(super) fn candidates(log: &IdLog, ids: &IdSet, digests: Digests) -> Result<IdSet, SpillError> {
    let repeated = repeated_digests(log, ids.len(), &digests)?;
    let select = |buffer: &mut Vec<u32>, mut members: Members<'_>| {
        let pairs = members.indices.iter().zip(digests[members.block_number].get(buffer)?);
        members.subset(
            pairs.filter(|(_, digest)| repeated.may_have(**digest)).map(|(&index, _)| index),
        )
    };
    Ok(IdSet::new(ids.scan(log, Vec::new, select)?.0))
}

fn repeated_digests(log: &IdLog, count: u64, digests: &Digests) -> Result<DigestSet, SpillError> {
    let budget = &log.budget;
    let bucket_count = count.div_ceil(BUCKET_DIGESTS).clamp(1, MOST_BUCKETS) as usize;
    let threads = budget.threads().min(bucket_count);

    let new_writer = || (BucketWriter::new(budget, bucket_count), Vec::new());
    let (_, writers) =
        parallel::map_with(threads, digests.len(), new_writer, |(writer, buffer), block| {
            let digests = digests[block].get(buffer)?;
            for (index, &digest) in digests.iter().enumerate() {
                // A third copy tells nothing new, and one digest must not swamp its bucket.
                if index < 2 || digests[index - 1] != digest || digests[index - 2] != digest {
                    writer.push(bucket_of(digest, bucket_count), digest)?;
                }
            }
            Ok(())
        })?;
    let buckets = Buckets(writers.into_iter().map(|(writer, _)| writer).collect());

    let repeated = DigestSet::new(count, budget.shared_table_bytes());
    // More bits than this would be those that chose the bucket.
    let most_bits = (8 * budget.table_bytes()).ilog2().min(32 - MOST_BUCKETS.ilog2());
    parallel::map_with(threads, bucket_count, Vec::new, |seen: &mut Vec<u64>, bucket| {
        let bits = (buckets.entries_in(bucket).max(1).ilog2() + 7).min(most_bits);
        seen.clear();
        seen.resize(1 << (bits - 6), 0);
        buckets.read(bucket, |page| {
            let (seen, last_word) = (seen.as_mut_slice(), (1 << (bits - 6)) - 1);
            for &digest in page {
                let (word, bit) =
                    (&mut seen[(digest as usize / 64) & last_word], 1 << (digest % 64));
                if *word & bit != 0 {
                    repeated.insert(digest);
                }
                *word |= bit;
            }
            Ok(())
        })
    })?;
    Ok(repeated)
}

/// A set of digests that any thread can add to. It may also claim a few that were never added.
struct DigestSet(Vec<AtomicU64>);

impl DigestSet {
    /// Most digests do not repeat, so one bit for every two is enough.
    fn new(digests: u64, most_bytes: usize) -> Self {
        let words = (digests / 128 + 1).min(most_bytes as u64 / 8).min(1 << 26);
        Self((0..words).map(|_| AtomicU64::new(0)).collect())
    }

    /// Two bits of one word stand for a digest.
    #[inline(always)]
    fn word_and_bits(&self, digest: u32) -> (&AtomicU64, u64) {
        (&self.0[bucket_of(digest, self.0.len())], 1 << (digest % 64) | 1 << (digest / 64 % 64))
    }

    #[cold]
    fn insert(&self, digest: u32) {
        let (word, bits) = self.word_and_bits(digest);
        word.fetch_or(bits, Relaxed);
    }

    #[inline(always)]
    fn may_have(&self, digest: u32) -> bool {
        let (word, bits) = self.word_and_bits(digest);
        word.load(Relaxed) & bits == bits
    }
}
