//! A record of a file that matches the query, as a scan hands it on.

use crate::{Scheme, input};

/// The bytes that hold each 52-bit half of a key.
const KEY_PART_BYTES: usize = 7;

/// A document that matches the query.
pub(crate) struct Document<'a> {
    /// The sort values, as bytes that compare in sort order.
    pub sort_key: &'a [u8],
    /// Whether it holds the key's first field.
    pub is_stamped: bool,
    /// What its key is made from. This and the rest are empty for a job that reads no documents.
    pub identity: &'a str,
    pub address: Address,
    /// The document as JSON.
    pub source: &'a [u8],
    /// Whether it is a row of a table.
    pub is_row: bool,
}

impl Document<'_> {
    /// Appends the document's rank: its sort values and then its key, as bytes that compare in order.
    pub fn push_rank(&self, scheme: &Scheme, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(self.sort_key);
        for value in scheme.key(self.identity).values() {
            bytes.extend_from_slice(&value.to_be_bytes()[8 - KEY_PART_BYTES..]);
        }
    }
}

/// Where a document belongs.
#[derive(Default)]
pub(crate) struct Address {
    /// The record's own `_id`, or else its identity.
    pub id: String,
    pub index: Option<String>,
    pub routing: Option<String>,
}

impl Address {
    pub(super) fn of(document: &input::Document<'_>) -> Result<Self, input::RecordError> {
        let metadata = document.metadata()?;
        let id = metadata.id.unwrap_or_else(|| document.record.id.unwrap_or_default().to_owned());
        Ok(Self { id, index: metadata.index, routing: metadata.routing })
    }
}
