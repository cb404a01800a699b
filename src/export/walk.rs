//! Exporting by cursors that hold no state on a server. Such an export can be resumed, and it sees
//! writes, so the source's state at its start and at its end decide what can be said of it.

use serde::{Deserialize, Serialize};

use super::{
    checkpoint::{Job, NoProgress, Progress, hex},
    counts::{Counts, check_count},
    driver::{Findings, Reader, Start},
    error::Result,
    lines::{Chunk, Lines},
    options::{Destination, Export, Exported},
    output::Output,
    partitions::Partition,
};
use crate::paging::{Cursor, Direction, Revision, Source, Walk};

impl Export<'_> {
    /// Exports any source, in its order. Resuming needs cursors that do not expire.
    ///
    /// It fails if fewer documents come than the source counts both before and after, unless the
    /// source shows that it was written meanwhile.
    pub fn walk<S: Source + Sync>(&self, source: &S, to: Destination<'_>) -> Result<Exported> {
        self.run(WalkReader::new(source, self.lines), to)
    }
}

/// What a source is like at one moment.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SourceState {
    /// The uuids of its indices or its collection, where they are known.
    pub origins: Vec<String>,
    pub counted: u64,
    /// How many writes it has ever taken, if it can tell.
    pub writes: Option<u64>,
    #[serde(default)]
    pub revision: Option<String>,
}

impl SourceState {
    pub fn digest_of(revision: Option<Revision>) -> Option<String> {
        revision.map(|revision| hex(revision.mark))
    }

    pub fn counts_since(&self, earlier: &Self) -> Counts {
        let both = self.writes.zip(earlier.writes);
        let writes = both.and_then(|(now, then)| now.checked_sub(then));
        Counts { before: earlier.counted, after: self.counted, writes }
    }

    /// Whether a document that was there may have been updated. If every write added a match, none
    /// was.
    pub fn has_updates_since(&self, earlier: &Self) -> bool {
        let added = self.counted.checked_sub(earlier.counted);
        let has_only_additions = added.is_some() && self.counts_since(earlier).writes == added;
        let revisions = self.revision.as_ref().zip(earlier.revision.as_ref());
        revisions.is_some_and(|(now, then)| now != then) && !has_only_additions
    }
}

/// The progress of one walk or several, which is what version 1 of the checkpoint holds.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct WalkProgress {
    #[serde(flatten)]
    pub start: SourceState,
    /// For each walk; none if it is finished.
    pub cursors: Vec<Option<Cursor>>,
    /// As [`Source::order_can_change`]. It is known only of the present run.
    #[serde(skip)]
    order_can_change: bool,
}

impl WalkProgress {
    pub fn new(start: SourceState, cursors: &[Cursor], order_can_change: bool) -> Self {
        Self { start, cursors: cursors.iter().cloned().map(Some).collect(), order_can_change }
    }

    /// The job of the walks that start at these cursors. `shape` is whatever else decides what their
    /// hits hold.
    pub fn job(starts: &[Cursor], shape: Option<Vec<u8>>, lines: Lines) -> Job {
        let starts = starts.iter().map(|start| [&start.binding.0[..], &start.context].concat());
        Job::new(starts.chain(shape), lines)
    }
}

impl Progress for WalkProgress {
    fn counted(&self) -> Option<u64> {
        Some(self.start.counted)
    }

    fn obstacle_to_resuming(&self, earlier: &Self) -> Option<&'static str> {
        let (now, then) = (&self.start, &earlier.start);
        if self.cursors.len() != earlier.cursors.len() {
            Some("the checkpoint is damaged")
        } else if then.origins.iter().any(|origin| !now.origins.contains(origin)) {
            Some("an index was deleted or replaced since the checkpoint, or the collection was")
        } else if !then.origins.is_empty() && now.origins.len() > then.origins.len() {
            Some("an index was added since the checkpoint, with documents behind its cursors")
        } else if self.order_can_change && now.has_updates_since(then) {
            Some("writes since the checkpoint may have moved documents in this sort")
        } else {
            None
        }
    }
}

