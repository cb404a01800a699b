//! Splitting CSV and TSV into rows and cells.
//!
//! Stamping keeps every cell's text and quoting, so it needs the place of each cell, which CSV
//! libraries do not give. The tests hold this against the `csv` crate.

use std::{borrow::Cow, ops::Range};

use crate::bytes::{BLOCK, Block};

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

/// Where one row and its cells are in the text.
pub(crate) struct Row<'a> {
    /// The row with its line break.
    pub span: Range<usize>,
    pub line: u64,
    pub delimiter: u8,
    cell_ends: &'a [usize],
    pub(super) is_unclosed: bool,
    pub(super) has_line_breaks: bool,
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

/// The rows of a text, found 64 bytes at a time.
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
pub(super) fn cell_text(cell: &str) -> Option<Cow<'_, str>> {
    let Some(quoted) = cell.strip_prefix('"') else { return Some(cell.into()) };
    let inner = quoted.strip_suffix('"')?;
    if !inner.contains('"') {
        return Some(inner.into());
    }
    inner.split("\"\"").all(|part| !part.contains('"')).then(|| inner.replace("\"\"", "\"").into())
}

/// Where a line's text ends. A program that writes CRLF through Windows' text mode leaves two CRs.
#[inline(always)]
pub(super) fn before_returns(bytes: &[u8], mut line: Range<usize>) -> usize {
    while line.end > line.start && bytes[line.end - 1] == b'\r' {
        line.end -= 1;
    }
    line.end
}

/// Whether the line ends in a tab and an integer as long as nearly every key is.
pub(super) fn ends_like_a_key(line: &[u8]) -> bool {
    let digits = line.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    (7..=16).contains(&digits)
        && matches!(line[..line.len() - digits], [.., b'\t'] | [.., b'\t', b'-'])
}
