//! Finding the last place in a buffer where a record ends.
//!
//! This runs on one thread at a time, so it does as little as it can and checks nothing. Text that
//! misleads it is malformed, and the parser stops there before a wrong cut can matter.

use memchr::{memchr_iter, memrchr};

use super::{
    action::Action,
    info::{JsonLayout, RecordKind},
    rows::Quoting,
};
use crate::bytes::{BLOCK, Block, Offsets, is_blank, skip_space};

/// Looks through a growing buffer that starts with a record. Each byte is looked at once.
pub(super) struct Cutter {
    scanned: usize,
    line_break: u8,
    state: State,
}

enum State {
    Lines,
    Bulk { line_start: usize, awaits_document: bool },
    Table(Quoting),
    Values { nesting: Nesting, in_array: bool },
}

impl Cutter {
    /// Whether every line break ends a record, so that a cut needs no look at what came before.
    pub fn cuts_at_any_line_break(&self) -> bool {
        matches!(self.state, State::Lines)
    }

    pub fn new(kind: &RecordKind, line_break: u8) -> Self {
        let state = match (kind, kind.layout()) {
            (RecordKind::Bulk, _) => State::Bulk { line_start: 0, awaits_document: false },
            (RecordKind::Table(header), _) => {
                State::Table(Quoting::new(header.delimiter, line_break))
            }
            (_, JsonLayout::Lines) => State::Lines,
            (_, layout) => {
                State::Values { nesting: Nesting::default(), in_array: layout == JsonLayout::Array }
            }
        };
        Self { scanned: 0, line_break, state }
    }

    /// The end of the last whole record, if the bytes added since the last call complete one.
    pub fn cut(&mut self, bytes: &[u8]) -> Option<usize> {
        let from = std::mem::replace(&mut self.scanned, bytes.len());
        let mut cut = None;
        match &mut self.state {
            State::Lines => cut = memrchr(self.line_break, &bytes[from..]).map(|at| from + at + 1),
            State::Bulk { line_start, awaits_document } => {
                for end in memchr_iter(b'\n', &bytes[from..]).map(|at| from + at + 1) {
                    let line = &bytes[std::mem::replace(line_start, end)..end];
                    if !is_blank(line) {
                        *awaits_document =
                            !*awaits_document && Action::of(line).is_some_and(Action::has_document);
                    }
                    if !*awaits_document {
                        cut = Some(end);
                    }
                }
            }
            State::Table(quoting) => {
                for at in Offsets::new(bytes, from, [b'"', self.line_break]) {
                    if bytes[at] == b'"' {
                        quoting.pass_quote(bytes, at);
                    } else if !quoting.inside {
                        cut = Some(at + 1);
                    }
                }
            }
            State::Values { nesting, in_array } => {
                let (blocks, rest) = bytes[from..].as_chunks::<BLOCK>();
                self.scanned -= rest.len();
                for (index, block) in blocks.iter().enumerate() {
                    nesting.pass(block, from + index * BLOCK, &mut cut);
                }
                // The last few bytes are passed again once their block is whole.
                nesting.clone().pass(rest, self.scanned, &mut cut);
                if !*in_array {
                    // The line break after a record goes out with it, not with the next.
                    cut = cut.map(|end| skip_space(bytes, end));
                }
            }
        }
        cut
    }
}

/// How deep in brackets the text is, strings aside.
#[derive(Clone, Default)]
struct Nesting {
    depth: i64,
    /// All ones inside a string.
    in_string: u64,
    /// Whether the last block ended with a backslash that escapes the next byte.
    escaping: bool,
    /// Whether the array around the records has ended.
    ended: bool,
}

impl Nesting {
    #[inline(always)]
    fn pass(&mut self, bytes: &[u8], offset: usize, cut: &mut Option<usize>) {
        let block = Block::load(bytes);
        let mut escaped = u64::from(std::mem::take(&mut self.escaping));
        let mut backslashes = block.any_of(*b"\\") & !escaped;
        while backslashes != 0 {
            let first = backslashes.isolate_lowest_one();
            self.escaping = first == 1 << 63;
            escaped |= first << 1;
            backslashes &= !(first | escaped);
        }

        // Each bit becomes the parity of the quotes up to it.
        let quotes = block.any_of(*b"\"") & !escaped;
        let strings =
            [1, 2, 4, 8, 16, 32].iter().fold(quotes, |bits, shift| bits ^ (bits << shift))
                ^ self.in_string;
        self.in_string = (strings as i64 >> 63) as u64;

        let mut brackets = block.any_of(*b"{}[]") & !strings;
        while brackets != 0 {
            let at = brackets.trailing_zeros() as usize;
            brackets &= brackets - 1;
            self.depth += if matches!(bytes[at], b'{' | b'[') { 1 } else { -1 };
            self.ended |= self.depth < 0;
            if self.depth == 0 && !self.ended {
                *cut = Some(offset + at + 1);
            }
        }
    }
}
