//! The check that every document of a run got a key of its own.
//!
//! Whoever stamps the documents fills an [`IdBatch`] for each chunk, and hands the batches in order
//! to a [`Checker`].

use serde::Serialize;

use super::{
    chance,
    distinct::DistinctIds,
    examples::{Collision, RepeatedId},
    id_log::{IdBatch, IdLogWriter},
    value::Value,
};
use crate::{
    Scheme,
    spill::{Limits, MemoryBudget, SpillError},
};

/// How to check that keys are unique.
#[derive(Clone, Debug)]
#[must_use]
pub struct Check {
    pub(crate) limits: Limits,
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

#[cfg(feature = "cluster")]
impl IdBatch {
    /// Adds the id of a record, whose hash under `scheme` is known.
    #[inline(always)]
    pub(crate) fn push(
        &mut self,
        record: &crate::input::Record<'_>,
        id: &str,
        hash: u128,
        scheme: &Scheme,
    ) {
        self.push_id(id, record.line, record.document_tag);
        self.digests.push(super::digest::digest(hash, scheme.hash_bits()));
    }
}

/// A [`Check`] in progress.
pub(crate) struct Checker {
    log: IdLogWriter,
    examples: usize,
}

impl Checker {
    pub fn new(check: &Check) -> Self {
        Self { log: IdLogWriter::new(&MemoryBudget::new(&check.limits)), examples: check.examples }
    }

    pub fn start_input(&mut self, name: &str) -> Result<(), SpillError> {
        self.log.start_input(name)
    }

    /// Takes the next ids, and leaves the batch empty.
    pub fn add(&mut self, batch: &mut IdBatch) -> Result<(), SpillError> {
        self.log.append(batch)
    }

    pub fn finish(self, scheme: &Scheme) -> Result<Uniqueness, SpillError> {
        let (ids, candidates) = DistinctIds::find(self.log, self.examples)?;
        let key = Value::Hash { hasher: &**scheme.hasher(), bits: scheme.key_bits() };
        let groups = ids.group(&candidates, key)?;
        Ok(Uniqueness {
            distinct_ids: ids.count(),
            updates: ids.updates,
            repeats: ids.repeats.duplicates.len(),
            repeated_ids: ids.repeats.count(),
            repeat_examples: ids.repeat_examples()?,
            collisions: groups.duplicates.len(),
            expected_collisions: chance::expected_collisions(ids.count(), scheme.key_bits()),
            collision_examples: ids.examples(&groups)?,
        })
    }
}
