//! Showing the library's log of requests, for `-v` and `-vv`.

use log::{LevelFilter, Log, Metadata, Record};

use super::terminal;

struct Logger;

pub fn log_requests(with_bodies: bool) {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(if with_bodies { LevelFilter::Trace } else { LevelFilter::Debug });
    }
}

impl Log for Logger {
    /// The logs of dependencies stay off, because they hold headers and raw bytes.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("tiebreak::")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            terminal::log(record.args());
        }
    }

    fn flush(&self) {}
}
