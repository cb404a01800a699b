//! Checking the index and making it ready, and noticing when it changes under the load.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    mapping::{NewFields, try_named_types},
    options::Load,
    placement::Placement,
    survey::Columns,
    write::{IdSource, Write},
};
use crate::{
    Layout,
    cluster::{
        Client, Error, Refusal, Request, Result,
        index::{Index, IndexUuids, SchemeRecord, Target, check_document_ids, check_keys},
        write::bulk::Sender,
    },
    json,
    parallel::lock,
    text::quoted,
};

/// Small batches share one check that the indices are the same.
const CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// How many of an input's first records are compared with the index's documents.
const SAMPLE: usize = 100;

/// How an input's records are named.
#[derive(Clone)]
pub(super) struct Naming {
    pub id_fields: Vec<String>,
    /// Whether they have an `_id` that is not the identity in those fields.
    pub keeps_other_ids: bool,
}

/// The index, alias or data stream, as it was when it was made ready.
pub(super) struct Destination<'a> {
    client: &'a Client,
    target: Target,
    uuids: IndexUuids,
    pub record: SchemeRecord,
    pub is_new: bool,
    /// The settings in the load's definitions that the new index did not get.
    pub left_out_settings: Vec<String>,
    pub is_stream: bool,
    pub new_fields: NewFields,
    /// The name that bulk requests go to. For an alias it is the write index, so that a rollover
    /// cannot redirect a request that is on its way.
    pub bulk_name: String,
    /// The routing that an alias gives writes without one.
    pub default_routing: Option<String>,
    pub sender: Sender<'a>,
    pub placement: Placement<'a>,
    last_check: Mutex<Instant>,
    has_rolled_over: AtomicBool,
}

impl<'a> Destination<'a> {
    /// Checks the index, creates it if need be, and maps the key and the fields with known types.
    /// A dry run only checks. `first` are the input's first writes.
    pub fn prepare(
        load: &Load<'a>,
        naming: &Naming,
        first: &[Write],
        columns: &Columns,
    ) -> Result<Self> {
        let (client, name, scheme) = (load.client, load.index, load.enricher.scheme());
        let found = Target::find(client, name)?;
        let is_new = found.is_none();
        if is_new || load.is_dry_run {
            try_named_types(load)?;
        }
        let mut left_out_settings = Vec::new();
        let mut target = match found {
            Some(target) => target,
            None if load.is_dry_run => simulate(client, name)?,
            None => {
                match &load.definitions {
                    Some(definitions) => left_out_settings = definitions.create(client, name)?,
                    None => Target::create(client, name, None)?,
                }
                Target::get(client, name)?
            }
        };
        let exists = !is_new || !load.is_dry_run;
        let record = record_for(target.record()?.as_ref(), load, naming);
        if exists {
            target.forget_unused_records(client, &record)?;
            target.mapping_requests(scheme, &record)?;
        }
        let alias = alias_write_index(&target);
        let newest = &target.indices[target.indices.len() - 1];
        let write_index = alias.map_or(newest, |(index, _)| index);
        let new_fields = NewFields::plan(load, &target, write_index, columns)?;
        if alias.is_some() || target.indices.len() == 1 {
            write_index.check_writable()?;
        }
        target.indices.iter().try_for_each(Index::check_accepts_ids)?;
        if exists {
            check_keys(client, &target, scheme, &record)?;
            check_naming(load, &target, naming, first)?;
        }
        if !load.is_dry_run {
            // These go first, as the server may refuse them.
            new_fields.apply(load)?;
            target.map_key(client, scheme, &record)?;
        }
        let is_stream = !target.is_one_index()
            && target.indices.iter().all(|index| index.data_stream.is_some());
        let bulk_name = alias.map_or(name, |(index, _)| &index.name).to_owned();
        Ok(Self {
            client,
            uuids: IndexUuids::of(&target),
            record,
            is_new,
            left_out_settings,
            is_stream,
            new_fields,
            sender: Sender::new(client, Request::post(&[&bulk_name, "_bulk"])),
            bulk_name,
            default_routing: alias
                .and_then(|(_, alias)| alias["index_routing"].as_str())
                .map(String::from),
            placement: Placement::new(client, &target, is_stream, is_new)?,
            target,
            last_check: Mutex::new(Instant::now()),
            has_rolled_over: AtomicBool::new(false),
        })
    }

    /// Refuses a further input whose keys the index's record would not explain.
    pub fn admit(&self, load: &Load<'_>, naming: &Naming) -> Result<()> {
        let wanted = record_for(Some(&self.record), load, naming);
        if wanted == self.record {
            return Ok(());
        }
        let (recorded, wanted) = (self.record.to_string(), wanted.to_string());
        Err(self.target.refuse(Refusal::OtherScheme { recorded, wanted }))
    }

