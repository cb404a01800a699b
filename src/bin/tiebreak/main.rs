//! The `tiebreak` command: parses arguments, calls the library and prints.

mod commands;
mod files;
mod flags;
#[cfg(test)]
mod help_tests;
mod html;
mod ui;

use std::process::ExitCode;

use clap::Parser;

use self::{commands::Command, ui::terminal};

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
    let command = match Command::try_parse() {
        Ok(command) => command,
        // A usage error repeats arguments, so its passwords must be masked like any others.
        Err(error) if error.use_stderr() => {
            terminal::say(error.to_string().trim_end());
            return ExitCode::from(2);
        }
        Err(help) => help.exit(),
    };
    let outcome = match command.run() {
        Ok(outcome) => outcome,
        Err(error) if error.is::<terminal::StdoutClosed>() => {
            Outcome::finding_if(terminal::finding_was_noted())
        }
        Err(error) => {
            terminal::say(format_args!("error: {}", ui::advice::explain(&error)));
            return ExitCode::from(2);
        }
    };
    match outcome {
        Outcome::Fine => ExitCode::SUCCESS,
        Outcome::Finding => ExitCode::from(1),
    }
}
