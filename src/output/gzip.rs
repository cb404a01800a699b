//! Gzip on all cores.

use std::io::{self, Write};

use flate2::{Compression, Crc, write::DeflateEncoder};
use rayon::prelude::*;

const BLOCK_BYTES: usize = 512 << 10;

/// No name and no time, so that the same data gives the same file.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

/// A last block with nothing in it.
const END_OF_DEFLATE: [u8; 2] = [3, 0];

/// Deflates blocks side by side into one gzip member. Several members would be simpler, but many
/// readers stop after the first without a word.
pub(super) struct ParallelGzip<W> {
    writer: W,
    pending: Vec<u8>,
    checksum: Crc,
}

impl<W: Write> ParallelGzip<W> {
    pub fn new(mut writer: W) -> io::Result<Self> {
        writer.write_all(&HEADER)?;
        Ok(Self { writer, pending: Vec::new(), checksum: Crc::new() })
    }

    pub fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let round = 4 * BLOCK_BYTES * crate::parallel::threads();
        while let Some((filling, rest)) =
            bytes.split_at_checked(round.saturating_sub(self.pending.len()))
        {
            self.pending.extend_from_slice(filling);
            self.compress_pending()?;
            bytes = rest;
        }
        self.pending.extend_from_slice(bytes);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.compress_pending()?;
        let (sum, length) =
            (self.checksum.sum().to_le_bytes(), self.checksum.amount().to_le_bytes());
        self.writer.write_all(&[&END_OF_DEFLATE[..], &sum, &length].concat())?;
        Ok(self.writer)
    }

    fn compress_pending(&mut self) -> io::Result<()> {
        let blocks: io::Result<Vec<_>> =
            self.pending.par_chunks(BLOCK_BYTES).map(deflate).collect();
        for (deflated, checksum) in blocks? {
            self.checksum.combine(&checksum);
            self.writer.write_all(&deflated)?;
        }
        self.pending.clear();
        Ok(())
    }
}

/// A flush ends on a whole byte without ending the stream, so the next block can follow.
fn deflate(block: &[u8]) -> io::Result<(Vec<u8>, Crc)> {
    let (mut encoder, mut checksum) =
        (DeflateEncoder::new(Vec::new(), Compression::default()), Crc::new());
    checksum.update(block);
    encoder.write_all(block)?;
    encoder.flush()?;
    Ok((std::mem::take(encoder.get_mut()), checksum))
}
