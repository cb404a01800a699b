//! Reading whole documents in pages of about one batch, whatever their sizes.
//!
//! A scroll is the server's cheapest way to read, but the number of documents on its pages is fixed
//! when it opens, and small documents may be followed by large ones. So the first size comes from a
//! random sample, a page that is far too large is not read to its end, and the scroll is then opened
//! again with a better size.

use serde_json::{Value, json};

use super::{Backfill, BackfillPlan};
use crate::cluster::{Error, Reply, Result, search::Scroll};

/// How many documents are measured for the first size.
const SAMPLE: usize = 20;

/// A page may hold this many batches before it counts as too large.
const MOST_BATCHES_A_PAGE: usize = 3;

/// Room in a reply for what surrounds each source: the index, the `_id` and the routing.
const BYTES_AROUND_A_HIT: usize = 1024;

/// The factor by which the size of a page changes.
const STEP: usize = 8;

/// The size grows after this many pages in a row that could have been `STEP` times as large.
const LIGHT_PAGES_BEFORE_GROWING: u32 = 64;

/// Documents of alternating sizes must not keep one pass from ending.
const MOST_GROWTHS: u32 = 16;

#[derive(PartialEq, Eq)]
pub(super) enum Ending {
    /// Every match was read.
    Complete,
    /// The size of a page has changed, and the matches must be read again from the start.
    Resized,
}

pub(super) struct Pages<'a> {
    backfill: &'a Backfill<'a>,
    query: &'a Value,
    size: usize,
    largest_size: usize,
    growths_left: u32,
}

impl<'a> Pages<'a> {
    /// Starts with as many documents as fit a batch, a second of the rate and every index's window.
    pub fn new(backfill: &'a Backfill<'a>, plan: &BackfillPlan, query: &'a Value) -> Result<Self> {
        let Backfill { client, index, batching, rate, .. } = backfill;
        let rate = rate.map_or(usize::MAX, |rate| rate.get() as usize);
        let largest_size = batching.documents.min(rate).min(plan.target.window()).max(1);
        let random = json!({"seed": 1, "field": "_seq_no"});
        let body = json!({
            "size": largest_size.min(SAMPLE),
            "query": {"function_score": {"query": query, "random_score": random, "boost_mode": "replace"}},
            // This keeps a huge index from being scored whole.
            "terminate_after": 100_000,
            "_source": client.whole_source(index)?,
        });
        let lengths: Vec<usize> = client.search(index, &body, |page| {
            Ok(page.hits().iter().map(|hit| hit.source().map_or(0, str::len)).collect())
        })?;
        let size = (batching.bytes / typical_length(&lengths)).clamp(1, largest_size);
        Ok(Self { backfill, query, size, largest_size, growths_left: 0 })
    }

    /// Lets the size grow too. That pays only where a document stops matching once it has been
    /// dealt with, so that starting again repeats no work.
    pub fn allow_growth(&mut self) {
        self.growths_left = MOST_GROWTHS;
    }

    /// The number of documents on a page.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Opens a scroll, and hands each page to `take` with its number of hits. The hits have what is
    /// needed to write them back.
    pub fn read(&mut self, mut take: impl FnMut(Reply, usize) -> Result<()>) -> Result<Ending> {
        let Backfill { client, index, batching, .. } = self.backfill;
        let body = json!({
            "size": self.size,
            "query": self.query,
            "_source": client.whole_source(index)?,
            "seq_no_primary_term": true,
        });
        let client = client.with_reply_limit(self.reply_limit());
        let mut scroll = Scroll::new(&client, index, body);
        let mut light_pages = 0;
        loop {
            let (reply, hits) = match scroll.next() {
                Ok(Some(page)) => page,
                Ok(None) => return Ok(Ending::Complete),
                Err(Error::ReplyTooLarge { .. }) => {
                    self.size = self.size.div_ceil(STEP);
                    return Ok(Ending::Resized);
                }
                Err(error) => return Err(error),
            };
            let is_light = reply.bytes().len() < batching.bytes / STEP;
            light_pages = if is_light { light_pages + 1 } else { 0 };
            take(reply, hits)?;
            if light_pages == LIGHT_PAGES_BEFORE_GROWING
                && self.size < self.largest_size
                && self.growths_left > 0
            {
                self.growths_left -= 1;
                self.size = self.largest_size.min(self.size * STEP);
                return Ok(Ending::Resized);
            }
        }
    }

    /// A single document must be read, however large it is.
    fn reply_limit(&self) -> usize {
        if self.size == 1 {
            return usize::MAX;
        }
        let sources = self.backfill.batching.bytes.saturating_mul(MOST_BATCHES_A_PAGE);
        sources.saturating_add(self.size.saturating_mul(BYTES_AROUND_A_HIT))
    }
}

/// The mean of the lengths, with each weighted by itself. Large documents tend to be stored
/// together, and a plain mean would overfill their pages. It is at least 1.
fn typical_length(lengths: &[usize]) -> usize {
    let sum: f64 = lengths.iter().map(|&length| length as f64).sum();
    let squares: f64 = lengths.iter().map(|&length| (length as f64).powi(2)).sum();
    ((squares / sum.max(1.0)) as usize).max(1)
}
