//! The one reader of records: a record of any kind as a document.
//!
//! `load`, `export`, `page` and `audit` all go through [`Document`], so they agree on a record's
//! id, index, routing, version and JSON.

use std::{borrow::Cow, ops::Range};

use super::{
    action::Action,
    error::RecordError,
    info::{ColumnRole, Header, RecordKind},
    record::{Body, Record},
    rows::Row,
};
use crate::{json, key::identity_of_valid_json};

/// The members that say where a document belongs. A server refuses a document that holds one.
pub(crate) const METADATA_MEMBERS: [&str; 3] = ["_id", "_index", "_routing"];

/// Where a record's document belongs, and what is done to it.
#[derive(Debug, Default)]
pub(crate) struct Metadata {
    pub action: Action,
    /// The record's own `_id`. It need not be the identity that the key is made from.
    pub id: Option<String>,
    /// Whether the document holds another `_id` than the hit or the action around it.
    pub has_second_id: bool,
    pub index: Option<String>,
    pub routing: Option<String>,
    /// A hit's `_version`.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    pub version: Option<u64>,
    /// The version and the other parameters of a bulk action, as JSON members that each follow
    /// a comma.
    pub parameters: Vec<u8>,
}

/// A view of a record as a document. Each part is read when it is asked for.
pub(crate) struct Document<'a> {
    chunk: &'a [u8],
    /// The record's text.
    pub text: &'a [u8],
    pub record: &'a Record<'a>,
}

impl<'a> Document<'a> {
    pub fn new(chunk: &'a [u8], span: Range<usize>, record: &'a Record<'a>) -> Self {
        Self { chunk, text: record.input.record_text(&chunk[span]), record }
    }

    pub fn action(&self) -> Action {
        match self.record.input.kind {
            RecordKind::Bulk => Action::of(self.text).unwrap_or_default(),
            _ => Action::Index,
        }
    }

    /// Reads the hit or the bulk action around the document, and then the document's own `_id`,
    /// `_index` and `_routing`. The first that gives a value counts.
    pub fn metadata(&self) -> Result<Metadata, RecordError> {
        let mut metadata = Metadata { action: self.action(), ..Metadata::default() };
        let encoding = self.record.input.storage.encoding;
        match &self.record.input.kind {
            RecordKind::Hits(_) | RecordKind::SearchReply => {
                metadata.read_hit(&encoding.plain_bytes(self.text))?;
            }
            RecordKind::Bulk => metadata.read_action(&encoding.plain_bytes(self.text))?,
            RecordKind::Table(header) => {
                let cell = |role| header.columns(role).find_map(|(column, _)| self.cell(column));
                // Kibana writes a dash where a hit has no value.
                let value = |role| cell(role).filter(|text| text != "-").map(String::from);
                metadata.id = cell(ColumnRole::Id).map(String::from);
                metadata.index = value(ColumnRole::Index);
                metadata.routing = value(ColumnRole::Routing);
            }
            RecordKind::Documents(_) | RecordKind::List => {}
        }
        if metadata.action != Action::Update
            && let Body::Objects([object]) = self.record.body
        {
            let object = encoding.plain_bytes(&self.chunk[object.range.clone()]);
            if may_hold_metadata(&object) {
                for (name, value) in json::members(&object, 0) {
                    metadata.read_member(&name, &object[value])?;
                }
            }
        }
        Ok(metadata)
    }

