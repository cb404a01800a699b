//! Keeping a spreadsheet from changing the text in a table's cells.
//!
//! A spreadsheet runs a cell that starts like a formula, and turns one that looks like a number or a
//! date into that. An apostrophe before the text prevents both. `export` adds this mark, and the
//! reader of tables takes it off again.

use std::borrow::Cow;

const MARK: char = '\'';

/// The digits that a spreadsheet keeps of a number.
const KEPT_DIGITS: usize = 15;

/// Whether a spreadsheet would round a number, which is given as JSON.
pub(crate) fn would_round(number: &str) -> bool {
    let digits = number.split(['e', 'E']).next().unwrap_or(number).replace(['-', '.'], "");
    let is_in_range = |value: f64| value.is_normal() || digits.bytes().all(|digit| digit == b'0');
    digits.trim_start_matches('0').len() > KEPT_DIGITS || !number.parse().is_ok_and(is_in_range)
}

/// Whether a spreadsheet would run or change the text. Such text counts even after apostrophes of
/// its own, so that taking one mark off always gives the original.
pub(crate) fn would_change(text: &str) -> bool {
    let text = text.trim_start_matches(MARK);
    let is_numeric = |byte: u8| byte.is_ascii_digit() || b"+-.,:/%$()eE ".contains(&byte);
    if text.bytes().all(is_numeric) && text.bytes().any(|byte| byte.is_ascii_digit()) {
        return !is_plain_number(text) && !is_iso_date(text);
    }
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// Whether the text is a number just as a spreadsheet would write it back.
fn is_plain_number(text: &str) -> bool {
    let is_as_printed = text.parse::<f64>().is_ok_and(|number| number.to_string() == text);
    is_as_printed && text != "-0" && !would_round(text)
}

fn is_iso_date(text: &str) -> bool {
    text.as_bytes().get(4) == Some(&b'-')
        && text.as_bytes().get(7) == Some(&b'-')
        && text.parse::<jiff::civil::Date>().is_ok()
}

pub(crate) fn marked(text: &str) -> String {
    format!("{MARK}{text}")
}

/// A cell's text without the mark, if it has one that was needed.
pub(crate) fn unmarked(text: Cow<'_, str>) -> Cow<'_, str> {
    match text.strip_prefix(MARK) {
        Some(rest) if would_change(rest) => rest.to_owned().into(),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_spreadsheet_would_change_is_marked_and_the_mark_comes_off() {
        let changed = [
            "=1+1",
            " =1",
            "+49 30",
            "-x",
            "@a",
            "\t1",
            "007",
            "1.10",
            "1e5",
            "1-2",
            "3/4",
            "50%",
            "1234567890123456",
            "'=1",
            "''007",
        ];
        for text in changed {
            assert!(would_change(text), "{text}");
            assert_eq!(unmarked(marked(text).into()), text);
        }
        for text in ["", "a=1", "-5", "12.5", "123456789012345", "2027-01-05", "'tis", "'5", "e"] {
            assert!(!would_change(text), "{text}");
            assert_eq!(unmarked(text.into()), text);
        }
        assert!(["0.30000000000000004", "1e400", "1e-400"].into_iter().all(would_round));
        assert!(!["-0.0", "1.10", "0.000000000000000001", "1E+20"].into_iter().any(would_round));
    }
}
