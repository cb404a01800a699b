//! Binding a long job to the indices that it started on.
//!
//! A name proves nothing: an index can be deleted and created again, even by the job's own next
//! write, and an alias can move. Sequence numbers start again in a new index, so a conditional
//! write does not notice either. Only the index's uuid tells.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Index, Target};
use crate::cluster::{Client, Error, Result};

/// The indices that a name stood for at one moment.
///
/// No write can be made conditional on a uuid. So a job that writes checks before each batch, to do
/// no harm, and once more at its end, to claim nothing that is no longer true.
#[derive(Clone, Debug)]
pub(in crate::cluster) struct IndexUuids {
    name: String,
    by_index: BTreeMap<String, Uuids>,
}

/// An index's own uuid, and that of its history, which changes when a snapshot is restored over it.
type Uuids = [Option<String>; 2];

fn uuids_of(index: &Index) -> Uuids {
    ["index.uuid", "index.history.uuid"].map(|setting| index.setting(setting).map(str::to_owned))
}

impl IndexUuids {
    pub fn of(target: &Target) -> Self {
        let by_index = target.indices.iter().map(|index| (index.name.clone(), uuids_of(index)));
        Self { name: target.name.clone(), by_index: by_index.collect() }
    }

    /// Fails with [`Error::IndexChanged`] if one of the indices was deleted or replaced, or is no
    /// longer behind the name. Otherwise it gives the indices that have joined them, as one does at
    /// a rollover. It costs one small request.
    pub fn check(&self, client: &Client) -> Result<Vec<String>> {
        let mut now = Target::without_mappings(client, &self.name);
        // A cluster that is starting can report an index as missing. It fails a search with an error
        // that is tried again, so a search tells the two cases apart.
        if matches!(now, Err(Error::NoSuchIndex(_)))
            && client.count(&self.name, &json!({"match_none": {}})).is_ok()
        {
            now = Target::without_mappings(client, &self.name);
        }
        match now {
            Ok(now) => self.compare(&now),
            Err(Error::NoSuchIndex(name)) => Err(changed(&name, "was deleted".to_owned())),
            Err(error) => Err(error),
        }
    }

    /// As [`check`](Self::check), for a target that has just been read again.
    pub fn compare(&self, now: &Target) -> Result<Vec<String>> {
        for (name, uuids) in &self.by_index {
            match now.index(name) {
                Some(index) if uuids_of(index) == *uuids => {}
                Some(_) => return Err(changed(name, "was replaced by another index".to_owned())),
                None => return Err(changed(name, "was deleted or moved away".to_owned())),
            }
        }
        let added = now.indices.iter().filter(|index| !self.by_index.contains_key(&index.name));
        Ok(added.map(|index| index.name.clone()).collect())
    }
}

fn changed(index: &str, change: String) -> Error {
    Error::IndexChanged { index: index.to_owned(), change }
}
