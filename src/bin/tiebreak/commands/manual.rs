//! The commands that describe the command, to a shell and to `man`.

use std::{fs, path::PathBuf};

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::{Outcome, files, ui::terminal::print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the script that makes a shell complete commands and flags
    #[command(
        after_help = "Example:\n  tiebreak completions bash > ~/.local/share/bash-completion/completions/tiebreak"
    )]
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Write a man page for tiebreak, and one for each command
    #[command(after_help = "Example:\n  tiebreak man ~/.local/share/man/man1")]
    Man {
        /// The folder for the pages, which is created if it is not there
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

pub fn run(command: Command) -> anyhow::Result<Outcome> {
    let mut root = crate::Cli::command();
    match command {
        Command::Completions { shell } => {
            // The generator panics if its writer fails, as a closed pipe does.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut root, env!("CARGO_BIN_NAME"), &mut script);
            print(String::from_utf8(script)?.trim_end())?;
        }
        Command::Man { folder } => {
            root = root.disable_help_subcommand(true);
            root.build();
            let source = concat!(env!("CARGO_BIN_NAME"), " ", env!("CARGO_PKG_VERSION"));
            fs::create_dir_all(&folder).with_context(|| files::cannot_write(&folder))?;
            for command in root.get_subcommands().chain([&root]) {
                let page = Man::new(command.clone()).source(source);
                page.generate_to(&folder).with_context(|| files::cannot_write(&folder))?;
            }
        }
    }
    Ok(Outcome::Fine)
}
