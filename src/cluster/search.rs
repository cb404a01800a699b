//! Searches and counts whose answers are whole, or errors.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Client, Error, Reply, Request, Result};
use crate::{
    paging,
    search::{
        plan,
        reply::{SearchReply, Shards, shortfall},
        transport::block_on,
    },
};

impl Reply {
    /// Reads the complete reply to a search or a scroll.
    pub(super) fn search(&self) -> Result<SearchReply<'_>> {
        SearchReply::parse(self.bytes()).map_err(|error| self.fault(error))
    }

    /// What the reader of search replies found wrong with this one.
    pub(super) fn fault(&self, error: paging::Error) -> Error {
        match error {
            paging::Error::Incomplete(reason) => self.partial(reason),
            paging::Error::Expired => self.partial("a shard has lost its search context"),
            paging::Error::BadDocument(reason) => Error::BadDocument(reason),
            paging::Error::BadReply(reason) => self.nonsense(reason),
            other => self.nonsense(other),
        }
    }
}

pub(super) fn search_request(index: &str, body: &impl Serialize) -> Request {
    Request::post(&[index, "_search"])
        .parameter("allow_partial_search_results", false)
        .serialized(body)
}

impl Client {
    /// Searches, and hands the page to `read`.
    pub(super) fn search<T>(
        &self,
        index: &str,
        body: &Value,
        read: impl Fn(SearchReply<'_>) -> Result<T>,
    ) -> Result<T> {
        self.send_and(&search_request(index, body), |reply| read(reply.search()?))
    }

    /// The number of matches, as of the last refresh.
    pub(super) fn count(&self, index: &str, query: &Value) -> Result<u64> {
        #[derive(Deserialize)]
        struct Counted {
            count: u64,
            #[serde(rename = "_shards")]
            shards: Shards,
            #[serde(rename = "_clusters")]
            clusters: Option<Shards>,
        }

        let request = Request::post(&[index, "_count"]).json(&json!({"query": query}));
        self.send_and(&request, |reply| {
            let Counted { count, shards, clusters } = reply.json()?;
            match shortfall(&shards, clusters.as_ref(), false) {
                Some(shortfall) => Err(reply.partial(shortfall)),
                None => Ok(count),
            }
        })
    }

    /// Makes every acknowledged write visible to searches.
    pub(super) fn refresh(&self, index: &str) -> Result<()> {
        // A refresh waits a minute for a missing shard, whatever the retries allow. A count does not.
        if let Err(error) = self.count(index, &json!({"match_none": {}}))
            && error.is_transient()
        {
            return Err(error);
        }
        self.send_and(&Request::post(&[index, "_refresh"]), |reply| {
            // The total includes replicas that have no node, so only failures tell.
            match reply.json::<Value>()?["_shards"]["failed"].as_u64() {
                Some(0) => Ok(()),
                _ => Err(reply.partial("a shard failed to refresh")),
            }
        })
    }

    /// As [`refresh`](Self::refresh), where the work can do without: an account that may write
    /// need not be allowed to refresh, and serverless services have no such call.
    pub(super) fn refresh_if_allowed(&self, index: &str) -> Result<()> {
        match self.refresh(index) {
            Err(error) if matches!(error.status(), Some(403..=405 | 410)) => Ok(()),
            result => result,
        }
    }

    /// The `_source` option that gives all of each document.
    pub(super) fn whole_source(&self, index: &str) -> Result<Value> {
        if let Some(known) = self.whole_source.get() {
            return Ok(known.clone());
        }
        match block_on(plan::whole_source(self, self.server(), index)) {
            Ok(option) => Ok(self.whole_source.get_or_init(|| option).clone()),
            Err(paging::Error::Source(error)) if error.is::<Error>() => {
                Err(*error.downcast().expect("its type was just checked"))
            }
            Err(other) => Err(Error::Settings(other.to_string())),
        }
    }
}

/// A walk over every match. It frees its search context when it is dropped.
///
/// A lost reply takes its page with it, so whoever needs every document must count them.
pub(super) struct Scroll<'a> {
    client: &'a Client,
    first: Option<Request>,
    id: Option<String>,
}

impl<'a> Scroll<'a> {
    const KEEP_ALIVE: &'static str = "10m";

    pub fn new(client: &'a Client, index: &str, mut body: Value) -> Self {
        if body["sort"].is_null() {
            body["sort"] = json!(["_doc"]);
        }
        Self::of_body(client, index, &body)
    }

    /// A scroll that sends `body` just as it is.
    pub fn of_body(client: &'a Client, index: &str, body: &impl Serialize) -> Self {
        let first = search_request(index, body).parameter("scroll", Self::KEEP_ALIVE);
        Self { client, first: Some(first), id: None }
    }

    /// Searches only the shards and copies that a `preference` names.
    pub fn preference(mut self, preference: Option<&str>) -> Self {
        if let Some(preference) = preference {
            self.first = self.first.take().map(|first| first.parameter("preference", preference));
        }
        self
    }

    /// The next reply that has hits, and their number.
    pub fn next(&mut self) -> Result<Option<(Reply, usize)>> {
        let request = self.first.take().unwrap_or_else(|| {
            let body = json!({"scroll": Self::KEEP_ALIVE, "scroll_id": self.id});
            Request::post(&["_search", "scroll"]).json(&body)
        });
        let reply = self.client.send(&request)?;
        let mut page =
            SearchReply::parse_unchecked(reply.bytes()).map_err(|error| reply.fault(error))?;
        self.id = page.scroll_id.take().or(self.id.take());
        page.check().map_err(|error| reply.fault(error))?;
        let hits = page.hits().len();
        Ok((hits > 0).then_some((reply, hits)))
    }
}

impl Drop for Scroll<'_> {
    fn drop(&mut self) {
        if let Some(id) = &self.id {
            // If this fails, the context expires.
            let clear = Request::delete(&["_search", "scroll"]).json(&json!({"scroll_id": [id]}));
            let _ = self.client.send_once(&clear);
        }
    }
}
