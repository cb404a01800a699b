//! The checks that tables and lists share.

use std::ops::Range;

use super::visitor::text_at;
use crate::{bytes::Text, input::error::RecordError};

/// The records of a table or a list. Unlike in JSON, nothing else there would refuse a zero byte.
#[derive(Clone, Copy)]
pub(super) struct PlainText<'a> {
    pub text: Text<'a>,
    has_zeros: bool,
    /// Whether any line break is not of the file's kind. Other programs may end a record there.
    pub has_other_breaks: bool,
}

impl<'a> PlainText<'a> {
    pub fn new(bytes: &'a [u8], line_break: u8) -> Self {
        let has_other_breaks = match line_break {
            b'\r' => memchr::memchr(b'\n', bytes).is_some(),
            _ => memchr::memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) != Some(&b'\n')),
        };
        let has_zeros = memchr::memchr(0, bytes).is_some();
        Self { text: Text::new(bytes), has_zeros, has_other_breaks }
    }

    #[inline(always)]
    pub fn record(&self, range: Range<usize>) -> Result<&'a str, RecordError> {
        if self.has_zeros && self.text.bytes[range.clone()].contains(&0) {
            return Err(RecordError::ZeroByte);
        }
        text_at(self.text, range)
    }
}

/// Refuses the ids, in a table or a list, that show signs of damage.
#[inline(always)]
pub(super) fn check_plain_id(id: &str, allow_scientific: bool) -> Result<(), RecordError> {
    match id.as_bytes() {
        [0xef, 0xbb, 0xbf, ..] => Err(RecordError::StrayByteOrderMark),
        [.., b'+', _, _] | [.., b'+', _, _, _] if !allow_scientific && is_scientific(id) => {
            Err(RecordError::ScientificId(id.to_owned()))
        }
        _ => Ok(()),
    }
}

/// `1.23E+15`, `1,23E+15`, `1E+15` or `1.23e+15`.
fn is_scientific(id: &str) -> bool {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let Some((number, exponent)) = id.split_once('+') else { return false };
    let Some(number) = number.trim_start_matches('-').strip_suffix(['E', 'e']) else {
        return false;
    };
    let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, "0"));
    whole.len() == 1 && [whole, fraction, exponent].into_iter().all(is_digits)
}
