//! Which sequence numbers of which shards an export has read.

use serde::{Deserialize, Serialize};

use super::shards::{Shard, numbers_between, split_range};
use crate::export::reader::Progress;

/// What version 2 of the checkpoint holds.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SequenceProgress {
    pub counted: u64,
    pub shards: Vec<ShardProgress>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ShardProgress {
    pub index: String,
    index_uuid: String,
    pub shard: u32,
    history_uuid: Option<String>,
    /// The global checkpoint when the first run started, or -1 if the index came later.
    pub start: i64,
    /// The numbers up to this one have been read, except those in `unread`.
    end: i64,
    /// Each range has the numbers above its first, up to its second.
    pub unread: Vec<[i64; 2]>,
}

impl ShardProgress {
    fn is_for(&self, shard: &Shard) -> bool {
        self.index == shard.index && self.shard == shard.number
    }

    /// Whether its numbers still stand for the same writes in `shard`.
    fn is_continued_by(&self, shard: &Shard) -> bool {
        self.is_for(shard)
            && self.index_uuid == shard.index_uuid
            && self.history_uuid == shard.history_uuid
            && self.end <= shard.max_seq_no
    }

    /// Adds the numbers up to `last` to those unread, in up to `pieces` ranges.
    fn extend_to(&mut self, last: i64, pieces: u64) {
        self.unread.retain(|[after, last]| after < last);
        self.unread.extend(split_range(self.end, last, pieces));
        self.end = self.end.max(last);
    }
}

impl SequenceProgress {
    /// Nothing is read yet of `shards`, which is divided so that each worker has a range.
    pub fn new(counted: u64, shards: &[Shard], workers: usize) -> Self {
        let mut progress = Self { counted, shards: Vec::new() };
        progress.extend_to(shards, workers);
        for shard in &mut progress.shards {
            shard.start = shard.end;
        }
        progress
    }

    /// The highest number of a shard that is read, or is in an unread range.
    pub fn end_of(&self, shard: &Shard) -> i64 {
        self.of(shard).map_or(-1, |progress| progress.end)
    }

    /// How many writes the shards have taken since the first run started.
    pub fn writes_until(&self, now: &[Shard]) -> u64 {
        let start_of = |shard| self.of(shard).map_or(-1, |progress| progress.start);
        let writes = now.iter().map(|shard| numbers_between(start_of(shard), shard.max_seq_no));
        writes.fold(0, u64::saturating_add)
    }

    fn of(&self, shard: &Shard) -> Option<&ShardProgress> {
        self.shards.iter().find(|progress| progress.is_for(shard))
    }

    /// Takes on every shard up to its global checkpoint, and tells whether anything is unread.
    pub fn extend_to(&mut self, shards: &[Shard], workers: usize) -> bool {
        let pieces = workers.div_ceil(shards.len().max(1)) as u64;
        for shard in shards {
            let known = self.shards.iter().position(|progress| progress.is_for(shard));
            let at = known.unwrap_or(self.shards.len());
            if known.is_none() {
                self.shards.push(ShardProgress {
                    index: shard.index.clone(),
                    index_uuid: shard.index_uuid.clone(),
                    shard: shard.number,
                    history_uuid: shard.history_uuid.clone(),
                    start: -1,
                    end: -1,
                    unread: Vec::new(),
                });
            }
            self.shards[at].extend_to(shard.global_checkpoint, pieces);
        }
        self.shards.iter().any(|shard| !shard.unread.is_empty())
    }

    /// The index of a shard that is gone, or whose history was rewritten.
    pub fn replaced_index(&self, now: &[Shard]) -> Option<&str> {
        let is_broken = |then: &&ShardProgress| !now.iter().any(|now| then.is_continued_by(now));
        self.shards.iter().find(is_broken).map(|shard| shard.index.as_str())
    }
}

impl Progress for SequenceProgress {
    const VERSION: u64 = 2;
    const CAN_REPEAT: bool = true;

    fn counted(&self) -> Option<u64> {
        Some(self.counted)
    }

    fn obstacle_to_resuming(&self, earlier: &Self) -> Option<&'static str> {
        let is_still_there = |then: &ShardProgress| {
            self.shards.iter().any(|now| {
                (&now.index, &now.index_uuid, now.shard, &now.history_uuid)
                    == (&then.index, &then.index_uuid, then.shard, &then.history_uuid)
            })
        };
        let is_whole = earlier.shards.iter().all(is_still_there);
        (!is_whole).then_some("an index was deleted or replaced since the checkpoint")
    }
}
