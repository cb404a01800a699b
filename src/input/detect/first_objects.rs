//! Telling documents from hits and bulk lines, and which field is the id, by the first objects.

use crate::{
    input::{
        action::metadata_of_action,
        format::Format,
        info::{JsonLayout, RecordKind},
        options::Settings,
    },
    json::{self, Scanner},
    key::DEFAULT_ID_FIELDS,
};

pub(in crate::input) struct FirstObjects {
    layout: JsonLayout,
    kind: Option<RecordKind>,
    id_fields: Vec<String>,
    /// Whether the id field is still to be found.
    lacks_id: bool,
    /// How many more values are worth looking at. Unless bad records are set aside, the first
    /// record, which is at most two values, has to do.
    values_left: usize,
}

impl FirstObjects {
    /// `detected` is what the first lines have shown.
    pub fn new(detected: &RecordKind, settings: &Settings<'_>) -> Self {
        let layout = detected.layout();
        let kind = match (detected, settings.hints.format) {
            (RecordKind::SearchReply, _) => Some(RecordKind::SearchReply),
            (_, Some(Format::Bulk)) => Some(RecordKind::Bulk),
            (_, Some(Format::Export)) => Some(RecordKind::Hits(layout)),
            (_, Some(_)) => Some(RecordKind::Documents(layout)),
            (_, None) => None,
        };
        let id_fields = settings.scheme.id_fields().to_vec();
        let values_left = if settings.sets_aside { usize::MAX } else { 1 };
        Self {
            layout,
            kind,
            lacks_id: settings.needs_ids && id_fields.is_empty(),
            id_fields,
            values_left,
        }
    }

    pub fn is_settled(&self) -> bool {
        self.values_left == 0 || self.kind.is_some() && !self.lacks_id
    }

    /// Looks at the values in a chunk until it is settled.
    pub fn inspect(&mut self, chunk: &[u8]) {
        let mut at = 0;
        while !self.is_settled() {
            at += chunk[at..]
                .iter()
                .take_while(|&&byte| byte == b',' || crate::bytes::is_space(byte))
                .count();
            if at == chunk.len() {
                return;
            }
            self.values_left -= 1;
            match Scanner::new(chunk, self.layout != JsonLayout::Lines).skip(at) {
                Ok(end) => {
                    self.inspect_value(&chunk[at..end]);
                    at = end;
                }
                Err(_) if self.layout == JsonLayout::Lines => {
                    at = memchr::memchr(b'\n', &chunk[at..]).map_or(chunk.len(), |end| at + end)
                }
                Err(_) => self.values_left = 0,
            }
        }
    }

    fn inspect_value(&mut self, value: &[u8]) {
        if !value.starts_with(b"{") {
            return;
        }
        let object = |name| {
            json::member(value, 0, name)
                .map(|range| &value[range])
                .filter(|inner| inner.starts_with(b"{"))
        };
        let action = metadata_of_action(value);
        let kind = self.kind.get_or_insert_with(|| {
            let is_hit =
                || ["_id", "_index"].iter().any(|name| json::member(value, 0, name).is_some());
            if self.layout == JsonLayout::Lines && action.is_some() {
                RecordKind::Bulk
            } else if object("_source").is_some() && is_hit() {
                RecordKind::Hits(self.layout)
            } else {
                RecordKind::Documents(self.layout)
            }
        });
        if self.lacks_id {
            let id = match (kind, action) {
                (RecordKind::Bulk, Some(metadata)) => {
                    self.values_left = self.values_left.saturating_add(1);
                    default_id_field(metadata)
                }
                (RecordKind::Bulk, None) => default_id_field(value)
                    .or_else(|| default_id_field(object("doc").or(object("upsert"))?)),
                (RecordKind::Hits(_) | RecordKind::SearchReply, _) => {
                    default_id_field(value).or_else(|| default_id_field(object("_source")?))
                }
                _ => default_id_field(value),
            };
            self.lacks_id = id.is_none();
            self.id_fields.extend(id.map(str::to_owned));
        }
    }

    /// With no id in sight it is `id`, and each record will say what it has instead.
    pub fn conclude(mut self) -> (RecordKind, Vec<String>) {
        if self.lacks_id {
            self.id_fields.push("id".to_owned());
        }
        (self.kind.unwrap_or(RecordKind::Documents(self.layout)), self.id_fields)
    }
}

/// `_id`, else `id`, if the object has either.
fn default_id_field(object: &[u8]) -> Option<&'static str> {
    DEFAULT_ID_FIELDS.into_iter().find(|name| json::member(object, 0, name).is_some())
}
