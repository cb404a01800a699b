//! Putting a key into a record's text, and changing no other byte.
//!
//! This takes two steps. First each record's [`Edit`]s are planned, which needs no key unless the
//! record has one already. Then the edits are applied. In between, the ids of many records can be
//! hashed as one batch.

use std::ops::Range;

use crate::{
    Key, Scheme,
    bytes::is_space,
    input::{Body, Object, RecordError, Row},
};

/// A range of the original text, and what takes its place.
pub(super) struct Edit {
    range: Range<usize>,
    /// Which of the keys it needs.
    key: usize,
    replacement: Replacement,
}

/// `fields` says which of the key's two fields are added.
enum Replacement {
    Nothing,
    /// The value of one field.
    Value(usize),
    /// One of the texts that come with the edits.
    Text(usize),
    Members {
        fields: [bool; 2],
        is_object_empty: bool,
    },
    Cells {
        fields: [bool; 2],
        delimiter: u8,
    },
    EmptyCells {
        fields: [bool; 2],
        delimiter: u8,
    },
}

impl Edit {
    pub fn remove(range: Range<usize>) -> Self {
        Self { range, key: 0, replacement: Replacement::Nothing }
    }

    /// Puts `text` in the place of `range`, and keeps it in `texts` until then.
    pub fn replace(range: Range<usize>, text: Vec<u8>, texts: &mut Vec<Vec<u8>>) -> Self {
        texts.push(text);
        Self { range, key: 0, replacement: Replacement::Text(texts.len() - 1) }
    }

    pub fn start(&self) -> usize {
        self.range.start
    }
}

#[derive(Clone, Debug)]
pub(super) struct Splicer {
    scheme: Scheme,
    /// `,"name":` for each of the key's fields.
    member_starts: Vec<String>,
    /// Whether a wrong value in a key's field is replaced. Otherwise it is an error.
    pub restamp: bool,
}

impl Splicer {
    pub fn new(scheme: &Scheme) -> Self {
        let member_start = |name: &String| format!(",{}:", serde_json::Value::from(name.as_str()));
        let member_starts = scheme.key_fields().iter().map(member_start).collect();
        Self { scheme: scheme.clone(), member_starts, restamp: false }
    }

    /// Adds the edits that stamp one record, whose key will be number `key`. After an error some of
    /// them may have been added.
    #[inline(always)]
    pub fn plan(
        &self,
        text: &[u8],
        body: &Body<'_>,
        id: &str,
        key: usize,
        edits: &mut Vec<Edit>,
    ) -> Result<(), RecordError> {
        let insertion = |at: usize, replacement| Edit { range: at..at, key, replacement };
        match *body {
            Body::Objects(objects) => {
                for object in objects {
                    let fields = object.keys.map(|member| member.count == 0);
                    if fields != [true; 2] {
                        self.correct(text, self.existing_members(object)?, false, id, key, edits)?;
                    }
                    // New members go straight after the last one.
                    let inside = &text[..object.range.end - 1];
                    let end =
                        inside.iter().rposition(|&byte| !is_space(byte)).map_or(0, |at| at + 1);
                    let is_object_empty = end == object.range.start + 1;
                    edits.push(insertion(end, Replacement::Members { fields, is_object_empty }));
                }
            }
            Body::Row(row, columns) => {
                let (fields, delimiter) = (columns.map(|column| column.is_none()), row.delimiter);
                if fields != [true; 2] {
                    let cells = columns.map(|column| column.map(|column| row.cell(column)));
                    self.correct(text, cells, true, id, key, edits)?;
                }
                edits.push(insertion(row.text_end(), Replacement::Cells { fields, delimiter }));
            }
            Body::AfterId(Some(end)) => {
                edits.push(insertion(
                    end,
                    Replacement::Cells { fields: [true; 2], delimiter: b'\t' },
                ));
            }
            Body::AfterId(None) => {}
        }
        Ok(())
    }

    /// A row of empty cells gets empty cells for the key too.
    pub fn plan_empty_row(row: &Row<'_>, key_columns: [Option<usize>; 2]) -> Edit {
        let fields = key_columns.map(|column| column.is_none());
        let replacement = Replacement::EmptyCells { fields, delimiter: row.delimiter };
        Edit { range: row.text_end()..row.text_end(), key: 0, replacement }
    }

