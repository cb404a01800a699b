//! Exporting a collection through one cursor on the server.
//!
//! Threads take turns to copy a batch of raw BSON from that cursor, and convert their batches to
//! JSON side by side. The order, the checkpoint and the checks are those of [`Export::walk`], so
//! either can resume what the other began.

use mongodb::{
    bson::{RawDocument, RawDocumentBuf, doc},
    sync::Cursor as ServerCursor,
};

use super::{CollectionSource, index::Plan, runtime::outside_runtime};
use crate::{
    export::{
        Destination, Error, Export, Exported, Lines, Result,
        reader::{Chunk, FIRST_BATCH, Findings, Output, Reader, Start, WalkProgress, WalkReader},
    },
    paging::{self, Cursor, Fetch, Position, Source},
    parallel::{self, Filled},
};

/// A batch ends here even if it has fewer documents than were asked for.
const LONGEST_BATCH_BYTES: usize = 8 << 20;

impl Export<'_> {
    /// Exports a collection as [`walk`](Self::walk) does, and several times as fast.
    pub fn collection(&self, source: &CollectionSource, to: Destination<'_>) -> Result<Exported> {
        let reader = CollectionReader { source, walk: WalkReader::new(source, self.lines) };
        outside_runtime(|| self.run(reader, to))
    }
}

struct CollectionReader<'a> {
    source: &'a CollectionSource,
    walk: WalkReader<'a, CollectionSource>,
}

impl Reader for CollectionReader<'_> {
    type Progress = WalkProgress;

    fn start(&mut self) -> Result<Start<WalkProgress>> {
        let uuid = self.source.uuid()?;
        let mut start = self.walk.start()?;
        start.progress.start.origins.extend(uuid);
        Ok(start)
    }

    fn read(&mut self, output: &Output<'_, WalkProgress>) -> Result<()> {
        while let Some(cursor) = output.progress().cursors.pop().flatten() {
            // The server drops a cursor that is left idle, as behind a slow pipe, and at a failover.
            // A new one goes on from the last batch, for as long as each gets further.
            if let Some(error) = self.read_from(&cursor, output)?
                && output.progress().cursors == [Some(cursor)]
            {
                return Err(paging::Error::from(error).into());
            }
        }
        Ok(())
    }

    fn verify(&mut self, progress: &WalkProgress, documents: u64) -> Result<Findings> {
        if let Some(first) = progress.start.origins.first()
            && self.source.uuid()?.as_ref() != Some(first)
        {
            return Err(Error::Replaced(self.source.collection.name().to_owned()));
        }
        self.walk.verify(progress, documents)
    }
}

impl CollectionReader<'_> {
    /// Writes the documents beyond `cursor`. If the server's cursor breaks, it gives the cause.
    fn read_from(
        &self,
        cursor: &Cursor,
        output: &Output<'_, WalkProgress>,
    ) -> Result<Option<mongodb::error::Error>> {
        let (source, export) = (self.source, output.export);
        cursor.check(source.binding())?;
        let documents = export.lines != Lines::Ids;
        let fetch = Fetch { documents, ..Fetch::new(cursor, self.batch_size(export)?) };
        let mut found = source.find_all(fetch)?;
        let (mut has_ended, mut failure) = (false, None);
        let fill = |batch: &mut Batch| {
            batch.clear();
            while !has_ended
                && batch.ends.len() < fetch.size
                && batch.bson.len() < LONGEST_BATCH_BYTES
            {
                match found.advance() {
                    Ok(true) => batch.push(found.current()),
                    Ok(false) => has_ended = true,
                    Err(error) => (has_ended, failure) = (true, Some(error)),
                }
            }
            Ok(if batch.ends.is_empty() { Filled::Nothing } else { Filled::Job })
        };
        let convert = |batch: &mut Batch| batch.error = batch.convert(source, export.lines).err();
        let write = |batch: &mut Batch| {
            if let Some(error) = batch.error.take() {
                return Err(error);
            }
            let next = cursor.moved_to(batch.last.take(), Vec::new());
            output.write(&batch.chunk, |progress| progress.cursors = vec![Some(next)])
        };
        parallel::in_order(parallel::threads().min(export.workers), fill, convert, write)?;
        if failure.is_none() {
            output.update(|progress| progress.cursors = vec![None]);
        }
        Ok(failure)
    }

    /// A cursor's batch size is fixed when it opens, so a few documents are measured first.
    fn batch_size(&self, export: &Export<'_>) -> Result<usize> {
        let mut sample = Chunk::new(export.lines);
        if export.batch_size.is_none() {
            // Any documents will do, and finding the first matches could take a scan.
            let found = self.source.collection.find(doc! {}).limit(FIRST_BATCH as i64).run();
            for document in found.map_err(paging::Error::from)?.flatten() {
                if let Ok(hit) = self.source.hit(&document, true) {
                    sample.push_hit(&hit);
                }
            }
        }
        Ok(export.batch_size_for(&sample))
    }
}

impl CollectionSource {
    /// The uuid of the collection that stores the documents. A new one of the same name has another.
    fn uuid(&self) -> paging::Result<Option<String>> {
        let command = doc! {"listCollections": 1, "filter": {"name": self.stored_in.name()}};
        let entry = self.database.run_cursor_command(command).run()?.next().transpose()?;
        let uuid = || match entry.as_ref()?.get_document("info").ok()?.get("uuid")? {
            mongodb::bson::Bson::Binary(uuid) => Some(uuid.to_uuid().ok()?.to_string()),
            _ => None,
        };
        Ok(uuid())
    }

    /// Every match beyond the cursor, in batches of the fetch's size.
    fn find_all(&self, fetch: Fetch<'_>) -> paging::Result<ServerCursor<RawDocumentBuf>> {
        let from = self.start_of(fetch)?;
        let (mut filter, mut options) = self.request(fetch, from.as_deref());
        options.limit = None;
        options.batch_size = Some(i32::try_from(fetch.size).unwrap_or(i32::MAX).unsigned_abs());
        if let (Some(from), Plan::Index(index)) = (&from, &self.plan)
            && index.includes_start(fetch.cursor.direction)
        {
            filter = self.filter.and(self.order.other_than(from));
        }
        Ok(self.collection.find(filter).with_options(options).run()?)
    }
}

/// Documents on their way from BSON to lines.
#[derive(Default)]
struct Batch {
    bson: Vec<u8>,
    /// Where each document ends in `bson`.
    ends: Vec<usize>,
    chunk: Chunk,
    /// The position of the last document.
    last: Option<Position>,
    error: Option<Error>,
}

impl Batch {
    fn clear(&mut self) {
        self.bson.clear();
        self.ends.clear();
    }

    fn push(&mut self, document: &RawDocument) {
        self.bson.extend_from_slice(document.as_bytes());
        self.ends.push(self.bson.len());
    }

    fn convert(&mut self, source: &CollectionSource, lines: Lines) -> Result<()> {
        self.chunk.clear();
        self.chunk.lines = lines;
        let mut start = 0;
        for &end in &self.ends {
            let document = RawDocument::from_bytes(&self.bson[start..end])
                .map_err(|error| paging::Error::BadReply(error.to_string()))?;
            let hit = source.hit(document, lines != Lines::Ids)?;
            self.chunk.push_hit(&hit);
            self.last = Some(hit.position);
            start = end;
        }
        Ok(())
    }
}
