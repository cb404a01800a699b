//! A record of a file that matches the query, as a scan hands it on.

use crate::input;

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
