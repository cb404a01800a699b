//! A record as the parsers hand it on.

use std::ops::Range;

use super::{info::InputInfo, rows::Row};
use crate::json::Member;

/// A good record. Its ranges are offsets into the chunk.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub input: &'a InputInfo,
    pub line: u64,
    /// The identity. A bulk operation that writes no document has none, and neither has a record
    /// of a job that needs no ids.
    pub id: Option<&'a str>,
    /// For a bulk operation with an `_id`, a tag for its `_index`, routing and `_id`, or else zero.
    /// Records that agree in id and tag are versions of one document, and not a repeated id.
    pub document_tag: u64,
    pub body: Body<'a>,
}

/// Where a record's key belongs.
#[derive(Clone, Copy)]
pub(crate) enum Body<'a> {
    /// In each of these: a document, or the `doc` and `upsert` of an update, in the order of the text.
    Objects(&'a [Object]),
    /// In columns: those given, where the header has them already, or else new ones.
    Row(&'a Row<'a>, [Option<usize>; 2]),
    /// After the id of a list, which ends here. Nowhere if the line has its key.
    AfterId(Option<usize>),
}

/// A document, and what it has in the key's fields.
#[derive(Clone, Debug, Default)]
pub(crate) struct Object {
    pub range: Range<usize>,
    pub keys: [Member; 2],
}
