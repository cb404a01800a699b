//! Documents and hits: in lines, in an array or a search reply, or one after another.

use std::ops::Range;

use super::{
    id_fields::IdSlots,
    visitor::{BadRecord, Visitor, text_at},
};
use crate::{
    bytes::{self, Text},
    input::{
        chunk::Chunk,
        error::RecordError,
        info::{InputInfo, JsonLayout, RecordKind},
        record::{Body, Object, Record},
    },
    json::{Expected, Member, Scanner, Selector, SyntaxError},
};

pub(in crate::input) struct JsonRecords<'i> {
    input: &'i InputInfo,
    layout: JsonLayout,
    selector: Selector,
    root: usize,
    /// The slot of a hit's `_source`.
    source: Option<usize>,
    document: IdSlots,
}

/// What reading one chunk reuses from record to record.
struct Scratch<'a> {
    text: Text<'a>,
    found: Vec<Member>,
    joined: String,
}

impl<'i> JsonRecords<'i> {
    pub fn new(input: &'i InputInfo, key_fields: &[String]) -> Self {
        let are_hits = !matches!(input.kind, RecordKind::Documents(_));
        let mut selector = Selector::default();
        let root = selector.root();
        let source = are_hits.then(|| selector.path(root, "_source"));
        let envelope_id = are_hits.then(|| selector.path(root, "_id"));
        let object = if are_hits { selector.inside(root, "_source") } else { root };
        let document =
            IdSlots::new(&mut selector, object, &input.id_fields, key_fields, envelope_id);
        Self { input, layout: input.kind.layout(), selector, root, source, document }
    }

    /// Gives where the records end, which in an array's last chunk is before its `]`.
    pub fn read(&self, chunk: &Chunk, visitor: &mut impl Visitor) -> usize {
        let mut scratch = Scratch {
            text: Text::new(chunk.bytes()),
            found: self.selector.members(),
            joined: String::new(),
        };
        if self.layout == JsonLayout::Lines {
            self.read_lines(chunk.first_line, &mut scratch, visitor);
            return chunk.bytes().len();
        }
        self.read_values(chunk, &mut scratch, visitor).unwrap_or_else(|(start, fault)| {
            let bytes = chunk.bytes();
            let line = chunk.first_line + bytes::count(b'\n', &bytes[..fault.at]);
            visitor.bad(BadRecord {
                span: start..start,
                line,
                error: RecordError::syntax(bytes, fault),
                is_fatal: true,
            });
            start
        })
    }

    fn read_lines(&self, mut line: u64, scratch: &mut Scratch<'_>, visitor: &mut impl Visitor) {
        let (text, mut start) = (scratch.text, 0);
        while start < text.bytes.len() {
            scratch.found.fill(Member::default());
            let (next, value) =
                scan_line(text, start, &self.selector, self.root, &mut scratch.found);
            let goes_on = match value {
                Ok(None) => true,
                Ok(Some(value)) => self.visit(start..next, value, line, scratch, visitor),
                Err(error) => visitor.either(start..next, line, Err(error)),
            };
            if !goes_on {
                return;
            }
            (start, line) = (next, line + 1);
        }
    }

    /// An error comes with the end of the last good record.
    fn read_values(
        &self,
        chunk: &Chunk,
        scratch: &mut Scratch<'_>,
        visitor: &mut impl Visitor,
    ) -> Result<usize, (usize, SyntaxError)> {
        let (bytes, in_array) = (chunk.bytes(), self.layout == JsonLayout::Array);
        let mut scanner = Scanner::new(bytes, true);
        let mut start = 0;
        loop {
            let mut at = scanner.space(start);
            let fault = |at, expected| Err((start, SyntaxError { at, expected }));
            match bytes.get(at) {
                None if in_array && chunk.is_last => return fault(at, Expected::CommaOrBracket),
                None => return Ok(at),
                Some(b']') if in_array => {
                    let checked = self.check_after_array(bytes, at);
                    return checked.map(|()| start).map_err(|fault| (start, fault));
                }
                _ if !in_array || chunk.is_first && start == 0 => {}
                Some(b',') => at = scanner.space(at + 1),
                Some(_) => return fault(at, Expected::CommaOrBracket),
            }
            let line = chunk.first_line + scanner.line_breaks;
            scratch.found.fill(Member::default());
            let end = scanner
                .scan(at, &self.selector, self.root, &mut scratch.found)
                .map_err(|fault| (start, fault))?;
            if !self.visit(start..end, at..end, line, scratch, visitor) {
                return Ok(start);
            }
            start = end;
        }
    }

