//! From files and streams to records.
//!
//! One layer serves every command. An input is decompressed and decoded, its format is detected
//! from its first lines, and it is cut into chunks of whole records, which are parsed on all
//! cores. `docs/reference/input.md` describes the formats.

// A record passes through these modules in one direction, and each uses only those above it.

// What to read, and what can go wrong.
mod format;

mod encoding;

mod error;
mod rejects;

mod options;

// The syntax that detection, cutting and parsing share, and what is known of an input.
mod action;
mod chunk;
mod rows;

mod info;

// From bytes to chunks of whole records. A new format starts in `detect`.
mod by_offset;
mod cut;
mod decode;
mod detect;

mod reader;

// From a chunk to records, and from a record to its document.
mod record;

mod document;
mod made_ids;
mod parse;

// Running a job over the records.
mod job;

mod chunk_job;

mod drive;

#[cfg(feature = "cluster")]
mod by_index;
#[cfg(feature = "cluster")]
mod preview;

pub(crate) use action::Action;
#[cfg(feature = "cluster")]
pub(crate) use document::without_metadata;
pub(crate) use document::{Document, METADATA_MEMBERS};
pub use encoding::Encoding;
pub use error::{InputError, InputErrorKind, MAX_RECORD_BYTES, RecordError};
pub use format::{Format, UnknownName};
pub(crate) use info::{InputInfo, JsonLayout, RecordKind};
pub(crate) use job::{Sink, Totals, Worker};
pub use options::{Event, Input, Inputs};
pub(crate) use parse::DocumentReader;
pub(crate) use record::{Body, Object, Record};
pub(crate) use rows::Row;
#[cfg(feature = "cluster")]
pub(crate) use {
    by_index::RecordsByIndex,
    encoding::Storage,
    error::LISTED_NAMES,
    info::{ColumnRole, Header},
    rejects::Rejects,
};

pub use crate::json::MAX_NESTING;
