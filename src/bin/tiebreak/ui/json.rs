//! The one object that a command prints under `--json`, for its outcome or for its failure.

use std::io::{self, BufWriter, IsTerminal, Write};

use serde::Serialize;
use serde_json::json;

use super::{passwords::masked, terminal};

#[derive(Serialize)]
struct WithMessages<'a, T> {
    #[serde(flatten)]
    outcome: &'a T,
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<Vec<String>>,
}

/// An outcome with the messages so far, so that the object holds all that the text says.
pub fn to_json(outcome: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_json::to_string(&WithMessages { outcome, messages: terminal::kept_messages() })?)
}

pub fn print_json(outcome: &impl Serialize) -> anyhow::Result<()> {
    if io::stdout().is_terminal() {
        return terminal::print(to_json(outcome)?);
    }
    // An outcome may list more ids than fit in memory, so it is written as it is serialized.
    let mut stdout = BufWriter::new(io::stdout().lock());
    let object = WithMessages { outcome, messages: terminal::kept_messages() };
    match serde_json::to_writer(&mut stdout, &object) {
        Err(error) if !error.is_io() => Err(error.into()),
        written => {
            let ended = written.map_err(io::Error::from).and_then(|()| writeln!(stdout));
            terminal::unless_closed(ended.and_then(|()| stdout.flush()))
        }
    }
}

pub fn print_failure(message: &str) {
    // The failure goes to stderr too, and it matters more than one to write it here.
    let _ = print_json(&json!({"error": masked(message)}));
}
