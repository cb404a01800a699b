//! Stepping through a source.

use serde::Serialize;

use super::{Batch, Binding, Cursor, Direction, Error, Fetch, Hit, Result, Source};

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
    pub(crate) fn cursor(self, binding: Binding) -> Result<Cursor> {
        match self {
            Self::First => Ok(Cursor::start(binding, Direction::Forward)),
            Self::Last => Ok(Cursor::start(binding, Direction::Backward)),
            Self::At(cursor) => cursor.check(binding).map(|()| cursor.clone()),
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
}

impl Page {
    /// The page that `batch` makes as the answer to `cursor`.
    pub(crate) fn new(cursor: &Cursor, batch: Batch) -> Self {
        let onward = batch.onward(cursor);
        let Batch { mut hits, context, .. } = batch;
        // If all beyond the cursor was deleted, the way back starts at the source's end.
        let back = cursor.position.is_some().then(|| Cursor {
            binding: cursor.binding,
            direction: cursor.direction.reversed(),
            position: hits.first().map(|hit| hit.position.clone()),
            context,
        });
        match cursor.direction {
            Direction::Forward => Self { hits, next: onward, previous: back },
            Direction::Backward => {
                hits.reverse();
                Self { hits, next: back, previous: onward }
            }
        }
    }
}

/// Takes pages from a [`Source`]. It keeps nothing between calls, so one pager serves any number of
/// readers, and a cursor works with any page size.
#[derive(Debug)]
pub struct Pager<S> {
    source: S,
    size: usize,
}

impl<S: Source> Pager<S> {
    /// Pages of `size` documents.
    pub fn new(source: S, size: usize) -> Result<Self> {
        if size == 0 { Err(Error::ZeroSize) } else { Ok(Self { source, size }) }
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
        let cursor = seek.cursor(self.source.binding())?;
        let batch = self.source.fetch(Fetch::new(&cursor, self.size))?;
        if cursor.context.is_empty() && !batch.has_more {
            // No cursor will carry the context, so nobody else could free it.
            self.source.release(&batch.context);
        }
        Ok(Page::new(&cursor, batch))
    }

    /// Ends the walk that a cursor belongs to, freeing its point in time if it has one.
    pub fn close(&self, cursor: &Cursor) -> Result<()> {
        cursor.check(self.source.binding()).map(|()| self.source.release(&cursor.context))
    }
}

/// Every document of a source, a batch at a time. Dropping it frees what it holds on a server.
///
/// ```
/// use tiebreak::{Input, paging::{Direction, FileView, Walk}};
///
/// let input = Input::reader("ids", &br#"[{"id":"b"},{"id":"a"},{"id":"c"}]"#[..]);
/// let source = FileView::new("ids", "id".parse()?).open(input)?;
/// let mut ids = String::new();
/// for hits in Walk::new(&source, Direction::Backward, 2) {
///     ids.extend(hits?.into_iter().map(|hit| hit.id));
/// }
/// assert_eq!(ids, "cba");
/// # Ok::<(), tiebreak::paging::Error>(())
/// ```
#[derive(Debug)]
pub struct Walk<S: Source> {
    source: S,
    cursor: Option<Cursor>,
    context: Vec<u8>,
    size: usize,
    documents: bool,
}

impl<S: Source> Walk<S> {
    /// Starts from one end, with batches of `size` documents.
    pub fn new(source: S, direction: Direction, size: usize) -> Self {
        let cursor = Some(Cursor::start(source.binding(), direction));
        Self { source, cursor, context: Vec::new(), size: size.max(1), documents: true }
    }

    /// Goes on from a cursor, and takes over its context.
    pub fn from_cursor(source: S, cursor: Cursor, size: usize) -> Result<Self> {
        cursor.check(source.binding())?;
        let mut walk = Self::new(source, cursor.direction, size);
        walk.context.clone_from(&cursor.context);
        walk.cursor = Some(cursor);
        Ok(walk)
    }

    /// Where the next batch starts, unless the walk is over.
    pub fn cursor(&self) -> Option<&Cursor> {
        self.cursor.as_ref()
    }

    /// Sets the size of the batches to come.
    pub(crate) fn resize(&mut self, size: usize) {
        self.size = size.max(1);
    }

    /// Takes ids and positions only, which is faster.
    #[must_use]
    pub fn without_documents(mut self) -> Self {
        self.documents = false;
        self
    }

    /// The source's own count of its documents: in the walk's snapshot, once it has one.
    pub fn total(&self) -> Result<u64> {
        self.source.count(&self.context)
    }
}

impl<S: Source> Iterator for Walk<S> {
    type Item = Result<Vec<Hit>>;

    fn next(&mut self) -> Option<Self::Item> {
        let cursor = self.cursor.take()?;
        let fetch = Fetch { cursor: &cursor, size: self.size, documents: self.documents };
        Some(self.source.fetch(fetch).map(|batch| {
            self.cursor = batch.onward(&cursor);
            self.context = batch.context;
            batch.hits
        }))
    }
}

impl<S: Source> Drop for Walk<S> {
    fn drop(&mut self) {
        self.source.release(&self.context);
    }
}
