//! Exact collision counts, their statistics, and advice.
//!
//! Hashes are compared in full. Ids are the same if they share a hash and also a 128-bit SipHash
//! under a key drawn for the run, so the hash under test never decides what is a repeat.

mod advice;
mod buckets;
mod census;
pub mod chance;
mod groups;
mod id_log;
mod marks;
mod reading;
mod report;
mod sieve;
mod spill;
mod subject;
mod uniqueness;

pub use advice::{Advice, NextStep};
pub(crate) use id_log::IdBatch;
use reading::{Collected, Gather};
pub use report::{CurvePoint, GroupSize, Lengths, Projection, Report, Row, Verdict};
pub use spill::{Limits, SpillError};
use subject::{Sizes, Subject};
pub(crate) use uniqueness::Checker;
pub use uniqueness::{Check, CollidingId, Collision, Location, RepeatedId, Uniqueness};

use crate::{
    Builtin, Hasher, Layout, Scheme,
    input::{InputError, Inputs, Totals},
};

/// Why an analysis failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AnalyseError {
    /// An input could not be read.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A temporary file failed.
    #[error(transparent)]
    Spill(#[from] SpillError),
}

/// Counts how often hashers collide on a set of ids, and compares that with chance.
///
/// Unless hashers or layouts are named it tests all the built-in hashers and both key layouts.
///
/// ```
/// use tiebreak::{Analyser, Builtin};
///
/// let analyser = Analyser::default().hasher(Builtin::Java).hasher(Builtin::Xxh32);
/// let report = analyser.analyse_ids(["Aa", "BB", "Aa"])?;
/// assert_eq!((report.distinct_ids, report.repeats), (2, 1));
/// assert_eq!((report.hashers[0].collisions, report.hashers[1].collisions), (1, 0));
/// # Ok::<(), tiebreak::analyser::AnalyseError>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Analyser {
    subjects: Vec<Subject>,
    scheme: Scheme,
    limits: Limits,
    examples: usize,
    projected_ids: Option<u64>,
}

impl Default for Analyser {
    fn default() -> Self {
        Self {
            subjects: Vec::new(),
            scheme: Scheme::default(),
            limits: Limits::default(),
            examples: 5,
            projected_ids: None,
        }
    }
}

impl Analyser {
    /// Adds a hasher to test.
    pub fn hasher(mut self, hasher: impl Hasher + 'static) -> Self {
        self.subjects.push(Subject::hasher(hasher));
        self
    }

    /// Adds the key that SHA-256 gives in this layout.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.subjects.push(Subject::key(layout));
        self
    }

    /// Sets the fields that make a document's id. The default is `_id`, else `id`.
    pub fn id_fields<S: Into<String>>(mut self, fields: impl IntoIterator<Item = S>) -> Self {
        self.scheme = Scheme::reading(fields.into_iter().map(Into::into).collect());
        self
    }

    /// Sets the memory and the place for temporary files.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Sets how many repeated ids, and how many groups of each hasher, are named. The default is 5.
    pub fn examples(mut self, count: usize) -> Self {
        self.examples = count;
        self
    }

    /// Sets the number of ids to project to. The default is a hundred times as many as there are,
    /// and at least a million.
    pub fn project(mut self, ids: impl Into<Option<u64>>) -> Self {
        self.projected_ids = ids.into();
        self
    }

    /// Reads the inputs once, and reports on their ids.
    pub fn analyse<'a>(&self, inputs: impl Into<Inputs<'a>>) -> Result<Report, AnalyseError> {
        let (subjects, mut collected) = (self.subjects(), Collected::new(&self.limits));
        let totals =
            inputs.into().drive(&self.scheme, &Gather(&*subjects[0].hasher), &mut collected)?;
        Ok(self.report(&subjects, collected, totals)?)
    }

    /// Reports on identities that the program has at hand. The line of each is its number.
    pub fn analyse_ids<S: AsRef<str>>(
        &self,
        ids: impl IntoIterator<Item = S, IntoIter: Send>,
    ) -> Result<Report, AnalyseError> {
        let (subjects, mut collected) = (self.subjects(), Collected::new(&self.limits));
        let accepted = collected.add_all(&Gather(&*subjects[0].hasher), ids.into_iter())?;
        Ok(self.report(&subjects, collected, Totals { accepted, rejected: 0 })?)
    }

    fn subjects(&self) -> Vec<Subject> {
        if !self.subjects.is_empty() {
            return self.subjects.clone();
        }
        Builtin::ALL
            .map(Subject::hasher)
            .into_iter()
            .chain([Layout::Single, Layout::Pair].map(Subject::key))
            .collect()
    }

    fn report(
        &self,
        subjects: &[Subject],
        collected: Collected,
        totals: Totals,
    ) -> Result<Report, SpillError> {
        let id_bytes = collected.lengths();
        let (census, first_suspects) = collected.intake.close(self.examples)?;
        let sizes = Sizes::new(census.distinct_ids(), self.projected_ids);

        let mut rows = vec![None; subjects.len()];
        let mut sifted = Some((first_suspects, collected.pace));
        for (index, subject) in subjects.iter().enumerate() {
            if rows[index].is_some() {
                continue;
            }
            let (suspects, pace) =
                sifted.take().map_or_else(|| census.suspects(&*subject.hasher), Ok)?;
            for (other_index, other) in subjects.iter().enumerate().skip(index) {
                if other_index == index
                    || other.builtin.is_some() && other.builtin == subject.builtin
                {
                    rows[other_index] = Some(other.row(&census, &suspects, pace, &sizes)?);
                }
            }
        }
        let hashers: Vec<Row> = rows.into_iter().flatten().collect();
        Ok(Report {
            id_fields: collected.id_fields.unwrap_or_default(),
            records: totals.accepted,
            rejected: totals.rejected,
            distinct_ids: census.distinct_ids(),
            updates: census.updates,
            repeats: census.repeats(),
            repeated_ids: census.repeated_ids(),
            repeat_examples: census.name_repeats()?,
            id_bytes,
            projected_ids: sizes.projected,
            judged_at_ids: sizes.judged_at,
            advice: Advice::new(census.distinct_ids(), census.repeats(), sizes.judged_at, &hashers),
            hashers,
        })
    }
}
