//! The command that a report's advice comes to, ready to paste.

use std::path::{Path, PathBuf};

use tiebreak::{Report, analyser::NextStep};

use crate::{flags::input::InputFlags, ui::terminal::is_hidden};

const DEFAULT_KEY_FIELD: &str = "tiebreak";

/// The name for a new key, where the old one has the default name.
const OTHER_KEY_FIELD: &str = "sort_key";

pub fn for_files(report: &Report, input: &InputFlags) -> Option<String> {
    let (step, id_fields) = (report.advice.next, &report.id_fields);
    let command = match step {
        // A list stands for documents that are kept elsewhere.
        NextStep::Stamp if id_fields.is_empty() => {
            return Some("tiebreak stamp DOCUMENTS --id FIELD -o STAMPED".to_owned());
        }
        NextStep::MakeIdsUnique if id_fields.is_empty() => {
            return Some("tiebreak report DOCUMENTS --id FIELD --id OTHER_FIELD".to_owned());
        }
        NextStep::MakeIdsUnique => "report",
        NextStep::Stamp | NextStep::ReplaceKey | NextStep::RepairKeys => "stamp",
        _ => return None,
    };
    let mut words = start(command, input);
    words.extend(id_fields.iter().map(|field| flag("--id", field)));
    if step == NextStep::MakeIdsUnique {
        words.push(flag("--id", "OTHER_FIELD"));
    } else {
        let field = key_field(report)?;
        words.extend((field != DEFAULT_KEY_FIELD).then(|| flag("--field", field)));
    }
    let delimiter = |byte| if byte == b'\t' { "tab".to_owned() } else { char::from(byte).into() };
    let options = [
        ("--format", input.format.map(|format| format.to_string())),
        ("--encoding", input.encoding.map(|encoding| encoding.to_string())),
        ("--delimiter", input.delimiter.map(delimiter)),
        ("--header-line", input.header_line.map(|line| line.to_string())),
        ("--rejects", input.rejects.as_deref().map(as_argument)),
        ("-o", (command == "stamp").then(|| stamped_name(&input.paths))),
    ];
    words.extend(options.into_iter().filter_map(|(name, value)| Some(flag(name, &value?))));
    words.extend(input.allow_scientific_ids.then(|| "--allow-scientific-ids".to_owned()));
    words.extend((step == NextStep::RepairKeys).then(|| "--restamp".to_owned()));
    Some(words.join(" "))
}

/// `id_fields` are those that the user named. Without them, a backfill takes the recorded ones.
pub fn for_index(report: &Report, input: &InputFlags, id_fields: &[String]) -> Option<String> {
    let step = report.advice.next;
    if !matches!(step, NextStep::Stamp | NextStep::ReplaceKey | NextStep::RepairKeys) {
        return for_files(report, input);
    }
    let mut words = start("backfill", input);
    words.extend(id_fields.iter().map(|field| format!("--id={}", shell_word(field))));
    let field = key_field(report)?;
    if step == NextStep::ReplaceKey {
        // The index may record the old scheme, which would otherwise be the default.
        words.push("--hash sha256 --key pair".to_owned());
    }
    if step == NextStep::ReplaceKey || field != DEFAULT_KEY_FIELD {
        words.push(flag("--field", field));
    }
    words.extend((step == NextStep::RepairKeys).then(|| "--repair".to_owned()));
    Some(words.join(" "))
}

/// The first field of the key that the advised command writes. No command can fill in or mend a
/// stored key whose fields are not those of a pair.
fn key_field(report: &Report) -> Option<&str> {
    let Some(stored) = &report.stored else { return Some(DEFAULT_KEY_FIELD) };
    if report.advice.next == NextStep::ReplaceKey {
        let is_in_the_way = stored.fields.iter().any(|field| field.starts_with(DEFAULT_KEY_FIELD));
        return Some(if is_in_the_way { OTHER_KEY_FIELD } else { DEFAULT_KEY_FIELD });
    }
    match &stored.fields[..] {
        [first, second] if *second == format!("{first}2") => Some(first),
        _ => None,
    }
}

fn start(command: &str, input: &InputFlags) -> Vec<String> {
    let paths = input.paths.iter().map(|path| shell_word(&as_argument(path)));
    [format!("tiebreak {command}")].into_iter().chain(paths).collect()
}

fn flag(name: &str, value: &str) -> String {
    let separator = if value.starts_with('-') { '=' } else { ' ' };
    format!("{name}{separator}{}", shell_word(value))
}

fn as_argument(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') && text != "-" { format!("./{text}") } else { text.into_owned() }
}

fn stamped_name(inputs: &[PathBuf]) -> String {
    match inputs.first().filter(|&path| path != "-").and_then(|path| path.file_name()) {
        Some(name) => format!("stamped-{}", name.to_string_lossy()),
        None => "STAMPED".to_owned(),
    }
}

/// One word to a POSIX shell, whatever it holds, and harmless to a terminal.
fn shell_word(text: &str) -> String {
    if !text.is_empty()
        && text.chars().all(|character| character.is_alphanumeric() || "-_./@+".contains(character))
    {
        text.to_owned()
    } else if text.contains(is_hidden) {
        format!("$'{}'", text.as_bytes().escape_ascii())
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
