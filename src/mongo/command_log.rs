//! What the library tells the `log` facade of a connection's commands.

use log::Level;
use mongodb::{
    bson::Document,
    event::{EventHandler, command::CommandEvent},
};

const TARGET: &str = "tiebreak::requests";

/// None if nobody listens, because the driver copies each command and reply for a handler.
pub(super) fn handler() -> Option<EventHandler<CommandEvent>> {
    log::log_enabled!(target: TARGET, Level::Debug).then(|| EventHandler::callback(log_event))
}

fn log_event(event: CommandEvent) {
    let (name, outcome, time) = match &event {
        CommandEvent::Started(started) => return log_body('>', &started.command),
        CommandEvent::Succeeded(done) => (&done.command_name, "ok", done.duration),
        CommandEvent::Failed(failed) => (&failed.command_name, "failed", failed.duration),
        _ => return,
    };
    let milliseconds = time.as_secs_f64() * 1000.0;
    log::debug!(target: TARGET, "MongoDB {name}: {outcome} in {milliseconds:.1} ms");
    if let CommandEvent::Succeeded(done) = &event {
        log_body('<', &done.reply);
    }
}

/// The driver empties the bodies of commands that hold credentials.
fn log_body(mark: char, body: &Document) {
    log::trace!(target: TARGET, "{mark} {}", serde_json::to_string(body).unwrap_or_default());
}
