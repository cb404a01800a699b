//! All that is decided about an input before its records are read.

use std::borrow::Cow;

use super::{
    encoding::{Encoding, Storage},
    rows::cell_text,
};
use crate::{key::push_identity_part, spreadsheet};

/// How JSON values are set apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum JsonLayout {
    Lines,
    Array,
    /// One after another, laid out in any way.
    Concatenated,
}

/// What the records of an input are.
#[derive(Debug)]
pub(crate) enum RecordKind {
    Documents(JsonLayout),
    /// Documents in the `_source` of a hit.
    Hits(JsonLayout),
    /// The hits in a saved reply to a search.
    SearchReply,
    Bulk,
    Table(Header),
    List,
}

/// A table's header.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub delimiter: u8,
    pub names: Vec<String>,
    /// One for each name.
    pub roles: Vec<ColumnRole>,
    pub id_columns: Vec<usize>,
    /// The columns that the key's fields already have.
    pub key_columns: [Option<usize>; 2],
    /// Whether it is a table as `export` writes it, whose cells may be [marked](spreadsheet) as text.
    pub has_marks: bool,
    pub line: u64,
    /// Where the header's text ends in the input.
    pub text_end: usize,
    /// Where its line break ends.
    pub end: usize,
}

/// What a column is to the row's document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnRole {
    Field,
    /// One of the key's fields, which are numbers.
    Key,
    Id,
    Index,
    Routing,
    /// It has no name, or holds what a search said about the hit.
    LeftOut,
}

/// An input whose start has been read.
#[derive(Debug)]
pub(crate) struct InputInfo {
    /// The input's name.
    pub name: String,
    pub storage: Storage,
    pub kind: RecordKind,
    /// The byte that ends a line: a line feed, or the carriage return of old Mac files.
    pub line_break: u8,
    /// The text before the first record: a table's title and header, or all up to an array's `[`.
    pub preamble: Vec<u8>,
    pub id_fields: Vec<String>,
    /// The name that ids are made from, for the records that have no `_id`.
    pub id_name: Option<String>,
}

impl Header {
    /// Takes note of a table that `export` has written: it has a byte-order mark, and `_id` first.
    pub(super) fn detect_marks(&mut self, storage: Storage) {
        self.has_marks = storage.has_byte_order_mark && self.names[0] == "_id";
        for name in self.names.iter_mut().filter(|_| self.has_marks) {
            *name = spreadsheet::unmarked(std::mem::take(name).into()).into_owned();
        }
    }

    /// A cell's text without its quoting and its mark, unless something follows the closing quote.
    #[inline(always)]
    pub(super) fn cell_text<'a>(&self, cell: &'a str) -> Option<Cow<'a, str>> {
        let text = cell_text(cell)?;
        Some(if self.has_marks { spreadsheet::unmarked(text) } else { text })
    }

    /// The number and name of each column that has this role.
    pub fn columns(&self, role: ColumnRole) -> impl Iterator<Item = (usize, &str)> {
        let names = self.names.iter().map(String::as_str).enumerate();
        names.filter(move |&(column, _)| self.roles[column] == role)
    }
}

impl RecordKind {
    pub fn layout(&self) -> JsonLayout {
        match *self {
            Self::Documents(layout) | Self::Hits(layout) => layout,
            Self::SearchReply => JsonLayout::Array,
            Self::Bulk | Self::Table(_) | Self::List => JsonLayout::Lines,
        }
    }

    /// The kind in words. Two inputs that can share an output have the same.
    pub fn name(&self) -> String {
        let name = match self {
            Self::Documents(JsonLayout::Lines) => "NDJSON",
            Self::Documents(JsonLayout::Array) => "a JSON array",
            Self::Documents(JsonLayout::Concatenated) => "concatenated JSON",
            Self::Hits(JsonLayout::Lines) => "export lines",
            Self::Hits(JsonLayout::Array) => "an array of hits",
            Self::Hits(JsonLayout::Concatenated) => "concatenated hits",
            Self::SearchReply => "a search reply",
            Self::Bulk => "a bulk file",
            Self::List => "a list of ids",
            Self::Table(header) => match header.delimiter {
                b',' => "CSV",
                b'\t' => "TSV",
                other => return format!("CSV separated by {:?}", char::from(other)),
            },
        };
        name.to_owned()
    }
}

impl InputInfo {
    /// What must stand before some of the records for them to be read again: a table's title and
    /// header.
    pub fn header_text(&self) -> &[u8] {
        if let RecordKind::Table(_) = self.kind { &self.preamble } else { &[] }
    }

    /// A record's own text. Where records can share a line, its span starts with what separates it
    /// from the one before.
    pub fn record_text<'a>(&self, span: &'a [u8]) -> &'a [u8] {
        if self.kind.layout() == JsonLayout::Lines {
            return span;
        }
        let text = span.trim_ascii_start();
        text.strip_prefix(b",").unwrap_or(text).trim_ascii_start()
    }

    /// An identity without the decoder's annotations. The parts of a composite one each start
    /// with their length, which changes too.
    pub(super) fn plain_identity<'a>(&self, identity: &'a str) -> Cow<'a, str> {
        let encoding = self.storage.encoding;
        if self.id_fields.len() < 2 {
            return encoding.plain(identity.into());
        }
        let (mut plain, mut rest) = (String::new(), identity);
        while let Some((length, after)) = rest.split_once(':')
            && let Ok(length) = length.parse()
            && let Some((part, after)) = after.split_at_checked(length)
        {
            push_identity_part(&mut plain, &encoding.plain(part.into()));
            rest = after;
        }
        plain.into()
    }

    /// The format, the encoding and the compression, in words.
    pub fn describe(&self) -> String {
        let mut words = self.kind.name();
        if let RecordKind::Table(Header { line: line @ 2.., .. }) = self.kind {
            words += &format!(" with its header on line {line}");
        }
        if self.storage.encoding != Encoding::UTF_8 {
            words += &format!(", {}", self.storage.encoding);
        }
        words.extend(self.storage.compression.map(|compression| format!(", {compression}")));
        words
    }
}
