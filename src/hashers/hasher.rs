//! The trait that every hash function implements, and what is derived from it.

/// A hash function over ids, for the analyser and the enricher alike.
///
/// ```
/// use tiebreak::{Hasher, Layout, Scheme};
///
/// struct Fnv1a;
///
/// impl Hasher for Fnv1a {
///     fn name(&self) -> &str {
///         "fnv1a-32"
///     }
///     fn bits(&self) -> u32 {
///         32
///     }
///     fn hash(&self, id: &str) -> u128 {
///         let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(16_777_619);
///         id.bytes().fold(2_166_136_261, step).into()
///     }
/// }
///
/// let scheme = Scheme::builder().hasher(Fnv1a).layout(Layout::Single).build()?;
/// assert_eq!(scheme.key("a").first(), 0xe40c_292c);
/// # Ok::<(), tiebreak::SchemeError>(())
/// ```
pub trait Hasher: Send + Sync {
    /// The name shown in reports and recorded with stored keys.
    fn name(&self) -> &str;

    /// The width of the hash, from 1 to 128.
    fn bits(&self) -> u32;

    /// The hash of `id`, in the low [`bits`](Self::bits) bits. Higher bits are ignored.
    ///
    /// The same id must always give the same hash.
    fn hash(&self, id: &str) -> u128;

    /// Puts the hash of each id at the same index of `hashes`, which is as long as `ids`.
    ///
    /// The default calls [`hash`](Self::hash) for each. Override it only where several ids together
    /// are faster, and give the same hashes.
    fn hash_batch(&self, ids: &[&str], hashes: &mut [u128]) {
        for (id, hash) in ids.iter().zip(hashes) {
            *hash = self.hash(id);
        }
    }

    /// Whether a hash narrow enough to be stored whole is stored in two's complement, as Java does.
    fn is_signed(&self) -> bool {
        false
    }

    /// Whether every platform computes the same hash. Only then can it be stored as a key.
    fn is_portable(&self) -> bool {
        true
    }

    /// The hash of `id` as it is usually written: decimal up to 32 bits, else lower-case hex.
    fn display(&self, id: &str) -> String {
        let bits = width(self);
        let hash = leading_bits(self.hash(id), bits, bits);
        match bits {
            ..=32 => as_stored(hash, bits, self.is_signed()).to_string(),
            _ => format!("{hash:0digits$x}", digits = bits.div_ceil(4) as usize),
        }
    }
}

/// Hashes the ids a batch at a time, and gives `take` the hashes of each batch in order.
#[inline(always)]
pub(crate) fn in_batches<'a>(
    hasher: &dyn Hasher,
    mut ids: impl Iterator<Item = &'a str>,
    mut take: impl FnMut(&[u128]),
) {
    const BATCH: usize = 64;
    let (mut batch, mut hashes) = ([""; BATCH], [0; BATCH]);
    loop {
        let mut count = 0;
        for (slot, id) in batch.iter_mut().zip(&mut ids) {
            *slot = id;
            count += 1;
        }
        hasher.hash_batch(&batch[..count], &mut hashes[..count]);
        take(&hashes[..count]);
        if count < BATCH {
            return;
        }
    }
}

/// The hasher's width, kept in range so that a careless implementation cannot overflow a shift.
pub(crate) fn width<H: Hasher + ?Sized>(hasher: &H) -> u32 {
    hasher.bits().clamp(1, 128)
}

/// The first `count` bits of a hash that is `bits` wide.
#[inline]
pub(crate) fn leading_bits(hash: u128, bits: u32, count: u32) -> u128 {
    (hash << (128 - bits)) >> (128 - count)
}

/// A value of fewer than 64 `bits` as the integer that is stored for it.
#[inline]
pub(crate) fn as_stored(value: u128, bits: u32, signed: bool) -> i64 {
    let spare = if signed { 64 - bits } else { 0 };
    ((value as i64) << spare) >> spare
}
