//! A scheme as an index records it.

use serde::{Deserialize, Serialize};

use super::Scheme;
use crate::Builtin;

/// The value of `_meta.tiebreak`. Every later release must read it, and unknown members are ignored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SchemeRecord {
    pub version: u32,
    pub hash: String,
    pub layout: String,
    pub field: String,
    pub id: Vec<String>,
}

impl SchemeRecord {
    pub const META_KEY: &'static str = "tiebreak";

    pub fn scheme(&self) -> Result<Scheme, Box<dyn std::error::Error>> {
        let builder = Scheme::builder().ids(&self.id).field(&self.field);
        Ok(builder.hasher(self.hash.parse::<Builtin>()?).layout(self.layout.parse()?).build()?)
    }
}
