//! Moving a cursor over documents, reading their sort values only.

use crate::paging::{Batch, Cursor, Fetch, Page, Position, Result, Source};

/// A cursor on the move. If it opened a point in time and gives no page that carries it on, it
/// frees it.
pub(super) struct Trail<'a, S: Source> {
    source: &'a S,
    pub cursor: Cursor,
    /// Whether nothing lies beyond the cursor.
    pub is_at_end: bool,
    owns_context: bool,
}

impl<'a, S: Source> Trail<'a, S> {
    pub fn new(source: &'a S, cursor: Cursor) -> Self {
        Self { source, owns_context: cursor.context.is_empty(), cursor, is_at_end: false }
    }

    /// Passes `most` documents, or as many as there are, and gives their number. `each` sees their
    /// positions, counted from 1.
    pub fn pass(&mut self, most: u64, mut each: impl FnMut(u64, &Position)) -> Result<u64> {
        let mut passed = 0;
        while passed < most && !self.is_at_end {
            let size = (most - passed).min(self.source.longest_stride().max(1) as u64) as usize;
            let Batch { mut hits, has_more, context } =
                self.source.fetch(Fetch { cursor: &self.cursor, size, documents: false })?;
            for hit in &hits {
                passed += 1;
                each(passed, &hit.position);
            }
            self.is_at_end = !has_more || hits.is_empty();
            self.cursor.position =
                hits.pop().map(|hit| hit.position).or(self.cursor.position.take());
            self.cursor.context = context;
        }
        Ok(passed)
    }

    pub fn skip(&mut self, most: u64) -> Result<u64> {
        self.pass(most, |_, _| ())
    }

    /// Faces the other way, so that the page which lay ahead is now just behind.
    pub fn turn(&mut self) -> Result<()> {
        // A cursor excludes its own document, so it must first step onto the next.
        if self.skip(1)? == 0 {
            self.cursor.position = None;
        }
        self.cursor.direction = self.cursor.direction.reversed();
        self.is_at_end = false;
        Ok(())
    }

    /// The next `size` documents.
    pub fn page(mut self, size: usize) -> Result<Page> {
        let batch = self.source.fetch(Fetch::new(&self.cursor, size))?;
        self.cursor.context.clone_from(&batch.context);
        let page = Page::new(&self.cursor, batch);
        self.owns_context &=
            page.hits.is_empty() || (page.next.is_none() && page.previous.is_none());
        Ok(page)
    }
}

impl<S: Source> Drop for Trail<'_, S> {
    fn drop(&mut self) {
        if self.owns_context {
            self.source.release(&self.cursor.context);
        }
    }
}
