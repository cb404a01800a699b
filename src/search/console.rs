//! Requests as they are pasted from the Dev Tools console.
//!
//! The console adds three things to JSON: a first line with the method and the path, comments, and
//! strings in triple quotes.

const TRIPLE_QUOTE: &str = r#"""""#;

/// What was pasted.
pub(super) struct Pasted<'a> {
    /// The path of a line such as `GET /orders/_search?size=5`.
    pub path: Option<&'a str>,
    /// The rest as plain JSON. Its lines are where they were, so that errors name the right one.
    pub json: String,
}

pub(super) fn parse(text: &str) -> Pasted<'_> {
    let (mut path, mut json) = (None, String::with_capacity(text.len()));
    let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut is_at_start = true;
    while let Some(character) = rest.chars().next() {
        if is_at_start && let Some((found, after)) = request_line(rest) {
            (path, rest, is_at_start) = (Some(found), after, false);
        } else if let Some((string, after)) = between(rest, TRIPLE_QUOTE, TRIPLE_QUOTE) {
            json += &serde_json::Value::from(string).to_string();
            json.extend(string.matches('\n'));
            rest = after;
        } else if character == '"' {
            let (string, after) = rest.split_at(string_length(rest));
            json += string;
            rest = after;
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let (comment, after) = comment.split_once("*/").unwrap_or((comment, ""));
            json.extend(comment.matches('\n'));
            rest = after;
        } else if character == '#' || rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else {
            is_at_start &= character.is_whitespace();
            json.push(character);
            rest = &rest[character.len_utf8()..];
        }
    }
    Pasted { path, json }
}

/// If `text` starts with a method, the path after it, and what follows that.
fn request_line(text: &str) -> Option<(&str, &str)> {
    let (method, rest) = text.split_at(text.find(|each: char| !each.is_ascii_alphabetic())?);
    let is_method = ["GET", "POST"].iter().any(|known| method.eq_ignore_ascii_case(known));
    let rest = rest.trim_start_matches([' ', '\t']);
    is_method.then(|| rest.split_at(rest.find([' ', '\r', '\n', '{']).unwrap_or(rest.len())))
}

/// Valid JSON without its layout.
pub(super) fn compact(json: &str) -> String {
    let mut compact = String::with_capacity(json.len());
    let mut rest = json;
    while !rest.is_empty() {
        let (outside, after) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
        compact.extend(outside.split_whitespace());
        let (string, after) = after.split_at(string_length(after));
        compact += string;
        rest = after;
    }
    compact
}

/// If `text` starts with `open`, what lies before the next `close`, and what follows it.
fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<(&'a str, &'a str)> {
    text.strip_prefix(open)?.split_once(close)
}

/// The length of the JSON string that `text` starts with, or of all of it if that never ends.
fn string_length(text: &str) -> usize {
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'"' => return offset + 1,
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
    text.len()
}
