//! Ids for records that have none: the input's name for them, a colon, and the record's place.
//!
//! The place is the record's line. Where records can share a line, it is the record's number.

use std::ops::Range;

use super::{
    action::Action,
    document::Document,
    error::RecordError,
    info::{InputInfo, JsonLayout, RecordKind},
    record::Body,
};
use crate::{bytes::is_space, json};

/// A range of the chunk, and the text that takes its place.
type Replacement = (Range<usize>, Vec<u8>);

/// How many records a chunk has, if their numbers are needed for their ids.
pub(super) fn count_records(input: &InputInfo, chunk: &[u8]) -> u64 {
    if input.id_name.is_none() || input.kind.layout() == JsonLayout::Lines {
        return 0;
    }
    let (mut scanner, mut at, mut count) = (json::Scanner::new(chunk, true), 0, 0);
    loop {
        at += chunk[at..].iter().take_while(|&&byte| byte == b',' || is_space(byte)).count();
        match scanner.skip(at) {
            Ok(end) => (at, count) = (end, count + 1),
            Err(_) => return count,
        }
    }
}

impl Document<'_> {
    /// The record's own `_id`, or else one made from `name`. `number` counts the input's records
    /// from 1. A bulk operation that writes no document has no id.
    pub(super) fn own_or_made_id(
        &self,
        name: &str,
        number: u64,
    ) -> Result<Option<String>, RecordError> {
        if let Body::Objects([]) = self.record.body {
            return Ok(None);
        }
        let metadata = self.metadata()?;
        if metadata.id.is_some() {
            return Ok(metadata.id);
        }
        if metadata.action == Action::Update {
            return Err(RecordError::Refused("the action has no _id".into()));
        }
        let has_own_line = self.record.input.kind.layout() == JsonLayout::Lines;
        Ok(Some(format!("{name}:{}", if has_own_line { self.record.line } else { number })))
    }

    /// The change that stores a made id as the `_id` of the record at `span`, unless it has one.
    /// In an empty document the text is valid only once the key follows it.
    pub fn edit_for_made_id(
        &self,
        span: Range<usize>,
        id: &str,
    ) -> Result<Option<Replacement>, RecordError> {
        if self.metadata()?.id.is_some() {
            return Ok(None);
        }
        let kind = &self.record.input.kind;
        if let (Body::Row(row, _), RecordKind::Table(header)) = (self.record.body, kind) {
            let cell = format!("\"{}\"", id.replace('"', "\"\"")).into_bytes();
            return Ok(Some(match header.names.iter().position(|name| name == "_id") {
                Some(column) => (row.cell(column), cell),
                None => (row.text_end()..row.text_end(), [vec![row.delimiter], cell].concat()),
            }));
        }

        // The object that gets the `_id` is the document, the hit, or the inside of the action.
        let offset = span.end - self.text.len();
        let mut start = crate::bytes::skip_space(self.text, 0);
        if let (RecordKind::Bulk, Some((_, action))) = (kind, json::members(self.text, 0).next()) {
            start = action.start;
        }
        let mut value = Vec::new();
        json::push_string(&mut value, id);
        if let Some(null) = json::member(self.text, start, "_id") {
            return Ok(Some((offset + null.start..offset + null.end, value)));
        }
        let is_alone =
            matches!(kind, RecordKind::Bulk) && json::members(self.text, start).next().is_none();
        let member = [&br#""_id":"#[..], &value, if is_alone { b"" } else { b"," }].concat();
        Ok(Some((offset + start + 1..offset + start + 1, member)))
    }
}

impl InputInfo {
    /// Whether this is a table that needs one more column, for its made ids.
    pub fn lacks_id_column(&self) -> bool {
        let RecordKind::Table(header) = &self.kind else { return false };
        self.id_name.is_some() && !header.names.iter().any(|name| name == "_id")
    }
}
