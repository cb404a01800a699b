//! One record of a file, seen as a document.

use std::borrow::Cow;

use crate::{
    input::{Row, cell_text},
    json,
};

/// A document that matches the query.
pub(crate) struct Document<'a> {
    /// The sort values, as bytes that compare in sort order.
    pub sort_key: &'a [u8],
    pub id: &'a str,
    /// Whether it holds the key's first field.
    pub is_stamped: bool,
    pub(super) content: Content<'a>,
}

pub(super) enum Content<'a> {
    /// With the hit or the bulk metadata that says where it belongs, or else no bytes.
    Json {
        object: &'a [u8],
        envelope: &'a [u8],
    },
    Row {
        chunk: &'a [u8],
        row: &'a Row<'a>,
        names: &'a [String],
    },
}

impl<'a> Document<'a> {
    /// The document as JSON. A row becomes an object of its cells that are not empty.
    pub fn source(&self) -> Cow<'a, [u8]> {
        match self.content {
            Content::Json { object, .. } => object.into(),
            Content::Row { chunk, row, names } => {
                let members = names.iter().enumerate().filter_map(|(column, name)| {
                    let text = serde_json::Value::from(cell(chunk, row, column)?);
                    Some(format!("{}:{text}", serde_json::Value::from(name.as_str())))
                });
                format!("{{{}}}", members.collect::<Vec<_>>().join(",")).into_bytes().into()
            }
        }
    }

    /// The index and the routing, where the file gives them.
    pub fn address(&self) -> [Option<String>; 2] {
        let mut address = [None, None];
        if let Content::Json { envelope, .. } = self.content {
            for (name, range) in json::members(envelope, 0) {
                let text = || serde_json::from_slice(&envelope[range]).ok();
                match &*name {
                    "_index" => address[0] = text(),
                    "_routing" | "routing" => address[1] = text(),
                    _ => {}
                }
            }
        }
        address
    }
}

pub(super) fn cell<'a>(chunk: &'a [u8], row: &Row<'_>, column: usize) -> Option<Cow<'a, str>> {
    let text = str::from_utf8(&chunk[row.cell(column)]).ok()?;
    Some(cell_text(text).unwrap_or(text.into())).filter(|text| !text.is_empty())
}
