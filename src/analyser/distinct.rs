//! Telling the distinct ids of a run from its repeats.
//!
//! Equal ids have equal hashes, so the repeats are among the candidates of the hasher that the ids
//! were read with. Only those are fingerprinted and compared.

use super::{
    examples::{CollidingId, Collision, RepeatedId},
    filter,
    groups::Groups,
    id_log::{IdLog, IdLogWriter},
    id_set::IdSet,
    value::{Fingerprinter, Value},
};
use crate::spill::SpillError;

/// The ids of a run, with the repeats known.
pub(super) struct DistinctIds {
    pub log: IdLog,
    /// The first record of each id.
    pub set: IdSet,
    /// The groups of records with one id, without the updates.
    pub repeats: Groups,
    /// How many bulk operations were on a document that an earlier one wrote.
    pub updates: u64,
    examples: usize,
}

impl DistinctIds {
    /// Also gives the distinct ids that may share a hash under the hasher they were read with.
    pub fn find(writer: IdLogWriter, examples: usize) -> Result<(Self, IdSet), SpillError> {
        let (log, digests) = writer.finish()?;
        let mut set = IdSet::all(&log);
        let candidates = filter::candidates(&log, &set, digests)?;

        // A poor hasher leaves so many candidates that filtering them again, by a sound hash, is
        // cheaper than comparing them all.
        let filtered;
        let mut compared = &candidates;
        if candidates.len() > set.len() / 8 {
            filtered = filter::by_id(&log, &candidates)?;
            compared = &filtered;
        }

        let fingerprinter = Fingerprinter::random();
        let mut updates = 0;
        let without_updates;
        if log.has_document_tags {
            let operations =
                compared.filter(&log, |block, index| block.document_tag(index) != 0)?;
            let versions = Groups::find(&log, &operations, Value::IdAndDocument(fingerprinter), 0)?;
            updates = versions.duplicates.len();
            set = set.without(&log, &versions.duplicates)?;
            without_updates = compared.without(&log, &versions.duplicates)?;
            compared = &without_updates;
        }
        let repeats = Groups::find(&log, compared, Value::Id(fingerprinter), examples)?;

        let set = set.without(&log, &repeats.duplicates)?;
        let not_first = IdSet::all(&log).without(&log, &set)?;
        let candidates = candidates.without(&log, &not_first)?;
        Ok((Self { log, set, repeats, updates, examples }, candidates))
    }

    pub fn count(&self) -> u64 {
        self.set.len()
    }

    /// The groups that some of the ids make by a value.
    pub fn group(&self, candidates: &IdSet, value: Value<'_>) -> Result<Groups, SpillError> {
        Groups::find(&self.log, candidates, value, self.examples)
    }

    /// The ids of the largest groups.
    pub fn examples(&self, groups: &Groups) -> Result<Vec<Collision>, SpillError> {
        let mut examples = Vec::new();
        for group in &groups.largest {
            let mut ids = Vec::new();
            for position in group.members() {
                let (id, location) = self.log.look_up(position)?;
                ids.push(CollidingId { id, location });
            }
            examples.push(Collision { size: group.size, ids });
        }
        Ok(examples)
    }

    /// The most repeated ids.
    pub fn repeat_examples(&self) -> Result<Vec<RepeatedId>, SpillError> {
        let repeated = self.examples(&self.repeats)?.into_iter().map(|group| RepeatedId {
            id: group.ids.first().map(|first| first.id.clone()).unwrap_or_default(),
            count: group.size,
            locations: group.ids.into_iter().map(|member| member.location).collect(),
        });
        Ok(repeated.collect())
    }
}