    /// Checks the text after the `]` at `close`. There is none, or else the rest of a search reply.
    fn check_after_array(&self, bytes: &[u8], close: usize) -> Result<(), SyntaxError> {
        let opening = self.input.preamble.trim_ascii_start();
        let text = [opening, &bytes[close..]].concat();
        let in_chunk = |at: usize| at - opening.len() + close;
        let scanned = Scanner::new(&text, true).skip(0);
        let end = scanned.map_err(|fault| SyntaxError { at: in_chunk(fault.at), ..fault })?;
        let at = bytes::skip_space(bytes, in_chunk(end));
        if at < bytes.len() {
            return Err(SyntaxError { at, expected: Expected::End });
        }
        Ok(())
    }

    #[inline(always)]
    fn visit(
        &self,
        span: Range<usize>,
        value: Range<usize>,
        line: u64,
        scratch: &mut Scratch<'_>,
        visitor: &mut impl Visitor,
    ) -> bool {
        match self.document_at(value, scratch) {
            Ok((object, id)) => visitor.record(
                span,
                &Record {
                    input: self.input,
                    line,
                    id: Some(id).filter(|id| !id.is_empty()),
                    document_tag: 0,
                    body: Body::Objects(&[object]),
                },
            ),
            Err(error) => visitor.either(span, line, Err(error)),
        }
    }

    #[inline(always)]
    fn document_at<'a>(
        &self,
        value: Range<usize>,
        scratch: &'a mut Scratch<'_>,
    ) -> Result<(Object, &'a str), RecordError> {
        let Scratch { text, found, joined } = scratch;
        text_at(*text, value.clone())?;
        let range = match self.source.map(|slot| found[slot]) {
            None => value,
            Some(Member { count: 0, .. }) => return Err(RecordError::MissingSource),
            Some(source @ Member { count: 1, .. }) => source.range(),
            Some(_) => return Err(RecordError::PresentTwice("_source".to_owned())),
        };
        let object = self.document.object(text.bytes, range, found)?;
        let id = self.document.identity(*text, &object, found, joined)?;
        Ok((object, id))
    }
}

/// Scans the line that starts at `start`. Gives the start of the next, and this one's value
/// unless it is blank.
#[inline(always)]
pub(super) fn scan_line(
    text: Text<'_>,
    start: usize,
    selector: &Selector,
    root: usize,
    found: &mut [Member],
) -> (usize, Result<Option<Range<usize>>, RecordError>) {
    let bytes = text.bytes;
    let after_line_break =
        |at: usize| bytes.get(at).map_or(Some(at), |&byte| (byte == b'\n').then_some(at + 1));
    let mut scanner = Scanner::new(bytes, false);
    let at = scanner.space(start);
    if let Some(next) = after_line_break(at) {
        return (next, Ok(None));
    }
    let fault = match scanner.scan(at, selector, root, found) {
        Err(fault) => fault,
        Ok(end) => {
            let after = scanner.space(end);
            match after_line_break(after) {
                Some(next) => return (next, Ok(Some(at..end))),
                None => SyntaxError { at: after, expected: Expected::End },
            }
        }
    };
    let next = line_end(bytes, start);
    let syntax =
        || RecordError::syntax(&bytes[start..next], SyntaxError { at: fault.at - start, ..fault });
    (next, Err(text_at(text, start..next).err().unwrap_or_else(syntax)))
}

/// The offset after the line that `at` is in.
pub(super) fn line_end(bytes: &[u8], at: usize) -> usize {
    memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |length| at + length + 1)
}
