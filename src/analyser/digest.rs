//! The 32 bits of each hash that the filter works on. Equal hashes have equal digests.

use crate::{
    hashers::{self, Hasher},
    key::PART_BITS,
};

/// The digest of a hash that is `bits` wide. It depends only on the part that every key layout
/// keeps, so that one set of candidates serves a hasher and its layouts.
#[inline(always)]
pub(super) fn digest(hash: u128, bits: u32) -> u32 {
    let kept = bits.min(PART_BITS);
    let leading = ((hash >> (bits - kept)) as u64) << (64 - kept) >> (64 - kept);
    // The hash under test may be a poor one, so its bits are mixed.
    let product = u128::from(leading ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    ((product >> 32) ^ (product >> 64)) as u32
}

/// Appends the digest of each id's hash, and shows the hashes to `take` in order.
#[inline(always)]
pub(super) fn push_digests<'a>(
    hasher: &dyn Hasher,
    ids: impl Iterator<Item = &'a str>,
    digests: &mut Vec<u32>,
    mut take: impl FnMut(&[u128]),
) {
    let bits = hashers::width(hasher);
    hashers::in_batches(hasher, ids, |hashes| {
        digests.extend(hashes.iter().map(|&hash| digest(hash, bits)));
        take(hashes);
    });
}
