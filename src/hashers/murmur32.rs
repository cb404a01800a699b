//! MurmurHash3 x86_32. No crate has the commons-codec variant, and the standard one comes with it.

#[inline]
pub(super) fn standard(bytes: &[u8]) -> u32 {
    murmur3(bytes, 0, u32::from)
}

/// commons-codec's `MurmurHash3.hash32(byte[])`, which sign-extends the last one to three bytes.
#[inline]
pub(super) fn commons(bytes: &[u8]) -> u32 {
    murmur3(bytes, 104_729, |byte| byte as i8 as u32)
}

#[inline(always)]
fn murmur3(bytes: &[u8], seed: u32, widen: impl Fn(u8) -> u32) -> u32 {
    let scramble =
        |word: u32| word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);

    let (words, tail) = bytes.as_chunks::<4>();
    let body = words.iter().fold(seed, |hash, word| {
        let mixed = (hash ^ scramble(u32::from_le_bytes(*word))).rotate_left(13);
        mixed.wrapping_mul(5).wrapping_add(0xe654_6b64)
    });
    let last = tail.iter().rfold(0, |word: u32, &byte| (word << 8) ^ widen(byte));

    let mut hash = body ^ scramble(last) ^ bytes.len() as u32;
    hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
    hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
    hash ^ (hash >> 16)
}
