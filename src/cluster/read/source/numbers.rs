//! What numbered pages and totals need of an index.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{IndexSource, status_of};
use crate::{
    cluster::Request,
    key::PART_BITS,
    paging::{KeySlices, Result, Revision, TieOrder, Total},
    search::reply::SearchReply,
};

/// A sum of keys is rounded to this, because its last digits depend on the order of the segments.
const KEY_SUM_STEP: f64 = (1u64 << 36) as f64;

impl IndexSource {
    /// Two points in time may order ties differently, so without a key the script orders them.
    pub(super) fn numbering_context(&self) -> Result<Option<Vec<u8>>> {
        if self.search.unstable_field().is_some() || self.search.tie_order.point_in_time().is_some()
        {
            return Ok(None);
        }
        let has_fields = self.search.tie_order == TieOrder::Fields && self.has_lasting_order()?;
        Ok(Some(self.start(if has_fields { TieOrder::Fields } else { TieOrder::Identity }).context))
    }

    /// Every write gives its document a higher sequence number, so it changes their sum. The keys
    /// tell a deletion in one shard from an addition with the same number in another, and the
    /// indices' ids tell a reload from the original.
    ///
    /// The server's request cache keeps the sums until a shard changes.
    pub(super) fn current_revision(&self) -> Result<Option<Revision>> {
        let mut aggregations = json!({"writes": {"sum": {"field": "_seq_no"}}});
        if let Some(key) = self.sampling_key() {
            aggregations["keys"] = json!({"sum": {"field": key}});
        }
        let body = json!({"size": 0, "track_total_hits": true, "query": self.search.query_clause(), "aggs": aggregations});
        let read = |reply: SearchReply<'_>| Ok((reply.total()?, reply.aggregations::<Value>()?));
        let (documents, sums) = match self.ask(body, None, read) {
            // Some kinds of index have no sequence numbers.
            Err(error) if status_of(&error) == Some(400) => return Ok(None),
            result => result?,
        };
        let sum = |name: &str| sums[name]["value"].as_f64().unwrap_or_default();
        let numbers = [documents, sum("writes") as u64, (sum("keys") / KEY_SUM_STEP) as u64];
        let index_ids = self.index_ids()?;
        let parts = numbers.iter().map(u64::to_string).chain(index_ids.iter().flatten().cloned());
        let mut revision = Revision::of(parts);
        revision.sees_every_write = index_ids.is_some() && sum("keys") > 0.0;
        revision.documents = Some(documents);
        Ok(Some(revision))
    }

    /// In the order of the indices' names. None where the account may not read settings.
    fn index_ids(&self) -> Result<Option<Vec<String>>> {
        if self.target.is_none() {
            return Ok(None);
        }
        let request = Request::get(&[&self.search.name, "_settings", "index.uuid"]);
        let indices: std::collections::BTreeMap<String, Value> = match self.client.send(&request) {
            Err(error) if matches!(error.status(), Some(400..=405)) => return Ok(None),
            reply => reply?.json()?,
        };
        let id = |index: &Value| Some(index["settings"]["index"]["uuid"].as_str()?.to_owned());
        Ok(indices.values().map(id).collect::<Option<Vec<_>>>().filter(|ids| !ids.is_empty()))
    }

    pub(super) fn capped_count(&self, cap: u64) -> Result<Total> {
        // The server takes a 32-bit limit.
        let Ok(limit) = i32::try_from(cap.saturating_add(1)) else {
            return Ok(Total::Exact { value: self.count_in(None)? });
        };
        let body =
            json!({"size": 0, "track_total_hits": limit, "query": self.search.query_clause()});
        self.ask(body, None, |reply| {
            Ok(match reply.total() {
                Ok(value) => Total::Exact { value },
                Err(_) if reply.total_is_lower_bound() => Total::AtLeast { value: cap + 1 },
                Err(error) => return Err(error),
            })
        })
    }

    /// The key's first field, if it has the 52 uniform bits that slices assume.
    fn sampling_key(&self) -> Option<&str> {
        self.key_field().filter(|_| self.scheme.key_bits() >= PART_BITS)
    }

    pub(super) fn slice_counts(&self, slices: KeySlices) -> Result<Option<Vec<u64>>> {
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
        let query = self.search.query.to_string();
        let key = self.sampling_key().filter(|key| !query.contains(key));
        let Some(key) = key else { return Ok(None) };
        if !self.is_stamped()? {
            return Ok(None);
        }
        let starts = (0..slices.count).map(|slice| slices.start + slice * slices.width);
        let ranges: Vec<_> =
            starts.map(|from| json!({"from": from, "to": from + slices.width})).collect();
        let in_slices = json!({"range": {key: {"gte": slices.start, "lt": slices.end()}}});
        let body = json!({
            "size": 0,
            "track_total_hits": true,
            "query": {"bool": {"filter": [in_slices, self.search.query.as_json()]}},
            "aggs": {"slices": {"range": {"field": key, "ranges": ranges}}},
        });
        self.ask(body, None, |reply| {
            let buckets = reply.aggregations::<Aggregations>()?.slices.buckets;
            let counts: Vec<_> = buckets.iter().map(|bucket| bucket.doc_count).collect();
            // They differ where a document has several keys, or a `_doc_count` of its own.
            let is_fair = counts.len() as u64 == slices.count
                && counts.iter().sum::<u64>() == reply.total()?;
            Ok(is_fair.then_some(counts))
        })
    }
}