/// A walk over one of the shares of a source.
pub(crate) struct WalkPartition<S: Source> {
    /// Its place among the [cursors](WalkProgress::cursors).
    number: usize,
    walk: Walk<S>,
}

impl<S: Source> WalkPartition<S> {
    pub fn new(number: usize, source: S, cursor: Cursor, lines: Lines) -> Result<Self> {
        cursor.check(source.binding())?;
        // The reader checks the count, over all the partitions and all the runs.
        let walk = Walk::at(source, cursor);
        let walk = if lines == Lines::Ids { walk.without_documents() } else { walk };
        Ok(Self { number, walk })
    }

    fn read_batch(&mut self, size: &mut usize, chunk: &mut Chunk) -> Result<bool> {
        self.walk.resize(*size);
        let hits = self.walk.next().transpose()?.unwrap_or_default();
        for hit in &hits {
            chunk.push_hit(hit);
        }
        let has_more = self.walk.cursor().is_some();
        if has_more {
            *size = hits.len().clamp(1, *size);
        }
        Ok(has_more)
    }
}

impl<S: Source + Send> Partition<WalkProgress> for WalkPartition<S> {
    fn read(&mut self, size: &mut usize, chunk: &mut Chunk) -> Result<bool> {
        self.read_batch(size, chunk)
    }

    fn record(&self, progress: &mut WalkProgress) {
        progress.cursors[self.number] = self.walk.cursor().cloned();
    }
}

impl<S: Source + Send> Partition<NoProgress> for WalkPartition<S> {
    fn read(&mut self, size: &mut usize, chunk: &mut Chunk) -> Result<bool> {
        self.read_batch(size, chunk)
    }
}

/// Reads any source, by what the [`Source`] trait offers.
pub(crate) struct WalkReader<'a, S> {
    source: &'a S,
    lines: Lines,
    /// The source's [lasting context](Source::lasting_context) when this run started.
    first_context: Option<Vec<u8>>,
}

impl<'a, S: Source> WalkReader<'a, S> {
    pub fn new(source: &'a S, lines: Lines) -> Self {
        Self { source, lines, first_context: None }
    }
}

impl<S: Source + Sync> Reader for WalkReader<'_, S> {
    type Progress = WalkProgress;

    fn start(&mut self) -> Result<Start<WalkProgress>> {
        self.first_context = self.source.lasting_context()?;
        // The two revisions must enclose the two counts, so that no write falls between them.
        let revision = SourceState::digest_of(self.source.revision()?);
        let counted = self.source.count(&[])?;
        let state = SourceState { origins: Vec::new(), counted, writes: None, revision };
        let starts = [Cursor::start(self.source.binding(), Direction::Forward)];
        Ok(Start {
            strategy: "walk",
            job: Some(WalkProgress::job(&starts, None, self.lines)),
            progress: WalkProgress::new(state, &starts, self.source.order_can_change()),
        })
    }

    fn read(&mut self, output: &Output<'_, WalkProgress>) -> Result<()> {
        let Some(cursor) = output.progress().cursors.pop().flatten() else { return Ok(()) };
        output.read_partitions(vec![WalkPartition::new(0, self.source, cursor, self.lines)?])
    }

    fn verify(&mut self, progress: &WalkProgress, documents: u64) -> Result<Findings> {
        let counted = self.source.count(&[])?;
        let revision = SourceState::digest_of(self.source.revision()?);
        let (start, end) =
            (&progress.start, SourceState { origins: Vec::new(), counted, writes: None, revision });
        // A walk misses a document that is deleted before it comes there, and one that is added
        // behind it. So after an unknown number of writes, any number of documents can be right.
        let was_written = end.revision != start.revision || end.counted != start.counted;
        if !was_written {
            check_count(documents, end.counts_since(start).allowed())?;
        }
        // An index, for one, changes its order when a document loses its key.
        let has_other_order = self.source.lasting_context()? != self.first_context;
        let may_have_moved = self.source.order_can_change() && was_written;
        Ok(Findings { unsettled: may_have_moved || has_other_order })
    }
}
