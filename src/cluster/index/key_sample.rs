//! Checking a sample of the stored keys, because the record of a scheme is only a claim.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{HitIdentity, Index, SchemeRecord, Target};
use crate::{
    Scheme,
    cluster::{Client, Refusal, Result},
    paging::source::USUAL_WINDOW,
    search::reply::ReplyHit,
};

/// How many keys are taken from each end of the key's range.
const FROM_EACH_END: usize = 50;

/// The sort value for a pair's second field where it is absent. No half of a pair is negative.
const ABSENT: i64 = -1;

/// What computing some keys again has shown.
#[derive(Default)]
pub(in crate::cluster) struct KeySample {
    /// How many keys were right.
    pub right: usize,
    /// The `_id`s of the documents with a wrong key.
    pub wrong: Vec<String>,
}

/// Computes again the lowest and the highest keys among the matches of `query` in `indices`, which
/// `name` stands for.
///
/// If the keys are hashes, those are as good as a random sample. If the field holds values of any
/// other kind, such as counters, the ends of the range are where they show.
pub(in crate::cluster) fn sample_keys(
    client: &Client,
    name: &str,
    indices: &[Index],
    scheme: &Scheme,
    record: &SchemeRecord,
    query: &Value,
) -> Result<KeySample> {
    let identity = HitIdentity::new(scheme, &record.id)?;
    let hides_fields = |hit: &ReplyHit<'_>| {
        indices.iter().any(|index| index.name == hit.index && index.source_filter().is_some())
    };
    let verdict = |hit: &ReplyHit<'_>| {
        let is_right = match identity.of(hit) {
            Ok(id) => {
                let stored =
                    hit.sort.and_then(|sort| serde_json::from_str::<Vec<Value>>(sort.get()).ok());
                agrees(&stored.unwrap_or_default(), scheme.key(&id).values())
            }
            Err(_) if hides_fields(hit) => return None,
            Err(_) => false,
        };
        Some(((hit.id.to_string(), hit.index.to_string()), is_right))
    };
    let window = indices.iter().map(Index::window).min().unwrap_or(USUAL_WINDOW);
    let needs_source = !record.is_by_id();

    // In a small index the two ends overlap, and the map counts each document once.
    let mut verdicts = BTreeMap::new();
    for order in ["asc", "desc"] {
        let options = json!({"order": order, "missing": ABSENT, "unmapped_type": "long"});
        let sort: Value = scheme.key_fields().iter().map(|field| json!({field: options})).collect();
        let size = FROM_EACH_END.min(window);
        let body = json!({"size": size, "_source": needs_source, "query": query, "sort": sort});
        verdicts.extend(client.search(name, &body, |page| {
            Ok(page.hits().iter().filter_map(verdict).collect::<Vec<_>>())
        })?);
    }
    let mut sample = KeySample::default();
    for ((id, _), is_right) in verdicts {
        if is_right {
            sample.right += 1;
        } else {
            sample.wrong.push(id);
        }
    }
    Ok(sample)
}

/// A pair that lacks its second field is incomplete, and a backfill completes it. It is not wrong.
fn agrees(stored: &[Value], key: &[i64]) -> bool {
    match (stored, key) {
        ([first, second], [wanted, _]) if second == ABSENT => first == wanted,
        _ => stored == key,
    }
}

/// Refuses a target whose keys `record` does not explain.
pub(in crate::cluster) fn check_keys(
    client: &Client,
    target: &Target,
    scheme: &Scheme,
    record: &SchemeRecord,
) -> Result<()> {
    client.refresh_if_allowed(&target.name)?;
    let has_key = json!({"exists": {"field": scheme.key_fields()[0]}});
    let sample = sample_keys(client, &target.name, &target.indices, scheme, record, &has_key)?;
    // A partial update can edit an id field and leave its key, so a few wrong keys do not disprove
    // a recorded scheme.
    let are_stale =
        !record.is_by_id() && sample.wrong.len() <= sample.right && target.record()?.is_some();
    match sample.wrong.into_iter().next() {
        Some(id) if !are_stale => {
            Err(target.refuse(Refusal::StampedOtherwise { id, scheme: record.to_string() }))
        }
        _ => Ok(()),
    }
}
