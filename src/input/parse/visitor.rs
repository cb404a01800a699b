//! What the parsers call with each record that they find.

use std::ops::Range;

use crate::{
    bytes::Text,
    input::{error::RecordError, record::Record, rows::Row},
};

/// A record that cannot be used.
pub(in crate::input) struct BadRecord {
    pub span: Range<usize>,
    pub line: u64,
    pub error: RecordError,
    /// Whether the start of the next record is unknown.
    pub is_fatal: bool,
}

/// Takes what a parser finds in a chunk, in order.
pub(in crate::input) trait Visitor {
    /// Takes a record, which with its line break or the comma before it is `span`. Gives false
    /// to stop the parser.
    fn record(&mut self, span: Range<usize>, record: &Record<'_>) -> bool;

    /// As [`record`](Self::record), for a bad one.
    fn bad(&mut self, bad: BadRecord) -> bool;

    /// Takes a row of empty cells, which is no record.
    fn empty_row(&mut self, row: &Row<'_>, key_columns: [Option<usize>; 2]);

    /// Takes a record, or the reason why it is bad.
    #[inline(always)]
    fn either(
        &mut self,
        span: Range<usize>,
        line: u64,
        record: Result<Record<'_>, RecordError>,
    ) -> bool {
        match record {
            Ok(record) => self.record(span, &record),
            Err(error) => self.bad(BadRecord { span, line, error, is_fatal: false }),
        }
    }
}

/// The text at `range`, or why it is none.
#[inline(always)]
pub(super) fn text_at(text: Text<'_>, range: Range<usize>) -> Result<&str, RecordError> {
    match text.get(range) {
        Some(text) => Ok(text),
        None => Err(RecordError::InvalidUtf8),
    }
}
