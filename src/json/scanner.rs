//! The grammar of RFC 8259.

use wide::u8x16;

use super::watch::{Member, Watch};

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

#[derive(Clone, Copy, Debug)]
pub(crate) struct Fault {
    pub at: usize,
    pub expected: Expected,
}

/// The offset after what was read. The fault is kept aside so that this fits in registers.
type Step = Result<usize, ()>;

pub(crate) struct Scanner<'a> {
    bytes: &'a [u8],
    /// Whether a line break is whitespace, or the end of the record.
    multiline: bool,
    /// The line breaks passed so far.
    pub line_breaks: u64,
    fault: Fault,
}

impl<'a> Scanner<'a> {
    pub fn new(bytes: &'a [u8], multiline: bool) -> Self {
        Self { bytes, multiline, line_breaks: 0, fault: Fault { at: 0, expected: Expected::Value } }
    }

    /// Checks the value that starts at `at`, and gives its end.
    pub fn skip(&mut self, at: usize) -> Result<usize, Fault> {
        self.value(at, 0).map_err(|()| self.fault)
    }

    /// As [`skip`](Self::skip), and adds to `found` the members that `root` watches for.
    #[inline]
    pub fn scan(
        &mut self,
        at: usize,
        watch: &Watch,
        root: usize,
        found: &mut [Member],
    ) -> Result<usize, Fault> {
        self.watched_value(at, 0, watch, Some(root), found).map_err(|()| self.fault)
    }

    /// The offset of the next byte that is not whitespace.
    #[inline(always)]
    pub fn space(&mut self, at: usize) -> usize {
        self.token(at).0
    }

    /// The byte at `at`. The end reads as a zero, which the grammar accepts nowhere.
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn token(&mut self, mut at: usize) -> (usize, u8) {
        loop {
            match self.byte(at) {
                byte @ b'!'.. => return (at, byte),
                b' ' | b'\t' | b'\r' => {}
                b'\n' if self.multiline => self.line_breaks += 1,
                byte => return (at, byte),
            }
            at += 1;
        }
    }

    #[cold]
    fn fail(&mut self, at: usize, expected: Expected) -> Step {
        self.fault = Fault { at: at.min(self.bytes.len()), expected };
        Err(())
    }

    #[inline(always)]
    fn watched_value(
        &mut self,
        at: usize,
        depth: usize,
        watch: &Watch,
        inside: Option<usize>,
        found: &mut [Member],
    ) -> Step {
        match inside {
            Some(object) if self.byte(at) == b'{' => {
                self.watched_object(at, depth, watch, object, found)
            }
            _ => self.value(at, depth),
        }
    }

    #[inline(always)]
    fn value(&mut self, at: usize, depth: usize) -> Step {
        let first = self.byte(at);
        if first == b'"' {
            return self.string(at, &mut false);
        }
        match first {
            b'-' | b'0'..=b'9' => self.number(at),
            b'{' => self.object(at, depth),
            b'[' => self.array(at, depth),
            b't' => self.word(at, b"true"),
            b'f' => self.word(at, b"false"),
            _ => self.word(at, b"null"),
        }
    }

    fn watched_object(
        &mut self,
        at: usize,
        depth: usize,
        watch: &Watch,
        object: usize,
        found: &mut [Member],
    ) -> Step {
        let (bytes, object) = (self.bytes, &watch.objects[object]);
        self.each_member(
            at,
            depth,
            #[inline(always)]
            |scanner, (name_start, name_end), escaped, start| {
                let watched = if escaped {
                    super::unescape(&bytes[name_start..name_end])
                        .and_then(|name| object.find(name.as_bytes()))
                } else {
                    object.find(&bytes[name_start + 1..name_end - 1])
                };
                let Some(watched) = watched else { return scanner.value(start, depth + 1) };
                let end = scanner.watched_value(start, depth + 1, watch, watched.inside, found)?;
                for &slot in &watched.slots {
                    found[slot] = Member { start, end, count: found[slot].count + 1 };
                }
                Ok(end)
            },
        )
    }

    fn object(&mut self, at: usize, depth: usize) -> Step {
        self.each_member(
            at,
            depth,
            #[inline(always)]
            |scanner, _, _, start| scanner.value(start, depth + 1),
        )
    }

