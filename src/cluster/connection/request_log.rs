//! What the library tells the `log` facade: a line for each try and each retry at the debug level,
//! and the bodies at the trace level. Headers are never logged.

use std::{fmt, time::Duration};

use log::Level;

use super::secrets::Secrets;
use crate::text::grouped;

const TARGET: &str = "tiebreak::requests";

pub(super) fn note(message: fmt::Arguments<'_>) {
    log::debug!(target: TARGET, "{message}");
}

/// Logs one try. `reply` is its status and its body, if one came.
pub(super) fn exchange(
    request: fmt::Arguments<'_>,
    sent: &[u8],
    reply: Option<(u16, &[u8])>,
    time: Duration,
    secrets: &Secrets,
) {
    if !log::log_enabled!(target: TARGET, Level::Debug) {
        return;
    }
    let (status, received) = match reply {
        Some((status, body)) => (status.to_string(), body),
        None => ("no reply".to_owned(), &[][..]),
    };
    note(format_args!(
        "{request}: {status} in {:.1} ms, {} bytes sent, {} received",
        time.as_secs_f64() * 1000.0,
        grouped(sent.len() as u64),
        grouped(received.len() as u64),
    ));
    if log::log_enabled!(target: TARGET, Level::Trace) && sent.len() + received.len() > 0 {
        // One record holds both, so that the bodies of several threads do not mix.
        let (sent, received) = (marked('>', sent, secrets), marked('<', received, secrets));
        log::trace!(target: TARGET, "bodies of {request}:{sent}{received}");
    }
}

/// A body with a mark before each line and with control characters escaped, so that no document can
/// pass for a line of the log or drive a terminal.
fn marked(mark: char, body: &[u8], secrets: &Secrets) -> String {
    let mut shown = String::new();
    for line in secrets.redact(&String::from_utf8_lossy(body)).lines() {
        shown.extend(['\n', mark, ' ']);
        for character in line.chars() {
            if character.is_control() {
                shown.extend(character.escape_default());
            } else {
                shown.push(character);
            }
        }
    }
    shown
}
