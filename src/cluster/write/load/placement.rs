//! Finding the documents that an index has already, so that none gets a second copy.
//!
//! An `_id` is unique only within one shard of one index. A write with another routing, or after a
//! rollover, would put a second document with that `_id` elsewhere. Where that can happen, each
//! batch is preceded by a search for its ids.

use std::sync::Mutex;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::write::{IdSource, Write};
use crate::{
    cluster::{
        Client, Product, Request, Result,
        index::{Index, Target},
        write::install::users_final_pipeline,
    },
    input::Action,
    parallel::lock,
    text::quoted,
};

/// Well inside the default limit of 10,000 hits.
const IDS_A_SEARCH: usize = 1000;

/// The writes whose ids are searched for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lookup {
    None,
    /// The index has documents in several shards, and none of them has a routing.
    Routed,
    All,
}

/// A document that is there already.
pub(super) struct Stored {
    pub index: String,
    pub routing: Option<String>,
    source: Option<String>,
}

/// Where a write belongs.
pub(super) enum Place<'a> {
    /// There is no document that it would double.
    New,
    Existing(&'a Stored),
    /// It would add a second copy, for this reason.
    Nowhere(String),
}

pub(super) struct Placement<'a> {
    client: &'a Client,
    /// The name to search by. An alias with a filter or a routing would hide documents.
    search_name: String,
    window: usize,
    lookup: Lookup,
    needs_sources: bool,
    /// Whether there is one shard in all, to which every routing leads.
    is_one_shard: bool,
    /// The indices that may store other values than they are sent.
    altering: HashSet<String>,
    /// The stored documents that this load deletes, by id and routing, and whether the delete named
    /// that routing. A search may still find them.
    deleted: Mutex<HashMap<(String, Option<String>), bool>>,
}

impl<'a> Placement<'a> {
    /// For a target that has just been refreshed, or that is new.
    pub fn new(client: &'a Client, target: &Target, is_stream: bool, is_new: bool) -> Result<Self> {
        let alias_has = |property: &str| {
            let mut aliases =
                target.indices.iter().filter_map(|index| index.aliases.get(&target.name));
            aliases.any(|alias| !alias[property].is_null())
        };
        let mut search_name = target.name.clone();
        if alias_has("filter") || alias_has("search_routing") {
            let names: Vec<_> = target.indices.iter().map(|index| index.name.as_str()).collect();
            search_name = names.join(",");
        }
        let has_any = |query: Value| {
            let body = json!({"size": 1, "_source": false, "terminate_after": 1, "query": query});
            client.search(&search_name, &body, |page| Ok(!page.hits().is_empty()))
        };
        let is_one_shard = matches!(&target.indices[..], [only] if only.shards() == 1);
        let lookup = if target.indices.len() > 1 {
            Lookup::All
        } else if is_new || !has_any(json!({"match_all": {}}))? {
            Lookup::None
        } else if is_stream
            || alias_has("index_routing")
            || has_any(json!({"exists": {"field": "_routing"}}))?
        {
            Lookup::All
        } else if is_one_shard {
            Lookup::None
        } else {
            Lookup::Routed
        };
        let altering = target.indices.iter().filter(|index| alters_documents(client, index));
        Ok(Self {
            client,
            search_name,
            window: target.window(),
            lookup,
            needs_sources: is_stream,
            is_one_shard,
            altering: altering.map(|index| index.name.clone()).collect(),
            deleted: Mutex::default(),
        })
    }

    /// The stored documents with the ids of those writes that could double one, or of all writes.
    pub fn search(&self, writes: &[&Write], for_all: bool) -> Result<HashMap<String, Vec<Stored>>> {
        let could_double = |write: &Write| match self.lookup {
            Lookup::None => for_all,
            Lookup::Routed => for_all || write.routing.is_some(),
            Lookup::All => true,
        };
        let mut ids: Vec<&str> =
            writes.iter().filter(|write| could_double(write)).map(|write| &*write.id).collect();
        ids.sort_unstable();
        ids.dedup();
        let size = self.window.min(2 * IDS_A_SEARCH);
        let mut groups: Vec<&[&str]> = ids.chunks((size / 2).max(1)).collect();
        let mut found = HashMap::<String, Vec<Stored>>::default();
        while let Some(group) = groups.pop() {
            let hits = self.search_ids(group, size)?;
            // A full page may have left documents out.
            if hits.len() == size && group.len() > 1 {
                groups.extend(group.chunks(group.len().div_ceil(2)));
                continue;
            }
            for (id, stored) in hits {
                found.entry(id).or_default().push(stored);
            }
        }
        Ok(found)
    }

