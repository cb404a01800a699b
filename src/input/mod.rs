//! From files and streams to records.
//!
//! One layer serves every command. An input is decompressed and decoded, its form is detected
//! from its first lines, and it is cut into chunks of whole records, which are parsed on all
//! cores. `docs/input.md` describes the forms.

pub(crate) mod bulk;
mod cut;
mod decode;
mod detect;
mod documents;
mod drive;
mod envelope;
mod error;
mod form;
mod header;
mod json_records;
mod list;
mod options;
mod record;
mod rejects;
mod slot;
mod source;
mod table;

pub(crate) use decode::Storage;
pub use decode::{Encoding, UnknownEncoding};
pub(crate) use documents::{DocumentReader, Object, default_id_field};
pub(crate) use drive::{Sink, Totals, Worker};
pub use error::{InputError, InputErrorKind, RecordError};
pub(crate) use form::{Form, Framing, Shape};
#[cfg(feature = "cluster")]
pub(crate) use header::LISTED_COLUMNS;
pub use options::{Event, Format, Input, Inputs, UnknownFormat};
pub(crate) use record::{Body, Record};
pub(crate) use rejects::Rejects;
pub use source::MAX_RECORD_BYTES;
pub(crate) use table::{Row, cell_text};

pub use crate::json::MAX_NESTING;
