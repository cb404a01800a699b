//! Reading a plain file of lines on all cores.
//!
//! Chunks are cut one at a time, so whatever the cutting reads is read by one core. In a regular file
//! of lines, a look at a few bytes finds the end of the next chunk. The thread that will parse the
//! chunk then reads it by offset, side by side with the others.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom},
    sync::{Arc, OnceLock},
};

use super::chunk::{CHUNK_BYTES, Chunk};
use crate::{bytes, file_at::read_at};

/// How many bytes are searched for the end of a line.
const PROBE_BYTES: usize = 2048;

/// Up to here, the stream may still hold bytes that it looked at to tell the file's compression and
/// encoding.
const PEEKED_BYTES: u64 = 16;

/// The line on which a chunk starts. It is known once the chunk before it has been read.
type FutureLine = Arc<OnceLock<u64>>;

/// A second handle on the file that a stream reads. The two share their position.
pub(super) struct OffsetReader {
    file: Arc<File>,
    /// The line after the last planned read, unless the stream has been used since.
    next_line: Option<FutureLine>,
}

/// A chunk that is cut and not yet read.
pub(super) struct PlannedRead {
    file: Arc<File>,
    offset: u64,
    length: usize,
    first_line: FutureLine,
    next_line: FutureLine,
}

impl OffsetReader {
    pub fn new(file: &File) -> Option<Self> {
        // Elsewhere, reading at an offset moves the position.
        if !cfg!(unix) || !file.metadata().ok()?.is_file() {
            return None;
        }
        Some(Self { file: file.try_clone().ok()?.into(), next_line: None })
    }

    /// Cuts the next chunk, and moves the stream past it. The chunk starts `carried` bytes before the
    /// stream's position, on `line` if the stream was used last. Also gives how far the stream moved.
    ///
    /// Near the end of the file, and in a long line, this gives nothing and the stream has to read.
    pub fn plan(
        &mut self,
        carried: usize,
        line: u64,
        line_break: u8,
    ) -> Option<(PlannedRead, u64)> {
        let position = self.file.stream_position().ok().filter(|&at| at > PEEKED_BYTES)?;
        let mut probe = [0; PROBE_BYTES];
        let probed = read_at(&self.file, &mut probe, position + (CHUNK_BYTES - PROBE_BYTES) as u64);
        let last_break = probed.ok().and_then(|()| memchr::memrchr(line_break, &probe))?;
        let moved = CHUNK_BYTES - PROBE_BYTES + last_break + 1;
        self.file.seek(SeekFrom::Start(position + moved as u64)).ok()?;

        let next_line = FutureLine::default();
        let first_line = self.next_line.replace(Arc::clone(&next_line));
        let read = PlannedRead {
            file: Arc::clone(&self.file),
            offset: position - carried as u64,
            length: carried + moved,
            first_line: first_line.unwrap_or_else(|| Arc::new(line.into())),
            next_line,
        };
        Some((read, moved as u64))
    }

    /// Waits for the planned reads, and gives the line after them if there were any.
    pub fn catch_up(&mut self) -> Option<u64> {
        self.next_line.take().map(|line| *line.wait())
    }
}

impl PlannedRead {
    /// Fills the chunk. After an error it is empty, and has its first line.
    pub fn run(self, chunk: &mut Chunk, line_break: u8) -> io::Result<()> {
        if chunk.buffer.len() < self.length {
            chunk.buffer.resize(self.length, 0);
        }
        let result = read_at(&self.file, &mut chunk.buffer[..self.length], self.offset);
        chunk.length = if result.is_ok() { self.length } else { 0 };
        let lines = bytes::count(line_break, chunk.bytes());
        chunk.first_line = *self.first_line.wait();
        self.next_line.get_or_init(|| chunk.first_line + lines);
        (chunk.is_first, chunk.is_last, chunk.is_short_read) = (false, false, false);
        result
    }
}
