//! The `tiebreak` command: parses arguments, calls the library and prints.

mod bench;
mod cluster;
mod files;
mod findings;
mod flags;
mod generate;
mod hash;
#[cfg(test)]
mod help_tests;
mod html;
mod interrupt;
mod manual;
mod passwords;
mod progress;
mod reading;
mod report;
mod sources;
mod stamp;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// It takes memory in huge pages, which spares the analyser most of its page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
enum Command {
    Stamp(stamp::Args),
    Report(Box<report::Args>),
    #[command(flatten)]
    Sources(sources::Command),
    Hash(hash::Args),
    #[command(flatten)]
    Cluster(cluster::Command),
    Bench(Box<bench::Args>),
    Generate(generate::Args),
    #[command(flatten)]
    Manual(manual::Command),
}

/// How a command that did its job ended.
enum Outcome {
    Fine,
    Finding,
}

impl Outcome {
    fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::Fine }
    }
}

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        // It repeats arguments, so it must go the way of every other message.
        Err(error) if error.use_stderr() => {
            terminal::say(error.to_string().trim_end());
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    let result = match command {
        Command::Stamp(args) => stamp::run(args),
        Command::Report(args) => report::run(*args),
        Command::Sources(command) => sources::run(command),
        Command::Hash(args) => hash::run(args),
        Command::Cluster(command) => cluster::run(command),
        Command::Bench(args) => bench::run(*args),
        Command::Generate(args) => generate::run(args),
        Command::Manual(command) => manual::run(command),
    };
    match result {
        Ok(Outcome::Fine) => ExitCode::SUCCESS,
        Ok(Outcome::Finding) => ExitCode::from(1),
        Err(error) if error.is::<terminal::StdoutClosed>() => ExitCode::SUCCESS,
        Err(error) => {
            terminal::say(format_args!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}
