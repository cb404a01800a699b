//! What can be wrong with an input, and with one record of it.

use std::{fmt, io};

use super::{Encoding, MAX_NESTING, MAX_RECORD_BYTES};
use crate::{
    json::{Expected, Fault},
    key::IdError,
    text::{counted, grouped, listed, quoted},
};

/// Why one record cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RecordError {
    /// Malformed JSON.
    #[error("invalid JSON: expected {expected} {place}")]
    Syntax {
        /// What the grammar allows there.
        expected: &'static str,
        /// The place, described by the text around it.
        place: String,
    },
    /// A record past [`MAX_RECORD_BYTES`].
    #[error("the record is longer than the limit of {} bytes; look for a quote or bracket left open, or check --format", grouped(MAX_RECORD_BYTES as u64))]
    TooLong,
    /// Nesting past [`MAX_NESTING`].
    #[error("arrays and objects nest more than {MAX_NESTING} deep, which is the limit")]
    TooDeep,
    /// Bytes that are not UTF-8.
    #[error(
        "invalid UTF-8; if the text is in another encoding, name it, as in --encoding windows-1252"
    )]
    InvalidUtf8,
    /// A zero byte in a table or a list.
    #[error("a zero byte, which text does not have; the file is damaged or binary")]
    ZeroByte,
    /// A byte-order mark at the start of a later record.
    #[error("a byte-order mark in the middle, as when files are joined; give the files separately")]
    StrayByteOrderMark,
    /// A JSON value other than an object where a document belongs.
    #[error("the document is not a JSON object")]
    NotAnObject,
    /// The id field is absent.
    #[error("no id field {}; {}; name the id with --id", quoted(.field), listed("fields", .present))]
    MissingId {
        /// The field looked for.
        field: String,
        /// The first of the fields that the document has.
        present: Vec<String>,
    },
    /// The id field holds something that cannot be an id.
    #[error("the id field {} {cause}; an id is a non-empty string or an integer", quoted(.field))]
    BadId {
        /// The field.
        field: String,
        /// What it holds.
        cause: IdError,
    },
    /// The id field, the key's field or a part of the envelope occurs more than once.
    #[error("the field {} is present twice; remove one", quoted(.0))]
    PresentTwice(String),
    /// The key's field holds another value than the key.
    #[error("the field {} already holds {}, but the key is {key}; --restamp overwrites it, --field picks another name", quoted(.field), quoted(.found))]
    KeyDiffers {
        /// The field.
        field: String,
        /// Its text.
        found: String,
        /// The value that belongs there.
        key: i64,
    },
    /// A line of a list ends in a tab and a long integer that is not its key.
    #[error(
        "the line ends in what looks like a key made another way; remove that column, or give the --hash and --key that made it"
    )]
    ForeignKey,
    /// An id such as `1.23E+15` in a table or a list.
    #[error("the id {} looks like a number that a spreadsheet has rounded; export it again as text, or pass --allow-scientific-ids if it really is the id", quoted(.0))]
    ScientificId(String),
    /// A row with more or fewer cells than the header.
    #[error(
        "the row has {} and the header has {expected}; look for a missing quote or a file that was cut short", counted(*.found as u64, "cell")
    )]
    Ragged {
        /// The row's cells.
        found: usize,
        /// The header's cells.
        expected: usize,
    },
    /// Text follows the closing quote of a cell, where that leaves the row or its id in doubt.
    #[error("text follows a cell's closing quote; a quote inside a quoted cell must be doubled")]
    StrayQuote,
    /// A table or list has a second kind of line break, outside any quotes.
    #[error(
        "a line break of another kind than the file's is inside this line; save the file with one kind, and quote any cell that holds one"
    )]
    StrayLineBreak,
    /// The input ends inside a quoted cell.
    #[error("a quoted cell is never closed; a quote is missing or the file was cut short")]
    UnclosedQuote,
    /// A row repeats the header.
    #[error("the header occurs again, as when files are joined; give the files separately")]
    RepeatedHeader,
    /// A line of a bulk file is not an action where one belongs.
    #[error("expected a bulk action: an object with one member, index, create, update or delete")]
    NotAnAction,
    /// A bulk action lacks its document line.
    #[error("the bulk action has no document line after it")]
    MissingDocument,
    /// A line of an export has no `_source`.
    #[error(
        "the hit has no _source to hold the key; if these are plain documents, pass --format json"
    )]
    MissingSource,
    /// The `doc` and `upsert` of an update have different ids.
    #[error("doc and upsert have different ids")]
    UpdateIdsDiffer,
    /// The place that it is going to cannot take it, for this reason.
    #[error("{0}")]
    Refused(String),
}

