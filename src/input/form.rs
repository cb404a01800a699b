//! All that is decided about an input before its records are read.

use super::{Encoding, decode::Storage, header::Header};

/// How JSON values are set apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Framing {
    Lines,
    Array,
    /// One after another, laid out in any way.
    Sequence,
}

#[derive(Debug)]
pub(crate) enum Shape {
    Documents(Framing),
    /// Documents in the `_source` of a hit.
    Hits(Framing),
    Bulk,
    Table(Header),
    List,
}

#[derive(Debug)]
pub(crate) struct Form {
    /// The input's name.
    pub name: String,
    pub storage: Storage,
    pub shape: Shape,
    /// The byte that ends a line: a line feed, or the carriage return of old Mac files.
    pub line_break: u8,
    /// The text before the first record: a table's title and header, or an array's `[`.
    pub preamble: Vec<u8>,
    pub id_fields: Vec<String>,
}

impl Shape {
    pub fn framing(&self) -> Framing {
        match *self {
            Self::Documents(framing) | Self::Hits(framing) => framing,
            Self::Bulk | Self::Table(_) | Self::List => Framing::Lines,
        }
    }

    /// The shape in words. Two inputs that can share an output have the same.
    pub fn name(&self) -> String {
        let name = match self {
            Self::Documents(Framing::Lines) => "NDJSON",
            Self::Documents(Framing::Array) => "a JSON array",
            Self::Documents(Framing::Sequence) => "concatenated JSON",
            Self::Hits(Framing::Lines) => "export lines",
            Self::Hits(Framing::Array) => "an array of hits",
            Self::Hits(Framing::Sequence) => "concatenated hits",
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

impl Form {
    pub fn describe(&self) -> String {
        let mut words = self.shape.name();
        if let Shape::Table(Header { line: line @ 2.., .. }) = self.shape {
            words += &format!(" with its header on line {line}");
        }
        if self.storage.encoding != Encoding::UTF_8 {
            words += &format!(", {}", self.storage.encoding);
        }
        words.extend(self.storage.compression.map(|compression| format!(", {compression}")));
        words
    }
}
