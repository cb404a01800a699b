//! The rows of a table as records.

use std::borrow::Cow;

use super::{
    plain_text::{PlainText, check_plain_id},
    visitor::{BadRecord, Visitor, text_at},
};
use crate::{
    bytes::is_blank,
    input::{
        chunk::Chunk,
        error::RecordError,
        info::{Header, InputInfo},
        record::{Body, Record},
        rows::{Row, Rows, cell_text},
    },
    key::{IdError, push_identity_part},
};

pub(super) fn read(
    chunk: &Chunk,
    input: &InputInfo,
    header: &Header,
    allow_scientific: bool,
    visitor: &mut impl Visitor,
) {
    let line_break = input.line_break;
    let (bytes, text) = (chunk.bytes(), PlainText::new(chunk.bytes(), line_break));
    let mut rows = Rows::new(bytes, 0, chunk.first_line, header.delimiter, line_break);
    let mut joined = String::new();
    while let Some(row) = rows.next_row() {
        let (span, line) = (row.span.clone(), row.line);
        if row.is_unclosed {
            visitor.bad(BadRecord {
                span,
                line,
                error: RecordError::UnclosedQuote,
                is_fatal: true,
            });
            return;
        }
        if (0..row.cell_count()).all(|column| is_empty(&bytes[row.cell(column)])) {
            if row.cell_count() == header.names.len() && row.cell_count() > 1 {
                visitor.empty_row(&row, header.key_columns);
            }
            continue;
        }
        let id = identity(text, &row, header, allow_scientific, &mut joined);
        let record = id.map(|id| Record {
            input,
            line,
            id: Some(id).filter(|id| !id.is_empty()),
            document_tag: 0,
            body: Body::Row(&row, header.key_columns),
        });
        if !visitor.either(span, line, record) {
            return;
        }
    }
}

fn is_empty(cell: &[u8]) -> bool {
    is_blank(cell) || cell == b"\"\""
}

/// Checks a row, and gives its identity, which without id columns is empty.
#[inline(always)]
fn identity<'a>(
    text: PlainText<'a>,
    row: &Row<'_>,
    header: &Header,
    allow_scientific: bool,
    joined: &'a mut String,
) -> Result<&'a str, RecordError> {
    let whole = text.record(row.span.clone())?;
    if whole.starts_with('\u{feff}') {
        return Err(RecordError::StrayByteOrderMark);
    }
    if text.has_other_breaks {
        for column in 0..row.cell_count() {
            let cell = text_at(text.text, row.cell(column))?;
            if cell.contains(['\r', '\n']) && !(cell.starts_with('"') && cell_text(cell).is_some())
            {
                return Err(RecordError::StrayLineBreak);
            }
        }
    }
    if row.cell_count() != header.names.len() {
        return Err(RecordError::Ragged { found: row.cell_count(), expected: header.names.len() });
    }
    let cell = |column| match header.cell_text(text_at(text.text, row.cell(column))?) {
        Some(text) => Ok(text),
        None => Err(RecordError::StrayQuote),
    };
    // Two stray quotes on different lines make one row of several, so such a row must be flawless.
    if row.has_line_breaks {
        (0..row.cell_count()).try_for_each(|column| cell(column).map(drop))?;
    }
    joined.clear();
    for &column in &header.id_columns {
        let part = cell(column)?;
        let name = &header.names[column];
        if part.is_empty() {
            return Err(RecordError::BadId { field: name.clone(), cause: IdError::Empty });
        }
        let repeats =
            |(column, name): (usize, &String)| cell(column).is_ok_and(|text| text == *name);
        if part == *name && header.names.len() > 1 && header.names.iter().enumerate().all(repeats) {
            return Err(RecordError::RepeatedHeader);
        }
        check_plain_id(&part, allow_scientific)?;
        match (part, header.id_columns.len()) {
            (Cow::Borrowed(only), 1) => return Ok(only),
            (only, 1) => joined.push_str(&only),
            (part, _) => push_identity_part(joined, &part),
        }
    }
    Ok(joined)
}
