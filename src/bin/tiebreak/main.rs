//! The `tiebreak` command: parses arguments, calls the library and prints.

mod commands;
mod files;
mod flags;
#[cfg(test)]
mod help_tests;
mod html;
mod ui;

use std::{env, process::ExitCode};

use clap::{CommandFactory, FromArgMatches};

use self::{
    commands::Cli,
    ui::{json, terminal},
};

/// This allocator takes memory in huge pages, which spares the analyser most of its page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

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
    // This is known before the arguments are parsed, so that a usage error is JSON too.
    let wants_json = env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
    if wants_json {
        terminal::start_keeping_messages();
    }
    // An empty variable counts as unset, but would name the working directory.
    if cfg!(unix) && env::var_os("TMPDIR").is_some_and(|folder| folder.is_empty()) {
        let _ = tempfile::env::override_temp_dir("/tmp".as_ref());
    }
    let cli = match parse() {
        Ok(cli) => cli,
        // A usage error repeats arguments, so its passwords must be masked like any others.
        Err(error) if error.use_stderr() => return fail(error.to_string().trim_end(), wants_json),
        Err(help) => help.exit(),
    };
    let outcome = match cli.messages.apply().and_then(|()| cli.command.run()) {
        Ok(outcome) => outcome,
        Err(error) if error.is::<terminal::StdoutClosed>() => {
            Outcome::finding_if(terminal::finding_was_noted())
        }
        Err(error) => return fail(&format!("error: {}", ui::advice::explain(&error)), wants_json),
    };
    match outcome {
        Outcome::Fine => ExitCode::SUCCESS,
        Outcome::Finding => ExitCode::from(1),
    }
}

fn parse() -> Result<Cli, clap::Error> {
    let mut parser =
        Cli::command().mut_subcommands(|command| command.mut_args(flags::without_empty_variable));
    let matches = parser.try_get_matches_from_mut(env::args_os())?;
    Cli::from_arg_matches(&matches).map_err(|error| error.format(&mut parser))
}

fn fail(message: &str, wants_json: bool) -> ExitCode {
    if wants_json {
        json::print_failure(message.strip_prefix("error: ").unwrap_or(message));
    }
    terminal::say(message);
    ExitCode::from(2)
}
