//! The grammar of RFC 8259.

use super::{
    selector::{Member, Selector},
    tokens::{after_digits, byte, next_stop, short_name, unescape, window},
};

/// The deepest nesting of arrays and objects that is read. The servers' parser stops at 1,000.
pub const MAX_NESTING: usize = 1024;

/// What the grammar wanted where it stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Expected {
    Value,
    Name,
    Colon,
    CommaOrBrace,
    CommaOrBracket,
    Digit,
    Escape,
    ClosingQuote,
    LessNesting,
    End,
}

impl Expected {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Value => "a value",
            Self::Name => "a name in double quotes",
            Self::Colon => "a colon",
            Self::CommaOrBrace => "a comma or }",
            Self::CommaOrBracket => "a comma or ]",
            Self::Digit => "a digit",
            Self::Escape => "a valid escape",
            Self::ClosingQuote => "a closing quote (control characters must be escaped)",
            Self::LessNesting => "less nesting",
            Self::End => "nothing more",
        }
    }
}

/// Where the text stops being JSON.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SyntaxError {
    pub at: usize,
    pub expected: Expected,
}

/// The offset after what was read. The error is kept aside so that this fits in registers.
type Step = Result<usize, ()>;

struct Selection<'a> {
    selector: &'a Selector,
    found: &'a mut [Member],
}

