//! Moving through a source, a batch at a time. Exports, audits and page numbers all use this.

use super::{
    Batch, Cursor, Direction, Error, Fetch, Hit, Page, Position, Result, Revision, Source,
};

/// Makes the fetch that asks for as much of each hit as is needed.
type FetchKind = fn(&Cursor, usize) -> Fetch<'_>;

const POSITIONS: FetchKind = |cursor, size| Fetch::positions(cursor, size);

/// Every document of a source, a batch at a time. Dropping it frees what it holds on a server.
///
/// A walk from one end to the other compares what it returned with the source's own count, and
/// fails with [`Error::Mismatch`] unless they agree or the source was written meanwhile. After an
/// error the walk stays where it was, and the next call tries the same batch again. So a walk that
/// failed never looks finished: stop at the first error, or limit your tries.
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
    /// It stands on the last document returned.
    cursor: Cursor,
    is_finished: bool,
    returned: u64,
    size: usize,
    fetch: FetchKind,
    frees_context: bool,
    is_checked: bool,
    /// The source's revision before the first batch of a checked walk.
    first_revision: Option<Revision>,
}

impl<S: Source> Walk<S> {
    /// Starts from one end, with batches of `size` documents.
    pub fn new(source: S, direction: Direction, size: usize) -> Self {
        let start = Cursor::start(source.binding(), direction);
        let mut walk = Self::at(source, start).checked();
        walk.resize(size);
        walk
    }

    /// Goes on from a cursor, and takes over its context.
    pub fn from_cursor(source: S, cursor: Cursor, size: usize) -> Result<Self> {
        cursor.check(source.binding())?;
        let mut walk = Self::at(source, cursor).checked();
        walk.resize(size);
        walk.frees_context = true;
        Ok(walk)
    }

    /// Starts at a cursor of this source. It makes no check at the end, and frees only a context
    /// that it opens itself.
    pub(crate) fn at(source: S, cursor: Cursor) -> Self {
        Self {
            size: source.longest_stride().max(1),
            frees_context: cursor.context.is_empty(),
            source,
            cursor,
            is_finished: false,
            returned: 0,
            fetch: |cursor, size| Fetch::new(cursor, size),
            is_checked: false,
            first_revision: None,
        }
    }

    /// Checks the count at the end, if the walk starts from the other end.
    pub(crate) fn checked(mut self) -> Self {
        self.is_checked = self.cursor.position.is_none();
        self
    }

    /// Takes ids and positions only, which is faster.
    #[must_use]
    pub fn without_documents(mut self) -> Self {
        self.fetch = |cursor, size| Fetch::ids(cursor, size);
        self
    }

    /// Takes positions only, which is faster still.
    #[cfg(feature = "cluster")]
    pub(crate) fn positions_only(mut self) -> Self {
        self.fetch = POSITIONS;
        self
    }

    /// Where the next batch starts, unless the walk has reached its end.
    pub fn cursor(&self) -> Option<&Cursor> {
        (!self.is_finished).then_some(&self.cursor)
    }

    /// The source's own count of its documents: in the walk's snapshot, once it has one.
    pub fn total(&self) -> Result<u64> {
        self.source.count(self.context())
    }

    pub(crate) fn context(&self) -> &[u8] {
        &self.cursor.context
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Sets the size of the batches to come.
    pub(crate) fn resize(&mut self, size: usize) {
        self.size = size.max(1);
    }

    /// Passes `most` documents, or as many as there are, and gives their number. `each` sees their
    /// positions, counted from 1.
    pub(super) fn pass(&mut self, most: u64, mut each: impl FnMut(u64, &Position)) -> Result<u64> {
        let mut passed = 0;
        while passed < most && !self.is_finished {
            for hit in self.advance((most - passed).min(self.size as u64) as usize, POSITIONS)? {
                passed += 1;
                each(passed, &hit.position);
            }
        }
        Ok(passed)
    }

    pub(super) fn skip_documents(&mut self, most: u64) -> Result<u64> {
        self.pass(most, |_, _| ())
    }

    /// Goes on in `direction` from the document that the walk stands on.
    pub(super) fn face(&mut self, direction: Direction) {
        self.cursor.direction = direction;
    }

    /// Faces the other way, so that the page which lay ahead is now just behind.
    pub(super) fn turn(&mut self) -> Result<()> {
        // A cursor excludes its own document, so it must first step onto the next.
        if self.skip_documents(1)? == 0 {
            self.cursor.position = None;
        }
        self.face(self.cursor.direction.reversed());
        self.is_finished = false;
        Ok(())
    }

    /// The next `size` documents as a page, whose cursors take over the context.
    pub(super) fn page(mut self, size: usize) -> Result<Page> {
        let batch = self.source.fetch(Fetch::page(&self.cursor, size))?;
        self.cursor.context.clone_from(&batch.context);
        let page = Page::new(&self.cursor, batch);
        if !page.hits.is_empty() && (page.next.is_some() || page.previous.is_some()) {
            self.frees_context = false;
        }
        Ok(page)
    }

    fn advance(&mut self, size: usize, fetch: FetchKind) -> Result<Vec<Hit>> {
        if self.is_checked && self.first_revision.is_none() {
            self.first_revision = Some(self.revision()?);
        }
        let fetch = fetch(&self.cursor, size);
        let Batch { hits, has_more, context, .. } = self.source.fetch(fetch)?;
        self.cursor.context = context;
        let returned = self.returned + hits.len() as u64;
        let is_last = !has_more || hits.is_empty();
        if is_last && self.is_checked {
            let counted = self.total()?;
            let may_differ = counted != returned && !self.source.is_snapshot(self.context());
            let was_written = may_differ && Some(self.revision()?) != self.first_revision;
            check_walk(returned, counted, was_written)?;
        }
        if let Some(last) = hits.last() {
            self.cursor =
                self.cursor.moved_to(Some(last.position.clone()), self.context().to_vec());
        }
        (self.returned, self.is_finished) = (returned, is_last);
        Ok(hits)
    }

    /// A source without revisions shows a write only by its count.
    fn revision(&self) -> Result<Revision> {
        match self.source.revision()? {
            Some(revision) => Ok(revision),
            None => Ok(Revision::of([self.source.count(&[])?.to_be_bytes()])),
        }
    }
}

/// The verdict on a walk that went from end to end. Documents that come or go during a walk may or
/// may not be in it, so only a source that stood still has a count to hold it to.
pub(crate) fn check_walk(returned: u64, counted: u64, was_written: bool) -> Result<()> {
    if returned == counted || was_written {
        Ok(())
    } else {
        Err(Error::Mismatch { returned, expected: counted })
    }
}

impl<S: Source> Iterator for Walk<S> {
    type Item = Result<Vec<Hit>>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.is_finished).then(|| self.advance(self.size, self.fetch))
    }
}

impl<S: Source> Drop for Walk<S> {
    fn drop(&mut self) {
        if self.frees_context {
            self.source.release(&self.cursor.context);
        }
    }
}
