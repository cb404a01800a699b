//! A record as the parsers hand it on.

use std::ops::Range;

use super::{Object, RecordError, Row};
use crate::bytes::Text;

/// A good record. Its ranges are offsets into the chunk.
pub(crate) struct Record<'a> {
    pub line: u64,
    /// The identity. A bulk operation that writes no document has none.
    pub id: Option<&'a str>,
    /// For a bulk operation with an `_id`, a tag for its `_index` and `_id`, and otherwise zero.
    /// Records that agree in id and tag are versions of one document, and not a repeated id.
    pub document_tag: u64,
    pub body: Body<'a>,
}

/// Where a record's key belongs.
pub(crate) enum Body<'a> {
    /// In each of these: a document, or the `doc` and `upsert` of an update, in the order of the text.
    Objects(&'a [Object]),
    /// In columns: those given, where the header has them already, or else new ones.
    Row(&'a Row<'a>, [Option<usize>; 2]),
    /// After the id of a list, which ends here. Nowhere if the line has its key.
    AfterId(Option<usize>),
}

/// A record that cannot be used.
pub(super) struct BadRecord {
    pub span: Range<usize>,
    pub line: u64,
    pub error: RecordError,
    /// Whether the start of the next record is unknown.
    pub derails: bool,
}

/// Takes what a parser finds in a chunk, in order.
pub(super) trait Visitor {
    /// Takes a record, which with its line break or the comma before it is `span`. Gives false
    /// to stop the parser.
    fn record(&mut self, span: Range<usize>, record: &Record<'_>) -> bool;

    /// As [`record`](Self::record), for a bad one.
    fn bad(&mut self, bad: BadRecord) -> bool;

    /// Takes a row of empty cells, which is no record.
    fn empty_row(&mut self, row: &Row<'_>, key_columns: [Option<usize>; 2]);

    #[inline(always)]
    fn either(
        &mut self,
        span: Range<usize>,
        line: u64,
        record: Result<Record<'_>, RecordError>,
    ) -> bool {
        match record {
            Ok(record) => self.record(span, &record),
            Err(error) => self.bad(BadRecord { span, line, error, derails: false }),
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

/// The records of a table or a list. Unlike in JSON, nothing else there would refuse a zero byte.
#[derive(Clone, Copy)]
pub(super) struct PlainText<'a> {
    pub text: Text<'a>,
    has_zeros: bool,
    /// Whether any line break is not of the file's kind. Other programs may end a record there.
    pub has_other_breaks: bool,
}

impl<'a> PlainText<'a> {
    pub fn new(bytes: &'a [u8], line_break: u8) -> Self {
        let has_other_breaks = match line_break {
            b'\r' => memchr::memchr(b'\n', bytes).is_some(),
            _ => memchr::memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) != Some(&b'\n')),
        };
        let has_zeros = memchr::memchr(0, bytes).is_some();
        Self { text: Text::new(bytes), has_zeros, has_other_breaks }
    }

    #[inline(always)]
    pub fn record(&self, range: Range<usize>) -> Result<&'a str, RecordError> {
        if self.has_zeros && self.text.bytes[range.clone()].contains(&0) {
            return Err(RecordError::ZeroByte);
        }
        text_at(self.text, range)
    }
}

/// Where a line's text ends. A program that writes CRLF through Windows' text mode leaves two CRs.
#[inline(always)]
pub(super) fn before_returns(bytes: &[u8], mut line: Range<usize>) -> usize {
    while line.end > line.start && bytes[line.end - 1] == b'\r' {
        line.end -= 1;
    }
    line.end
}

/// Refuses the ids, in a table or a list, that show signs of damage.
#[inline(always)]
pub(super) fn check_plain_id(id: &str, allow_scientific: bool) -> Result<(), RecordError> {
    match id.as_bytes() {
        [0xef, 0xbb, 0xbf, ..] => Err(RecordError::StrayByteOrderMark),
        [.., b'+', _, _] | [.., b'+', _, _, _] if !allow_scientific && is_scientific(id) => {
            Err(RecordError::ScientificId(id.to_owned()))
        }
        _ => Ok(()),
    }
}

/// `1.23E+15`, `1,23E+15`, `1E+15` or `1.23e+15`.
fn is_scientific(id: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let Some((number, exponent)) = id.split_once('+') else { return false };
    let Some(number) = number.trim_start_matches('-').strip_suffix(['E', 'e']) else {
        return false;
    };
    let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, "0"));
    whole.len() == 1 && [whole, fraction, exponent].into_iter().all(is_digits)
}
