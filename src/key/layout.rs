//! How a hash is cut into the integers of a key.

use std::{fmt, str::FromStr};

use super::SchemeError;
use crate::hashers;

/// Thirteen hex digits: the most that survive a trip through a double.
pub(crate) const PART_BITS: u32 = 52;

/// How much of the hash is stored, and in how many fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Layout {
    /// Two fields of 52 bits. Needs a 128-bit hash.
    #[default]
    Pair,
    /// One field: the first 52 bits, or the whole of a narrower hash. For matching keys that
    /// already exist; it collides by chance at sizes that people have.
    Single,
}

impl Layout {
    /// The `--key` name.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Pair => "pair",
            Self::Single => "single",
        }
    }

    /// How many bits of a hash that is `hash_bits` wide the key keeps.
    pub fn bits(self, hash_bits: u32) -> u32 {
        hash_bits.min(match self {
            Self::Pair => 2 * PART_BITS,
            Self::Single => PART_BITS,
        })
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Layout {
    type Err = SchemeError;

    fn from_str(name: &str) -> Result<Self, SchemeError> {
        let known = [Self::Pair, Self::Single].into_iter().find(|layout| layout.as_str() == name);
        known.ok_or_else(|| SchemeError::UnknownLayout(name.to_owned()))
    }
}

/// A sort key: one or two integers, each of which a double holds exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    values: [i64; 2],
    layout_fields: usize,
}

impl Key {
    #[inline]
    pub(super) fn of_hash(hash: u128, hash_bits: u32, is_signed: bool, layout: Layout) -> Self {
        match layout {
            Layout::Pair => {
                let kept = hashers::leading_bits(hash, 128, 2 * PART_BITS);
                let parts = [kept >> PART_BITS, kept & ((1 << PART_BITS) - 1)];
                Self { values: parts.map(|part| part as i64), layout_fields: 2 }
            }
            Layout::Single => {
                let bits = layout.bits(hash_bits);
                let kept = hashers::leading_bits(hash, hash_bits, bits);
                let signed = is_signed && bits == hash_bits;
                Self { values: [hashers::as_stored(kept, bits, signed), 0], layout_fields: 1 }
            }
        }
    }

    /// The value of the first field.
    pub fn first(&self) -> i64 {
        self.values[0]
    }

    /// The value of the second field, which only [`Layout::Pair`] has.
    pub fn second(&self) -> Option<i64> {
        self.values().get(1).copied()
    }

    /// The values, in the order of [`Scheme::key_fields`](super::Scheme::key_fields).
    pub fn values(&self) -> &[i64] {
        &self.values[..self.layout_fields]
    }
}
