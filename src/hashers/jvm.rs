//! Hashes with quirks that only JVM code has, and that no crate offers.

use twox_hash::XxHash32;

/// `String.hashCode`.
pub(super) fn string_hash_code(id: &str) -> u32 {
    let step = |hash: u32, unit: u32| hash.wrapping_mul(31).wrapping_add(unit);
    if id.is_ascii() {
        id.bytes().map(u32::from).fold(0, step)
    } else {
        id.encode_utf16().map(u32::from).fold(0, step)
    }
}

/// XXH32 as called with `String.length()` where the byte count belongs.
pub(super) fn xxh32_of_char_length(id: &str) -> u32 {
    let units = if id.is_ascii() { id.len() } else { id.encode_utf16().count() };
    XxHash32::oneshot(0, &id.as_bytes()[..units])
}

/// commons-codec's `MurmurHash3.hash32(byte[])`, which sign-extends the last one to three bytes.
pub(super) fn commons_murmur3(bytes: &[u8]) -> u32 {
    const SEED: u32 = 104_729;
    let scramble =
        |word: u32| word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);

    let (words, tail) = bytes.as_chunks::<4>();
    let body = words.iter().fold(SEED, |hash, word| {
        let mixed = (hash ^ scramble(u32::from_le_bytes(*word))).rotate_left(13);
        mixed.wrapping_mul(5).wrapping_add(0xe654_6b64)
    });
    let last = tail.iter().rfold(0, |word: u32, &byte| (word << 8) ^ (byte as i8 as u32));

    let mut hash = body ^ scramble(last) ^ bytes.len() as u32;
    hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
    hash ^ (hash >> 16)
}
