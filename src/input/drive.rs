//! Running a job over every record of the inputs, on all cores and in order.

use std::{
    io::{self, Write},
    ops::Range,
};

use super::{
    Body, Event, Form, Framing, InputError, InputErrorKind, Inputs, Record, RecordError, Row,
    Shape,
    bulk::BulkRecords,
    detect::Reading,
    json_records::JsonRecords,
    list,
    options::Observer,
    record::{BadRecord, Visitor},
    source::{Chunk, Source},
    table,
};
use crate::{
    Scheme, bytes,
    parallel::{self, Filled},
};

/// The most that one chunk may hold. Only an array of millions of bare values comes near it.
const MOST_BAD_RECORDS: usize = 1 << 20;

/// The part of a job that runs on all cores, turning the records of a chunk into a batch.
pub(crate) trait Worker: Sync {
    type Batch: Default + Send;

    /// Whether text of no known form may be taken for a list of ids.
    const ASSUMES_LISTS: bool;

    /// Adds the record at `span` to the batch, or leaves the batch as it is and says why not.
    fn record(
        &self,
        batch: &mut Self::Batch,
        chunk: &[u8],
        span: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), RecordError>;

    /// Learns that `span` is set aside.
    fn reject(&self, _batch: &mut Self::Batch, _chunk: &[u8], _span: Range<usize>) {}

    /// Learns of a row of empty cells.
    fn empty_row(
        &self,
        _batch: &mut Self::Batch,
        _chunk: &[u8],
        _row: &Row<'_>,
        _key_columns: [Option<usize>; 2],
    ) {
    }

    /// Ends the batch. `chunk` stops where the good records do.
    fn finish(&self, _batch: &mut Self::Batch, _chunk: &[u8]) {}
}

/// The part of a job that takes the batches, one at a time and in order.
pub(crate) trait Sink<Batch>: Send {
    type Error: From<InputError> + Send;

    /// Starts an input that is not blank.
    fn open(&mut self, form: &Form) -> Result<(), Self::Error>;

    /// Takes a batch, and leaves it empty for reuse.
    fn take(&mut self, batch: &mut Batch) -> Result<(), Self::Error>;

    /// Ends an input. `closing` is the text after its last record: the `]` of an array.
    fn close(&mut self, _closing: &[u8]) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// How many records the inputs had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The good records.
    pub accepted: u64,
    /// The records that were set aside.
    pub rejected: u64,
}

impl<'a> Inputs<'a> {
    pub(crate) fn drive<W: Worker, S: Sink<W::Batch>>(
        self,
        scheme: &Scheme,
        worker: &W,
        sink: &mut S,
    ) -> Result<Totals, S::Error> {
        let Self { inputs, hints, mut rejects, observer } = self;
        let reading = Reading {
            hints,
            scheme,
            sets_aside: rejects.is_some(),
            assumes_lists: W::ASSUMES_LISTS,
        };
        let mut totals = Totals::default();
        for input in inputs {
            let (name, mut counted) = (input.name.clone(), Totals::default());
            if let Some((mut source, form)) = Source::open(input, &reading, &*observer)? {
                observer(Event::Opened {
                    input: &name,
                    form: &form.describe(),
                    id_fields: &form.id_fields,
                });
                sink.open(&form)?;
                let parser = Parser::new(&form, scheme);
                let fill = |slot: &mut Slot<W::Batch>| match source
                    .next_chunk(&form, &mut slot.chunk)?
                {
                    false => Ok(Filled::Nothing),
                    true if slot.chunk.is_trickle || slot.chunk.is_huge() => Ok(Filled::LoneJob),
                    true => Ok(Filled::Job),
                };
                let mut has_told_of_padding = false;
                let work = |slot: &mut Slot<W::Batch>| slot.parse(&parser, &form, &reading, worker);
                let drain = |slot: &mut Slot<W::Batch>| {
                    sink.take(&mut slot.batch)?;
                    if let Some((line, id)) = slot.padded_id.take().filter(|_| !has_told_of_padding)
                    {
                        observer(Event::PaddedId { input: &name, line, id: &id });
                        has_told_of_padding = true;
                    }
                    slot.settle_bad_records(
                        &form,
                        &mut counted,
                        rejects.as_deref_mut(),
                        &*observer,
                    )?;
                    if slot.chunk.is_last {
                        sink.close(&slot.chunk.bytes()[slot.records_end..])?;
                    }
                    if slot.chunk.is_huge() {
                        *slot = Slot::default();
                    }
                    Ok::<(), S::Error>(())
                };
                parallel::in_order(parallel::threads(), fill, work, drain)?;
            }
            if counted == Totals::default() {
                observer(Event::Empty { input: &name });
            }
            totals.accepted += counted.accepted;
            totals.rejected += counted.rejected;
        }
        Ok(totals)
    }
}

enum Parser<'a> {
    Json(JsonRecords),
    Bulk(Box<BulkRecords>),
    Table(&'a super::header::Header),
    List,
}

impl<'a> Parser<'a> {
    fn new(form: &'a Form, scheme: &Scheme) -> Self {
        let (ids, keys) = (&form.id_fields, scheme.key_fields());
        match &form.shape {
            Shape::Documents(framing) => Self::Json(JsonRecords::new(*framing, false, ids, keys)),
            Shape::Hits(framing) => Self::Json(JsonRecords::new(*framing, true, ids, keys)),
            Shape::Bulk => Self::Bulk(Box::new(BulkRecords::new(ids, keys))),
            Shape::Table(header) => Self::Table(header),
            Shape::List => Self::List,
        }
    }
}

