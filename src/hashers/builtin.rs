//! The hashers that come with the crate. A new one needs a variant here, with its width and its
//! function.

use twox_hash::{XxHash3_128, XxHash32, XxHash64};

use super::{fx, hasher::Hasher, jvm, murmur32, sha256};

/// The hashers that come with the crate. Each parses from, and displays as, its name.
///
/// ```
/// use tiebreak::{Builtin, Hasher};
///
/// let java: Builtin = "java".parse()?;
/// assert_eq!(java.hash("Aa"), java.hash("BB"));
/// assert_eq!(java.display("order-1"), "-1207111310");
/// # Ok::<(), tiebreak::hashers::UnknownHasher>(())
/// ```
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[strum(parse_err_ty = UnknownHasher, parse_err_fn = UnknownHasher::new)]
#[non_exhaustive]
pub enum Builtin {
    /// `java`: `String.hashCode`, over UTF-16 code units.
    #[strum(serialize = "java")]
    Java,
    /// `xxh32`: XXH32 with seed 0.
    #[strum(serialize = "xxh32")]
    Xxh32,
    /// `xxh32-charlen`: XXH32 of the first *n* UTF-8 bytes, *n* being the UTF-16 length. This
    /// common mistake ignores the end of any id that is not ASCII.
    #[strum(serialize = "xxh32-charlen")]
    Xxh32Charlen,
    /// `murmur3-32`: MurmurHash3 x86_32 with seed 0.
    #[strum(serialize = "murmur3-32")]
    Murmur3_32,
    /// `murmur3-commons`: commons-codec's `MurmurHash3.hash32(byte[])`.
    #[strum(serialize = "murmur3-commons")]
    Murmur3Commons,
    /// `xxh64`: XXH64 with seed 0.
    #[strum(serialize = "xxh64")]
    Xxh64,
    /// `murmur3-128`: MurmurHash3 x64_128 with seed 0; h1, then h2.
    #[strum(serialize = "murmur3-128")]
    Murmur3_128,
    /// `xxh3-128`: the 128-bit XXH3 with seed 0; the high half, then the low.
    #[strum(serialize = "xxh3-128")]
    Xxh3_128,
    /// `sha256`: the first 16 bytes of the SHA-256 digest.
    #[default]
    #[strum(serialize = "sha256")]
    Sha256,
    /// `fx`: `hash64` of the `fxhash` crate. It differs by platform, so it is analysed and never stored.
    #[strum(serialize = "fx")]
    Fx,
}

impl Builtin {
    /// Every built-in hasher.
    pub const ALL: [Self; 10] = [
        Self::Java,
        Self::Xxh32,
        Self::Xxh32Charlen,
        Self::Murmur3_32,
        Self::Murmur3Commons,
        Self::Xxh64,
        Self::Murmur3_128,
        Self::Xxh3_128,
        Self::Sha256,
        Self::Fx,
    ];

    /// The name.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Each hasher gets a loop of its own, so that the choice is made once for all the ids.
    #[inline(always)]
    fn hash_all<const BATCH: usize>(self, ids: &[&str], hashes: &mut [u128]) {
        #[inline(always)]
        fn each<H: Into<u128>>(ids: &[&str], hashes: &mut [u128], hash: impl Fn(&str) -> H) {
            for (id, slot) in ids.iter().zip(hashes) {
                *slot = hash(id).into();
            }
        }
        match self {
            Self::Java => each(ids, hashes, jvm::string_hash_code),
            Self::Xxh32 => each(ids, hashes, |id| XxHash32::oneshot(0, id.as_bytes())),
            Self::Xxh32Charlen => each(ids, hashes, jvm::xxh32_of_char_length),
            Self::Murmur3_32 => each(ids, hashes, |id| murmur32::standard(id.as_bytes())),
            Self::Murmur3Commons => each(ids, hashes, |id| murmur32::commons(id.as_bytes())),
            Self::Xxh64 => each(ids, hashes, |id| XxHash64::oneshot(0, id.as_bytes())),
            // The crate puts h2 in the high half.
            Self::Murmur3_128 => each(ids, hashes, |id| {
                murmur3::murmur3_x64_128_of_slice(id.as_bytes(), 0).rotate_left(64)
            }),
            Self::Xxh3_128 => each(ids, hashes, |id| XxHash3_128::oneshot(id.as_bytes())),
            Self::Sha256 => sha256::hash_all::<BATCH>(ids, hashes),
            Self::Fx => each(ids, hashes, fx::of_str),
        }
    }
}

impl Hasher for Builtin {
    fn name(&self) -> &str {
        self.as_str()
    }

    fn bits(&self) -> u32 {
        match self {
            Self::Java
            | Self::Xxh32
            | Self::Xxh32Charlen
            | Self::Murmur3_32
            | Self::Murmur3Commons => 32,
            Self::Xxh64 | Self::Fx => 64,
            Self::Murmur3_128 | Self::Xxh3_128 | Self::Sha256 => 128,
        }
    }

    fn hash(&self, id: &str) -> u128 {
        let mut hash = [0];
        self.hash_all::<1>(&[id], &mut hash);
        hash[0]
    }

    fn hash_batch(&self, ids: &[&str], hashes: &mut [u128]) {
        self.hash_all::<32>(ids, hashes);
    }

    fn is_signed(&self) -> bool {
        matches!(self, Self::Java | Self::Murmur3_32 | Self::Murmur3Commons)
    }

    fn is_portable(&self) -> bool {
        *self != Self::Fx
    }
}

/// A name that no built-in hasher has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no hasher is named {0:?}; choose from {names}", names = Builtin::ALL.map(Builtin::as_str).join(", "))]
pub struct UnknownHasher(pub String);

impl UnknownHasher {
    fn new(name: &str) -> Self {
        Self(name.to_owned())
    }
}
