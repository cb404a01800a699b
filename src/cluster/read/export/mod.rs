//! Exporting an index as fast as is safe.
//!
//! [`IndexExport`] chooses a [`Strategy`], and each strategy is a reader for the driver in
//! [`crate::export`]. The readers reach the index through `Matches`. [`IndexChanges`] is one more
//! reader, which goes on from a `state` file.

mod changes;
mod keys;
mod matches;
mod part;
mod scroll;
mod sequence;
mod sequence_progress;
mod shards;
mod snapshot;
mod state;
mod strategy;
mod windows;

pub use changes::IndexChanges;
pub use part::Part;
pub use strategy::Strategy;

use self::{
    keys::KeyReader, matches::Matches, scroll::ScrollReader, sequence::SequenceReader,
    snapshot::SnapshotReader,
};
use crate::{
    cluster::IndexSource,
    export::{Destination, Error, Event, Export, Exported, Result, reader::has_checkpoint_of},
    paging,
};

impl From<crate::cluster::Error> for Error {
    fn from(error: crate::cluster::Error) -> Self {
        paging::Error::from(error).into()
    }
}

/// Writes out every match in an index. It leaves no search context open, however it ends.
///
/// ```no_run
/// use tiebreak::cluster::{Address, Client, IndexExport, IndexSource};
/// use tiebreak::export::{Destination, Export};
/// use tiebreak::paging::{Search, Sort};
///
/// let client = Client::builder(Address::new("http://localhost:9200")?).connect()?;
/// let source = IndexSource::open(&client, Search::new("orders", Sort::default()))?;
/// let to = Destination::Resumable("orders.ndjson.zst".as_ref());
/// let exported = IndexExport::new(&source).run(&Export::default(), to)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct IndexExport<'a> {
    source: &'a IndexSource,
    strategy: Option<Strategy>,
    part: Option<Part>,
}

impl<'a> IndexExport<'a> {
    /// All of the source, in its order if it has a sort.
    pub fn new(source: &'a IndexSource) -> Self {
        Self { source, strategy: None, part: None }
    }

    /// Sets the strategy. The default is the first that can work. A resumable export tries sequence
    /// numbers and then key ranges, unless its checkpoint is one of key ranges. After those, every
    /// export tries a point in time and then a scroll.
    pub fn strategy(mut self, strategy: impl Into<Option<Strategy>>) -> Self {
        self.strategy = strategy.into();
        self
    }

    /// Takes only the documents in one part of the key's range.
    pub fn part(mut self, part: impl Into<Option<Part>>) -> Self {
        self.part = part.into();
        self
    }

    /// Refreshes the index, so that every acknowledged write counts, and exports it.
    pub fn run(&self, export: &Export<'_>, to: Destination<'_>) -> Result<Exported> {
        let whole = Matches::open(self.source, export)?;
        whole.refresh_if_allowed()?;
        whole.note_filtered_sources(export);
        let (matches, key_check) = match self.part {
            Some(part) => {
                let check = whole.key_check("a part is a range of the key")?;
                (whole.in_part(part, &check.key), Some(check))
            }
            None => (whole.clone(), None),
        };
        let keys = KeyReader::new(&whole, self.part, key_check.clone());

        let (tries_sequence, tries_keys) = match (self.strategy, &to) {
            (None, Destination::Resumable(path)) => {
                // What an earlier run has read by key ranges is worth more than a faster way.
                let is_under_way =
                    has_checkpoint_of(path, &export.whole_job(keys.job()))? && keys.can_work()?;
                (!is_under_way && !matches.is_sorted(), true)
            }
            (strategy, _) => {
                (strategy == Some(Strategy::SequenceNumbers), strategy == Some(Strategy::KeyRanges))
            }
        };
        if tries_sequence {
            match SequenceReader::obstacle(&matches)? {
                None => {
                    return export
                        .run(SequenceReader::new(&matches, key_check, export.workers), to);
                }
                Some(obstacle) => self.pass_over(export, obstacle)?,
            }
        }
        if tries_keys {
            if keys.can_work()? {
                return export.run(keys, to);
            }
            // With no match no key is lacking, and any other strategy will do.
            if whole.count()? > 0 {
                self.pass_over(export, keys.obstacle())?;
            }
        }
        self.run_in_snapshot(&matches.with_ties_in_key_order(), export, to)
    }

    fn run_in_snapshot(
        &self,
        matches: &Matches,
        export: &Export<'_>,
        to: Destination<'_>,
    ) -> Result<Exported> {
        let tries_point_in_time = match self.strategy {
            Some(strategy) => strategy == Strategy::PointInTime,
            // Each page of a point in time would read the clock anew, and a scroll reads it once.
            None => !matches.reads_clock() && snapshot::is_fast_on(matches),
        };
        if tries_point_in_time {
            match matches.open_snapshot() {
                Ok(snapshot) => return export.run(SnapshotReader::new(matches, &snapshot), to),
                Err(refusal @ paging::Error::NoSnapshot(_)) => {
                    self.pass_over(export, refusal.into())?;
                }
                Err(error) => return Err(error.into()),
            }
        }
        export.run(ScrollReader::new(matches, export), to)
    }

    /// A strategy that cannot work is an error if it was asked for, and otherwise worth a note.
    fn pass_over(&self, export: &Export<'_>, reason: Error) -> Result<()> {
        if self.strategy.is_some() {
            return Err(reason);
        }
        export.notify(Event::Note(&reason.to_string()));
        Ok(())
    }
}