/// A chunk on its way through the job.
#[derive(Default)]
struct Slot<Batch> {
    chunk: Chunk,
    batch: Batch,
    records_end: usize,
    accepted: u64,
    /// Each with the number of good records before it in the chunk.
    bad: Vec<(u64, BadRecord)>,
    /// The line and text of the first id of a table or list with a space at an end.
    padded_id: Option<(u64, String)>,
}

impl<Batch> Slot<Batch> {
    fn parse<W: Worker<Batch = Batch>>(
        &mut self,
        parser: &Parser<'_>,
        form: &Form,
        reading: &Reading<'_>,
        worker: &W,
    ) {
        let Self { chunk, batch, bad, padded_id, .. } = self;
        let bytes = chunk.bytes();
        let mut visit = Visit {
            worker,
            batch,
            bytes,
            bad,
            padded_id,
            sets_aside: reading.sets_aside,
            accepted: 0,
            stopped_at: None,
        };
        let (mut end, scientific) = (bytes.len(), reading.hints.scientific_ids);
        match parser {
            Parser::Json(records) => end = records.read(chunk, &mut visit),
            Parser::Bulk(records) => records.read(chunk, &mut visit),
            Parser::Table(header) => {
                table::read(chunk, header, form.line_break, scientific, &mut visit)
            }
            Parser::List => {
                list::read(chunk, form.line_break, reading.scheme, scientific, &mut visit)
            }
        }
        (self.records_end, self.accepted) = (visit.stopped_at.unwrap_or(end), visit.accepted);
        worker.finish(batch, &bytes[..self.records_end]);
    }

    /// Sets the chunk's bad records aside, or fails at the first that cannot be.
    fn settle_bad_records(
        &mut self,
        form: &Form,
        counted: &mut Totals,
        mut rejects: Option<&mut (dyn Write + Send + '_)>,
        observer: &Observer<'_>,
    ) -> Result<(), InputError> {
        let mut aside = Vec::new();
        let mut result = Ok(());
        for (accepted_before, bad) in self.bad.drain(..) {
            let is_loose = form.shape.framing() != Framing::Lines;
            let kind = if bad.derails && rejects.is_some() {
                InputErrorKind::Derailed(bad.error)
            } else {
                bad.error.into()
            };
            let record =
                is_loose.then_some(counted.accepted + counted.rejected + accepted_before + 1);
            let error = InputError { record, ..InputError::new(&form.name, Some(bad.line), kind) };
            if bad.derails || rejects.is_none() {
                result = Err(error);
                break;
            }
            if counted.rejected == 0 && form.storage.has_byte_order_mark {
                aside.extend_from_slice("\u{feff}".as_bytes());
            }
            let text = &self.chunk.bytes()[bad.span];
            let gap = text
                .iter()
                .take_while(|&&byte| is_loose && (byte == b',' || bytes::is_space(byte)))
                .count();
            aside.extend_from_slice(&text[gap..]);
            if aside.last() != Some(&form.line_break) {
                aside.push(form.line_break);
            }
            counted.rejected += 1;
            observer(Event::Rejected(&error));
        }
        counted.accepted += self.accepted;
        if let Some(writer) = rejects.as_mut().filter(|_| !aside.is_empty()) {
            let written: io::Result<()> =
                form.storage.encoding.encode(&aside).and_then(|bytes| writer.write_all(&bytes));
            written.and_then(|()| writer.flush()).map_err(|cause| {
                InputError::new(&form.name, None, InputErrorKind::Rejects(cause))
            })?;
        }
        result
    }
}

struct Visit<'a, W: Worker> {
    worker: &'a W,
    batch: &'a mut W::Batch,
    bytes: &'a [u8],
    bad: &'a mut Vec<(u64, BadRecord)>,
    padded_id: &'a mut Option<(u64, String)>,
    sets_aside: bool,
    accepted: u64,
    stopped_at: Option<usize>,
}

impl<W: Worker> Visitor for Visit<'_, W> {
    #[inline(always)]
    fn record(&mut self, span: Range<usize>, record: &Record<'_>) -> bool {
        if let Err(error) = self.worker.record(self.batch, self.bytes, span.clone(), record) {
            return self.bad(BadRecord { span, line: record.line, error, derails: false });
        }
        if let (Body::Row(..) | Body::AfterId(_), Some(id)) = (&record.body, record.id)
            && matches!(id.as_bytes(), [b' ' | b'\t', ..] | [.., b' ' | b'\t'])
        {
            self.padded_id.get_or_insert_with(|| (record.line, id.to_owned()));
        }
        self.accepted += 1;
        true
    }

    #[cold]
    fn bad(&mut self, mut bad: BadRecord) -> bool {
        bad.derails |= self.bad.len() >= MOST_BAD_RECORDS;
        let goes_on = self.sets_aside && !bad.derails;
        if goes_on {
            self.worker.reject(self.batch, self.bytes, bad.span.clone());
        } else {
            self.stopped_at = Some(bad.span.start);
        }
        self.bad.push((self.accepted, bad));
        goes_on
    }

    fn empty_row(&mut self, row: &Row<'_>, key_columns: [Option<usize>; 2]) {
        self.worker.empty_row(self.batch, self.bytes, row, key_columns);
    }
}
