//! Writing data to stdout, and messages to stderr.
//!
//! Findings, warnings and errors go through [`say`], and what `--quiet` drops through [`inform`].
//! Both keep their messages for `--json`. Progress and requests go through [`log`], which does not.

use std::{
    collections::VecDeque,
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use crate::ui::passwords::masked;

/// The reader of stdout has gone, which quietly ends a command that streams its data.
#[derive(Debug, thiserror::Error)]
#[error("stdout was closed")]
pub struct StdoutClosed;

static FINDING_MADE: AtomicBool = AtomicBool::new(false);

/// Records a finding that is made in the middle of a run, so that the exit code shows it even if
/// [`StdoutClosed`] ends the command early.
pub fn note_finding() {
    FINDING_MADE.store(true, Ordering::Relaxed);
}

pub fn finding_was_noted() -> bool {
    FINDING_MADE.load(Ordering::Relaxed)
}

/// Stdout for a command that streams its data and has a verdict only at its end. Once the reader
/// has gone, it discards what it is given, so that the command can still reach that verdict.
pub struct DiscardingStdout {
    is_closed: bool,
    bytes_left: u64,
}

impl DiscardingStdout {
    /// After discarding this many bytes it reports the closed pipe, as an input may have no end.
    pub fn new(most_discarded: u64) -> Self {
        Self { is_closed: false, bytes_left: most_discarded }
    }

    fn attempt(&mut self, write: impl FnOnce() -> io::Result<()>, bytes: usize) -> io::Result<()> {
        if !self.is_closed {
            match write() {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.is_closed = true,
                result => return result,
            }
        }
        self.bytes_left = self.bytes_left.saturating_sub(bytes as u64);
        if self.bytes_left == 0 { Err(io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
    }
}

impl Write for DiscardingStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|| io::stdout().write_all(bytes), bytes.len())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|| io::stdout().flush(), 0)
    }
}

/// The error to return for a failed write to stdout.
pub fn stdout_error(error: io::Error) -> anyhow::Error {
    match error.kind() {
        io::ErrorKind::BrokenPipe => StdoutClosed.into(),
        _ => anyhow::Error::new(error).context("cannot write to stdout"),
    }
}

/// Writes a line of data to stdout.
///
/// A closed pipe is no error here, so that the command goes on to its own exit code. A check must
/// not pass because its output went to `head`.
pub fn print(data: impl Display) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    let written = if stdout.is_terminal() {
        writeln!(stdout, "{}", with_json_escapes(&data.to_string()))
    } else {
        writeln!(stdout, "{data}")
    };
    unless_closed(written)
}

/// The outcome of a write to stdout, where a closed pipe is no error.
pub fn unless_closed(written: io::Result<()>) -> anyhow::Result<()> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(stdout_error(error)),
        _ => Ok(()),
    }
}

/// JSON need not escape DEL and the control characters above it, but a terminal would act on them.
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

#[derive(Clone, Copy, PartialEq)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

static VERBOSITY: OnceLock<Verbosity> = OnceLock::new();

/// None unless `--json` wants them.
static MESSAGES: Mutex<Option<VecDeque<String>>> = Mutex::new(None);

/// A command that follows an index can run for months, so only the latest messages are kept.
const MOST_MESSAGES: usize = 10_000;

pub fn set_verbosity(verbosity: Verbosity) {
    VERBOSITY.get_or_init(|| verbosity);
}

pub fn verbosity() -> Verbosity {
    VERBOSITY.get().copied().unwrap_or(Verbosity::Normal)
}

pub fn start_keeping_messages() {
    *MESSAGES.lock().unwrap_or_else(PoisonError::into_inner) = Some(VecDeque::new());
}

pub fn kept_messages() -> Option<Vec<String>> {
    MESSAGES.lock().unwrap_or_else(PoisonError::into_inner).clone().map(Vec::from)
}

fn keep(message: &impl Display) {
    if let Some(messages) = &mut *MESSAGES.lock().unwrap_or_else(PoisonError::into_inner) {
        if messages.len() == MOST_MESSAGES {
            messages.pop_front();
        }
        messages.push_back(masked(&message.to_string()));
    }
}

/// Says a finding, a warning or an error.
pub fn say(message: impl Display) {
    keep(&message);
    log(message);
}

/// Says what the command is doing or has done, unless it is to be quiet.
pub fn inform(message: impl Display) {
    keep(&message);
    if verbosity() != Verbosity::Quiet {
        log(message);
    }
}

/// Says a command's summary, which even a quiet command does if it counts findings.
pub fn conclude(has_findings: bool, summary: impl Display) {
    if has_findings { say(summary) } else { inform(summary) }
}

/// Writes a line to stderr, without any password that it repeats from the arguments.
pub fn log(line: impl Display) {
    // With stderr gone there is nobody left to tell.
    let _ = writeln!(io::stderr().lock(), "{}", visible(&masked(&line.to_string())));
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

/// Writes a table. The first and last columns are aligned left, for words, and the rest right.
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
        for column in 1..N - 1 {
            write!(f, "  {:>width$}", row[column], width = widths[column])?;
        }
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
