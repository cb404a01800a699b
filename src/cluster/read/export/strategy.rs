//! The names of the ways to read an index.

use crate::{export::Error, text::quoted};

/// A way to read all of an index.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr,
)]
#[strum(parse_err_ty = Error, parse_err_fn = unknown_strategy)]
#[non_exhaustive]
pub enum Strategy {
    /// A point in time, read in the order of storage. It is a snapshot, and survives lost replies.
    #[strum(serialize = "pit")]
    PointInTime,
    /// A sliced scroll. It is a snapshot, and a lost reply fails the export.
    #[strum(serialize = "scroll")]
    Scroll,
    /// Ranges of the key. It is slower and no snapshot, but holds nothing on the server, so it can
    /// be resumed.
    #[strum(serialize = "keys")]
    KeyRanges,
    /// Windows of each shard's sequence numbers. It is no snapshot and has no order. It can be
    /// resumed, needs no key, and is faster than key ranges.
    #[strum(serialize = "seq")]
    SequenceNumbers,
}

impl Strategy {
    /// Every strategy.
    pub const ALL: [Self; 4] =
        [Self::PointInTime, Self::Scroll, Self::KeyRanges, Self::SequenceNumbers];

    /// Its short name, which also parses.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

fn unknown_strategy(name: &str) -> Error {
    let name = quoted(name);
    Error::Unsupported(format!("{name} is not a strategy; choose pit, scroll, keys or seq"))
}
