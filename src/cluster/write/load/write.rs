//! A record as a bulk operation.

use std::ops::Range;

use crate::{
    bytes::push_on_one_line,
    input::{Action, RecordError},
    json,
    text::grouped,
};

/// A longer `_id` fails the whole request that it is in.
const LONGEST_ID: usize = 512;

/// The parameters that make an operation depend on the state of its document.
const CONDITIONS: [&str; 4] = ["version", "_version", "if_seq_no", "op_type"];

#[derive(Default)]
pub(super) struct Write {
    pub action: Action,
    pub id: String,
    pub id_source: IdSource,
    pub routing: Option<String>,
    /// The version that the document is to have. A data stream takes none.
    pub version: Option<u64>,
    /// The other members of a bulk file's action, each after a comma.
    pub parameters: Vec<u8>,
    /// Empty for a delete.
    pub document: Vec<u8>,
    /// The index to write to, where that is not the one that the request names.
    pub index: Option<String>,
    /// Where the chunk's list of field kinds has this document's.
    pub field_kinds: Range<usize>,
    pub line: u64,
    /// The record as it was read, in case it has to be set aside.
    pub original: Vec<u8>,
}

/// Where a write's `_id` comes from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum IdSource {
    /// The record has none, so it is the identity.
    #[default]
    Identity,
    /// The record has none, and it is made from the record's place.
    Made,
    /// The record has one, and its key is made from the same text.
    Record,
    /// The record has one, and its key is made from another text.
    RecordUnlikeIdentity,
}

/// What happens when a write is sent a second time. Successive writes to one document that agree
/// in this can also be repeated as a sequence.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repetition {
    /// It has the same effect, whether or not the document is there.
    Overwrites,
    /// It sets the same fields of a document that has to be there.
    Merges,
    /// It conflicts with itself, and the stored document shows whether it was done.
    Conflicts,
    /// It may have another effect, or none that can be told from a failure.
    Unsafe,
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

    pub fn has_parameter(&self, names: &[&str]) -> bool {
        json::members(&self.parameters, 0).any(|(name, _)| names.contains(&&*name))
    }

    pub fn repetition(&self) -> Repetition {
        match (self.action, self.has_parameter(&CONDITIONS)) {
            (Action::Create, _) | (Action::Index, true) => Repetition::Conflicts,
            (Action::Update | Action::Delete, true) => Repetition::Unsafe,
            (Action::Index | Action::Delete, false) => Repetition::Overwrites,
            (Action::Update, false) => self.repetition_of_update(),
        }
    }

    /// A script may add to what it finds. An `upsert` creates the document, and then a second try
    /// applies `doc` to it.
    fn repetition_of_update(&self) -> Repetition {
        let member =
            |name| json::member(&self.document, 0, name).map(|value| &self.document[value]);
        if member("script").is_some() {
            return Repetition::Unsafe;
        }
        match (member("upsert"), member("doc_as_upsert")) {
            (_, Some(b"true")) => Repetition::Overwrites,
            (None, _) => Repetition::Merges,
            (upsert, _) if upsert == member("doc") => Repetition::Overwrites,
            _ => Repetition::Unsafe,
        }
    }

    /// Appends the lines of a bulk request.
    pub fn render(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"{\"");
        out.extend_from_slice(self.action.as_str().as_bytes());
        out.extend_from_slice(b"\":{\"_id\":");
        json::push_string(out, &self.id);
        for (name, value) in [(",\"routing\":", &self.routing), (",\"_index\":", &self.index)] {
            if let Some(value) = value {
                out.extend_from_slice(name.as_bytes());
                json::push_string(out, value);
            }
        }
        if let (Some(version), Action::Index) = (self.version, self.action) {
            // This type takes an equal version too, so a retry or a second run does not conflict.
            out.extend_from_slice(br#","version_type":"external_gte","version":"#);
            out.extend_from_slice(itoa::Buffer::new().format(version).as_bytes());
        }
        out.extend_from_slice(&self.parameters);
        out.extend_from_slice(b"}}\n");
        if self.action.has_document() {
            push_on_one_line(out, &self.document);
            out.push(b'\n');
        }
    }
}
