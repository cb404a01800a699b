//! A source's searches, and the points in time that they run in.

use serde::Deserialize;
use serde_json::{Value, json};

use super::IndexSource;
use crate::{
    cluster::{Client, Error as ClusterError, Product, Request},
    paging::{Error, Result, TieOrder},
    search::reply::{SearchReply, Shards, tells_of_expiry},
};

impl IndexSource {
    /// Sends a search, and again after each failure that may pass, an incomplete reply included.
    pub(in crate::cluster) fn send<T>(
        &self,
        body: &str,
        in_snapshot: bool,
        mut read: impl FnMut(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let path = [self.search.name.as_str(), "_search"];
        let request = Request::post(&path[usize::from(in_snapshot)..])
            .parameter("allow_partial_search_results", false)
            .json_text(body);
        let mut backoff = self.client.backoff();
        loop {
            self.client.check_interruption()?;
            backoff.wait_after(match self.client.send_once(&request) {
                Ok(reply) => match read(reply.bytes()) {
                    Err(Error::Incomplete(reason)) => reply.partial(reason),
                    done => return done,
                },
                Err(error) if tells_of_expiry(&error.to_string()) => return Err(Error::Expired),
                // Its status is 503, but it will not pass.
                Err(error) if error.to_string().contains("too many buckets") => {
                    return Err(error.into());
                }
                Err(error) => error,
            })?;
        }
    }

    /// Searches the index, or the point in time with this id.
    pub(in crate::cluster) fn ask<T>(
        &self,
        mut body: Value,
        snapshot: Option<&str>,
        mut read: impl FnMut(SearchReply<'_>) -> Result<T>,
    ) -> Result<T> {
        if let Some(id) = snapshot {
            body["pit"] = self.search.point_in_time_clause(id);
        }
        self.send(&body.to_string(), snapshot.is_some(), |reply| read(SearchReply::parse(reply)?))
    }

    pub(in crate::cluster) fn count_in(&self, snapshot: Option<&str>) -> Result<u64> {
        let body =
            json!({"size": 0, "track_total_hits": true, "query": self.search.query_clause()});
        self.ask(body, snapshot, |reply| reply.total())
    }
}

/// A point in time over every shard. Dropping it closes it.
pub(in crate::cluster) struct Snapshot<'a> {
    client: &'a Client,
    id: String,
    shards: Option<usize>,
}

impl<'a> Snapshot<'a> {
    /// The inner error says why the server gives none: it is too old, the account may not, or too
    /// many are open. The caller may have another way.
    pub fn open(source: &'a IndexSource) -> Result<Result<Self>> {
        #[derive(Deserialize)]
        struct Opened {
            #[serde(alias = "pit_id")]
            id: String,
            #[serde(rename = "_shards")]
            shards: Option<Shards>,
        }

        let (client, name) = (&source.client, source.search.name.as_str());
        let request = match client.server().product() {
            Product::Elasticsearch => Request::post(&[name, "_pit"]),
            Product::OpenSearch => Request::post(&[name, "_search", "point_in_time"])
                .parameter("allow_partial_pit_creation", false),
        };
        let request = request.parameter("keep_alive", source.search.keep_alive_text());
        let mut backoff = client.backoff();
        let reply = loop {
            client.check_interruption()?;
            match client.send_once(&request) {
                Ok(reply) => break reply,
                Err(error @ ClusterError::Server { .. }) if !is_from_gateway(&error) => {
                    return Ok(Err(Error::NoSnapshot(error.to_string())));
                }
                Err(error) => backoff.wait_after(error)?,
            }
        };
        let Opened { id, shards } = reply.json()?;
        let snapshot =
            Self { client, id, shards: shards.as_ref().map(|shards| shards.total as usize) };
        // Its searches would report no failure, and lack the other shards' documents.
        let shortfall = shards.and_then(|shards| shards.shortfall("shards"));
        shortfall.map_or(Ok(Ok(snapshot)), |shortfall| {
            Err(Error::Incomplete(format!("the point in time is partial: {shortfall}")))
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Takes the id from a later reply, which is then the one to close.
    pub fn renew(&mut self, id: String) {
        self.id = id;
    }

    /// How many shards it spans, if the server says.
    pub fn shards(&self) -> Option<usize> {
        self.shards
    }

    pub fn tie_order(&self) -> TieOrder {
        if has_shard_doc(self.client) {
            TieOrder::ShardDoc(self.id.clone())
        } else {
            TieOrder::Doc(self.id.clone())
        }
    }

    /// Leaves it open, for the cursors that carry its id.
    pub fn keep(mut self) {
        self.id.clear();
    }
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        if !self.id.is_empty() {
            close(self.client, &self.id);
        }
    }
}

pub(in crate::cluster) fn has_shard_doc(client: &Client) -> bool {
    let server = client.server();
    server.is_at_least(Product::Elasticsearch, 7, 12)
        || server.is_at_least(Product::OpenSearch, 3, 3)
}

fn is_from_gateway(error: &ClusterError) -> bool {
    error.is_transient() && error.is_kind("")
}

/// If this fails, the point in time expires.
pub(super) fn close(client: &Client, id: &str) {
    let _ = client.send_once(&match client.server().product() {
        Product::Elasticsearch => Request::delete(&["_pit"]).json(&json!({"id": id})),
        Product::OpenSearch => {
            Request::delete(&["_search", "point_in_time"]).json(&json!({"pit_id": [id]}))
        }
    });
}
