//! MongoDB collections as a [`Source`](crate::paging::Source) of pages.
//!
//! A collection needs no key: the sort ends in `_id`. Null, missing, NaN and values of mixed types
//! all page exactly once, which the usual `$gt` filter does not do.
//!
//! A [`CollectionSource`] chooses its plan as it opens: along an index that holds the sort if there
//! is one, and otherwise a filtered scan for each page. Every call blocks. It may be made inside a
//! Tokio runtime, where `spawn_blocking` keeps it from holding up other tasks.
//!
//! ```no_run
//! use tiebreak::{mongo::{self, CollectionSource, Filter}, paging::Pager};
//!
//! let database = mongo::connect("mongodb://localhost/shop", mongo::Login::default())?;
//! let filter: Filter = r#"{"status": "new"}"#.parse()?;
//! let source = CollectionSource::open(&database, "orders", filter, "total:desc".parse()?)?;
//! let page = Pager::new(source, 100)?.first()?;
//! # Ok::<(), tiebreak::paging::Error>(())
//! ```

mod audit;
mod catalog;
mod command_log;
mod connect;
mod diff;
mod error;
mod export;
mod filter;
mod index;
mod json;
mod order;
mod plan;
mod runtime;
mod source;

pub use audit::CollectionAudit;
pub use connect::{Login, connect};
pub use error::Error;
pub use filter::Filter;
pub use index::MissingIndex;
/// The official driver, in the version whose types this module takes.
pub use mongodb as driver;
pub use source::CollectionSource;
