//! Lists of ids, one a line.

use std::{borrow::Cow, ops::Range};

use super::{
    plain_text::{PlainText, check_plain_id},
    visitor::Visitor,
};
use crate::{
    Scheme,
    bytes::{Offsets, is_blank},
    input::{
        chunk::Chunk,
        error::RecordError,
        info::InputInfo,
        record::{Body, Record},
        rows::{before_returns, ends_like_a_key},
    },
};

pub(super) fn read(
    chunk: &Chunk,
    input: &InputInfo,
    scheme: &Scheme,
    allow_scientific: bool,
    visitor: &mut impl Visitor,
) {
    let (bytes, line_break) = (chunk.bytes(), input.line_break);
    let text = PlainText::new(bytes, line_break);
    let has_tabs = memchr::memchr(b'\t', bytes).is_some();
    let mut line_breaks = Offsets::new(bytes, 0, [line_break]);
    let (mut start, mut line) = (0, chunk.first_line);
    while start < bytes.len() {
        let (end, next) = line_breaks.next().map_or((bytes.len(), bytes.len()), |at| (at, at + 1));
        if !is_blank(&bytes[start..end]) {
            let end = before_returns(bytes, start..end);
            let goes_on =
                match read_line(text, start..end, has_tabs, input, scheme, allow_scientific) {
                    Ok((id, key_at)) => visitor.record(
                        start..next,
                        &Record {
                            input,
                            line,
                            id: Some(id),
                            document_tag: 0,
                            body: Body::AfterId(key_at),
                        },
                    ),
                    Err(error) => visitor.either(start..next, line, Err(error)),
                };
            if !goes_on {
                return;
            }
        }
        (start, line) = (next, line + 1);
    }
}

/// The id, and where its key goes.
#[inline(always)]
fn read_line<'a>(
    text: PlainText<'a>,
    range: Range<usize>,
    has_tabs: bool,
    input: &InputInfo,
    scheme: &Scheme,
    allow_scientific: bool,
) -> Result<(&'a str, Option<usize>), RecordError> {
    let line = text.record(range.clone())?;
    if text.has_other_breaks && line.contains(['\r', '\n']) {
        return Err(RecordError::StrayLineBreak);
    }
    if has_tabs && let Some(id) = id_before_key(line, input, scheme)? {
        return Ok((id, None));
    }
    check_plain_id(line, allow_scientific)?;
    Ok((line, Some(range.end)))
}

/// The id of a line that was stamped before. An id can hold tabs too, so the key has to fit.
#[inline(never)]
fn id_before_key<'a>(
    line: &'a str,
    input: &InputInfo,
    scheme: &Scheme,
) -> Result<Option<&'a str>, RecordError> {
    let mut cells: Vec<&str> = line.rsplitn(scheme.key_fields().len() + 1, '\t').collect();
    cells.reverse();
    if let [id, values @ ..] = &cells[..] {
        let key = scheme.key(&input.storage.encoding.plain(Cow::Borrowed(id)));
        let found = values.iter().map(|value| value.parse().ok());
        if found.eq(key.values().iter().copied().map(Some)) {
            return Ok(Some(id));
        }
    }
    if ends_like_a_key(line.as_bytes()) { Err(RecordError::ForeignKey) } else { Ok(None) }
}
