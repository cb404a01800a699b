//! Exact counts of repeats and collisions, from one pass over the input.
//!
//! The pass fills the id log and the sieve of the first hasher. A repeated id must be among that
//! sieve's suspects, so only they are fingerprinted to find the repeats. Each hasher's collisions
//! are then counted among its own suspects, without the repeats.

use std::{
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::{Duration, Instant},
};

use siphasher::sip128::SipHasher13;

use super::{
    CollidingId, Collision, Limits, RepeatedId,
    buckets::for_each_job,
    groups::{Entry, Grouping, Questions, Tally},
    id_log,
    id_log::{Block, IdBatch, IdLog, Position},
    marks::{BlockBits, Marking, Marks},
    sieve,
    sieve::Sieve,
    spill::{Room, SpillError},
};
use crate::{hashers, hashers::Hasher};

/// Takes the ids as they are read.
pub(super) struct Intake {
    room: Arc<Room>,
    log: IdLog,
    sieve: Sieve,
    ids: u64,
}

impl Intake {
    pub fn new(limits: &Limits) -> Self {
        let room = Room::new(limits);
        Self { log: IdLog::new(&room), sieve: Sieve::new(&room), room, ids: 0 }
    }

    pub fn start_input(&mut self, name: &str) -> Result<(), SpillError> {
        self.log.start_input(name)
    }

    /// Takes the ids, and leaves the batch empty.
    pub fn add(&mut self, batch: &mut IdBatch) -> Result<(), SpillError> {
        self.ids += batch.len() as u64;
        self.room.make_room_for(self.ids);
        let mut next = 0;
        while next < batch.len() {
            let (first, taken) = self.log.append(batch, next)?;
            next = taken.end;
            for (position, &key) in (first..).zip(&batch.sieve_keys[taken]) {
                self.sieve.push(key, position)?;
            }
        }
        batch.clear();
        Ok(())
    }

    /// Finds the repeats. Also gives the first hasher's suspects.
    pub fn close(self, examples: usize) -> Result<(Census, Marks), SpillError> {
        let Self { room, mut log, sieve, ids } = self;
        log.seal()?;
        let suspects = sieve.suspects(log.block_count())?;
        let marking = Marking::new(&room, log.block_count());
        let mut census = Census {
            room,
            log,
            ids,
            updates: 0,
            repeats: Tally::default(),
            examples,
            skipped: marking.marks()?,
        };

        // Keyed afresh for each run, so that no input can be made to fool it.
        let random = RandomState::new();
        let keys = [0, 1].map(|half| random.hash_one(half));
        let fingerprint = |id: &str, tag: u64| {
            SipHasher13::new_with_keys(keys[0] ^ tag, keys[1]).hash(id.as_bytes()).as_u128()
        };
        let questions = Questions { examples, checkpoints: &[], latecomers: Some(&marking) };
        if census.log.has_tags {
            let versions =
                census.group(&suspects, |id, tag| (tag != 0).then(|| fingerprint(id, tag)))?;
            census.updates = versions.tally(&questions)?.latecomers;
            census.skipped = marking.marks()?;
        }
        census.repeats =
            census.group(&suspects, |id, _| Some(fingerprint(id, 0)))?.tally(&questions)?;
        census.skipped = marking.marks()?;
        Ok((census, suspects))
    }
}

/// The ids of a run, with the repeats known.
pub(super) struct Census {
    room: Arc<Room>,
    log: IdLog,
    /// The ids that are not the first of their kind.
    skipped: Marks,
    examples: usize,
    repeats: Tally,
    pub ids: u64,
    /// Bulk operations on a document that an earlier one wrote.
    pub updates: u64,
}

/// Time spent hashing, and the ids hashed in it.
#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    pub time: Duration,
    pub ids: u64,
}

impl Pace {
    pub fn add(&mut self, other: Self) {
        self.time += other.time;
        self.ids += other.ids;
    }
}

/// One block on its way through a scan.
struct Scanned<T> {
    buffer: Vec<u8>,
    output: Vec<T>,
    time: Duration,
}

impl<T> Default for Scanned<T> {
    fn default() -> Self {
        Self { buffer: Vec::new(), output: Vec::new(), time: Duration::ZERO }
    }
}

impl Census {
    pub fn distinct_ids(&self) -> u64 {
        self.ids - self.updates - self.repeats.latecomers
    }

    /// The records whose id came before.
    pub fn repeats(&self) -> u64 {
        self.repeats.latecomers
    }

    /// The ids that occur more than once.
    pub fn repeated_ids(&self) -> u64 {
        self.repeats.sizes.values().sum()
    }