    /// The document as it is written, with any `_id` and `_routing` still in it. A row becomes an
    /// object of its cells, and an id of a list an empty one. For a bulk update this is the whole
    /// line after the action, and for a delete it is empty.
    pub fn json(&self) -> Result<Cow<'a, [u8]>, RecordError> {
        let text: &[u8] = match (self.record.body, &self.record.input.kind) {
            (Body::Row(row, _), RecordKind::Table(header)) => {
                return self.row_as_json(row, header).map(Cow::Owned);
            }
            (Body::Objects(_), _) if self.action() == Action::Update => {
                let lines = self.text.trim_ascii_end();
                lines[memchr::memrchr(b'\n', lines).unwrap_or(0)..].trim_ascii_start()
            }
            (Body::Objects([object, ..]), _) => &self.chunk[object.range.clone()],
            (Body::Objects([]), _) => b"",
            (Body::Row(..) | Body::AfterId(_), _) => b"{}",
        };
        Ok(self.record.input.storage.encoding.plain_bytes(text))
    }

    /// What the parser found in the text that [`json`](Self::json) gives, where that is one
    /// document exactly as it stands in the input.
    #[cfg(feature = "cluster")]
    pub fn parsed_object(&self) -> Option<super::record::Object> {
        let Body::Objects([object]) = self.record.body else { return None };
        if self.action() == Action::Update || self.record.input.storage.encoding.is_annotated() {
            return None;
        }
        let (start, mut own) = (object.range.start, object.clone());
        own.range = 0..object.range.len();
        for key in own.keys.iter_mut().filter(|key| key.count > 0) {
            (key.start, key.end) = (key.start - start, key.end - start);
        }
        Some(own)
    }

    /// Whether the record has something in the key's first field.
    pub fn is_stamped(&self) -> bool {
        match self.record.body {
            Body::Objects(objects) => objects.iter().any(|object| object.keys[0].count > 0),
            Body::Row(_, [column, _]) => column.and_then(|column| self.cell(column)).is_some(),
            Body::AfterId(_) => false,
        }
    }

    /// The text of a row's cell, unless it is empty. A cell with a stray quote is given whole.
    pub fn cell(&self, column: usize) -> Option<Cow<'a, str>> {
        let Body::Row(row, _) = self.record.body else { return None };
        let RecordKind::Table(header) = &self.record.input.kind else { return None };
        let written = str::from_utf8(&self.chunk[row.cell(column)]).ok()?;
        let text = header.cell_text(written).unwrap_or(written.into());
        (!text.is_empty()).then(|| self.record.input.storage.encoding.plain(text))
    }

    /// Cells stay text, so that `007` does, and the mapping gives them their types. Only the key
    /// is written as numbers. An empty cell is a field that is not there.
    fn row_as_json(&self, row: &Row<'_>, header: &Header) -> Result<Vec<u8>, RecordError> {
        let mut object = Vec::with_capacity(2 * self.text.len());
        object.push(b'{');
        for (column, (name, &role)) in header.names.iter().zip(&header.roles).enumerate() {
            let written = str::from_utf8(&self.chunk[row.cell(column)]);
            let text = header.cell_text(written.map_err(|_| RecordError::InvalidUtf8)?);
            let text = text.ok_or(RecordError::StrayQuote)?;
            let is_absent = text.is_empty() || role == ColumnRole::Routing && text == "-";
            if is_absent || matches!(role, ColumnRole::Index | ColumnRole::LeftOut) {
                continue;
            }
            if object.len() > 1 {
                object.push(b',');
            }
            json::push_string(&mut object, name);
            object.push(b':');
            if role == ColumnRole::Key
                && let Ok(key) = text.parse::<i64>()
            {
                object.extend_from_slice(itoa::Buffer::new().format(key).as_bytes());
            } else {
                json::push_string(&mut object, &self.record.input.storage.encoding.plain(text));
            }
        }
        object.push(b'}');
        Ok(object)
    }
}

impl Metadata {
    /// Old servers list the routing among a hit's `fields`, some as an array of one value.
    fn read_hit(&mut self, hit: &[u8]) -> Result<(), RecordError> {
        for (name, value) in json::members(hit, 0) {
            if name == "_version" {
                self.version = serde_json::from_slice(&hit[value]).ok();
            } else if name != "fields" {
                self.read_member(&name, &hit[value])?;
            } else if let Some(routing) = json::member(hit, value.start, "_routing") {
                let routing = &hit[routing];
                let first = routing.starts_with(b"[").then(|| json::elements(routing).next());
                self.read_member("_routing", first.flatten().unwrap_or(routing))?;
            }
        }
        Ok(())
    }

