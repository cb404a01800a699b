//! Checks JSON and tells where chosen members are, without building anything.
//!
//! This is the inner loop of stamping. General parsers spend their time on values that nobody
//! here needs, do not give byte ranges, and refuse some of what the servers accept (very long
//! numbers, half a surrogate pair in a field that is not the id). The tests hold it against
//! `serde_json`. UTF-8 is checked by the caller, a chunk at a time.
//!
//! A [`Selector`] lists the members to look for, and a [`Scanner`] checks a value and notes where
//! they are. [`members`] and [`elements`] walk text that has been checked already.

mod canonical;
mod extended;
mod members;
mod scanner;
mod selector;
mod tokens;
mod walk;

pub(crate) use canonical::Canonical;
pub(crate) use extended::is_number;
pub(crate) use extended::with_plain_values;
pub(crate) use members::{elements, member, members};
pub use scanner::MAX_NESTING;
pub(crate) use scanner::{Expected, Scanner, SyntaxError};
pub(crate) use selector::{Member, Selector};
#[cfg(feature = "cluster")]
pub(crate) use walk::{ValueVisitor, walk};

/// Appends `text` as a JSON string.
pub(crate) fn push_string(out: &mut Vec<u8>, text: &str) {
    serde_json::to_writer(out, text).expect("a Vec takes every write");
}
