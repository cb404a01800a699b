//! Request bodies that keep the user's JSON exactly as it was written.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

/// A JSON object whose members stay text. A `Value` would round long numbers and reorder members,
/// and both can change what a search means.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct JsonObject(BTreeMap<String, Box<RawValue>>);

impl JsonObject {
    pub fn set(&mut self, name: &str, value: impl Serialize) {
        self.0.insert(name.to_owned(), raw(value));
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.set(name, value);
        self
    }

    pub fn get(&self, name: &str) -> Option<&RawValue> {
        self.0.get(name).map(AsRef::as_ref)
    }

    /// A member, parsed. It is null if there is none.
    pub fn value(&self, name: &str) -> Value {
        self.get(name).and_then(|text| serde_json::from_str(text.get()).ok()).unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn remove(&mut self, name: &str) -> Option<Box<RawValue>> {
        self.0.remove(name)
    }

    /// A copy with only these members.
    pub fn only(&self, names: &[&str]) -> Self {
        let mut copy = self.clone();
        copy.0.retain(|name, _| names.contains(&name.as_str()));
        copy
    }

    /// Narrows the `query` member to the matches that pass `filter`. Their scores do not change.
    #[must_use]
    pub fn filtered(mut self, filter: impl Serialize) -> Self {
        let query =
            self.remove("query").unwrap_or_else(|| raw(serde_json::json!({"match_all": {}})));
        let clauses = Self::default().with("must", [query]).with("filter", [filter]);
        self.with("query", Self::default().with("bool", clauses))
    }
}

impl fmt::Display for JsonObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(raw(self).get())
    }
}

/// A value as JSON text.
pub(crate) fn raw(value: impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(&value).expect("request bodies have only string keys")
}
