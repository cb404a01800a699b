//! Exact collision counts, their statistics, and advice.
//!
//! The input is read once, into a log of its ids (`id_log`). Every count is then made in two steps.
//! A cheap filter rules out the ids whose hash no other id can have (`filter`). The few candidates
//! that remain are grouped by their whole hash (`groups`). Both steps run on all cores, and keep
//! their data in memory until the budget is used up, and then in temporary files (`spill`).
//!
//! Repeated ids are found first, and are left out of every count of collisions (`distinct`). Ids are
//! the same if they share a hash and also a 128-bit SipHash under a key drawn for the run, so the
//! hash under test never decides what is a repeat.

mod advice;
mod buckets;
pub mod chance;
mod digest;
mod distinct;
mod examples;
mod filter;
mod groups;
mod id_log;
mod id_set;
mod reading;
mod report;
mod row;
mod stored;
mod uniqueness;
mod value;

use distinct::DistinctIds;
pub use examples::{CollidingId, Collision, Location, RepeatedId};
pub(crate) use id_log::IdBatch;
pub use reading::AnalyseError;
use reading::{IdCollector, IdReader};
pub use report::{
    Advice, CurvePoint, GroupSize, Lengths, NextStep, Projection, Report, Row, StoredKey, Verdict,
};
use row::{HashUnderTest, Sizes};
pub(crate) use uniqueness::Checker;
pub use uniqueness::{Check, Uniqueness};

pub use crate::spill::{Limits, SpillError};
use crate::{Builtin, Hasher, Layout, Scheme, input::Inputs};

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
#[derive(Clone, Debug)]
#[must_use]
pub struct Analyser {
    hashes: Vec<HashUnderTest>,
    id_fields: Vec<String>,
    stored_key: Option<(String, Option<String>)>,
    limits: Limits,
    examples: usize,
    projected_ids: Option<u64>,
}

impl Default for Analyser {
    fn default() -> Self {
        Self {
            hashes: Vec::new(),
            id_fields: Vec::new(),
            stored_key: None,
            limits: Limits::default(),
            examples: 5,
            projected_ids: None,
        }
    }
}

impl Analyser {
    /// Adds a hasher to test.
    pub fn hasher(mut self, hasher: impl Hasher + 'static) -> Self {
        self.hashes.push(HashUnderTest::hasher(hasher));
        self
    }

    /// Adds the key that SHA-256 gives in this layout.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.hashes.push(HashUnderTest::key(layout));
        self
    }

    /// Sets the fields that make a document's id. The default is `_id`, else `id`.
    pub fn id_fields<S: Into<String>>(mut self, fields: impl IntoIterator<Item = S>) -> Self {
        self.id_fields = fields.into_iter().map(Into::into).collect();
        self
    }

    /// Names the field, or the two fields, of a key that the documents already hold, so that
    /// [`Report::stored`] counts its collisions. The default is `tiebreak` and `tiebreak2`.
    ///
    /// ```
    /// use tiebreak::{Analyser, Input};
    ///
    /// let documents = r#"{"id":"Aa","hash":2112} {"id":"BB","hash":2112} {"id":"C"}"#;
    /// let analyser = Analyser::default().stored_key("hash", None);
    /// let stored = analyser.analyse(Input::reader("orders", documents.as_bytes()))?.stored.unwrap();
    /// assert_eq!((stored.collisions, stored.missing, stored.bits), (1, 1, Some(32)));
    /// # Ok::<(), tiebreak::analyser::AnalyseError>(())
    /// ```
    pub fn stored_key(mut self, first: &str, second: Option<&str>) -> Self {
        self.stored_key = Some((first.to_owned(), second.map(str::to_owned)));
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
        let scheme = self.reading_scheme();
        let (hashes, mut collector) = (self.hashes(), IdCollector::new(&self.limits));
        let reader = IdReader::new(&*hashes[0].hasher, scheme.key_fields().len());
        let totals = inputs.into().drive(&scheme, &reader, &mut collector)?;
        Ok(Report {
            rejected: totals.rejected,
            records: totals.accepted,
            ..self.report(&hashes, collector)?
        })
    }

    /// Reports on identities that the program has at hand. The line of each is its number.
    pub fn analyse_ids<S: AsRef<str>>(
        &self,
        ids: impl IntoIterator<Item = S, IntoIter: Send>,
    ) -> Result<Report, AnalyseError> {
        let (hashes, mut collector) = (self.hashes(), IdCollector::new(&self.limits));
        collector.add_all(&IdReader::new(&*hashes[0].hasher, 0), ids.into_iter())?;
        Ok(self.report(&hashes, collector)?)
    }

    fn reading_scheme(&self) -> Scheme {
        let scheme = Scheme::reading(self.id_fields.clone());
        match self.stored_key.clone() {
            Some((first, second)) => scheme.with_key_fields(first, second),
            None => scheme,
        }
    }

    fn hashes(&self) -> Vec<HashUnderTest> {
        if !self.hashes.is_empty() {
            return self.hashes.clone();
        }
        let keys = [Layout::Single, Layout::Pair].map(HashUnderTest::key);
        Builtin::ALL.map(HashUnderTest::hasher).into_iter().chain(keys).collect()
    }

    fn report(
        &self,
        hashes: &[HashUnderTest],
        collector: IdCollector,
    ) -> Result<Report, SpillError> {
        let IdCollector { log, id_fields, summary } = collector;
        let (ids, candidates) = DistinctIds::find(log, self.examples)?;
        let sizes = Sizes::new(&ids, self.projected_ids)?;
        let rows = row::rows(hashes, &ids, (candidates, summary.hash_time), &sizes)?;

        let stored = if self.stored_key.is_some() || summary.stored.has_any() {
            Some(summary.stored.report(self.reading_scheme().key_fields(), &ids)?)
        } else {
            None
        };
        let repeats = ids.repeats.duplicates.len();
        Ok(Report {
            id_fields: id_fields.unwrap_or_default(),
            records: ids.count() + ids.updates + repeats,
            rejected: 0,
            distinct_ids: ids.count(),
            updates: ids.updates,
            repeats,
            repeated_ids: ids.repeats.count(),
            repeat_examples: ids.repeat_examples()?,
            id_bytes: summary.lengths(),
            projected_ids: sizes.projected,
            judged_at_ids: sizes.judged_at,
            advice: Advice::new(ids.count(), repeats, sizes.judged_at, &rows, stored.as_ref()),
            hashers: rows,
            stored,
        })
    }
}
