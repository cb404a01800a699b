//! The mappings and settings of indices, in a form from which other indices can be made.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{SchemeRecord, Target, wildcard_matches};
use crate::{
    Scheme,
    cluster::{Client, Error, Refusal, Request, Result, error::existing},
    text::quoted,
};

const VERSION: u64 = 1;

/// The settings that a server gives each index by itself.
const OWN_SETTINGS: [&str; 10] = [
    "index.creation_date",
    "index.history.uuid",
    "index.provided_name",
    "index.remote_store.*",
    "index.replication.type",
    "index.resize.*",
    "index.routing.allocation.include._tier_preference",
    "index.uuid",
    "index.verified_*",
    "index.version.*",
];

/// The settings that name something else in the cluster, or that would hide, block, change or
/// delete the documents of a copy.
const LOCAL_SETTINGS: [&str; 15] = [
    "archived.*",
    "index.blocks.*",
    "index.default_pipeline",
    "index.downsample.*",
    "index.final_pipeline",
    "index.frozen",
    "index.hidden",
    "index.lifecycle.*",
    "index.opendistro.*",
    "index.plugins.*",
    "index.routing.allocation.*",
    "index.search.default_pipeline",
    "index.shrink.*",
    "index.store.*",
    "index.xpack.*",
];

/// A time-series index takes no `_id`, so its copy is an ordinary one.
const TIME_SERIES_SETTINGS: [&str; 3] = ["index.mode", "index.routing_path", "index.time_series.*"];

/// The mappings and settings of some indices. A [`Load`](crate::cluster::Load) creates a missing
/// index from them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definitions {
    version: u64,
    indices: BTreeMap<String, Definition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Definition {
    mappings: Map<String, Value>,
    /// By their whole names, such as `index.number_of_shards`.
    settings: Map<String, Value>,
}

impl Definitions {
    /// Those of the index, or of all the indices behind the name.
    pub fn read(client: &Client, name: &str) -> Result<Self> {
        let request = Request::get(&[name]).parameter("flat_settings", true);
        Ok(Self { version: VERSION, indices: existing(client.send(&request), name)?.json()? })
    }

    /// Reads what [`to_json`](Self::to_json) wrote.
    pub fn from_json(text: &[u8]) -> Result<Self> {
        let unreadable = |why: String| {
            Error::Settings(format!("these are not mappings as an export saves them: {why}"))
        };
        let json: Value =
            serde_json::from_slice(text).map_err(|why| unreadable(why.to_string()))?;
        if json["version"].as_u64().is_some_and(|version| version > VERSION) {
            return Err(Error::Settings("these mappings were saved by a later release".into()));
        }
        Self::deserialize(json).map_err(|why| unreadable(why.to_string()))
    }

    /// A versioned format, laid out so that it can be edited.
    pub fn to_json(&self) -> String {
        format!("{:#}\n", json!(self))
    }

