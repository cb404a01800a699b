//! Columns of data, kept in memory while the budget lasts and then in a temporary file.
//!
//! Each thread puts its data into a [`Store`] of its own and gets back a [`Stored`], which any thread
//! can read. Dropping that frees its memory, and a file goes when the last of its data is dropped.

use std::{fs::File, io, sync::Arc};

use bytemuck::Pod;

use super::budget::{MemoryBudget, SpillError};
use crate::file_at::{read_at, write_at};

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
        self.spill(&column)
    }

    /// As [`put`](Self::put), straight to the file.
    pub fn spill<C: Column>(&mut self, column: &C) -> Result<Stored<C>, SpillError> {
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
            budget.release(column.heap_bytes());
        }
    }
}
