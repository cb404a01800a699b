//! Keys that several documents of an index have.

use serde_json::{Value, json};

use super::{Backfill, BackfillPlan, report::EXAMPLES};
use crate::{
    Layout,
    cluster::{Error, Result, index::Index, search::search_request},
};

const KEYS_A_REQUEST: usize = 10_000;

impl Backfill<'_> {
    /// A pair that is made from `_id` repeats only under custom routing, because an `_id` is unique
    /// within its shard. Nothing keeps a field unique, and single keys can collide.
    fn keys_can_repeat(&self, plan: &BackfillPlan) -> Result<bool> {
        Ok(!plan.record.is_by_id()
            || self.scheme.layout() == Layout::Single
            || self.client.count(self.index, &json!({"exists": {"field": "_routing"}}))? > 0)
    }

    /// How many documents share a key within their index, and the `_id`s that share one.
    pub(super) fn find_duplicates(&self, plan: &BackfillPlan) -> Result<(u64, Vec<String>)> {
        if !self.keys_can_repeat(plan)? {
            return Ok((0, Vec::new()));
        }
        let fields = self.scheme.key_fields();
        let sources = fields
            .iter()
            .enumerate()
            .map(|(at, field)| json!({at.to_string(): {"terms": {"field": field}}}));
        let composite = json!({"size": KEYS_A_REQUEST, "sources": sources.collect::<Vec<_>>()});
        let (mut repeated, mut example) = (0, Vec::new());
        for index in &plan.target.indices {
            let mut body = json!({"size": 0, "aggs": {"keys": {"composite": composite}}});
            loop {
                let found = self.client.search(&index.name, &body, |page| {
                    Ok(page.aggregations::<serde_json::Value>().unwrap_or_default())
                })?;
                let keys = &found["keys"];
                let buckets = keys["buckets"].as_array().map_or(&[][..], Vec::as_slice);
                for bucket in buckets {
                    let Some(count @ 2..) = bucket["doc_count"].as_u64() else { continue };
                    repeated += count;
                    if example.is_empty() {
                        example = self.ids_with_key(index, &bucket["key"])?;
                    }
                }
                if buckets.len() < KEYS_A_REQUEST {
                    break;
                }
                let (after, next) =
                    (&mut body["aggs"]["keys"]["composite"]["after"], &keys["after_key"]);
                if next.is_null() || next == after {
                    let request = search_request(&index.name, &body).line();
                    return Err(Error::BadReply {
                        request,
                        reason: "its after_key does not advance".into(),
                    });
                }
                *after = next.clone();
            }
        }
        Ok((repeated, example))
    }

    fn ids_with_key(&self, index: &Index, key: &Value) -> Result<Vec<String>> {
        let query = json!({"term": {&self.scheme.key_fields()[0]: key["0"]}});
        let body = json!({"size": EXAMPLES.min(index.window()), "query": query, "_source": false});
        self.client.search(&index.name, &body, |page| {
            Ok(page.hits().iter().map(|hit| hit.id.to_string()).collect())
        })
    }
}
