//! Stamping inputs into a writer, on all cores.

use std::{
    io::{self, Read, Write},
    ops::Range,
};

use super::{
    Enricher,
    joiner::Joiner,
    splice::{Edited, Splicer},
};
use crate::{
    analyser::{Check, Checker, IdBatch, SpillError, Uniqueness},
    input::{Body, Input, InputError, InputInfo, Inputs, Record, RecordError, Row, Sink, Worker},
};

/// What a run stamped. The records read are those written plus those rejected.
#[derive(Clone, Debug, PartialEq)]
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

/// Why a run stopped. What it had written by then is incomplete.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StampError {
    /// An input could not be read, or has a bad record.
    #[error(transparent)]
    Input(#[from] InputError),
    /// The inputs are not of one form, so no one output can hold them.
    #[error("{input} cannot share an output with {first}: it {difference}; stamp them separately")]
    InputsDiffer {
        /// The first input.
        first: String,
        /// The one that differs.
        input: String,
        /// How it does.
        difference: String,
    },
    /// The writer failed.
    #[error("cannot write the output: {0}")]
    Write(io::Error),
    /// A temporary file of the check failed.
    #[error(transparent)]
    Spill(#[from] SpillError),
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
        let worker = StampChunk { enricher: self, checks: check.is_some() };
        let mut sink = Collect {
            splicer: &self.splicer,
            joiner: Joiner::new(writer),
            checker: check.map(Checker::new),
            without_document: 0,
        };
        let totals = inputs.into().drive(&self.scheme, &worker, &mut sink)?;
        sink.joiner.finish()?;
        let uniqueness = sink.checker.map(|checker| checker.finish(&self.scheme)).transpose()?;
        Ok(Stamped {
            written: totals.accepted,
            without_document: sink.without_document,
            rejected: totals.rejected,
            uniqueness,
        })
    }
}

struct StampChunk<'a> {
    enricher: &'a Enricher,
    checks: bool,
}

#[derive(Default)]
struct StampedChunk {
    text: Edited,
    ids: IdBatch,
    without_document: u64,
}

impl Worker for StampChunk<'_> {
    type Batch = StampedChunk;
    const ASSUMES_LISTS: bool = false;

    #[inline(always)]
    fn record(
        &self,
        batch: &mut StampedChunk,
        chunk: &[u8],
        _: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), RecordError> {
        let Enricher { scheme, splicer, .. } = self.enricher;
        let Some(id) = record.id else {
            batch.without_document += 1;
            return Ok(());
        };
        let hash = scheme.hasher().hash(id);
        let key = scheme.key_of_hash(hash);
        let text = &mut batch.text;
        let before = text.progress();
        let spliced = match record.body {
            Body::Objects([object]) => splicer.object(text, chunk, object, &key),
            Body::Objects(objects) => {
                objects.iter().try_for_each(|object| splicer.object(text, chunk, object, &key))
            }
            Body::Row(row, columns) => splicer.row(text, chunk, row, columns, Some(&key)),
            Body::AfterId(end) => {
                end.into_iter().for_each(|end| Splicer::after_id(text, chunk, end, &key));
                Ok(())
            }
        };
        spliced.inspect_err(|_| text.undo_since(before))?;
        if self.checks {
            batch.ids.push(record, id, hash, scheme);
        }
        Ok(())
    }

    fn reject(&self, batch: &mut StampedChunk, chunk: &[u8], span: Range<usize>) {
        batch.text.replace(chunk, span);
    }

    fn empty_row(
        &self,
        batch: &mut StampedChunk,
        chunk: &[u8],
        row: &Row<'_>,
        key_columns: [Option<usize>; 2],
    ) {
        // With no key there is nothing to disagree with.
        let _ = self.enricher.splicer.row(&mut batch.text, chunk, row, key_columns, None);
    }

    fn finish(&self, batch: &mut StampedChunk, chunk: &[u8]) {
        batch.text.finish(chunk);
    }
}

struct Collect<'a, W> {
    splicer: &'a Splicer,
    joiner: Joiner<W>,
    checker: Option<Checker>,
    without_document: u64,
}

impl<W: Write + Send> Sink<StampedChunk> for Collect<'_, W> {
    type Error = StampError;

    fn open(&mut self, form: &InputInfo) -> Result<(), StampError> {
        if let Some(checker) = &mut self.checker {
            checker.start_input(&form.name)?;
        }
        self.joiner.open(form, self.splicer)
    }

    fn take(&mut self, batch: &mut StampedChunk) -> Result<(), StampError> {
        self.joiner.records(&batch.text.bytes)?;
        batch.text.bytes.clear();
        self.without_document += std::mem::take(&mut batch.without_document);
        if let Some(checker) = &mut self.checker {
            checker.add(&mut batch.ids)?;
        }
        Ok(())
    }

    fn close(&mut self, closing: &[u8]) -> Result<(), StampError> {
        self.joiner.close(closing);
        Ok(())
    }
}
