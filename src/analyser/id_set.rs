//! Sets of the log's ids, as one bitmap for each block. Like the log, they need not fit in memory.

use super::{
    buckets::{BucketWriter, Buckets},
    id_log::{Block, BlockBuffer, IdLog, Position, block_and_index, position},
};
use crate::{
    parallel,
    spill::{SpillError, Store, Stored},
};

/// The members of a set that are in one block.
pub(super) struct BlockSet {
    block_length: u32,
    members: u32,
    /// There is none if the members are all of the block's ids, or none of them.
    bitmap: Option<Stored<Vec<u64>>>,
}

impl BlockSet {
    fn from_bitmap(
        store: &mut Store,
        block_length: u32,
        bitmap: Vec<u64>,
    ) -> Result<Self, SpillError> {
        let members = bitmap.iter().map(|word| word.count_ones()).sum();
        let is_needed = members > 0 && members < block_length;
        Ok(Self {
            block_length,
            members,
            bitmap: is_needed.then(|| store.put(bitmap)).transpose()?,
        })
    }

    fn empty_bitmap(&self) -> Vec<u64> {
        vec![0; self.block_length.div_ceil(64) as usize]
    }

    fn bitmap(&self) -> Result<Vec<u64>, SpillError> {
        if let Some(stored) = &self.bitmap {
            return Ok(stored.get(&mut Vec::new())?.to_vec());
        }
        let mut bitmap = self.empty_bitmap();
        for (first, word) in (0..self.members).step_by(64).zip(&mut bitmap) {
            *word = u64::MAX >> 64_u32.saturating_sub(self.members - first);
        }
        Ok(bitmap)
    }

    /// Replaces the content of `indices` with the members, in order.
    fn list(&self, indices: &mut Vec<u32>) -> Result<(), SpillError> {
        indices.clear();
        let Some(stored) = &self.bitmap else {
            indices.extend(0..self.members);
            return Ok(());
        };
        for (first, mut word) in (0..).step_by(64).zip(stored.get(&mut Vec::new())?.iter().copied())
        {
            while word != 0 {
                indices.push(first + word.trailing_zeros());
                word &= word - 1;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn insert(bitmap: &mut [u64], index: u32) {
    bitmap[index as usize / 64] |= 1 << (index % 64);
}

pub(super) struct IdSet {
    blocks: Vec<BlockSet>,
    /// For each block, and last for the end of the log, how many members come before it.
    members_before: Vec<u64>,
}

/// What a thread is given for one block of a [scan](IdSet::scan).
pub(super) struct Members<'a> {
    pub block_number: usize,
    /// The members' indices in the block, in order.
    pub indices: &'a [u32],
    /// The thread's own store.
    pub store: &'a mut Store,
    set: &'a BlockSet,
    log: &'a IdLog,
    buffer: &'a mut BlockBuffer,
}

impl Members<'_> {
    /// The block itself. It is not read if it has no members.
    pub fn block(&mut self) -> Result<Block<'_>, SpillError> {
        if self.indices.is_empty() {
            return Ok(Block::default());
        }
        self.log.block(self.block_number, self.buffer)
    }

    /// Makes this block's part of another set.
    #[inline(always)]
    pub fn subset(&mut self, indices: impl Iterator<Item = u32>) -> Result<BlockSet, SpillError> {
        let mut bitmap = self.set.empty_bitmap();
        indices.for_each(|index| insert(&mut bitmap, index));
        BlockSet::from_bitmap(self.store, self.set.block_length, bitmap)
    }
}

impl IdSet {
    pub fn new(blocks: Vec<BlockSet>) -> Self {
        let (mut members_before, mut members) = (vec![0], 0);
        for block in &blocks {
            members += u64::from(block.members);
            members_before.push(members);
        }
        Self { blocks, members_before }
    }

    pub fn all(log: &IdLog) -> Self {
        let whole = |length| BlockSet { block_length: length, members: length, bitmap: None };
        Self::new(log.block_lengths().map(whole).collect())
    }

    pub fn len(&self) -> u64 {
        self.members_before[self.blocks.len()]
    }

    /// How many members come before a position in one of the log's blocks.
    pub fn count_before(&self, position: Position) -> Result<u64, SpillError> {
        let (block, index) = block_and_index(position);
        let mut indices = Vec::new();
        self.blocks[block].list(&mut indices)?;
        Ok(self.members_before[block] + indices.partition_point(|&member| member < index) as u64)
    }

    /// The position of the member that has `rank` members before it.
    pub fn nth(&self, rank: u64) -> Result<Option<Position>, SpillError> {
        if rank >= self.len() {
            return Ok(None);
        }
        let block = self.members_before.partition_point(|&before| before <= rank) - 1;
        let mut indices = Vec::new();
        self.blocks[block].list(&mut indices)?;
        let index = indices[(rank - self.members_before[block]) as usize];
        Ok(Some(position(block, index)))
    }

