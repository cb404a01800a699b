//! From a chunk to its records, with one parser for each kind of record.
//!
//! A parser checks each record, finds its id and the place for its key, and calls a [`Visitor`].
//! It copies nothing: a record is a set of offsets into the chunk.

mod bulk;
mod id_fields;
mod json;
mod list;
mod plain_text;
mod table;
mod visitor;

pub(crate) use id_fields::DocumentReader;
pub(super) use visitor::{BadRecord, Visitor};

use self::{bulk::BulkRecords, json::JsonRecords};
use super::{
    chunk::Chunk,
    info::{Header, InputInfo, RecordKind},
    options::Settings,
};

/// The parser for one input.
pub(super) enum Parser<'a> {
    Json(JsonRecords<'a>),
    Bulk(Box<BulkRecords<'a>>),
    Table(&'a InputInfo, &'a Header),
    List(&'a InputInfo),
}

impl<'a> Parser<'a> {
    pub fn new(input: &'a InputInfo, key_fields: &[String]) -> Self {
        match &input.kind {
            RecordKind::Documents(_) | RecordKind::Hits(_) | RecordKind::SearchReply => {
                Self::Json(JsonRecords::new(input, key_fields))
            }
            RecordKind::Bulk => Self::Bulk(Box::new(BulkRecords::new(input, key_fields))),
            RecordKind::Table(header) => Self::Table(input, header),
            RecordKind::List => Self::List(input),
        }
    }

    /// Visits the chunk's records, and gives the offset at which they end.
    pub fn read(
        &self,
        chunk: &Chunk,
        settings: &Settings<'_>,
        visitor: &mut impl Visitor,
    ) -> usize {
        let scientific = settings.hints.scientific_ids;
        match self {
            Self::Json(records) => return records.read(chunk, visitor),
            Self::Bulk(records) => records.read(chunk, visitor),
            Self::Table(input, header) => table::read(chunk, input, header, scientific, visitor),
            Self::List(input) => list::read(chunk, input, settings.scheme, scientific, visitor),
        }
        chunk.bytes().len()
    }
}
