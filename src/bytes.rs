//! Fast searches in raw bytes, which the parsers of every format share.

use std::ops::Range;

use wide::u8x16;

/// The bytes that a [`Block`] covers.
pub(crate) const BLOCK: usize = 64;

/// Up to 64 bytes, padded with zeros.
pub(crate) struct Block([u8x16; 4]);

impl Block {
    #[inline(always)]
    pub fn load(bytes: &[u8]) -> Self {
        let block: [u8; BLOCK] = bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; BLOCK];
            padded[..bytes.len()].copy_from_slice(bytes);
            padded
        });
        let vectors = block.as_chunks::<16>().0;
        let vector = |index: usize| u8x16::from_array(vectors[index]);
        Self([vector(0), vector(1), vector(2), vector(3)])
    }

    /// One bit for each byte that is among `wanted`, the first byte lowest.
    #[inline(always)]
    pub fn any_of<const N: usize>(&self, wanted: [u8; N]) -> u64 {
        let mut mask = 0;
        for (index, vector) in self.0.iter().enumerate() {
            let hits = wanted
                .iter()
                .fold(u8x16::splat(0), |hits, &byte| hits | vector.simd_eq(u8x16::splat(byte)));
            mask |= u64::from(hits.to_bitmask()) << (16 * index);
        }
        mask
    }
}

/// The offsets of every byte that is among `wanted`. Where those are dense, as the line breaks of a
/// list are, this is several times faster than one search for each.
pub(crate) struct Offsets<'a, const N: usize> {
    bytes: &'a [u8],
    wanted: [u8; N],
    next_block: usize,
    mask: u64,
}

impl<'a, const N: usize> Offsets<'a, N> {
    /// `wanted` must not hold a zero, which pads the last block.
    pub fn new(bytes: &'a [u8], from: usize, wanted: [u8; N]) -> Self {
        Self { bytes, wanted, next_block: from, mask: 0 }
    }
}

impl<const N: usize> Iterator for Offsets<'_, N> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            let rest = self.bytes.get(self.next_block..).filter(|rest| !rest.is_empty())?;
            self.mask = Block::load(rest).any_of(self.wanted);
            self.next_block += BLOCK;
        }
        let offset = self.next_block - BLOCK + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(offset)
    }
}

/// How many times `byte` occurs.
pub(crate) fn count(byte: u8, bytes: &[u8]) -> u64 {
    memchr::memchr_iter(byte, bytes).count() as u64
}

/// Whether this is whitespace as JSON defines it.
#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

/// Whether there is nothing but whitespace.
#[inline]
pub(crate) fn is_blank(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| is_space(byte))
}

/// The offset of the first byte from `at` on that is not whitespace.
pub(crate) fn skip_space(bytes: &[u8], at: usize) -> usize {
    at + bytes[at..].iter().take_while(|&&byte| is_space(byte)).count()
}

/// Appends well-formed JSON as one line. A line break can only stand between tokens, where a space
/// means the same.
pub(crate) fn push_on_one_line(out: &mut Vec<u8>, json: &[u8]) {
    let start = out.len();
    out.extend_from_slice(json);
    for at in memchr::memchr2_iter(b'\n', b'\r', json) {
        out[start + at] = b' ';
    }
}

/// Bytes that are probably UTF-8. They are checked all at once, and piece by piece only if that
/// fails.
#[derive(Clone, Copy)]
pub(crate) struct Text<'a> {
    pub bytes: &'a [u8],
    /// All of the bytes or none.
    checked: &'a str,
}

impl<'a> Text<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, checked: simdutf8::basic::from_utf8(bytes).unwrap_or_default() }
    }

    #[inline(always)]
    pub fn get(&self, range: Range<usize>) -> Option<&'a str> {
        #[cold]
        fn check(bytes: &[u8]) -> Option<&str> {
            simdutf8::basic::from_utf8(bytes).ok()
        }
        match self.checked.get(range.clone()) {
            None => check(&self.bytes[range]),
            text => text,
        }
    }
}
