//! Rows of CSV and TSV.
//!
//! Stamping keeps every cell's text and quoting, so it needs the place of each cell, which CSV
//! libraries do not give. The tests hold this against the `csv` crate.

use std::{borrow::Cow, ops::Range};

use super::{
    Body, Record, RecordError,
    header::Header,
    record::{BadRecord, PlainText, Visitor, before_returns, check_plain_id, text_at},
    source::Chunk,
};
use crate::{
    bytes::{BLOCK, Block, is_blank},
    key::{IdError, push_identity_part},
};

/// Whether the text is inside a quoted cell.
pub(super) struct Quoting {
    delimiter: u8,
    line_break: u8,
    pub inside: bool,
    /// The offset after the last closing quote.
    closed_at: usize,
}

impl Quoting {
    pub fn new(delimiter: u8, line_break: u8) -> Self {
        Self { delimiter, line_break, inside: false, closed_at: 0 }
    }

    /// A quote opens only at the start of a cell, so `5" disk` is plain text. A doubled quote
    /// closes and opens again.
    #[inline(always)]
    pub fn pass_quote(&mut self, bytes: &[u8], at: usize) {
        if self.inside {
            (self.inside, self.closed_at) = (false, at + 1);
        } else {
            self.inside = at == self.closed_at
                || bytes[at - 1] == self.delimiter
                || bytes[at - 1] == self.line_break;
        }
    }
}

pub(crate) struct Row<'a> {
    /// The row with its line break.
    pub span: Range<usize>,
    pub line: u64,
    pub delimiter: u8,
    cell_ends: &'a [usize],
    pub(super) is_unclosed: bool,
    has_line_breaks: bool,
}

impl Row<'_> {
    pub fn cell_count(&self) -> usize {
        self.cell_ends.len()
    }

    /// The cell with its quotes.
    pub fn cell(&self, column: usize) -> Range<usize> {
        column.checked_sub(1).map_or(self.span.start, |before| self.cell_ends[before] + 1)
            ..self.cell_ends[column]
    }

    /// The end of the last cell.
    pub fn text_end(&self) -> usize {
        self.cell_ends[self.cell_ends.len() - 1]
    }
}

/// Cells past this many are not told apart, so that a line of commas cannot fill memory.
const MOST_CELLS: usize = 1 << 20;

pub(super) struct Rows<'a> {
    bytes: &'a [u8],
    next_block: usize,
    /// A bit for each delimiter of the last block that is still to be passed.
    delimiters: u64,
    /// The same for quotes and line breaks.
    stops: u64,
    quoting: Quoting,
    start: usize,
    line: u64,
    /// It is kept longer than any row has needed.
    cell_ends: Vec<usize>,
}

impl<'a> Rows<'a> {
    pub fn new(bytes: &'a [u8], start: usize, line: u64, delimiter: u8, line_break: u8) -> Self {
        let (quoting, cell_ends) = (Quoting::new(delimiter, line_break), vec![0; 2 * BLOCK]);
        Self { bytes, next_block: start, delimiters: 0, stops: 0, quoting, start, line, cell_ends }
    }

    #[inline(always)]
    pub fn next_row(&mut self) -> Option<Row<'_>> {
        let (bytes, start, line) = (self.bytes, self.start, self.line);
        if start >= bytes.len() {
            return None;
        }
        let mut cells = 0;
        let end = loop {
            let before_stop = self.stops.wrapping_sub(1) & !self.stops;
            let outside = if self.quoting.inside { 0 } else { before_stop };
            cells = self.end_cells(cells, self.delimiters & outside);
            self.delimiters &= !before_stop;
            if self.stops == 0 {
                let Some(rest @ [_, ..]) = bytes.get(self.next_block..) else { break bytes.len() };
                let block = Block::load(rest);
                self.delimiters = block.any_of([self.quoting.delimiter]);
                self.stops = block.any_of([b'"', self.quoting.line_break]);
                self.next_block += BLOCK;
                continue;
            }
            let at = self.next_block - BLOCK + self.stops.trailing_zeros() as usize;
            self.stops &= self.stops - 1;
            if bytes[at] == b'"' {
                self.quoting.pass_quote(bytes, at);
            } else if self.quoting.inside {
                self.line += 1;
            } else {
                break at;
            }
        };
        let has_line_breaks = self.line > line;
        (self.start, self.line) = (bytes.len().min(end + 1), self.line + 1);
        self.cell_ends[cells] = before_returns(bytes, start..end);
        let (delimiter, is_unclosed) = (self.quoting.delimiter, self.quoting.inside);
        Some(Row {
            span: start..self.start,
            line,
            delimiter,
            cell_ends: &self.cell_ends[..=cells],
            is_unclosed,
            has_line_breaks,
        })
    }

    /// Ends a cell at each of these bits of the last block, and gives the new number of cells.
    /// Writing several whether or not they are there spares a branch that cannot be predicted.
    #[inline(always)]
    fn end_cells(&mut self, mut cells: usize, mut bits: u64) -> usize {
        const AT_ONCE: usize = 6;
        if self.cell_ends.len() < cells + 2 * BLOCK {
            self.cell_ends.resize(cells + 3 * BLOCK, 0);
        }
        let block = self.next_block.wrapping_sub(BLOCK);
        while bits != 0 {
            for end in &mut self.cell_ends[cells..][..AT_ONCE] {
                *end = block + bits.trailing_zeros() as usize;
                cells += usize::from(bits != 0);
                bits &= bits.wrapping_sub(1);
            }
        }
        cells.min(MOST_CELLS)
    }
}

/// A cell's text without its quoting, unless something follows the closing quote.
#[inline]
pub(crate) fn cell_text(cell: &str) -> Option<Cow<'_, str>> {
    let Some(quoted) = cell.strip_prefix('"') else { return Some(cell.into()) };
    let inner = quoted.strip_suffix('"')?;
    if !inner.contains('"') {
        return Some(inner.into());
    }
    inner.split("\"\"").all(|part| !part.contains('"')).then(|| inner.replace("\"\"", "\"").into())
}

pub(super) fn read(
    chunk: &Chunk,
    header: &Header,
    line_break: u8,
    allow_scientific: bool,
    visitor: &mut impl Visitor,
) {
    let (bytes, text) = (chunk.bytes(), PlainText::new(chunk.bytes(), line_break));
    let mut rows = Rows::new(bytes, 0, chunk.first_line, header.delimiter, line_break);
    let mut joined = String::new();
    while let Some(row) = rows.next_row() {
        let (span, line) = (row.span.clone(), row.line);
        if row.is_unclosed {
            visitor.bad(BadRecord { span, line, error: RecordError::UnclosedQuote, derails: true });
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
            line,
            id: Some(id),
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
    let cell = |column| match cell_text(text_at(text.text, row.cell(column))?) {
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
