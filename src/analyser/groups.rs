//! Exact groups of equal 128-bit values, in bounded memory however the values are skewed.

use std::{
    collections::{BTreeMap, hash_map},
    hash::BuildHasher,
    sync::Arc,
};

use foldhash::{HashMap, fast::RandomState};

use super::{
    buckets::Buckets,
    id_log::Position,
    marks::Marking,
    spill::{Room, SpillError},
};

/// How many of a group's members are remembered, to be named.
const NAMED_MEMBERS: usize = 4;

const BUCKETS: usize = 128;

/// The buckets for what did not fit in a table. They are few because every job may need them.
const OVERFLOW_BUCKETS: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub value: u128,
    pub position: Position,
    /// How many distinct ids came before this one.
    pub rank: u64,
}

impl Entry {
    fn to_bytes(self) -> [u8; 32] {
        let mut bytes = [0; 32];
        bytes[..16].copy_from_slice(&self.value.to_le_bytes());
        bytes[16..].copy_from_slice(
            &(u128::from(self.position) << 64 | u128::from(self.rank)).to_le_bytes(),
        );
        bytes
    }

    fn from_bytes(bytes: &[u8; 32]) -> Self {
        let [value, rest] = [0, 1].map(|half| u128::from_le_bytes(bytes.as_chunks().0[half]));
        Self { value, position: (rest >> 64) as u64, rank: rest as u64 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Group {
    pub size: u64,
    first: [Position; NAMED_MEMBERS],
}

impl Group {
    /// The first few members, in input order.
    pub fn members(&self) -> &[Position] {
        &self.first[..NAMED_MEMBERS.min(self.size as usize)]
    }
}

/// What is wanted of the groups.
pub(super) struct Questions<'a> {
    /// How many of the largest groups to keep.
    pub examples: usize,
    /// Ascending ranks, before each of which the latecomers are counted.
    pub checkpoints: &'a [u64],
    /// Where to mark the latecomers.
    pub latecomers: Option<&'a Marking>,
}

/// The groups of two or more. A latecomer is any member but a group's first.
#[derive(Default)]
pub(super) struct Tally {
    pub latecomers: u64,
    pub first_latecomer_rank: Option<u64>,
    /// How many latecomers came before each checkpoint and not before the previous one.
    pub latecomers_by_checkpoint: BTreeMap<usize, u64>,
    /// How many groups there are of each size.
    pub sizes: BTreeMap<u64, u64>,
    /// The largest first, and among equals the earliest.
    pub largest: Vec<Group>,
}

impl Tally {
    fn absorb(&mut self, other: Self, examples: usize) {
        self.latecomers += other.latecomers;
        self.first_latecomer_rank =
            self.first_latecomer_rank.into_iter().chain(other.first_latecomer_rank).min();
        for (checkpoint, count) in other.latecomers_by_checkpoint {
            *self.latecomers_by_checkpoint.entry(checkpoint).or_default() += count;
        }
        for (size, count) in other.sizes {
            *self.sizes.entry(size).or_default() += count;
        }
        self.largest.extend(other.largest);
        self.keep_largest(examples);
    }

    fn keep_largest(&mut self, examples: usize) {
        let order = |group: &Group| (u64::MAX - group.size, group.first[0]);
        if self.largest.len() > examples {
            self.largest.select_nth_unstable_by_key(examples, order);
            self.largest.truncate(examples);
        }
        self.largest.sort_unstable_by_key(order);
    }
}

/// Takes entries in input order.
pub(super) struct Grouping {
    buckets: Buckets<32>,
    /// Random, so that no input can steer distinct values into one bucket.
    dealer: RandomState,
}

#[derive(Default)]
struct Job {
    table: HashMap<u128, Group>,
    buffer: Vec<u8>,
    tally: Tally,
}

impl Grouping {
    pub fn new(room: &Arc<Room>) -> Self {
        Self::with_buckets(room, BUCKETS)
    }

    fn with_buckets(room: &Arc<Room>, count: usize) -> Self {
        Self { buckets: Buckets::new(room, count), dealer: RandomState::default() }
    }

    #[inline]
    pub fn push(&mut self, entry: Entry) -> Result<(), SpillError> {
        let bucket =
            ((self.dealer.hash_one(entry.value) >> 32) * self.buckets.count() as u64) >> 32;
        self.buckets.push(bucket as usize, entry.to_bytes())
    }

    pub fn tally(self, questions: &Questions<'_>) -> Result<Tally, SpillError> {
        let mut total = Tally::default();
        self.buckets.for_each_crowded(
            |bucket, job| self.tally_bucket(bucket, questions, job),
            |job: &mut Job| {
                total.absorb(std::mem::take(&mut job.tally), questions.examples);
                Ok(())
            },
        )?;
        Ok(total)
    }

    /// Values that find the table full are dealt out again, and tallied afterwards. A value that
    /// occurs a billion times takes one row like any other.
    fn tally_bucket(
        &self,
        bucket: usize,
        questions: &Questions<'_>,
        job: &mut Job,
    ) -> Result<(), SpillError> {
        let Job { table, buffer, .. } = job;
        let room = self.buckets.room();
        let most_rows = room.table_bytes() / (3 * size_of::<(u128, Group)>());
        let (mut overflow, mut marked) = (None, Vec::new());
        let (mut tally, mut checkpoint) = (Tally::default(), 0);
        let mut by_checkpoint = vec![0; questions.checkpoints.len() + 1];
        self.buckets.read(bucket, buffer, |entries| {
            for entry in entries.iter().map(Entry::from_bytes) {
                let has_room = table.len() < most_rows;
                match table.entry(entry.value) {
                    hash_map::Entry::Vacant(row) if has_room => {
                        row.insert(Group { size: 1, first: [entry.position; NAMED_MEMBERS] });
                    }
                    hash_map::Entry::Vacant(_) => {
                        overflow
                            .get_or_insert_with(|| Self::with_buckets(room, OVERFLOW_BUCKETS))
                            .push(entry)?;
                    }
                    hash_map::Entry::Occupied(row) => {
                        let group = row.into_mut();
                        if let Some(member) = group.first.get_mut(group.size as usize) {
                            *member = entry.position;
                        }
                        group.size += 1;
                        tally.first_latecomer_rank.get_or_insert(entry.rank);
                        while questions
                            .checkpoints
                            .get(checkpoint)
                            .is_some_and(|&rank| rank <= entry.rank)
                        {
                            checkpoint += 1;
                        }
                        by_checkpoint[checkpoint] += 1;
                        marked.push(entry.position);
                    }
                }
            }
            tally.latecomers += marked.len() as u64;
            questions.latecomers.map(|marking| marking.add(&mut marked)).transpose()?;
            marked.clear();
            Ok(())
        })?;

        tally.latecomers_by_checkpoint =
            by_checkpoint.into_iter().enumerate().filter(|&(_, count)| count > 0).collect();
        for (_, group) in table.drain().filter(|(_, group)| group.size > 1) {
            *tally.sizes.entry(group.size).or_default() += 1;
            tally.largest.push(group);
        }
        job.tally.absorb(tally, questions.examples);
        match overflow {
            Some(overflow) => (0..OVERFLOW_BUCKETS)
                .try_for_each(|bucket| overflow.tally_bucket(bucket, questions, job)),
            None => Ok(()),
        }
    }
}
