//! Exact groups of ids with equal values, in bounded memory however the values are skewed.
//!
//! Each thread splits the values of its blocks into buckets. Then each bucket is grouped in a hash
//! table. The result does not depend on which thread took which block.

use std::{collections::BTreeMap, hash::BuildHasher, sync::Arc};

use foldhash::{HashMap, fast::RandomState};

use super::{
    buckets::{BucketWriter, Buckets, bucket_of},
    id_log::{IdLog, Position, position},
    id_set::{BlockSet, IdSet, Members, PositionList},
    report::GroupSize,
    value::Value,
};
use crate::{
    parallel,
    spill::{MemoryBudget, SpillError},
};

/// How many of a group's members are remembered, to be named.
const NAMED_MEMBERS: usize = 4;

/// Sorts after every real position.
const NO_POSITION: Position = Position::MAX;

/// The entries that one bucket should get, so that its table fits in a core's cache.
const BUCKET_ENTRIES: u64 = 4096;
const MOST_BUCKETS: u64 = 256;

/// The buckets for what did not fit in a table. They are few because every thread may need them.
const OVERFLOW_BUCKETS: usize = 16;

/// The groups of two or more ids.
pub(super) struct Groups {
    /// Every member but the first of its group.
    pub duplicates: IdSet,
    /// How many groups there are of each size.
    sizes: BTreeMap<u64, u64>,
    /// The largest first, and among equals the earliest.
    pub largest: Vec<Group>,
}

impl Groups {
    /// Groups the members of `ids` by their value, and keeps the largest few as `examples`.
    pub fn find(
        log: &IdLog,
        ids: &IdSet,
        value: Value<'_>,
        examples: usize,
    ) -> Result<Self, SpillError> {
        let bucket_count = ids.len().div_ceil(BUCKET_ENTRIES).clamp(1, MOST_BUCKETS) as usize;
        let random = RandomState::default();
        let new_splitter = || Splitter::new(&log.budget, bucket_count, random.clone());
        let (known_duplicates, splitters) =
            ids.scan(log, new_splitter, |splitter, members| splitter.add_block(members, value))?;
        let buckets =
            Buckets(splitters.into_iter().map(Splitter::finish).collect::<Result<_, _>>()?);

        let new_counter = || Counter {
            budget: &log.budget,
            examples,
            table: HashMap::default(),
            duplicates: ids.position_list(log),
            sizes: BTreeMap::new(),
            largest: Vec::new(),
        };
        let (_, counters) = parallel::map_with(
            log.budget.threads(),
            bucket_count,
            new_counter,
            |counter, bucket| counter.count(&buckets, bucket),
        )?;
        drop(buckets);

        let (mut sizes, mut largest, mut lists) = (BTreeMap::new(), Vec::new(), Vec::new());
        for counter in counters {
            for (size, groups) in counter.sizes {
                *sizes.entry(size).or_default() += groups;
            }
            largest.extend(counter.largest);
            lists.push(counter.duplicates);
        }
        keep_largest(&mut largest, examples);
        Ok(Self { duplicates: IdSet::new(known_duplicates).with(log, lists)?, sizes, largest })
    }

    pub fn count(&self) -> u64 {
        self.sizes.values().sum()
    }

