//! The mapping of the key's fields, and of those that a load gives a type.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{Index, RawObject, SchemeRecord, Target, raw, wildcard_matches};
use crate::{
    Scheme,
    cluster::{Refusal, Request, Result},
};

/// The second field only breaks ties in the first, so it needs doc values and no index.
pub(in crate::cluster) fn key_properties(scheme: &Scheme) -> Map<String, Value> {
    let mappings = [json!({"type": "long"}), json!({"type": "long", "index": false})];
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

    /// The requests that give fields these types wherever they have none. Refuses an index in which
    /// one has another.
    pub fn type_requests(&self, types: &BTreeMap<String, String>) -> Result<Vec<Request>> {
        let requests = self.indices.iter().map(|index| index.type_request(types));
        requests.filter_map(Result::transpose).collect()
    }
}

impl Index {
    pub fn type_of(&self, field: &str) -> Option<&str> {
        let mut steps = field.split('.');
        let top = self.mappings.properties.get(steps.next()?)?;
        let mapping = steps.try_fold(top, |at, step| at["properties"].get(step))?;
        Some(mapping["type"].as_str().unwrap_or("object"))
    }

    fn type_request(&self, types: &BTreeMap<String, String>) -> Result<Option<Request>> {
        let mut missing = Map::new();
        for (field, wanted) in types {
            match self.type_of(field) {
                None => _ = missing.insert(field.clone(), json!({"type": wanted})),
                Some(found) if found == wanted => {}
                Some(found) => {
                    let (field, found) = (field.clone(), found.to_owned());
                    return Err(self.refuse(Refusal::OtherType { field, found }));
                }
            }
        }
        let request = Request::put(&[&self.name, "_mapping"]);
        Ok((!missing.is_empty()).then(|| request.json(&json!({"properties": missing}))))
    }

    fn mapping_request(&self, scheme: &Scheme, record: &SchemeRecord) -> Result<Option<Request>> {
        let recorded = self.record()?.filter(|recorded| !recorded.gives_way_to(record));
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
        // The server replaces `_meta` whole.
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
        (!mapping["null_value"].is_null())
            .then(|| "has a null_value, which would pass for a key".into())
    }
}
