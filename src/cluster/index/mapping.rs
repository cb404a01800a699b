//! The mapping of the key's fields.

use serde_json::{Map, Value, json};

use super::{Index, RawObject, SchemeRecord, Target, raw, wildcard_matches};
use crate::{
    Scheme,
    cluster::{Client, Refusal, Request, Result},
};

/// The mapping of the key's fields.
///
/// The first is searched by range, and some index modes index no number unless told to. The second
/// only breaks ties in the first, so it needs doc values and no index.
pub(in crate::cluster) fn key_properties(scheme: &Scheme) -> Map<String, Value> {
    let mappings =
        [json!({"type": "long", "index": true}), json!({"type": "long", "index": false})];
    scheme.key_fields().iter().cloned().zip(mappings).collect()
}

/// The query for the documents that have every field of the key.
pub(in crate::cluster) fn stamped_query(key_fields: &[String]) -> Value {
    let present = key_fields.iter().map(|field| json!({"exists": {"field": field}}));
    json!({"bool": {"filter": present.collect::<Value>()}})
}

impl Target {
    /// The requests that map the key and record the scheme wherever that is still to do. Refuses
    /// an index that cannot take this key.
    pub fn mapping_requests(&self, scheme: &Scheme, record: &SchemeRecord) -> Result<Vec<Request>> {
        let requests = self.indices.iter().map(|index| index.mapping_request(scheme, record));
        requests.filter_map(Result::transpose).collect()
    }

    /// Sends the [`mapping_requests`](Self::mapping_requests).
    ///
    /// A writer that stamps its own documents can map the key dynamically at any moment, and the
    /// server then refuses our mapping as a conflict. That writer's mapping serves too, so the index
    /// is read again and gets only what it still lacks.
    pub fn map_key(&self, client: &Client, scheme: &Scheme, record: &SchemeRecord) -> Result<()> {
        for index in &self.indices {
            let Some(request) = index.mapping_request(scheme, record)? else { continue };
            match client.change(&request) {
                Err(error) if error.status() == Some(400) => {
                    let mut again = Self::get(client, &index.name)?;
                    again.forget_unused_records(client, record)?;
                    for request in again.mapping_requests(scheme, record)? {
                        client.change(&request)?;
                    }
                }
                result => result?,
            }
        }
        Ok(())
    }
}

impl Index {
    fn mapping_request(&self, scheme: &Scheme, record: &SchemeRecord) -> Result<Option<Request>> {
        let recorded = self.record()?.filter(|recorded| !recorded.can_be_replaced_by(record));
        if let Some(recorded) = recorded.as_ref().filter(|&recorded| recorded != record) {
            let (recorded, wanted) = (recorded.to_string(), record.to_string());
            return Err(self.refuse(Refusal::OtherScheme { recorded, wanted }));
        }
        if self.mappings.enabled == Some(false) {
            return Err(self.refuse(Refusal::MappingDisabled));
        }
        for field in scheme.key_fields() {
            if let Some(fault) = self.key_field_fault(field, scheme) {
                return Err(self.refuse(Refusal::KeyField { field: field.clone(), fault }));
            }
        }
        let mut missing = key_properties(scheme);
        missing.retain(|field, _| !self.mappings.properties.contains_key(field));
        if missing.is_empty() && recorded.is_some() {
            return Ok(None);
        }
        self.check_changeable()?;
        // The server replaces `_meta` whole, so the members that are there are sent again.
        let mut meta = self.mappings.meta.clone();
        if recorded.is_none() {
            meta.insert(SchemeRecord::META_KEY.to_owned(), raw(record));
        }
        let body =
            RawObject::from([("_meta".into(), raw(&meta)), ("properties".into(), raw(&missing))]);
        Ok(Some(Request::put(&[&self.name, "_mapping"]).serialized(&body)))
    }

    fn key_field_fault(&self, field: &str, scheme: &Scheme) -> Option<String> {
        let source = &self.mappings.source;
        let any = |patterns: &[String]| patterns.iter().any(|each| wildcard_matches(each, field));
        if any(&source.excludes) || !(source.includes.is_empty() || any(&source.includes)) {
            return Some("would be kept out of _source, so any update would erase it".into());
        }
        if self.mappings.runtime.contains_key(field) {
            return Some("is a runtime field".into());
        }
        let mapping = self.mappings.properties.get(field)?;
        let fits_integer = scheme.key_bits() + u32::from(!scheme.hasher().is_signed()) <= 32;
        match mapping["type"].as_str().unwrap_or("object") {
            "long" => {}
            "integer" if fits_integer => {}
            other => return Some(format!("is mapped as {other}, and a key needs long")),
        }
        if mapping["doc_values"] == false {
            return Some("has no doc values, so it cannot be sorted on".into());
        }
        if !mapping["null_value"].is_null() {
            return Some("has a null_value, which would be mistaken for a key".into());
        }
        None
    }
}
