//! Advice for the errors of reading inputs.

use std::error::Error;

use tiebreak::{
    analyser::AnalyseError,
    enricher::StampError,
    input::{InputError, InputErrorKind, RecordError},
};

pub fn advice(error: &(dyn Error + 'static)) -> Option<String> {
    let advice = if let Some(StampError::Input(inner)) = error.downcast_ref() {
        for_input(&inner.kind)
    } else if let Some(AnalyseError::Input(inner)) = error.downcast_ref() {
        for_input(&inner.kind)
    } else if let Some(inner) = error.downcast_ref::<InputError>() {
        for_input(&inner.kind)
    } else {
        for_record(error.downcast_ref()?)
    };
    advice.map(str::to_owned)
}

/// Why a record was set aside, without its place, and what to do about it.
pub fn reason(error: &InputError) -> String {
    match for_input(&error.kind) {
        Some(advice) => format!("{}; {advice}", error.kind),
        None => error.kind.to_string(),
    }
}

/// As [`reason`], with the record's place before it.
pub fn rejection(error: &InputError) -> String {
    match for_input(&error.kind) {
        Some(advice) => format!("{error}; {advice}"),
        None => error.to_string(),
    }
}

fn for_input(kind: &InputErrorKind) -> Option<&'static str> {
    Some(match kind {
        InputErrorKind::Record(error) | InputErrorKind::Unrecoverable(error) => {
            return for_record(error);
        }
        InputErrorKind::Encoding(_) => "check --encoding",
        InputErrorKind::NotUtf8 => {
            "name its encoding, as in --encoding windows-1252, or pass --encoding utf-8 to set aside the records that are not UTF-8"
        }
        InputErrorKind::Binary => {
            "if it is UTF-16 with no byte-order mark, pass --encoding utf-16le or utf-16be"
        }
        InputErrorKind::UnknownText => "if each line is one id, pass --format ids",
        InputErrorKind::HeaderOrId => "pass --format csv or --format ids",
        InputErrorKind::TableOrIds => {
            "name the column with --id, or pass --format ids if each line is one id"
        }
        InputErrorKind::HasIdField(_) => "leave out --make-ids, or load into another index",
        InputErrorKind::NoDocuments => {
            "pass --format csv for a table, or turn lines of text into JSON, as with jq -cR '{message: .}'"
        }
        InputErrorKind::BadDelimiter => "correct --delimiter",
        InputErrorKind::AmbiguousDelimiter => "name the separator with --delimiter",
        InputErrorKind::AmbiguousHeader => "name the header with --header-line",
        InputErrorKind::KeyOverwritesId => "choose another --field",
        InputErrorKind::MissingColumn { .. } => {
            "name the id with --id, the header with --header-line or the separator with --delimiter"
        }
        InputErrorKind::NoSuchColumn { purpose: "map", .. } => "correct --map",
        InputErrorKind::NoSuchColumn { .. } => "correct --routing",
        _ => return None,
    })
}

fn for_record(error: &RecordError) -> Option<&'static str> {
    Some(match error {
        RecordError::TooLong => "check --format too",
        RecordError::InvalidUtf8 => {
            "if the text is in another encoding, name it, as in --encoding windows-1252"
        }
        RecordError::MissingId { .. } => "name the id with --id",
        RecordError::KeyDiffers { .. } => {
            "if it was made from another field, name that with --id; otherwise --restamp overwrites it, and --field picks another name"
        }
        RecordError::ForeignKey => "remove that column, or give the --hash and --key that made it",
        RecordError::ScientificId(_) => {
            "export it again as text, or pass --allow-scientific-ids if it really is the id"
        }
        RecordError::MissingSource => "if these are plain documents, pass --format json",
        _ => return None,
    })
}
