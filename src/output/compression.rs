//! The compression that a file's name asks for, and compressing so that a killed run loses nothing.

use std::{
    io::{self, Write},
    path::Path,
};

use flate2::write::GzEncoder;

/// The most text that waits for a flush.
const MEMBER_BYTES: usize = 4 << 20;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gz" | "gzip" => Some(Self::Gzip),
            "zst" | "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }
}

/// Writes a whole gzip member or zstd frame at each flush. A file of several is as valid as a file
/// of one.
pub(super) struct FlushedMembers<W> {
    writer: W,
    compression: Compression,
    pending: Vec<u8>,
    has_member: bool,
}

impl<W: Write> FlushedMembers<W> {
    pub fn new(writer: W, compression: Compression) -> Self {
        Self { writer, compression, pending: Vec::new(), has_member: false }
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= MEMBER_BYTES { self.write_member() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if self.pending.is_empty() { Ok(()) } else { self.write_member() }
    }

    /// A file of no bytes is no archive, so an empty one gets a member too.
    pub fn finish(mut self) -> io::Result<W> {
        if !self.pending.is_empty() || !self.has_member {
            self.write_member()?;
        }
        Ok(self.writer)
    }

    fn write_member(&mut self) -> io::Result<()> {
        let text = std::mem::take(&mut self.pending);
        let member = match self.compression {
            Compression::Gzip => {
                let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
                encoder.write_all(&text)?;
                encoder.finish()?
            }
            Compression::Zstd => zstd::encode_all(&text[..], zstd::DEFAULT_COMPRESSION_LEVEL)?,
        };
        self.has_member = true;
        self.writer.write_all(&member)
    }
}
