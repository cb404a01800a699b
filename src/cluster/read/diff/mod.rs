//! An index as a side of a comparison.
//!
//! It is read whole by an export, and asked again for single ids by a search. `sums` has the
//! requests that compare ids by ranges of the key.

mod sums;

use serde_json::{Value, json};

use crate::{
    Scheme,
    cluster::{IndexExport, IndexSource, index::Target},
    diff::{
        Side,
        source::{Collector, Document, KeyRanges, Kind, Source},
    },
    export::{Error, Result},
    search::{object::JsonObject, reply::SearchReply},
};

impl<'a> Side<'a> {
    /// The matches in an index. Give the source no sort, which would only slow the reading.
    pub fn index(source: &'a IndexSource) -> Self {
        // It only adds detail, so an account that may not read metadata can do without.
        let target = Target::find(&source.client, source.name()).ok().flatten();
        Self(Box::new(IndexSide { source, target }))
    }
}

struct IndexSide<'a> {
    source: &'a IndexSource,
    target: Option<Target>,
}

impl Source for IndexSide<'_> {
    fn kind(&self) -> Kind {
        Kind::Index
    }

    fn scheme(&self) -> Scheme {
        self.source.plan.mapping.scheme.clone()
    }

    fn read(&mut self, to: &mut Collector<'_>) -> Result<u64> {
        to.add_export(|export, lines| IndexExport::new(self.source).run(export, lines))?;
        Ok(0)
    }

    /// A search, unlike a get, finds an id under every routing and in every index behind the name.
    fn look_up(&self, ids: &[String], to: &mut Collector<'_>) -> Result<()> {
        self.refresh()?;
        let matches = self.source.filtered(self.query_for(ids, to.id_fields()));
        let size = (2 * ids.len()).min(matches.window());
        let body = whole_answer(matches.plan.hits_body(to.needs_documents()), size);
        let answer = matches.ask(body, None, |reply| {
            Ok((reply.total()? == reply.hits().len() as u64).then(|| OwnedHit::all_in(&reply)))
        })?;
        let Some(hits) = answer else {
            return to.add_export(|export, lines| IndexExport::new(&matches).run(export, lines));
        };
        for hit in hits {
            if hit.source.is_none() && to.needs_documents() {
                return Err(Error::NoSource(hit.id));
            }
            to.add(&hit.document())?;
        }
        Ok(())
    }

    fn is_boolean(&self, field: &str) -> bool {
        self.has_type(field, "boolean")
    }

    fn key_ranges(&self) -> Option<&dyn KeyRanges> {
        Some(self)
    }
}

impl IndexSide<'_> {
    /// A name without metadata, such as that of an index in a remote cluster, cannot be refreshed.
    fn refresh(&self) -> Result<()> {
        if self.target.is_some() {
            self.source.client.refresh_if_allowed(self.source.name())?;
        }
        Ok(())
    }

    fn has_type(&self, field: &str, wanted: &str) -> bool {
        let fits = |target: &Target| {
            target.indices.iter().all(|index| index.type_of(field) == Some(wanted))
        };
        self.target.as_ref().is_some_and(fits)
    }

    /// The documents with these `_id`s, and those that have one of them in an id field that can be
    /// searched for exact values.
    fn query_for(&self, ids: &[String], id_fields: &[String]) -> Value {
        // A server refuses an empty `_id`.
        let ids: Vec<_> = ids.iter().filter(|id| !id.is_empty()).collect();
        let mut clauses = vec![json!({"ids": {"values": ids}})];
        if let [field] = id_fields {
            if self.has_type(field, "keyword") {
                clauses.push(json!({"terms": {field: ids}}));
            } else if self.has_type(field, "text") {
                clauses.push(json!({"terms": {format!("{field}.keyword"): ids}}));
            } else if self.has_type(field, "long") {
                let numbers: Vec<i64> = ids.iter().flat_map(|id| id.parse()).collect();
                clauses.push(json!({"terms": {field: numbers}}));
            }
        }
        json!({"bool": {"should": clauses, "minimum_should_match": 1}})
    }
}

/// A body whose reply shows whether it has every match.
fn whole_answer(body: JsonObject, size: usize) -> JsonObject {
    body.with("size", size).with("sort", ["_doc"]).with("track_total_hits", true)
}

/// A hit that outlasts its reply, so that nothing is made of a reply that is then asked for again.
struct OwnedHit {
    id: String,
    index: String,
    routing: Option<String>,
    source: Option<String>,
    /// The doc values that were asked for.
    fields: Value,
}

impl OwnedHit {
    fn all_in(reply: &SearchReply<'_>) -> Vec<Self> {
        let mut hits = Vec::new();
        for hit in reply.hits() {
            let fields = hit.others.iter().find(|(name, _)| name == "fields");
            hits.push(Self {
                id: hit.id.to_string(),
                index: hit.index.to_string(),
                routing: hit.routing.clone(),
                source: hit.source().map(str::to_owned),
                fields: fields
                    .and_then(|(_, text)| serde_json::from_str(text.get()).ok())
                    .unwrap_or_default(),
            });
        }
        hits
    }

    fn document(&self) -> Document<'_> {
        Document {
            id: &self.id,
            index: Some(&self.index),
            routing: self.routing.as_deref(),
            json: self.source.as_deref().unwrap_or("{}").as_bytes(),
            ..Document::default()
        }
    }
}
