//! The unit of work: a piece of an input that holds whole records.

use std::io::{self, Read};

use super::error::MAX_RECORD_BYTES;

/// Small enough that a chunk and its output stay in one core's cache.
pub(super) const CHUNK_BYTES: usize = 184 << 10;

/// A read that gives less has caught up with the writer of a pipe.
const SHORT_READ_BYTES: usize = 32 << 10;

/// Whole records, and whatever lies between them.
#[derive(Default)]
pub(super) struct Chunk {
    /// Longer than its content, so that it can be read into without being cleared.
    pub buffer: Vec<u8>,
    pub length: usize,
    pub first_line: u64,
    pub is_first: bool,
    pub is_last: bool,
    /// Whether the input had little to give, so that the next read may wait for long.
    pub is_short_read: bool,
}

impl Chunk {
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    /// Whether a long record has made the chunk too large to keep, or to have several of.
    pub fn is_huge(&self) -> bool {
        self.length > 16 * CHUNK_BYTES
    }

    /// Adds what one read gives, and returns how many bytes that was.
    pub fn read_from(&mut self, reader: &mut impl Read) -> io::Result<usize> {
        let room = self.length..self.length + CHUNK_BYTES;
        if self.buffer.len() < room.end {
            // Doubling past the limit would only waste address space.
            let wanted = (2 * self.length).min(MAX_RECORD_BYTES) + CHUNK_BYTES;
            if self.buffer.capacity() < room.end {
                self.buffer.reserve_exact(wanted.max(room.end) - self.buffer.len());
            }
            self.buffer.resize(room.end, 0);
        }
        let count = loop {
            match reader.read(&mut self.buffer[room.clone()]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => break result?,
            }
        };
        self.length += count;
        self.is_short_read = count < SHORT_READ_BYTES;
        Ok(count)
    }
}
