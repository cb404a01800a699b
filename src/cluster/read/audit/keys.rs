//! How well one index is stamped.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Scheme,
    cluster::{
        IndexSource,
        index::{HitIdentity, Index, SchemeRecord, stamped_query},
        search::Hit,
    },
    paging::Result,
};

/// From each end of the key's range.
const SAMPLE: usize = 50;

const WRONG_IDS_NAMED: usize = 3;

/// The keys of one index, whatever the query.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct IndexKeys {
    /// The index's name.
    pub index: String,
    /// Its documents.
    pub documents: u64,
    /// Those that have every field of the key.
    pub stamped: u64,
    /// The type of each field of the key; none where it is not mapped.
    pub mapping: BTreeMap<String, Option<String>>,
    /// The scheme that keys were checked against, as the flags that give it.
    pub scheme: String,
    /// Whether the index records that scheme. If not, it is a guess.
    pub is_recorded: bool,
    /// The keys that were computed again.
    pub sampled: u64,
    /// Those of them that came out otherwise.
    pub wrong: u64,
    /// The first few of their `_id`s.
    pub wrong_ids: Vec<String>,
}

impl IndexKeys {
    pub(super) fn read(source: &IndexSource, index: &Index, id_fields: &[String]) -> Result<Self> {
        let recorded = index.record()?;
        let by_id = ["_id".to_owned()];
        let guess = || {
            SchemeRecord::new(&source.scheme, if id_fields.is_empty() { &by_id } else { id_fields })
        };
        let record = recorded.clone().unwrap_or_else(guess);
        // A hasher of the user's own is known here by name only.
        let known = record.scheme().ok();
        let fields = known.as_ref().unwrap_or(&source.scheme).key_fields();
        let stamped = stamped_query(fields);
        let is_sortable = |field: &String| {
            matches!(index.type_of(field), Some("long" | "integer"))
                && index.mappings.properties[field]["doc_values"] != false
        };
        let verdicts = match known.as_ref().filter(|_| fields.iter().all(is_sortable)) {
            Some(scheme) => sample(source, index, scheme, &record, &stamped)?,
            None => BTreeMap::new(),
        };
        let wrong =
            || verdicts.iter().filter(|(_, is_right)| !**is_right).map(|(id, _)| id.clone());
        let typed = |field: &String| (field.clone(), index.type_of(field).map(str::to_owned));
        Ok(Self {
            index: index.name.clone(),
            documents: source.client.count(&index.name, &json!({"match_all": {}}))?,
            stamped: source.client.count(&index.name, &stamped)?,
            mapping: fields.iter().map(typed).collect(),
            scheme: record.to_string(),
            is_recorded: recorded.is_some(),
            sampled: verdicts.len() as u64,
            wrong: wrong().count() as u64,
            wrong_ids: wrong().take(WRONG_IDS_NAMED).collect(),
        })
    }
}

/// Whether each of the lowest and the highest keys is right, by `_id`. Those are as good as random
/// if keys are hashes, and are where values of any other kind end up.
fn sample(
    source: &IndexSource,
    index: &Index,
    scheme: &Scheme,
    record: &SchemeRecord,
    stamped: &Value,
) -> Result<BTreeMap<String, bool>> {
    let identity = HitIdentity::new(scheme, &record.id)?;
    let verdict = |hit: &Hit<'_>| match identity.of(hit) {
        Ok(id) => Some((hit.id.to_string(), hit.sort == scheme.key(&id).values())),
        Err(_) => index.source_filter().is_none().then(|| (hit.id.to_string(), false)),
    };
    let mut verdicts = BTreeMap::new();
    for order in ["asc", "desc"] {
        let sort: Value = scheme.key_fields().iter().map(|field| json!({field: order})).collect();
        let size = SAMPLE.min(source.window);
        let body =
            json!({"size": size, "_source": !record.is_by_id(), "query": stamped, "sort": sort});
        verdicts.extend(source.client.search(&index.name, &body, |page| {
            Ok(page.hits().iter().filter_map(verdict).collect::<Vec<_>>())
        })?);
    }
    Ok(verdicts)
}
