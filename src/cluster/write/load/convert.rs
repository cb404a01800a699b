//! Turning the records of any input into stamped writes, on all cores.

use std::ops::Range;

use super::write::Write;
use crate::{
    Enricher,
    analyser::IdBatch,
    input::{Action, Document, Record, RecordError, Worker, without_metadata},
    json,
};

pub(super) struct Converter<'a> {
    enricher: &'a Enricher,
    checks: bool,
}

#[derive(Default)]
pub(super) struct Converted {
    pub writes: Vec<Write>,
    pub ids: IdBatch,
}

impl<'a> Converter<'a> {
    pub fn new(enricher: &'a Enricher, checks: bool) -> Self {
        Self { enricher, checks }
    }

    fn convert(&self, document: &Document<'_>) -> Result<Write, RecordError> {
        let (metadata, json) = (document.metadata()?, document.json()?);
        let identity = document.record.id.unwrap_or_default();
        if metadata.id.as_ref().is_some_and(|id| id != identity && !identity.is_empty()) {
            return Err(RecordError::Refused("it has an _id that would be lost".into()));
        }
        let write = Write {
            action: metadata.action,
            id: metadata.id.unwrap_or_else(|| identity.to_owned()),
            routing: metadata.routing,
            options: metadata.parameters,
            document: match metadata.action {
                Action::Delete => Vec::new(),
                Action::Update => self.stamp_update(&json, identity)?,
                _ => self.enricher.stamp_json_with_id(&without_metadata(&json), identity)?,
            },
            home: None,
            line: document.record.line,
            original: document.text.to_vec(),
        };
        write.check_id()?;
        Ok(write)
    }

    /// The line after an `update` action, with the key in its `doc` and its `upsert`.
    fn stamp_update(&self, update: &[u8], identity: &str) -> Result<Vec<u8>, RecordError> {
        let (mut stamped, mut copied) = (Vec::new(), 0);
        for (name, part) in json::members(update, 0) {
            if name == "doc" || name == "upsert" {
                stamped.extend_from_slice(&update[copied..part.start]);
                copied = part.end;
                stamped.extend(self.enricher.stamp_json_with_id(&update[part], identity)?);
            }
        }
        stamped.extend_from_slice(&update[copied..]);
        Ok(stamped)
    }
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
        batch.writes.push(self.convert(&Document::new(chunk, span, record))?);
        if let Some(id) = record.id.filter(|_| self.checks) {
            let scheme = self.enricher.scheme();
            batch.ids.push(record, id, scheme.hasher().hash(id), scheme);
        }
        Ok(())
    }
}