impl RecordError {
    /// Describes a fault in the record that is `bytes`, with `fault.at` counted from its start.
    pub(crate) fn syntax(bytes: &[u8], fault: Fault) -> Self {
        const CONTEXT: usize = 24;
        let (before, after) = bytes.split_at(fault.at.min(bytes.len()));
        if fault.expected == Expected::LessNesting {
            return Self::TooDeep;
        }
        if after.starts_with("\u{feff}".as_bytes()) {
            return Self::StrayByteOrderMark;
        }
        let shown = |bytes| quoted(&String::from_utf8_lossy(bytes));
        let place = if crate::bytes::is_blank(after) {
            let last = &before[before.len().saturating_sub(CONTEXT)..];
            format!(
                "after {}, but the text ends there; was it cut short?",
                shown(last.trim_ascii())
            )
        } else {
            format!("at {}", shown(after[..after.len().min(CONTEXT)].trim_ascii_end()))
        };
        Self::Syntax { expected: fault.expected.as_str(), place }
    }
}

/// Why an input could not be read, and where.
#[derive(Debug)]
#[non_exhaustive]
pub struct InputError {
    /// The input's name.
    pub input: String,
    /// The line, counted from 1, where there is one to blame.
    pub line: Option<u64>,
    /// The record, counted from 1, in forms where many can share a line.
    pub record: Option<u64>,
    /// What is wrong.
    pub kind: Box<InputErrorKind>,
}

impl InputError {
    pub(crate) fn new(input: &str, line: Option<u64>, kind: impl Into<InputErrorKind>) -> Self {
        Self { input: input.to_owned(), line, record: None, kind: Box::new(kind.into()) }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.input)?;
        if let Some(line) = self.line {
            write!(f, ", line {line}")?;
        }
        if let Some(record) = self.record {
            write!(f, " (record {record})")?;
        }
        write!(f, ": {}", self.kind)
    }
}

impl std::error::Error for InputError {}

/// What is wrong with an input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputErrorKind {
    /// One record is bad. [`Inputs::rejects`](super::Inputs::rejects) sets such records aside.
    #[error(transparent)]
    Record(#[from] RecordError),
    /// A record is so broken that there is no telling where the next one starts.
    #[error("{0} (reading cannot go on past this)")]
    Derailed(RecordError),
    /// The input cannot be opened or read.
    #[error("cannot read: {0}")]
    Read(io::Error),
    /// The input is a directory.
    #[error("this is a directory; name the files in it")]
    Directory,
    /// The compressed data is damaged or ends early.
    #[error("the {format} data is damaged or cut short ({cause}); fetch or write the file again")]
    Archive {
        /// `gzip` or `zstd`.
        format: &'static str,
        /// The decoder's complaint.
        cause: io::Error,
    },
    /// Bytes that the input's encoding does not have.
    #[error("the text is not valid {0}; it is cut short, or needs another --encoding")]
    Encoding(Encoding),
    /// Not text.
    #[error(
        "this is a binary file, not text, gzip or zstd; if it is UTF-16 with no byte-order mark, pass --encoding utf-16le or utf-16be"
    )]
    Binary,
    /// The form cannot be told from the text.
    #[error("{0}")]
    Ambiguous(&'static str),
    /// No row near the top of a table names the id column.
    #[error("no id column {}; {}; name the id with --id, the header with --header-line or the separator with --delimiter", quoted(.column), listed("columns", .present))]
    MissingColumn {
        /// The column looked for.
        column: String,
        /// The first of the columns in the likeliest header.
        present: Vec<String>,
    },
    /// A field that was to be given a type is not a column of the table.
    #[error("no column {} to map; {}; correct --map", quoted(.field), listed("columns", .present))]
    NoColumnToMap {
        /// The field.
        field: String,
        /// The first of the columns.
        present: Vec<String>,
    },
    /// The rejected records could not be written.
    #[error("cannot set the record aside: {0}")]
    Rejects(io::Error),
}
