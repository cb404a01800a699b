//! Numbered pages, for every source: jumps, the page index and totals.
//!
//! A page is reached by passing over sort values from the nearest known place. That is an end of
//! the source, or one of the anchors that a [`PageIndex`] keeps.

mod format;
mod index;
mod jump;
mod nearby;
mod staleness;
mod total;

pub use index::PageIndex;
pub use jump::NumberedPage;
pub use nearby::Nearby;
pub use staleness::Accuracy;
