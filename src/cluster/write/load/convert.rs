//! Turning the records of any input into stamped writes, on all cores.

use std::{hash::BuildHasher, ops::Range};

use foldhash::fast::FixedState;

use super::{
    dynamic::{FieldKind, push_field_kinds},
    options::Load,
    write::{IdSource, Write},
};
use crate::{
    Enricher, Scheme,
    analyser::IdBatch,
    input::{Action, Document, DocumentReader, Record, RecordError, Worker, without_metadata},
    json,
    text::quoted,
};

pub(super) struct Converter<'a> {
    enricher: &'a Enricher,
    checks: bool,
    keeps_versions: bool,
    /// Whether MongoDB's wrappers, such as `$date`, become plain values.
    unwraps: bool,
    /// The field that holds the routing, and a reader that finds it as it would find an id.
    routing: Option<(&'a str, DocumentReader)>,
}

/// The writes for one chunk.
#[derive(Default)]
pub(super) struct Converted {
    pub writes: Vec<Write>,
    pub field_kinds: Vec<FieldKind>,
    pub ids: IdBatch,
}

impl<'a> Converter<'a> {
    pub fn new(load: &'a Load<'_>) -> Self {
        let reader = |field: &str| DocumentReader::new(&Scheme::reading(vec![field.to_owned()]));
        let routing = load.routing.as_deref().map(|field| (field, reader(field)));
        Self {
            enricher: &load.enricher,
            checks: load.check.is_some(),
            keeps_versions: load.keeps_versions == Some(true),
            unwraps: load.definitions.is_none(),
            routing,
        }
    }

    fn convert(
        &self,
        document: &Document<'_>,
        field_kinds: &mut Vec<FieldKind>,
    ) -> Result<Write, RecordError> {
        let (metadata, json) = (document.metadata()?, document.json()?);
        if metadata.has_second_id {
            let reason =
                "its document holds a second _id, which would be lost; remove or rename it";
            return Err(RecordError::Refused(reason.to_owned()));
        }
        let identity = document.record.id.unwrap_or_default();
        let id_source = match &metadata.id {
            None if document.record.input.id_name.is_some() => IdSource::Made,
            None => IdSource::Identity,
            Some(id) if id == identity || identity.is_empty() => IdSource::Record,
            Some(_) => IdSource::RecordUnlikeIdentity,
        };
        let mut write = Write {
            action: metadata.action,
            id: metadata.id.unwrap_or_else(|| identity.to_owned()),
            id_source,
            routing: metadata.routing,
            version: metadata.version.filter(|_| self.keeps_versions),
            parameters: metadata.parameters,
            line: document.record.line,
            original: document.text.to_vec(),
            ..Write::default()
        };
        write.check_id()?;
        if self.keeps_versions && write.version.is_none() {
            return Err(RecordError::Refused("it has no _version to keep".to_owned()));
        }
        // A name that was used for another input must not overwrite that input's documents.
        if id_source == IdSource::Made && write.action == Action::Index {
            write.action = Action::Create;
        }
        write.field_kinds.start = field_kinds.len();
        let mut copied = 0;
        for part in documents_in(write.action, &json) {
            let source = &json[part.clone()];
            if let Some(routing) = self.routing_in(source)? {
                write.routing = Some(routing);
            }
            let stored = without_metadata(source);
            let plain =
                if self.unwraps { json::with_plain_values(&stored) } else { (&*stored).into() };
            push_field_kinds(field_kinds, &plain);
            // Most documents are unchanged, and need not be parsed a second time.
            let is_unchanged = std::ptr::eq(source, &*plain);
            let stamped = match document.parsed_object().filter(|_| is_unchanged) {
                Some(object) => self.enricher.spliced(source, &object, identity)?.0,
                None => self.enricher.stamp_json_with_id(&plain, identity)?,
            };
            if part.start == 0 {
                write.document = stamped;
            } else {
                write.document.extend_from_slice(&json[copied..part.start]);
                write.document.extend(stamped);
            }
            copied = part.end;
        }
        write.document.extend_from_slice(&json[copied..]);
        write.field_kinds.end = field_kinds.len();
        if let (Some((field, _)), None) = (&self.routing, &write.routing) {
            return Err(RecordError::Refused(format!("it has no routing field {}", quoted(field))));
        }
        Ok(write)
    }

    fn routing_in(&self, document: &[u8]) -> Result<Option<String>, RecordError> {
        let Some((_, reader)) = &self.routing else { return Ok(None) };
        match reader.read(document)?.identity(&mut String::new()) {
            Ok(routing) => Ok(Some(routing.to_owned())),
            Err(RecordError::MissingId { .. }) => Ok(None),
            Err(RecordError::BadId { .. }) => Err(RecordError::BadRouting),
            Err(other) => Err(other),
        }
    }
}

/// The parts of a record's JSON that get the key: all of it, or an update's `doc` and `upsert`.
fn documents_in(action: Action, json: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let whole = matches!(action, Action::Index | Action::Create).then_some(0..json.len());
    let update = if action == Action::Update { json } else { b"" };
    let parts = json::members(update, 0).filter(|(name, _)| name == "doc" || name == "upsert");
    whole.into_iter().chain(parts.map(|(_, part)| part))
}

impl Worker for Converter<'_> {
    type Batch = Converted;
    const ASSUMES_LISTS: bool = false;
    const READS_DOCUMENTS: bool = true;

    fn record(
        &self,
        batch: &mut Converted,
        chunk: &[u8],
        span: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), RecordError> {
        let write = self.convert(&Document::new(chunk, span, record), &mut batch.field_kinds)?;
        if let Some(id) = record.id.filter(|_| self.checks) {
            let mut record = *record;
            // Bulk operations whose fields give them different routings are on different documents.
            if self.routing.is_some() && record.document_tag != 0 {
                record.document_tag ^= FixedState::default().hash_one(&write.routing) << 1;
            }
            let scheme = self.enricher.scheme();
            batch.ids.push(&record, id, scheme.hasher().hash(id), scheme);
        }
        batch.writes.push(write);
        Ok(())
    }
}
