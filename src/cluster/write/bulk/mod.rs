//! Bulk requests that lose nothing and double nothing.
//!
//! [`with_workers`] runs several requests at a time. In each worker, a [`Sender`] sends a batch of
//! [`Operation`]s, and tries again until every one has an [`Outcome`].

mod reply;
mod sender;
mod workers;

pub(super) use reply::Outcome;
pub(super) use sender::{Operation, Sender};
pub(super) use workers::{WorkerQueues, with_workers};

/// How much is sent at once. Memory grows with the size of a batch times the number of workers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batching {
    /// The most documents in one request.
    pub documents: usize,
    /// The size at which a request takes no more documents.
    pub bytes: usize,
    /// The most requests in flight.
    pub workers: usize,
}

impl Default for Batching {
    fn default() -> Self {
        Self { documents: 5000, bytes: 5 << 20, workers: 4 }
    }
}
