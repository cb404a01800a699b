//! Finding a table's delimiter, header and id columns.

use super::{
    InputError, InputErrorKind, RecordError,
    table::{Rows, cell_text},
};
use crate::Scheme;

/// The delimiters that are detected.
pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";

/// How many rows with text in them are searched for the header.
const HEAD_ROWS: usize = 20;

pub(crate) const LISTED_COLUMNS: usize = 40;

#[derive(Debug)]
pub(crate) struct Header {
    pub delimiter: u8,
    pub names: Vec<String>,
    pub id_columns: Vec<usize>,
    /// The columns that the key's fields already have.
    pub key_columns: [Option<usize>; 2],
    pub line: u64,
    /// Where the header's text ends in the input.
    pub text_end: usize,
    /// Where its line break ends.
    pub end: usize,
}

pub(super) struct Search<'a> {
    pub name: &'a str,
    pub head: &'a [u8],
    pub is_all: bool,
    pub line_break: u8,
    pub delimiter: Option<u8>,
    /// The delimiter for a table of one column, which shows none.
    pub usual: u8,
    pub header_line: Option<u64>,
    pub scheme: &'a Scheme,
}

impl Search<'_> {
    /// The header, or nothing if it may be further down. It is the first row that names the id.
    pub fn header(&self) -> Result<Option<Header>, InputError> {
        if self.delimiter.is_some_and(|byte| {
            !matches!(byte, b'\t' | b' ') && !byte.is_ascii_punctuation() || b"\"-".contains(&byte)
        }) {
            return Err(self.error(None, InputErrorKind::Ambiguous("--delimiter must be a tab, a space, or punctuation other than a double quote or a minus sign")));
        }
        let others = DELIMITERS.into_iter().filter(|&delimiter| delimiter != self.usual);
        let delimiters: Vec<u8> = self
            .delimiter
            .map_or_else(|| [self.usual].into_iter().chain(others).collect(), |given| vec![given]);
        let tables: Vec<Vec<Header>> =
            delimiters.into_iter().map(|delimiter| self.first_rows(delimiter)).collect();
        let searched_all = self.is_all || tables.iter().any(|rows| rows.len() == HEAD_ROWS);
        let likeliest = tables
            .iter()
            .flatten()
            .rev()
            .max_by_key(|row| row.names.len())
            .map(|row| row.names.clone());

        let is_named = tables.iter().flatten().any(|row| self.names_the_id(row));
        let mut found: Vec<Header> =
            tables.into_iter().filter_map(|rows| self.header_among(rows)).collect();
        found.sort_by_key(|header| (header.line, header.names.len() == 1));
        if let [one, other, ..] = &found[..]
            && one.line == other.line
            && other.names.len() > 1
        {
            return Err(self.error(
                Some(one.line),
                InputErrorKind::Ambiguous(
                    "the header can be split in two ways; name the separator with --delimiter",
                ),
            ));
        }
        match found.into_iter().next() {
            Some(header) => self.complete(header).map(Some),
            None if !searched_all => Ok(None),
            None => {
                let mut present = likeliest.unwrap_or_default();
                let column =
                    self.wanted(&present).into_iter().find(|id| columns(&present, id).is_empty());
                let Some(column) = column.filter(|_| !is_named).map(str::to_owned) else {
                    return Err(self.error(None, InputErrorKind::Ambiguous("the lines above the header may be a title or data; name the header with --header-line")));
                };
                present.truncate(LISTED_COLUMNS);
                Err(self.error(None, InputErrorKind::MissingColumn { column, present }))
            }
        }
    }

    /// The first rows that have any text, each as if it were the header.
    fn first_rows(&self, delimiter: u8) -> Vec<Header> {
        // A title is free text, in which a quote means nothing.
        let above = self.header_line.map_or(0, |line| line.saturating_sub(1));
        let lines = self.head.split_inclusive(|&byte| byte == self.line_break);
        let start = lines.take(above as usize).map(<[u8]>::len).sum();
        let mut rows = Rows::new(self.head, start, 1 + above, delimiter, self.line_break);
        let mut found = Vec::new();
        while found.len() < self.header_line.map_or(HEAD_ROWS, |_| 1)
            && let Some(row) = rows.next_row()
            && !row.is_unclosed
        {
            let cells = (0..row.cell_count())
                .map(|column| String::from_utf8_lossy(&self.head[row.cell(column)]));
            let names: Vec<String> =
                cells.map(|cell| cell_text(&cell).map_or(cell.to_string(), String::from)).collect();
            if filled(&names) > 0 {
                let (line, text_end, end) = (row.line, row.text_end(), row.span.end);
                found.push(Header {
                    delimiter,
                    names,
                    id_columns: Vec::new(),
                    key_columns: [None; 2],
                    line,
                    text_end,
                    end,
                });
            }
        }
        found
    }

    /// A cell of data can read `id` too, so the rows above must look like a title and not like
    /// rows of the table. Otherwise they would be passed over in silence.
    fn header_among(&self, mut rows: Vec<Header>) -> Option<Header> {
        let index = rows.iter().position(|row| self.names_the_id(row))?;
        let header = rows.swap_remove(index);
        let is_title = |row: &Header| {
            let cells = filled(&row.names);
            cells < filled(&header.names) && (cells == 1 || row.names.len() < header.names.len())
        };
        rows[..index].iter().all(is_title).then_some(header)
    }

    fn names_the_id(&self, row: &Header) -> bool {
        self.wanted(&row.names).iter().all(|id| !columns(&row.names, id).is_empty())
    }

    fn wanted<'a>(&'a self, names: &[String]) -> Vec<&'a str> {
        match self.scheme.id_fields() {
            [] if columns(names, "_id").is_empty() => vec!["id"],
            [] => vec!["_id"],
            fields => fields.iter().map(String::as_str).collect(),
        }
    }

    fn complete(&self, mut header: Header) -> Result<Header, InputError> {
        if let Err(invalid) = str::from_utf8(&self.head[..header.end]) {
            let line =
                1 + crate::bytes::count(self.line_break, &self.head[..invalid.valid_up_to()]);
            return Err(self.error(Some(line), InputErrorKind::Derailed(RecordError::InvalidUtf8)));
        }
        let only = |name: &str, columns: Vec<usize>| match columns[..] {
            [_, _, ..] => Err(self.error(
                Some(header.line),
                InputErrorKind::Derailed(RecordError::PresentTwice(name.to_owned())),
            )),
            _ => Ok(columns.first().copied()),
        };
        for id in self.wanted(&header.names) {
            header.id_columns.extend(only(id, columns(&header.names, id))?);
        }
        for (column, field) in header.key_columns.iter_mut().zip(self.scheme.key_fields()) {
            *column = only(field, matching(&header.names, |name| name == field))?;
            if column.is_some_and(|column| header.id_columns.contains(&column)) {
                return Err(self.error(
                    Some(header.line),
                    InputErrorKind::Ambiguous(
                        "the key would overwrite the id column; choose another --field",
                    ),
                ));
            }
        }
        Ok(header)
    }

    fn error(&self, line: Option<u64>, kind: InputErrorKind) -> InputError {
        InputError::new(self.name, line, kind)
    }
}

fn filled(names: &[String]) -> usize {
    names.iter().filter(|name| !name.trim().is_empty()).count()
}

/// The columns named exactly `wanted` or, with none, those that differ only in case and spaces.
fn columns(names: &[String], wanted: &str) -> Vec<usize> {
    let exact = matching(names, |name| name == wanted);
    if !exact.is_empty() {
        return exact;
    }
    let wanted = wanted.trim().to_lowercase();
    matching(names, |name| name.trim().to_lowercase() == wanted)
}

fn matching(names: &[String], matches: impl Fn(&str) -> bool) -> Vec<usize> {
    (0..names.len()).filter(|&column| matches(&names[column])).collect()
}
