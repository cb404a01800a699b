//! Stamping inputs into a writer, on all cores.

use std::{
    io::{Read, Write},
    ops::Range,
};

use super::{
    document::Enricher,
    error::StampError,
    splice::{Edit, Splicer},
    writer::OutputWriter,
};
use crate::{
    Key,
    analyser::{Check, Checker, IdBatch, Uniqueness},
    input::{Document, Input, InputInfo, Inputs, Record, RecordError, Row, Sink, Worker},
};

/// What a run stamped. The records read are those written plus those rejected.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Stamped {
    /// The records written.
    pub written: u64,
    /// Those of them that have no document to hold a key: bulk deletes and scripted updates.
    pub without_document: u64,
    /// The records that were set aside.
    pub rejected: u64,
    /// What the check found, if there was one.
    pub uniqueness: Option<Uniqueness>,
}

impl Stamped {
    /// Whether a record was rejected, an id repeats or two ids share a key.
    pub fn has_findings(&self) -> bool {
        self.rejected > 0 || self.uniqueness.as_ref().is_some_and(|uniqueness| !uniqueness.holds())
    }
}

impl Enricher {
    /// Stamps a reader into a writer, and checks that the keys are unique.
    ///
    /// Any [format](crate::Format) is read, plain or compressed, and written back in the same form,
    /// uncompressed. The writer gets large pieces and needs no buffer.
    ///
    /// ```
    /// let (input, mut output) = ("{\"id\":1}\n{\"id\":\"1\"}\n", Vec::new());
    /// let stamped = tiebreak::Enricher::default().stamp_stream(input.as_bytes(), &mut output)?;
    /// assert_eq!(stamped.written, 2);
    /// assert!(stamped.has_findings(), "1 and \"1\" are the same id");
    /// # Ok::<(), tiebreak::enricher::StampError>(())
    /// ```
    pub fn stamp_stream(
        &self,
        reader: impl Read + Send,
        writer: impl Write + Send,
    ) -> Result<Stamped, StampError> {
        self.stamp_inputs(Input::reader("input", reader), writer, Some(&Check::default()))
    }

    /// As [`stamp_stream`](Self::stamp_stream), with a choice of inputs and of the check.
    ///
    /// Without a check, memory does not grow with the input.
    pub fn stamp_inputs<'a>(
        &self,
        inputs: impl Into<Inputs<'a>>,
        writer: impl Write + Send,
        check: Option<&Check>,
    ) -> Result<Stamped, StampError> {
        let worker = Stamper(self);
        let mut sink = OutputSink {
            splicer: &self.splicer,
            writer: OutputWriter::new(writer),
            checker: check.map(Checker::new),
            without_document: 0,
        };
        let totals = inputs.into().drive(self.scheme(), &worker, &mut sink)?;
        sink.writer.finish()?;
        let uniqueness = sink.checker.map(|checker| checker.finish(self.scheme())).transpose()?;
        Ok(Stamped {
            written: totals.accepted,
            without_document: sink.without_document,
            rejected: totals.rejected,
            uniqueness,
        })
    }
}

/// Plans the edits for each record of a chunk, and makes them once the chunk's ids are hashed.
struct Stamper<'a>(&'a Enricher);

#[derive(Default)]
struct StampedChunk {
    ids: IdBatch,
    keys: Vec<Key>,
    edits: Vec<Edit>,
    /// What the edits for made ids insert.
    id_texts: Vec<Vec<u8>>,
    text: Vec<u8>,
    without_document: u64,
}

impl StampedChunk {
    /// Adds an edit to the record's own, which start at `first_edit`, unless it has an `_id`.
    #[cold]
    fn store_made_id(
        &mut self,
        first_edit: usize,
        chunk: &[u8],
        span: Range<usize>,
        record: &Record<'_>,
        id: &str,
    ) -> Result<(), RecordError> {
        let document = Document::new(chunk, span.clone(), record);
        if let Some((range, text)) = document.edit_for_made_id(span, id)? {
            let before =
                self.edits[first_edit..].partition_point(|edit| edit.start() < range.start);
            self.edits.insert(first_edit + before, Edit::replace(range, text, &mut self.id_texts));
        }
        Ok(())
    }
}

impl Worker for Stamper<'_> {
    type Batch = StampedChunk;
    const ASSUMES_LISTS: bool = false;

    #[inline(always)]
    fn record(
        &self,
        batch: &mut StampedChunk,
        chunk: &[u8],
        span: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), RecordError> {
        let Some(id) = record.id else {
            batch.without_document += 1;
            return Ok(());
        };
        let earlier_edits = batch.edits.len();
        let planned =
            self.0.splicer.plan(chunk, &record.body, id, batch.ids.len(), &mut batch.edits);
        planned.inspect_err(|_| batch.edits.truncate(earlier_edits))?;
        if record.input.id_name.is_some() {
            let added = batch.store_made_id(earlier_edits, chunk, span, record, id);
            added.inspect_err(|_| batch.edits.truncate(earlier_edits))?;
        }
        batch.ids.push_id(id, record.line, record.document_tag);
        Ok(())
    }

    fn reject(&self, batch: &mut StampedChunk, _: &[u8], span: Range<usize>) {
        batch.edits.push(Edit::remove(span));
    }

    fn empty_row(
        &self,
        batch: &mut StampedChunk,
        input: &InputInfo,
        row: &Row<'_>,
        key_columns: [Option<usize>; 2],
    ) {
        if input.lacks_id_column() {
            let end = row.text_end()..row.text_end();
            batch.edits.push(Edit::replace(end, vec![row.delimiter], &mut batch.id_texts));
        }
        batch.edits.push(Splicer::plan_empty_row(row, key_columns));
    }

    fn finish(&self, batch: &mut StampedChunk, chunk: &[u8]) {
        let StampedChunk { ids, keys, edits, id_texts, text, .. } = batch;
        let scheme = self.0.scheme();
        ids.hash(&**scheme.hasher(), |hashes| {
            keys.extend(hashes.iter().map(|&hash| scheme.key_of_hash(hash)));
        });
        self.0.splicer.apply(chunk, edits, keys, id_texts, text);
        id_texts.clear();
        keys.clear();
        edits.clear();
    }
}

/// Writes the stamped chunks in order, and passes their ids to the check.
struct OutputSink<'a, W> {
    splicer: &'a Splicer,
    writer: OutputWriter<W>,
    checker: Option<Checker>,
    without_document: u64,
}

impl<W: Write + Send> Sink<StampedChunk> for OutputSink<'_, W> {
    type Error = StampError;

    fn open(&mut self, input: &InputInfo) -> Result<(), StampError> {
        if let Some(checker) = &mut self.checker {
            checker.start_input(&input.name)?;
        }
        self.writer.open(input, self.splicer)
    }

    fn take(&mut self, batch: &mut StampedChunk) -> Result<(), StampError> {
        self.writer.records(&batch.text)?;
        batch.text.clear();
        self.without_document += std::mem::take(&mut batch.without_document);
        match &mut self.checker {
            Some(checker) => checker.add(&mut batch.ids)?,
            None => batch.ids.clear(),
        }
        Ok(())
    }

    fn close(&mut self, closing: &[u8]) -> Result<(), StampError> {
        self.writer.close(closing);
        Ok(())
    }
}
