//! The commands. Each has a module with its `Args` and a `run` that calls the library and prints.

mod audit;
mod backfill;
mod bench;
mod diff;
mod export;
mod export_changes;
mod generate;
mod hash;
mod install;
mod load;
mod load_copy;
mod load_summary;
mod manual;
mod page;
mod page_index;
mod report;
mod stamp;
mod uninstall;

use clap::Parser;

use crate::{Outcome, flags::messages::MessageFlags};

/// Persistent, unique sort keys, so that search_after skips no document.
///
/// Data goes to stdout and all else to stderr. Exit 0: fine. Exit 1: a finding, such as a repeated
/// id. Exit 2: the job could not be done.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "Examples:\n  tiebreak audit orders.ndjson --sort created_at\n  tiebreak load orders.ndjson --to http://localhost:9200/orders\n  tiebreak page http://localhost:9200/orders --sort created_at"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    #[command(flatten)]
    pub messages: MessageFlags,
}

#[derive(clap::Subcommand)]
pub enum Command {
    Stamp(Box<stamp::Args>),
    Report(Box<report::Args>),
    Audit(Box<audit::Args>),
    Export(Box<export::Args>),
    Diff(Box<diff::Args>),
    Page(Box<page::Args>),
    Hash(Box<hash::Args>),
    Load(Box<load::Args>),
    Backfill(Box<backfill::Args>),
    Install(Box<install::Args>),
    Uninstall(Box<uninstall::Args>),
    Bench(Box<bench::Args>),
    Generate(Box<generate::Args>),
    #[command(flatten)]
    Manual(manual::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Stamp(args) => stamp::run(*args),
            Self::Report(args) => report::run(*args),
            Self::Audit(args) => audit::run(*args),
            Self::Export(args) => export::run(*args),
            Self::Diff(args) => diff::run(*args),
            Self::Page(args) => page::run(*args),
            Self::Hash(args) => hash::run(*args),
            Self::Load(args) => load::run(*args),
            Self::Backfill(args) => backfill::run(*args),
            Self::Install(args) => install::run(*args),
            Self::Uninstall(args) => uninstall::run(*args),
            Self::Bench(args) => bench::run(*args),
            Self::Generate(args) => generate::run(*args),
            Self::Manual(command) => manual::run(command),
        }
    }
}
