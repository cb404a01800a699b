//! Exporting what was created or updated since an earlier run.
//!
//! Every write takes its shard's next sequence number, whatever time its document names. So a run
//! reads each shard's numbers from where the last run ended up to the global checkpoint. A document
//! that is updated meanwhile moves past that checkpoint, and so into the next run.

use std::{io::Write, path::Path, time::Duration};

use serde_json::json;

use super::{
    matches::Matches,
    sequence::SequenceReader,
    shards::{Shard, split_range},
    state::{State, StateFile},
    strategy::Strategy,
    windows::Windows,
};
use crate::{
    cluster::{Error as ClusterError, IndexSource, read::source::cluster_error},
    export::{
        Destination, Error, Event, Export, Exported, Result,
        reader::{Chunk, Findings, NoProgress, Output, Partition, Reader, Start, check_count},
    },
    text::quoted,
};

/// Exports the matches that were created or updated since the last run, late ones included.
/// Deletions are not seen.
///
/// The place is kept in a state file, which moves only after the output is committed or flushed.
/// So a crash can make the next run repeat documents, and cannot make it skip one.
///
/// ```no_run
/// use tiebreak::cluster::{Address, Client, IndexChanges, IndexSource};
/// use tiebreak::export::{Destination, Export};
/// use tiebreak::paging::{Search, Sort};
///
/// let client = Client::builder(Address::new("http://localhost:9200")?).connect()?;
/// let source = IndexSource::open(&client, Search::new("orders", Sort::default()))?;
/// let mut changes = IndexChanges::open(&source, "orders.state")?;
/// changes.export(&Export::default(), Destination::File("monday.ndjson".as_ref()))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct IndexChanges<'a> {
    source: &'a IndexSource,
    file: StateFile,
    /// Whether the index and the account are known to allow reading by sequence numbers.
    is_checked: bool,
}

impl<'a> IndexChanges<'a> {
    /// Locks and reads the state file. If there is none, the first export has every match.
    pub fn open(source: &'a IndexSource, state: impl AsRef<Path>) -> Result<Self> {
        Ok(Self { source, file: StateFile::open(state.as_ref())?, is_checked: false })
    }

    /// Writes each changed document once, and then moves the state. A writer's `flush` should
    /// return only when the lines are safe.
    ///
    /// It fails with [`Error::State`] if the state no longer fits the index, as after a restore.
    pub fn export(&mut self, export: &Export<'_>, to: Destination<'_>) -> Result<Exported> {
        if export.limit.is_some() {
            let reason = "an export of changes can have no limit, as it would skip the rest";
            return Err(Error::Unsupported(reason.to_owned()));
        }
        let matches = Matches::open(self.source, export)?;
        if matches.reads_clock() {
            let reason = "the query compares with now, so a document can come to match with no \
                write, and would never be exported; give a fixed date";
            return Err(Error::Unsupported(reason.to_owned()));
        }
        let reader = SequenceReader::new(&matches, None, export.workers);
        let shards = self.settled_shards(&matches, &reader)?;
        let next =
            State::new(export.whole_job(reader.job()), matches.name(), matches.indices(), &shards);
        let earlier = self.file.state_to_continue(&next, matches.indices(), &shards)?.cloned();

        let start_of = |shard: &Shard| earlier.as_ref().map_or(-1, |state| state.end_of(shard));
        let ranges = shards.iter().map(|shard| (shard, start_of(shard)));
        let ranges: Vec<_> =
            ranges.filter(|(shard, after)| *after < shard.global_checkpoint).collect();
        for index in earlier.iter().flat_map(|state| state.indices_not_in(&next)) {
            export.notify(Event::Note(&format!(
                "{} is gone; if it took writes after the last run, they cannot be exported",
                quoted(index)
            )));
        }
        if earlier.is_none() {
            matches.note_filtered_sources(export);
        }
        if !ranges.is_empty() {
            self.check(&matches)?;
        }
        let changes = ChangeReader { reader: &reader, ranges, state: &next, file: &self.file };
        let exported = export.run(changes, to)?;
        self.file.save(next)?;
        Ok(exported)
    }

