//! The analyser's one pass over the input.
//!
//! An [`IdReader`] does all the work for each id, on every core. The [`IdCollector`] then takes the
//! batches in order, and does only a little for each batch.

use std::{ops::Range, time::Instant};

use super::{
    filter::HashTime,
    id_log::{IdBatch, IdLogWriter},
    report::Lengths,
    stored::StoredValues,
    value::Fingerprinter,
};
use crate::{
    hashers::Hasher,
    input::{InputError, InputInfo, Record, RecordError, Sink, Worker},
    parallel::{self, Filled},
    spill::{Limits, MemoryBudget, SpillError},
};

/// Lengths from here on count as one for the median.
const LONG_ID_BYTES: usize = 1 << 16;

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

/// Gathers the ids of a chunk, and hashes them with the first hasher while they are in the cache.
pub(super) struct IdReader<'a> {
    hasher: &'a dyn Hasher,
    /// How many fields the stored key has.
    key_fields: usize,
    fingerprinter: Fingerprinter,
}

impl<'a> IdReader<'a> {
    pub fn new(hasher: &'a dyn Hasher, key_fields: usize) -> Self {
        Self { hasher, key_fields, fingerprinter: Fingerprinter::random() }
    }
}

#[derive(Default)]
pub(super) struct ReadBatch {
    ids: IdBatch,
    summary: Summary,
}

impl Worker for IdReader<'_> {
    type Batch = ReadBatch;
    const ASSUMES_LISTS: bool = true;

    #[inline(always)]
    fn record(
        &self,
        batch: &mut ReadBatch,
        chunk: &[u8],
        _: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), RecordError> {
        let Some(id) = record.id else { return Ok(()) };
        let stored = &mut batch.summary.stored;
        if let Some(key) = stored.read(self.fingerprinter, self.key_fields, chunk, &record.body) {
            batch.ids.push_stored_key(key);
        }
        batch.ids.push_id(id, record.line, record.document_tag);
        Ok(())
    }

    fn finish(&self, batch: &mut ReadBatch, _: &[u8]) {
        let ReadBatch { ids, summary } = batch;
        let started = Instant::now();
        ids.hash(self.hasher, |_| {});
        summary.hash_time = HashTime { total: started.elapsed(), ids: ids.len() as u64 };

        summary.total_bytes = ids.text_bytes() as u64;
        let mut start = 0;
        for &end in ids.ends() {
            summary.count_length((end - start) as usize);
            start = end;
        }
    }
}

/// What is known of some ids apart from their collisions.
#[derive(Default)]
pub(super) struct Summary {
    pub hash_time: HashTime,
    pub stored: StoredValues,
    ids_by_length: Vec<u64>,
    total_bytes: u64,
    longest: usize,
}

impl Summary {
    #[inline(always)]
    fn count_length(&mut self, length: usize) {
        if length >= self.ids_by_length.len() {
            self.longest = self.longest.max(length);
            self.ids_by_length.resize(self.longest.min(LONG_ID_BYTES) + 1, 0);
        }
        self.ids_by_length[length.min(LONG_ID_BYTES)] += 1;
    }

    fn merge(&mut self, other: Self) {
        self.hash_time.total += other.hash_time.total;
        self.hash_time.ids += other.hash_time.ids;
        self.stored.merge(other.stored);
        self.ids_by_length.resize(self.ids_by_length.len().max(other.ids_by_length.len()), 0);
        for (ours, theirs) in self.ids_by_length.iter_mut().zip(other.ids_by_length) {
            *ours += theirs;
        }
        self.total_bytes += other.total_bytes;
        self.longest = self.longest.max(other.longest);
    }

    pub fn lengths(&self) -> Lengths {
        let ids: u64 = self.ids_by_length.iter().sum();
        Lengths {
            min: self.nth_length(1),
            median: self.nth_length(ids.div_ceil(2)),
            mean: self.total_bytes as f64 / ids.max(1) as f64,
            max: self.longest as u64,
        }
    }

    /// The length of the `nth` shortest id, counted from 1.
    fn nth_length(&self, nth: u64) -> u64 {
        let mut so_far = 0;
        for (length, ids) in (0..).zip(&self.ids_by_length) {
            so_far += ids;
            if so_far >= nth {
                return length;
            }
        }
        0
    }
}

/// All that the pass collects.
pub(super) struct IdCollector {
    pub log: IdLogWriter,
    /// Those of the first input.
    pub id_fields: Option<Vec<String>>,
    pub summary: Summary,
}

impl IdCollector {
    pub fn new(limits: &Limits) -> Self {
        let log = IdLogWriter::new(&MemoryBudget::new(limits));
        Self { log, id_fields: None, summary: Summary::default() }
    }

    /// Takes ids that are in memory already. Each counts as a line.
    pub fn add_all<S: AsRef<str>>(
        &mut self,
        reader: &IdReader<'_>,
        ids: impl Iterator<Item = S> + Send,
    ) -> Result<(), SpillError> {
        self.log.start_input("ids")?;
        let mut lines = (1..).zip(ids.fuse());
        let fill = |batch: &mut ReadBatch| {
            while !batch.ids.is_large()
                && let Some((line, id)) = lines.next()
            {
                batch.ids.push_id(id.as_ref(), line, 0);
            }
            Ok(if batch.ids.len() == 0 { Filled::Nothing } else { Filled::Job })
        };
        let work = |batch: &mut ReadBatch| reader.finish(batch, &[]);
        parallel::in_order(parallel::threads(), fill, work, |batch| self.add(batch))
    }

    fn add(&mut self, batch: &mut ReadBatch) -> Result<(), SpillError> {
        self.summary.merge(std::mem::take(&mut batch.summary));
        self.log.append(&mut batch.ids)
    }
}

impl Sink<ReadBatch> for IdCollector {
    type Error = AnalyseError;

    fn open(&mut self, input: &InputInfo) -> Result<(), AnalyseError> {
        self.id_fields.get_or_insert_with(|| input.id_fields.clone());
        Ok(self.log.start_input(&input.name)?)
    }

    fn take(&mut self, batch: &mut ReadBatch) -> Result<(), AnalyseError> {
        Ok(self.add(batch)?)
    }
}
