//! Where strings and numbers end, found sixteen bytes at a time.

use wide::u8x16;

/// The byte at `at`. The end reads as a zero, which the grammar accepts nowhere.
#[inline(always)]
pub(super) fn byte(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(0)
}

/// The `N` bytes from `at` on, if there are so many.
#[inline(always)]
pub(super) fn window<const N: usize>(bytes: &[u8], at: usize) -> Option<&[u8; N]> {
    // No text is past 4 GB, and saying so spares every load a check for overflow.
    let at = at as u32 as usize;
    bytes.get(at..at + N)?.first_chunk()
}

/// A bit for each quote, backslash and control character.
#[inline(always)]
fn stops(text: &[u8; 16]) -> u16 {
    let text = u8x16::from_array(*text);
    // Flipping this bit puts the quote next to the control characters, and the space past it.
    let flipped = text ^ u8x16::splat(2);
    (flipped.min(u8x16::splat(b' ')).simd_eq(flipped) | text.simd_eq(u8x16::splat(b'\\')))
        .to_bitmask() as u16
}

/// The usual name, which has at most 16 bytes, no escape, and its colon straight after it.
#[inline(always)]
pub(super) fn short_name(bytes: &[u8], open: usize) -> Option<&[u8]> {
    let text: &[u8; 18] = window(bytes, open + 1)?;
    let length = stops(text.first_chunk()?).trailing_zeros() as usize;
    (text[length..length + 2] == *b"\":").then(|| &text[..length])
}

/// The next quote, backslash or control character, and its offset.
#[inline(always)]
pub(super) fn next_stop(bytes: &[u8], mut at: usize) -> (usize, u8) {
    while let Some(text) = window(bytes, at) {
        if let stops @ 1.. = stops(text) {
            let length = stops.trailing_zeros() as usize;
            return (at + length, text[length]);
        }
        at += 16;
    }
    while !matches!(byte(bytes, at), b'"' | b'\\' | ..=0x1f) {
        at += 1;
    }
    (at, byte(bytes, at))
}

/// The next byte that is not a digit, and its offset. There is no branch on the number of digits,
/// which cannot be predicted.
#[inline(always)]
pub(super) fn after_digits(bytes: &[u8], mut at: usize) -> (usize, u8) {
    if let Some(text) = window::<16>(bytes, at) {
        let values = u8x16::from_array(*text) - u8x16::splat(b'0');
        let length =
            values.min(u8x16::splat(9)).simd_eq(values).to_bitmask().trailing_ones() as usize;
        if let Some(&next) = text.get(length) {
            return (at + length, next);
        }
    }
    while byte(bytes, at).is_ascii_digit() {
        at += 1;
    }
    (at, byte(bytes, at))
}

/// The text of a string that is given with its quotes, unless it holds half a surrogate pair.
pub(super) fn unescape(string: &[u8]) -> Option<String> {
    serde_json::from_slice(string).ok()
}