    /// Exports again and again, `interval` apart, and calls `on_export` after each time. It ends
    /// without an error when the client is [interrupted](crate::cluster::Client::interrupt).
    pub fn follow(
        &mut self,
        export: &Export<'_>,
        to: &mut (dyn Write + Send),
        interval: Duration,
        mut on_export: impl FnMut(&Exported),
    ) -> Result<()> {
        loop {
            match self.export(export, Destination::Writer(to)) {
                Ok(exported) => on_export(&exported),
                Err(Error::Paging(error)) => match cluster_error(&error) {
                    Some(ClusterError::Interrupted) => return Ok(()),
                    // The next export tells an old index that expired from one that was replaced.
                    Some(ClusterError::IndexChanged { .. }) => {}
                    _ => return Err(error.into()),
                },
                Err(error) => return Err(error),
            }
            if self.source.client.sleep(interval).is_err() {
                return Ok(());
            }
        }
    }

    fn check(&mut self, matches: &Matches) -> Result<()> {
        if !self.is_checked {
            SequenceReader::obstacle(matches)?.map_or(Ok(()), Err)?;
            self.is_checked = true;
        }
        Ok(())
    }

    /// The shards, once each global checkpoint has reached the writes that were made before now.
    fn settled_shards(&mut self, matches: &Matches, reader: &SequenceReader) -> Result<Vec<Shard>> {
        let read = matches.target().map(|target| Shard::read_all(matches.client(), target));
        let first = match read.transpose()?.flatten() {
            Some(shards) if !matches.is_sorted() => shards,
            _ => {
                self.check(matches)?;
                reader.shards_when(|_| true)?
            }
        };
        let have_caught_up = |now: &[Shard]| {
            first.iter().all(|then| {
                let mut same = now.iter().filter(|now| now.is_same_as(then));
                same.all(|now| now.global_checkpoint >= then.max_seq_no.min(now.max_seq_no))
            })
        };
        let mut shards = if have_caught_up(&first) {
            first.clone()
        } else {
            reader.shards_when(have_caught_up)?
        };
        // An index that has only just joined is left to the next run, which will know its settings.
        shards.retain(|shard| matches.indices().iter().any(|index| index.name == shard.index));
        Ok(shards)
    }
}

struct ChangeReader<'a> {
    reader: &'a SequenceReader,
    /// Each shard that has taken writes, with the last of its numbers that was read before.
    ranges: Vec<(&'a Shard, i64)>,
    /// The state that this export leads to.
    state: &'a State,
    file: &'a StateFile,
}

impl ChangeReader<'_> {
    fn count(&self) -> Result<u64> {
        let mut count = 0;
        for (shard, after) in &self.ranges {
            let range =
                json!({"range": {"_seq_no": {"gt": after, "lte": shard.global_checkpoint}}});
            count += self.reader.in_shard(&shard.index, shard.number).filtered(range).count()?;
        }
        Ok(count)
    }
}

impl Reader for ChangeReader<'_> {
    type Progress = NoProgress;

    fn start(&mut self) -> Result<Start<NoProgress>> {
        // A write below the global checkpoint can be searched only after the next refresh.
        if !self.ranges.is_empty() {
            self.reader.refresh()?;
        }
        let progress = NoProgress { counted: Some(self.count()?) };
        Ok(Start { strategy: Strategy::SequenceNumbers.as_str(), job: None, progress })
    }

    fn read(&mut self, output: &Output<'_, NoProgress>) -> Result<()> {
        let pieces = output.export.workers.div_ceil(self.ranges.len().max(1)) as u64;
        let mut partitions = Vec::new();
        for &(shard, after) in &self.ranges {
            for range in split_range(after, shard.global_checkpoint, pieces) {
                let matches = self.reader.in_shard(&shard.index, shard.number);
                partitions.push(Windows::new(matches, shard.number, range, false));
            }
        }
        output.read_partitions(partitions)
    }

    fn verify(&mut self, progress: &NoProgress, documents: u64) -> Result<Findings> {
        if self.ranges.is_empty() {
            return Ok(Findings::default());
        }
        // Documents can leave these ranges, and none can enter them. The refresh keeps a replica
        // from counting one that has left.
        self.reader.refresh()?;
        let remaining = self.count()?;
        self.file.check_history(self.state, &self.reader.shards_when(|_| true)?)?;
        check_count(documents, remaining..=progress.counted.unwrap_or(remaining).max(remaining))?;
        Ok(Findings::default())
    }
}

impl Partition<NoProgress> for Windows {
    fn read(&mut self, size: &mut usize, chunk: &mut Chunk) -> Result<bool> {
        Ok(self.read_next(size, chunk)?)
    }
}
