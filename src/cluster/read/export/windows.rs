//! Reading a range of one shard's sequence numbers, a window at a time.
//!
//! A window is a filter with two bounds, and its reply has an exact total. Its hits are taken only
//! if they are as many as that total, so nothing rests on the order in which the server gives them.

use serde_json::json;

use super::{matches::Matches, shards::numbers_between};
use crate::{
    export::reader::Chunk,
    paging::{Error, Result},
};

/// Where matches are sparse a window could overflow, so it aims to be this full.
const FILL: f64 = 0.75;

/// The most that one window's density may widen the next.
const FASTEST_WIDENING: f64 = 8.0;

/// The matches in one shard whose numbers are above `after`, up to `last`.
pub(super) struct Windows {
    matches: Matches,
    shard: u32,
    pub after: i64,
    last: i64,
    /// Whether an earlier version of these documents may have been written out already.
    may_repeat: bool,
    /// How many numbers a window spans for each hit that it has room for.
    spacing: f64,
    /// The end of the last window that overflowed.
    crowded_until: i64,
}

impl Windows {
    /// `matches` are those in the shard with this number.
    pub fn new(matches: Matches, shard: u32, [after, last]: [i64; 2], may_repeat: bool) -> Self {
        Self { matches, shard, after, last, may_repeat, spacing: 1.0, crowded_until: after }
    }

    /// Adds the next window's documents to `chunk`, and tells whether another window follows.
    pub fn read_next(&mut self, size: &mut usize, chunk: &mut Chunk) -> Result<bool> {
        *size = (*size).min(self.matches.window());
        let matches = self.matches.clone();
        matches.within_reply_limit(size, |matches, size| self.read_window(matches, size, chunk))?;
        Ok(self.after < self.last)
    }

    fn read_window(&mut self, matches: &Matches, mut size: usize, chunk: &mut Chunk) -> Result<()> {
        loop {
            let width = self.next_width(size);
            let end = self.after.saturating_add_unsigned(width);
            let total = self.search(matches, end, size, chunk)?;
            self.adapt_spacing(width, total);
            if total <= size as u64 {
                self.after = end;
                return Ok(());
            }
            self.crowded_until = end;
            // A shrunk index has each number once for each of the shards that were joined.
            if width == 1 {
                size = usize::try_from(total).unwrap_or(usize::MAX);
            }
        }
    }

    /// Gives the number of matches up to `end`, and adds them to `chunk` if `size` holds them all.
    fn search(&self, matches: &Matches, end: i64, size: usize, chunk: &mut Chunk) -> Result<u64> {
        let window = json!({"range": {"_seq_no": {"gt": self.after, "lte": end}}});
        let body = matches.filtered(window).body();
        let body = body.with("size", size).with("sort", ["_doc"]).with("track_total_hits", true);
        matches.search(body, None, |reply| {
            let (total, came) = (reply.total()?, reply.hits().len());
            if total > size as u64 {
                return Ok(total);
            }
            if came as u64 != total {
                let reason = format!("it has {came} hits, and a total of {total}");
                return Err(Error::Incomplete(reason));
            }
            for hit in reply.hits() {
                matches.push_hit(chunk, hit);
                chunk.identify_last(&hit.index, self.shard, &hit.id, self.may_repeat);
            }
            Ok(total)
        })
    }

    fn next_width(&self, size: usize) -> u64 {
        let mut width = (size as f64 * self.spacing) as u64;
        if self.after < self.crowded_until {
            // Too many matches lie somewhere before that end, and halving finds them soonest.
            width =
                width.min((numbers_between(self.after, self.crowded_until) / 2).max(size as u64));
        }
        width.min(numbers_between(self.after, self.last)).max(1)
    }

    fn adapt_spacing(&mut self, width: u64, total: u64) {
        let seen = width as f64 / total as f64;
        let spacing = (seen * FILL).min(self.spacing * FASTEST_WIDENING);
        // Unless numbers repeat, a window with room for a hit at each cannot overflow.
        self.spacing = if seen >= 1.0 { spacing.max(1.0) } else { spacing };
    }
}
