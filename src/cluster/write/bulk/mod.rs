//! Bulk requests that lose nothing and double nothing.

mod lanes;
mod sender;

pub(super) use lanes::{Lanes, with_lanes};
pub(super) use sender::{Operation, Outcome, Sender};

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

/// Appends `text` as a JSON string.
pub(super) fn push_string(out: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(out, text).expect("a Vec takes every write");
}
