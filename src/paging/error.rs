//! What can go wrong with a page or a walk.

use std::io;

use crate::{input::InputError, text::quoted};

/// The result of paging.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no page. A page that could be short is never returned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a sort.
    #[error("{0}; a sort is FIELD[:asc|desc], or several separated by commas")]
    BadSort(String),
    /// The query cannot be used.
    #[error("the query {0}")]
    BadQuery(String),
    /// A page size of zero.
    #[error("a page holds at least one document")]
    ZeroSize,
    /// The source cannot be sorted on this field.
    #[error("cannot sort on {}: {reason}", quoted(field))]
    Unsortable {
        /// The field.
        field: String,
        /// Why not, and what to do.
        reason: String,
    },
    /// The text is not a cursor, or not all of one.
    #[error("the cursor is damaged; pass on `next` or `previous` whole and unchanged")]
    DamagedCursor,
    /// The cursor has a format from a later release.
    #[error("the cursor has format version {0}, which is newer than this release; upgrade")]
    NewerCursor(u8),
    /// The cursor was made for something else.
    #[error(
        "the cursor belongs to another source, query, sort or tiebreaker; give those that made it, or start from the first page"
    )]
    ForeignCursor,
    /// The cursor's point in time is gone.
    #[error(
        "the point in time has expired or was closed; start again from the first page. Cursors on a stamped index never expire"
    )]
    Expired,
    /// The work needs a point in time, and the server gave none.
    #[error("the server gave no point in time ({0})")]
    NoSnapshot(String),
    /// The source answered with the document that the cursor had already passed.
    #[error(
        "the cursor does not advance: the source sent its last document again; check any proxy or cache"
    )]
    Stuck,
    /// Nothing tells two documents at a page's edge apart.
    #[error("the documents {} and {} tie on every sort value, so a cursor would skip one", quoted(&.0[0]), quoted(&.0[1]))]
    Tie([String; 2]),
    /// A shard failed or the search timed out.
    #[error("the reply is incomplete ({0}); try again when the cluster is healthy")]
    Incomplete(String),
    /// The reply is an error, or does not answer the request.
    #[error("the reply is no page: {0}")]
    BadReply(String),
    /// There is no such page, or the page index cannot be used.
    #[error(transparent)]
    Number(#[from] super::NumberError),
    /// A file could not be read, or has a bad record.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A record of a file is not a document that can be put in order.
    #[error("{input}:{line}: {reason}")]
    Record {
        /// The input's name.
        input: String,
        /// The record's line.
        line: u64,
        /// What is wrong, and what to do.
        reason: String,
    },
    /// The temporary copy of a file's documents failed.
    #[error("cannot use a temporary file: {0}; point TMPDIR at a folder with room")]
    Spool(io::Error),
    /// The server behind the source failed. For a cluster this holds a `cluster::Error`.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
}
