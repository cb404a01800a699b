//! The command that a report's advice comes to, ready to paste.

use std::path::{Path, PathBuf};

use tiebreak::analyser::NextStep;

use crate::{flags::input::InputFlags, ui::terminal::is_hidden};

pub fn suggest(step: NextStep, input: &InputFlags, id_fields: &[String]) -> Option<String> {
    let mut words = vec!["tiebreak".to_owned()];
    match (step, id_fields.is_empty()) {
        // A list stands for documents that are kept elsewhere.
        (NextStep::Stamp, true) => {
            return Some("tiebreak stamp DOCUMENTS --id FIELD -o STAMPED".to_owned());
        }
        (NextStep::MakeIdsUnique, true) => {
            return Some("tiebreak report DOCUMENTS --id FIELD --id OTHER_FIELD".to_owned());
        }
        (NextStep::Stamp, false) => words.push("stamp".to_owned()),
        (NextStep::MakeIdsUnique, false) => words.push("report".to_owned()),
        _ => return None,
    }
    words.extend(input.paths.iter().map(|path| shell_word(&as_argument(path))));
    let mut flag = |name: &str, value: Option<String>| {
        words.extend(value.map(|value| match value.starts_with('-') {
            true => format!("{name}={}", shell_word(&value)),
            false => format!("{name} {}", shell_word(&value)),
        }))
    };
    id_fields.iter().for_each(|field| flag("--id", Some(field.clone())));
    flag("--id", (step == NextStep::MakeIdsUnique).then(|| "OTHER_FIELD".to_owned()));
    flag("--format", input.format.map(|format| format.to_string()));
    flag("--encoding", input.encoding.map(|encoding| encoding.to_string()));
    flag(
        "--delimiter",
        input.delimiter.map(|byte| {
            if byte == b'\t' { "tab".to_owned() } else { char::from(byte).to_string() }
        }),
    );
    flag("--header-line", input.header_line.map(|line| line.to_string()));
    flag("--rejects", input.rejects.as_deref().map(as_argument));
    flag("-o", (step == NextStep::Stamp).then(|| stamped_name(&input.paths)));
    words.extend(input.allow_scientific_ids.then(|| "--allow-scientific-ids".to_owned()));
    Some(words.join(" "))
}

/// What stamps an index.
pub fn backfill(input: &InputFlags, id_fields: &[String]) -> String {
    let index = input.paths.iter().map(|url| format!(" {}", shell_word(&as_argument(url))));
    let ids = id_fields.iter().map(|field| format!(" --id={}", shell_word(field)));
    format!("tiebreak backfill{}", index.chain(ids).collect::<String>())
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
