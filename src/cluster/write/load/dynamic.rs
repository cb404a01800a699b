//! Getting the same dynamic mapping as when documents are sent one by one.
//!
//! A server maps a new field by the first value that reaches it, and workers and shards race. The
//! race only matters if a field has values of different kinds, such as `2.5` and `3`. So the load
//! notes each field's first kind. Before it sends a value of another kind, it waits until all
//! earlier documents are indexed. From then on the field is mapped, and costs no further wait.

use std::hash::BuildHasher;

use foldhash::{HashMap, fast::FixedState};

use crate::json;

/// A server refuses deeper fields, unless its limit has been raised.
const DEEPEST_FIELD: usize = 20;

/// An index has at most 1,000 fields by default. Documents with far more names than that hold data
/// in their names, and are not mapped dynamically, so the load stops keeping track.
const MOST_FIELDS: usize = 100_000;
const MOST_WAITS: u32 = 2000;

/// The kind of one value in a document.
#[derive(Clone, Copy)]
pub(super) struct FieldKind {
    /// A hash of the dotted path.
    path: u64,
    kind: Kind,
}

/// Values of one kind give a field the same mapping.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Object,
    Boolean,
    Integer,
    Fraction,
    Text,
    /// Text that the server may take for a date, or an integer that may be too long. Only the
    /// server can tell, so each such value is a kind of its own, known by its hash.
    Uncertain(u64),
}

/// Appends the kind of each value in a well-formed document.
pub(super) fn push_field_kinds(kinds: &mut Vec<FieldKind>, document: &[u8]) {
    push_members(kinds, document, 0, 0);
}

fn push_members(kinds: &mut Vec<FieldKind>, object: &[u8], parent: u64, depth: usize) {
    let step = |path, name: &str| FixedState::default().hash_one((path, name));
    for (name, value) in json::members(object, 0) {
        // A dot in a name stands for an object.
        let (mut path, mut rest) = (parent, &*name);
        while let Some((outer, inner)) = rest.split_once('.') {
            (path, rest) = (step(path, outer), inner);
            kinds.push(FieldKind { path, kind: Kind::Object });
        }
        push_value(kinds, &object[value], step(path, rest), depth + 1);
    }
}

fn push_value(kinds: &mut Vec<FieldKind>, value: &[u8], path: u64, depth: usize) {
    const DIGITS_THAT_FIT: usize = 18;
    let uncertain = || Kind::Uncertain(FixedState::default().hash_one(value));
    let kind = match value {
        _ if depth > DEEPEST_FIELD => return,
        [b'n', ..] => return,
        [b'[', ..] => {
            json::elements(value).for_each(|element| push_value(kinds, element, path, depth + 1));
            return;
        }
        [b'{', ..] => Kind::Object,
        [b't' | b'f', ..] => Kind::Boolean,
        [b'"', text @ ..] if starts_like_a_date(text) => uncertain(),
        [b'"', ..] => Kind::Text,
        _ if value.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E')) => Kind::Fraction,
        _ if value.len() > DIGITS_THAT_FIT => uncertain(),
        _ => Kind::Integer,
    };
    kinds.push(FieldKind { path, kind });
    if kind == Kind::Object {
        push_members(kinds, value, path, depth);
    }
}

/// Whether the text starts as the dates do that a server detects: a year, and `-` or `/`.
pub(super) fn starts_like_a_date(text: &[u8]) -> bool {
    matches!(text, [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-' | b'/', ..])
}

/// The fields of the documents that have been handed to the workers.
#[derive(Default)]
pub(super) struct SeenFields {
    /// Each field's first kind, or `None` once the server has mapped it.
    first_kinds: HashMap<u64, Option<Kind>>,
    waits: u32,
}

impl SeenFields {
    /// Whether a document has to wait for the earlier ones.
    pub fn must_wait(&self, kinds: &[FieldKind]) -> bool {
        let differs = |field: &FieldKind| matches!(self.first_kinds.get(&field.path), Some(Some(first)) if *first != field.kind);
        self.waits < MOST_WAITS && kinds.iter().any(differs)
    }

    /// Notes that all earlier documents are done. If the server refused any, a field may still be
    /// unmapped, so its next value counts as its first.
    pub fn note_wait(&mut self, any_refused: bool) {
        self.waits += 1;
        if any_refused {
            self.first_kinds.retain(|_, first| first.is_none());
        } else {
            self.first_kinds.values_mut().for_each(|first| *first = None);
        }
    }

    pub fn add(&mut self, kinds: &[FieldKind]) {
        if self.first_kinds.len() < MOST_FIELDS {
            for field in kinds {
                self.first_kinds.entry(field.path).or_insert(Some(field.kind));
            }
        }
    }
}
