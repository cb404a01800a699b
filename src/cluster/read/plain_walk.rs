//! Paging as an application does it, for `audit` and `bench` to watch. Nothing makes up for a loss.

use std::time::{Duration, Instant};

use twox_hash::XxHash3_128;

use super::{IndexSource, plain_request::PlainRequest, source::Snapshot};
use crate::{
    cluster::search::Scroll,
    paging::{Error, Result},
    search::{
        object::JsonObject,
        reply::{SearchReply, join_tokens},
        transport::{Retry, Transport, block_on},
    },
};

/// How a walk gets from one page to the next.
pub(super) enum Paging<'a> {
    /// By `from`, which is this for the next page.
    Offset(usize),
    Scroll(Scroll<'a>),
    /// By `search_after`, on the index as it is.
    After,
    /// By `search_after`, in a point in time of the walk's own.
    AfterIn(Snapshot<'a>),
    /// By `search_after`, in a point in time that somebody else closes.
    AfterInShared(&'a str),
}

/// A hit, as digests: of what tells it from every other, and of its values in the user's sort.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Seen {
    pub document: u128,
    pub values: u128,
}

#[derive(Default)]
pub(super) struct PlainPage {
    pub hits: Vec<Seen>,
    /// Each hit's sort values, token for token.
    pub sort_values: Vec<Vec<String>>,
    pub took: Duration,
    /// Why some shards are not in the page.
    pub shard_failure: Option<String>,
}

/// One walk. Dropping it frees what it holds on the server.
pub(super) struct PlainWalk<'a> {
    source: &'a IndexSource,
    body: JsonObject,
    /// How many sort values a hit has. Elasticsearch adds one in a point in time, which would hide
    /// the ties of an application that has none.
    width: usize,
    /// How many of those make [`Seen::values`].
    compared: usize,
    size: usize,
    paging: Paging<'a>,
    accepts_failed_shards: bool,
    /// Where `search_after` goes on from.
    pub after: Option<Vec<String>>,
}

impl<'a> PlainWalk<'a> {
    pub fn new(
        source: &'a IndexSource,
        request: &PlainRequest,
        size: usize,
        paging: Paging<'a>,
    ) -> Self {
        let width = request.sort.len();
        Self {
            source,
            body: request.body(size),
            width,
            compared: width,
            size,
            paging,
            accepts_failed_shards: false,
            after: None,
        }
    }

    /// Leaves what a method adds to the user's sort out of [`Seen::values`].
    pub fn comparing_users_sort(mut self) -> Self {
        self.compared = self.source.plan.search.sort.len();
        self
    }

    /// Goes on when some shards fail, as a server and most clients do unless told otherwise.
    pub fn accepting_failed_shards(mut self) -> Self {
        self.accepts_failed_shards = true;
        self
    }

    /// Whether `from` has reached `index.max_result_window`.
    pub fn is_at_window(&self) -> bool {
        matches!(self.paging, Paging::Offset(from) if from >= self.source.window())
    }

    /// Whether a page is as long as the last request asked for.
    pub fn is_full(&self, page: &PlainPage) -> bool {
        page.hits.len() >= self.size
    }

    /// Whether `search_after` gave a page that ends where it started.
    pub fn is_stuck(&self, start: Option<&Vec<String>>, page: &PlainPage) -> bool {
        !matches!(self.paging, Paging::Offset(_) | Paging::Scroll(_))
            && start.is_some()
            && page.sort_values.last() == start
    }

    pub fn next_page(&mut self) -> Result<PlainPage> {
        let started = Instant::now();
        let Some(reply) = self.send()? else {
            return Ok(PlainPage { took: started.elapsed(), ..PlainPage::default() });
        };
        let mut page = PlainPage { took: started.elapsed(), ..PlainPage::default() };
        let mut reply = SearchReply::parse_unchecked(&reply)?;
        match reply.check() {
            Err(Error::Incomplete(reason)) if self.accepts_failed_shards => {
                page.shard_failure = Some(reason)
            }
            checked => checked?,
        }
        for hit in reply.hits() {
            let tokens = hit.sort_values()?;
            let too_few = || Error::BadReply("its sort values are not those of the request".into());
            let tokens = tokens.get(..self.width).ok_or_else(too_few)?;
            page.hits
                .push(Seen { document: hit.digest(), values: digest_of(&tokens[..self.compared]) });
            page.sort_values.push(tokens.iter().map(|&token| token.to_owned()).collect());
        }
        if let Some(last) = page.sort_values.last() {
            self.after = Some(last.clone());
        }
        match (&mut self.paging, reply.pit_id.take()) {
            (Paging::Offset(from), _) => *from += self.size,
            (Paging::AfterIn(snapshot), Some(id)) => snapshot.renew(id),
            _ => {}
        }
        Ok(page)
    }

    /// None when a scroll has ended.
    fn send(&mut self) -> Result<Option<Vec<u8>>> {
        let mut body = self.body.clone();
        let point_in_time = match &mut self.paging {
            Paging::Scroll(scroll) => {
                return Ok(scroll.next()?.map(|(reply, _)| reply.bytes().to_vec()));
            }
            Paging::Offset(from) => {
                self.size = self.size.min(self.source.window() - *from);
                body = body.with("from", *from).with("size", self.size);
                None
            }
            Paging::After => None,
            Paging::AfterIn(snapshot) => Some(snapshot.id().to_owned()),
            Paging::AfterInShared(id) => Some((*id).to_owned()),
        };
        if let Some(after) = self.after.as_ref().filter(|_| !body.has("from")) {
            body.set("search_after", join_tokens(after)?);
        }
        let (plan, point_in_time) = (&self.source.plan, point_in_time.as_deref());
        let request = if self.accepts_failed_shards {
            plan.partial_request(body, point_in_time)
        } else {
            plan.request(body, point_in_time)
        };
        let keep = |reply: &[u8]| Ok(Some(reply.to_vec()));
        Ok(block_on(self.source.client.exchange(&request, Retry::UnlessTimedOut, keep))?)
    }
}

fn digest_of(tokens: &[&str]) -> u128 {
    XxHash3_128::oneshot(tokens.join(",").as_bytes())
}
