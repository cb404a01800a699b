//! The requests that count, add up and list the documents in ranges of the key.

use std::ops::Range;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{IndexSide, OwnedHit, whole_answer};
use crate::{
    cluster::{index::Index, read::source::cluster_error},
    diff::source::{Document, KeyRanges, RangeSum, Sample},
    export::{Error, Result},
    key::PART_BITS,
    paging,
    search::{
        object::JsonObject,
        reply::SearchReply,
        transport::{Retry, Transport, block_on},
    },
};

const ALL_KEYS: Range<u64> = 0..1 << PART_BITS;

/// A server may allow longer lists, but their replies would take much memory.
const LONGEST_LIST: usize = 10_000;

/// How many of the latest writes are taken from a shard, and from how many shards.
const LATEST_IN_A_SHARD: usize = 32;
const MOST_SAMPLED_SHARDS: usize = 32;

#[derive(Deserialize)]
struct Aggregations {
    ranges: Histogram,
}

#[derive(Deserialize)]
struct Histogram {
    buckets: Vec<Bucket>,
}

#[derive(Deserialize)]
struct Bucket {
    key: f64,
    doc_count: u64,
    sum: Sum,
}

#[derive(Deserialize)]
struct Sum {
    value: f64,
}

impl KeyRanges for IndexSide<'_> {
    fn count_stamped(&self) -> Result<u64> {
        let keys = self.key_fields()?.map(|field| range_query(field, &ALL_KEYS));
        self.refresh()?;
        let unstamped =
            self.source.filtered(json!({"bool": {"must_not": {"bool": {"filter": keys}}}}));
        if unstamped.count_in(None).map_err(refusal_as_obstacle)? > 0 {
            return Err(obstacle("has documents without a key"));
        }
        Ok(self.source.count_in(None)?)
    }

    fn sums(&self, keys: Range<u64>, width: u64) -> Result<Vec<RangeSum>> {
        let [first, second] = self.key_fields()?;
        // A key is below 2^52 and the width is a power of two, so a double holds each edge exactly.
        let histogram = json!({"field": first, "interval": width, "min_doc_count": 1});
        let ranges = json!({"histogram": histogram, "aggs": {"sum": {"sum": {"field": second}}}});
        let body = self.source.plan.count_body().filtered(range_query(first, &keys));
        let read =
            |reply: SearchReply<'_>| Ok((reply.total()?, reply.aggregations::<Aggregations>()?));
        let asked = self.source.ask(body.with("aggs", json!({"ranges": ranges})), None, read);
        let (total, aggregations) = asked.map_err(refusal_as_obstacle)?;

        let mut sums = vec![RangeSum::default(); ((keys.end - keys.start) / width) as usize];
        let mut counted = 0;
        for bucket in aggregations.ranges.buckets {
            // The last digit of a number may be lost as it is read, which rounding makes good.
            let number = ((bucket.key - keys.start as f64) / width as f64).round();
            let sum = sums.get_mut(number as usize).filter(|_| number >= 0.0);
            let sum = sum.ok_or_else(|| obstacle("has documents with several keys"))?;
            *sum = RangeSum { documents: bucket.doc_count, sum: bucket.sum.value };
            counted += bucket.doc_count;
        }
        if counted != total {
            return Err(obstacle("has documents with several keys, or with a _doc_count"));
        }
        Ok(sums)
    }

    fn longest_list(&self) -> u64 {
        self.source.window().min(LONGEST_LIST) as u64
    }

    fn list(
        &self,
        sample: Sample<'_>,
        id_fields: &[String],
        visit: &mut dyn FnMut(&Document<'_>, &[i64]),
    ) -> Result<()> {
        let key_fields = self.key_fields()?;
        let mut body = self.source.plan.hits_body(false).with("docvalue_fields", key_fields);
        if !id_fields.is_empty() {
            body.set("_source", id_fields);
        }
        let hits = match sample {
            Sample::Ranges(ranges) => self.hits_in(ranges, body)?,
            Sample::Latest => self.latest_hits(body)?,
        };
        for hit in hits {
            let values = key_fields.iter().filter_map(|&field| hit.fields[field].as_array());
            let key: Vec<_> = values.flatten().filter_map(Value::as_i64).collect();
            visit(&hit.document(), &key);
        }
        Ok(())
    }
}

impl IndexSide<'_> {
    fn key_fields(&self) -> Result<[&str; 2]> {
        match self.source.plan.mapping.key_fields() {
            [first, second] => Ok([first, second]),
            _ => Err(obstacle("is not stamped")),
        }
    }

    fn hits_in(&self, ranges: &[Range<u64>], body: JsonObject) -> Result<Vec<OwnedHit>> {
        let [first, _] = self.key_fields()?;
        let clauses: Vec<_> = ranges.iter().map(|range| range_query(first, range)).collect();
        let body = body.filtered(json!({"bool": {"should": clauses, "minimum_should_match": 1}}));
        let body = whole_answer(body, self.longest_list() as usize);
        let read = |reply: SearchReply<'_>| Ok((reply.total()?, OwnedHit::all_in(&reply)));
        let (total, hits) = self.source.ask(body, None, read).map_err(refusal_as_obstacle)?;
        if total != hits.len() as u64 {
            return Err(obstacle("has more documents in a range of the key than one reply holds"));
        }
        Ok(hits)
    }

    /// Each shard numbers its own writes, so each is asked by itself.
    fn latest_hits(&self, body: JsonObject) -> Result<Vec<OwnedHit>> {
        let body = body
            .with("size", LATEST_IN_A_SHARD.min(self.source.window()))
            .with("sort", json!([{"_seq_no": "desc"}]))
            .with("track_total_hits", false);
        let shards = self.target.iter().flat_map(|target| &target.indices).map(Index::shards).max();
        let mut hits = Vec::new();
        for shard in 0..shards.unwrap_or(1).min(MOST_SAMPLED_SHARDS) {
            let request = self.source.plan.request(body.clone(), None);
            let request = request.parameter("preference", format!("_shards:{shard}"));
            let read = |reply: &[u8]| Ok(OwnedHit::all_in(&SearchReply::parse(reply)?));
            match block_on(self.source.client.exchange(&request, Retry::Transient, read)) {
                // Some kinds of index have no sequence numbers.
                Err(failure) if failure.status() == Some(400) => break,
                latest => hits.extend(latest.map_err(paging::Error::from)?),
            }
        }
        Ok(hits)
    }
}

fn range_query(field: &str, range: &Range<u64>) -> Value {
    json!({"range": {field: {"gte": range.start, "lt": range.end}}})
}

fn obstacle(reason: &str) -> Error {
    Error::Unsupported(reason.to_owned())
}

/// A server that will not do one of these searches may still give its ids.
fn refusal_as_obstacle(error: paging::Error) -> Error {
    match cluster_error(&error) {
        Some(refusal)
            if refusal.status() == Some(400) || refusal.to_string().contains("buckets") =>
        {
            obstacle(&format!("cannot add up its keys ({refusal})"))
        }
        _ => error.into(),
    }
}
