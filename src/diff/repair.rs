//! The bulk actions that make B equal to A.

use std::io::{self, Write};

use super::{
    entry::{Entry, text},
    pairing::{Copies, Pairing},
    report::Repairs,
    rules::Rules,
    side::Source,
};
use crate::{bytes::push_on_one_line, json};

pub(super) struct RepairWriter<'a> {
    pub rules: &'a Rules,
    pub b: &'a dyn Source,
    pub may_delete: bool,
    pub out: &'a mut dyn Write,
    pub counts: Repairs,
}

impl RepairWriter<'_> {
    /// Writes the actions for one id. `differences` has only the pairs that differ.
    pub fn write(&mut self, copies: &[Copies; 2], differences: &Pairing<'_>) -> io::Result<()> {
        let Pairing { pairs, only_in_a, only_in_b } = differences;
        // An action reaches its document through one name, by `_id` and routing.
        if copies.iter().any(Copies::differ_only_in_index) {
            self.counts.ambiguous += (pairs.len() + only_in_a.len() + only_in_b.len()) as u64;
            return Ok(());
        }
        for extra in only_in_b {
            if self.may_delete {
                self.delete(extra)?;
            } else {
                self.counts.need_deletes += 1;
            }
        }
        for [a, b] in pairs {
            let mut place = *b;
            if self.rules.routings_differ([a, b]) {
                // Under another routing the document is in another shard, so the old one must go.
                if copies[1].count > 1 {
                    self.counts.ambiguous += 1;
                    continue;
                } else if self.may_delete {
                    self.delete(b)?;
                    place.routing = a.routing;
                } else {
                    self.counts.need_deletes += 1;
                }
            }
            self.put("index", &place, a)?;
        }
        for missing in only_in_a {
            // If ids are not `_id`s, B may use this `_id` for a document that is not to be touched.
            self.put(if missing.own_id.is_empty() { "index" } else { "create" }, missing, missing)?;
        }
        Ok(())
    }

    fn delete(&mut self, place: &Entry<'_>) -> io::Result<()> {
        self.counts.deletes += 1;
        self.out.write_all(&action_line("delete", place))
    }

    /// The document goes without A's key, so that a load gives it B's.
    fn put(&mut self, action: &str, place: &Entry<'_>, document: &Entry<'_>) -> io::Result<()> {
        let mut lines = action_line(action, place);
        lines.push(b'{');
        let (json, mut end) = (document.json, 0);
        for (name, value) in json::members(json, 0) {
            // A member comes after a brace or a comma.
            let member = json[end..value.end].trim_ascii_start()[1..].trim_ascii_start();
            end = value.end;
            if self.rules.added_members.iter().any(|added| *added == name) {
                continue;
            }
            push_on_one_line(&mut lines, member);
            // A server takes only `true` and `false` in a boolean field, and not a table's `TRUE`.
            if document.is_row && self.b.is_boolean(&name) {
                let cell = lines.len() - value.len();
                lines[cell..].make_ascii_lowercase();
            }
            lines.push(b',');
        }
        lines.pop_if(|last| *last == b',');
        lines.extend_from_slice(b"}\n");
        self.counts.writes += 1;
        self.out.write_all(&lines)
    }
}

fn action_line(action: &str, place: &Entry<'_>) -> Vec<u8> {
    let mut line = format!(r#"{{"{action}":{{"_id":"#).into_bytes();
    json::push_string(&mut line, &text(place.stored_id()));
    if !place.routing.is_empty() {
        line.extend_from_slice(br#","routing":"#);
        json::push_string(&mut line, &text(place.routing));
    }
    line.extend_from_slice(b"}}\n");
    line
}
