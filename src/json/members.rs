//! Walks over the members of an object and the elements of an array.

use std::{borrow::Cow, ops::Range};

use super::{scanner::Scanner, tokens::unescape};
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
        Some((name_text(&bytes[name]), value))
    })
}

/// The range of the member called `name` in the object that starts at `start`.
pub(crate) fn member(bytes: &[u8], start: usize, name: &str) -> Option<Range<usize>> {
    members(bytes, start).find(|(found, _)| found == name).map(|(_, value)| value)
}

/// The text of each element of a well-formed array.
pub(crate) fn elements(array: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut at = 0;
    std::iter::from_fn(move || {
        array.get(at).filter(|&&byte| byte != b']')?;
        let start = skip_space(array, at + 1);
        let end = Scanner::new(array, true).skip(start).ok()?;
        at = skip_space(array, end);
        Some(&array[start..end])
    })
}

/// A name without its quotes and escapes. One that has no UTF-8 form is given as it is written.
fn name_text(string: &[u8]) -> Cow<'_, str> {
    match string {
        [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => String::from_utf8_lossy(plain),
        _ => unescape(string).map_or_else(|| String::from_utf8_lossy(string), Cow::Owned),
    }
}
