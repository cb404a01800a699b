//! What detection is given, and what it finds.

use crate::input::{encoding::Encoding, info::RecordKind};

/// The start of an input.
#[derive(Clone, Copy)]
pub(in crate::input) struct Head<'a> {
    /// The input's name.
    pub name: &'a str,
    /// Whole lines, unless the head [is cut off](Self::is_cut_off).
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    /// Whether no more will be read, so that detection has to answer.
    pub is_final: bool,
    /// Whether it stops at the limit on its size, which may be inside a line.
    pub is_cut_off: bool,
}

pub(in crate::input) struct Detected {
    /// For JSON only the layout may be settled; the first objects tell the rest.
    pub kind: RecordKind,
    pub line_break: u8,
    /// Where the first record starts.
    pub preamble_length: usize,
}
