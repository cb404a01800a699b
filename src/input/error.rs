//! What can be wrong with an input, and with one record of it.

use std::{fmt, io};

use super::encoding::Encoding;
use crate::{
    json::{Expected, MAX_NESTING, SyntaxError},
    key::IdError,
    text::{counted, grouped, listed, quoted},
};

/// The longest record that is read: 128 MiB. The servers take requests of up to 100 MiB.
pub const MAX_RECORD_BYTES: usize = 128 << 20;

/// How much of an input's start may be read to decide its format, and again to decide its id.
pub(super) const HEAD_BYTES: usize = 1 << 20;

/// The most fields or columns that a message lists.
pub(crate) const LISTED_NAMES: usize = 40;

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
    #[error("the record is longer than the limit of {} bytes; look for a quote or bracket left open", grouped(MAX_RECORD_BYTES as u64))]
    TooLong,
    /// Nesting past [`MAX_NESTING`].
    #[error("arrays and objects nest more than {MAX_NESTING} deep, which is the limit")]
    TooDeep,
    /// Bytes that are not UTF-8.
    #[error("invalid UTF-8")]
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
    #[error("no id field {}; {}", quoted(.field), listed("fields", .present))]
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
    #[error("the field {} already holds {}, but the key is {key}", quoted(.field), quoted(.found))]
    KeyDiffers {
        /// The field.
        field: String,
        /// Its text.
        found: String,
        /// The value that belongs there.
        key: i64,
    },
    /// A line of a list ends in a tab and a long integer that is not its key.
    #[error("the line ends in what looks like a key made another way")]
    ForeignKey,
    /// An id such as `1.23E+15` in a table or a list.
    #[error("the id {} looks like a number that a spreadsheet has rounded", quoted(.0))]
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
    #[error("the hit has no _source to hold the key")]
    MissingSource,
    /// The `doc` and `upsert` of an update have different ids.
    #[error("doc and upsert have different ids")]
    UpdateIdsDiffer,
    /// A routing that a server would not take.
    #[error("its routing is neither a string nor an integer")]
    BadRouting,
    /// The place that it is going to cannot take it, for this reason.
    #[error("{0}")]
    Refused(String),
}

impl RecordError {
    /// Describes an error in the record that is `bytes`, with `fault.at` counted from its start.
    pub(crate) fn syntax(bytes: &[u8], fault: SyntaxError) -> Self {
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
    Unrecoverable(RecordError),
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
    #[error("the text is not valid {0}; it is cut short, or in another encoding")]
    Encoding(Encoding),
    /// Not text.
    #[error("this is a binary file, not text, gzip or zstd")]
    Binary,
    /// A file of another program, which has to be converted.
    #[error("this is a binary file: {format}; {conversion}")]
    OtherFormat {
        /// What it is.
        format: &'static str,
        /// How to make it readable.
        conversion: &'static str,
    },
    /// The input as a whole was found not to be UTF-8, before any of it was used.
    #[error("the file is not UTF-8, so none of it was used")]
    NotUtf8,
    /// The text is none of the formats that are detected.
    #[error("this is neither JSON nor a table with an id column")]
    UnknownText,
    /// The text may be a table of one column, or a list of ids.
    #[error("the first line may be a header or an id")]
    HeaderOrId,
    /// The text may be a table without the default id column, or a list of ids.
    #[error("this looks like a table with no column named id or _id")]
    TableOrIds,
    /// The delimiter that was named cannot be one.
    #[error(
        "the delimiter must be a tab, a space, or punctuation other than a double quote or a minus sign"
    )]
    BadDelimiter,
    /// Two delimiters each give a header with the id.
    #[error("the header can be split in two ways")]
    AmbiguousDelimiter,
    /// The row that names the id comes after rows that look like data.
    #[error("the lines above the header may be a title or data")]
    AmbiguousHeader,
    /// A table's header goes on past the part of the input that is searched for it.
    #[error("the header does not end within the first {} bytes, which is the limit; use fewer columns, or convert the table to NDJSON", grouped(HEAD_BYTES as u64))]
    HeaderTooLong,
    /// The key's column is also an id column.
    #[error("the key would overwrite the id column")]
    KeyOverwritesId,
    /// No row near the top of a table names the id column.
    #[error("no id column {}; {}", quoted(.column), listed("columns", .present))]
    MissingColumn {
        /// The column looked for.
        column: String,
        /// The first of the columns in the likeliest header.
        present: Vec<String>,
    },
    /// A field that was to be given a type, or to give the routing, is not a column of the table.
    #[error("no column {} to {purpose}; {}", quoted(.field), listed("columns", .present))]
    NoSuchColumn {
        /// The field.
        field: String,
        /// What it was wanted for.
        purpose: &'static str,
        /// The first of the columns.
        present: Vec<String>,
    },
    /// Ids were to be made, but the key is made from this field.
    #[error("no ids can be made, because the key is made from the field {}", quoted(.0))]
    HasIdField(String),
    /// Ids were to be made for text whose lines are no documents.
    #[error("ids can be made only for JSON, and for a table that is named as one")]
    NoDocuments,
    /// The rejected records could not be written.
    #[error("cannot set the record aside: {0}")]
    Rejects(io::Error),
}
