//! The two halves of a job over records: a [`Worker`] on all cores, and a [`Sink`] in order.

use std::ops::Range;

use super::{
    error::{InputError, RecordError},
    info::InputInfo,
    record::Record,
    rows::Row,
};

/// The part of a job that runs on all cores, turning the records of a chunk into a batch.
pub(crate) trait Worker: Sync {
    type Batch: Default + Send;

    /// Whether text of no known format may be taken for a list of ids.
    const ASSUMES_LISTS: bool;

    /// Whether the job turns records into [documents](super::Document), and so leaves some
    /// columns of a table out.
    const READS_DOCUMENTS: bool = false;

    /// Whether a record without an id is a bad one.
    fn needs_ids(&self) -> bool {
        true
    }

    /// Whether the job has no use for a chunk's records, which are then not even checked.
    fn skips(&self, _input: &InputInfo, _chunk: &[u8]) -> bool {
        false
    }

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
        _input: &InputInfo,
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
    fn open(&mut self, input: &InputInfo) -> Result<(), Self::Error>;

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
