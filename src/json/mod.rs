//! Checks JSON and tells where chosen members are, without building anything.
//!
//! This is the inner loop of stamping. General parsers spend their time on values that nobody
//! here needs, do not give byte ranges, and refuse some of what the servers accept (very long
//! numbers, half a surrogate pair in a field that is not the id). The tests hold it against
//! `serde_json`. UTF-8 is checked by the caller, a chunk at a time.

mod scanner;
mod tokens;
mod watch;

use std::{borrow::Cow, ops::Range};

pub use scanner::MAX_NESTING;
pub(crate) use scanner::{Expected, Fault, Scanner};
pub(crate) use watch::{Member, Watch};

use crate::bytes::skip_space;

/// The names and value ranges of the object that starts at `start`, as far as it is well formed.
pub(crate) fn members(
    bytes: &[u8],
    start: usize,
) -> impl Iterator<Item = (Cow<'_, str>, Range<usize>)> {
    let mut at = start;
    std::iter::from_fn(move || {
        let mut value_after = |punctuation: u8| {
            at = skip_space(bytes, at);
            bytes.get(at).filter(|&&byte| byte == punctuation)?;
            let start = skip_space(bytes, at + 1);
            at = Scanner::new(bytes, true).skip(start).ok()?;
            Some(start..at)
        };
        let name = value_after(b',').or_else(|| value_after(b'{'))?;
        let value = value_after(b':')?;
        let name = &bytes[name];
        Some((unescape(name).map_or_else(|| String::from_utf8_lossy(name), Cow::Owned), value))
    })
}

/// The range of the member called `name` in the object that starts at `start`.
pub(crate) fn member(bytes: &[u8], start: usize, name: &str) -> Option<Range<usize>> {
    members(bytes, start).find(|(found, _)| found == name).map(|(_, value)| value)
}

fn unescape(string: &[u8]) -> Option<String> {
    serde_json::from_slice(string).ok()
}
