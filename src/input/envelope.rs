//! Telling documents from hits and bulk lines, and which field is the id, by the first objects.

use super::{Format, Framing, Shape, bulk, default_id_field, detect::Reading};
use crate::{json, json::Scanner};

pub(super) struct FirstObjects {
    framing: Framing,
    shape: Option<Shape>,
    id_fields: Vec<String>,
    /// How many more values are worth looking at. Unless bad records are set aside, the first
    /// record, which is at most two values, has to do.
    patience: usize,
}

impl FirstObjects {
    pub fn new(framing: Framing, reading: &Reading<'_>) -> Self {
        let shape = reading.hints.format.map(|format| match format {
            Format::Bulk => Shape::Bulk,
            Format::Export => Shape::Hits(framing),
            _ => Shape::Documents(framing),
        });
        let patience = if reading.sets_aside { usize::MAX } else { 1 };
        Self { framing, shape, id_fields: reading.scheme.id_fields().to_vec(), patience }
    }

    pub fn have_settled_it(&self) -> bool {
        self.patience == 0 || self.shape.is_some() && !self.id_fields.is_empty()
    }

    /// Looks at the values in a chunk until it is settled.
    pub fn inspect(&mut self, chunk: &[u8]) {
        let mut at = 0;
        while !self.have_settled_it() {
            at += chunk[at..]
                .iter()
                .take_while(|&&byte| byte == b',' || crate::bytes::is_space(byte))
                .count();
            if at == chunk.len() {
                return;
            }
            self.patience -= 1;
            match Scanner::new(chunk, self.framing != Framing::Lines).skip(at) {
                Ok(end) => {
                    self.inspect_value(&chunk[at..end]);
                    at = end;
                }
                Err(_) if self.framing == Framing::Lines => {
                    at = memchr::memchr(b'\n', &chunk[at..]).map_or(chunk.len(), |end| at + end)
                }
                Err(_) => self.patience = 0,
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
        let action = bulk::metadata_of_action(value);
        let shape = self.shape.get_or_insert_with(|| {
            let is_hit =
                || ["_id", "_index"].iter().any(|name| json::member(value, 0, name).is_some());
            if self.framing == Framing::Lines && action.is_some() {
                Shape::Bulk
            } else if object("_source").is_some() && is_hit() {
                Shape::Hits(self.framing)
            } else {
                Shape::Documents(self.framing)
            }
        });
        if self.id_fields.is_empty() {
            let id = match (shape, action) {
                (Shape::Bulk, Some(metadata)) => {
                    self.patience = self.patience.saturating_add(1);
                    default_id_field(metadata)
                }
                (Shape::Bulk, None) => default_id_field(value)
                    .or_else(|| default_id_field(object("doc").or(object("upsert"))?)),
                (Shape::Hits(_), _) => {
                    default_id_field(value).or_else(|| default_id_field(object("_source")?))
                }
                _ => default_id_field(value),
            };
            self.id_fields.extend(id.map(str::to_owned));
        }
    }

    /// With no id in sight it is `id`, and each record will say what it has instead.
    pub fn conclude(mut self) -> (Shape, Vec<String>) {
        if self.id_fields.is_empty() {
            self.id_fields.push("id".to_owned());
        }
        (self.shape.unwrap_or(Shape::Documents(self.framing)), self.id_fields)
    }
}
