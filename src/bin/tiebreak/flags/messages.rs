//! The flags that say how much a command writes to stderr. Every command has them.

use std::time::Duration;

use crate::ui::{
    progress,
    terminal::{self, Verbosity},
    verbose,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Messages", next_display_order = 900)]
pub struct MessageFlags {
    /// Log each request to a server, and with -vv the bodies too; never a credential
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,

    /// Write only findings and errors to stderr
    #[arg(short, long, global = true)]
    quiet: bool,

    /// The time between progress lines, which take the place of the bar without a terminal
    #[arg(
        long,
        global = true,
        value_name = "SECONDS",
        default_value_t = 30,
        hide_short_help = true
    )]
    progress_interval: u64,
}

impl MessageFlags {
    /// Makes them hold for the rest of the process.
    pub fn apply(&self) -> anyhow::Result<()> {
        // clap finds no conflict between a flag before the command's name and one after it.
        anyhow::ensure!(!self.quiet || self.verbose == 0, "give --quiet or --verbose, not both");
        progress::set_line_interval(Duration::from_secs(self.progress_interval));
        if self.quiet {
            terminal::set_verbosity(Verbosity::Quiet);
        } else if self.verbose > 0 {
            terminal::set_verbosity(Verbosity::Verbose);
            verbose::log_requests(self.verbose > 1);
        }
        Ok(())
    }
}
