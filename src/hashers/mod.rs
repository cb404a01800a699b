//! The hash functions, and the trait through which others plug in.

mod builtin;
mod jvm;
mod murmur32;

pub use builtin::{Builtin, UnknownHasher};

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
