//! Pages in which every document appears exactly once.
//!
//! A [`Source`] is a set of documents in a total order: a file, or the matches of a query in an
//! index. A [`Pager`] takes pages from it, and a [`Walk`] takes everything. A program with a search
//! client of its own uses a [`Session`], which does no I/O.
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

mod counts;
mod cursor;
mod error;
mod hit;
mod numbers;
mod pager;
mod query;
mod signer;
mod sort;
pub(crate) mod source;
mod walk;

pub use counts::{KeySlices, Revision, Total};
pub use cursor::{Binding, Cursor, Direction, Position};
pub use error::{Error, Result};
pub use hit::Hit;
pub use numbers::{Accuracy, Nearby, NumberedPage, PageIndex};
pub use pager::{Page, Pager, Seek};
pub use query::Query;
pub use signer::CursorSigner;
pub use sort::{Order, Sort, SortField};
pub(crate) use source::USUAL_WINDOW;
pub use source::{Batch, Fetch, Source};
pub use walk::Walk;
pub(crate) use walk::check_walk;

// Users find the sources here. Nothing in this folder uses them.
pub use crate::{
    file::{FileSource, FileView},
    search::{
        Body, Conversation, HitStream, OwnClient, Product, Request, Scan, Search, SearchSource,
        Server, ServerError, Session, Step, TieOrder,
    },
};
