//! What can go wrong with a page or a walk.

use std::io;

use crate::{
    input::InputError,
    spill::SpillError,
    text::{counted, grouped, quoted},
};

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
    /// The search body cannot be read.
    #[error("the search body {0}")]
    BadBody(String),
    /// The search has something that no walk can return exactly once.
    #[error("cannot page a search with {0}")]
    Unpageable(String),
    /// No index, alias or data stream has the name.
    #[error("no index, alias or data stream matches {}", quoted(.0))]
    NoSuchIndex(String),
    /// The name stands for closed indices, whose documents would be left out.
    #[error("{0}")]
    Closed(String),
    /// The server's product or version is not known, or not supported.
    #[error("{0}")]
    UnknownServer(String),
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
    /// Cursors must be signed, and this one is not, or not with this secret.
    #[error("the cursor's signature is missing or wrong; start again from the first page")]
    BadSignature,
    /// A secret for signing cursors is short enough to be guessed.
    #[error("a secret for cursors needs at least {0} bytes; make one with openssl rand -hex 32")]
    WeakSecret(usize),
    /// The walk cannot go on without skipping or repeating a document.
    #[error("the order has changed since the walk began ({0}); start again from the first page")]
    OrderChanged(&'static str),
    /// A walk reached the end, and the source counts another number of documents.
    #[error(
        "the walk returned {}, but the source counts {}, so it is not exact; try again",
        counted(*returned, "document"),
        grouped(*expected)
    )]
    Mismatch {
        /// The documents that the walk returned.
        returned: u64,
        /// The source's own count.
        expected: u64,
    },
    /// The cursor's point in time is gone.
    #[error("the point in time has expired or was closed; start again from the first page")]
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
    /// A stored document makes the reply around it unreadable.
    #[error("{0}")]
    BadDocument(String),
    /// The reply is an error, or does not answer the request.
    #[error("the reply is no page: {0}")]
    BadReply(String),
    /// Page 0 was asked for.
    #[error("pages are numbered from 1")]
    PageZero,
    /// The source has fewer pages.
    #[error("page {} is past the end: the last is page {}", grouped(*page), grouped(*pages))]
    PastEnd {
        /// The page that was asked for.
        page: u64,
        /// The number of pages.
        pages: u64,
    },
    /// A jump from a cursor leaves the source.
    #[error("cannot move {} from there: only {} that way", counted(*wanted, "page"), counted(*possible, "page"))]
    TooFar {
        /// The length of the jump, in pages.
        wanted: u64,
        /// The longest jump in that direction.
        possible: u64,
    },
    /// The documents that were counted for a page are gone.
    #[error(
        "page {} is no longer there, as documents were deleted since they were counted; refresh any page index, and try again",
        grouped(*.0)
    )]
    Vanished(u64),
    /// The spacing of anchors is zero, or more than one request can cross.
    #[error("this source needs an anchor every 1 to {} documents", grouped(*.0))]
    BadSpacing(u64),
    /// The anchors would hold only within a point in time.
    #[error(
        "this sort holds only within a point in time, so no page index can be kept for it; sort on fields of the documents, not on _score or _doc"
    )]
    Perishable,
    /// The bytes are not a page index, or not all of one.
    #[error("the page index is damaged, or is not a page index; build it again")]
    DamagedIndex,
    /// The page index has a format from a later release.
    #[error("the page index has format version {0}, which is newer than this release; upgrade")]
    NewerIndex(u8),
    /// The page index was made for something else.
    #[error(
        "the page index belongs to another source, query or sort; give those that made it, or build another"
    )]
    ForeignIndex,
    /// A file could not be read, or has a bad record.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A record of a file is not a document that can be put in order.
    #[error("{input}, line {line}: {reason}")]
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
    /// A temporary file of a sort that did not fit in memory failed.
    #[error(transparent)]
    Spill(#[from] SpillError),
    /// The server behind the source failed. For a cluster this holds a `cluster::Error`.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
}
