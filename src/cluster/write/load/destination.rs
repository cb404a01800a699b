//! Making the index ready, and finding the documents that it has already.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{Load, write::Write};
use crate::{
    Scheme,
    cluster::{
        Client, Error, Refusal, Request, Result,
        index::{Index, SchemeRecord, Target, check_document_ids, check_keys},
        write::install::users_final_pipeline,
    },
};

/// Well inside the default limit of 10,000 hits.
const IDS_A_SEARCH: usize = 1000;

pub(super) struct Destination<'a> {
    client: &'a Client,
    target: Target,
    record: SchemeRecord,
    /// The indices that may store other values than they are sent.
    altering: HashSet<String>,
}

/// A document that is there already.
pub(super) struct Stored {
    pub index: String,
    pub source: Option<String>,
}

impl<'a> Destination<'a> {
    /// Creates the index if need be, checks it, and maps the key and the fields that were named.
    pub fn prepare(load: &Load<'a>, id_fields: &[String]) -> Result<Self> {
        let (client, name, scheme) = (load.client, load.index, load.enricher.scheme());
        let mut target = match Target::find(client, name)? {
            Some(target) => target,
            None => try_types(load).and_then(|()| create(client, name))?,
        };
        let record = record_for(target.record()?.as_ref(), scheme, id_fields);
        target.forget_unused_records(client, &record)?;
        target.mapping_requests(scheme, &record)?;
        let type_requests = target.type_requests(&load.types)?;
        if let [only] = &target.indices[..] {
            only.check_writable()?;
        }
        target.indices.iter().try_for_each(Index::check_accepts_ids)?;
        check_keys(client, &target, scheme, &record)?;
        check_document_ids(client, &target, scheme, id_fields)?;
        // These go first, as the server may refuse them.
        for request in &type_requests {
            client.change(request).map_err(|error| bad_type(name, &error).unwrap_or(error))?;
        }
        target.map_key(client, scheme, &record)?;
        let altering = target.indices.iter().filter(|index| alters_documents(client, index));
        let altering = altering.map(|index| index.name.clone()).collect();
        Ok(Self { client, target, record, altering })
    }

    /// Refuses a further input whose keys the index's record would not explain.
    pub fn admit(&self, scheme: &Scheme, id_fields: &[String]) -> Result<()> {
        let wanted = record_for(Some(&self.record), scheme, id_fields);
        if wanted == self.record {
            return Ok(());
        }
        let (recorded, wanted) = (self.record.to_string(), wanted.to_string());
        Err(self.target.refuse(Refusal::OtherScheme { recorded, wanted }))
    }

    /// Whether a field had a mapping before the load began.
    pub fn maps(&self, field: &str) -> bool {
        self.target.indices.iter().any(|index| index.type_of(field).is_some())
    }

    pub fn is_data_stream(&self) -> bool {
        self.target.indices.iter().all(|index| index.data_stream.is_some())
            && !self.target.is_one_index()
    }

    /// Whether a stored document is the one that was sent, as far as anyone can tell.
    pub fn is_same(&self, stored: &Stored, write: &Write) -> bool {
        let parse = |text| serde_json::from_slice::<Value>(text).ok();
        self.altering.contains(&stored.index)
            || stored.source.as_ref().map(String::as_bytes).is_some_and(|source| {
                source == write.document
                    || parse(source).is_some_and(|stored| Some(stored) == parse(&write.document))
            })
    }

    /// For each write, the document that it would double. An `_id` is unique within one index
    /// only, so this matters behind an alias or a data stream that has rolled over.
    pub fn find_in_any_index(&self, writes: &[Write]) -> Result<Vec<Option<Stored>>> {
        let mut found = HashMap::new();
        for chunk in writes.chunks(IDS_A_SEARCH).filter(|_| self.target.indices.len() > 1) {
            let mut ids: HashSet<_> = chunk.iter().map(|write| write.id.as_str()).collect();
            let source =
                if self.is_data_stream() { self.client.whole_source() } else { json!(false) };
            // An id that is there many times can fill a page, so ask until one has room left.
            while !ids.is_empty() {
                let size = ids.len() + 1;
                let body =
                    json!({"size": size, "query": {"ids": {"values": ids}}, "_source": source});
                let hits = self.client.search(&self.target.name, &body, |page| {
                    let hits = page.hits().iter().map(|hit| {
                        let stored = Stored {
                            index: hit.index.to_string(),
                            source: hit.source().map(str::to_owned),
                        };
                        ((hit.id.to_string(), hit.routing.clone()), stored)
                    });
                    Ok(hits.collect::<Vec<_>>())
                })?;
                if hits.len() < size {
                    ids.clear();
                }
                hits.iter().for_each(|((id, _), _)| _ = ids.remove(id.as_str()));
                found.extend(hits);
            }
        }
        let take = |write: &Write| {
            (!found.is_empty()).then(|| found.remove(&(write.id.clone(), write.routing.clone())))?
        };
        Ok(writes.iter().map(take).collect())
    }

