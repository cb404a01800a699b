//! The one reader of search replies. A reply is complete, or it is an error.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use super::{comment, server_error::tells_of_expiry};
use crate::paging::{Error, Result};

/// The reply to a search or a scroll.
#[derive(Deserialize)]
pub(crate) struct SearchReply<'a> {
    pub pit_id: Option<String>,
    #[cfg(feature = "cluster")]
    #[serde(rename = "_scroll_id")]
    pub scroll_id: Option<String>,
    #[serde(borrow)]
    hits: Option<Hits<'a>>,
    #[serde(borrow)]
    pub aggregations: Option<&'a RawValue>,
    #[serde(rename = "_shards")]
    shards: Option<Shards>,
    #[serde(rename = "_clusters")]
    clusters: Option<Shards>,
    #[serde(default)]
    timed_out: bool,
}

#[derive(Deserialize)]
struct Hits<'a> {
    total: Option<Total>,
    #[serde(borrow)]
    hits: Vec<ReplyHit<'a>>,
}

#[derive(Deserialize)]
struct Total {
    value: u64,
    relation: String,
}

/// A hit, borrowed from the reply.
#[derive(Default)]
pub(crate) struct ReplyHit<'a> {
    pub index: Cow<'a, str>,
    /// Empty if the request asked for no stored field.
    pub id: Cow<'a, str>,
    pub routing: Option<String>,
    /// As it is stored, unless the request had a `filter_path`, which rewrites it.
    pub source: Option<&'a RawValue>,
    pub sort: Option<&'a RawValue>,
    /// The other members that are not null, such as `_score`, `_seq_no` and `highlight`.
    pub others: Vec<(Cow<'a, str>, &'a RawValue)>,
}

/// How many shards, or clusters, answered.
#[derive(Clone, Debug, Deserialize)]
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
        if self.failed == 0 && self.successful == self.total {
            return None;
        }
        let why = self.failures.first().and_then(|failure| failure["reason"]["reason"].as_str());
        let why = why.map(|why| format!(": {why}")).unwrap_or_default();
        Some(format!("{} of {} {noun} answered{why}", self.successful, self.total))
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

impl<'a> SearchReply<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let reply = Self::parse_unchecked(bytes)?;
        reply.check()?;
        Ok(reply)
    }

    /// For a caller that must keep a scroll's id even if the reply is incomplete.
    pub fn parse_unchecked(bytes: &'a [u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|error| match comment::explain(bytes, &error) {
            Some(reason) => Error::BadDocument(reason),
            None => Error::BadReply(error.to_string()),
        })
    }

    /// Fails unless every shard and cluster answered in time.
    pub fn check(&self) -> Result<()> {
        let (Some(shards), Some(_)) = (&self.shards, &self.hits) else {
            return Err(Error::BadReply("it lacks _shards or hits; use no filter_path".into()));
        };
        if shards.failures.iter().any(|failure| tells_of_expiry(&failure.to_string())) {
            return Err(Error::Expired);
        }
        let shortfall = shortfall(shards, self.clusters.as_ref(), self.timed_out);
        shortfall.map_or(Ok(()), |shortfall| Err(Error::Incomplete(shortfall)))
    }

    pub fn hits(&self) -> &[ReplyHit<'a>] {
        self.hits.as_ref().map_or(&[], |hits| &hits.hits)
    }

    /// Whether counting stopped at the limit in `track_total_hits`.
    pub fn total_is_lower_bound(&self) -> bool {
        self.hits.iter().flat_map(|hits| &hits.total).any(|total| total.relation == "gte")
    }

    /// The number of matches, for a request with `track_total_hits`.
    pub fn total(&self) -> Result<u64> {
        let total = self.hits.as_ref().and_then(|hits| hits.total.as_ref());
        let exact = total.filter(|total| total.relation == "eq").map(|total| total.value);
        exact.ok_or_else(|| Error::BadReply("it has no exact total".into()))
    }

    pub fn aggregations<T: Deserialize<'a>>(&self) -> Result<T> {
        serde_json::from_str(self.aggregations.map_or("null", RawValue::get))
            .map_err(|error| Error::BadReply(format!("its aggregations make no sense: {error}")))
    }
}

impl<'a> ReplyHit<'a> {
    /// The sort values, token for token.
    pub fn sort_values(&self) -> Result<Vec<&'a str>> {
        let tokens = match self.sort {
            Some(sort) => sort_tokens(sort.get().as_bytes()),
            // A sort by descending score alone is the servers' default, which has no values.
            None => self.member("_score").map(|score| vec![score]),
        };
        tokens.ok_or_else(|| Error::BadReply("a hit has no sort values".into()))
    }

    #[cfg(feature = "cluster")]
    pub fn source(&self) -> Option<&'a str> {
        self.source.map(RawValue::get)
    }

    /// A member such as `_seq_no` or `_version`.
    #[cfg(feature = "cluster")]
    pub fn number(&self, name: &str) -> Option<u64> {
        self.member(name)?.parse().ok()
    }

    fn member(&self, name: &str) -> Option<&'a str> {
        self.others.iter().find(|(each, _)| each == name).map(|(_, value)| value.get())
    }

    /// What tells this document from every other, as a digest.
    pub fn digest(&self) -> u128 {
        document_digest(Some(&self.index), &self.id, self.routing.as_deref())
    }
}

/// Part of the cursor format, by way of the digest of a first page.
pub(crate) fn document_digest(index: Option<&str>, id: &str, routing: Option<&str>) -> u128 {
    let (index, routing) = (index.unwrap_or_default(), routing.unwrap_or_default());
    let text = format!("{}:{index}{}:{id}{routing}", index.len(), id.len());
    twox_hash::XxHash3_128::oneshot(text.as_bytes())
}

/// Written out because `#[serde(flatten)]` cannot keep the other members as text.
impl<'de: 'a, 'a> Deserialize<'de> for ReplyHit<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for ReplyHit<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a hit")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        /// A bare `Cow` would always copy.
        #[derive(Deserialize)]
        struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

        while let Some(Text(name)) = map.next_key()? {
            match &*name {
                "_index" => self.index = map.next_value::<Text<'_>>()?.0,
                "_id" => self.id = map.next_value::<Text<'_>>()?.0,
                "_routing" => self.routing = map.next_value()?,
                "_source" => self.source = map.next_value()?,
                "sort" => self.sort = map.next_value()?,
                _ => {
                    if let Some(value) = map.next_value()? {
                        self.others.push((name, value));
                    }
                }
            }
        }
        Ok(self)
    }
}

/// The tokens of a JSON array of sort values.
pub(crate) fn sort_tokens(array: &[u8]) -> Option<Vec<&str>> {
    let values: Vec<&RawValue> = serde_json::from_slice(array).ok()?;
    let is_scalar = |token: &&str| !token.starts_with(['[', '{']);
    values.into_iter().map(|value| Some(value.get()).filter(is_scalar)).collect()
}

/// The JSON array of these tokens.
pub(crate) fn join_tokens<S: std::borrow::Borrow<str>>(tokens: &[S]) -> Result<Box<RawValue>> {
    RawValue::from_string(format!("[{}]", tokens.join(","))).map_err(|_| Error::DamagedCursor)
}
