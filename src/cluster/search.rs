//! Searches and counts whose answers are whole, or errors.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{Client, Product, Reply, Request, Result};
use crate::search::reply::{Shards, shortfall};

/// The reply to a search or a scroll.
#[derive(Deserialize)]
pub(super) struct Page<'a> {
    #[serde(rename = "_scroll_id")]
    pub scroll_id: Option<String>,
    #[serde(borrow)]
    hits: Hits<'a>,
    #[serde(default)]
    pub aggregations: Value,
    #[serde(rename = "_shards")]
    shards: Shards,
    #[serde(rename = "_clusters")]
    clusters: Option<Shards>,
    #[serde(default)]
    timed_out: bool,
}

#[derive(Deserialize)]
struct Hits<'a> {
    #[serde(borrow)]
    hits: Vec<Hit<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Hit<'a> {
    #[serde(rename = "_index", borrow)]
    pub index: Cow<'a, str>,
    #[serde(rename = "_id", borrow)]
    pub id: Cow<'a, str>,
    #[serde(rename = "_routing")]
    pub routing: Option<String>,
    #[serde(rename = "_version")]
    pub version: Option<u64>,
    #[serde(rename = "_seq_no")]
    pub seq_no: Option<u64>,
    #[serde(rename = "_primary_term")]
    pub primary_term: Option<u64>,
    /// As it is stored, unless the request had a `filter_path`, which rewrites it.
    #[serde(rename = "_source", borrow)]
    source: Option<&'a RawValue>,
    #[serde(default)]
    pub sort: Vec<Value>,
}

impl<'a> Hit<'a> {
    pub fn source(&self) -> Option<&'a str> {
        self.source.map(RawValue::get)
    }
}

impl<'a> Page<'a> {
    pub fn of(reply: &'a Reply) -> Result<Self> {
        let page: Self = reply.json()?;
        page.check(reply).map(|()| page)
    }

    fn check(&self, reply: &Reply) -> Result<()> {
        check_whole(reply, shortfall(&self.shards, self.clusters.as_ref(), self.timed_out))
    }

    pub fn hits(&self) -> &[Hit<'a>] {
        &self.hits.hits
    }
}

fn check_whole(reply: &Reply, shortfall: Option<String>) -> Result<()> {
    shortfall.map_or(Ok(()), |shortfall| Err(reply.partial(shortfall)))
}

pub(super) fn search_request(index: &str, body: &Value) -> Request {
    Request::post(&[index, "_search"]).parameter("allow_partial_search_results", false).json(body)
}

impl Client {
    /// Searches, and hands the page to `read`.
    pub(super) fn search<T>(
        &self,
        index: &str,
        body: &Value,
        read: impl Fn(Page<'_>) -> Result<T>,
    ) -> Result<T> {
        self.send_and(&search_request(index, body), |reply| read(Page::of(&reply)?))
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
            check_whole(&reply, shortfall(&shards, clusters.as_ref(), false)).map(|()| count)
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
    pub(super) fn whole_source(&self) -> Value {
        if self.server().is_at_least(Product::Elasticsearch, 9, 2) {
            json!({"exclude_vectors": false})
        } else {
            json!(true)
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
        let first = search_request(index, &body).parameter("scroll", Self::KEEP_ALIVE);
        Self { client, first: Some(first), id: None }
    }

    /// The next reply that has hits, and their number.
    pub fn next(&mut self) -> Result<Option<(Reply, usize)>> {
        let request = self.first.take().unwrap_or_else(|| {
            let body = json!({"scroll": Self::KEEP_ALIVE, "scroll_id": self.id});
            Request::post(&["_search", "scroll"]).json(&body)
        });
        let reply = self.client.send(&request)?;
        let mut page: Page<'_> = reply.json()?;
        self.id = page.scroll_id.take().or(self.id.take());
        page.check(&reply)?;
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
