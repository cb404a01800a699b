//! Finding a table's delimiter and header, and what each column is for.

use std::borrow::Cow;

use foldhash::HashSet;

use super::head::Head;
use crate::{
    bytes,
    input::{
        error::{InputError, InputErrorKind, LISTED_NAMES, RecordError},
        format::Format,
        info::{ColumnRole, Header},
        options::Settings,
        rows::{Rows, cell_text},
    },
};

/// The delimiters that are detected.
pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";

/// How many rows with text in them are searched for the header.
const HEAD_ROWS: usize = 20;

/// What a search says about a hit, as in the tables that Kibana and OpenSearch Dashboards save.
const HIT_COLUMNS: [&str; 5] = ["_score", "_ignored", "_version", "_seq_no", "_primary_term"];

/// A row near the top, read as if it were the header.
struct Candidate {
    header: Header,
    /// Whether it goes on past the end of the head.
    is_cut_off: bool,
    /// Whether it is one cell only because another delimiter is the table's.
    is_unsplit: bool,
}

pub(super) struct HeaderSearch<'a> {
    head: Head<'a>,
    line_break: u8,
    settings: &'a Settings<'a>,
    /// Those to try. The first is for a table of one column, which shows none.
    delimiters: Vec<u8>,
}

impl<'a> HeaderSearch<'a> {
    pub fn new(head: Head<'a>, line_break: u8, format: Format, settings: &'a Settings<'a>) -> Self {
        let usual = if format == Format::Tsv { b'\t' } else { b',' };
        let mut delimiters = vec![settings.hints.delimiter.unwrap_or(usual)];
        if settings.hints.delimiter.is_none() && settings.hints.format != Some(Format::Tsv) {
            delimiters.extend(DELIMITERS.into_iter().filter(|&other| other != usual));
        }
        Self { head, line_break, settings, delimiters }
    }

    /// The header, or nothing if it may be further down. It is the first row that names the id.
    pub fn find(&self) -> Result<Option<Header>, InputError> {
        if !self.delimiters.iter().all(|&byte| can_be_delimiter(byte)) {
            return Err(self.error(None, InputErrorKind::BadDelimiter));
        }
        let tables: Vec<Vec<Candidate>> =
            self.delimiters.iter().map(|&delimiter| self.first_rows(delimiter)).collect();
        let mut found: Vec<&Candidate> = tables
            .iter()
            .filter_map(|rows| header_among(rows, |row| self.names_the_id(row)))
            .collect();
        found.sort_by_key(|row| (row.header.line, row.header.names.len() == 1));
        if let [one, other, ..] = found[..]
            && one.header.line == other.header.line
            && other.header.names.len() > 1
        {
            return Err(self.error(Some(one.header.line), InputErrorKind::AmbiguousDelimiter));
        }
        if let Some(row) = found.first() {
            return self.complete(row).map(Some);
        }
        if !self.head.is_final && tables.iter().all(|rows| rows.len() < HEAD_ROWS) {
            return Ok(None);
        }
        if !self.settings.needs_ids
            && let Some(row) = widest_header(&tables)
        {
            return self.complete(row).map(Some);
        }
        Err(self.why_none(&tables))
    }

    fn why_none(&self, tables: &[Vec<Candidate>]) -> InputError {
        let rows = || tables.iter().flatten();
        let likeliest = rows().rev().max_by_key(|row| row.header.names.len());
        let is_first = |row: &Candidate| rows().all(|other| other.header.line >= row.header.line);
        if likeliest
            .is_some_and(|row| row.is_cut_off && row.header.names.len() > 1 && is_first(row))
        {
            return self.error(None, InputErrorKind::HeaderTooLong);
        }
        let names = likeliest.map_or(&[][..], |row| &row.header.names);
        let missing = self.id_names(names).into_iter().find(|id| columns(names, id).is_empty());
        match missing {
            Some(column) if !rows().any(|row| self.names_the_id(row)) => {
                let present = names.iter().take(LISTED_NAMES).cloned().collect();
                self.error(None, InputErrorKind::MissingColumn { column, present })
            }
            _ => self.error(None, InputErrorKind::AmbiguousHeader),
        }
    }

    /// The first rows that have any text.
    fn first_rows(&self, delimiter: u8) -> Vec<Candidate> {
        let (bytes, header_line) = (self.head.bytes, self.settings.hints.header_line);
        // A title is free text, in which a quote means nothing.
        let above = header_line.map_or(0, |line| line.saturating_sub(1));
        let lines = bytes.split_inclusive(|&byte| byte == self.line_break);
        let start = lines.take(above as usize).map(<[u8]>::len).sum();
        let mut rows = Rows::new(bytes, start, 1 + above, delimiter, self.line_break);
        let mut found = Vec::new();
        while found.len() < header_line.map_or(HEAD_ROWS, |_| 1)
            && let Some(row) = rows.next_row()
            && (!row.is_unclosed || self.head.is_cut_off)
        {
            let name = |column| {
                let cell = String::from_utf8_lossy(&bytes[row.cell(column)]);
                let text = cell_text(&cell).unwrap_or(Cow::Borrowed(&cell));
                self.head.encoding.plain(text).into_owned()
            };
            let names: Vec<String> = (0..row.cell_count()).map(name).collect();
            if filled(&names) == 0 {
                continue;
            }
            let text = &bytes[row.span.clone()];
            found.push(Candidate {
                is_cut_off: self.head.is_cut_off && row.span.end == bytes.len(),
                is_unsplit: names.len() == 1
                    && !text.starts_with(b"\"")
                    && self.delimiters.iter().any(|other| text.contains(other)),
                header: Header {
                    delimiter,
                    names,
                    roles: Vec::new(),
                    id_columns: Vec::new(),
                    key_columns: [None; 2],
                    has_marks: false,
                    line: row.line,
                    text_end: row.text_end(),
                    end: row.span.end,
                },
            });
        }
        found
    }