    /// The present state of documents in known indices, refreshed or not.
    pub fn fetch(&self, wanted: &[(&Write, &str)]) -> Result<Vec<Option<Stored>>> {
        #[derive(Deserialize)]
        struct Fetched {
            docs: Vec<Document>,
        }
        #[derive(Deserialize)]
        struct Document {
            #[serde(rename = "_index")]
            index: String,
            found: Option<bool>,
            #[serde(rename = "_source")]
            source: Option<Box<RawValue>>,
        }

        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let docs = wanted.iter().map(|(write, index)| {
            let mut doc =
                json!({"_index": index, "_id": write.id, "_source": self.client.whole_source()});
            if let Some(routing) = &write.routing {
                doc["routing"] = json!(routing);
            }
            doc
        });
        let request = Request::post(&["_mget"]).json(&json!({"docs": docs.collect::<Vec<_>>()}));
        self.client.send_and(&request, |reply| {
            let Fetched { docs } = reply.json()?;
            if docs.len() != wanted.len() || docs.iter().any(|doc| doc.found.is_none()) {
                return Err(reply.partial("a document could not be read"));
            }
            let stored = docs.into_iter().map(|Document { index, found, source }| {
                (found == Some(true))
                    .then(|| Stored { index, source: source.map(|source| source.get().to_owned()) })
            });
            Ok(stored.collect())
        })
    }
}

/// Our own pipeline changes no value. One that this account may not read could do anything.
fn alters_documents(client: &Client, index: &Index) -> bool {
    index.source_filter().is_some()
        || index.source_is_rebuilt()
        || index.default_pipeline().is_some()
        || !matches!(users_final_pipeline(client, index), Ok(None))
}

/// Whatever the id fields, `load` makes them the `_id`, so a record that says `_id` stays true.
fn record_for(
    recorded: Option<&SchemeRecord>,
    scheme: &Scheme,
    id_fields: &[String],
) -> SchemeRecord {
    let by_id = recorded.filter(|recorded| recorded.is_by_id());
    SchemeRecord::new(scheme, by_id.map_or(id_fields, |recorded| &recorded.id))
}

/// Has the server judge the types in a simulated template, so that a bad one leaves no index behind.
/// Not every account may ask, so no other failure counts.
fn try_types(load: &Load<'_>) -> Result<()> {
    if load.types.is_empty() {
        return Ok(());
    }
    let properties: Value =
        load.types.iter().map(|(field, kind)| (field, json!({"type": kind}))).collect();
    let template = json!({
        "index_patterns": [load.index],
        // Two templates for one name may not have the same.
        "priority": i32::MAX,
        "template": {"mappings": {"properties": properties}},
    });
    let reply = load.client.send(&Request::post(&["_index_template", "_simulate"]).json(&template));
    reply.err().and_then(|error| bad_type(load.index, &error)).map_or(Ok(()), Err)
}

/// The refusal that an error amounts to, if the server could not make sense of a mapping.
fn bad_type(index: &str, error: &Error) -> Option<Error> {
    let Error::Server { error, .. } = error else { return None };
    let is_about_mapping = error.kind == "mapper_parsing_exception"
        || error.reason.contains("invalid composite mappings");
    let cause = error.reason.rsplit(": ").next().filter(|_| is_about_mapping)?;
    Some(Error::Refused { index: index.to_owned(), reason: Refusal::BadType(cause.to_owned()) })
}

/// Creates it bare, so that its template applies just as it would to a first write.
fn create(client: &Client, name: &str) -> Result<Target> {
    if let Err(refused) = client.change(&Request::put(&[name])) {
        // A name whose template is for data streams can be nothing else.
        let may_be_stream = refused.is_kind("illegal_argument_exception");
        if !may_be_stream || client.change(&Request::put(&["_data_stream", name])).is_err() {
            return Err(refused);
        }
    }
    Target::get(client, name)
}
