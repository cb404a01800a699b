//! Comparing two copies of the same documents.
//!
//! ```
//! use tiebreak::diff::{Diff, Side};
//! use tiebreak::{Input, paging::{FileView, Sort}};
//!
//! let view = FileView::new("orders", Sort::default());
//! let a = Input::reader("a", &br#"{"id":1,"total":9} {"id":2,"total":5}"#[..]);
//! let b = Input::reader("b", &br#"{"total":9.0,"id":1}"#[..]);
//! let report = Diff::default().run(Side::files(&view, a), Side::files(&view, b))?;
//! assert_eq!(report.same, 1);
//! assert_eq!(report.missing.iter().collect::<Result<Vec<_>, _>>()?, ["2"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Both [`Side`]s are read at once, and each document becomes an `entry`: its id and a digest of
//! its value. The entries are sorted by id within the memory limit (`sorter`), and the two sorted
//! streams are joined (`join`). Only ids whose digests disagree go on: a server is asked for them
//! again, their copies are paired (`pairing`) and compared (`compare`), and what still differs is
//! reported and can be written as bulk actions (`repair`). For the ids of two stamped indices,
//! `ranges` first rules out most documents by sums that the servers compute.

// Without a server among the sides, nothing implements the parts that only servers have.
#![cfg_attr(not(feature = "cluster"), allow(dead_code))]

mod compare;
mod entry;
mod error;
mod files;
mod join;
mod options;
mod pairing;
mod ranges;
mod repair;
mod report;
mod rules;
mod run;
mod side;
mod sorter;

pub use error::{Error, Result};
pub use options::{Diff, Event};
pub use report::{Example, FieldDifference, Finding, Ids, Repairs, Report, Sums};
pub use side::Side;

/// What a side in another folder is made from.
#[cfg(any(feature = "cluster", feature = "mongodb"))]
pub(crate) mod source {
    #[cfg(feature = "cluster")]
    pub(crate) use super::{
        rules::Document,
        side::{KeyRanges, RangeSum, Sample},
    };
    pub(crate) use super::{
        rules::Kind,
        side::{Collector, Source},
    };
}
