//! The scheme as an index records it, in `_meta.tiebreak`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Index, Target};
use crate::{
    Builtin, Layout, Scheme,
    cluster::{Client, Refusal, Result},
    key::FORMAT_VERSION,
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

/// Every later release must read this. Members that it does not know are ignored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::cluster) struct SchemeRecord {
    version: u32,
    pub hash: String,
    layout: String,
    field: String,
    pub id: Vec<String>,
}

impl SchemeRecord {
    pub const META_KEY: &'static str = "tiebreak";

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
    pub fn for_target(scheme: &Scheme, target: &Target) -> Result<Self> {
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

    /// Whether `next` may take this record's place: a pair, in fields of its own, after a single
    /// key. The old keys stay where they are.
    pub fn gives_way_to(&self, next: &Self) -> bool {
        self.layout == Layout::Single.to_string()
            && next.layout == Layout::Pair.to_string()
            && !matches!(self.field.strip_prefix(&next.field), Some("" | "2"))
    }

    pub fn scheme(&self) -> Result<Scheme, Box<dyn std::error::Error>> {
        let builder = Scheme::builder().ids(&self.id).field(&self.field);
        Ok(builder.hasher(self.hash.parse::<Builtin>()?).layout(self.layout.parse()?).build()?)
    }
}

/// As the flags that give it.
impl fmt::Display for SchemeRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.iter().try_for_each(|field| write!(f, "--id {} ", quoted(field)))?;
        write!(f, "--hash {} --key {} --field {}", self.hash, self.layout, quoted(&self.field))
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
}
