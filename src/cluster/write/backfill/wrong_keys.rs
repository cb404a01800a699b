//! Checking every stored key against the id of its document.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Backfill, BackfillEvent, Observer};
use crate::{
    Scheme,
    cluster::{
        Error, Result,
        index::{HitIdentity, SchemeRecord, Target},
        search::Scroll,
    },
    json,
    search::reply::ReplyHit,
};

/// The documents whose keys are wrong.
#[derive(Default)]
pub(super) struct WrongKeys {
    pub count: u64,
    /// The indices that hold them.
    pub indices: BTreeSet<String>,
    /// Their `_id`s, but no more than one search can name.
    ids: Vec<String>,
}

impl WrongKeys {
    /// A query that matches all of them, and possibly documents with right keys too.
    pub fn query(&self, scheme: &Scheme) -> Value {
        if self.ids.len() as u64 == self.count {
            json!({"bool": {"filter": [has_some_key(scheme), {"ids": {"values": self.ids}}]}})
        } else {
            has_some_key(scheme)
        }
    }
}

impl Backfill<'_> {
    pub(super) fn find_wrong_keys(
        &self,
        target: &Target,
        record: &SchemeRecord,
        observer: &Observer<'_>,
    ) -> Result<WrongKeys> {
        let mut backoff = self.client.backoff();
        loop {
            match self.check_every_key(target, record, observer) {
                // A scroll cannot repeat a page, so one that has missed any starts again.
                Err(error @ Error::Partial { .. }) => backoff.wait_after(error)?,
                result => return result,
            }
        }
    }

    /// Reads only the id fields and the key of each document.
    fn check_every_key(
        &self,
        target: &Target,
        record: &SchemeRecord,
        observer: &Observer<'_>,
    ) -> Result<WrongKeys> {
        let identity = HitIdentity::new(&self.scheme, &record.id)?;
        let window = target.window();
        let body = json!({
            "size": self.batching.documents.min(window),
            "query": has_some_key(&self.scheme),
            "_source": ([&record.id, self.scheme.key_fields()].concat()),
            "track_total_hits": true,
        });
        let mut scroll = Scroll::new(self.client, self.index, body);
        let (mut wrong, mut checked, mut total) = (WrongKeys::default(), 0, 0);
        while let Some((reply, hits)) = scroll.next()? {
            let page = reply.search()?;
            if checked == 0 {
                total = page.total().map_err(|error| reply.fault(error))?;
                observer(BackfillEvent::Checking { keys: total });
            }
            for hit in page.hits() {
                if has_wrong_key(&self.scheme, &identity, hit) {
                    wrong.count += 1;
                    wrong.indices.insert(hit.index.to_string());
                    if wrong.ids.len() < window {
                        wrong.ids.push(hit.id.to_string());
                    }
                }
            }
            checked += hits as u64;
            observer(BackfillEvent::Advanced(hits as u64));
        }
        if checked == total && (checked > 0 || self.count_keys()? == 0) {
            return Ok(wrong);
        }
        let reason = format!("a page was lost, and only {checked} keys were checked");
        Err(Error::Partial { request: "the check of every key".to_owned(), reason })
    }

    fn count_keys(&self) -> Result<u64> {
        self.client.count(self.index, &has_some_key(&self.scheme))
    }
}

fn has_some_key(scheme: &Scheme) -> Value {
    let present = scheme.key_fields().iter().map(|field| json!({"exists": {"field": field}}));
    json!({"bool": {"should": present.collect::<Value>()}})
}

/// For a document that has a key. Without a usable id, no key can be right.
pub(super) fn has_wrong_key(scheme: &Scheme, identity: &HitIdentity, hit: &ReplyHit<'_>) -> bool {
    match (hit.source(), identity.of(hit)) {
        (Some(source), Ok(identity)) => other_value(scheme, source, &identity).is_some(),
        _ => true,
    }
}

/// A field of the key that holds something other than its part of the key, and what that is.
pub(super) fn other_value<'a>(
    scheme: &'a Scheme,
    source: &'a str,
    identity: &str,
) -> Option<(&'a str, &'a str)> {
    for (field, wanted) in scheme.key_fields().iter().zip(scheme.key(identity).values()) {
        let Some(range) = json::member(source.as_bytes(), 0, field) else { continue };
        let found = &source[range];
        if found != "null" && found.parse() != Ok(*wanted) {
            return Some((field, found));
        }
    }
    None
}
