//! Turning the records of any input into stamped writes, on all cores.

use std::{
    ops::Range,
    sync::{PoisonError, RwLock},
};

use super::write::Write;
use crate::{
    Enricher,
    analyser::IdBatch,
    cluster::write::bulk::push_string,
    input::{Body, Form, Object, Record, RecordError, Row, Shape, Worker, bulk::Action, cell_text},
};

pub(super) struct Converter<'a> {
    enricher: &'a Enricher,
    checks: bool,
    /// Of the input being read.
    layout: RwLock<Layout>,
}

enum Layout {
    Plain,
    Hits,
    Bulk,
    Columns(Vec<String>),
}

#[derive(Default)]
pub(super) struct Converted {
    pub writes: Vec<Write>,
    pub ids: IdBatch,
}

impl<'a> Converter<'a> {
    pub fn new(enricher: &'a Enricher, checks: bool) -> Self {
        Self { enricher, checks, layout: RwLock::new(Layout::Plain) }
    }

    pub fn open(&self, form: &Form) {
        *self.layout.write().unwrap_or_else(PoisonError::into_inner) = match &form.shape {
            Shape::Documents(_) | Shape::List => Layout::Plain,
            Shape::Hits(_) => Layout::Hits,
            Shape::Bulk => Layout::Bulk,
            Shape::Table(header) => Layout::Columns(header.names.clone()),
        };
    }

    fn convert(
        &self,
        chunk: &[u8],
        span: Range<usize>,
        record: &Record<'_>,
    ) -> Result<Write, RecordError> {
        let layout = self.layout.read().unwrap_or_else(PoisonError::into_inner);
        let mut write = Write {
            id: record.id.unwrap_or_default().to_owned(),
            line: record.line,
            ..Write::default()
        };
        let mut text = &chunk[span.clone()];
        if let Body::Objects(_) = record.body {
            // In an array a record comes with the comma before it.
            text = text.trim_ascii_start().strip_prefix(b",").unwrap_or(text).trim_ascii_start();
        }
        match &*layout {
            Layout::Bulk => write.read_action(text)?,
            Layout::Hits => write.read_hit(text)?,
            Layout::Plain | Layout::Columns(_) => {}
        }
        write.document = match (&record.body, &*layout) {
            (Body::Objects(parts), _) if write.action == Action::Update => {
                self.stamp_update(&write.id, chunk, span, parts)?
            }
            (Body::Objects([]), _) => Vec::new(),
            (Body::Objects([document, ..]), _) => {
                self.stamp(&mut write, &chunk[document.range.clone()])?
            }
            (Body::Row(row, key_columns), Layout::Columns(names)) => {
                self.stamp(&mut write, &object_of_row(chunk, row, names, *key_columns)?)?
            }
            (Body::Row(..) | Body::AfterId(_), _) => self.stamp(&mut write, b"{}")?,
        };
        write.check_id()?;
        write.original = text.to_vec();
        Ok(write)
    }

    fn stamp(&self, write: &mut Write, document: &[u8]) -> Result<Vec<u8>, RecordError> {
        let document = write.read_metadata(document)?;
        self.enricher.stamp_json_with_id(&document, &write.id)
    }

    /// The line after an `update` action, with the key in its `doc` and its `upsert`.
    fn stamp_update(
        &self,
        id: &str,
        chunk: &[u8],
        span: Range<usize>,
        parts: &[Object],
    ) -> Result<Vec<u8>, RecordError> {
        let end = span.start + chunk[span.clone()].trim_ascii_end().len();
        let mut at =
            span.start + memchr::memrchr(b'\n', &chunk[span.start..end]).map_or(0, |at| at + 1);
        let mut line = Vec::new();
        for part in parts {
            line.extend_from_slice(&chunk[at..part.range.start]);
            line.extend(self.enricher.stamp_json_with_id(&chunk[part.range.clone()], id)?);
            at = part.range.end;
        }
        line.extend_from_slice(&chunk[at..end]);
        Ok(line)
    }
}

impl Worker for Converter<'_> {
    type Batch = Converted;
    const ASSUMES_LISTS: bool = false;

    fn record(
        &self,
        batch: &mut Converted,
        chunk: &[u8],
        span: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), RecordError> {
        batch.writes.push(self.convert(chunk, span, record)?);
        if let Some(id) = record.id.filter(|_| self.checks) {
            let scheme = self.enricher.scheme();
            batch.ids.push(record, id, scheme.hasher().hash(id), scheme);
        }
        Ok(())
    }
}

/// Cells stay text, so that `007` does, and the mapping gives them their types. An empty cell is a
/// field that is not there.
fn object_of_row(
    chunk: &[u8],
    row: &Row<'_>,
    names: &[String],
    key_columns: [Option<usize>; 2],
) -> Result<Vec<u8>, RecordError> {
    let mut object = vec![b'{'];
    for (column, name) in names.iter().enumerate() {
        let cell =
            str::from_utf8(&chunk[row.cell(column)]).map_err(|_| RecordError::InvalidUtf8)?;
        let text = cell_text(cell).ok_or(RecordError::StrayQuote)?;
        if text.is_empty() {
            continue;
        }
        if object.len() > 1 {
            object.push(b',');
        }
        push_string(&mut object, name);
        object.push(b':');
        match key_columns.contains(&Some(column)).then(|| text.parse::<i64>()) {
            Some(Ok(key)) => object.extend_from_slice(itoa::Buffer::new().format(key).as_bytes()),
            _ => push_string(&mut object, &text),
        }
    }
    object.push(b'}');
    Ok(object)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_a_list_is_kept_verbatim_for_the_rejects() {
        let enricher = Enricher::default();
        for id in [",a", " a"] {
            let record = Record {
                line: 1,
                id: Some(id),
                document_tag: 0,
                body: Body::AfterId(Some(id.len())),
            };
            let write =
                Converter::new(&enricher, false).convert(id.as_bytes(), 0..id.len(), &record);
            assert_eq!(write.unwrap().original, id.as_bytes());
        }
    }
}
