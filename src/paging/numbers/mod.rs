//! Numbered pages, for every source: jumps, the page index and totals.

mod format;
mod index;
mod jump;
mod nearby;
mod staleness;
mod total;
mod trail;

pub use index::PageIndex;
pub use jump::NumberedPage;
pub use nearby::Nearby;
pub use staleness::{Accuracy, Revision};
pub use total::{KeySlices, Total};

use crate::text::{counted, grouped};

/// Why there is no such page, or no page index.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NumberError {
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
}
