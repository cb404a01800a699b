//! The first field in which two documents differ.
//!
//! It works on canonical texts, where most equal values are equal bytes. Two kinds of values are
//! equal all the same: a table's cell and the typed value that it spells, and one instant that is
//! written in two ways where MongoDB is a side.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{
    entry::{Entry, text},
    report::FieldDifference,
    rules::{Kind, Rules},
};
use crate::json::{self, Canonical};

/// How many characters of a value an example shows.
const SHOWN_CHARACTERS: usize = 100;

/// A value on each side, where the side has one.
type Values<'a> = [Option<&'a [u8]>; 2];

/// Values by name. The number counts earlier members of that name, as JSON allows several.
type Members<'a> = BTreeMap<(String, usize), Values<'a>>;

pub(super) fn first_difference(rules: &Rules, pair: [&Entry<'_>; 2]) -> Option<FieldDifference> {
    let [a, b] = pair;
    if a.digest != b.digest {
        let (mut for_a, mut for_b) = (Canonical::default(), Canonical::default());
        let values = [rules.value_of(a.json, &mut for_a), rules.value_of(b.json, &mut for_b)];
        let comparison = Comparison {
            row_side: (a.is_row != b.is_row).then_some(usize::from(b.is_row)),
            reads_dates: rules.kinds.contains(&Kind::Collection)
                && rules.kinds[0] != rules.kinds[1],
        };
        if let Some(mut difference) = comparison.of_objects(values) {
            difference.field.remove(0);
            return Some(difference);
        }
        // A value that is nested too deeply to be walked hides its fields, but not that it differs.
        if values[0] != values[1] && !values.into_iter().all(can_be_walked) {
            let [a, b] = values.map(|value| Some(shortened(value)));
            return Some(FieldDifference { field: "_source".to_owned(), a, b });
        }
    }
    rules.routings_differ(pair).then(|| {
        let shown = |entry: &Entry<'_>| serde_json::Value::from(text(entry.routing)).to_string();
        let [a, b] = pair.map(|entry| (!entry.routing.is_empty()).then(|| shown(entry)));
        FieldDifference { field: "_routing".to_owned(), a, b }
    })
}

fn can_be_walked(object: &[u8]) -> bool {
    json::members(object, 0).last().map_or(1, |(_, value)| value.end) + 1 == object.len()
}

struct Comparison {
    /// The side that is a row of a table, if the other is not.
    row_side: Option<usize>,
    reads_dates: bool,
}

impl Comparison {
    /// The field's path starts with a dot.
    fn of_objects(&self, objects: [&[u8]; 2]) -> Option<FieldDifference> {
        let mut members = Members::new();
        for (side, object) in objects.into_iter().enumerate() {
            self.add_members(&mut members, side, "", object);
        }
        members.into_iter().find_map(|((name, _), values)| {
            let mut difference = self.of_values(values)?;
            difference.field.insert_str(0, &format!(".{name}"));
            Some(difference)
        })
    }

    /// A row has a column `user.name` for a nested field, and an empty cell for no value.
    fn add_members<'a>(&self, all: &mut Members<'a>, side: usize, prefix: &str, object: &'a [u8]) {
        for (name, value) in json::members(object, 0) {
            let (mut key, value) = ((format!("{prefix}{name}"), 0), &object[value]);
            match value {
                [b'{', ..] if self.row_side.is_some() => {
                    self.add_members(all, side, &format!("{}.", key.0), value);
                }
                b"null" | b"\"\"" if self.row_side.is_some() => {}
                _ => {
                    while all.get(&key).is_some_and(|values| values[side].is_some()) {
                        key.1 += 1;
                    }
                    all.entry(key).or_default()[side] = Some(value);
                }
            }
        }
    }

    fn of_values(&self, values: Values<'_>) -> Option<FieldDifference> {
        match values {
            [a, b] if a == b => None,
            [Some(a @ [b'{', ..]), Some(b @ [b'{', ..])] => self.of_objects([a, b]),
            [Some(a @ [b'[', ..]), Some(b @ [b'[', ..])] => self.of_arrays([a, b]),
            [Some(a), Some(b)] if self.are_equivalent([a, b]) => None,
            _ => {
                let [a, b] = values.map(|value| value.map(shortened));
                Some(FieldDifference { field: String::new(), a, b })
            }
        }
    }

    fn of_arrays(&self, arrays: [&[u8]; 2]) -> Option<FieldDifference> {
        let [a, b] = arrays.map(|array| json::elements(array).collect::<Vec<_>>());
        (0..a.len().max(b.len())).find_map(|at| {
            let mut difference = self.of_values([a.get(at).copied(), b.get(at).copied()])?;
            difference.field.insert_str(0, &format!("[{at}]"));
            Some(difference)
        })
    }

    fn are_equivalent(&self, values: [&[u8]; 2]) -> bool {
        let instant = |value| serde_json::from_slice::<&str>(value).ok()?.parse::<Timestamp>().ok();
        self.row_side.is_some_and(|row| spells(values[row], values[1 - row]))
            || self.reads_dates && instant(values[0]).is_some_and(|a| Some(a) == instant(values[1]))
    }
}

/// Whether a cell, which is a JSON string, is a way to write this other value.
fn spells(cell: &[u8], value: &[u8]) -> bool {
    let Ok(text) = serde_json::from_slice::<String>(cell) else { return false };
    match value {
        b"true" | b"false" => text.as_bytes().eq_ignore_ascii_case(value),
        // A load writes a spreadsheet's `TRUE` in lower case.
        b"\"true\"" | b"\"false\"" => cell.eq_ignore_ascii_case(value),
        [b'"', ..] => false,
        _ => {
            serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok()
                && Canonical::default().of(text.as_bytes(), &[]) == value
        }
    }
}

fn shortened(value: &[u8]) -> String {
    let text = String::from_utf8_lossy(value);
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into_owned(),
    }
}
