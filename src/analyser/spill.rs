//! Memory up to a limit, and temporary files past it.

use std::{
    fs::File,
    io,
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use crate::{
    file_at::{read_at, write_at},
    parallel,
    parallel::lock,
};

/// The most that the analyser takes unasked.
const DEFAULT_CEILING: usize = 2_000_000_000;

/// Unasked, it also stays under 64 MB and 24 bytes an id. This much of that is for stored data,
/// less what the threads need.
const DEFAULT_FLOOR: usize = 27_000_000;
const DEFAULT_BYTES_PER_ID: usize = 21;
const BYTES_PER_THREAD: usize = 2_500_000;

/// What a sieve takes, with its suspects. It is read more often than the rest, so it comes first.
const SIEVE_BYTES_PER_ID: usize = 9;

/// The room that the analyser may use. Results do not depend on it.
///
/// By default it takes about 64 MB plus 24 bytes an id, and never more than 2 GB. What does not
/// fit goes to temporary files, which have no name and so cannot outlive the process.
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
#[error("cannot use a temporary file in {}: {cause}; make room there, pick another --temp-dir or allow more --memory", directory.display())]
#[non_exhaustive]
pub struct SpillError {
    /// Where the file was.
    pub directory: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

/// The memory of one analysis. Five eighths are for stored data, and the rest for working on it.
pub(super) struct Room {
    memory: usize,
    grows_with_ids: bool,
    storable: AtomicUsize,
    storable_as_blobs: AtomicUsize,
    stored: AtomicUsize,
    /// Pages are reused, because the allocator would not hand one thread's to another.
    spare_pages: Mutex<Vec<Vec<u8>>>,
    directory: PathBuf,
}

impl Room {
    pub fn new(limits: &Limits) -> Arc<Self> {
        let room = Self {
            memory: limits
                .memory
                .map_or(DEFAULT_CEILING, |bytes| bytes.try_into().unwrap_or(usize::MAX)),
            grows_with_ids: limits.memory.is_none(),
            storable: AtomicUsize::new(0),
            storable_as_blobs: AtomicUsize::new(0),
            stored: AtomicUsize::new(0),
            spare_pages: Mutex::default(),
            directory: limits.temp_dir.clone().unwrap_or_else(std::env::temp_dir),
        };
        room.make_room_for(0);
        Arc::new(room)
    }

    pub fn make_room_for(&self, ids: u64) {
        let for_ids = |bytes: usize| (ids as usize).saturating_mul(bytes);
        let earned = for_ids(DEFAULT_BYTES_PER_ID)
            .saturating_add(DEFAULT_FLOOR.saturating_sub(BYTES_PER_THREAD * self.threads()));
        let share = self.memory / 8 * 5;
        let (storable, for_blobs) = if self.grows_with_ids && earned < share {
            (earned, earned - for_ids(SIEVE_BYTES_PER_ID))
        } else {
            (share, share / 2)
        };
        self.storable.store(storable, Relaxed);
        self.storable_as_blobs.store(for_blobs, Relaxed);
    }

    /// A multiple of every entry's size.
    pub fn page_bytes(&self) -> usize {
        (self.memory / 4096).clamp(1 << 10, 32 << 10) / 32 * 32
    }

    pub fn threads(&self) -> usize {
        (self.memory / (16 << 20)).clamp(1, parallel::threads())
    }

    /// The memory for one job's table.
    pub fn table_bytes(&self) -> usize {
        (self.memory / 16 / self.threads()).clamp(64 << 10, 16 << 20)
    }

    fn reserve(&self, bytes: usize) -> bool {
        let storable = self.storable.load(Relaxed);
        self.stored
            .try_update(Relaxed, Relaxed, |stored| {
                Some(stored + bytes).filter(|&sum| sum <= storable)
            })
            .is_ok()
    }

    /// An empty page, if there is memory to keep one more.
    pub fn take_page(&self) -> Option<Vec<u8>> {
        let spare = lock(&self.spare_pages).pop();
        spare.or_else(|| {
            self.reserve(self.page_bytes()).then(|| Vec::with_capacity(self.page_bytes()))
        })
    }

    pub fn return_page(&self, mut page: Vec<u8>) {
        page.clear();
        lock(&self.spare_pages).push(page);
    }

    fn error(&self, cause: io::Error) -> SpillError {
        SpillError { directory: self.directory.clone(), cause }
    }
}

/// Bytes that were put away.
pub(super) enum Blob {
    Memory(Vec<u8>),
    File { offset: u64, length: usize },
}

/// Where blobs are put away. Dropping it frees their memory's share and their disk space.
pub(super) struct Store {
    pub room: Arc<Room>,
    reserved: usize,
    file: Option<File>,
    file_length: u64,
}

impl Store {
    pub fn new(room: &Arc<Room>) -> Self {
        Self { room: Arc::clone(room), reserved: 0, file: None, file_length: 0 }
    }

    /// Puts away the concatenation of `parts`.
    pub fn put(&mut self, parts: &[&[u8]]) -> Result<Blob, SpillError> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        if self.reserved + length <= self.room.storable_as_blobs.load(Relaxed)
            && self.room.reserve(length)
        {
            self.reserved += length;
            return Ok(Blob::Memory(parts.concat()));
        }
        self.spill(parts)
    }

    /// As [`put`](Self::put), straight to the file.
    pub fn spill(&mut self, parts: &[&[u8]]) -> Result<Blob, SpillError> {
        let failed = |cause| self.room.error(cause);
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.room.directory).map_err(failed)?),
        };
        let offset = self.file_length;
        for part in parts {
            write_at(file, part, self.file_length).map_err(failed)?;
            self.file_length += part.len() as u64;
        }
        Ok(Blob::File { offset, length: (self.file_length - offset) as usize })
    }

    /// The blob's bytes, read into `buffer` if they are in the file.
    pub fn get<'a>(&self, blob: &'a Blob, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], SpillError> {
        match (blob, &self.file) {
            (Blob::Memory(bytes), _) => Ok(bytes),
            (&Blob::File { offset, length }, Some(file)) => {
                buffer.resize(buffer.len().max(length), 0);
                read_at(file, &mut buffer[..length], offset)
                    .map_err(|cause| self.room.error(cause))?;
                Ok(&buffer[..length])
            }
            (Blob::File { .. }, None) => Err(self.damaged()),
        }
    }

    pub fn damaged(&self) -> SpillError {
        self.room
            .error(io::Error::new(io::ErrorKind::InvalidData, "it does not hold what was written"))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.room.stored.fetch_sub(self.reserved, Relaxed);
    }
}
