//! How well one index is stamped.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::json;

use crate::{
    cluster::{
        IndexSource,
        index::{Index, SchemeRecord, sample_keys, stamped_query},
    },
    paging::Result,
};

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
            SchemeRecord::new(
                &source.plan.mapping.scheme,
                if id_fields.is_empty() { &by_id } else { id_fields },
            )
        };
        let record = recorded.clone().unwrap_or_else(guess);
        // A hasher of the user's own is known here by name only.
        let known = record.scheme().ok();
        let fields = known.as_ref().unwrap_or(&source.plan.mapping.scheme).key_fields();
        let stamped = stamped_query(fields);
        let is_sortable = |field: &String| {
            matches!(index.type_of(field), Some("long" | "integer"))
                && index.mappings.properties[field]["doc_values"] != false
        };
        let mut sample = match &known {
            Some(scheme) if fields.iter().all(is_sortable) => {
                let indices = std::slice::from_ref(index);
                sample_keys(&source.client, &index.name, indices, scheme, &record, &stamped)?
            }
            _ => Default::default(),
        };
        let wrong = sample.wrong.len();
        sample.wrong.truncate(WRONG_IDS_NAMED);
        let typed = |field: &String| (field.clone(), index.type_of(field).map(str::to_owned));
        Ok(Self {
            index: index.name.clone(),
            documents: source.client.count(&index.name, &json!({"match_all": {}}))?,
            stamped: source.client.count(&index.name, &stamped)?,
            mapping: fields.iter().map(typed).collect(),
            scheme: record.to_flags(),
            is_recorded: recorded.is_some(),
            sampled: (sample.right + wrong) as u64,
            wrong: wrong as u64,
            wrong_ids: sample.wrong,
        })
    }
}
