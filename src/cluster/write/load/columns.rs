//! The type that all the cells of a table's column have.

use jiff::civil::{Date, DateTime, Time};
use serde_json::{Value, json};

use super::dynamic::starts_like_a_date;
use crate::json;

/// The formats of a `date` field that names none.
const DEFAULT_DATE_FORMAT: &str = "strict_date_optional_time||epoch_millis";

/// What the cells of a column have been so far. Empty cells do not count.
#[derive(Clone, Default)]
pub(super) struct ColumnType {
    has_integers: bool,
    has_fractions: bool,
    has_booleans: bool,
    date_formats: Vec<DateFormat>,
    has_text: bool,
    /// Whether a server could take one of the cells for a date.
    may_look_like_dates: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum DateFormat {
    /// ISO 8601 with a `T`, which a server reads by default.
    Iso,
    /// With a space before the time, as databases and pandas write it, or with slashes.
    Numeric { separator: char, clock: Option<Clock> },
    /// `Mar 5, 2024 @ 10:00:00.000`
    Kibana,
}

/// What follows the hours and minutes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Clock {
    has_seconds: bool,
    fraction_digits: usize,
    /// The server's pattern for the offset.
    offset: &'static str,
}

impl ColumnType {
    pub fn is_text(&self) -> bool {
        self.has_text
    }

    pub fn add(&mut self, cell: &str) {
        self.may_look_like_dates |= starts_like_a_date(cell.as_bytes());
        // JSON's grammar leaves out `007` and `+1`, which are codes and phone numbers.
        if json::is_number(cell.as_bytes()) {
            if cell.parse::<i64>().is_ok() {
                self.has_integers = true;
            } else if cell.contains(['.', 'e', 'E']) && cell.parse().is_ok_and(f64::is_finite) {
                self.has_fractions = true;
            } else {
                self.has_text = true;
            }
        } else if is_boolean(cell.as_bytes()) {
            self.has_booleans = true;
        } else if let Some(format) = date_format(cell) {
            self.add_date_format(format);
        } else {
            self.has_text = true;
        }
    }

    fn add_date_format(&mut self, format: DateFormat) {
        if let Err(at) = self.date_formats.binary_search(&format) {
            self.date_formats.insert(at, format);
        }
    }

    /// Adds what another part of the column has.
    pub fn merge(&mut self, other: &Self) {
        self.has_integers |= other.has_integers;
        self.has_fractions |= other.has_fractions;
        self.has_booleans |= other.has_booleans;
        self.has_text |= other.has_text;
        self.may_look_like_dates |= other.may_look_like_dates;
        other.date_formats.iter().for_each(|&format| self.add_date_format(format));
    }

    /// The mapping that fits every cell, unless the server's own choice of text does.
    pub fn mapping(&self) -> Option<Value> {
        let has_numbers = self.has_integers || self.has_fractions;
        let has_dates = !self.date_formats.is_empty();
        match (has_numbers, self.has_booleans, has_dates, self.has_text) {
            (true, false, false, false) if self.has_fractions => Some(json!({"type": "double"})),
            (true, false, false, false) => Some(json!({"type": "long"})),
            (false, true, false, false) => Some(json!({"type": "boolean"})),
            (false, false, true, false) => Some(self.date_mapping()),
            // If such a cell came first, the server would map a date and refuse the other cells.
            _ if self.may_look_like_dates => Some(json!({
                "type": "text",
                "fields": {"keyword": {"type": "keyword", "ignore_above": 256}},
            })),
            _ => None,
        }
    }

    fn date_mapping(&self) -> Value {
        let patterns: Vec<_> =
            self.date_formats.iter().filter_map(|format| format.pattern()).collect();
        if patterns.is_empty() {
            return json!({"type": "date"});
        }
        json!({"type": "date", "format": format!("{DEFAULT_DATE_FORMAT}||{}", patterns.join("||"))})
    }
}

/// Spreadsheets write `TRUE`, and pandas `True`.
pub(super) fn is_boolean(cell: &[u8]) -> bool {
    cell.eq_ignore_ascii_case(b"true") || cell.eq_ignore_ascii_case(b"false")
}

impl DateFormat {
    /// The server's pattern, unless it reads the format by default.
    fn pattern(self) -> Option<String> {
        let (separator, clock) = match self {
            Self::Iso => return None,
            Self::Kibana => return Some("MMM d, yyyy @ HH:mm:ss.SSS".to_owned()),
            Self::Numeric { separator, clock } => (separator, clock),
        };
        let mut pattern = format!("yyyy{separator}MM{separator}dd");
        if let Some(Clock { has_seconds, fraction_digits, offset }) = clock {
            pattern += if has_seconds { " HH:mm:ss" } else { " HH:mm" };
            if fraction_digits > 0 {
                pattern += &format!(".{}", "S".repeat(fraction_digits));
            }
            pattern += offset;
        }
        Some(pattern)
    }
}