    fn read_action(&mut self, lines: &[u8]) -> Result<(), RecordError> {
        let (_, action) = json::members(lines, 0).next().ok_or(RecordError::NotAnAction)?;
        for (name, value) in json::members(lines, action.start) {
            match &*name {
                "_type" => {}
                "routing" => self.read_member("_routing", &lines[value])?,
                "_id" | "_index" | "_routing" => self.read_member(&name, &lines[value])?,
                _ => {
                    self.parameters.push(b',');
                    json::push_string(&mut self.parameters, &name);
                    self.parameters.push(b':');
                    self.parameters.extend_from_slice(&lines[value]);
                }
            }
        }
        Ok(())
    }

    /// Takes the value of `_id`, `_index` or `_routing`, unless there is one already.
    fn read_member(&mut self, name: &str, value: &[u8]) -> Result<(), RecordError> {
        if value == b"null" || !METADATA_MEMBERS.contains(&name) {
            return Ok(());
        }
        let value = str::from_utf8(value).map_err(|_| RecordError::InvalidUtf8)?;
        let text = identity_of_valid_json(value).map(String::from);
        match name {
            "_id" if self.id.is_none() => {
                let bad = |cause| RecordError::BadId { field: name.to_owned(), cause };
                self.id = Some(text.map_err(bad)?);
            }
            "_id" => self.has_second_id |= self.id != text.ok(),
            "_index" if self.index.is_none() => self.index = text.ok(),
            "_routing" if self.routing.is_none() && value != "\"\"" => {
                self.routing = Some(text.map_err(|_| RecordError::BadRouting)?);
            }
            _ => {}
        }
        Ok(())
    }
}

/// Each of the names has an underscore straight after its quote, unless it is escaped.
fn may_hold_metadata(object: &[u8]) -> bool {
    memchr::memchr2_iter(b'_', b'\\', object).any(|at| at > 0 && object[at - 1] == b'"')
}

/// A document as a server takes it: without `_id`, `_index` and `_routing`.
#[cfg(feature = "cluster")]
pub(crate) fn without_metadata(object: &[u8]) -> Cow<'_, [u8]> {
    if !may_hold_metadata(object) {
        return object.into();
    }
    let (mut kept, mut end) = (vec![b'{'], 1);
    for (name, value) in json::members(object, 0) {
        // A member comes with the comma before it.
        let mut member = &object[end..value.end];
        end = value.end;
        if METADATA_MEMBERS.contains(&&*name) {
            continue;
        }
        if kept.len() == 1 {
            member = member.trim_ascii_start().strip_prefix(b",").unwrap_or(member);
        }
        kept.extend_from_slice(member);
    }
    kept.extend_from_slice(&object[end..]);
    kept.into()
}

#[cfg(all(test, feature = "cluster"))]
mod tests {
    #[test]
    fn metadata_leaves_a_document_from_any_place() {
        let cases = [
            (r#"{"_id":"7"}"#, "{}"),
            (r#"{ "_id" : 7 , "a":1.10 }"#, r#"{ "a":1.10 }"#),
            (r#"{"a":{"_id":1},"\u005fid":{"$oid":"7"},"b":2}"#, r#"{"a":{"_id":1},"b":2}"#),
            (r#"{"_routing":"r","_id":"7","a":"_id"}"#, r#"{"a":"_id"}"#),
            (r#"{ "_a":1, "_id":7}"#, r#"{ "_a":1}"#),
        ];
        for (document, rest) in cases {
            assert_eq!(super::without_metadata(document.as_bytes()), rest.as_bytes());
        }
    }
}
