//! The mapping of the key's fields.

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

impl Target {
    /// The requests that map the key and record the scheme wherever that is still to do. Refuses
    /// an index that cannot take this key.
    pub fn mapping_requests(&self, scheme: &Scheme, record: &SchemeRecord) -> Result<Vec<Request>> {
        let requests = self.indices.iter().map(|index| index.mapping_request(scheme, record));
        requests.filter_map(Result::transpose).collect()
    }
}

impl Index {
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
