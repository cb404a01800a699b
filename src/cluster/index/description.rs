//! One index's mapping and settings, and what they allow.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{
    cluster::{Error, Refusal, Result},
    paging::source::USUAL_WINDOW,
};

/// The values of `index.mode` whose effects on documents are known here.
const KNOWN_MODES: [&str; 4] = ["standard", "lookup", "logsdb", "time_series"];

/// An object whose members go back to the server exactly as they came.
pub(in crate::cluster) type RawObject = BTreeMap<String, Box<RawValue>>;

/// A member for a [`RawObject`].
pub(in crate::cluster) fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("these values have only string keys")
}

/// An index as `GET /name` describes it.
#[derive(Default, Deserialize)]
pub(in crate::cluster) struct Index {
    #[serde(skip)]
    pub name: String,
    pub data_stream: Option<String>,
    #[serde(default)]
    pub mappings: Mappings,
    #[serde(default)]
    pub aliases: BTreeMap<String, Value>,
    settings: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::cluster) struct Mappings {
    pub enabled: Option<bool>,
    pub dynamic: Value,
    pub dynamic_templates: Vec<BTreeMap<String, Value>>,
    #[serde(rename = "_meta")]
    pub meta: RawObject,
    #[serde(rename = "_source")]
    pub source: SourceMapping,
    #[serde(rename = "_routing")]
    pub routing: RoutingMapping,
    pub properties: BTreeMap<String, Value>,
    pub runtime: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::cluster) struct SourceMapping {
    pub enabled: Option<bool>,
    pub includes: Vec<String>,
    pub excludes: Vec<String>,
    pub mode: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::cluster) struct RoutingMapping {
    pub required: bool,
}

impl Index {
    /// The start of the name of each pipeline that tiebreak installs.
    pub const PIPELINE_PREFIX: &'static str = "tiebreak-";
    /// How many hex digits make up the rest of that name.
    pub const PIPELINE_DIGITS: usize = 16;

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name)?.as_str()
    }

    pub fn is_on(&self, setting: &str) -> bool {
        self.setting(setting) == Some("true")
    }

    pub fn shards(&self) -> usize {
        self.setting("index.number_of_shards").and_then(|shards| shards.parse().ok()).unwrap_or(1)
    }

    /// Milliseconds since 1970.
    pub fn creation_date(&self) -> u64 {
        self.setting("index.creation_date").and_then(|date| date.parse().ok()).unwrap_or(0)
    }

    /// The most hits that one search may ask for.
    pub fn window(&self) -> usize {
        let window = self.setting("index.max_result_window");
        window.and_then(|window| window.parse().ok()).unwrap_or(USUAL_WINDOW)
    }

    /// An index has no fields before its first write. Its shards do not even know `_id` then.
    pub fn has_no_fields(&self) -> bool {
        self.mappings.properties.is_empty()
    }

    /// The mapped type of a field, whose name may be a dotted path.
    pub fn type_of(&self, field: &str) -> Option<&str> {
        let mut steps = field.split('.');
        let mut mapping = self.mappings.properties.get(steps.next()?)?;
        for step in steps {
            mapping = mapping["properties"].get(step)?;
        }
        Some(mapping["type"].as_str().unwrap_or("object"))
    }

    /// Whether a field at any depth, a multi-field included, has this type.
    pub fn has_field_of_type(&self, wanted: &str) -> bool {
        fn holds(mapping: &Value, wanted: &str) -> bool {
            let groups = [&mapping["properties"], &mapping["fields"]];
            let mut inner = groups.into_iter().filter_map(Value::as_object).flatten();
            mapping["type"] == wanted || inner.any(|(_, inner)| holds(inner, wanted))
        }
        self.mappings.properties.values().any(|mapping| holds(mapping, wanted))
    }

    pub fn final_pipeline(&self) -> Option<&str> {
        self.setting("index.final_pipeline").filter(|&name| name != "_none")
    }

    pub fn default_pipeline(&self) -> Option<&str> {
        self.setting("index.default_pipeline").filter(|&name| name != "_none")
    }

    pub fn has_pipeline(&self) -> bool {
        self.default_pipeline().or(self.final_pipeline()).is_some()
    }

    /// Whether its final pipeline is one that tiebreak installed.
    pub fn has_our_pipeline(&self) -> bool {
        self.final_pipeline().is_some_and(Self::is_our_pipeline)
    }

    pub fn is_our_pipeline(name: &str) -> bool {
        name.strip_prefix(Self::PIPELINE_PREFIX).is_some_and(|digits| {
            digits.len() == Self::PIPELINE_DIGITS
                && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        })
    }

    fn mode(&self) -> &str {
        self.setting("index.mode").unwrap_or("standard")
    }

    fn source_mode(&self) -> Option<String> {
        let mode = self.setting("index.mapping.source.mode");
        mode.or(self.mappings.source.mode.as_deref()).map(str::to_ascii_lowercase)
    }

    /// What in the mapping keeps part of each document out of `_source`.
    pub fn source_filter(&self) -> Option<&'static str> {
        let source = &self.mappings.source;
        if source.enabled == Some(false) || self.source_mode().as_deref() == Some("disabled") {
            Some("_source disabled")
        } else if !source.excludes.is_empty() {
            Some("_source.excludes")
        } else if !source.includes.is_empty() {
            Some("_source.includes")
        } else {
            None
        }
    }

    /// Whether `_source` may be put together from the indexed values, rather than stored as sent.
    pub fn source_is_rebuilt(&self) -> bool {
        let is_rebuilt_by_mode = match self.source_mode().as_deref() {
            Some("stored" | "disabled") => !KNOWN_MODES.contains(&self.mode()),
            Some(_) => true,
            None => !matches!(self.mode(), "standard" | "lookup"),
        };
        is_rebuilt_by_mode || self.is_on("index.derived_source.enabled")
    }

    /// Refuses an index whose mode is not known here. The columnar modes, for example, flatten
    /// `_source` and can drop sequence numbers without any setting that shows it.
    pub fn check_mode_is_known(&self) -> Result<()> {
        if KNOWN_MODES.contains(&self.mode()) {
            return Ok(());
        }
        Err(self.refuse(Refusal::UnknownMode(self.mode().to_owned())))
    }

    /// Refuses an index in which the server makes every `_id`, so that no write may name one.
    pub fn check_accepts_ids(&self) -> Result<()> {
        let cause = if self.mode() == "time_series" {
            "index.mode time_series"
        } else if self.is_on("index.logsdb.route_on_sort_fields") {
            "the setting index.logsdb.route_on_sort_fields"
        } else {
            return Ok(());
        };
        Err(self
            .refuse(Refusal::Blocked(format!("{cause}, with which the server makes every _id,"))))
    }

    /// Refuses an index whose mapping and settings cannot be changed.
    pub fn check_changeable(&self) -> Result<()> {
        self.check_off(&[
            "index.blocks.read_only",
            "index.blocks.read_only_allow_delete",
            "index.blocks.metadata",
        ])
    }

    /// Refuses an index that takes no documents.
    pub fn check_writable(&self) -> Result<()> {
        self.check_changeable()?;
        self.check_off(&["index.blocks.write"])
    }

    /// Refuses an index in which one of these settings is on.
    pub fn check_off(&self, settings: &[&str]) -> Result<()> {
        match settings.iter().find(|setting| self.is_on(setting)) {
            Some(setting) => Err(self.refuse(Refusal::Blocked(format!("the setting {setting}")))),
            None => Ok(()),
        }
    }

    pub fn refuse(&self, reason: Refusal) -> Error {
        Error::Refused { index: self.name.clone(), reason }
    }
}
