//! Checking a scheme against documents, because the record of it is only a hint.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{SchemeRecord, Target};
use crate::{
    Scheme,
    cluster::{
        Client, Error, Refusal, Result,
        search::{Hit, Page, Scroll},
    },
    input::{DocumentReader, RecordError},
    key::composite_identity,
    text::quoted,
};

const SAMPLE: usize = 50;

/// How many documents are read in search of an id field. One that all of these lack is of no use.
const SEARCHED_FOR_ID: usize = 10_000;

/// Finds the identity of a document that is in an index.
pub(in crate::cluster) struct HitIdentity {
    /// For each id field; none for `_id`.
    readers: Vec<Option<DocumentReader>>,
}

impl HitIdentity {
    pub fn new(scheme: &Scheme, id_fields: &[String]) -> Result<Self> {
        let reader = |field: &String| {
            let one =
                Scheme::builder().id(field).field(&scheme.key_fields()[0]).layout(scheme.layout());
            let one = one.build().map_err(|error| Error::Settings(error.to_string()))?;
            Ok((field != "_id").then(|| DocumentReader::new(&one)))
        };
        Ok(Self { readers: id_fields.iter().map(reader).collect::<Result<_>>()? })
    }

    pub fn of<'a>(&self, hit: &'a Hit<'_>) -> Result<Cow<'a, str>, RecordError> {
        let source = hit.source().unwrap_or("{}").as_bytes();
        let part = |reader: &Option<DocumentReader>| match reader {
            None => Ok(Cow::from(&*hit.id)),
            Some(reader) => {
                Ok(reader.read(source)?.identity(&mut String::new())?.to_owned().into())
            }
        };
        match &self.readers[..] {
            [only] => part(only),
            all => {
                Ok(composite_identity(&all.iter().map(part).collect::<Result<Vec<_>, _>>()?).into())
            }
        }
    }
}

/// Refuses a target that has documents, but none with one of the id fields.
///
/// Only sources can tell: a field may be stored and not indexed, or like `sku.keyword` the reverse.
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
        let mut has_field = |hit: &Hit<'_>| match identity.of(hit) {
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
    mut test: impl FnMut(&Hit<'_>) -> bool,
) -> Result<bool> {
    let body = json!({"size": target.window().min(2 * SAMPLE), "query": query});
    let (mut scroll, mut read) = (Scroll::new(client, &target.name, body), 0);
    while read < SEARCHED_FOR_ID
        && let Some((reply, hits)) = scroll.next()?
    {
        if Page::of(&reply)?.hits().iter().any(&mut test) {
            return Ok(true);
        }
        read += hits;
    }
    Ok(false)
}

/// Refuses a target whose keys `record` does not explain.
///
/// The sample is the lowest and the highest keys: as good as random if they are hashes, and where
/// values of any other kind end up.
pub(in crate::cluster) fn check_keys(
    client: &Client,
    target: &Target,
    scheme: &Scheme,
    record: &SchemeRecord,
) -> Result<()> {
    client.refresh_if_allowed(&target.name)?;
    let identity = HitIdentity::new(scheme, &record.id)?;
    let (mut right, mut wrong) = (0, Vec::new());
    for order in ["asc", "desc"] {
        let options = json!({"order": order, "missing": "_last", "unmapped_type": "long"});
        let body = json!({
            "size": SAMPLE,
            "_source": !record.is_by_id(),
            "query": {"exists": {"field": scheme.key_fields()[0]}},
            "sort": {&scheme.key_fields()[0]: options},
        });
        let verdicts = client.search(&target.name, &body, |page| {
            let verdict = |hit: &Hit<'_>| match identity.of(hit) {
                Ok(id) => Some((hit.id.to_string(), hit.sort == [scheme.key(&id).first()])),
                Err(_) if hides_fields(target, hit) => None,
                Err(_) => Some((hit.id.to_string(), false)),
            };
            Ok(page.hits().iter().filter_map(verdict).collect::<Vec<_>>())
        })?;
        for (id, is_right) in verdicts {
            if is_right { right += 1 } else { wrong.push(id) }
        }
    }
    // A key stays when its id field is edited, so a few stale ones do not disprove the record.
    let are_stale = !record.is_by_id() && wrong.len() <= right && target.record()?.is_some();
    match wrong.into_iter().next().filter(|_| !are_stale) {
        Some(id) => {
            Err(target.refuse(Refusal::StampedOtherwise { id, scheme: record.to_string() }))
        }
        None => Ok(()),
    }
}

/// Refuses a target with a document whose `_id` is not the identity in its `id_fields`.
pub(in crate::cluster) fn check_names(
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
    let body = json!({"size": 2 * SAMPLE, "query": random, "terminate_after": 100_000});
    client.search(&target.name, &body, |page| {
        let is_misnamed =
            |hit: &&Hit<'_>| identity.of(hit).map_or(!hides_fields(target, hit), |id| id != hit.id);
        page.hits().iter().find(is_misnamed).map_or(Ok(()), |hit| {
            let fields =
                id_fields.iter().map(|field| quoted(field)).collect::<Vec<_>>().join(" and ");
            Err(target.refuse(Refusal::NamedOtherwise { id: hit.id.to_string(), fields }))
        })
    })
}

fn hides_fields(target: &Target, hit: &Hit<'_>) -> bool {
    target.index(&hit.index).is_some_and(|index| index.source_filter().is_some())
}
