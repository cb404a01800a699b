//! One chunk of a job: parsing it for the worker, and setting its bad records aside.

use std::{io, ops::Range};

use super::{
    by_offset::PlannedRead,
    chunk::Chunk,
    document::Document,
    error::{InputError, InputErrorKind, RecordError},
    info::{InputInfo, JsonLayout},
    job::{Totals, Worker},
    options::{Event, Observer, Settings},
    parse::{BadRecord, Parser, Visitor},
    record::{Body, Record},
    rejects::Rejects,
    rows::Row,
};

/// The most that one chunk may hold. Only an array of millions of bare values comes near it.
const MOST_BAD_RECORDS: usize = 1 << 20;

/// A chunk on its way through the job.
#[derive(Default)]
pub(super) struct ChunkJob<Batch> {
    pub chunk: Chunk,
    /// The read that fills the chunk, if that is still to do.
    pub planned_read: Option<PlannedRead>,
    pub read_error: Option<io::Error>,
    pub batch: Batch,
    pub records_end: usize,
    /// How many records the earlier chunks have, where made ids need that.
    pub records_before: u64,
    accepted: u64,
    /// Each with the number of good records before it in the chunk.
    bad: Vec<(u64, BadRecord)>,
    /// The line and text of the first id of a table or list with a space at an end.
    pub padded_id: Option<(u64, String)>,
}

impl<Batch> ChunkJob<Batch> {
    pub fn parse<W: Worker<Batch = Batch>>(
        &mut self,
        parser: &Parser<'_>,
        input: &InputInfo,
        settings: &Settings<'_>,
        worker: &W,
    ) {
        if let Some(read) = self.planned_read.take() {
            self.read_error = read.run(&mut self.chunk, input.line_break).err();
        }
        let Self { chunk, batch, bad, padded_id, .. } = self;
        let bytes = chunk.bytes();
        let mut visitor = ToWorker {
            worker,
            batch,
            bytes,
            bad,
            padded_id,
            sets_aside: settings.sets_aside,
            input,
            changes_ids: input.storage.encoding.is_annotated() || input.id_name.is_some(),
            records_before: self.records_before,
            accepted: 0,
            stopped_at: None,
        };
        let skips = worker.skips(input, bytes);
        let end = if skips { bytes.len() } else { parser.read(chunk, settings, &mut visitor) };
        self.records_end = visitor.stopped_at.unwrap_or(end);
        self.accepted = visitor.accepted;
        worker.finish(batch, &bytes[..self.records_end]);
    }

    /// Sets the chunk's bad records aside, or fails at the first that cannot be. The observer
    /// learns of a record only once it is written.
    pub fn set_aside_bad_records(
        &mut self,
        input: &InputInfo,
        counted: &mut Totals,
        rejects: Option<&mut Rejects<'_>>,
        observer: &Observer<'_>,
    ) -> Result<(), InputError> {
        let (mut text, mut errors, mut result) = (Vec::new(), Vec::new(), Ok(()));
        let shares_lines = input.kind.layout() != JsonLayout::Lines;
        for (accepted_before, bad) in self.bad.drain(..) {
            let kind = if bad.is_fatal && rejects.is_some() {
                InputErrorKind::Unrecoverable(bad.error)
            } else {
                bad.error.into()
            };
            let number = counted.accepted + counted.rejected + accepted_before + 1;
            let mut error = InputError::new(&input.name, Some(bad.line), kind);
            error.record = shares_lines.then_some(number);
            if bad.is_fatal || rejects.is_none() {
                result = Err(error);
                break;
            }
            text.extend_from_slice(input.record_text(&self.chunk.bytes()[bad.span]));
            if text.last() != Some(&input.line_break) {
                text.push(input.line_break);
            }
            counted.rejected += 1;
            errors.push(error);
        }
        counted.accepted += self.accepted;
        if let Some(write) = rejects.filter(|_| !errors.is_empty()) {
            let failed = |cause| InputError::new(&input.name, None, InputErrorKind::Rejects(cause));
            write(input.storage, input.header_text(), &text).map_err(failed)?;
            errors.iter().for_each(|error| observer(Event::Rejected(error)));
        }
        result
    }
}

/// Passes good records to the worker, and keeps the bad ones for later.
struct ToWorker<'a, W: Worker> {
    worker: &'a W,
    batch: &'a mut W::Batch,
    bytes: &'a [u8],
    bad: &'a mut Vec<(u64, BadRecord)>,
    padded_id: &'a mut Option<(u64, String)>,
    sets_aside: bool,
    input: &'a InputInfo,
    /// Whether ids are made, or may hold the [annotations](super::encoding) of a decoder.
    changes_ids: bool,
    records_before: u64,
    accepted: u64,
    stopped_at: Option<usize>,
}

impl<W: Worker> ToWorker<'_, W> {
    #[cold]
    #[inline(never)]
    fn with_changed_id(
        &mut self,
        span: Range<usize>,
        record: Record<'_>,
    ) -> Result<(), RecordError> {
        let id = match &self.input.id_name {
            Some(name) => {
                let number = self.records_before + self.accepted + self.bad.len() as u64 + 1;
                let document = Document::new(self.bytes, span.clone(), &record);
                document.own_or_made_id(name, number)?.map(Into::into)
            }
            None => record.id.map(|id| self.input.plain_identity(id)),
        };
        let record = Record { id: id.as_deref(), ..record };
        self.worker.record(self.batch, self.bytes, span, &record)
    }
}

impl<W: Worker> Visitor for ToWorker<'_, W> {
    #[inline(always)]
    fn record(&mut self, span: Range<usize>, record: &Record<'_>) -> bool {
        let taken = if self.changes_ids {
            self.with_changed_id(span.clone(), *record)
        } else {
            self.worker.record(self.batch, self.bytes, span.clone(), record)
        };
        if let Err(error) = taken {
            return self.bad(BadRecord { span, line: record.line, error, is_fatal: false });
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
        bad.is_fatal |= self.bad.len() >= MOST_BAD_RECORDS;
        let goes_on = self.sets_aside && !bad.is_fatal;
        if goes_on {
            self.worker.reject(self.batch, self.bytes, bad.span.clone());
        } else {
            self.stopped_at = Some(bad.span.start);
        }
        self.bad.push((self.accepted, bad));
        goes_on
    }

    fn empty_row(&mut self, row: &Row<'_>, key_columns: [Option<usize>; 2]) {
        self.worker.empty_row(self.batch, self.input, row, key_columns);
    }
}