    /// A field's type, if it had one before the load or has been given one.
    pub fn type_of(&self, field: &str) -> Option<&str> {
        let given = self.new_fields.mapping.get(field).and_then(|mapping| mapping["type"].as_str());
        given.or_else(|| self.target.indices.iter().rev().find_map(|index| index.type_of(field)))
    }

    /// Fails if an index was deleted or replaced, and notes a rollover.
    pub fn check_indices(&self) -> Result<()> {
        let added = self.uuids.check(self.client)?;
        if !added.is_empty() && !self.has_rolled_over() {
            // What this load wrote before the rollover has to be found from now on.
            self.client.refresh_if_allowed(&self.target.name)?;
            self.has_rolled_over.store(true, Relaxed);
        }
        Ok(())
    }

    /// As [`check_indices`](Self::check_indices), unless that was done a moment ago.
    pub fn check_indices_if_due(&self) -> Result<()> {
        let mut last_check = lock(&self.last_check);
        if last_check.elapsed() >= CHECK_INTERVAL {
            self.check_indices()?;
            *last_check = Instant::now();
        }
        Ok(())
    }

    /// Whether a check has found a new index behind the name.
    pub fn has_rolled_over(&self) -> bool {
        self.has_rolled_over.load(Relaxed)
    }
}

/// If the target is an alias of indices: the one that takes its writes, and the alias as that
/// index has it.
fn alias_write_index(target: &Target) -> Option<(&Index, &Value)> {
    let is_only = target.indices.len() == 1;
    target.indices.iter().find_map(|index| {
        let alias = index.aliases.get(&target.name)?;
        alias["is_write_index"].as_bool().unwrap_or(is_only).then_some((index, alias))
    })
}

/// Where `load` makes the identity the `_id`, a record that says `_id` stays true whatever the id
/// fields are.
fn record_for(recorded: Option<&SchemeRecord>, load: &Load<'_>, naming: &Naming) -> SchemeRecord {
    let by_id = recorded.filter(|recorded| recorded.is_by_id() && !naming.keeps_other_ids);
    let id_fields = by_id.map_or(&naming.id_fields, |recorded| &recorded.id);
    SchemeRecord::new(load.enricher.scheme(), id_fields)
}

/// Refuses an index whose documents have other `_id`s than the load would give them.
fn check_naming(load: &Load<'_>, target: &Target, naming: &Naming, first: &[Write]) -> Result<()> {
    let (client, scheme) = (load.client, load.enricher.scheme());
    if !naming.keeps_other_ids {
        return check_document_ids(client, target, scheme, &naming.id_fields);
    }
    // The key finds a record's document whatever its `_id`. A single key may be another's by chance.
    if scheme.layout() != Layout::Pair {
        return Ok(());
    }
    let field = &scheme.key_fields()[0];
    let key_of = |write: &Write| {
        serde_json::from_slice::<i64>(&write.document[json::member(&write.document, 0, field)?])
            .ok()
    };
    let sample = first.iter().filter(|write| write.id_source == IdSource::RecordUnlikeIdentity);
    let keys: Vec<i64> = sample.filter_map(key_of).take(SAMPLE).collect();
    let size = target.window().min(SAMPLE);
    let body = json!({"size": size, "_source": false, "query": {"terms": {field: keys}}});
    client.search(&target.name, &body, |page| {
        let is_in_input = |id: &str| first.iter().any(|write| write.id == id);
        match page.hits() {
            hits @ [hit, ..] if !hits.iter().any(|hit| is_in_input(&hit.id)) => {
                let (id, fields) = (hit.id.to_string(), "the _id of its record".to_owned());
                Err(target.refuse(Refusal::NamedOtherwise { id, fields }))
            }
            _ => Ok(()),
        }
    })
}

/// The index as its templates would make it. An account that may not ask gets an empty one.
fn simulate(client: &Client, name: &str) -> Result<Target> {
    #[derive(Deserialize)]
    struct Simulated {
        template: Index,
    }

    let is_forbidden = |each: char| each.is_uppercase() || "\\/?\"<>| #:".contains(each);
    if name.contains(is_forbidden) || name.starts_with(['-', '+']) {
        return Err(Error::Settings(format!("{} cannot be the name of an index", quoted(name))));
    }
    let simulated = client.send(&Request::post(&["_index_template", "_simulate_index", name]));
    let simulated = simulated.and_then(|reply| reply.json::<Simulated>());
    let mut index = simulated.map(|simulated| simulated.template).unwrap_or_default();
    index.name = name.to_owned();
    Ok(Target { name: name.to_owned(), indices: vec![index] })
}
