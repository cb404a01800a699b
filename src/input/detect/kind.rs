//! Choosing between JSON, a table and a list of ids.

use super::{
    head::{Detected, Head},
    header::{DELIMITERS, HeaderSearch},
    json_layout,
};
use crate::{
    bytes::{self, is_blank, skip_space},
    input::{
        error::{InputError, InputErrorKind},
        format::Format,
        info::{Header, JsonLayout, RecordKind},
        options::Settings,
        rows::ends_like_a_key,
    },
};

/// How many lines of text of no known kind are looked at before it counts as a list of ids.
const SAMPLE_LINES: usize = 5;

/// How other programs' files start, what they are, and how to convert them.
const OTHER_FORMATS: [(&[u8], &str, &str); 5] = [
    (
        b"PAR1\x15",
        "Parquet",
        "convert it to NDJSON, as with duckdb -c \"COPY (FROM 'in.parquet') TO 'out.ndjson'\"",
    ),
    (
        b"PK\x03\x04",
        "an Excel workbook or another zip archive",
        "save the sheet as CSV UTF-8, or unpack the archive",
    ),
    (b"\xd0\xcf\x11\xe0", "an Excel 97-2003 workbook", "save the sheet as CSV UTF-8"),
    (b"\xfd7zXZ\0", "an xz archive", "unpack it, as with xz -dc"),
    (b"BZh91AY&SY", "a bzip2 archive", "unpack it, as with bzip2 -dc"),
];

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

/// The kind of the input, or nothing if that takes more lines. A final head always has an answer.
pub(in crate::input) fn detect(
    head: Head<'_>,
    settings: &Settings<'_>,
) -> Result<Option<Detected>, InputError> {
    let bytes = head.bytes;
    let line_break = if bytes.contains(&b'\r') && !bytes.contains(&b'\n') { b'\r' } else { b'\n' };
    let lines = bytes.split(|&byte| byte == line_break).filter(|line| !is_blank(line));
    let sample: Vec<&[u8]> = lines.take(SAMPLE_LINES).collect();
    if sample.is_empty() && !head.is_final {
        return Ok(None);
    }
    let first = sample.first().copied().unwrap_or(bytes);
    let fail = |kind| Err(InputError::new(head.name, None, kind));
    if let Some(&(_, format, conversion)) =
        OTHER_FORMATS.iter().find(|(start, ..)| bytes.starts_with(start))
    {
        return fail(InputErrorKind::OtherFormat { format, conversion });
    }
    if first.contains(&0) && !first.starts_with(b"{\"") {
        return fail(InputErrorKind::Binary);
    }

    let (hints, extension) = (&settings.hints, Extension::of(head.name));
    let list = Detected { kind: RecordKind::List, line_break, preamble_length: 0 };
    let find_header = |format| HeaderSearch::new(head, line_break, format, settings).find();
    let table = |header: Header| Detected {
        preamble_length: header.end,
        kind: RecordKind::Table(header),
        line_break,
    };
    match (hints.format, extension) {
        (Some(Format::Ids), _) if settings.makes_ids => return fail(InputErrorKind::NoDocuments),
        (Some(Format::Ids), _) => return Ok(Some(list)),
        (Some(Format::Ndjson | Format::Bulk), _) => {
            return Ok(Some(json_layout::documents(JsonLayout::Lines, 0)));
        }
        (Some(format @ (Format::Csv | Format::Tsv)), _) | (None, Extension::Table(format)) => {
            return Ok(find_header(format)?.map(table));
        }
        (Some(Format::Json), _) => return Ok(json_layout::detect(head, false)),
        (Some(Format::Export), _) | (None, Extension::Json) => {
            return Ok(json_layout::detect(head, true));
        }
        (None, _) if hints.delimiter.is_some() || hints.header_line.is_some() => {
            return Ok(find_header(Format::Csv)?.map(table));
        }
        (None, _) => {}
    }

    // There is nothing but the text to go by.
    if starts_like_json(first) || sample.iter().any(|line| line.starts_with(b"{\"")) {
        return Ok(json_layout::detect(head, true));
    }
    // With no id column to look for, the first line of any log would pass for a header.
    if settings.makes_ids {
        return fail(InputErrorKind::NoDocuments);
    }
    let names_an_id = !settings.scheme.id_fields().is_empty();
    match find_header(Format::Csv) {
        Ok(Some(header)) if header.names.len() > 1 || names_an_id => {
            return Ok(Some(table(header)));
        }
        Ok(Some(_)) if settings.needs_ids || extension != Extension::Text => {
            return fail(InputErrorKind::HeaderOrId);
        }
        Ok(None) if names_an_id || !settings.needs_ids || sample.len() < SAMPLE_LINES => {
            return Ok(None);
        }
        Err(error) if names_an_id || matches!(*error.kind, InputErrorKind::HeaderTooLong) => {
            return Err(error);
        }
        _ => {}
    }
    if looks_like_a_table(&sample) {
        fail(InputErrorKind::TableOrIds)
    } else if settings.assumes_lists || extension == Extension::Text {
        Ok(Some(list))
    } else {
        let line = 1 + bytes::count(line_break, &bytes[..skip_space(bytes, 0)]);
        Err(InputError::new(head.name, Some(line), InputErrorKind::UnknownText))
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
    let is_stamped_list = ends_like_a_key(one.trim_ascii_end());
    !is_stamped_list
        && DELIMITERS.iter().any(|delimiter| {
            one.contains(delimiter)
                && bytes::count(*delimiter, one) == bytes::count(*delimiter, other)
        })
}
