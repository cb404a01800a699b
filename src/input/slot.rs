//! One chunk of a job: parsing it for the worker, and setting its bad records aside.

use std::ops::Range;

use super::{
    Body, Event, Form, Framing, InputError, InputErrorKind, Record, Rejects, Row, Shape, Totals,
    Worker,
    bulk::BulkRecords,
    detect::Reading,
    header::Header,
    json_records::JsonRecords,
    list,
    options::Observer,
    record::{BadRecord, Visitor},
    source::Chunk,
    table,
};
use crate::{Scheme, bytes};

/// The most that one chunk may hold. Only an array of millions of bare values comes near it.
const MOST_BAD_RECORDS: usize = 1 << 20;

pub(super) enum Parser<'a> {
    Json(JsonRecords),
    Bulk(Box<BulkRecords>),
    Table(&'a Header),
    List,
}

impl<'a> Parser<'a> {
    pub fn new(form: &'a Form, scheme: &Scheme) -> Self {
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
pub(super) struct Slot<Batch> {
    pub chunk: Chunk,
    pub batch: Batch,
    pub records_end: usize,
    accepted: u64,
    /// Each with the number of good records before it in the chunk.
    bad: Vec<(u64, BadRecord)>,
    /// The line and text of the first id of a table or list with a space at an end.
    pub padded_id: Option<(u64, String)>,
}

impl<Batch> Slot<Batch> {
    pub fn parse<W: Worker<Batch = Batch>>(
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
    pub fn settle_bad_records(
        &mut self,
        form: &Form,
        counted: &mut Totals,
        rejects: Option<&mut Rejects<'_>>,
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
        if let Some(set_aside) = rejects.filter(|_| !aside.is_empty()) {
            set_aside(form.storage, &aside).map_err(|cause| {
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
