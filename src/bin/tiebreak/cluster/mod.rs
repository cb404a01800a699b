//! The commands that work on Elasticsearch and OpenSearch.

mod backfill;
pub mod connection;
mod flags;
mod install;
mod load;
mod uninstall;

use tiebreak::{cluster::Changes, text::counted};

use crate::{
    Outcome,
    terminal::{print, say},
};

#[derive(clap::Subcommand)]
pub enum Command {
    Load(Box<load::Args>),
    Backfill(Box<backfill::Args>),
    Install(Box<install::Args>),
    Uninstall(Box<uninstall::Args>),
}

pub fn run(command: Command) -> anyhow::Result<Outcome> {
    match command {
        Command::Load(args) => load::run(*args),
        Command::Backfill(args) => backfill::run(*args),
        Command::Install(args) => install::run(*args),
        Command::Uninstall(args) => uninstall::run(*args),
    }
}

/// Prints the requests of a dry run in full, and otherwise names those that were sent.
fn show_changes(changes: &Changes, dry_run: bool) -> anyhow::Result<()> {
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
