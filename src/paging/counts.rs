//! What a source can say of its documents without giving them: how many, and whether they changed.

use std::fmt;

use serde::Serialize;

use super::Binding;
use crate::{key::PART_BITS, text::grouped};

pub(crate) type Mark = [u8; 6];

/// What a source can cheaply tell of its state, so that a later look shows whether it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Revision {
    pub(crate) mark: Mark,
    /// Whether every write that can move a document changes it.
    pub sees_every_write: bool,
    /// The number of matches, if that came at no cost.
    pub documents: Option<u64>,
}

impl Revision {
    /// A digest of `parts`, which writes change. It claims nothing more until its fields are set.
    pub fn of<S: AsRef<[u8]>>(parts: impl IntoIterator<Item = S>) -> Self {
        Self { mark: Binding::of(parts).0, sees_every_write: false, documents: None }
    }
}

/// How many documents match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "relation", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Total {
    /// They were all counted.
    Exact {
        /// Their number.
        value: u64,
    },
    /// A fair sample was counted.
    Estimate {
        /// The estimate.
        value: u64,
        /// The true number is within this distance of the estimate at least 19 times in 20.
        error: u64,
    },
    /// Counting stopped, and the source has no fair sample.
    AtLeast {
        /// How many were counted.
        value: u64,
    },
}

impl Total {
    /// The usual cap on exact counting.
    pub const CAP: u64 = 10_000;

    /// What a count that stops one past `cap` comes to.
    pub fn capped(counted: u64, cap: u64) -> Self {
        if counted > cap {
            Self::AtLeast { value: counted }
        } else {
            Self::Exact { value: counted }
        }
    }
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exact { value } => f.write_str(&grouped(value)),
            Self::Estimate { value, error } => {
                write!(f, "about {} ± {}", grouped(value), grouped(error))
            }
            Self::AtLeast { value } => write!(f, "at least {}", grouped(value)),
        }
    }
}

/// Adjacent ranges of the first field of the key, which is uniform below 2<sup>52</sup>.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeySlices {
    /// The lowest key of the first slice: a multiple of the width.
    pub start: u64,
    /// The number of keys in each.
    pub width: u64,
    /// The number of slices.
    pub count: u64,
}

impl KeySlices {
    /// The first key past the last slice.
    pub fn end(&self) -> u64 {
        self.start + self.width * self.count
    }

    pub(super) fn share(&self) -> f64 {
        (self.width * self.count) as f64 / (1u64 << PART_BITS) as f64
    }
}
