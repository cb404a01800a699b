//! What kind of collection a name stands for.

use mongodb::{
    bson::{Bson, Document, doc},
    sync::Database,
};

use super::Error;
use crate::paging::Result;

/// A collection, or a view that keeps the `_id`s of one.
pub(super) struct Catalog {
    /// The collection that stores the documents: this one, or the one under the view.
    pub stored_in: String,
    /// A view cannot be read along an index.
    pub is_view: bool,
    /// Its documents are stored by `_id`, with no index on that.
    pub is_clustered: bool,
    /// How its queries and its `_id` compare strings, unless that is by bytes.
    pub collation: Option<Document>,
}

impl Catalog {
    /// Fails unless `_id` is unique there.
    pub fn read(database: &Database, name: &str) -> Result<Self> {
        let command = doc! {"listCollections": 1, "filter": {"name": name}};
        let entry = database.run_cursor_command(command).run()?.next().transpose()?;
        let entry = entry.ok_or_else(|| Error::NoSuchCollection {
            database: database.name().into(),
            name: name.into(),
        })?;
        let options = entry.get_document("options").cloned().unwrap_or_default();
        let refuse = |kind: &str, advice| {
            Err(Error::NoUniqueId { name: name.into(), kind: kind.into(), advice }.into())
        };
        if options.contains_key("timeseries") {
            return refuse("a time series", "copy it to a plain collection with $out");
        }
        let collation = options.get_document("collation").ok().cloned();
        let Ok(base) = options.get_str("viewOn") else {
            let is_clustered = options.contains_key("clusteredIndex");
            return Ok(Self { stored_in: name.into(), is_view: false, is_clustered, collation });
        };
        let advice = "page the collection under it, or copy it to one with $out";
        let stages =
            options.get_array("pipeline").into_iter().flatten().filter_map(Bson::as_document);
        if let Some((stage, _)) = stages.flatten().find(|(stage, body)| !keeps_ids(stage, body)) {
            return refuse(&format!("a view with a {stage} stage"), advice);
        }
        // Ids that differ by bytes may be equal to a collation.
        let base = Self::read(database, base)?;
        if collation.is_some() && collation != base.collation {
            return refuse("a view with a collation of its own", advice);
        }
        Ok(Self { stored_in: base.stored_in, is_view: true, is_clustered: false, collation })
    }
}

/// Whether a stage gives each document at most once, with its `_id` unchanged.
fn keeps_ids(stage: &str, body: &Bson) -> bool {
    let is_id = |path: &str| path.split('.').next() == Some("_id");
    let is_other = |path: &Bson| path.as_str().is_some_and(|path| !is_id(path));
    match (stage, body) {
        ("$match" | "$sort", _) => true,
        ("$set" | "$addFields", Bson::Document(fields)) => !fields.keys().any(|path| is_id(path)),
        ("$project", Bson::Document(fields)) => fields.iter().all(|(path, value)| {
            let is_kept = matches!(
                value,
                Bson::Boolean(true) | Bson::Int32(1) | Bson::Int64(1) | Bson::Double(1.0)
            );
            !is_id(path) || (path == "_id" && is_kept)
        }),
        ("$lookup", Bson::Document(lookup)) => lookup.get("as").is_some_and(is_other),
        ("$unset", Bson::Array(paths)) => paths.iter().all(is_other),
        ("$unset", path) => is_other(path),
        _ => false,
    }
}
