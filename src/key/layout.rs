//! How a hash is cut into the integers of a key.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::error::SchemeError;
use crate::hashers;

/// Thirteen hex digits: the most that survive a trip through a double.
pub(crate) const PART_BITS: u32 = 52;

/// How much of the hash is stored, and in how many fields.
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
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = SchemeError, parse_err_fn = unknown_layout)]
pub enum Layout {
    /// Two fields of 52 bits. Needs a 128-bit hash.
    #[default]
    Pair,
    /// One field: the first 52 bits, or the whole of a narrower hash. For matching keys that
    /// already exist; it collides by chance at sizes that people have.
    Single,
}

impl Layout {
    /// The name: `pair` or `single`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// How many bits of a hash that is `hash_bits` wide the key keeps.
    pub fn bits(self, hash_bits: u32) -> u32 {
        hash_bits.min(match self {
            Self::Pair => 2 * PART_BITS,
            Self::Single => PART_BITS,
        })
    }
}

fn unknown_layout(name: &str) -> SchemeError {
    SchemeError::UnknownLayout(name.to_owned())
}

/// A sort key: one or two integers, each of which a double holds exactly.
///
/// It displays as its values with a comma between them, and serialises as an array of them, which
/// is how they end a `search_after`.
///
/// ```
/// let key = tiebreak::Scheme::default().key("order-1");
/// assert_eq!(key.to_string(), "205600656289062,2687293316269060");
/// let json = serde_json::to_string(&key)?;
/// assert_eq!(json, "[205600656289062,2687293316269060]");
/// assert_eq!(serde_json::from_str::<tiebreak::Key>(&json)?, key);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    values: [i64; 2],
    field_count: usize,
}

impl Key {
    #[inline]
    pub(super) fn of_hash(hash: u128, hash_bits: u32, is_signed: bool, layout: Layout) -> Self {
        match layout {
            Layout::Pair => {
                let kept = hashers::leading_bits(hash, 128, 2 * PART_BITS);
                let parts = [kept >> PART_BITS, kept & ((1 << PART_BITS) - 1)];
                Self { values: parts.map(|part| part as i64), field_count: 2 }
            }
            Layout::Single => {
                let bits = layout.bits(hash_bits);
                let kept = hashers::leading_bits(hash, hash_bits, bits);
                let signed = is_signed && bits == hash_bits;
                Self { values: [hashers::as_stored(kept, bits, signed), 0], field_count: 1 }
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

    /// The values, in the order of [`Scheme::key_fields`](crate::Scheme::key_fields).
    pub fn values(&self) -> &[i64] {
        &self.values[..self.field_count]
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.second() {
            Some(second) => write!(f, "{},{second}", self.first()),
            None => write!(f, "{}", self.first()),
        }
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.values().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const END: i64 = 1 << PART_BITS;
        // Only a single key can be signed.
        const LOWEST: i64 = -END / 2;
        match Vec::<i64>::deserialize(deserializer)?[..] {
            [only @ LOWEST..END] => Ok(Self { values: [only, 0], field_count: 1 }),
            [first @ 0..END, second @ 0..END] => {
                Ok(Self { values: [first, second], field_count: 2 })
            }
            _ => Err(de::Error::custom("a key is one or two integers of at most 52 bits")),
        }
    }
}
