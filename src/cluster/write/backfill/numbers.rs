//! The numbers that a bulk `update` would write back differently.
//!
//! An update parses the whole document and prints it again, which turns `1.10` into `1.1`. A
//! script can put such a number back as a `BigDecimal`, which prints as it was read.

use serde_json::{Value, value::RawValue};

use crate::json;

/// A number whose form an update cannot keep.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the number {0} would be written another way by a partial update, and any other write would run the index's final pipeline or inference again"
)]
pub(super) struct Unkeepable(String);

/// The numbers of one document that an update would change.
#[derive(Default)]
pub(super) struct Changes {
    /// Each that a script can put back, as the path to it followed by its text.
    pub to_restore: Vec<Vec<Value>>,
    /// One of the others.
    pub unkeepable: Option<Unkeepable>,
}

/// `has_script` says whether the update may carry the script that puts numbers back.
pub(super) fn changes(source: &str, has_script: bool) -> Changes {
    let mut finder = Finder { has_script, path: Vec::new(), found: Changes::default() };
    finder.visit(source);
    finder.found
}

struct Finder {
    has_script: bool,
    path: Vec<Value>,
    found: Changes,
}

impl Finder {
    /// `value` is an object, an array, or a number that Java would change.
    fn visit(&mut self, value: &str) {
        match value.as_bytes().first() {
            Some(b'{') => {
                for (name, range) in json::members(value.as_bytes(), 0) {
                    // The server itself adds this member to a hit, for `semantic_text` fields.
                    let is_embeddings = self.path.is_empty() && name == "_inference_fields";
                    if !is_embeddings {
                        self.descend(|| name.into(), &value[range]);
                    }
                }
            }
            Some(b'[') => {
                let elements: Vec<&RawValue> = serde_json::from_str(value).unwrap_or_default();
                for (at, element) in elements.into_iter().enumerate() {
                    self.descend(|| at.into(), element.get());
                }
            }
            _ if self.has_script && big_decimal_keeps(value) => {
                let mut entry = self.path.clone();
                entry.push(value.into());
                self.found.to_restore.push(entry);
            }
            _ => self.found.unkeepable = Some(Unkeepable(value.to_owned())),
        }
    }

    fn descend(&mut self, step: impl FnOnce() -> Value, value: &str) {
        let is_number = value.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        if value.starts_with(['{', '[']) || (is_number && !java_keeps(value)) {
            self.path.push(step());
            self.visit(value);
            self.path.pop();
        }
    }
}

/// Whether Java prints the number as it is written.
fn java_keeps(number: &str) -> bool {
    if !number.contains(['.', 'e', 'E']) {
        return number != "-0";
    }
    let Ok(double) = number.parse::<f64>() else { return false };
    if double == 0.0 || (1e-3..1e7).contains(&double.abs()) {
        // Before version 19, Java prints some long numbers with a digit too many.
        return number.len() <= 16 && format!("{double:?}") == number;
    }
    let scientific = format!("{double:E}");
    number == if scientific.contains('.') { scientific } else { scientific.replace('E', ".0E") }
}

/// A `BigDecimal` has no negative zero, and prints a number below 0.000001 with an exponent.
fn big_decimal_keeps(number: &str) -> bool {
    let is_negative_zero =
        number.starts_with('-') && !number.contains(|digit| matches!(digit, '1'..='9'));
    let is_tiny = number.trim_start_matches('-').starts_with("0.000000");
    !number.contains(['e', 'E']) && !is_negative_zero && !is_tiny
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_that_would_change_are_found_at_any_depth() {
        let source = r#"{"a":1.10,"b":[1.5,{"c.d":[0.00010]}],"e":"1.10","f":1.0E-7,"g":-0.0}"#;
        let Changes { to_restore, unkeepable } = changes(source, true);
        assert_eq!(json!(to_restore), json!([["a", "1.10"], ["b", 1, "c.d", 0, "0.00010"]]));
        assert_eq!(unkeepable, None);
    }

    #[test]
    fn some_numbers_cannot_be_kept() {
        for number in ["1e3", "1e-07", "-0", "-0.00", "0.0000001", "1E400"] {
            let found = changes(&format!(r#"{{"n":[{number}]}}"#), true).unkeepable;
            assert_eq!(found, Some(Unkeepable(number.to_owned())));
        }
    }
}
