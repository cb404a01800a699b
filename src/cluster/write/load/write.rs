//! A record as a bulk operation.

use crate::{
    bytes::push_on_one_line,
    cluster::write::bulk::push_string,
    input::{Action, RecordError},
    json,
    text::grouped,
};

/// A longer `_id` fails the whole request that it is in.
const LONGEST_ID: usize = 512;

#[derive(Default)]
pub(super) struct Write {
    pub action: Action,
    pub id: String,
    pub routing: Option<String>,
    /// The other members of a bulk file's action, each after a comma.
    pub options: Vec<u8>,
    /// Empty for a delete.
    pub document: Vec<u8>,
    /// The index behind an alias that has this document already.
    pub home: Option<String>,
    pub line: u64,
    /// The record as it was read, in case it has to be set aside.
    pub original: Vec<u8>,
}

impl Write {
    pub fn check_id(&self) -> Result<(), RecordError> {
        match self.id.len() {
            0 => Err(RecordError::Refused("the action has no _id".into())),
            1..=LONGEST_ID => Ok(()),
            length => Err(RecordError::Refused(format!(
                "its id has {} bytes, and an _id may have {LONGEST_ID}",
                grouped(length as u64)
            ))),
        }
    }

    /// A script may add to what it finds.
    pub fn is_repeatable(&self) -> bool {
        self.action != Action::Update || json::member(&self.document, 0, "script").is_none()
    }

    /// Appends the lines of a bulk request.
    pub fn render(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"{\"");
        out.extend_from_slice(self.action.as_str().as_bytes());
        out.extend_from_slice(b"\":{\"_id\":");
        push_string(out, &self.id);
        for (name, value) in [(",\"routing\":", &self.routing), (",\"_index\":", &self.home)] {
            if let Some(value) = value {
                out.extend_from_slice(name.as_bytes());
                push_string(out, value);
            }
        }
        out.extend_from_slice(&self.options);
        out.extend_from_slice(b"}}\n");
        if self.action.has_document() {
            push_on_one_line(out, &self.document);
            out.push(b'\n');
        }
    }
}
