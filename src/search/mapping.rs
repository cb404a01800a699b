//! What a server says of the indices behind a name, and of the fields that a sort names.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{
    Request,
    server_error::closed_message,
    transport::{Retry, Transport, parse_json},
};
use crate::{
    Scheme,
    key::SchemeRecord,
    paging::{Error, Result, USUAL_WINDOW},
};

pub(crate) const WHOLE_NUMBERS: [&str; 4] = ["byte", "short", "integer", "long"];

/// All that paging needs of an index's metadata. Whole mappings can be megabytes.
const METADATA_FILTER: &str = "*.mappings._meta,*.settings.index.max_result_window,\
    *.settings.index.sort,*.settings.index.uuid,*.settings.index.verified_before_close";

/// The indices behind a name, and the types of some of their fields.
#[derive(Clone, Debug)]
pub(crate) struct Mapping {
    /// The open indices.
    pub indices: Vec<String>,
    /// The recorded scheme, or else the default.
    pub scheme: Scheme,
    /// The most hits that every index gives in one reply.
    pub window: usize,
    /// Whether any index keeps its documents sorted. None if the account may not read settings.
    pub has_index_sort: Option<bool>,
    /// For each field, and each object on the way to it, the types that it has.
    fields: BTreeMap<String, BTreeMap<String, Capabilities>>,
}

/// The reply to `_field_caps`, which needs no more than the right to search.
#[derive(Deserialize)]
struct FieldCaps {
    indices: Vec<String>,
    fields: BTreeMap<String, BTreeMap<String, Capabilities>>,
}

#[derive(Clone, Debug, Deserialize)]
struct Capabilities {
    aggregatable: bool,
    #[serde(default)]
    searchable: bool,
}

impl Mapping {
    /// Reads the metadata, and the types of `fields` and of the key.
    pub async fn read(transport: &impl Transport, name: &str, fields: &[&str]) -> Result<Self> {
        let metadata = read_metadata(transport, name).await?;
        let indices = || metadata.iter().flat_map(BTreeMap::values);
        let settings = || indices().map(|index| &index["settings"]["index"]);
        // Paging compares keys and never computes them, so it can do without a readable record.
        let scheme = indices().find_map(|index| {
            let record = &index["mappings"]["_meta"][SchemeRecord::META_KEY];
            SchemeRecord::deserialize(record).ok()?.scheme().ok()
        });
        let scheme = scheme.unwrap_or_default();

        let fields = fields.iter().copied().chain(scheme.key_fields().iter().map(String::as_str));
        let names: String = fields.map(|field| format!("{field},{field}.keyword,")).collect();
        let request = Request::get(&[name, "_field_caps"]).parameter("fields", names + "_index");
        let caps = transport.exchange(&request, Retry::Transient, parse_json::<FieldCaps>).await;

        // A search of a pattern passes over closed indices in silence. Closing leaves this setting.
        let mut closed = Vec::new();
        for (index, body) in metadata.iter().flatten() {
            if body["settings"]["index"]["verified_before_close"] == "true"
                && is_closed(transport, index).await
            {
                closed.push(index.clone());
            }
        }
        if !closed.is_empty() {
            return Err(Error::Closed(closed_message(name, &closed)));
        }
        let caps = match caps {
            Ok(caps) if caps.indices.is_empty() => return Err(Error::NoSuchIndex(name.to_owned())),
            Ok(caps) => caps,
            Err(failure) if failure.status() == Some(404) => {
                let absent = failure.refusal.and_then(|refusal| refusal.index);
                return Err(Error::NoSuchIndex(absent.unwrap_or_else(|| name.to_owned())));
            }
            Err(failure) => return Err(failure.into()),
        };
        let window = |settings: &Value| settings["max_result_window"].as_str()?.parse().ok();
        let windows = settings().map(|settings| window(settings).unwrap_or(USUAL_WINDOW));
        Ok(Self {
            indices: caps.indices,
            scheme,
            window: windows.min().unwrap_or(USUAL_WINDOW).max(2),
            has_index_sort: metadata
                .as_ref()
                .map(|_| settings().any(|each| each.get("sort").is_some())),
            fields: caps.fields,
        })
    }

    /// The field's types, in the order of their names.
    pub fn types_of(&self, field: &str) -> Vec<&str> {
        self.fields.get(field).into_iter().flat_map(BTreeMap::keys).map(String::as_str).collect()
    }

    pub fn has_doc_values(&self, field: &str) -> bool {
        self.fields.get(field).is_some_and(|types| types.values().all(|each| each.aggregatable))
    }

    pub fn is_indexed(&self, field: &str) -> bool {
        self.fields.get(field).is_some_and(|types| types.values().all(|each| each.searchable))
    }

    /// The key's fields, as far as they are mapped so that they can be sorted on.
    pub fn key_fields(&self) -> &[String] {
        let can_hold_key = |field: &&String| {
            self.has_doc_values(field)
                && self.types_of(field).iter().all(|kind| WHOLE_NUMBERS.contains(kind))
        };
        let fields = self.scheme.key_fields();
        &fields[..fields.iter().take_while(can_hold_key).count()]
    }

    /// The innermost `nested` object that the field is in.
    pub fn nested_path<'a>(&self, field: &'a str) -> Option<&'a str> {
        let mut parents = field.rmatch_indices('.').map(|(dot, _)| &field[..dot]);
        parents.find(|parent| self.types_of(parent).contains(&"nested"))
    }
}

/// Each index's metadata by its name. None if the account may only search, or the name has none.
pub(super) async fn read_metadata(
    transport: &impl Transport,
    name: &str,
) -> Result<Option<BTreeMap<String, Value>>> {
    if name.is_empty() || name.starts_with('_') || name == "." || name == ".." {
        return Err(Error::NoSuchIndex(name.to_owned()));
    }
    let request = Request::get(&[name])
        .parameter("expand_wildcards", "open,closed")
        .parameter("filter_path", METADATA_FILTER);
    match transport.exchange(&request, Retry::Transient, parse_json::<BTreeMap<_, _>>).await {
        Ok(indices) => Ok(Some(indices).filter(|indices| !indices.is_empty())),
        Err(failure) if matches!(failure.status(), Some(400 | 403..=405)) => Ok(None),
        Err(failure) => Err(failure.into()),
    }
}

async fn is_closed(transport: &impl Transport, index: &str) -> bool {
    let request =
        Request::post(&[index, "_count"]).json(&serde_json::json!({"query": {"match_none": {}}}));
    let counted = transport.exchange(&request, Retry::Transient, |_| Ok(())).await;
    counted.is_err_and(|failure| failure.refusal.is_some_and(|refusal| refusal.is_closed_index()))
}
