//! The commands that read a SOURCE: files, or an index.

mod audit;
#[cfg(feature = "mongodb")]
mod collection;
mod export;
pub mod ids;
pub mod open;
mod page;
mod page_index;

use crate::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    Audit(Box<audit::Args>),
    Export(Box<export::Args>),
    Page(Box<page::Args>),
}

pub fn run(command: Command) -> anyhow::Result<Outcome> {
    match command {
        Command::Audit(args) => audit::run(*args),
        Command::Export(args) => export::run(*args),
        Command::Page(args) => page::run(*args),
    }
}
