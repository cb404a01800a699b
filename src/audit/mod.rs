//! Ties, and how many documents they cost a walk by plain `search_after`.
//!
//! When a page ends inside a group of documents with equal sort values, the next starts after the
//! whole group. So the sizes of the groups, in order, give the exact loss.
//!
//! ```
//! use tiebreak::{Input, audit::Auditor, paging::FileView};
//!
//! let orders = r#"{"id":1,"total":5} {"id":2,"total":5} {"id":3,"total":5} {"id":4,"total":9}"#;
//! let view = FileView::new("orders", "total".parse()?);
//! let found = Auditor::new(2)?.files(&view, Input::reader("orders", orders.as_bytes()))?;
//! assert_eq!((found.audit.safe, found.audit.lost), (false, 1));
//! # Ok::<(), tiebreak::paging::Error>(())
//! ```

mod files;
mod fix;
mod tally;

use serde::Serialize;
use serde_json::value::RawValue;

pub use files::FileAudit;
pub use fix::Fix;
pub(crate) use tally::Tally;

use crate::paging::{Direction, Error, Position, Result, Source, Walk, source::LARGEST_BATCH};

/// What plain `search_after` does to some documents in some order.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// The documents that match.
    pub documents: u64,
    /// Whether no two of them tie, so that none is lost at any page size.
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

/// A source that can be audited by walking it.
pub trait SortValues: Source {
    /// The values that a position has for the user's sort, without the source's tiebreaker, as the
    /// text of a JSON array. The texts are equal exactly when the documents tie.
    fn sort_values(&self, position: &Position) -> Result<String>;
}

/// Finds ties. It changes nothing. For an index, see `cluster::IndexAudit`.
#[must_use]
pub struct Auditor<'a> {
    size: u64,
    examples: usize,
    observer: Box<dyn Fn(u64) + Send + Sync + 'a>,
}

impl<'a> Auditor<'a> {
    /// For pages of `size` documents.
    pub fn new(size: u64) -> Result<Self> {
        (size > 0)
            .then(|| Self { size, examples: 5, observer: Box::new(|_| {}) })
            .ok_or(Error::ZeroSize)
    }

    /// Sets how many groups are named. The default is 5.
    pub fn examples(mut self, count: usize) -> Self {
        self.examples = count;
        self
    }

    /// Calls `observer` with the number of documents in each reply from a server.
    pub fn on_progress(mut self, observer: impl Fn(u64) + Send + Sync + 'a) -> Self {
        self.observer = Box::new(observer);
        self
    }

    /// Reads the sort values of every document.
    pub fn walk(&self, source: &impl SortValues) -> Result<Audit> {
        let (mut tally, mut group, mut documents) = (self.tally(), String::new(), 0);
        for hits in Walk::new(source, Direction::Forward, LARGEST_BATCH).without_documents() {
            let hits = hits?;
            for hit in &hits {
                let values = source.sort_values(&hit.position)?;
                if values != group {
                    let ended = std::mem::replace(&mut group, values);
                    tally.add(std::mem::take(&mut documents), || ended);
                }
                documents += 1;
            }
            self.advance(hits.len() as u64);
        }
        tally.add(documents, || group);
        Ok(tally.finish())
    }

    pub(crate) fn tally(&self) -> Tally {
        Tally::new(self.size, self.examples)
    }

    pub(crate) fn advance(&self, documents: u64) {
        (self.observer)(documents);
    }
}
