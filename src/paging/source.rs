//! What a pager needs of a file or a server.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::{Binding, Cursor, Error, Hit, KeySlices, Result, Revision, Total};

/// The default of `index.max_result_window`.
pub(crate) const USUAL_WINDOW: usize = 10_000;

/// The largest fetch that fits that window, with the one hit that it looks ahead.
pub(crate) const LARGEST_BATCH: usize = USUAL_WINDOW - 1;

/// Documents in a total order. A source is made for one query and one sort, and ends that sort with
/// whatever makes it unique.
pub trait Source {
    /// What this source's cursors are bound to. It must be the same in every process and release.
    fn binding(&self) -> Binding;

    /// The documents that come next after the cursor, in the cursor's direction: as many as asked
    /// for, unless there are no more. The cursor is known to be this source's.
    fn fetch(&self, fetch: Fetch<'_>) -> Result<Batch>;

    /// The number of documents, as a walk with this [context](Cursor::context) sees them.
    fn count(&self, context: &[u8]) -> Result<u64>;

    /// Whether a walk with this context sees the same documents from its start to its end.
    fn is_snapshot(&self, _context: &[u8]) -> bool {
        false
    }

    /// Frees what a context holds on a server. If that fails, it is left to expire.
    fn release(&self, _context: &[u8]) {}

    /// A context that never expires and gives the same order each time, if the source has one.
    /// Page numbers are counted in it.
    fn lasting_context(&self) -> Result<Option<Vec<u8>>> {
        Ok(Some(Vec::new()))
    }

    /// The most hits without documents that one request should ask for.
    fn longest_stride(&self) -> usize {
        5000
    }

    /// A cheap sign of the source's state, by which a page index is found to be stale.
    fn revision(&self) -> Result<Option<Revision>> {
        Ok(None)
    }

    /// Whether a write can move a document to another place in the order.
    fn order_can_change(&self) -> bool {
        true
    }

    /// The number of documents, or a lower bound past `cap` where that is cheaper.
    fn count_up_to(&self, _cap: u64) -> Result<Total> {
        Ok(Total::Exact { value: self.count(&[])? })
    }

    /// The number of documents in each slice, if all have keys and those are a fair sample.
    fn count_slices(&self, _slices: KeySlices) -> Result<Option<Vec<u64>>> {
        Ok(None)
    }
}

/// A pointer to a source is a source.
macro_rules! forward_source {
    ($pointer:ty) => {
        impl<S: Source + ?Sized> Source for $pointer {
            fn binding(&self) -> Binding {
                (**self).binding()
            }

            fn fetch(&self, fetch: Fetch<'_>) -> Result<Batch> {
                (**self).fetch(fetch)
            }

            fn count(&self, context: &[u8]) -> Result<u64> {
                (**self).count(context)
            }

            fn is_snapshot(&self, context: &[u8]) -> bool {
                (**self).is_snapshot(context)
            }

            fn release(&self, context: &[u8]) {
                (**self).release(context);
            }

            fn lasting_context(&self) -> Result<Option<Vec<u8>>> {
                (**self).lasting_context()
            }

            fn longest_stride(&self) -> usize {
                (**self).longest_stride()
            }

            fn revision(&self) -> Result<Option<Revision>> {
                (**self).revision()
            }

            fn order_can_change(&self) -> bool {
                (**self).order_can_change()
            }

            fn count_up_to(&self, cap: u64) -> Result<Total> {
                (**self).count_up_to(cap)
            }

            fn count_slices(&self, slices: KeySlices) -> Result<Option<Vec<u64>>> {
                (**self).count_slices(slices)
            }
        }
    };
}

forward_source!(&S);
forward_source!(Box<S>);
forward_source!(Arc<S>);

/// What is asked of a [`Source`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Fetch<'a> {
    /// Where to start.
    pub cursor: &'a Cursor,
    /// How many hits to give. At least one.
    pub size: usize,
    /// Whether the hits need their documents, or only ids and positions.
    pub documents: bool,
    /// Whether hits without documents need their ids. If not, a source may leave those empty.
    pub ids: bool,
    /// Whether the hits are shown as a page. It then gets any aggregations, and its reader may
    /// never ask for another.
    pub is_page: bool,
}

impl<'a> Fetch<'a> {
    /// Asks for `size` whole hits.
    pub fn new(cursor: &'a Cursor, size: usize) -> Self {
        Self { cursor, size, documents: true, ids: true, is_page: false }
    }

    /// Asks for the ids and positions of `size` hits.
    pub fn ids(cursor: &'a Cursor, size: usize) -> Self {
        Self { documents: false, ..Self::new(cursor, size) }
    }

    /// Asks for the positions of `size` hits, which a server gives without reading any document.
    pub fn positions(cursor: &'a Cursor, size: usize) -> Self {
        Self { ids: false, ..Self::ids(cursor, size) }
    }

    /// Asks for a page of `size` hits.
    pub fn page(cursor: &'a Cursor, size: usize) -> Self {
        Self { is_page: true, ..Self::new(cursor, size) }
    }
}

/// A source's answer. A cursor at any of its hits skips nothing, in either direction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Batch {
    /// The hits, nearest to the cursor first.
    pub hits: Vec<Hit>,
    /// Whether anything lies beyond them.
    pub has_more: bool,
    /// The [context](Cursor::context) for the cursors that follow.
    pub context: Vec<u8>,
    /// The aggregations that the source's search asks for.
    pub aggregations: Option<Box<RawValue>>,
}

impl Batch {
    /// Takes what a source found when it looked for one hit more than `fetch` asks for. The extra
    /// hit proves that there is more, and that it does not tie with the last.
    pub fn from_lookahead(fetch: Fetch<'_>, mut hits: Vec<Hit>, context: Vec<u8>) -> Result<Self> {
        if hits.iter().any(|hit| Some(&hit.position) == fetch.cursor.position.as_ref()) {
            return Err(Error::Stuck);
        }
        if let Some([one, other]) =
            hits.array_windows().find(|[one, next]| one.position == next.position)
        {
            return Err(Error::Tie([one.id.clone(), other.id.clone()]));
        }
        let has_more = hits.len() > fetch.size;
        hits.truncate(fetch.size);
        Ok(Self { hits, has_more, context, aggregations: None })
    }

    /// The cursor that goes on where this answer to `cursor` stops, unless nothing is left.
    pub(crate) fn onward(&self, cursor: &Cursor) -> Option<Cursor> {
        let position = Some(self.hits.last().filter(|_| self.has_more)?.position.clone());
        Some(cursor.moved_to(position, self.context.clone()))
    }

    /// Whether this answer to `cursor` both starts and ends a walk. No cursor then carries its
    /// context, so whoever asked must free it.
    pub(crate) fn is_whole_walk(&self, cursor: &Cursor) -> bool {
        cursor.context.is_empty() && !self.has_more
    }
}
