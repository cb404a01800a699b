//! Pages in which every document appears exactly once.
//!
//! A [`Source`] is a set of documents in a total order: a file, or the matches of a query in an
//! index. A [`Pager`] takes pages from it, and a [`Walk`] takes everything. A program with a search
//! client of its own uses [`Search`], which does no I/O.
//!
//! ```
//! use tiebreak::{Input, paging::{FileView, Pager}};
//!
//! let orders = r#"{"id":1,"total":5} {"id":2,"total":5} {"id":3,"total":9}"#;
//! let view = FileView::new("orders", "total:desc".parse()?);
//! let pager = Pager::new(view.open(Input::reader("orders", orders.as_bytes()))?, 2)?;
//!
//! let first = pager.first()?;
//! let link = first.next.expect("there is a third order").to_string();
//! let second = pager.at(&link.parse()?)?;
//! assert_eq!((first.hits.len(), second.hits.len(), second.next), (2, 1, None));
//! # Ok::<(), tiebreak::paging::Error>(())
//! ```

mod cursor;
mod error;
mod numbers;
mod pager;
mod query;
mod sort;
pub(crate) mod source;

pub use crate::{
    file::{FileSource, FileView},
    search::{Answer, Search, SearchRequest, TieOrder},
};
pub use cursor::{Binding, Cursor, Direction, Position};
pub use error::{Error, Result};
pub use numbers::{
    Accuracy, KeySlices, Nearby, NumberError, NumberedPage, PageIndex, Revision, Total,
};
pub use pager::{Page, Pager, Seek, Walk};
pub use query::Query;
pub use sort::{Order, Sort, SortField};
pub use source::{Batch, Fetch, Hit, Source};
