use std::{fmt, str::FromStr};

use sha2::{Digest, Sha256};
use twox_hash::{XxHash3_128, XxHash32, XxHash64};

use super::{Hasher, jvm, murmur32};

/// The hashers that come with the crate. Each parses from, and displays as, its `--hash` name.
///
/// ```
/// use tiebreak::{Builtin, Hasher};
///
/// let java: Builtin = "java".parse()?;
/// assert_eq!(java.hash("Aa"), java.hash("BB"));
/// assert_eq!(java.display("order-1"), "-1207111310");
/// # Ok::<(), tiebreak::hashers::UnknownHasher>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Builtin {
    /// `java`: `String.hashCode`, over UTF-16 code units.
    Java,
    /// `xxh32`: XXH32 with seed 0.
    Xxh32,
    /// `xxh32-charlen`: XXH32 of the first *n* UTF-8 bytes, *n* being the UTF-16 length. This
    /// common mistake ignores the end of any id that is not ASCII.
    Xxh32Charlen,
    /// `murmur3-32`: MurmurHash3 x86_32 with seed 0.
    Murmur3_32,
    /// `murmur3-commons`: commons-codec's `MurmurHash3.hash32(byte[])`.
    Murmur3Commons,
    /// `xxh64`: XXH64 with seed 0.
    Xxh64,
    /// `murmur3-128`: MurmurHash3 x64_128 with seed 0; h1, then h2.
    Murmur3_128,
    /// `xxh3-128`: the 128-bit XXH3 with seed 0; the high half, then the low.
    Xxh3_128,
    /// `sha256`: the first 16 bytes of the SHA-256 digest.
    #[default]
    Sha256,
    /// `fx`: the `fxhash` crate. It differs by platform, so it is analysed and never stored.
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

    /// The `--hash` name.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Java => "java",
            Self::Xxh32 => "xxh32",
            Self::Xxh32Charlen => "xxh32-charlen",
            Self::Murmur3_32 => "murmur3-32",
            Self::Murmur3Commons => "murmur3-commons",
            Self::Xxh64 => "xxh64",
            Self::Murmur3_128 => "murmur3-128",
            Self::Xxh3_128 => "xxh3-128",
            Self::Sha256 => "sha256",
            Self::Fx => "fx",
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
        let bytes = id.as_bytes();
        match self {
            Self::Java => jvm::string_hash_code(id).into(),
            Self::Xxh32 => XxHash32::oneshot(0, bytes).into(),
            Self::Xxh32Charlen => jvm::xxh32_of_char_length(id).into(),
            Self::Murmur3_32 => murmur32::standard(bytes).into(),
            Self::Murmur3Commons => murmur32::commons(bytes).into(),
            Self::Xxh64 => XxHash64::oneshot(0, bytes).into(),
            // The crate puts h2 in the high half.
            Self::Murmur3_128 => murmur3::murmur3_x64_128_of_slice(bytes, 0).rotate_left(64),
            Self::Xxh3_128 => XxHash3_128::oneshot(bytes),
            Self::Sha256 => sha256(bytes),
            Self::Fx => fxhash::hash64(id).into(),
        }
    }

    fn is_signed(&self) -> bool {
        matches!(self, Self::Java | Self::Murmur3_32 | Self::Murmur3Commons)
    }

    fn is_portable(&self) -> bool {
        *self != Self::Fx
    }
}

/// Out of line, or its frame would be set up for every cheaper hash as well.
#[inline(never)]
fn sha256(bytes: &[u8]) -> u128 {
    const INITIAL_STATE: [u32; 8] = [
        0x6a09_e667,
        0xbb67_ae85,
        0x3c6e_f372,
        0xa54f_f53a,
        0x510e_527f,
        0x9b05_688c,
        0x1f83_d9ab,
        0x5be0_cd19,
    ];
    if bytes.len() > 55 {
        return u128::from_be_bytes(Sha256::digest(bytes).as_chunks().0[0]);
    }
    // Most ids fit in one padded block, and then the streaming interface is a third of the cost.
    let (mut block, mut state) = ([0; 64], INITIAL_STATE);
    block[..bytes.len()].copy_from_slice(bytes);
    block[bytes.len()] = 0x80;
    block[56..].copy_from_slice(&(8 * bytes.len() as u64).to_be_bytes());
    sha2::block_api::compress256(&mut state, &[block]);
    state[..4].iter().fold(0, |hash, &word| hash << 32 | u128::from(word))
}

impl fmt::Display for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A name that no built-in hasher has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no hasher is named {0:?}; choose from {names}", names = Builtin::ALL.map(Builtin::as_str).join(", "))]
pub struct UnknownHasher(pub String);

impl FromStr for Builtin {
    type Err = UnknownHasher;

    fn from_str(name: &str) -> Result<Self, UnknownHasher> {
        let known = Self::ALL.into_iter().find(|hasher| hasher.as_str() == name);
        known.ok_or_else(|| UnknownHasher(name.to_owned()))
    }
}
