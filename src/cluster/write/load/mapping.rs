//! The types that a load gives fields: those that were named, and those of a table's columns.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{options::Load, survey::Columns};
use crate::cluster::{
    Error, Refusal, Request, Result,
    index::{Index, Target, key_properties, wildcard_matches},
};

type Properties = BTreeMap<String, Value>;

/// The fields that a target lacks.
pub(super) struct NewFields {
    /// For each index that lacks any, its name and those fields.
    by_index: Vec<(String, Properties)>,
    /// All that the index for new documents gets, the key's fields included.
    pub mapping: Properties,
    /// Those whose type was chosen by their cells.
    pub inferred: Vec<String>,
}

impl NewFields {
    /// Refuses an index that has a named field as another type. Inferred types are only for
    /// `write_index`, which takes the new documents.
    pub fn plan(
        load: &Load<'_>,
        target: &Target,
        write_index: &Index,
        columns: &Columns,
    ) -> Result<Self> {
        let mut inferred = Properties::new();
        for (name, column) in columns {
            let is_named = |named: &String| name == named || name.starts_with(&format!("{named}."));
            let Some(mapping) = column.mapping() else { continue };
            let is_otherwise =
                |index: &Index| index.type_of(name).is_some_and(|found| mapping["type"] != found);
            if !load.types.keys().any(is_named)
                && leaves_type_open(write_index, name)
                && !target.indices.iter().any(is_otherwise)
                && !clashes_with_another_column(name, columns)
            {
                inferred.insert(name.clone(), mapping);
            }
        }
        let mut mapping = Properties::from_iter(key_properties(load.enricher.scheme()));
        mapping.retain(|field, _| write_index.type_of(field).is_none());
        let mut by_index = Vec::new();
        for index in &target.indices {
            let mut missing = missing_named_fields(index, &load.types)?;
            if index.name == write_index.name {
                missing.extend(inferred.clone());
                mapping.extend(missing.clone());
            }
            if !missing.is_empty() {
                by_index.push((index.name.clone(), missing));
            }
        }
        Ok(Self { by_index, mapping, inferred: inferred.into_keys().collect() })
    }

    pub fn apply(&self, load: &Load<'_>) -> Result<()> {
        for (index, properties) in &self.by_index {
            let request =
                Request::put(&[index, "_mapping"]).json(&json!({"properties": properties}));
            let changed = load.client.change(&request);
            changed.map_err(|error| bad_type(load.index, &error).unwrap_or(error))?;
        }
        Ok(())
    }
}

fn missing_named_fields(index: &Index, types: &Properties) -> Result<Properties> {
    let mut missing = Properties::new();
    for (field, wanted) in types {
        let Some(found) = index.type_of(field) else {
            missing.insert(field.clone(), wanted.clone());
            continue;
        };
        let format = mapping_of(index, field).and_then(|mapping| mapping["format"].as_str());
        let has_format = wanted["format"].as_str().is_none_or(|wanted| {
            let formats = format.unwrap_or("strict_date_optional_time||epoch_millis");
            wanted.split("||").all(|one| formats.split("||").any(|other| one == other))
        });
        if wanted["type"] != found || !has_format {
            let found = match format {
                _ if wanted["type"] != found => found.to_owned(),
                Some(format) => format!("{found} with the format {format}"),
                None => format!("{found} with the default format"),
            };
            return Err(index.refuse(Refusal::OtherType { field: field.clone(), found }));
        }
    }
    Ok(missing)
}

fn mapping_of<'a>(index: &'a Index, field: &str) -> Option<&'a Value> {
    let mut steps = field.split('.');
    let mut mapping = index.mappings.properties.get(steps.next()?)?;
    for step in steps {
        mapping = mapping["properties"].get(step)?;
    }
    Some(mapping)
}

/// Whether the index has no rule for a field, and would map it by its first value.
fn leaves_type_open(index: &Index, field: &str) -> bool {
    let mut dynamic = &index.mappings.dynamic;
    for (dot, _) in field.match_indices('.') {
        let Some(parent) = mapping_of(index, &field[..dot]) else { break };
        if parent["enabled"] == false || !parent["type"].is_null() && parent["type"] != "object" {
            return false;
        }
        dynamic = parent.get("dynamic").unwrap_or(dynamic);
    }
    let mut templates = index.mappings.dynamic_templates.iter().flat_map(BTreeMap::values);
    (dynamic.is_null() || *dynamic == true || *dynamic == "true")
        && index.type_of(field).is_none()
        && !index.mappings.runtime.contains_key(field)
        && !templates.any(|template| names_field(template, field))
}

/// Whether a dynamic template picks the field by its name. One that goes by type alone is meant for
/// real text, and not for numbers that come as strings.
fn names_field(template: &Value, field: &str) -> bool {
    let last_step = field.rsplit('.').next().unwrap_or(field);
    let matches = |patterns: &Value, name: &str| {
        let patterns = patterns.as_array().map_or(std::slice::from_ref(patterns), Vec::as_slice);
        let mut patterns = patterns.iter().filter_map(Value::as_str);
        patterns.any(|pattern| pattern != "*" && wildcard_matches(pattern, name))
    };
    template["match_pattern"] == "regex"
        || matches(&template["match"], last_step)
        || matches(&template["path_match"], field)
}

/// A server refuses a name with an empty step, and a field that is both a value and an object. The
/// rows that have such cells are then refused one by one, and need not stop the load.
fn clashes_with_another_column(name: &str, columns: &Columns) -> bool {
    name.split('.').any(|step| step.trim().is_empty())
        || name.match_indices('.').any(|(dot, _)| columns.contains_key(&name[..dot]))
}

/// Has the server judge the types in a simulated template, so that a bad one leaves no index behind.
/// Not every account may ask, so no other failure counts.
pub(super) fn try_named_types(load: &Load<'_>) -> Result<()> {
    if load.types.is_empty() {
        return Ok(());
    }
    let template = json!({
        "index_patterns": [load.index],
        // Two templates for one name may not have the same priority.
        "priority": i32::MAX,
        "template": {"mappings": {"properties": load.types}},
    });
    let reply = load.client.send(&Request::post(&["_index_template", "_simulate"]).json(&template));
    reply.err().and_then(|error| bad_type(load.index, &error)).map_or(Ok(()), Err)
}

/// The refusal that an error amounts to, if the server could not make sense of a mapping.
fn bad_type(index: &str, error: &Error) -> Option<Error> {
    let Error::Server { error, .. } = error else { return None };
    let is_about_mapping = error.kind == "mapper_parsing_exception"
        || error.reason.contains("invalid composite mappings")
        || error.reason.contains("Invalid format");
    let cause = error.reason.rsplit(": ").next().filter(|_| is_about_mapping)?;
    Some(Error::Refused { index: index.to_owned(), reason: Refusal::BadType(cause.to_owned()) })
}
