//! Telling how the records of a JSON input are set apart.

use super::head::{Detected, Head};
use crate::{
    bytes::skip_space,
    input::info::{JsonLayout, RecordKind},
    json::{self, Scanner},
};

/// What a search reply may have before its hits.
const BEFORE_HITS: [&str; 10] = [
    "_scroll_id",
    "pit_id",
    "took",
    "phase_took",
    "timed_out",
    "terminated_early",
    "num_reduce_phases",
    "_shards",
    "_clusters",
    "aggregations",
];

pub(super) fn documents(layout: JsonLayout, preamble_length: usize) -> Detected {
    Detected { kind: RecordKind::Documents(layout), line_break: b'\n', preamble_length }
}

/// The layout, or nothing if that takes more lines. It is lines unless the first value shows
/// otherwise, because only in lines can a broken record be set aside.
pub(super) fn detect(head: Head<'_>, may_be_reply: bool) -> Option<Detected> {
    let (bytes, start) = (head.bytes, skip_space(head.bytes, 0));
    if bytes.get(start) == Some(&b'[') {
        return Some(documents(JsonLayout::Array, start + 1));
    }
    if may_be_reply && let Some(preamble_length) = start_of_hits(bytes) {
        return Some(Detected {
            kind: RecordKind::SearchReply,
            line_break: b'\n',
            preamble_length,
        });
    }
    let first_line = bytes[start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut scanner = Scanner::new(bytes, true);
    let is_concatenated = match scanner.skip(start) {
        Err(error) if error.at == bytes.len() && !head.is_final => return None,
        Err(_) => first_line.trim_ascii_end() == b"{",
        Ok(_) if scanner.line_breaks > 0 => true,
        Ok(end) => first_line[end - start..].trim_ascii_start().starts_with(b"{"),
    };
    Some(documents(if is_concatenated { JsonLayout::Concatenated } else { JsonLayout::Lines }, 0))
}

/// The offset after the `[` of the hits, if the text starts as a search reply does, or as a page
/// that this crate has printed.
fn start_of_hits(bytes: &[u8]) -> Option<usize> {
    let outer = value_of_hits(bytes, skip_space(bytes, 0), &BEFORE_HITS)?;
    if bytes.get(outer) == Some(&b'[') {
        // A document may have an array of that name too, so a hit has to follow.
        let has = |name| json::member(bytes, outer + 1, name).is_some();
        return (has("_id") && has("_source")).then_some(outer + 1);
    }
    let inner = value_of_hits(bytes, outer, &["total", "max_score"])?;
    (bytes.get(inner) == Some(&b'[')).then_some(inner + 1)
}

/// Where the value of `hits` starts in the object at `start`, if only `allowed` members are before
/// it. The value itself may go on past the end of the text.
fn value_of_hits(bytes: &[u8], start: usize, allowed: &[&str]) -> Option<usize> {
    let before = json::members(bytes, start).take_while(|(name, _)| allowed.contains(&&**name));
    let (mut at, separator) = before.last().map_or((start, "{"), |(_, value)| (value.end, ","));
    for token in [separator, "\"hits\"", ":"] {
        at = skip_space(bytes, at);
        bytes[at..].strip_prefix(token.as_bytes())?;
        at += token.len();
    }
    Some(skip_space(bytes, at))
}
