//! The values in a query. A file has no mapping, so each stands for every type that a server could
//! take it for.

use std::{cmp::Ordering, ops::RangeInclusive};

use jiff::{fmt::temporal::Pieces, tz::Offset};
use serde_json::Value;

use super::value;

const SECOND: i128 = 1_000_000_000;

pub(super) struct Operand {
    pub text: Vec<u8>,
    /// The number or boolean that it spells.
    pub typed: Option<Vec<u8>>,
    /// The nanoseconds that it covers, if it is a date.
    pub period: Option<RangeInclusive<i128>>,
    is_quoted: bool,
}

impl Operand {
    pub fn new(scalar: &Value) -> Option<Self> {
        let spelling = match scalar {
            Value::String(text) => text.clone(),
            Value::Bool(_) | Value::Number(_) => scalar.to_string(),
            _ => return None,
        };
        let (mut text, mut typed) = (Vec::new(), Vec::new());
        value::push_text(&mut text, spelling.as_bytes());
        // A double would take an integer past 64 bits for its neighbours too.
        let digits = spelling.trim_start_matches('-');
        let is_too_long = digits.bytes().all(|byte| byte.is_ascii_digit())
            && spelling.parse::<i64>().is_err()
            && spelling.parse::<u64>().is_err();
        match spelling.parse() {
            Ok(boolean) => value::push_boolean(&mut typed, boolean),
            Err(_) if is_too_long => {}
            Err(_) => value::push_cell(&mut typed, &spelling),
        }
        let typed = (!typed.is_empty() && typed != text).then_some(typed);
        Some(Self { text, typed, period: period(&spelling), is_quoted: scalar.is_string() })
    }

    /// How a document's value compares with this one, unless their kinds have no common order.
    pub fn compare(&self, found: &[u8]) -> Option<Ordering> {
        let Some(text) = value::to_text(found) else {
            let typed = self.typed.as_ref().filter(|typed| value::are_of_one_kind(typed, found))?;
            return Some(found.cmp(typed));
        };
        match (&self.period, period(&text)) {
            (Some(own), Some(other)) if own.contains(other.start()) => Some(Ordering::Equal),
            (Some(own), Some(other)) => Some(other.start().cmp(own.start())),
            (None, None) if self.is_quoted => Some(found.cmp(&self.text)),
            (None, None) => {
                let mut number = Vec::new();
                value::push_number(&mut number, &text).then(|| self.compare(&number))?
            }
            _ => None,
        }
    }
}

/// Whether the text is date math as a whole: `now` or a date and `||`, and then steps such as
/// `-1d` or `/M`.
pub(super) fn is_date_math(text: &str) -> bool {
    let steps = match text.split_once("||") {
        Some((date, steps)) if date.starts_with(|first: char| first.is_ascii_digit()) => steps,
        _ => match text.strip_prefix("now") {
            Some(steps) => steps,
            None => return false,
        },
    };
    let is_step = |step: &str| {
        let unit = step.trim_start_matches(|each: char| each.is_ascii_digit());
        matches!(unit, "y" | "M" | "w" | "d" | "h" | "H" | "m" | "s")
    };
    let mut steps = steps.split(['+', '-', '/']);
    steps.next() == Some("") && steps.all(is_step)
}

/// The nanoseconds since 1970 that an ISO 8601 date covers: all of its last unit. As on the servers,
/// it is in UTC unless it has an offset.
pub(super) fn period(text: &str) -> Option<RangeInclusive<i128>> {
    let [_, _, _, _, b'-', _, _, b'-', ..] = text.as_bytes() else { return None };
    let pieces = Pieces::parse(text).ok()?;
    let start = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
    let start = offset.to_timestamp(start).ok()?.as_nanosecond();
    let clock = text.get(11..).unwrap_or_default().split(['Z', 'z', '+', '-']).next()?;
    let length = match clock.len() {
        0 => 86_400 * SECOND,
        2 => 3600 * SECOND,
        5 => 60 * SECOND,
        8 => SECOND,
        _ => 1,
    };
    Some(start..=start + length - 1)
}
