//! The analyser's pass over the input.

use std::{ops::Range, time::Instant};

use super::{
    AnalyseError, Lengths, Limits, SpillError,
    census::{Intake, Pace},
    id_log::IdBatch,
    sieve,
};
use crate::{
    hashers,
    hashers::Hasher,
    input::{InputInfo, Record, RecordError, Sink, Worker},
    parallel,
    parallel::Filled,
};

/// Lengths from here on count as one for the median.
const LONG_ID_BYTES: usize = 1 << 16;

/// Gathers the ids of a chunk, and hashes them with the first hasher.
pub(super) struct Gather<'a>(pub &'a dyn Hasher);

#[derive(Default)]
pub(super) struct Gathered {
    ids: IdBatch,
    pace: Pace,
}

impl Worker for Gather<'_> {
    type Batch = Gathered;
    const ASSUMES_LISTS: bool = true;

    #[inline(always)]
    fn record(
        &self,
        batch: &mut Gathered,
        _: &[u8],
        _: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), RecordError> {
        if let Some(id) = record.id {
            batch.ids.push_id(id, record.line, record.document_tag);
        }
        Ok(())
    }

    fn finish(&self, batch: &mut Gathered, _: &[u8]) {
        let (bits, started) = (hashers::width(self.0), Instant::now());
        batch.ids.compute_sieve_keys(|id| sieve::key(self.0.hash(id), bits));
        batch.pace = Pace { time: started.elapsed(), ids: batch.ids.len() as u64 };
    }
}

/// All that the pass collects.
pub(super) struct Collected {
    pub intake: Intake,
    pub pace: Pace,
    pub id_fields: Option<Vec<String>>,
    ids_by_length: Vec<u64>,
    total_bytes: u64,
    longest: usize,
}

impl Collected {
    pub fn new(limits: &Limits) -> Self {
        let ids_by_length = vec![0; LONG_ID_BYTES + 1];
        Self {
            intake: Intake::new(limits),
            pace: Pace::default(),
            id_fields: None,
            ids_by_length,
            total_bytes: 0,
            longest: 0,
        }
    }

    /// Takes ids that are in memory already. Each counts as a line. Gives how many there were.
    pub fn add_all<S: AsRef<str>>(
        &mut self,
        gather: &Gather<'_>,
        mut ids: impl Iterator<Item = S> + Send,
    ) -> Result<u64, SpillError> {
        const BATCH_IDS: usize = 8192;
        let mut count = 0;
        self.intake.start_input("ids")?;
        let fill = |batch: &mut Gathered| {
            while batch.ids.len() < BATCH_IDS
                && batch.ids.text_bytes() < 64 * BATCH_IDS
                && let Some(id) = ids.next()
            {
                count += 1;
                batch.ids.push_id(id.as_ref(), count, 0);
            }
            Ok(if batch.ids.len() == 0 { Filled::Nothing } else { Filled::Job })
        };
        parallel::in_order(
            parallel::threads(),
            fill,
            |batch| gather.finish(batch, &[]),
            |batch| self.add(batch),
        )?;
        Ok(count)
    }

    fn add(&mut self, batch: &mut Gathered) -> Result<(), SpillError> {
        let mut longest = self.longest;
        for length in batch.ids.lengths() {
            self.ids_by_length[length.min(LONG_ID_BYTES)] += 1;
            longest = longest.max(length);
        }
        self.longest = longest;
        self.total_bytes += batch.ids.text_bytes() as u64;
        self.pace.add(batch.pace);
        self.intake.add(&mut batch.ids)
    }

    pub fn lengths(&self) -> Lengths {
        let counts = &self.ids_by_length[..=self.longest.min(LONG_ID_BYTES)];
        let ids: u64 = counts.iter().sum();
        let nth = |nth: u64| {
            let mut so_far = counts
                .iter()
                .scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count) + count));
            so_far.position(|so_far| so_far >= nth).unwrap_or(0) as u64
        };
        Lengths {
            min: nth(1),
            median: nth(ids.div_ceil(2)),
            mean: self.total_bytes as f64 / ids.max(1) as f64,
            max: self.longest as u64,
        }
    }
}

impl Sink<Gathered> for Collected {
    type Error = AnalyseError;

    fn open(&mut self, form: &InputInfo) -> Result<(), AnalyseError> {
        self.id_fields.get_or_insert_with(|| form.id_fields.clone());
        Ok(self.intake.start_input(&form.name)?)
    }

    fn take(&mut self, batch: &mut Gathered) -> Result<(), AnalyseError> {
        Ok(self.add(batch)?)
    }
}
