//! The reply to a search, which is whole or an error.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::paging::{Error, Result};

#[derive(Deserialize)]
pub(crate) struct SearchReply<'a> {
    pub pit_id: Option<String>,
    #[serde(borrow)]
    hits: Option<Hits<'a>>,
    #[cfg(feature = "cluster")]
    #[serde(borrow)]
    aggregations: Option<&'a RawValue>,
    #[serde(rename = "_shards")]
    shards: Option<Shards>,
    #[serde(rename = "_clusters")]
    clusters: Option<Shards>,
    #[serde(default)]
    timed_out: bool,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Hits<'a> {
    #[cfg(feature = "cluster")]
    total: Option<Total>,
    #[serde(borrow)]
    hits: Vec<ReplyHit<'a>>,
}

#[cfg(feature = "cluster")]
#[derive(Deserialize)]
struct Total {
    value: u64,
    relation: String,
}

#[derive(Deserialize)]
pub(crate) struct ReplyHit<'a> {
    #[serde(rename = "_index", borrow)]
    pub index: Cow<'a, str>,
    #[serde(rename = "_id", borrow)]
    pub id: Cow<'a, str>,
    #[serde(rename = "_routing")]
    pub routing: Option<String>,
    #[serde(rename = "_source", borrow)]
    pub source: Option<&'a RawValue>,
    #[serde(borrow)]
    pub sort: Option<&'a RawValue>,
}

/// How many shards, or clusters, answered.
#[derive(Deserialize)]
pub(crate) struct Shards {
    pub total: u64,
    successful: u64,
    #[serde(default)]
    failed: u64,
    #[serde(default)]
    failures: Vec<Value>,
}

impl Shards {
    /// What is missing, if anything. A shard that is down is neither successful nor failed.
    pub fn shortfall(&self, noun: &str) -> Option<String> {
        (self.failed > 0 || self.successful != self.total).then(|| {
            let why =
                self.failures.first().and_then(|failure| failure["reason"]["reason"].as_str());
            let why = why.map(|why| format!(": {why}")).unwrap_or_default();
            format!("{} of {} {noun} answered{why}", self.successful, self.total)
        })
    }
}

/// What a reply lacks, if anything. The shards of a skipped remote cluster are in no count of shards.
pub(crate) fn shortfall(
    shards: &Shards,
    clusters: Option<&Shards>,
    timed_out: bool,
) -> Option<String> {
    (shards.shortfall("shards"))
        .or_else(|| clusters?.shortfall("clusters"))
        .or_else(|| timed_out.then(|| "the search timed out".to_owned()))
}

/// Whether the text of a server's error says that a search context is gone.
pub(crate) fn tells_of_expiry(error: &str) -> bool {
    error.contains("search_context_missing_exception") || error.contains("No search context found")
}

impl<'a> SearchReply<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let reply: Self = serde_json::from_slice(bytes).map_err(|error| {
            Error::BadReply(
                super::comment::explain(bytes, &error).unwrap_or_else(|| error.to_string()),
            )
        })?;
        let failures = reply.shards.iter().flat_map(|shards| &shards.failures);
        if reply.error.iter().chain(failures).any(|error| tells_of_expiry(&error.to_string())) {
            return Err(Error::Expired);
        }
        let shards = match (&reply.error, &reply.shards, &reply.hits) {
            (None, Some(shards), Some(_)) => shards,
            (Some(error), ..) => {
                let cause = error.pointer("/root_cause/0/reason").or(error.get("reason"));
                return Err(Error::BadReply(format!("the server says {}", cause.unwrap_or(error))));
            }
            _ => {
                return Err(Error::BadReply("it lacks _shards or hits; use no filter_path".into()));
            }
        };
        let shortfall = shortfall(shards, reply.clusters.as_ref(), reply.timed_out);
        shortfall.map(Error::Incomplete).map_or(Ok(reply), Err)
    }

    pub fn hits(&self) -> &[ReplyHit<'a>] {
        self.hits.as_ref().map_or(&[], |hits| &hits.hits)
    }

    /// Whether counting stopped at the limit in `track_total_hits`.
    #[cfg(feature = "cluster")]
    pub fn total_is_lower_bound(&self) -> bool {
        self.hits.iter().flat_map(|hits| &hits.total).any(|total| total.relation == "gte")
    }

    #[cfg(feature = "cluster")]
    pub fn aggregations<T: Deserialize<'a>>(&self) -> Result<T> {
        serde_json::from_str(self.aggregations.map_or("null", RawValue::get))
            .map_err(|error| Error::BadReply(format!("its aggregations make no sense: {error}")))
    }

    /// The number of matches, for a request with `track_total_hits`.
    #[cfg(feature = "cluster")]
    pub fn total(&self) -> Result<u64> {
        let total = self.hits.as_ref().and_then(|hits| hits.total.as_ref());
        let exact = total.filter(|total| total.relation == "eq").map(|total| total.value);
        exact.ok_or_else(|| Error::BadReply("it has no exact total".into()))
    }
}

/// The tokens of a JSON array of sort values.
pub(crate) fn sort_tokens(array: &[u8]) -> Option<Vec<&str>> {
    let values: Vec<&RawValue> = serde_json::from_slice(array).ok()?;
    let scalar = |token: &&str| !token.starts_with(['[', '{']);
    values.into_iter().map(|value| Some(value.get()).filter(scalar)).collect()
}
