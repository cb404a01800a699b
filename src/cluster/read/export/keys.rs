//! Exporting by walks over ranges of the key, side by side, or by one walk if there is a sort.

use super::{
    matches::{KeyCheck, Matches},
    part::Part,
    shards::{Shard, numbers_between},
    strategy::Strategy,
};
use crate::{
    cluster::index::Target,
    export::{
        Error, Result,
        reader::{
            Chunk, Findings, Job, Output, Partition, Reader, SourceState, Start, WalkPartition,
            WalkProgress, check_count,
        },
    },
    paging::{Cursor, Source},
};

/// Checkpoints have a cursor for each, so this may never change.
const RANGES: u64 = 16;

const NEED: &str = "key ranges go by the key";

pub(super) struct KeyReader<'a> {
    whole: &'a Matches,
    /// Those of the whole that are exported.
    matches: Matches,
    ranges: Vec<Matches>,
    key_check: Option<KeyCheck>,
}

impl<'a> KeyReader<'a> {
    /// A part comes with the check that found its key.
    pub fn new(whole: &'a Matches, part: Option<Part>, key_check: Option<KeyCheck>) -> Self {
        let part = part.unwrap_or(Part::WHOLE);
        let matches = match &key_check {
            Some(check) => whole.in_part(part, &check.key),
            None => whole.clone(),
        };
        let ranges = match whole.key_in_sort().filter(|_| !whole.is_sorted()) {
            Some(key) => part.split(RANGES).map(|range| whole.in_part(range, key)).collect(),
            None => vec![matches.clone()],
        };
        Self { whole, matches, ranges, key_check }
    }

    pub fn can_work(&self) -> Result<bool> {
        self.whole.has_lasting_order()
    }

    /// Why it cannot work, when it cannot.
    pub fn obstacle(&self) -> Error {
        match self.whole.unstable_field() {
            Some(field) => Error::Unsupported(format!("a sort on {field} needs a snapshot")),
            None => Error::Unstamped(NEED),
        }
    }

    pub fn job(&self) -> Job {
        WalkProgress::job(&self.starts(), self.matches.shape(), self.matches.lines())
    }

    fn starts(&self) -> Vec<Cursor> {
        self.ranges.iter().map(Matches::start_of_walk).collect()
    }

    /// The writes that the indices have ever taken, by one of the shards' two measures.
    fn writes(&self, target: Option<&Target>, last: fn(&Shard) -> i64) -> Result<Option<u64>> {
        // The matches of a query on the clock change with no write.
        let Some(target) = target.filter(|_| !self.matches.reads_clock()) else { return Ok(None) };
        let shards = Shard::read_all(self.matches.client(), target)?;
        Ok(shards.map(|shards| shards.iter().map(|shard| numbers_between(-1, last(shard))).sum()))
    }

    /// The state of the matches, but for its `origins` and `writes`.
    fn count(&self) -> Result<SourceState> {
        self.matches.refresh_if_allowed()?;
        let counted = self.matches.count()?;
        let revision = if self.matches.is_sorted() { self.matches.revision()? } else { None };
        let revision = SourceState::digest_of(revision);
        Ok(SourceState { origins: Vec::new(), counted, writes: None, revision })
    }
}

impl Reader for KeyReader<'_> {
    type Progress = WalkProgress;

    fn start(&mut self) -> Result<Start<WalkProgress>> {
        if self.key_check.is_none() && self.whole.key_in_sort().is_some() {
            self.key_check = Some(self.whole.key_check(NEED)?);
        }
        // Only a write up to the global checkpoint is sure to be in the count that follows.
        let writes = self.writes(self.matches.target(), |shard| shard.global_checkpoint)?;
        let uuids = self.matches.indices().iter().filter_map(|index| index.setting("index.uuid"));
        let state =
            SourceState { origins: uuids.map(str::to_owned).collect(), writes, ..self.count()? };
        Ok(Start {
            strategy: Strategy::KeyRanges.as_str(),
            job: Some(self.job()),
            progress: WalkProgress::new(state, &self.starts(), self.matches.is_sorted()),
        })
    }

    fn read(&mut self, output: &Output<'_, WalkProgress>) -> Result<()> {
        let mut partitions = Vec::new();
        let cursors = output.progress().cursors;
        for (number, (range, cursor)) in self.ranges.iter().zip(cursors).enumerate() {
            if let Some(cursor) = cursor {
                let walk = WalkPartition::new(number, range, cursor, range.lines())?;
                partitions.push(CheckedWalk { walk, key_check: self.key_check.as_ref() });
            }
        }
        output.read_partitions(partitions)
    }

    fn verify(&mut self, progress: &WalkProgress, documents: u64) -> Result<Findings> {
        let mut end = self.count()?;
        let target = self.matches.current_target()?;
        end.writes = self.writes(target.as_ref(), |shard| shard.max_seq_no)?;
        let counts = end.counts_since(&progress.start);
        let is_sorted = self.matches.is_sorted();
        let allowed = if is_sorted { counts.allowed_if_documents_move() } else { counts.allowed() };
        check_count(documents, allowed)?;

        // The documents of an index that joined the name may have been behind the cursors by then.
        let has_new_index =
            target.is_some_and(|target| target.indices.len() > self.matches.indices().len());
        let unsettled = has_new_index || is_sorted && end.has_updates_since(&progress.start);
        Ok(Findings { unsettled })
    }
}

/// A document that loses its key leaves its range, so the keys are checked after each batch. The
/// batch is written only then, and a later run can go on from before it.
struct CheckedWalk<'a> {
    walk: WalkPartition<&'a Matches>,
    key_check: Option<&'a KeyCheck>,
}

impl Partition<WalkProgress> for CheckedWalk<'_> {
    fn read(&mut self, size: &mut usize, chunk: &mut Chunk) -> Result<bool> {
        let has_more = Partition::<WalkProgress>::read(&mut self.walk, size, chunk)?;
        if let Some(check) = self.key_check {
            check.run()?;
        }
        Ok(has_more)
    }

    fn record(&self, progress: &mut WalkProgress) {
        self.walk.record(progress);
    }
}
