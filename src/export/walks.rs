//! An export by cursors that hold no state on a server. It can be resumed, and sees writes.

use std::ops::RangeInclusive;

use super::{
    Destination, Error, Event, Export, Exported, Output, Result,
    checkpoint::{Checkpoint, Journal, hex},
    reconcile,
};
use crate::paging::{Cursor, Revision, Source};

pub(crate) struct Walks<'a, S> {
    pub strategy: &'static str,
    /// Sources that share out the documents, each with its first cursor.
    pub starts: Vec<(S, Cursor)>,
    /// What must still be there for an earlier run to count, such as the uuids of indices.
    pub origins: Vec<String>,
    pub count: &'a dyn Fn() -> Result<u64>,
    /// How many writes the source has ever taken, if it can tell.
    pub writes: &'a dyn Fn() -> Result<Option<u64>>,
    /// Whether a write can move a document in the source's order.
    pub order_can_change: bool,
    /// The source's state.
    pub revision: &'a dyn Fn() -> Result<Option<Revision>>,
}

impl<S: Source + Send> Walks<'_, S> {
    pub fn run(self, export: &Export<'_>, to: Destination<'_>) -> Result<Exported> {
        let (sources, starts): (Vec<_>, Vec<_>) = self.starts.into_iter().unzip();
        let mut start = Checkpoint::new(export.lines, starts, self.origins);
        start.writes = (self.writes)()?;
        start.counted = (self.count)()?;
        let revision = || Ok::<_, Error>((self.revision)()?.map(|revision| hex(revision.mark)));
        start.revision = revision()?;
        let first_revision = start.revision.clone();
        start.revision.take_if(|_| !self.order_can_change);
        let mut output = match to {
            Destination::Resumable(path) => {
                let journal = Journal::open(path, start, |note| export.tell(Event::Note(note)))?;
                start = journal.checkpoint().clone();
                Output::resumable(journal)
            }
            other => Output::open(other, export)?,
        };
        let Checkpoint { counted, documents: resumed, .. } = start;
        export.tell(Event::Started { strategy: self.strategy, counted, resumed });

        let unfinished = sources.into_iter().zip(start.cursors.clone()).enumerate();
        let lanes = unfinished.filter_map(|(number, (source, cursor))| {
            Some(export.lane(source, cursor?).map(|lane| (number, lane)))
        });
        let pumped = export.pump(lanes.collect::<Result<_>>()?, &mut output);
        pumped.and(output.save())?;

        let mut end = start.clone();
        (end.counted, end.revision, end.writes) = ((self.count)()?, revision()?, (self.writes)()?);
        let documents = output.documents;
        let mut range = allowed([counted, end.counted], end.writes_since(&start));
        // In a fixed order, a walk misses only documents that were added or deleted meanwhile.
        if !self.order_can_change && end.revision != first_revision {
            range = 0..=u64::MAX;
        }
        match reconcile(documents, range) {
            Ok(()) => output.commit()?,
            Err(mismatch) => return output.discard().and(Err(mismatch)),
        }
        let unsettled = end.may_have_moved_since(&start);
        Ok(Exported { resumed, unsettled, ..Exported::new(self.strategy, documents, counted) })
    }
}

/// How many documents a sound walk can give between two counts.
///
/// A write costs the walk at most one document, and those that made the count grow cost it none.
pub(crate) fn allowed([before, after]: [u64; 2], writes: Option<u64>) -> RangeInclusive<u64> {
    let (fewer, more) = (before.min(after), before.max(after));
    match writes.map(|writes| writes.max(more - fewer)) {
        Some(writes) => more.saturating_sub(writes)..=fewer.saturating_add(writes),
        None => fewer..=u64::MAX,
    }
}

#[cfg(test)]
mod tests {
    use super::allowed;

    #[test]
    fn only_writes_that_can_take_a_document_away_excuse_a_shortfall() {
        assert_eq!(allowed([100, 100], Some(0)), 100..=100);
        assert_eq!(allowed([100, 150], Some(50)), 100..=150);
        assert_eq!(allowed([100, 90], Some(10)), 90..=100);
        assert_eq!(allowed([100, 100], Some(6)), 94..=106);
        assert_eq!(allowed([100, 90], None), 90..=u64::MAX);
    }
}
