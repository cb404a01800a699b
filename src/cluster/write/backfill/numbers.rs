//! The numbers that a bulk `update` would write back differently.
//!
//! An update parses the whole document and prints it again, which turns `1.10` into `1.1`. A
//! script can put such a number back as a `BigDecimal`, which prints as it was read.

use serde_json::{Value, value::RawValue};

use crate::json;

/// A number that neither a `Double` nor a `BigDecimal` prints as it is written.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the number {0} would be written another way, by the only kind of write that skips the index's final pipeline"
)]
pub(super) struct Unkeepable(String);

/// Each number to put back, as the path to it followed by its text.
pub(super) fn to_restore(source: &str) -> (Vec<Vec<Value>>, Option<Unkeepable>) {
    let mut walk = Walk::default();
    walk.visit(source);
    (walk.restore, walk.unkeepable)
}

#[derive(Default)]
struct Walk {
    path: Vec<Value>,
    restore: Vec<Vec<Value>>,
    unkeepable: Option<Unkeepable>,
}

impl Walk {
    fn visit(&mut self, value: &str) {
        match value.as_bytes().first() {
            Some(b'{') => {
                for (name, range) in json::members(value.as_bytes(), 0) {
                    self.descend(|| name.into(), &value[range]);
                }
            }
            Some(b'[') => {
                let elements: Vec<&RawValue> = serde_json::from_str(value).unwrap_or_default();
                for (at, element) in elements.into_iter().enumerate() {
                    self.descend(|| at.into(), element.get());
                }
            }
            _ if big_decimal_keeps(value) => {
                self.restore.push(self.path.iter().cloned().chain([value.into()]).collect());
            }
            _ => self.unkeepable = Some(Unkeepable(value.to_owned())),
        }
    }

    fn descend(&mut self, step: impl FnOnce() -> Value, value: &str) {
        let is_number = value.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        if value.starts_with(['{', '[']) || (is_number && !survives(value)) {
            self.path.push(step());
            self.visit(value);
            self.path.pop();
        }
    }
}

/// Whether Java prints the number as it is written.
fn survives(number: &str) -> bool {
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

/// A `BigDecimal` has no negative zero, and takes an exponent from the seventh place on.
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
        let (restore, unkeepable) = to_restore(source);
        assert_eq!(json!(restore), json!([["a", "1.10"], ["b", 1, "c.d", 0, "0.00010"]]));
        assert_eq!(unkeepable, None);
    }

    #[test]
    fn some_numbers_cannot_be_kept() {
        for number in ["1e3", "1e-07", "-0", "-0.00", "0.0000001", "1E400"] {
            let found = to_restore(&format!(r#"{{"n":[{number}]}}"#)).1;
            assert_eq!(found, Some(Unkeepable(number.to_owned())));
        }
    }
}
