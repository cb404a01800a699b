//! MongoDB's Extended JSON, as `mongoexport` writes it, turned into plain values.

use std::{borrow::Cow, ops::Range};

use jiff::Timestamp;

use super::{
    members::{member, members},
    scanner::Scanner,
};
use crate::bytes::is_space;

/// The milliseconds of the years 0 to 9999, which every server reads in ISO 8601.
const FOUR_DIGIT_YEARS: Range<i64> = -62_167_219_200_000..253_402_300_800_000;

/// A well-formed document with each wrapper, such as `{"$numberLong":"7"}`, replaced by the value
/// that it stands for. Digits are copied and never parsed, and no other byte changes.
pub(crate) fn with_plain_values(document: &[u8]) -> Cow<'_, [u8]> {
    let (mut plain, mut copied) = (Vec::new(), 0);
    for dollar in memchr::memchr_iter(b'$', document) {
        // Inside a string the quote would be escaped, so this is the first name of an object. A
        // string that ends in a brace is not followed by a dollar sign.
        let Some(before) = document[..dollar].strip_suffix(b"\"") else { continue };
        let Some(start) = before.iter().rposition(|&byte| !is_space(byte)) else { continue };
        if start < copied || before[start] != b'{' || start == 0 {
            continue;
        }
        if let Some((value, end)) = unwrap(document, start) {
            plain.extend_from_slice(&document[copied..start]);
            plain.extend_from_slice(&value);
            copied = end;
        }
    }
    if copied == 0 {
        return document.into();
    }
    plain.extend_from_slice(&document[copied..]);
    plain.into()
}

/// The plain value of the object at `start` and the object's end, if it is a wrapper.
fn unwrap(bytes: &[u8], start: usize) -> Option<(Cow<'_, [u8]>, usize)> {
    let mut all = members(bytes, start);
    let (name, range) = all.next()?;
    if all.next().is_some() {
        return None;
    }
    let end = crate::bytes::skip_space(bytes, range.end) + 1;
    let value = &bytes[range];
    let plain = match (&*name, value) {
        ("$oid" | "$uuid" | "$symbol" | "$date", [b'"', ..]) => value.into(),
        (
            "$numberInt" | "$numberLong" | "$numberDouble" | "$numberDecimal",
            [b'"', digits @ .., b'"'],
        ) => {
            // NaN and the infinities have no JSON, and stay text.
            if is_number(digits) { digits.into() } else { value.into() }
        }
        ("$date", [b'{', ..]) => date(&unwrap(value, 0)?.0)?.into(),
        ("$date", _) => date(value)?.into(),
        ("$binary", [b'{', ..]) => value[member(value, 0, "base64")?].into(),
        _ => return None,
    };
    Some((plain, end))
}

/// Milliseconds since 1970 as ISO 8601, which a server maps as a date by itself.
fn date(digits: &[u8]) -> Option<Vec<u8>> {
    let milliseconds: i64 = str::from_utf8(digits).ok()?.parse().ok()?;
    Some(match Timestamp::from_millisecond(milliseconds) {
        Ok(time) if FOUR_DIGIT_YEARS.contains(&milliseconds) => format!("\"{time}\"").into_bytes(),
        _ => digits.to_vec(),
    })
}

/// Whether the text is exactly one JSON number.
pub(crate) fn is_number(text: &[u8]) -> bool {
    matches!(text.first(), Some(b'-' | b'0'..=b'9'))
        && Scanner::new(text, false).skip(0).is_ok_and(|end| end == text.len())
}

#[cfg(test)]
mod tests {
    #[test]
    fn wrappers_become_their_values_and_nothing_else_changes() {
        let cases = [
            (r#"{"$numberLong":"9223372036854775807"}"#, "9223372036854775807"),
            (r#"{ "$numberDecimal" : "1.10E+400" }"#, "1.10E+400"),
            (r#"{"$numberDouble":"NaN"}"#, r#""NaN""#),
            (r#"{"$date":{"$numberLong":"-1500"}}"#, r#""1969-12-31T23:59:58.5Z""#),
            (r#"{"$date":{"$numberLong":"9000000000000000"}}"#, "9000000000000000"),
            (r#"{"$date":1000}"#, r#""1970-01-01T00:00:01Z""#),
            (r#"[{"$oid":"ab"},{"b":{"$date":"2020-01-01"}}]"#, r#"["ab",{"b":"2020-01-01"}]"#),
            (r#"{"$binary":{"base64":"AQ==","subType":"00"}}"#, r#""AQ==""#),
            (r#"{"$oid":"ab","more":1}"#, r#"{"$oid":"ab","more":1}"#),
            (r#"["{\"$oid\":\"ab\"}","{","$oid"]"#, r#"["{\"$oid\":\"ab\"}","{","$oid"]"#),
        ];
        for (wrapped, plain) in cases {
            let [wrapped, plain] = [wrapped, plain].map(|value| format!(r#"{{"a":{value}}}"#));
            assert_eq!(super::with_plain_values(wrapped.as_bytes()), plain.as_bytes());
        }
    }
}
