//! Progress on stderr, once work has taken a while: a bar on a terminal, and elsewhere a line now
//! and then. A log of requests would tear the bar, so it gets lines too.

use std::{
    fmt::Display,
    sync::{Arc, Mutex, OnceLock},
    time::{Duration, Instant},
};

use indicatif::{
    DecimalBytes, HumanDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle,
};
use tiebreak::text::grouped;

use crate::ui::terminal::{self, Verbosity};

const QUIET_START: Duration = Duration::from_millis(500);

static LINE_INTERVAL: OnceLock<Duration> = OnceLock::new();

pub fn set_line_interval(interval: Duration) {
    LINE_INTERVAL.get_or_init(|| interval);
}

#[derive(Clone, Copy)]
enum Unit {
    Bytes,
    /// A plural noun.
    Named(&'static str),
}

#[derive(Clone)]
enum Style {
    Hidden,
    Bar,
    Lines { unit: Unit, last: Arc<Mutex<Instant>> },
}

/// Clones share one bar, which is cleared when the last is dropped.
#[derive(Clone)]
pub struct Progress {
    /// It keeps the count and the estimate for lines too.
    bar: ProgressBar,
    style: Style,
}

impl Progress {
    pub fn bytes(total: Option<u64>) -> Self {
        let template = match total {
            Some(_) => "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            None => "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}",
        };
        Self::new(total, Unit::Bytes, template)
    }

    pub fn documents(total: u64) -> Self {
        let template = "{wide_bar} {human_pos} of {human_len}, {eta} left";
        Self::new(Some(total), Unit::Named("documents"), template)
    }

    /// For work with no known end. `things` is a plural noun.
    pub fn counting(things: &'static str) -> Self {
        Self::new(None, Unit::Named(things), &format!("{{spinner}} {{human_pos}} {things}"))
    }

    /// For work whose progress another bar shows.
    pub fn never() -> Self {
        Self { bar: ProgressBar::hidden(), style: Style::Hidden }
    }

    /// `template` is one of `indicatif`'s.
    fn new(total: Option<u64>, unit: Unit, template: &str) -> Self {
        let style = match terminal::verbosity() {
            Verbosity::Quiet => Style::Hidden,
            Verbosity::Normal if terminal::stderr_is_terminal() => Style::Bar,
            _ => Style::Lines { unit, last: Arc::new(Mutex::new(Instant::now())) },
        };
        let look =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
        Self { bar: bar.with_style(look).with_finish(ProgressFinish::AndClear), style }
    }

    pub fn advance(&self, amount: u64) {
        self.bar.inc(amount);
        match &self.style {
            Style::Bar if self.bar.is_hidden() && self.bar.elapsed() > QUIET_START => {
                self.bar.set_draw_target(ProgressDrawTarget::stderr());
                self.bar.enable_steady_tick(Duration::from_millis(200));
            }
            Style::Lines { unit, last } => {
                if let Ok(mut last) = last.lock()
                    && LINE_INTERVAL.get().is_some_and(|&interval| last.elapsed() >= interval)
                {
                    *last = Instant::now();
                    terminal::log(self.line(*unit));
                }
            }
            _ => {}
        }
    }

    fn line(&self, unit: Unit) -> String {
        let amount = |count| match unit {
            Unit::Bytes => DecimalBytes(count).to_string(),
            Unit::Named(_) => grouped(count),
        };
        let mut line = format!("progress: {}", amount(self.bar.position()));
        if let Some(total) = self.bar.length() {
            line += &format!(" of {}", amount(total));
        }
        if let Unit::Named(things) = unit {
            line += &format!(" {things}");
        }
        line += &format!(" in {}", HumanDuration(self.bar.elapsed()));
        if !self.bar.eta().is_zero() {
            line += &format!(", about {} left", HumanDuration(self.bar.eta()));
        }
        line
    }

    /// As [`terminal::say`], above the bar.
    pub fn say(&self, message: impl Display) {
        self.bar.suspend(|| terminal::say(message));
    }

    /// As [`terminal::inform`], above the bar.
    pub fn inform(&self, message: impl Display) {
        self.bar.suspend(|| terminal::inform(message));
    }
}