/// Only dates that start with the year, or name the month, are known: `01/02/2024` is ambiguous.
fn date_format(cell: &str) -> Option<DateFormat> {
    if !starts_like_a_date(cell.as_bytes()) {
        let has_milliseconds =
            matches!(cell.as_bytes(), [b'A'..=b'Z', b'a'..=b'z', .., b'.', _, _, _]);
        let is_kibanas =
            has_milliseconds && DateTime::strptime("%b %d, %Y @ %H:%M:%S%.f", cell).is_ok();
        return is_kibanas.then_some(DateFormat::Kibana);
    }
    let (date, rest) = cell.split_at_checked(10)?;
    let separator = char::from(date.as_bytes()[4]);
    let (year, month, day) = (date[..4].parse().ok()?, two_digits(date, 5)?, two_digits(date, 8)?);
    Date::new(year, month, day).ok().filter(|_| year > 0 && date[7..].starts_with(separator))?;
    match (separator, rest.split_at_checked(1)) {
        ('-', _) if rest.is_empty() => Some(DateFormat::Iso),
        (_, _) if rest.is_empty() => Some(DateFormat::Numeric { separator, clock: None }),
        ('-', Some(("T", time))) => clock(time).map(|_| DateFormat::Iso),
        (_, Some((" ", time))) => {
            Some(DateFormat::Numeric { separator, clock: Some(clock(time)?) })
        }
        _ => None,
    }
}

fn clock(time: &str) -> Option<Clock> {
    let (time, offset) = time.split_at(time.find(['Z', '+', '-']).unwrap_or(time.len()));
    let has_seconds = time.len() > "HH:mm".len();
    let (whole, fraction) = time.split_once('.').unwrap_or((time, ""));
    let is_well_formed = match whole.as_bytes() {
        [_, _, b':', _, _] => !has_seconds,
        [_, _, b':', _, _, b':', _, _] => {
            !time.ends_with('.')
                && fraction.len() <= 9
                && fraction.bytes().all(|byte| byte.is_ascii_digit())
        }
        _ => false,
    };
    let second = if has_seconds { two_digits(whole, 6)? } else { 0 };
    Time::new(two_digits(whole, 0)?, two_digits(whole, 3)?, second, 0).ok()?;
    let is_offset = |minutes_at: usize| {
        two_digits(offset, 1).is_some_and(|hours| hours < 18)
            && (offset.len() == 3
                || two_digits(offset, minutes_at).is_some_and(|minutes| minutes < 60))
    };
    let offset = match offset.as_bytes() {
        [] => "",
        [b'Z'] => "XXX",
        [b'+' | b'-', _, _, b':', _, _] if is_offset(4) => "XXX",
        [b'+' | b'-', _, _] | [b'+' | b'-', _, _, _, _] if is_offset(3) => "X",
        _ => return None,
    };
    is_well_formed.then_some(Clock { has_seconds, fraction_digits: fraction.len(), offset })
}

fn two_digits(text: &str, at: usize) -> Option<i8> {
    let digits = text.get(at..at + 2)?;
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_gets_the_type_that_fits_every_cell() {
        let cases: [(&[&str], Option<&str>); 13] = [
            (&["1", "-9223372036854775808"], Some("long")),
            (&["1", "2.50", "1e3"], Some("double")),
            (&["TRUE", "false"], Some("boolean")),
            (&["2024-02-29", "2024-03-01T10:00:00.5+01:00", "2024/03/01 10:00"], Some("date")),
            (&["Mar 5, 2024 @ 10:00:00.000"], Some("date")),
            (&["2024-02-29", "2023-02-29"], Some("text")),
            (&["2024-02-29", "2024-02-29 25:00"], Some("text")),
            (&["1", "007"], None),
            (&["1", "9223372036854775808"], None),
            (&["1", "1e999"], None),
            (&["1", "true"], None),
            (&["+4420", "1,5"], None),
            (&["01/02/2024"], None),
        ];
        for (cells, expected) in cases {
            let mut column = ColumnType::default();
            cells.iter().for_each(|cell| column.add(cell));
            let mapping = column.mapping().unwrap_or_default();
            assert_eq!(mapping["type"].as_str(), expected, "{cells:?}");
        }
    }
}