/// Checks the values in one buffer.
pub(crate) struct Scanner<'a> {
    bytes: &'a [u8],
    /// Whether a line break is whitespace, or the end of the record.
    multiline: bool,
    /// The line breaks passed so far.
    pub line_breaks: u64,
    error: SyntaxError,
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8], multiline: bool) -> Self {
        Self {
            bytes,
            multiline,
            line_breaks: 0,
            error: SyntaxError { at: 0, expected: Expected::Value },
        }
    }

    /// Checks the value that starts at `at`, and gives its end.
    pub fn skip(&mut self, at: usize) -> Result<usize, SyntaxError> {
        self.value(self.bytes, at, 0).map_err(|()| self.error)
    }

    /// As [`skip`](Self::skip), and adds to `found` the members that `root` selects.
    #[inline(always)]
    pub fn scan(
        &mut self,
        at: usize,
        selector: &Selector,
        root: usize,
        found: &mut [Member],
    ) -> Result<usize, SyntaxError> {
        self.selected_value(at, 0, &mut Selection { selector, found }, Some(root))
            .map_err(|()| self.error)
    }

    /// The offset of the next byte that is not whitespace.
    #[inline(always)]
    pub fn space(&mut self, at: usize) -> usize {
        self.token(self.bytes, at).0
    }

    // From here on `bytes` is `self.bytes`, handed down so that it stays in registers.

    #[inline(always)]
    fn token(&mut self, bytes: &[u8], mut at: usize) -> (usize, u8) {
        loop {
            match byte(bytes, at) {
                byte @ b'!'.. => return (at, byte),
                b' ' | b'\t' | b'\r' => {}
                b'\n' if self.multiline => self.line_breaks += 1,
                byte => return (at, byte),
            }
            at += 1;
        }
    }

    #[cold]
    fn fail<T>(&mut self, at: usize, expected: Expected) -> Result<T, ()> {
        self.error = SyntaxError { at: at.min(self.bytes.len()), expected };
        Err(())
    }

    #[inline(always)]
    fn selected_value(
        &mut self,
        at: usize,
        depth: usize,
        selection: &mut Selection<'_>,
        inside: Option<usize>,
    ) -> Step {
        match inside {
            Some(object) if byte(self.bytes, at) == b'{' => {
                self.selected_object(at, depth, selection, object)
            }
            _ => self.value(self.bytes, at, depth),
        }
    }

    /// Reads a value, and any whitespace before it.
    #[inline(always)]
    fn value(&mut self, bytes: &[u8], mut at: usize, depth: usize) -> Step {
        let mut first = byte(bytes, at);
        loop {
            if first == b'"' {
                return self.string(bytes, at);
            } else if first.is_ascii_digit() {
                return self.number(bytes, at, first);
            }
            return match first {
                b'-' => self.number(bytes, at + 1, byte(bytes, at + 1)),
                b'{' => self.object(at, depth),
                b'[' => self.array(at, depth),
                b't' if window(bytes, at) == Some(b"true") => Ok(at + 4),
                b'f' if window(bytes, at) == Some(b"false") => Ok(at + 5),
                b'n' if window(bytes, at) == Some(b"null") => Ok(at + 4),
                _ => match self.token(bytes, at) {
                    (next, _) if next == at => self.fail(at, Expected::Value),
                    next => {
                        (at, first) = next;
                        continue;
                    }
                },
            };
        }
    }

    fn selected_object(
        &mut self,
        at: usize,
        depth: usize,
        selection: &mut Selection<'_>,
        object: usize,
    ) -> Step {
        let (bytes, object) = (self.bytes, &selection.selector.objects[object]);
        self.each_member(
            at,
            depth,
            |name| object.find(name),
            #[inline(always)]
            |scanner, selected, at| match selected {
                None => scanner.value(bytes, at, depth + 1),
                Some(selected) => {
                    let start = scanner.space(at);
                    let end =
                        scanner.selected_value(start, depth + 1, selection, selected.inside)?;
                    for &slot in &selected.slots {
                        selection.found[slot] =
                            Member { start, end, count: selection.found[slot].count + 1 };
                    }
                    Ok(end)
                }
            },
        )
    }

    fn object(&mut self, at: usize, depth: usize) -> Step {
        let bytes = self.bytes;
        self.each_member(
            at,
            depth,
            |_| None::<()>,
            #[inline(always)]
            |scanner, _, at| scanner.value(bytes, at, depth + 1),
        )
    }

    /// Reads an object. `look_up` gets each name, and `value` its answer and the offset after the
    /// colon, from where it must read the value.
    #[inline(always)]
    fn each_member<T>(
        &mut self,
        open: usize,
        depth: usize,
        look_up: impl Fn(&[u8]) -> Option<T>,
        mut value: impl FnMut(&mut Self, Option<T>, usize) -> Step,
    ) -> Step {
        let bytes = self.bytes;
        if depth >= MAX_NESTING {
            return self.fail(open, Expected::LessNesting);
        }
        let mut at = match self.token(bytes, open + 1) {
            (quote, b'"') => quote,
            (close, b'}') => return Ok(close + 1),
            (other, _) => return self.fail(other, Expected::Name),
        };
        loop {
            let (known, after_colon) = match short_name(bytes, at) {
                Some(name) => (look_up(name), at + name.len() + 3),
                None => self.any_name(at, &look_up)?,
            };
            let end = value(self, known, after_colon)?;
            if window(bytes, end) == Some(b",\"") {
                at = end + 1;
                continue;
            }
            at = match self.token(bytes, end) {
                (close, b'}') => return Ok(close + 1),
                (comma, b',') => match self.token(bytes, comma + 1) {
                    (quote, b'"') => quote,
                    (other, _) => return self.fail(other, Expected::Name),
                },
                (other, _) => return self.fail(other, Expected::CommaOrBrace),
            };
        }
    }

    /// Reads a name and its colon.
    #[inline(never)]
    fn any_name<T>(
        &mut self,
        open: usize,
        look_up: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<(Option<T>, usize), ()> {
        let bytes = self.bytes;
        let (known, end) = match next_stop(bytes, open + 1) {
            (close, b'"') => (look_up(&bytes[open + 1..close]), close + 1),
            (stop, _) => {
                let end = self.rest_of_string(stop)?;
                (unescape(&bytes[open..end]).and_then(|name| look_up(name.as_bytes())), end)
            }
        };
        match self.token(bytes, end) {
            (colon, b':') => Ok((known, colon + 1)),
            (other, _) => self.fail(other, Expected::Colon),
        }
    }

    fn array(&mut self, open: usize, depth: usize) -> Step {
        let bytes = self.bytes;
        if depth >= MAX_NESTING {
            return self.fail(open, Expected::LessNesting);
        }
        let (mut at, first) = self.token(bytes, open + 1);
        if first == b']' {
            return Ok(at + 1);
        }
        loop {
            let end = self.value(bytes, at, depth + 1)?;
            at = match self.token(bytes, end) {
                (comma, b',') => comma + 1,
                (close, b']') => return Ok(close + 1),
                (other, _) => return self.fail(other, Expected::CommaOrBracket),
            };
        }
    }

    #[inline(always)]
    fn string(&mut self, bytes: &[u8], open: usize) -> Step {
        match next_stop(bytes, open + 1) {
            (close, b'"') => Ok(close + 1),
            (stop, _) => self.rest_of_string(stop),
        }
    }

    /// Reads on from a backslash or control character.
    #[inline(never)]
    fn rest_of_string(&mut self, mut at: usize) -> Step {
        let bytes = self.bytes;
        loop {
            let after_escape = match (byte(bytes, at), byte(bytes, at + 1)) {
                (b'"', _) => return Ok(at + 1),
                (b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => at + 2,
                (b'\\', b'u') => {
                    match (at + 2..at + 6).find(|&digit| !byte(bytes, digit).is_ascii_hexdigit()) {
                        None => at + 6,
                        Some(wrong) => return self.fail(wrong, Expected::Escape),
                    }
                }
                (b'\\', _) => return self.fail(at + 1, Expected::Escape),
                _ => return self.fail(at, Expected::ClosingQuote),
            };
            at = next_stop(bytes, after_escape).0;
        }
    }

    /// Reads on from after the sign, where `first` stands.
    #[inline(always)]
    fn number(&mut self, bytes: &[u8], start: usize, first: u8) -> Step {
        let mut digits = |start| match after_digits(bytes, start) {
            (end, _) if end == start => self.fail(start, Expected::Digit),
            after => Ok(after),
        };
        let (mut at, mut next) =
            if first == b'0' { (start + 1, byte(bytes, start + 1)) } else { digits(start)? };
        if next == b'.' {
            (at, next) = digits(at + 1)?;
        }
        if matches!(next, b'e' | b'E') {
            (at, _) = digits(at + 1 + usize::from(matches!(byte(bytes, at + 1), b'+' | b'-')))?;
        }
        Ok(at)
    }
}