    /// The distinct ids that may share a hash.
    pub fn suspects(&self, hasher: &dyn Hasher) -> Result<(Marks, Pace), SpillError> {
        let (bits, mut sieve) = (hashers::width(hasher), Sieve::new(&self.room));
        let pace = self.scan(
            None,
            |block, index, position, _, output| {
                output.push((sieve::key(hasher.hash(block.id(index)), bits), position))
            },
            |(key, position)| sieve.push(key, position),
        )?;
        Ok((sieve.suspects(self.log.block_count())?, pace))
    }

    /// The groups of distinct ids that agree in the first `bits` of their hash.
    pub fn collisions(
        &self,
        hasher: &dyn Hasher,
        bits: u32,
        suspects: &Marks,
        checkpoints: &[u64],
    ) -> Result<Tally, SpillError> {
        let width = hashers::width(hasher);
        let grouping = self
            .group(suspects, |id, _| Some(hashers::leading_bits(hasher.hash(id), width, bits)))?;
        grouping.tally(&Questions { examples: self.examples, checkpoints, latecomers: None })
    }

    /// The most repeated ids.
    pub fn name_repeats(&self) -> Result<Vec<RepeatedId>, SpillError> {
        let named = self.name(&self.repeats)?.into_iter().map(|group| RepeatedId {
            id: group.ids.first().map(|first| first.id.clone()).unwrap_or_default(),
            count: group.size,
            locations: group.ids.into_iter().map(|member| member.location).collect(),
        });
        Ok(named.collect())
    }

    /// The ids of the largest groups.
    pub fn name(&self, tally: &Tally) -> Result<Vec<Collision>, SpillError> {
        let mut buffer = Vec::new();
        let mut member = |&position| {
            self.log
                .look_up(position, &mut buffer)
                .map(|(id, location)| CollidingId { id, location })
        };
        let groups = tally.largest.iter();
        groups
            .map(|group| {
                Ok(Collision {
                    size: group.size,
                    ids: group.members().iter().map(&mut member).collect::<Result<_, _>>()?,
                })
            })
            .collect()
    }

    /// Deals out the chosen ids by the value that each has, given its document tag.
    fn group(
        &self,
        chosen: &Marks,
        value: impl Fn(&str, u64) -> Option<u128> + Sync,
    ) -> Result<Grouping, SpillError> {
        let mut grouping = Grouping::new(&self.room);
        self.scan(
            Some(chosen),
            |block, index, position, rank, output| {
                output.extend(
                    value(block.id(index), block.document_tag(index)).map(|value| Entry {
                        value,
                        position,
                        rank,
                    }),
                );
            },
            |entry| grouping.push(entry),
        )?;
        Ok(grouping)
    }

    /// Runs `map` on all cores for the chosen ids that are not skipped, with the index, position
    /// and rank of each. `take` gets what it puts out, in input order.
    fn scan<T: Send>(
        &self,
        chosen: Option<&Marks>,
        map: impl Fn(&Block<'_>, usize, Position, u64, &mut Vec<T>) + Sync,
        mut take: impl FnMut(T) -> Result<(), SpillError> + Send,
    ) -> Result<Pace, SpillError> {
        let blocks = 0..self.log.block_count();
        let kept = |block| self.log.ids_in(block) - self.skipped.count_in(block);
        let first_ranks: Vec<u64> = blocks
            .clone()
            .scan(0, |rank, block| Some(std::mem::replace(rank, *rank + kept(block) as u64)))
            .collect();
        let jobs: Vec<usize> = blocks
            .filter(|&block| {
                kept(block) > 0 && chosen.is_none_or(|marks| marks.count_in(block) > 0)
            })
            .collect();

        let mut pace = Pace::default();
        let work = |number, scanned: &mut Scanned<T>| {
            let Scanned { buffer, output, time } = scanned;
            let skipped = self.skipped.bits(number, buffer)?;
            let wanted = chosen.map_or_else(
                || Ok(BlockBits::first(self.log.ids_in(number))),
                |marks| marks.bits(number, buffer),
            )?;
            let (block, first_rank) =
                (self.log.block(number, chosen.is_none(), buffer)?, first_ranks[number]);
            let started = Instant::now();
            wanted.for_each_except(&skipped, |index, skipped_before| {
                map(
                    &block,
                    index,
                    id_log::position(number, index),
                    first_rank + (index - skipped_before) as u64,
                    output,
                );
            });
            *time = started.elapsed();
            Ok(())
        };
        for_each_job(&self.room, &jobs, work, |scanned| {
            pace.add(Pace { time: scanned.time, ids: scanned.output.len() as u64 });
            scanned.output.drain(..).try_for_each(&mut take)
        })?;
        Ok(pace)
    }
}
