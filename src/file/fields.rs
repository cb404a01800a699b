//! Finding the values of chosen fields in a document, as a server would index them.

use std::ops::Range;

use super::value;
use crate::{
    json,
    json::{Member, Scanner, Selector},
};

/// The encoded values that one document has for each field.
#[derive(Default)]
pub(super) struct Values {
    bytes: Vec<u8>,
    ranges: Vec<Range<usize>>,
    /// Where each field's ranges end.
    ends: Vec<usize>,
    /// The fields that hold an object, which exists but has no order.
    pub objects: Vec<usize>,
    found: Vec<Member>,
    /// Whether numbers are also kept as the text that they were written as, for a query.
    pub keeps_number_text: bool,
    number_texts: Vec<(usize, Range<usize>)>,
}

impl Values {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ranges.clear();
        self.ends.clear();
        self.objects.clear();
        self.number_texts.clear();
    }

    /// Gives the current field the value that `encode` writes.
    fn push(&mut self, encode: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        encode(&mut self.bytes);
        self.ranges.push(start..self.bytes.len());
    }

    pub fn push_text(&mut self, text: &str) {
        self.push(|bytes| value::push_text(bytes, text.as_bytes()));
    }

    /// Gives the current field a number if the text is one, and else the text.
    pub fn push_cell(&mut self, text: &str) {
        let start = self.bytes.len();
        self.push(|bytes| value::push_cell(bytes, text));
        if self.keeps_number_text && value::is_number(&self.bytes[start..]) {
            let start = self.bytes.len();
            value::push_text(&mut self.bytes, text.as_bytes());
            self.number_texts.push((self.ends.len(), start..self.bytes.len()));
        }
    }

    /// The values of a field, and each of its numbers as text too.
    pub fn with_number_texts(&self, field: usize) -> impl Iterator<Item = &[u8]> {
        let number_texts = self.number_texts.iter().filter(move |(of, _)| *of == field);
        self.of(field).chain(number_texts.map(|(_, range)| &self.bytes[range.clone()]))
    }

    pub fn end_field(&mut self) {
        self.ends.push(self.ranges.len());
    }

    /// The values of a field.
    pub fn of(&self, field: usize) -> impl Iterator<Item = &[u8]> {
        let start = field.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.ranges[start..self.ends[field]].iter().map(|range| &self.bytes[range.clone()])
    }

    /// Adds a well-formed JSON value, or each element of an array.
    pub fn push_json(&mut self, text: &[u8]) {
        match text {
            [b'n', ..] => {}
            [b't' | b'f', ..] => self.push(|bytes| value::push_boolean(bytes, text[0] == b't')),
            [b'"', inner @ .., _] if !inner.contains(&b'\\') => {
                self.push(|bytes| value::push_text(bytes, inner))
            }
            [b'"', inner @ .., _] => {
                // Half a surrogate pair has no UTF-8, and is ordered as it is written.
                let unescaped = serde_json::from_slice::<String>(text);
                self.push(|bytes| {
                    value::push_text(
                        bytes,
                        unescaped.as_ref().map_or(inner, |text| text.as_bytes()),
                    )
                });
            }
            [b'[', ..] => json::elements(text).for_each(|element| self.push_json(element)),
            [b'{', ..] => self.push_extended_json(text),
            number => self.push_cell(str::from_utf8(number).unwrap_or_default()),
        }
    }

    /// The wrappers that `mongoexport` puts around dates, ids and numbers stand for what they hold.
    fn push_extended_json(&mut self, object: &[u8]) {
        match json::members(object, 0).next().map(|(name, range)| (name, &object[range])) {
            Some((name, [b'"', digits @ .., _])) if name.starts_with("$number") => {
                self.push_cell(str::from_utf8(digits).unwrap_or_default());
            }
            Some((name, inner)) if matches!(&*name, "$date" | "$oid" | "$uuid") => {
                self.push_json(inner)
            }
            _ => self.objects.push(self.ends.len()),
        }
    }

    /// Adds every value at `path`, through arrays of objects and dotted names.
    fn push_all_at(&mut self, text: &[u8], path: &str) {
        match text.first() {
            Some(b'[') => json::elements(text).for_each(|element| self.push_all_at(element, path)),
            Some(b'{') => {
                for (name, range) in json::members(text, 0) {
                    match path.strip_prefix(&*name).map(|rest| (rest, rest.strip_prefix('.'))) {
                        Some(("", _)) => self.push_json(&text[range]),
                        Some((_, Some(rest))) => self.push_all_at(&text[range], rest),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
}

/// The fields that a sort and a query look at.
pub(super) struct Fields {
    pub names: Vec<String>,
    selector: Selector,
    root: usize,
    /// For each field: its slot, and those of the objects on the way to it.
    slots: Vec<(usize, Vec<usize>)>,
}

impl Fields {
    pub fn new(names: Vec<String>) -> Self {
        let mut selector = Selector::default();
        let root = selector.root();
        let slots_of = |name: &String| {
            let parents =
                name.match_indices('.').map(|(dot, _)| selector.path(root, &name[..dot])).collect();
            (selector.path(root, name), parents)
        };
        let slots = names.iter().map(slots_of).collect();
        Self { names, selector, root, slots }
    }

    /// Scans a well-formed document, for [`push`](Self::push).
    pub fn scan(&self, document: &[u8], values: &mut Values) {
        if values.found.is_empty() {
            values.found = self.selector.members();
        }
        values.found.fill(Member::default());
        if !self.names.is_empty() {
            let scanned =
                Scanner::new(document, true).scan(0, &self.selector, self.root, &mut values.found);
            debug_assert!(scanned.is_ok());
        }
    }

    /// Adds the values of one field of the document that was scanned last.
    pub fn push(&self, field: usize, document: &[u8], values: &mut Values) {
        let (slot, parents) = &self.slots[field];
        let member = values.found[*slot];
        let branches = |&parent: &usize| {
            let parent = values.found[parent];
            parent.count > 1 || parent.count == 1 && document[parent.start] == b'['
        };
        if member.count > 1 || parents.iter().any(branches) {
            values.push_all_at(document, &self.names[field]);
        } else if member.count == 1 {
            values.push_json(&document[member.range()]);
        }
    }
}