    /// Runs `job` for each block, on all cores. Gives the results in order, and the state that each
    /// thread had. A thread takes its blocks in ascending order.
    pub fn scan<State: Send, T: Send>(
        &self,
        log: &IdLog,
        new_state: impl Fn() -> State + Sync,
        job: impl Fn(&mut State, Members<'_>) -> Result<T, SpillError> + Sync,
    ) -> Result<(Vec<T>, Vec<State>), SpillError> {
        let busy_blocks = self.blocks.iter().filter(|block| block.members > 0).count();
        let (results, states) = parallel::map_with(
            log.budget.threads().min(busy_blocks),
            self.blocks.len(),
            || (new_state(), Store::new(&log.budget), Vec::new(), BlockBuffer::default()),
            |(state, store, indices, buffer), block_number| {
                let set = &self.blocks[block_number];
                set.list(indices)?;
                job(state, Members { block_number, indices, store, set, log, buffer })
            },
        )?;
        Ok((results, states.into_iter().map(|(state, ..)| state).collect()))
    }

    /// The members that pass a test.
    pub fn filter(
        &self,
        log: &IdLog,
        test: impl Fn(&Block<'_>, u32) -> bool + Sync,
    ) -> Result<Self, SpillError> {
        let filter_block = |(): &mut (), mut members: Members<'_>| {
            let mut passed = members.indices.to_vec();
            let block = members.block()?;
            passed.retain(|&index| test(&block, index));
            members.subset(passed.into_iter())
        };
        Ok(Self::new(self.scan(log, || (), filter_block)?.0))
    }

    /// The members that are not in `other`.
    pub fn without(&self, log: &IdLog, other: &Self) -> Result<Self, SpillError> {
        let mut store = Store::new(&log.budget);
        let difference = |(ours, theirs): (&BlockSet, &BlockSet)| {
            if theirs.members == 0 && ours.bitmap.is_none() {
                return Ok(BlockSet { bitmap: None, ..*ours });
            }
            let mut bitmap = ours.bitmap()?;
            for (word, removed) in bitmap.iter_mut().zip(theirs.bitmap()?) {
                *word &= !removed;
            }
            BlockSet::from_bitmap(&mut store, ours.block_length, bitmap)
        };
        Ok(Self::new(
            self.blocks.iter().zip(&other.blocks).map(difference).collect::<Result<_, _>>()?,
        ))
    }

    /// A list for one thread to put positions in, which [`with`](Self::with) then adds.
    pub fn position_list(&self, log: &IdLog) -> PositionList {
        let blocks_per_bucket = self.blocks_per_bucket();
        let buckets = self.blocks.len().div_ceil(blocks_per_bucket);
        PositionList { writer: BucketWriter::new(&log.budget, buckets), blocks_per_bucket }
    }

    /// The members, and the positions in the lists.
    pub fn with(self, log: &IdLog, lists: Vec<PositionList>) -> Result<Self, SpillError> {
        let buckets = Buckets(lists.into_iter().map(|list| list.writer).collect());
        let runs: Vec<&[BlockSet]> = self.blocks.chunks(self.blocks_per_bucket()).collect();
        let busy_buckets = (0..runs.len()).filter(|&bucket| buckets.entries_in(bucket) > 0).count();
        if busy_buckets == 0 {
            return Ok(self);
        }
        let add_bucket = |store: &mut Store, bucket: usize| {
            let (run, first_block) = (runs[bucket], bucket * self.blocks_per_bucket());
            let mut bitmaps = run.iter().map(BlockSet::bitmap).collect::<Result<Vec<_>, _>>()?;
            buckets.read(bucket, |positions| {
                for (block, index) in positions.iter().copied().map(block_and_index) {
                    insert(&mut bitmaps[block - first_block], index);
                }
                Ok(())
            })?;
            let sets = run.iter().zip(bitmaps);
            sets.map(|(old, bitmap)| BlockSet::from_bitmap(store, old.block_length, bitmap))
                .collect()
        };
        let threads = log.budget.threads().min(busy_buckets);
        let (runs, _): (Vec<Vec<BlockSet>>, _) =
            parallel::map_with(threads, runs.len(), || Store::new(&log.budget), add_bucket)?;
        Ok(Self::new(runs.into_iter().flatten().collect()))
    }

    /// Enough buckets for all cores, and so many that the bitmaps of each take little memory.
    fn blocks_per_bucket(&self) -> usize {
        (self.blocks.len() / 16).clamp(1, 1024)
    }
}

/// Positions in any order, with a bucket for each run of neighbouring blocks.
pub(super) struct PositionList {
    writer: BucketWriter<Position>,
    blocks_per_bucket: usize,
}

impl PositionList {
    pub fn push(&mut self, position: Position) -> Result<(), SpillError> {
        self.writer.push(block_and_index(position).0 / self.blocks_per_bucket, position)
    }
}
