//! Running a job over every record of the inputs, on all cores and in order.

use std::ops::Range;

use super::{
    Event, Form, InputError, Inputs, Record, RecordError, Row,
    detect::Reading,
    slot::{Parser, Slot},
    source::Source,
};
use crate::{Scheme, parallel, parallel::Filled};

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
pub(crate) struct Totals {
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