    /// Appends `text` to `output`, with the edits made.
    pub fn apply(
        &self,
        text: &[u8],
        edits: &[Edit],
        keys: &[Key],
        texts: &[Vec<u8>],
        output: &mut Vec<u8>,
    ) {
        let mut copied = 0;
        for Edit { range, key, replacement } in edits {
            output.extend_from_slice(&text[copied..range.start]);
            copied = range.end;
            let added = |fields: [bool; 2]| {
                (0..self.member_starts.len()).filter(move |&field| fields[field])
            };
            let value = |field: usize| keys[*key].values()[field];
            match *replacement {
                Replacement::Nothing => {}
                Replacement::Text(text) => output.extend_from_slice(&texts[text]),
                Replacement::Value(field) => push_integer(output, value(field)),
                Replacement::Members { fields, is_object_empty } => {
                    for field in added(fields) {
                        let skipped_comma = usize::from(is_object_empty && field == 0);
                        output.extend_from_slice(
                            &self.member_starts[field].as_bytes()[skipped_comma..],
                        );
                        push_integer(output, value(field));
                    }
                }
                Replacement::Cells { fields, delimiter } => {
                    for field in added(fields) {
                        output.push(delimiter);
                        push_integer(output, value(field));
                    }
                }
                Replacement::EmptyCells { fields, delimiter } => {
                    output.extend(added(fields).map(|_| delimiter));
                }
            }
        }
        output.extend_from_slice(&text[copied..]);
    }

    /// The names of the columns that a header lacks, each after a delimiter.
    pub fn new_column_names(&self, delimiter: u8, columns: [Option<usize>; 2]) -> Vec<u8> {
        let (delimiter, mut cells) = (char::from(delimiter), String::new());
        for (name, _) in self.scheme.key_fields().iter().zip(columns).filter(|(_, at)| at.is_none())
        {
            cells.push(delimiter);
            if name.contains([delimiter, '"', '\r', '\n']) {
                cells += &format!("\"{}\"", name.replace('"', "\"\""));
            } else {
                cells += name;
            }
        }
        cells.into_bytes()
    }

    fn existing_members(&self, object: &Object) -> Result<[Option<Range<usize>>; 2], RecordError> {
        for (name, member) in self.scheme.key_fields().iter().zip(&object.keys) {
            if member.count > 1 {
                return Err(RecordError::PresentTwice(name.clone()));
            }
        }
        Ok(object.keys.map(|member| (member.count > 0).then(|| member.range())))
    }

    /// Checks the values that are there already. Empty ones are filled in, and wrong ones are
    /// replaced if that is allowed.
    #[inline(never)]
    fn correct(
        &self,
        text: &[u8],
        existing: [Option<Range<usize>>; 2],
        are_cells: bool,
        id: &str,
        key: usize,
        edits: &mut Vec<Edit>,
    ) -> Result<(), RecordError> {
        let right = self.scheme.key(id);
        // Edits must be in the order of the text.
        let starts = existing.each_ref().map(|range| range.as_ref().map(|range| range.start));
        for field in if starts[0] <= starts[1] { [0, 1] } else { [1, 0] } {
            let (Some(range), Some(&value)) = (existing[field].clone(), right.values().get(field))
            else {
                continue;
            };
            let found = match &text[range.clone()] {
                [b'"', inner @ .., b'"'] if are_cells => inner,
                // A spreadsheet would round a key, so an exported table marks it as text.
                [b'\'', digits @ ..] if are_cells => digits,
                found => found,
            };
            if found == itoa::Buffer::new().format(value).as_bytes() {
                continue;
            }
            if !self.restamp && !found.is_empty() {
                return Err(RecordError::KeyDiffers {
                    field: self.scheme.key_fields()[field].clone(),
                    found: String::from_utf8_lossy(found).into_owned(),
                    key: value,
                });
            }
            edits.push(Edit { range, key, replacement: Replacement::Value(field) });
        }
        Ok(())
    }
}

#[inline(always)]
fn push_integer(output: &mut Vec<u8>, value: i64) {
    output.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}