    /// Reads an object. `value` gets each name's range, whether it has an escape, and the start of
    /// the value, which it must read.
    #[inline(always)]
    fn each_member(
        &mut self,
        open: usize,
        depth: usize,
        mut value: impl FnMut(&mut Self, (usize, usize), bool, usize) -> Step,
    ) -> Step {
        if depth >= MAX_NESTING {
            return self.fail(open, Expected::LessNesting);
        }
        let (mut at, mut byte) = self.token(open + 1);
        if byte == b'}' {
            return Ok(at + 1);
        }
        loop {
            if byte != b'"' {
                return self.fail(at, Expected::Name);
            }
            let mut escaped = false;
            let name_end = self.string(at, &mut escaped)?;
            let (colon, found) = self.token(name_end);
            if found != b':' {
                return self.fail(colon, Expected::Colon);
            }
            let start = self.space(colon + 1);
            let end = value(self, (at, name_end), escaped, start)?;
            (at, byte) = match self.token(end) {
                (comma, b',') => self.token(comma + 1),
                (close, b'}') => return Ok(close + 1),
                (other, _) => return self.fail(other, Expected::CommaOrBrace),
            };
        }
    }

    fn array(&mut self, open: usize, depth: usize) -> Step {
        if depth >= MAX_NESTING {
            return self.fail(open, Expected::LessNesting);
        }
        let (mut at, first) = self.token(open + 1);
        if first == b']' {
            return Ok(at + 1);
        }
        loop {
            let end = self.value(at, depth + 1)?;
            at = match self.token(end) {
                (comma, b',') => self.space(comma + 1),
                (close, b']') => return Ok(close + 1),
                (other, _) => return self.fail(other, Expected::CommaOrBracket),
            };
        }
    }

    #[inline(always)]
    fn string(&mut self, open: usize, escaped: &mut bool) -> Step {
        let mut at = open + 1;
        loop {
            at = self.plain_text(at);
            if self.byte(at) == b'"' {
                return Ok(at + 1);
            }
            *escaped = true;
            at = self.escape(at)?;
        }
    }

    /// The offset of the next quote, backslash or control character.
    #[inline(always)]
    fn plain_text(&self, mut at: usize) -> usize {
        while let Some(&text) = self.bytes.get(at..).and_then(<[u8]>::first_chunk) {
            let text = u8x16::from_array(text);
            let control = text.min(u8x16::splat(0x1f)).simd_eq(text);
            let stops =
                (text.simd_eq(u8x16::splat(b'"')) | text.simd_eq(u8x16::splat(b'\\')) | control)
                    .to_bitmask();
            if stops != 0 {
                return at + stops.trailing_zeros() as usize;
            }
            at += 16;
        }
        while !matches!(self.byte(at), b'"' | b'\\' | ..=0x1f) {
            at += 1;
        }
        at
    }

    fn escape(&mut self, at: usize) -> Step {
        match (self.byte(at), self.byte(at + 1)) {
            (b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => Ok(at + 2),
            (b'\\', b'u') => {
                match (at + 2..at + 6).find(|&digit| !self.byte(digit).is_ascii_hexdigit()) {
                    None => Ok(at + 6),
                    Some(wrong) => self.fail(wrong, Expected::Escape),
                }
            }
            (b'\\', _) => self.fail(at + 1, Expected::Escape),
            _ => self.fail(at, Expected::ClosingQuote),
        }
    }

    #[inline(always)]
    fn number(&mut self, mut at: usize) -> Step {
        at += usize::from(self.byte(at) == b'-');
        at = if self.byte(at) == b'0' { at + 1 } else { self.digits(at)? };
        if self.byte(at) == b'.' {
            at = self.digits(at + 1)?;
        }
        if matches!(self.byte(at), b'e' | b'E') {
            at = self.digits(at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-')))?;
        }
        Ok(at)
    }

    /// One or more digits, counted without a branch on how many: that one cannot be predicted.
    #[inline(always)]
    fn digits(&mut self, start: usize) -> Step {
        let mut at = start;
        if let Some(&text) = self.bytes.get(at..).and_then(<[u8]>::first_chunk) {
            let values = u8x16::from_array(text) - u8x16::splat(b'0');
            at += values.min(u8x16::splat(9)).simd_eq(values).to_bitmask().trailing_ones() as usize;
        }
        while self.byte(at).is_ascii_digit() {
            at += 1;
        }
        if at == start { self.fail(at, Expected::Digit) } else { Ok(at) }
    }

    #[inline(always)]
    fn word<const N: usize>(&mut self, at: usize, word: &[u8; N]) -> Step {
        if self.bytes.get(at..).and_then(<[u8]>::first_chunk) == Some(word) {
            Ok(at + N)
        } else {
            self.fail(at, Expected::Value)
        }
    }
}
