//! The proof that every document of a run got a key of its own.

use std::fmt;

use serde::Serialize;

use super::{Limits, SpillError, census::Intake, chance, id_log::IdBatch, sieve};
use crate::{Scheme, input::Record};

/// Where a record was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The input's name.
    pub input: String,
    /// The line on which the record starts, counted from 1.
    pub line: u64,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, line {}", self.input, self.line)
    }
}

/// An id that several records have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RepeatedId {
    /// The identity.
    pub id: String,
    /// How many records have it.
    pub count: u64,
    /// The first four of them at most.
    pub locations: Vec<Location>,
}

/// Distinct ids that share a hash or a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Collision {
    /// How many there are.
    pub size: u64,
    /// The first four of them at most.
    pub ids: Vec<CollidingId>,
}

/// One id of a [`Collision`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CollidingId {
    /// The identity.
    pub id: String,
    /// Where it first occurs.
    pub location: Location,
}

/// How to check that keys are unique.
#[derive(Clone, Debug)]
#[must_use]
pub struct Check {
    limits: Limits,
    examples: usize,
}

impl Default for Check {
    fn default() -> Self {
        Self { limits: Limits::default(), examples: 20 }
    }
}

impl Check {
    /// Sets the memory and the place for temporary files.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Sets how many repeated ids, and how many collisions, are named. The default is 20.
    pub fn examples(mut self, count: usize) -> Self {
        self.examples = count;
        self
    }
}

/// What a [`Check`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Uniqueness {
    /// The distinct ids.
    pub distinct_ids: u64,
    /// Bulk operations on a document that an earlier one wrote. They are no finding.
    pub updates: u64,
    /// The records whose id an earlier record has.
    pub repeats: u64,
    /// The ids that more than one record has.
    pub repeated_ids: u64,
    /// The most repeated ids, and among equals the earliest.
    pub repeat_examples: Vec<RepeatedId>,
    /// Distinct ids minus distinct keys.
    pub collisions: u64,
    /// The collisions that chance predicts for a key of this width.
    pub expected_collisions: f64,
    /// The largest groups of ids with one key, and among equals the earliest.
    pub collision_examples: Vec<Collision>,
}

impl Uniqueness {
    /// Whether every document has a key of its own.
    pub fn holds(&self) -> bool {
        self.repeats == 0 && self.collisions == 0
    }
}

impl IdBatch {
    /// Adds the id of a record, whose hash under `scheme` is known.
    #[inline(always)]
    pub(crate) fn push(&mut self, record: &Record<'_>, id: &str, hash: u128, scheme: &Scheme) {
        self.push_id(id, record.line, record.document_tag);
        self.sieve_keys.push(sieve::key(hash, scheme.hash_bits()));
    }
}

/// A [`Check`] in progress.
pub(crate) struct Checker {
    intake: Intake,
    examples: usize,
}

impl Checker {
    pub fn new(check: &Check) -> Self {
        Self { intake: Intake::new(&check.limits), examples: check.examples }
    }

    pub fn start_input(&mut self, name: &str) -> Result<(), SpillError> {
        self.intake.start_input(name)
    }

    /// Takes the next ids, and leaves the batch empty.
    pub fn add(&mut self, batch: &mut IdBatch) -> Result<(), SpillError> {
        self.intake.add(batch)
    }

    pub fn finish(self, scheme: &Scheme) -> Result<Uniqueness, SpillError> {
        let (census, suspects) = self.intake.close(self.examples)?;
        let collisions =
            census.collisions(&**scheme.hasher(), scheme.key_bits(), &suspects, &[])?;
        Ok(Uniqueness {
            distinct_ids: census.distinct_ids(),
            updates: census.updates,
            repeats: census.repeats(),
            repeated_ids: census.repeated_ids(),
            repeat_examples: census.name_repeats()?,
            collisions: collisions.latecomers,
            expected_collisions: chance::expected_collisions(
                census.distinct_ids(),
                scheme.key_bits(),
            ),
            collision_examples: census.name(&collisions)?,
        })
    }
}