    fn names_the_id(&self, row: &Candidate) -> bool {
        let names = &row.header.names;
        !row.is_unsplit && self.id_names(names).iter().all(|id| !columns(names, id).is_empty())
    }

    /// The names of the id columns, in a header that has these names.
    fn id_names(&self, names: &[String]) -> Vec<String> {
        let has = |name: &str| !columns(names, name).is_empty();
        match self.settings.scheme.id_fields() {
            [] if has("_id") => vec!["_id".to_owned()],
            [] => vec!["id".to_owned()],
            // A list of fields is usually split at its commas, but a column's name may hold some.
            fields if !fields.iter().all(|field| has(field)) && has(&fields.join(",")) => {
                vec![fields.join(",")]
            }
            fields => fields.to_vec(),
        }
    }

    /// Checks the header, and works out what its columns are for.
    fn complete(&self, row: &Candidate) -> Result<Header, InputError> {
        let (bytes, mut header) = (self.head.bytes, row.header.clone());
        if row.is_cut_off {
            return Err(self.error(None, InputErrorKind::HeaderTooLong));
        }
        if let Err(invalid) = str::from_utf8(&bytes[..header.end]) {
            let line = 1 + bytes::count(self.line_break, &bytes[..invalid.valid_up_to()]);
            let kind = InputErrorKind::Unrecoverable(RecordError::InvalidUtf8);
            return Err(self.error(Some(line), kind));
        }
        let only = |name: &str, columns: Vec<usize>| {
            if columns.len() > 1 {
                let twice = RecordError::PresentTwice(name.to_owned());
                return Err(self.error(Some(header.line), InputErrorKind::Unrecoverable(twice)));
            }
            Ok(columns.first().copied())
        };
        if self.settings.needs_ids {
            for id in self.id_names(&header.names) {
                header.id_columns.extend(only(&id, columns(&header.names, &id))?);
            }
        }
        for (column, field) in header.key_columns.iter_mut().zip(self.settings.scheme.key_fields())
        {
            *column = only(field, matching(&header.names, |name| name == field))?;
            if column.is_some_and(|column| header.id_columns.contains(&column)) {
                return Err(self.error(Some(header.line), InputErrorKind::KeyOverwritesId));
            }
        }
        header.roles = roles(&header);
        Ok(header)
    }

    fn error(&self, line: Option<u64>, kind: InputErrorKind) -> InputError {
        InputError::new(self.head.name, line, kind)
    }
}

fn can_be_delimiter(byte: u8) -> bool {
    matches!(byte, b'\t' | b' ') || byte.is_ascii_punctuation() && !b"\"-".contains(&byte)
}

/// The first row that `is_header`. A cell of data can read `id` too, so the rows above must look
/// like a title and not like rows of the table. Otherwise they would be passed over in silence.
fn header_among(rows: &[Candidate], is_header: impl Fn(&Candidate) -> bool) -> Option<&Candidate> {
    let index = rows.iter().position(is_header)?;
    let names = &rows[index].header.names;
    let is_title = |row: &Candidate| {
        let cells = filled(&row.header.names);
        cells < filled(names) && (cells == 1 || row.header.names.len() < names.len())
    };
    rows[..index].iter().all(is_title).then_some(&rows[index])
}

/// With no id to look for, the header is the first row that is as wide as the last and is no
/// title, under the delimiter that gives the most columns.
fn widest_header(tables: &[Vec<Candidate>]) -> Option<&Candidate> {
    let headers = tables.iter().filter_map(|rows| {
        let width = rows.iter().rfind(|row| !row.is_cut_off).or(rows.last())?.header.names.len();
        header_among(rows, |Candidate { header, .. }| {
            // A title fills only the first cell, which pandas leaves empty.
            let is_title = width > 1 && filled(&header.names[1..]) == 0;
            header.names.len() >= width && !is_title
        })
    });
    headers.rev().max_by_key(|row| row.header.names.len())
}

fn roles(header: &Header) -> Vec<ColumnRole> {
    let names: HashSet<&str> = header.names.iter().map(String::as_str).collect();
    let is_of_hits = names.contains("_id") && names.contains("_index");
    let is_subfield =
        |name: &str| name.strip_suffix(".keyword").is_some_and(|field| names.contains(field));
    let role = |(column, name): (usize, &String)| match name.as_str() {
        _ if header.key_columns.contains(&Some(column)) => ColumnRole::Key,
        "_id" => ColumnRole::Id,
        "_index" => ColumnRole::Index,
        "_routing" => ColumnRole::Routing,
        name if name.trim().is_empty() || HIT_COLUMNS.contains(&name) => ColumnRole::LeftOut,
        name if is_of_hits && (name == "_type" || is_subfield(name)) => ColumnRole::LeftOut,
        _ => ColumnRole::Field,
    };
    header.names.iter().enumerate().map(role).collect()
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
