//! Stepping through a source.

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Batch, Binding, Cursor, CursorSigner, Direction, Error, Fetch, Hit, Result, Source};

/// Which page is wanted.
#[derive(Clone, Copy, Debug)]
pub enum Seek<'a> {
    /// The first documents.
    First,
    /// The last documents: a full page, so the short one is at the start of a walk back.
    Last,
    /// Where the `next` or `previous` of another page leads.
    At(&'a Cursor),
}

impl Seek<'_> {
    /// The cursor to fetch with, once it is known to be the source's, and signed if it must be.
    pub(crate) fn cursor(self, binding: Binding, signer: Option<&CursorSigner>) -> Result<Cursor> {
        match self {
            Self::First => Ok(Cursor::start(binding, Direction::Forward)),
            Self::Last => Ok(Cursor::start(binding, Direction::Backward)),
            Self::At(cursor) => {
                let cursor = match signer {
                    Some(signer) => signer.verify(cursor)?,
                    None => cursor.clone(),
                };
                cursor.check(binding)?;
                Ok(cursor)
            }
        }
    }
}

/// Documents in sort order, and the way to their neighbours.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Page {
    /// The documents.
    pub hits: Vec<Hit>,
    /// The page after, unless this is the last.
    pub next: Option<Cursor>,
    /// The page before, unless this is the first.
    pub previous: Option<Cursor>,
    /// The reply's aggregations, if the search asks for any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aggregations: Option<Box<RawValue>>,
}

impl Page {
    /// The page that `batch` makes as the answer to `cursor`.
    pub(crate) fn new(cursor: &Cursor, batch: Batch) -> Self {
        let onward = batch.onward(cursor);
        let Batch { mut hits, context, aggregations, .. } = batch;
        // If all beyond the cursor was deleted, the way back starts at the source's end.
        let first = hits.first().map(|hit| hit.position.clone());
        let back =
            Cursor { direction: cursor.direction.reversed(), ..cursor.moved_to(first, context) };
        let back = cursor.position.is_some().then_some(back);
        match cursor.direction {
            Direction::Forward => Self { hits, next: onward, previous: back, aggregations },
            Direction::Backward => {
                hits.reverse();
                Self { hits, next: back, previous: onward, aggregations }
            }
        }
    }

    pub(crate) fn signed(mut self, signer: Option<&CursorSigner>) -> Self {
        if let Some(signer) = signer {
            self.next.iter_mut().chain(&mut self.previous).for_each(|cursor| signer.sign(cursor));
        }
        self
    }
}

/// Takes pages from a [`Source`]. It keeps nothing between calls, so one pager serves any number of
/// readers, and a cursor works with any page size.
#[derive(Clone, Debug)]
pub struct Pager<S> {
    source: S,
    size: usize,
    pub(super) signer: Option<CursorSigner>,
}

impl<S: Source> Pager<S> {
    /// Pages of `size` documents.
    pub fn new(source: S, size: usize) -> Result<Self> {
        if size == 0 { Err(Error::ZeroSize) } else { Ok(Self { source, size, signer: None }) }
    }

    /// Signs the cursors of each page, and refuses any cursor that `signer` did not sign.
    #[must_use]
    pub fn signed(mut self, signer: impl Into<Option<CursorSigner>>) -> Self {
        self.signer = signer.into();
        self
    }

    /// The source.
    pub fn source(&self) -> &S {
        &self.source
    }

    /// The number of documents on a page.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The first page.
    pub fn first(&self) -> Result<Page> {
        self.page(Seek::First)
    }

    /// The last page.
    pub fn last(&self) -> Result<Page> {
        self.page(Seek::Last)
    }

    /// The page that a `next` or `previous` leads to.
    pub fn at(&self, cursor: &Cursor) -> Result<Page> {
        self.page(Seek::At(cursor))
    }

    /// Any of the three.
    pub fn page(&self, seek: Seek<'_>) -> Result<Page> {
        let cursor = self.cursor(seek)?;
        let batch = self.source.fetch(Fetch::page(&cursor, self.size))?;
        if batch.is_whole_walk(&cursor) {
            self.source.release(&batch.context);
        }
        Ok(Page::new(&cursor, batch).signed(self.signer.as_ref()))
    }

    /// Ends the walk that a cursor belongs to, freeing its point in time if it has one.
    pub fn close(&self, cursor: &Cursor) -> Result<()> {
        self.source.release(&self.cursor(Seek::At(cursor))?.context);
        Ok(())
    }

    pub(super) fn cursor(&self, seek: Seek<'_>) -> Result<Cursor> {
        seek.cursor(self.source.binding(), self.signer.as_ref())
    }
}
