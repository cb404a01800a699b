//! How much memory a job may use, and how that is shared out.

use std::{
    io,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use crate::parallel;

const DEFAULT_MEMORY: u64 = 2_000_000_000;

/// What the program and its buffers take, however little data is stored.
const WORKING_BYTES: usize = 48_000_000;

/// The memory and the disk that an analysis, a uniqueness check or the sort of a file may use.
/// Results do not depend on them.
///
/// The job takes memory as it needs it, by default up to 2 GB. What does not fit goes to temporary files,
/// which have no name and so cannot outlive the process.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Limits {
    memory: Option<u64>,
    temp_dir: Option<PathBuf>,
}

impl Limits {
    /// Sets the most memory to use, in bytes. About 8 MB are needed whatever is set.
    pub fn memory(mut self, bytes: impl Into<Option<u64>>) -> Self {
        self.memory = bytes.into();
        self
    }

    /// Sets the directory for temporary files, which is otherwise the system's.
    pub fn temp_dir(mut self, directory: impl Into<Option<PathBuf>>) -> Self {
        self.temp_dir = directory.into();
        self
    }
}

/// A temporary file could not be made, written or read.
#[derive(Debug, thiserror::Error)]
#[error("cannot use a temporary file in {}: {cause}", directory.display())]
#[non_exhaustive]
pub struct SpillError {
    /// Where the file was.
    pub directory: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

/// The memory of one job. After [`WORKING_BYTES`], two thirds are for stored data. The rest is for
/// the tables that work on it, and for what the allocator wastes.
pub(crate) struct MemoryBudget {
    bytes: usize,
    stored_bytes: AtomicUsize,
    pub(super) directory: PathBuf,
}

impl MemoryBudget {
    pub fn new(limits: &Limits) -> Arc<Self> {
        Arc::new(Self {
            bytes: limits.memory.unwrap_or(DEFAULT_MEMORY).try_into().unwrap_or(usize::MAX),
            stored_bytes: AtomicUsize::new(0),
            directory: limits.temp_dir.clone().unwrap_or_else(tempfile::env::temp_dir),
        })
    }

    /// How many threads there is memory for.
    pub fn threads(&self) -> usize {
        (self.bytes / (16 << 20)).clamp(1, parallel::threads())
    }

    /// The size of a bucket's page. Each thread has up to 256 of them open.
    pub fn page_bytes(&self) -> usize {
        (self.shared_table_bytes() / self.threads() / 256).clamp(1 << 10, 16 << 10)
    }

    /// The memory for a table that all threads use.
    pub fn shared_table_bytes(&self) -> usize {
        (self.bytes / 16).max(256 << 10)
    }

    /// The memory for one thread's table.
    pub fn table_bytes(&self) -> usize {
        (self.shared_table_bytes() / self.threads()).min(16 << 20)
    }

    pub fn storable_bytes(&self) -> usize {
        (self.bytes.saturating_sub(WORKING_BYTES) / 3 * 2).max(self.bytes / 8)
    }

    /// Tells whether there was room for this much more stored data.
    pub(super) fn reserve(&self, bytes: usize) -> bool {
        let add = |stored: usize| Some(stored + bytes).filter(|&sum| sum <= self.storable_bytes());
        self.stored_bytes.try_update(Relaxed, Relaxed, add).is_ok()
    }

    pub(super) fn release(&self, bytes: usize) {
        self.stored_bytes.fetch_sub(bytes, Relaxed);
    }

    pub(super) fn error(&self, cause: io::Error) -> SpillError {
        SpillError { directory: self.directory.clone(), cause }
    }
}
