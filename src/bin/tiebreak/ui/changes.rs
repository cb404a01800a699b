//! Showing the requests that `install` and `uninstall` send.

use tiebreak::{cluster::Changes, text::counted};

use super::terminal::{print, say};

/// Prints the requests of a dry run in full, and otherwise names those that were sent.
pub fn show_changes(changes: &Changes, dry_run: bool) -> anyhow::Result<()> {
    for request in &changes.requests {
        if dry_run {
            print(format_args!("{request}\n"))?;
        } else {
            say(request.line());
        }
    }
    changes.notes.iter().for_each(|note| say(format_args!("note: {note}")));
    if changes.requests.is_empty() {
        say("nothing to change");
    } else if dry_run {
        say(format_args!(
            "dry run: {} not sent",
            counted(changes.requests.len() as u64, "request")
        ));
    }
    Ok(())
}
