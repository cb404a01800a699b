//! Workers that each take their batches in order.

use std::{
    panic,
    sync::mpsc::{SyncSender, sync_channel},
    thread,
};

use crate::cluster::Error;

/// One short queue for each worker.
pub(in crate::cluster) struct WorkerQueues<Batch>(Vec<SyncSender<Batch>>);

impl<Batch> WorkerQueues<Batch> {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Waits for room in a worker's queue. If that worker has failed, this gives an error to stop the
    /// caller, and [`with_workers`] returns the worker's own.
    pub fn send(&self, worker: usize, batch: Batch) -> Result<(), Error> {
        self.0[worker].send(batch).map_err(|_| Error::Interrupted)
    }
}

/// Runs `feed` on this thread, and `work` on whatever it sends, to the end.
pub(in crate::cluster) fn with_workers<Batch: Send, T, E: Send>(
    count: usize,
    work: impl Fn(Batch) -> Result<(), E> + Sync,
    feed: impl FnOnce(&WorkerQueues<Batch>) -> Result<T, E>,
) -> Result<T, E> {
    thread::scope(|scope| {
        let start = |_| {
            let (queue, batches) = sync_channel(1);
            (queue, scope.spawn(|| batches.into_iter().try_for_each(&work)))
        };
        let (queues, workers): (Vec<_>, Vec<_>) = (0..count.max(1)).map(start).unzip();
        let fed = feed(&WorkerQueues(queues));
        for worker in workers {
            worker.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?;
        }
        fed
    })
}