    /// The names of the indices.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.indices.keys().map(String::as_str)
    }

    /// The scheme that the newest index with a record of one has.
    pub fn scheme(&self) -> Result<Option<Scheme>> {
        for (name, definition) in self.newest_first() {
            let meta = definition.mappings.get("_meta");
            let Some(record) = meta.and_then(|meta| meta.get(SchemeRecord::META_KEY)) else {
                continue;
            };
            let unreadable = |why: String| Error::Refused {
                index: name.clone(),
                reason: Refusal::UnreadableScheme(why),
            };
            let record =
                SchemeRecord::deserialize(record).map_err(|why| unreadable(why.to_string()))?;
            return record.scheme().map(Some).map_err(|why| unreadable(why.to_string()));
        }
        Ok(None)
    }

    /// The definition of one of the indices.
    pub(in crate::cluster) fn only(&self, name: &str) -> Result<Self> {
        let lacking =
            || Error::Settings(format!("the saved mappings lack the index {}", quoted(name)));
        let definition = self.indices.get(name).ok_or_else(lacking)?.clone();
        Ok(Self { version: VERSION, indices: BTreeMap::from([(name.to_owned(), definition)]) })
    }

    /// Creates one index that has the fields of all, and gives the settings that it did not get.
    pub(in crate::cluster) fn create(&self, client: &Client, name: &str) -> Result<Vec<String>> {
        let Definition { mappings, mut settings } = self.merged(name)?;
        let is_any = |patterns: &[&str], setting: &str| {
            patterns.iter().any(|pattern| wildcard_matches(pattern, setting))
        };
        let is_time_series = settings.get("index.mode").is_some_and(|mode| mode == "time_series");
        let is_local = |setting: &&String| {
            is_any(&LOCAL_SETTINGS, setting)
                || is_time_series && is_any(&TIME_SERIES_SETTINGS, setting)
        };
        settings.retain(|setting, _| !is_any(&OWN_SETTINGS, setting));
        let mut left_out: Vec<String> = settings.keys().filter(is_local).cloned().collect();
        loop {
            settings.retain(|setting, _| !left_out.contains(setting));
            let body = json!({"settings": settings, "mappings": mappings});
            let Err(refusal) = Target::create(client, name, Some(&body)) else {
                return Ok(left_out);
            };
            // Products and versions differ in their settings, and only the server knows its own.
            let Error::Server { error, .. } = &refusal else { return Err(refusal) };
            let is_unknown = |setting: &&String| {
                ["unknown setting", "private index setting"]
                    .iter()
                    .any(|fault| error.reason.contains(&format!("{fault} [{setting}]")))
            };
            match settings.keys().find(is_unknown) {
                Some(setting) => left_out.push(setting.clone()),
                None => return Err(refusal),
            }
        }
    }

    /// The fields and the analysis of all the indices, and everything else as the newest has it.
    fn merged(&self, target: &str) -> Result<Definition> {
        let mut merged = Definition::default();
        for (age, (_, Definition { mappings, settings })) in
            self.newest_first().into_iter().enumerate()
        {
            for (name, value) in settings {
                if age == 0 || name.starts_with("index.analysis.") {
                    merged.settings.entry(name).or_insert_with(|| value.clone());
                }
            }
            for (name, value) in
                mappings.iter().filter(|(name, _)| age == 0 || *name == "properties")
            {
                let kept = merged.mappings.entry(name).or_insert_with(|| value.clone());
                if name == "properties" {
                    merge_fields(kept, value, "").map_err(|field| Error::Refused {
                        index: target.to_owned(),
                        reason: Refusal::MappingsDiffer(field),
                    })?;
                }
            }
        }
        merged.mappings.remove("_data_stream_timestamp");
        Ok(merged)
    }

    fn newest_first(&self) -> Vec<(&String, &Definition)> {
        let created = |definition: &Definition| {
            definition.settings.get("index.creation_date")?.as_str()?.parse::<u64>().ok()
        };
        let mut indices: Vec<_> = self.indices.iter().collect();
        indices.sort_by_key(|(_, definition)| created(definition));
        indices.reverse();
        indices
    }
}

/// Adds the fields of `other` that `fields` lacks. It fails with the path of one that both map,
/// each in its own way.
fn merge_fields(fields: &mut Value, other: &Value, path: &str) -> Result<(), String> {
    let (Some(fields), Some(other)) = (fields.as_object_mut(), other.as_object()) else {
        return Ok(());
    };
    for (name, mapping) in other {
        let (kept, path) =
            (fields.entry(name).or_insert_with(|| mapping.clone()), format!("{path}{name}"));
        if own_options(kept) != own_options(mapping) {
            return Err(path);
        }
        for group in ["properties", "fields"] {
            if let (Some(kept), Some(inner)) = (kept.as_object_mut(), mapping.get(group)) {
                let kept = kept.entry(group).or_insert_with(|| inner.clone());
                merge_fields(kept, inner, &format!("{path}."))?;
            }
        }
    }
    Ok(())
}

/// A field's mapping without its inner fields. An object names its type only while it has none.
fn own_options(mapping: &Value) -> Map<String, Value> {
    let mut options = mapping.as_object().cloned().unwrap_or_default();
    options.retain(|name, value| {
        !matches!(name.as_str(), "properties" | "fields") && (name != "type" || value != "object")
    });
    options
}

#[cfg(test)]
mod tests {
    use super::Definitions;

    const VERSION_1: &str = r#"{"version":1,"indices":{
        "old":{"mappings":{"properties":{"a":{"properties":{"x":{"type":"long"}}}}},
            "settings":{"index.creation_date":"1","index.sort.field":"a.x"}},
        "new":{"mappings":{"properties":{"a":{"properties":{"y":{"type":"ip"}}}}},
            "settings":{"index.creation_date":"2"}}}}"#;

    #[test]
    fn version_1_is_read_and_its_fields_are_joined_unless_they_clash() {
        let definitions = Definitions::from_json(VERSION_1.as_bytes()).unwrap();
        assert_eq!(Definitions::from_json(definitions.to_json().as_bytes()).unwrap(), definitions);
        let merged = definitions.merged("all").unwrap();
        let inner = serde_json::json!({"x": {"type": "long"}, "y": {"type": "ip"}});
        assert_eq!(merged.mappings["properties"]["a"]["properties"], inner);
        assert_eq!(merged.settings.keys().collect::<Vec<_>>(), ["index.creation_date"]);

        let edited = |from, to| Definitions::from_json(VERSION_1.replace(from, to).as_bytes());
        let clash = edited(r#""y""#, r#""x""#).unwrap().merged("all").unwrap_err();
        assert!(clash.to_string().contains(r#""a.x""#), "{clash}");
        assert!(edited(":1,", ":2,").unwrap_err().to_string().contains("later release"));
    }
}