    fn search_ids(&self, ids: &[&str], size: usize) -> Result<Vec<(String, Stored)>> {
        let source = if self.needs_sources {
            self.client.whole_source(&self.search_name)?
        } else {
            json!(false)
        };
        let body = json!({"size": size, "query": {"ids": {"values": ids}}, "_source": source});
        self.client.search(&self.search_name, &body, |page| {
            let hits = page.hits().iter().map(|hit| {
                let (index, routing) = (hit.index.to_string(), hit.routing.clone());
                let source = hit.source().map(str::to_owned);
                (hit.id.to_string(), Stored { index, routing, source })
            });
            Ok(hits.collect())
        })
    }

    /// Where a write belongs, given the stored documents with its id. One that has no routing of
    /// its own follows the stored document. `default_routing` is that of an alias.
    pub fn place<'s>(
        &self,
        write: &Write,
        stored: &'s [Stored],
        default_routing: Option<&str>,
    ) -> Place<'s> {
        let routing = write.routing.as_deref().or(default_routing);
        let same = stored.iter().find(|stored| stored.routing.as_deref() == routing);
        let deletion = |stored: &Stored| {
            lock(&self.deleted).get(&(write.id.clone(), stored.routing.clone())).copied()
        };
        // A delete that names a routing, and then a write that names none, move the document.
        let followed = match stored {
            [only] if write.routing.is_none() && deletion(only) != Some(true) => Some(only),
            _ => None,
        };
        if let Some(found) = same.or(followed) {
            if write.action == Action::Delete {
                let document = (write.id.clone(), found.routing.clone());
                lock(&self.deleted).insert(document, write.routing.is_some());
            }
            return Place::Existing(found);
        }
        let remains = |stored: &&Stored| deletion(stored).is_none();
        let Some(other) = stored.iter().find(remains) else { return Place::New };
        if self.is_one_shard || write.action == Action::Delete && write.routing.is_some() {
            return Place::New;
        }
        let its_routing = match &other.routing {
            Some(routing) => format!("the routing {}", quoted(routing)),
            None => "no routing".to_owned(),
        };
        Place::Nowhere(format!(
            "{} has a document with this id and {its_routing}, and this record would add a second copy; give it the same routing, or delete that document",
            other.index
        ))
    }

    /// Whether a stored document is the one that was sent, as far as anyone can tell.
    pub fn is_same(&self, stored: &Stored, write: &Write) -> bool {
        let parse = |text| serde_json::from_slice::<Value>(text).ok();
        let is_altered = self.altering.contains(&stored.index);
        // A record's own id says which document it is. A made id says only where the record stood.
        if is_altered && write.id_source != IdSource::Made {
            return true;
        }
        let Some(source) = stored.source.as_ref().map(String::as_bytes) else { return false };
        if source == write.document {
            return true;
        }
        match (parse(source), parse(&write.document)) {
            (Some(stored), Some(Value::Object(sent))) if is_altered => {
                sent.iter().all(|(name, value)| stored.get(name) == Some(value))
            }
            (stored, sent) => stored.is_some() && stored == sent,
        }
    }

    /// The present state of documents in known indices, refreshed or not.
    pub fn fetch(&self, wanted: &[(&Write, &str)]) -> Result<Vec<Option<Stored>>> {
        #[derive(Deserialize)]
        struct Fetched {
            docs: Vec<FetchedDocument>,
        }
        #[derive(Deserialize)]
        struct FetchedDocument {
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
            let mut doc = json!({"_index": index, "_id": write.id});
            if let Some(routing) = &write.routing {
                doc["routing"] = json!(routing);
            }
            doc
        });
        let mut request =
            Request::post(&["_mget"]).json(&json!({"docs": docs.collect::<Vec<_>>()}));
        // These versions leave vectors out of `_source`, and take the option only in the URL.
        if self.client.server().is_at_least(Product::Elasticsearch, 9, 2) {
            request = request.parameter("_source_exclude_vectors", false);
        }
        self.client.send_and(&request, |reply| {
            let Fetched { docs } = reply.json()?;
            if docs.len() != wanted.len() || docs.iter().any(|doc| doc.found.is_none()) {
                return Err(reply.partial("a document could not be read"));
            }
            let stored = docs.into_iter().map(|FetchedDocument { index, found, source }| {
                let source = source.map(|source| source.get().to_owned());
                (found == Some(true)).then_some(Stored { index, routing: None, source })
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
