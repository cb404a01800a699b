//! Putting a key into a record's text, and changing no other byte.

use std::ops::Range;

use super::digits::push_integer;
use crate::{
    Key, Scheme,
    bytes::is_space,
    input::{Object, RecordError, Row},
};

/// A copy of some text in the making. What lies between the edits is copied as it is.
#[derive(Default)]
pub(super) struct Edited {
    pub bytes: Vec<u8>,
    /// How much of the original has been dealt with.
    copied: usize,
}

impl Edited {
    /// Copies the original up to `range`, and passes over that. What is appended next stands in
    /// its place.
    #[inline(always)]
    pub fn replace(&mut self, original: &[u8], range: Range<usize>) -> &mut Vec<u8> {
        self.bytes.extend_from_slice(&original[self.copied..range.start]);
        self.copied = range.end;
        &mut self.bytes
    }

    /// Copies the rest of the original.
    pub fn finish(&mut self, original: &[u8]) {
        self.replace(original, original.len()..0);
    }

    pub fn progress(&self) -> (usize, usize) {
        (self.bytes.len(), self.copied)
    }

    pub fn undo_since(&mut self, (length, copied): (usize, usize)) {
        self.bytes.truncate(length);
        self.copied = copied;
    }
}

#[derive(Clone, Debug)]
pub(super) struct Splicer {
    fields: Vec<Field>,
    pub restamp: bool,
}

#[derive(Clone, Debug)]
struct Field {
    name: String,
    /// `,"name":`
    member_start: Vec<u8>,
}

impl Splicer {
    pub fn new(scheme: &Scheme) -> Self {
        let field = |name: &String| Field {
            name: name.clone(),
            member_start: format!(",{}:", serde_json::Value::from(name.as_str())).into(),
        };
        Self { fields: scheme.key_fields().iter().map(field).collect(), restamp: false }
    }

    /// New members go straight after the last one.
    #[inline(always)]
    pub fn object(
        &self,
        edited: &mut Edited,
        text: &[u8],
        object: &Object,
        key: &Key,
    ) -> Result<(), RecordError> {
        if object.keys.iter().any(|member| member.count > 0) {
            if let Some((field, _)) =
                self.fields.iter().zip(&object.keys).find(|(_, member)| member.count > 1)
            {
                return Err(RecordError::PresentTwice(field.name.clone()));
            }
            let existing = object.keys.map(|member| (member.count > 0).then(|| member.range()));
            self.correct(edited, text, existing, key, |value| value)?;
        }
        let inside = &text[..object.range.end - 1];
        let end = inside.iter().rposition(|&byte| !is_space(byte)).map_or(0, |last| last + 1);
        let mut skipped_comma = usize::from(end == object.range.start + 1);
        let output = edited.replace(text, end..end);
        for (index, &value) in key.values().iter().enumerate() {
            if object.keys[index].count == 0 {
                output.extend_from_slice(
                    &self.fields[index].member_start[std::mem::take(&mut skipped_comma)..],
                );
                push_integer(output, value);
            }
        }
        Ok(())
    }

    /// New cells go after the last one. A row without a key gets empty ones.
    #[inline(always)]
    pub fn row(
        &self,
        edited: &mut Edited,
        text: &[u8],
        row: &Row<'_>,
        columns: [Option<usize>; 2],
        key: Option<&Key>,
    ) -> Result<(), RecordError> {
        if let Some(key) = key.filter(|_| columns != [None; 2]) {
            self.correct(
                edited,
                text,
                columns.map(|column| column.map(|column| row.cell(column))),
                key,
                unquoted,
            )?;
        }
        let output = edited.replace(text, row.text_end()..row.text_end());
        for index in (0..self.fields.len()).filter(|&index| columns[index].is_none()) {
            output.push(row.delimiter);
            if let Some(key) = key {
                push_integer(output, key.values()[index]);
            }
        }
        Ok(())
    }

    /// The names of the columns that a header lacks, each after a delimiter.
    pub fn new_column_names(&self, delimiter: u8, columns: [Option<usize>; 2]) -> Vec<u8> {
        let delimiter = char::from(delimiter);
        let missing = self.fields.iter().zip(columns).filter(|(_, column)| column.is_none());
        let cell = |name: &str| match name.contains([delimiter, '"', '\r', '\n']) {
            true => format!("{delimiter}\"{}\"", name.replace('"', "\"\"")),
            false => format!("{delimiter}{name}"),
        };
        missing.flat_map(|(field, _)| cell(&field.name).into_bytes()).collect()
    }

    pub fn after_id(edited: &mut Edited, text: &[u8], end: usize, key: &Key) {
        let output = edited.replace(text, end..end);
        for &value in key.values() {
            output.push(b'\t');
            push_integer(output, value);
        }
    }

    /// Checks the values that are there already. Empty ones are filled in, and wrong ones are
    /// replaced if that is allowed.
    fn correct<'a>(
        &self,
        edited: &mut Edited,
        text: &'a [u8],
        existing: [Option<Range<usize>>; 2],
        key: &Key,
        content: impl Fn(&'a [u8]) -> &'a [u8],
    ) -> Result<(), RecordError> {
        let starts = existing.each_ref().map(|range| range.as_ref().map(|range| range.start));
        for index in if starts[0] <= starts[1] { [0, 1] } else { [1, 0] } {
            let (Some(range), Some(&value)) = (existing[index].clone(), key.values().get(index))
            else {
                continue;
            };
            let found = content(&text[range.clone()]);
            if found == itoa::Buffer::new().format(value).as_bytes() {
                continue;
            }
            if !self.restamp && !found.is_empty() {
                let (field, found) =
                    (self.fields[index].name.clone(), String::from_utf8_lossy(found).into_owned());
                return Err(RecordError::KeyDiffers { field, found, key: value });
            }
            push_integer(edited.replace(text, range), value);
        }
        Ok(())
    }
}

fn unquoted(cell: &[u8]) -> &[u8] {
    match cell {
        [b'"', inner @ .., b'"'] => inner,
        _ => cell,
    }
}
