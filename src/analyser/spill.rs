//! Memory up to a limit, and temporary files past it.
//!
//! All threads of an analysis share one [`MemoryBudget`]. Each puts its data into a [`Store`] of its
//! own and gets back a [`Stored`], which any thread can read. Dropping that frees its memory, and a
//! file goes when the last of its data has been dropped.

use std::{
    fs::File,
    io,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use bytemuck::Pod;

use crate::{
    file_at::{read_at, write_at},
    parallel,
};

const DEFAULT_MEMORY: u64 = 2_000_000_000;

/// The memory and the disk that the analyser may use. Results do not depend on them.
///
/// It takes memory as it needs it, by default up to 2 GB. What does not fit goes to temporary files,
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

/// The memory of one analysis. Two thirds are for stored data. The rest is for the tables and
/// buffers that work on it, and for what the allocator wastes.
pub(crate) struct MemoryBudget {
    bytes: usize,
    stored_bytes: AtomicUsize,
    directory: PathBuf,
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

    fn reserve(&self, bytes: usize) -> bool {
        let add = |stored: usize| Some(stored + bytes).filter(|&sum| sum <= self.bytes / 3 * 2);
        self.stored_bytes.try_update(Relaxed, Relaxed, add).is_ok()
    }

    fn error(&self, cause: io::Error) -> SpillError {
        SpillError { directory: self.directory.clone(), cause }
    }
}

/// What a [`Store`] takes: a vector of plain numbers, or text.
pub(crate) trait Column {
    fn bytes(&self) -> &[u8];

    /// The memory that it holds, with its spare capacity.
    fn heap_bytes(&self) -> usize;

    fn shrink(&mut self);
}

impl<T: Pod> Column for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    fn heap_bytes(&self) -> usize {
        self.capacity() * size_of::<T>()
    }

    fn shrink(&mut self) {
        self.shrink_to_fit();
    }
}

impl Column for String {
    fn bytes(&self) -> &[u8] {
        self.as_bytes()
    }

    fn heap_bytes(&self) -> usize {
        self.capacity()
    }

    fn shrink(&mut self) {
        self.shrink_to_fit();
    }
}

pub(crate) struct TempFile {
    file: File,
    budget: Arc<MemoryBudget>,
}

/// Keeps columns in memory while the budget lasts, and then appends them to a temporary file.
pub(crate) struct Store {
    pub budget: Arc<MemoryBudget>,
    file: Option<Arc<TempFile>>,
    file_length: u64,
}

impl Store {
    pub fn new(budget: &Arc<MemoryBudget>) -> Self {
        Self { budget: Arc::clone(budget), file: None, file_length: 0 }
    }

    pub fn put<C: Column>(&mut self, mut column: C) -> Result<Stored<C>, SpillError> {
        let length = column.bytes().len();
        // Shrinking may copy, so a little spare capacity is left alone.
        if column.heap_bytes() > length + length / 4 {
            column.shrink();
        }
        if self.budget.reserve(column.heap_bytes()) {
            return Ok(Stored::InMemory { column, budget: Arc::clone(&self.budget) });
        }
        self.append(column.bytes()).map_err(|cause| self.budget.error(cause))
    }

    fn append<C: Column>(&mut self, bytes: &[u8]) -> io::Result<Stored<C>> {
        let file = match &self.file {
            Some(file) => file,
            None => {
                let file = tempfile::tempfile_in(&self.budget.directory)?;
                self.file.insert(Arc::new(TempFile { file, budget: Arc::clone(&self.budget) }))
            }
        };
        let offset = self.file_length;
        write_at(&file.file, bytes, offset)?;
        self.file_length += bytes.len() as u64;
        Ok(Stored::InFile { file: Arc::clone(file), offset, length: bytes.len() })
    }
}

/// A column that was put into a [`Store`].
pub(crate) enum Stored<C: Column> {
    InMemory { column: C, budget: Arc<MemoryBudget> },
    InFile { file: Arc<TempFile>, offset: u64, length: usize },
}

impl<T: Pod> Stored<Vec<T>> {
    /// The values, which are read into `buffer` if they are in the file.
    pub fn get<'a>(&'a self, buffer: &'a mut Vec<T>) -> Result<&'a [T], SpillError> {
        match self {
            Self::InMemory { column, .. } => Ok(column),
            Self::InFile { file, offset, length } => file.read(*offset, *length, buffer),
        }
    }
}

impl Stored<String> {
    /// The text, which is read into `buffer` if it is in the file.
    pub fn get<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a str, SpillError> {
        match self {
            Self::InMemory { column, .. } => Ok(column),
            Self::InFile { file, offset, length } => {
                let text = simdutf8::basic::from_utf8(file.read(*offset, *length, buffer)?);
                let damaged = |_| io::Error::other("it does not hold what was written");
                text.map_err(damaged).map_err(|cause| file.budget.error(cause))
            }
        }
    }
}

impl TempFile {
    fn read<'a, T: Pod>(
        &self,
        offset: u64,
        bytes: usize,
        buffer: &'a mut Vec<T>,
    ) -> Result<&'a [T], SpillError> {
        buffer.resize(bytes / size_of::<T>(), T::zeroed());
        read_at(&self.file, bytemuck::cast_slice_mut(buffer), offset)
            .map_err(|cause| self.budget.error(cause))?;
        Ok(buffer)
    }
}

impl<C: Column> Drop for Stored<C> {
    fn drop(&mut self) {
        if let Self::InMemory { column, budget } = self {
            budget.stored_bytes.fetch_sub(column.heap_bytes(), Relaxed);
        }
    }
}
