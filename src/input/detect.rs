//! Telling an input's shape from its name and its first lines.

use super::{
    Format, Framing, InputError, InputErrorKind, Shape, header,
    header::{DELIMITERS, Search},
    list,
    options::Hints,
};
use crate::{
    Scheme, bytes,
    bytes::{is_blank, skip_space},
    json::Scanner,
};

/// How many lines of text of no known kind are looked at before it counts as a list of ids.
const SAMPLE_LINES: usize = 5;

/// The way in which all the inputs of a run are read.
pub(super) struct Reading<'a> {
    pub hints: Hints,
    pub scheme: &'a Scheme,
    /// Whether bad records are set aside, so that the first record need not be a good one.
    pub sets_aside: bool,
    /// Whether text that is nothing else counts as a list of ids. Where keys are written it must
    /// not: an error page from a download would be stamped, and called done.
    pub assumes_lists: bool,
}

pub(super) struct Detected {
    /// For JSON only the framing is settled; the first objects tell the rest.
    pub shape: Shape,
    pub line_break: u8,
    pub preamble_length: usize,
}

/// What an input's extension says.
#[derive(Clone, Copy, PartialEq)]
enum Extension {
    Json,
    Table(Format),
    Text,
    Other,
}

impl Extension {
    fn of(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let name = [".gz", ".gzip", ".zst", ".zstd"]
            .iter()
            .find_map(|suffix| name.strip_suffix(suffix))
            .unwrap_or(&name);
        match name.rsplit_once('.').map(|(_, extension)| extension) {
            Some("json" | "ndjson" | "jsonl" | "ldjson" | "bulk") => Self::Json,
            Some("csv") => Self::Table(Format::Csv),
            Some("tsv" | "tab") => Self::Table(Format::Tsv),
            Some("txt" | "ids" | "list" | "lst") => Self::Text,
            _ => Self::Other,
        }
    }
}

/// The shape of the input that starts with the whole lines in `head`, or nothing if that takes
/// more lines. With `is_all` there are no more to be had, and there is always an answer.
pub(super) fn detect(
    name: &str,
    head: &[u8],
    is_all: bool,
    reading: &Reading<'_>,
) -> Result<Option<Detected>, InputError> {
    let line_break = if head.contains(&b'\r') && !head.contains(&b'\n') { b'\r' } else { b'\n' };
    let lines = || head.split(move |&byte| byte == line_break).filter(|line| !is_blank(line));
    let Some(first) = lines().next().or(is_all.then_some(head)) else { return Ok(None) };
    let fail = |kind| Err(InputError::new(name, None, kind));
    if first.contains(&0) && !first.starts_with(b"{\"") {
        return fail(InputErrorKind::Binary);
    }

    let (hints, extension) = (&reading.hints, Extension::of(name));
    let list = Detected { shape: Shape::List, line_break, preamble_length: 0 };
    let search = |format| {
        let delimiter = hints.delimiter.or((hints.format == Some(Format::Tsv)).then_some(b'\t'));
        let usual = if format == Format::Tsv { b'\t' } else { b',' };
        Search {
            name,
            head,
            is_all,
            line_break,
            delimiter,
            usual,
            header_line: hints.header_line,
            scheme: reading.scheme,
        }
    };
    let table = |header: header::Header| Detected {
        preamble_length: header.end,
        shape: Shape::Table(header),
        line_break,
    };
    match (hints.format, extension) {
        (Some(Format::Ids), _) => return Ok(Some(list)),
        (Some(Format::Ndjson | Format::Bulk), _) => return Ok(Some(json(Framing::Lines, 0))),
        (Some(format @ (Format::Csv | Format::Tsv)), _) | (None, Extension::Table(format)) => {
            return Ok(search(format).header()?.map(table));
        }
        (Some(Format::Json | Format::Export), _) | (None, Extension::Json) => {
            return Ok(framing(head, is_all));
        }
        (None, _) if hints.delimiter.is_some() || hints.header_line.is_some() => {
            return Ok(search(Format::Csv).header()?.map(table));
        }
        (None, _) => {}
    }

    // Nothing but the text to go by.
    let sample: Vec<&[u8]> = lines().take(SAMPLE_LINES).collect();
    if starts_like_json(first) || sample.iter().any(|line| line.starts_with(b"{\"")) {
        return Ok(framing(head, is_all));
    }
    let names_an_id = !reading.scheme.id_fields().is_empty();
    match search(Format::Csv).header() {
        Ok(Some(header)) if header.names.len() > 1 || names_an_id => {
            return Ok(Some(table(header)));
        }
        Ok(Some(_)) => {
            return fail(InputErrorKind::Ambiguous(
                "the first line may be a header or an id; pass --format csv or --format ids",
            ));
        }
        Ok(None) if names_an_id || sample.len() < SAMPLE_LINES => return Ok(None),
        Err(error) if names_an_id => return Err(error),
        _ => {}
    }
    if looks_like_a_table(&sample) {
        fail(InputErrorKind::Ambiguous(
            "this looks like a table with no column named id or _id; name the column with --id, or pass --format ids if each line is one id",
        ))
    } else if reading.assumes_lists || extension == Extension::Text {
        Ok(Some(list))
    } else {
        let line = 1 + bytes::count(line_break, &head[..skip_space(head, 0)]);
        let cause = "this is neither JSON nor a table with an id column; if each line is one id, pass --format ids";
        Err(InputError::new(name, Some(line), InputErrorKind::Ambiguous(cause)))
    }
}

/// Ids can start with a bracket too, as in `{6F9619FF-…}` or `[unknown]`.
fn starts_like_json(line: &[u8]) -> bool {
    let mut tokens = line.iter().filter(|&&byte| !bytes::is_space(byte));
    matches!(
        (tokens.next(), tokens.next()),
        (Some(b'{'), None | Some(b'"' | b'}'))
            | (Some(b'['), None | Some(b'{' | b'[' | b']' | b'"'))
            | (None, _)
    )
}

/// The last lines of the sample are used, because the first may be a title.
fn looks_like_a_table(sample: &[&[u8]]) -> bool {
    let [.., one, other] = sample else { return false };
    let is_stamped_list = list::ends_like_a_key(one.trim_ascii_end());
    !is_stamped_list
        && DELIMITERS.iter().any(|delimiter| {
            one.contains(delimiter)
                && bytes::count(*delimiter, one) == bytes::count(*delimiter, other)
        })
}

fn json(framing: Framing, preamble_length: usize) -> Detected {
    Detected { shape: Shape::Documents(framing), line_break: b'\n', preamble_length }
}

/// Lines unless the first value shows otherwise, because only in lines can a broken record be set
/// aside.
fn framing(head: &[u8], is_all: bool) -> Option<Detected> {
    let start = skip_space(head, 0);
    if head.get(start) == Some(&b'[') {
        return Some(json(Framing::Array, start + 1));
    }
    let first_line = head[start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut scanner = Scanner::new(head, true);
    let is_sequence = first_line.trim_ascii_end() == b"{"
        || match scanner.skip(start) {
            Ok(end) => {
                scanner.line_breaks > 0
                    || first_line[end - start..].trim_ascii_start().starts_with(b"{")
            }
            Err(fault) if fault.at == head.len() && !is_all => return None,
            Err(_) => false,
        };
    Some(json(if is_sequence { Framing::Sequence } else { Framing::Lines }, 0))
}
