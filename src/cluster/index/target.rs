//! The indices behind a name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use crate::{
    cluster::{
        Client, Error, Refusal, Request, Result,
        error::{CLOSED, existing},
    },
    paging::source::USUAL_WINDOW,
    text::quoted,
};

/// An object whose members go back to the server exactly as they came.
pub(in crate::cluster) type RawObject = BTreeMap<String, Box<RawValue>>;

/// A member for a [`RawObject`].
pub(in crate::cluster) fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("these values have only string keys")
}

/// An index, an alias, a pattern or a data stream, as it was when it was read.
pub(in crate::cluster) struct Target {
    pub name: String,
    /// In the order of their names, and never empty.
    pub indices: Vec<Index>,
}

impl Target {
    pub fn find(client: &Client, name: &str) -> Result<Option<Self>> {
        match Self::get(client, name) {
            Err(Error::NoSuchIndex(_)) => Ok(None),
            target => target.map(Some),
        }
    }

    /// Fails if an index is closed, because a search of a pattern passes over it in silence.
    pub fn get(client: &Client, name: &str) -> Result<Self> {
        let target = Self::including_closed(client, name)?;
        let closed = target.indices.iter().filter(|index| index.is_closed(client));
        let indices: Vec<_> = closed.map(|index| index.name.clone()).collect();
        if indices.is_empty() {
            Ok(target)
        } else {
            Err(Error::Closed { name: target.name, indices })
        }
    }

    /// For work that needs no documents.
    pub fn including_closed(client: &Client, name: &str) -> Result<Self> {
        if name.is_empty() || name.starts_with('_') || name == "." || name == ".." {
            return Err(Error::Settings(format!(
                "{} cannot be the name of an index",
                quoted(name)
            )));
        }
        let request = Request::get(&[name])
            .parameter("flat_settings", true)
            .parameter("expand_wildcards", "open,closed");
        let indices: BTreeMap<String, Index> = existing(client.send(&request), name)?.json()?;
        let indices: Vec<_> =
            indices.into_iter().map(|(name, index)| Index { name, ..index }).collect();
        let name = name.to_owned();
        if indices.is_empty() { Err(Error::NoSuchIndex(name)) } else { Ok(Self { name, indices }) }
    }

    pub fn index(&self, name: &str) -> Option<&Index> {
        let at = self.indices.binary_search_by(|index| index.name.as_str().cmp(name));
        at.ok().map(|at| &self.indices[at])
    }

    /// The most hits that every index gives in one reply.
    pub fn window(&self) -> usize {
        let window = |index: &Index| index.setting("index.max_result_window")?.parse().ok();
        let windows = self.indices.iter().map(|index| window(index).unwrap_or(USUAL_WINDOW));
        windows.min().unwrap_or(USUAL_WINDOW)
    }

    /// Whether the name is that of an index, so that no other can come to stand behind it.
    pub fn is_one_index(&self) -> bool {
        self.index(&self.name).is_some()
    }

    pub fn refuse(&self, reason: Refusal) -> Error {
        Error::Refused { index: self.name.clone(), reason }
    }
}

#[derive(Deserialize)]
pub(in crate::cluster) struct Index {
    #[serde(skip)]
    pub name: String,
    pub data_stream: Option<String>,
    #[serde(default)]
    pub mappings: Mappings,
    settings: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(in crate::cluster) struct Mappings {
    pub enabled: Option<bool>,
    #[serde(rename = "_meta")]
    pub meta: RawObject,
    #[serde(rename = "_source")]
    pub source: SourceMapping,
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

impl Index {
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.get(name)?.as_str()
    }

    pub fn shards(&self) -> usize {
        self.setting("index.number_of_shards").and_then(|shards| shards.parse().ok()).unwrap_or(1)
    }

    /// Whether it may have no mapping at all, as before its first write. Even `_id` is unknown then.
    pub fn is_bare(&self) -> bool {
        self.mappings.properties.is_empty()
    }

    /// Closing leaves a setting, which spares asking about the other indices.
    fn is_closed(&self, client: &Client) -> bool {
        let count = || client.count(&self.name, &json!({"match_none": {}}));
        self.is_on("index.verified_before_close")
            && count().is_err_and(|error| error.is_kind(CLOSED))
    }

    pub fn is_on(&self, setting: &str) -> bool {
        self.setting(setting) == Some("true")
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

    /// Whether the server derives each `_id` from the document.
    pub fn is_time_series(&self) -> bool {
        self.setting("index.mode") == Some("time_series")
    }

    fn source_mode_is(&self, mode: &str) -> bool {
        let modes =
            [self.mappings.source.mode.as_deref(), self.setting("index.mapping.source.mode")];
        modes.into_iter().flatten().any(|found| found.eq_ignore_ascii_case(mode))
    }

    /// What in the mapping keeps part of each document out of `_source`.
    pub fn source_filter(&self) -> Option<&'static str> {
        let source = &self.mappings.source;
        let filters = [
            (source.enabled == Some(false) || self.source_mode_is("disabled"), "_source disabled"),
            (!source.excludes.is_empty(), "_source.excludes"),
            (!source.includes.is_empty(), "_source.includes"),
        ];
        filters.into_iter().find_map(|(applies, name)| applies.then_some(name))
    }

    /// Whether `_source` is put together from the indexed values, rather than stored.
    pub fn source_is_rebuilt(&self) -> bool {
        let by_default = matches!(self.setting("index.mode"), Some("logsdb" | "time_series"));
        self.source_mode_is("synthetic")
            || self.is_on("index.derived_source.enabled")
            || (by_default && !self.source_mode_is("stored"))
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
