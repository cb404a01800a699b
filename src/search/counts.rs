//! Counting the matches, and the other questions that need no hits.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    TieOrder, context::Context, mapping::read_metadata, plan::Plan, reply::SearchReply,
    transport::Transport,
};
use crate::{
    key::PART_BITS,
    paging::{KeySlices, Result, Revision, Total},
};

/// A sum of keys is rounded to this, because its last digits depend on the order of the segments.
const KEY_SUM_STEP: f64 = (1u64 << 36) as f64;

impl Plan {
    /// The number of matches in the index, or in the point in time with this id.
    pub async fn count(
        &self,
        transport: &impl Transport,
        point_in_time: Option<&str>,
    ) -> Result<u64> {
        Ok(self.ask(transport, self.count_body(), point_in_time, |reply| reply.total()).await?)
    }

    /// The number of matches, as a walk with this context sees them.
    pub async fn count_for(&self, transport: &impl Transport, context: &[u8]) -> Result<u64> {
        if context.is_empty() {
            return self.count(transport, None).await;
        }
        self.count(transport, Context::from_bytes(context)?.point_in_time()).await
    }

    /// Whether a walk with this context has the same matches from start to end.
    pub fn is_snapshot(&self, context: &[u8]) -> bool {
        Context::from_bytes(context).is_ok_and(|context| context.point_in_time().is_some())
            && !self.search.reads_clock()
    }

    /// Whether the key is mapped, and every match has one now.
    pub async fn is_stamped(&self, transport: &impl Transport) -> Result<bool> {
        let Some(key) = self.key_field() else { return Ok(false) };
        let unstamped = json!({"bool": {"must_not": [{"exists": {"field": key}}]}});
        let mut body = self.count_body().filtered(unstamped).with("terminate_after", 1);
        // A match that scores too low could be the one that ends the search.
        body.remove("min_score");
        Ok(self.ask(transport, body, None, |reply| reply.total()).await? == 0)
    }

    /// Two points in time may order ties differently, so without a key the script orders them.
    pub async fn lasting_context(&self, transport: &impl Transport) -> Result<Option<Vec<u8>>> {
        let order = match self.search.tie_order {
            _ if self.search.unstable_clause().is_some() => return Ok(None),
            TieOrder::ShardDoc(_) | TieOrder::Doc(_) => return Ok(None),
            TieOrder::Fields if self.has_tiebreaker(transport).await? => TieOrder::Fields,
            _ => TieOrder::Identity,
        };
        Ok(Some(self.context_for(order).to_bytes()))
    }

    /// Every write gives its document a higher sequence number, so it changes their sum. The keys
    /// tell a deletion in one shard from an addition with the same number in another, and the
    /// indices' ids tell a reload from the original.
    ///
    /// The server's request cache keeps the sums until a shard changes.
    pub async fn revision(&self, transport: &impl Transport) -> Result<Option<Revision>> {
        let mut aggregations = json!({"writes": {"sum": {"field": "_seq_no"}}});
        if let Some(key) = self.sampling_key() {
            aggregations["keys"] = json!({"sum": {"field": key}});
        }
        let body = self.count_body().with("aggs", aggregations);
        let read = |reply: SearchReply<'_>| Ok((reply.total()?, reply.aggregations::<Value>()?));
        let (documents, sums) = match self.ask(transport, body, None, read).await {
            // Some kinds of index have no sequence numbers.
            Err(failure) if failure.status() == Some(400) => return Ok(None),
            result => result?,
        };
        let sum = |name: &str| sums[name]["value"].as_f64().unwrap_or_default();
        let numbers = [documents, sum("writes") as u64, (sum("keys") / KEY_SUM_STEP) as u64];
        let index_ids = self.index_ids(transport).await?;
        let parts = numbers.iter().map(u64::to_string).chain(index_ids.iter().flatten().cloned());
        let mut revision = Revision::of(parts);
        revision.sees_every_write = index_ids.is_some() && sum("keys") > 0.0;
        revision.documents = Some(documents);
        Ok(Some(revision))
    }

    /// In the order of the indices' names. None where the account may not read settings.
    async fn index_ids(&self, transport: &impl Transport) -> Result<Option<Vec<String>>> {
        if self.mapping.has_index_sort.is_none() {
            return Ok(None);
        }
        let id = |index: &Value| Some(index["settings"]["index"]["uuid"].as_str()?.to_owned());
        let indices = read_metadata(transport, &self.search.name).await?;
        Ok(indices.and_then(|indices| indices.values().map(id).collect()))
    }

    pub async fn count_up_to(&self, transport: &impl Transport, cap: u64) -> Result<Total> {
        // The server takes a 32-bit limit.
        let Ok(limit) = i32::try_from(cap.saturating_add(1)) else {
            return Ok(Total::Exact { value: self.count(transport, None).await? });
        };
        let read = |reply: SearchReply<'_>| {
            if reply.total_is_lower_bound() {
                Ok(Total::AtLeast { value: cap + 1 })
            } else {
                Ok(Total::Exact { value: reply.total()? })
            }
        };
        Ok(self
            .ask(transport, self.count_body().with("track_total_hits", limit), None, read)
            .await?)
    }

    /// The key's first field, if it has the 52 uniform bits that slices assume and ends the sort.
    fn sampling_key(&self) -> Option<&str> {
        let is_uniform = self.mapping.scheme.key_bits() >= PART_BITS;
        self.key_field().filter(|_| is_uniform && self.search.tiebreaker.is_none())
    }

    pub async fn count_slices(
        &self,
        transport: &impl Transport,
        slices: KeySlices,
    ) -> Result<Option<Vec<u64>>> {
        #[derive(Deserialize)]
        struct Aggregations {
            slices: Buckets,
        }
        #[derive(Deserialize)]
        struct Buckets {
            buckets: Vec<Bucket>,
        }
        #[derive(Deserialize)]
        struct Bucket {
            doc_count: u64,
        }

        // A query on the key itself matches some slices more than others.
        let body = self.count_body();
        let Some(key) = self.sampling_key().filter(|key| !body.to_string().contains(key)) else {
            return Ok(None);
        };
        if !self.is_stamped(transport).await? {
            return Ok(None);
        }
        let starts = (0..slices.count).map(|slice| slices.start + slice * slices.width);
        let ranges: Vec<_> =
            starts.map(|from| json!({"from": from, "to": from + slices.width})).collect();
        let body = body
            .filtered(json!({"range": {key: {"gte": slices.start, "lt": slices.end()}}}))
            .with("aggs", json!({"slices": {"range": {"field": key, "ranges": ranges}}}));
        let read = |reply: SearchReply<'_>| {
            let buckets = reply.aggregations::<Aggregations>()?.slices.buckets;
            let counts: Vec<_> = buckets.iter().map(|bucket| bucket.doc_count).collect();
            // They differ where a document has several keys, or a `_doc_count` of its own.
            let is_fair = counts.len() as u64 == slices.count
                && counts.iter().sum::<u64>() == reply.total()?;
            Ok(is_fair.then_some(counts))
        };
        Ok(self.ask(transport, body, None, read).await?)
    }
}
