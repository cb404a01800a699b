//! What ids and documents share: a numbered series of records, and writing it out.

use std::io::{self, Write};

/// What a pipe holds on Linux, so that a write seldom waits for the reader.
const WRITE_SIZE: usize = 64 * 1024;

/// Why a set was not written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GenerateError {
    /// More records were asked for than the shape has distinct ids.
    #[error("this shape has {capacity} distinct ids, fewer than the {count} asked for")]
    TooMany {
        /// The number asked for.
        count: u64,
        /// The most that can be made.
        capacity: u64,
    },
    /// The writer failed.
    #[error(transparent)]
    Write(#[from] io::Error),
}

/// A numbered series of one-line records.
pub trait Generator {
    /// How many records there are. Ids may repeat from this index on.
    fn capacity(&self) -> u64;

    /// Appends the record at `index`, counted from 0, as UTF-8 with no line break.
    fn append(&self, index: u64, out: &mut Vec<u8>);

    /// The record at `index`, counted from 0.
    fn record(&self, index: u64) -> String {
        let mut bytes = Vec::new();
        self.append(index, &mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Every record, in order.
    fn records(&self) -> impl Iterator<Item = String> {
        (0..self.capacity()).map(|index| self.record(index))
    }

    /// Writes the first `count` records, one a line. The writer needs no buffer.
    fn write(&self, count: u64, mut writer: impl Write) -> Result<(), GenerateError> {
        let capacity = self.capacity();
        if count > capacity {
            return Err(GenerateError::TooMany { count, capacity });
        }
        let mut lines = Vec::with_capacity(2 * WRITE_SIZE);
        for index in 0..count {
            self.append(index, &mut lines);
            lines.push(b'\n');
            if lines.len() >= WRITE_SIZE {
                writer.write_all(&lines)?;
                lines.clear();
            }
        }
        writer.write_all(&lines)?;
        Ok(writer.flush()?)
    }
}
