//! Getting the same dynamic mapping as when documents are sent one by one.
//!
//! A server maps a new field by the first value that reaches it, and workers and shards race. The
//! race only matters if a field has values of different kinds, such as `2.5` and `3`. So the load
//! notes each field's first kind. Before it sends a value of another kind, it waits until all
//! earlier documents are indexed. From then on the field is mapped, and costs no further wait.

use std::hash::BuildHasher;

use foldhash::{HashMap, fast::FixedState};

use crate::json::{self, ValueVisitor};

/// An index has at most 1,000 fields by default. Documents with far more names than that hold data
/// in their names, and are not mapped dynamically, so the load stops keeping track.
const MOST_FIELDS: usize = 100_000;
const MOST_WAITS: u32 = 2000;

/// The kind of one value in a document.
#[derive(Clone, Copy, PartialEq, Eq)]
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
    json::walk(document, 0, 0, &mut KindLister(kinds));
}

struct KindLister<'a>(&'a mut Vec<FieldKind>);

impl ValueVisitor for KindLister<'_> {
    type Path = u64;

    /// A dot in a name stands for an object.
    fn member(&mut self, mut path: u64, name: &[u8]) -> u64 {
        for (number, step) in name.split(|&byte| byte == b'.').enumerate() {
            if number > 0 {
                self.object(path);
            }
            path = FixedState::default().hash_one((path, step));
        }
        path
    }

    fn object(&mut self, path: u64) {
        self.0.push(FieldKind { path, kind: Kind::Object });
    }

    fn scalar(&mut self, path: u64, value: &[u8]) {
        const DIGITS_THAT_FIT: usize = 18;
        let uncertain = || Kind::Uncertain(FixedState::default().hash_one(value));
        let kind = match value {
            [b'n', ..] => return,
            [b't' | b'f', ..] => Kind::Boolean,
            [b'"', text @ ..] if starts_like_a_date(text) => uncertain(),
            [b'"', ..] => Kind::Text,
            _ if value.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E')) => Kind::Fraction,
            _ if value.len() > DIGITS_THAT_FIT => uncertain(),
            _ => Kind::Integer,
        };
        // The elements of an array are mostly of one kind, and one entry does for them all.
        let field = FieldKind { path, kind };
        if self.0.last() != Some(&field) {
            self.0.push(field);
        }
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
    /// Whether all of a document's fields are mapped, or have its kinds as their first. This is
    /// the usual case, in which there is nothing to do.
    pub fn knows_all(&self, kinds: &[FieldKind]) -> bool {
        kinds.iter().all(|field| {
            let first = self.first_kinds.get(&field.path);
            first.is_some_and(|first| first.is_none_or(|first| first == field.kind))
        })
    }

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
