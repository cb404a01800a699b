//! The commands that read a SOURCE: files, or an index.

#[cfg(feature = "mongodb")]
mod collection;
pub mod open;
mod page;
mod page_index;

use crate::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Page(Box<page::Args>),
}

pub fn run(command: Command) -> anyhow::Result<Outcome> {
    match command {
        Command::Page(args) => page::run(*args),
    }
}
