//! Files as a source, with no server.
//!
//! A [`FileView`] holds the query and the sort. `scan` reads the records on all cores: `fields`
//! finds the values that the query and the sort look at, `value` encodes them as bytes that
//! compare in order, and `filter` applies the query. The matches go to a [`Gather`]: an audit, an
//! export, or the [`FileSource`] that sorts them for paging.

mod audit;
mod document;
mod entries;
mod fields;
mod filter;
mod operand;
mod scan;
mod sorted;
mod value;
mod view;

pub use audit::FileAudit;
pub(crate) use document::Document;
pub(crate) use scan::Gather;
pub use sorted::FileSource;
pub use view::FileView;
