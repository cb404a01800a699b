//! A progress bar on stderr, shown only on a terminal and only once work has taken a while.

use std::{
    fmt::Display,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::ui::terminal;

const QUIET_START: Duration = Duration::from_millis(500);

/// Clones share one bar, which is cleared when the last is dropped.
#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    /// None for a bar that is never shown.
    started: Option<Instant>,
}

impl Progress {
    pub fn bytes(total: Option<u64>) -> Self {
        let template = match total {
            Some(_) => "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            None => "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}",
        };
        Self::new(total, template)
    }

    pub fn documents(total: u64) -> Self {
        Self::new(Some(total), "{wide_bar} {human_pos} of {human_len}, {eta} left")
    }

    /// `template` is one of `indicatif`'s.
    pub fn new(total: Option<u64>, template: &str) -> Self {
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
        Self {
            bar: bar.with_style(style).with_finish(ProgressFinish::AndClear),
            started: Some(Instant::now()),
        }
    }

    /// For work whose progress another bar shows.
    pub fn never() -> Self {
        Self { bar: ProgressBar::hidden(), started: None }
    }

    pub fn advance(&self, amount: u64) {
        if self.started.is_some_and(|started| started.elapsed() > QUIET_START)
            && self.bar.is_hidden()
            && terminal::stderr_is_terminal()
        {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
            self.bar.enable_steady_tick(Duration::from_millis(200));
        }
        self.bar.inc(amount);
    }

    /// Says something above the bar.
    pub fn say(&self, message: impl Display) {
        self.bar.suspend(|| terminal::say(message));
    }
}
