//! The hash that `fxhash::hash64` gives for a string. That crate is no longer maintained, and its
//! successor, `rustc-hash`, computes another function.

pub(super) fn of_str(id: &str) -> u64 {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(5) ^ word).wrapping_mul(0x517c_c1b7_2722_0a95);
    let (words, rest) = id.as_bytes().as_chunks::<8>();
    let (half_words, bytes) = rest.as_chunks::<4>();
    let hash = words.iter().map(|&word| u64::from_ne_bytes(word)).fold(0, mix);
    let hash = half_words.iter().map(|&half| u32::from_ne_bytes(half).into()).fold(hash, mix);
    let hash = bytes.iter().copied().map(u64::from).fold(hash, mix);
    // Rust's `Hash` ends every string with this byte.
    mix(hash, 0xff)
}
