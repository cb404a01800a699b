//! What an audit finds.

use serde::Serialize;
use serde_json::{Value, value::RawValue};

/// What plain `search_after` does to some documents in some order.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// The documents that match.
    pub documents: u64,
    /// Whether no two of them tie. On an index, the replay must also have found no fault.
    pub safe: bool,
    /// The page size.
    pub size: u64,
    /// The documents that a walk from the first page never sees, at this size.
    pub lost: u64,
    /// The groups of two or more documents with the same sort values.
    pub tie_groups: u64,
    /// The documents in those groups.
    pub tied_documents: u64,
    /// The documents in the largest group, or 0 if there is none.
    pub largest_group: u64,
    /// The groups that lose most, and then the largest.
    pub examples: Vec<TieGroup>,
}

/// Documents with the same sort values.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TieGroup {
    /// The values, as a JSON array.
    pub values: Box<RawValue>,
    /// How many documents have them.
    pub documents: u64,
    /// How many of those are lost. Which ones depends on how the server stores them.
    pub lost: u64,
    /// The page on which the group starts, counted from 1.
    pub page: u64,
}

/// A sort that has no ties.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fix {
    /// Its names and orders, as in `total:desc,tiebreak:asc`.
    pub sort: String,
    /// As the `sort` of a request.
    pub clause: Value,
}
