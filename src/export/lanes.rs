//! Reading several stretches of a source side by side.

use std::{sync::Mutex, thread};

use super::{Chunk, Error, Event, Export, Lines, Output, Result};
use crate::{
    paging::{Cursor, Source, Walk, source::LARGEST_BATCH},
    parallel::lock,
};

const BATCH_BYTES: usize = 4 << 20;

/// The documents in the first request, before anything is known of their size.
pub(crate) const FIRST_BATCH: usize = 20;

/// A stretch of the documents. No two lanes of an export share one.
pub(crate) trait Lane: Send {
    /// Adds up to `size` more documents to `chunk`, and tells whether there may be others.
    fn advance(&mut self, size: usize, chunk: &mut Chunk) -> Result<bool>;

    /// Where a later run can go on. None at the end, and for a lane that cannot be resumed.
    fn cursor(&self) -> Option<&Cursor> {
        None
    }
}

impl<S: Source + Send> Lane for Walk<S> {
    fn advance(&mut self, size: usize, chunk: &mut Chunk) -> Result<bool> {
        self.resize(size);
        for hit in self.next().transpose()?.unwrap_or_default() {
            let source = hit.source.as_ref().map(|source| source.get().as_bytes());
            match &hit.typed_id {
                Some(id) => chunk.push(None, id, None, source)?,
                None => {
                    chunk.push(hit.index.as_deref(), &hit.id, hit.routing.as_deref(), source)?
                }
            }
        }
        Ok(Walk::cursor(self).is_some())
    }

    fn cursor(&self) -> Option<&Cursor> {
        Walk::cursor(self)
    }
}

impl Export<'_> {
    /// A walk from `cursor` that takes as much of each document as the lines need.
    pub(crate) fn lane<S: Source>(&self, source: S, cursor: Cursor) -> Result<Walk<S>> {
        cursor.check(source.binding())?;
        let walk = Walk::at(source, cursor);
        Ok(if self.lines == Lines::Ids { walk.without_documents() } else { walk })
    }

    /// The size of the batch that follows one like `chunk`.
    pub(crate) fn batch_after(&self, chunk: &Chunk) -> usize {
        self.batch_size.unwrap_or_else(|| {
            match chunk.bytes.len().checked_div(chunk.documents as usize) {
                Some(each) => (BATCH_BYTES / each).clamp(1, LARGEST_BATCH),
                None => FIRST_BATCH,
            }
        })
    }

    /// Drains the numbered lanes into the output. The first error stops them all.
    pub(crate) fn pump<L: Lane>(
        &self,
        lanes: Vec<(usize, L)>,
        output: &mut Output<'_>,
    ) -> Result<()> {
        let workers = self.workers.min(lanes.len());
        let (waiting, output) = (Mutex::new(lanes.into_iter()), Mutex::new(output));
        let failure = Mutex::new(None::<Error>);
        let drain = || -> Result<()> {
            let mut chunk = Chunk::new(self.lines);
            let mut size = self.batch_after(&chunk);
            loop {
                let Some((number, mut lane)) = lock(&waiting).next() else { return Ok(()) };
                let mut has_more = true;
                while has_more {
                    if lock(&failure).is_some() {
                        return Ok(());
                    }
                    chunk.clear();
                    has_more = lane.advance(size, &mut chunk)?;
                    lock(&output).write(&chunk, number, lane.cursor())?;
                    self.tell(Event::Written(chunk.documents));
                    // A few small documents say little about the thousands that follow.
                    size = self.batch_after(&chunk).min(size.saturating_mul(25));
                }
            }
        };
        let work = || drain().unwrap_or_else(|error| _ = lock(&failure).get_or_insert(error));
        thread::scope(|scope| {
            for _ in 1..workers {
                // With no thread to be had, those that there are do the work.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        lock(&failure).take().map_or(Ok(()), Err)
    }
}
