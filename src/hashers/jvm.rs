//! Hashes with quirks that only JVM code has, and that no crate offers.

use twox_hash::XxHash32;

/// `String.hashCode`.
pub(super) fn string_hash_code(id: &str) -> u32 {
    let step = |hash: u32, unit: u32| hash.wrapping_mul(31).wrapping_add(unit);
    if !id.is_ascii() {
        return id.encode_utf16().map(u32::from).fold(0, step);
    }
    // Four steps at a time shorten the chain of multiplications that wait for each other.
    let (quads, rest) = id.as_bytes().as_chunks::<4>();
    let of_quad = |quad: &[u8; 4]| quad.map(u32::from).into_iter().fold(0, step);
    let hash = quads.iter().fold(0, |hash: u32, quad| {
        hash.wrapping_mul(31 * 31 * 31 * 31).wrapping_add(of_quad(quad))
    });
    rest.iter().copied().map(u32::from).fold(hash, step)
}

/// XXH32 as called with `String.length()` where the byte count belongs.
pub(super) fn xxh32_of_char_length(id: &str) -> u32 {
    let units = if id.is_ascii() { id.len() } else { id.encode_utf16().count() };
    XxHash32::oneshot(0, &id.as_bytes()[..units])
}
