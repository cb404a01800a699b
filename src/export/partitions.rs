//! Reading several partitions of a source side by side, in batches of a steady size.

use std::{sync::Mutex, thread};

use super::{
    checkpoint::Progress,
    error::{Error, Result},
    lines::Chunk,
    options::Export,
    output::Output,
};
use crate::{paging::source::LARGEST_BATCH, parallel::lock};

const BATCH_BYTES: usize = 4 << 20;

/// The documents in the first request, before anything is known of their size.
pub(crate) const FIRST_BATCH: usize = 20;

/// A few small documents say little about the thousands that follow, so batches grow by steps.
const FASTEST_GROWTH: usize = 4;

/// A share of the documents that one thread reads from start to end.
pub(crate) trait Partition<P>: Send {
    /// Adds up to `size` more documents to `chunk`, and tells whether there may be others. It
    /// lowers `size` if that many proved too large for one reply.
    fn read(&mut self, size: &mut usize, chunk: &mut Chunk) -> Result<bool>;

    /// Records where a later run would go on.
    fn record(&self, _progress: &mut P) {}
}

impl Export<'_> {
    /// The size of a batch of documents like those in `sample`.
    pub(crate) fn batch_size_for(&self, sample: &Chunk) -> usize {
        match (self.batch_size, sample.bytes.len().checked_div(sample.documents as usize)) {
            (Some(fixed), _) => fixed,
            (None, Some(each)) => (BATCH_BYTES / each).clamp(1, LARGEST_BATCH),
            (None, None) => FIRST_BATCH,
        }
    }
}

impl<P: Progress> Output<'_, P> {
    /// Reads the partitions on up to as many threads as there are workers. The first error stops
    /// them all.
    pub fn read_partitions(&self, partitions: Vec<impl Partition<P>>) -> Result<()> {
        let workers = self.export.workers.min(partitions.len());
        let waiting = Mutex::new(partitions.into_iter());
        let failure = Mutex::new(None::<Error>);
        let read_some = || -> Result<()> {
            let mut chunk = Chunk::new(self.export.lines);
            let mut size = self.export.batch_size_for(&chunk);
            loop {
                let Some(mut partition) = lock(&waiting).next() else { return Ok(()) };
                let mut has_more = true;
                while has_more {
                    if lock(&failure).is_some() {
                        return Ok(());
                    }
                    chunk.clear();
                    has_more = partition.read(&mut size, &mut chunk)?;
                    self.write(&chunk, |progress| partition.record(progress))?;
                    if chunk.documents > 0 {
                        let fitting = self.export.batch_size_for(&chunk);
                        size = fitting.min(size.saturating_mul(FASTEST_GROWTH));
                    }
                }
            }
        };
        let work = || {
            if let Err(error) = read_some() {
                lock(&failure).get_or_insert(error);
            }
        };
        thread::scope(|scope| {
            for _ in 1..workers {
                // With no thread to be had, those that there are do the work.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        lock(&failure).take().map_or(Ok(()), Err)
    }
}
