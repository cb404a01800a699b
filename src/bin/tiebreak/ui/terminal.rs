//! Writing to the terminal.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use crate::ui::passwords::masked;

/// The reader of stdout has gone, which ends a command quietly.
#[derive(Debug, thiserror::Error)]
#[error("stdout was closed")]
pub struct StdoutClosed;

/// The error to return for a failed write to stdout.
pub fn stdout_error(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => StdoutClosed.into(),
        _ => anyhow::Error::new(error).context("cannot write to stdout"),
    }
}

/// Writes a line of data to stdout.
pub fn print(data: impl Display) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    let written = match stdout.is_terminal() {
        true => writeln!(stdout, "{}", with_json_escapes(&data.to_string())),
        false => writeln!(stdout, "{data}"),
    };
    written.map_err(stdout_error)
}

/// JSON may hold the controls from DEL on as they are, and a terminal would act on them.
fn with_json_escapes(text: &str) -> String {
    json_escaped(text, |character| character >= '\x7f' && is_hidden(character))
}

/// `text` with JSON's escapes in place of the chosen characters.
pub fn json_escaped(text: &str, is_chosen: impl Fn(char) -> bool) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        if is_chosen(character) {
            let mut units = [0; 2];
            let units = character.encode_utf16(&mut units).iter();
            shown.extend(units.map(|unit| format!("\\u{unit:04x}")));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Writes a message to stderr, without any password that it repeats from the arguments.
pub fn say(message: impl Display) {
    // With stderr gone there is nobody left to tell.
    let _ = writeln!(io::stderr().lock(), "{}", visible(&masked(&message.to_string())));
}

/// Whether a character cannot be seen, or rearranges its neighbours.
pub fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{ad}'
                | '\u{61c}'
                | '\u{200b}'..='\u{200f}'
                | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{206f}'
                | '\u{feff}'
        )
}

/// `text` with hidden characters other than line breaks escaped. A file's name can hold them.
pub fn visible(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        if is_hidden(character) && character != '\n' {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

pub fn stderr_is_terminal() -> bool {
    io::stderr().is_terminal()
}

/// The first and last columns are words, and those between are numbers.
pub fn write_columns<const N: usize>(
    f: &mut impl std::fmt::Write,
    heading: [String; N],
    rows: impl Iterator<Item = [String; N]>,
) -> std::fmt::Result {
    let rows: Vec<[String; N]> = [heading].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    for row in &rows {
        write!(f, "{:<width$}", row[0], width = widths[0])?;
        (1..N - 1).try_for_each(|column| {
            write!(f, "  {:>width$}", row[column], width = widths[column])
        })?;
        writeln!(f, "  {}", row[N - 1])?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn json_for_a_terminal_has_no_controls_and_means_the_same() {
        let json = serde_json::to_string("é\u{9b}2J\u{7f}\u{202e}").unwrap();
        assert_eq!(super::with_json_escapes(&json), r#""é\u009b2J\u007f\u202e""#);
    }
}
