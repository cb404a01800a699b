//! Keeping only some fields of each document.
//!
//! A server can do this too, but it rewrites the numbers in what it keeps. Here each value keeps its
//! text, and files and collections are treated as indices are.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::lines::{Chunk, Lines};
use crate::json;

/// The wanted fields, each with whether a document has had it.
pub(super) struct Fields(Vec<(String, AtomicBool)>);

/// What remains of a field's path inside some object, and the field's flag.
type Wanted<'a> = (&'a str, &'a AtomicBool);

impl Fields {
    pub fn new(paths: &[String]) -> Self {
        Self(paths.iter().map(|path| (path.clone(), AtomicBool::new(false))).collect())
    }

    /// The fields that no document has had. A line has its `_id` and the like in any case.
    pub fn never_found(&self) -> impl Iterator<Item = &str> {
        let missing = self.0.iter().filter(|(_, was_found)| !was_found.load(Relaxed));
        let paths = missing.map(|(path, _)| path.as_str());
        paths.filter(|path| !matches!(*path, "_id" | "_index" | "_routing"))
    }

    /// The same lines, with only these fields in their documents.
    pub fn select(&self, chunk: &Chunk) -> Chunk {
        let wanted: Vec<Wanted<'_>> = self.0.iter().map(|(path, found)| (&**path, found)).collect();
        let mut bytes = Vec::new();
        for line in chunk.each_line() {
            let source = match chunk.lines {
                Lines::Sources => Some(0..line.len() - 1),
                _ => json::member(line, 0, "_source"),
            };
            let Some(source) = source else {
                bytes.extend_from_slice(line);
                continue;
            };
            bytes.extend_from_slice(&line[..source.start]);
            if !push_parts(&line[source.clone()], &wanted, &mut bytes) {
                bytes.extend_from_slice(b"{}");
            }
            bytes.extend_from_slice(&line[source.end..]);
        }
        Chunk { bytes, identities: chunk.identities.clone(), without_source: None, ..*chunk }
    }
}

/// Appends an object or an array with only its wanted parts, unless it has none.
fn push_parts(value: &[u8], wanted: &[Wanted<'_>], out: &mut Vec<u8>) -> bool {
    let (value, start) = (value.trim_ascii_start(), out.len());
    let push = |out: &mut Vec<u8>, part: &dyn Fn(&mut Vec<u8>) -> bool| {
        let before = out.len();
        out.push(if before == start { value[0] } else { b',' });
        if !part(out) {
            out.truncate(before);
        }
    };
    let closing = match value.first() {
        Some(b'{') => {
            for (name, range) in json::members(value, 0) {
                push(out, &|out| push_member(&name, &value[range.clone()], wanted, out));
            }
            b'}'
        }
        Some(b'[') => {
            for element in json::elements(value) {
                push(out, &|out| push_parts(element, wanted, out));
            }
            b']'
        }
        _ => return false,
    };
    let has_parts = out.len() > start;
    out.extend(has_parts.then_some(closing));
    has_parts
}

/// A name can hold dots itself, so `a.b` is found both nested and flat.
fn push_member(name: &str, value: &[u8], wanted: &[Wanted<'_>], out: &mut Vec<u8>) -> bool {
    let (mut is_whole, mut inner) = (false, Vec::new());
    for &(path, was_found) in wanted {
        if is_within(name, path) {
            was_found.store(true, Relaxed);
            is_whole = true;
        } else if is_within(path, name) {
            inner.push((&path[name.len() + 1..], was_found));
        }
    }
    if !is_whole && inner.is_empty() {
        return false;
    }
    json::push_string(out, name);
    out.push(b':');
    let start = out.len();
    let has_parts = !inner.is_empty() && push_parts(value, &inner, out);
    if is_whole {
        out.truncate(start);
        out.extend_from_slice(value);
    }
    is_whole || has_parts
}

/// Whether `path` is `field`, or leads into it.
pub(super) fn is_within(path: &str, field: &str) -> bool {
    path.strip_prefix(field).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
