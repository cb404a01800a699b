//! Checking id fields against the documents that an index already has.

use serde_json::{Value, json};

use super::{HitIdentity, SchemeRecord, Target};
use crate::{
    Scheme,
    cluster::{Client, Refusal, Result, search::Scroll},
    input::RecordError,
    search::reply::ReplyHit,
    text::quoted,
};

/// How many documents one request reads.
const SAMPLE: usize = 100;

/// How many documents are read in search of an id field. One that all of these lack is of no use.
const SEARCHED_FOR_ID: usize = 10_000;

/// Refuses a target that has documents, but none with one of the id fields.
///
/// A query cannot tell, so sources are read: a field can be in `_source` without being indexed, and
/// one such as `sku.keyword` is indexed without being in `_source`.
pub(in crate::cluster) fn check_id_fields(
    client: &Client,
    target: &Target,
    scheme: &Scheme,
    record: &SchemeRecord,
) -> Result<()> {
    let fields: Vec<_> = record.id.iter().filter(|&field| field != "_id").collect();
    if !fields.is_empty() {
        client.refresh_if_allowed(&target.name)?;
    }
    for field in fields {
        let identity = HitIdentity::new(scheme, std::slice::from_ref(field))?;
        let mut fields_seen = None;
        let mut has_field = |hit: &ReplyHit<'_>| match identity.of(hit) {
            Err(RecordError::MissingId { present, .. }) => {
                fields_seen.get_or_insert(present);
                false
            }
            _ => true,
        };
        let indexed = json!({"exists": {"field": field}});
        let is_found =
            any_match(client, target, &indexed, |hit| hides_fields(target, hit) || has_field(hit))?
                || any_match(client, target, &json!({"match_all": {}}), has_field)?;
        if let Some(present) = fields_seen.filter(|_| !is_found) {
            return Err(target.refuse(Refusal::NoIdField { field: field.clone(), present }));
        }
    }
    Ok(())
}

/// Whether one of the first matches passes the test.
fn any_match(
    client: &Client,
    target: &Target,
    query: &Value,
    mut test: impl FnMut(&ReplyHit<'_>) -> bool,
) -> Result<bool> {
    let body = json!({"size": target.window().min(SAMPLE), "query": query});
    let (mut scroll, mut read) = (Scroll::new(client, &target.name, body), 0);
    while read < SEARCHED_FOR_ID
        && let Some((reply, hits)) = scroll.next()?
    {
        if reply.search()?.hits().iter().any(&mut test) {
            return Ok(true);
        }
        read += hits;
    }
    Ok(false)
}

/// Refuses a target with a document whose `_id` is not the identity in its `id_fields`.
pub(in crate::cluster) fn check_document_ids(
    client: &Client,
    target: &Target,
    scheme: &Scheme,
    id_fields: &[String],
) -> Result<()> {
    if id_fields.iter().any(|field| field == "_id") {
        return Ok(());
    }
    let identity = HitIdentity::new(scheme, id_fields)?;
    let random = json!({"function_score": {"random_score": {"seed": 1, "field": "_seq_no"}}});
    // The limit keeps a huge index from being scored whole.
    let size = target.window().min(SAMPLE);
    let body = json!({"size": size, "query": random, "terminate_after": 100_000});
    client.search(&target.name, &body, |page| {
        for hit in page.hits() {
            let is_misnamed = match identity.of(hit) {
                Ok(id) => id != hit.id,
                Err(_) => !hides_fields(target, hit),
            };
            if is_misnamed {
                let fields: Vec<_> = id_fields.iter().map(|field| quoted(field)).collect();
                let (id, fields) = (hit.id.to_string(), fields.join(" and "));
                return Err(target.refuse(Refusal::NamedOtherwise { id, fields }));
            }
        }
        Ok(())
    })
}

/// Whether the hit's index keeps fields out of `_source`, so that a missing id proves nothing.
fn hides_fields(target: &Target, hit: &ReplyHit<'_>) -> bool {
    target.index(&hit.index).is_some_and(|index| index.source_filter().is_some())
}
