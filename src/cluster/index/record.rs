//! The scheme as an index records it, in `_meta.tiebreak`.

use std::{fmt, iter::once};

use serde::Deserialize;
use serde_json::json;

use super::{Index, Target};
use crate::{
    Layout, Scheme,
    cluster::{Client, Refusal, Result},
    key::{FORMAT_VERSION, SchemeRecord},
    text::quoted,
};

/// The scheme that an index, or the indices behind a name, record. `None` if there is no such
/// index, or it records none.
pub fn recorded_scheme(client: &Client, index: &str) -> Result<Option<Scheme>> {
    let Some(target) = Target::find(client, index)? else { return Ok(None) };
    let Some(record) = target.record()? else { return Ok(None) };
    let unreadable = |error| target.refuse(Refusal::UnreadableScheme(error));
    record.scheme().map(Some).map_err(|error| unreadable(error.to_string()))
}

impl SchemeRecord {
    pub fn new(scheme: &Scheme, id_fields: &[String]) -> Self {
        Self {
            version: FORMAT_VERSION,
            hash: scheme.hasher().name().to_owned(),
            layout: scheme.layout().to_string(),
            field: scheme.key_fields()[0].clone(),
            id: id_fields.to_vec(),
        }
    }

    /// For documents that are in an index. A scheme without id fields takes the recorded ones, or
    /// else `_id`.
    pub(in crate::cluster) fn for_target(scheme: &Scheme, target: &Target) -> Result<Self> {
        let id_fields = match scheme.id_fields() {
            [] => target.record()?.map_or_else(|| vec!["_id".to_owned()], |record| record.id),
            given => given.to_vec(),
        };
        Ok(Self::new(scheme, &id_fields))
    }

    /// Whether the key is a function of `_id` alone.
    pub fn is_by_id(&self) -> bool {
        self.id == ["_id"]
    }

    /// A pair in other fields may replace a single key, or a key that is made from another id. The
    /// old keys stay where they are.
    pub fn can_be_replaced_by(&self, next: &Self) -> bool {
        (!self.is_pair() || self.id != next.id)
            && next.is_pair()
            && !self.fields().any(|old| next.fields().any(|new| new == old))
    }

    fn is_pair(&self) -> bool {
        self.layout == Layout::Pair.to_string()
    }

    fn fields(&self) -> impl Iterator<Item = String> {
        once(self.field.clone()).chain(self.is_pair().then(|| format!("{}2", self.field)))
    }

    /// The scheme as the flags that give it, which is how reports show it.
    pub fn to_flags(&self) -> String {
        let ids: String = self.id.iter().map(|field| format!("--id {} ", quoted(field))).collect();
        format!("{ids}--hash {} --key {} --field {}", self.hash, self.layout, quoted(&self.field))
    }
}

impl fmt::Display for SchemeRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids: Vec<_> = self.id.iter().map(|field| quoted(field)).collect();
        let (ids, field) = (ids.join(" + "), quoted(&self.field));
        write!(f, "(id {ids}, hash {}, key {}, field {field})", self.hash, self.layout)
    }
}

impl Index {
    pub fn record(&self) -> Result<Option<SchemeRecord>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let Some(text) = self.mappings.meta.get(SchemeRecord::META_KEY) else { return Ok(None) };
        let fault = match serde_json::from_str(text.get()) {
            Ok(Versioned { version }) if version != FORMAT_VERSION => format!("version {version}"),
            _ => match serde_json::from_str::<SchemeRecord>(text.get()) {
                Ok(record) if !record.id.is_empty() => return Ok(Some(record)),
                Ok(_) => "it names no id field".to_owned(),
                Err(error) => error.to_string(),
            },
        };
        Err(self.refuse(Refusal::UnreadableScheme(fault)))
    }
}

impl Target {
    /// The first record. Whoever writes checks every index against it.
    pub fn record(&self) -> Result<Option<SchemeRecord>> {
        self.indices.iter().find_map(|index| index.record().transpose()).transpose()
    }

    /// Drops from this copy of the mappings each record that conflicts with `wanted` and that no key
    /// was made with. The mapping requests then replace it.
    pub fn forget_unused_records(&mut self, client: &Client, wanted: &SchemeRecord) -> Result<()> {
        for index in &mut self.indices {
            let conflicts = |old: &SchemeRecord| old != wanted && !old.can_be_replaced_by(wanted);
            let Some(recorded) = index.record()?.filter(conflicts) else { continue };
            client.refresh_if_allowed(&index.name)?;
            if client.count(&index.name, &json!({"exists": {"field": recorded.field}}))? > 0 {
                continue;
            }
            if index.has_our_pipeline() {
                return Err(index.refuse(Refusal::InstalledOtherwise(recorded.to_string())));
            }
            index.mappings.meta.remove(SchemeRecord::META_KEY);
        }
        Ok(())
    }
}
