//! A record as a bulk operation.

use std::borrow::Cow;

use crate::{
    bytes::push_on_one_line,
    cluster::write::bulk::push_string,
    input::{RecordError, bulk::Action},
    json,
    key::identity_of_json,
    text::{grouped, quoted},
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
    /// Takes the action and the metadata of a bulk line. `_index` and `_type` are left behind.
    pub fn read_action(&mut self, line: &[u8]) -> Result<(), RecordError> {
        let (_, range) = json::members(line, 0).next().ok_or(RecordError::NotAnAction)?;
        self.action = Action::of(line).ok_or(RecordError::NotAnAction)?;
        let metadata = &line[range];
        for (name, range) in json::members(metadata, 0) {
            match &*name {
                "_index" | "_type" => {}
                "_id" => self.read_id(&metadata[range])?,
                "routing" | "_routing" => self.read_routing(&metadata[range])?,
                _ => {
                    self.options.push(b',');
                    push_string(&mut self.options, &name);
                    self.options.push(b':');
                    self.options.extend_from_slice(&metadata[range]);
                }
            }
        }
        Ok(())
    }

    /// Takes the routing of a hit. Old servers list it among the `fields`.
    pub fn read_hit(&mut self, hit: &[u8]) -> Result<(), RecordError> {
        let routing = |start| json::member(hit, start, "_routing");
        match routing(0).or_else(|| routing(json::member(hit, 0, "fields")?.start)) {
            Some(range) => self.read_routing(&hit[range]),
            None => Ok(()),
        }
    }

    /// Takes `_id` and `_routing` out of a document, which a server refuses with them in it.
    pub fn read_metadata<'a>(&mut self, document: &'a [u8]) -> Result<Cow<'a, [u8]>, RecordError> {
        // Either name has an underscore straight after its quote, unless it is escaped.
        let could_start_name = |at: usize| at > 0 && document[at - 1] == b'"';
        if !memchr::memchr2_iter(b'_', b'\\', document).any(could_start_name) {
            return Ok(document.into());
        }
        let (mut kept, mut end) = (vec![b'{'], 1);
        for (name, value) in json::members(document, 0) {
            // A member comes with the comma before it.
            let member = &document[std::mem::replace(&mut end, value.end)..value.end];
            match &*name {
                "_id" => self.read_id(&document[value])?,
                "_routing" => self.read_routing(&document[value])?,
                _ if kept.len() > 1 => kept.extend_from_slice(member),
                _ => kept.extend_from_slice(
                    member.trim_ascii_start().strip_prefix(b",").unwrap_or(member),
                ),
            }
        }
        kept.extend_from_slice(&document[end..]);
        Ok(kept.into())
    }

    fn read_id(&mut self, json: &[u8]) -> Result<(), RecordError> {
        if json == b"null" {
            return Ok(());
        }
        let own = text_of(json, "_id")?;
        if !self.id.is_empty() && self.id != own {
            return Err(RecordError::Refused(format!(
                "it has the _id {}, which would be lost to its id {}; give --id _id, or remove the _id",
                quoted(&own),
                quoted(&self.id)
            )));
        }
        self.id = own;
        Ok(())
    }

    fn read_routing(&mut self, json: &[u8]) -> Result<(), RecordError> {
        if json != b"null" && json != b"\"\"" {
            let unusable =
                |_| RecordError::Refused("its routing is neither a string nor an integer".into());
            self.routing = Some(text_of(json, "routing").map_err(unusable)?);
        }
        Ok(())
    }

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

fn text_of(json: &[u8], field: &str) -> Result<String, RecordError> {
    let json = str::from_utf8(json).map_err(|_| RecordError::InvalidUtf8)?;
    let bad = |cause| RecordError::BadId { field: field.to_owned(), cause };
    identity_of_json(json).map(String::from).map_err(bad)
}

#[cfg(test)]
mod tests {
    use super::*;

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
            let mut write = Write::default();
            assert_eq!(write.read_metadata(document.as_bytes()).unwrap(), rest.as_bytes());
            assert_eq!(write.id, "7");
        }
    }
}