    pub fn sizes(&self) -> Vec<GroupSize> {
        self.sizes.iter().map(|(&size, &groups)| GroupSize { size, groups }).collect()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Group {
    pub size: u64,
    /// The lowest positions, in order.
    first: [Position; NAMED_MEMBERS],
}

impl Group {
    const EMPTY: Self = Self { size: 0, first: [NO_POSITION; NAMED_MEMBERS] };

    /// The first few members, in input order.
    pub fn members(&self) -> impl Iterator<Item = Position> {
        self.first.into_iter().filter(|&position| position != NO_POSITION)
    }

    /// Entries come in any order. Gives the member that is now known not to be the first.
    fn add(&mut self, entry: Entry) -> Option<Position> {
        self.size += entry.count;
        let later = entry.position.max(self.first[0]);
        let mut displaced = entry.position;
        for kept in &mut self.first {
            (*kept, displaced) = (displaced.min(*kept), displaced.max(*kept));
        }
        (later != NO_POSITION).then_some(later)
    }
}

fn keep_largest(groups: &mut Vec<Group>, count: usize) {
    let order = |group: &Group| (std::cmp::Reverse(group.size), group.first[0]);
    if groups.len() > count {
        groups.select_nth_unstable_by_key(count, order);
        groups.truncate(count);
    }
    groups.sort_unstable_by_key(order);
}

/// One id with its position, or a count of several ids with [`NO_POSITION`].
#[derive(Clone, Copy)]
struct Entry {
    value: u128,
    position: Position,
    count: u64,
}

type PackedEntry = [u128; 2];

impl Entry {
    fn pack(self) -> PackedEntry {
        [self.value, u128::from(self.position) << 64 | u128::from(self.count)]
    }

    fn unpack(&[value, rest]: &PackedEntry) -> Self {
        Self { value, position: (rest >> 64) as u64, count: rest as u64 }
    }
}

/// One thread's part of splitting the values into buckets.
///
/// A value that most ids have would fill one bucket, and leave its whole count to one core. So the
/// thread remembers its recent values, and after a value's first few ids it only counts the rest.
struct Splitter {
    writer: BucketWriter<PackedEntry>,
    bucket_count: usize,
    /// Random, so that no input can steer distinct values into one bucket.
    random: RandomState,
    /// Each with how often it has come, in the slot that its hash chooses.
    recent: Vec<(u128, u64)>,
    values: Vec<u128>,
}

impl Splitter {
    const RECENT_VALUES: usize = 256;

    fn new(budget: &Arc<MemoryBudget>, bucket_count: usize, random: RandomState) -> Self {
        let (writer, recent) =
            (BucketWriter::new(budget, bucket_count), vec![(0, 0); Self::RECENT_VALUES]);
        Self { writer, bucket_count, random, recent, values: Vec::new() }
    }

    /// Gives the ids that were only counted. All of those are duplicates.
    fn add_block(
        &mut self,
        mut members: Members<'_>,
        value: Value<'_>,
    ) -> Result<BlockSet, SpillError> {
        let (indices, mut values) = (members.indices, std::mem::take(&mut self.values));
        value.compute(&members.block()?, indices, &mut values);
        let mut counted = Vec::new();
        for (&index, &value) in indices.iter().zip(&values) {
            let slot = self.random.hash_one(value) as usize % Self::RECENT_VALUES;
            if self.recent[slot].0 != value {
                self.write_count(slot)?;
                self.recent[slot] = (value, 0);
            }
            self.recent[slot].1 += 1;
            if self.recent[slot].1 <= NAMED_MEMBERS as u64 {
                self.write(Entry {
                    value,
                    position: position(members.block_number, index),
                    count: 1,
                })?;
            } else {
                counted.push(index);
            }
        }
        self.values = values;
        members.subset(counted.into_iter())
    }

    fn write(&mut self, entry: Entry) -> Result<(), SpillError> {
        let hash = (self.random.hash_one(entry.value) >> 32) as u32;
        self.writer.push(bucket_of(hash, self.bucket_count), entry.pack())
    }

    /// Writes one entry for the ids of a recent value that were only counted.
    fn write_count(&mut self, slot: usize) -> Result<(), SpillError> {
        let (value, ids) = self.recent[slot];
        match ids.saturating_sub(NAMED_MEMBERS as u64) {
            0 => Ok(()),
            count => self.write(Entry { value, position: NO_POSITION, count }),
        }
    }

    fn finish(mut self) -> Result<BucketWriter<PackedEntry>, SpillError> {
        for slot in 0..Self::RECENT_VALUES {
            self.write_count(slot)?;
        }
        Ok(self.writer)
    }
}

/// One thread's part of grouping the buckets.
struct Counter<'a> {
    budget: &'a Arc<MemoryBudget>,
    examples: usize,
    table: HashMap<u128, Group>,
    duplicates: PositionList,
    sizes: BTreeMap<u64, u64>,
    largest: Vec<Group>,
}

impl Counter<'_> {
    /// The values that find the table full are split into new buckets, and counted afterwards.
    fn count(&mut self, buckets: &Buckets<PackedEntry>, bucket: usize) -> Result<(), SpillError> {
        // While a table grows it has room for up to three times its rows.
        let most_rows = self.budget.table_bytes() / (3 * size_of::<(u128, Group)>());
        let mut overflow = None;
        buckets.read(bucket, |page| {
            for entry in page.iter().map(Entry::unpack) {
                if self.table.len() >= most_rows && !self.table.contains_key(&entry.value) {
                    let new =
                        || Splitter::new(self.budget, OVERFLOW_BUCKETS, RandomState::default());
                    overflow.get_or_insert_with(new).write(entry)?;
                    continue;
                }
                let group = self.table.entry(entry.value).or_insert(Group::EMPTY);
                if let Some(duplicate) = group.add(entry) {
                    self.duplicates.push(duplicate)?;
                }
            }
            Ok(())
        })?;

        for (_, group) in self.table.drain().filter(|(_, group)| group.size > 1) {
            *self.sizes.entry(group.size).or_default() += 1;
            self.largest.push(group);
        }
        keep_largest(&mut self.largest, self.examples);

        let Some(overflow) = overflow else { return Ok(()) };
        let overflow = Buckets(vec![overflow.finish()?]);
        (0..OVERFLOW_BUCKETS).try_for_each(|bucket| self.count(&overflow, bucket))
    }
}
