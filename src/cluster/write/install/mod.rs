//! A pipeline that stamps documents as they are written.
//!
//! [`Install`] and [`Uninstall`] each say what they want, and `changes` works out the requests that
//! lead there from the cluster's present state. It asks `pipelines` for each index's next final
//! pipeline, and `templates` for what the indices of later rollovers need.

mod changes;
mod pipelines;
mod templates;

use serde_json::{Value, json};

pub use self::{changes::Changes, templates::TemplateUse};
use self::{
    changes::{Wanted, apply_until_done},
    pipelines::Pipelines,
};
use super::script::ServerScheme;
use crate::{
    Scheme,
    cluster::{
        Client, Refusal, Request, Result,
        index::{Index, SchemeRecord, Target, check_id_fields, check_keys, key_properties},
    },
};

const FIRST_PIPELINE: &str = "with any pipeline, the server serialises each new document again (1.10 \
    becomes 1.1), and one that is not valid JSON can fail its whole bulk request";

/// What the pipeline does with a write that shows no id.
///
/// A pipeline sees no `_id` in a write that leaves it to the server, nor in a bulk upsert, and
/// cannot tell the two apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WithoutId {
    /// Gives it a random `_id`, and the key of that. A bulk upsert keeps its own `_id` and gets a
    /// wrong key, so this is for indices that take none.
    Assign,
    /// Stores it unstamped, for a [`Backfill`](crate::cluster::Backfill) to find. A key that it
    /// brings is removed, because nothing shows whose key that is.
    Skip,
    /// Fails it.
    Reject,
}

/// Adds the key's mapping, and a final pipeline that computes the key, to an index.
///
/// A final pipeline of the user's keeps running, before this one. One that an earlier release
/// installed is replaced.
///
/// ```no_run
/// use tiebreak::{Scheme, cluster::{Address, Client, Install, WithoutId}};
///
/// let client = Client::builder(Address::new("http://localhost:9200")?).connect()?;
/// Install::new(&client, "orders", Scheme::default()).without_id(WithoutId::Skip).run()?;
/// # Ok::<(), tiebreak::cluster::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Install<'a> {
    client: &'a Client,
    index: &'a str,
    scheme: Scheme,
    without_id: Option<WithoutId>,
    templates: TemplateUse,
}

impl<'a> Install<'a> {
    /// A scheme without id fields takes those that the index records, or else `_id`.
    pub fn new(client: &'a Client, index: &'a str, scheme: Scheme) -> Self {
        Self { client, index, scheme, without_id: None, templates: TemplateUse::default() }
    }

    /// Required when the id is `_id`. Otherwise the default is [`WithoutId::Skip`].
    pub fn without_id(mut self, policy: WithoutId) -> Self {
        self.without_id = Some(policy);
        self
    }

    /// Says what may be done to index templates.
    pub fn templates(mut self, templates: TemplateUse) -> Self {
        self.templates = templates;
        self
    }

    /// Makes every check, and changes nothing.
    pub fn plan(&self) -> Result<Changes> {
        let (client, scheme) = (self.client, &self.scheme);
        let mut target = Target::get(client, self.index)?;
        let record = SchemeRecord::for_target(scheme, &target)?;
        target.forget_unused_records(client, &record)?;
        // The mapping goes first: a strict one would reject keys, and a static one not index them.
        let requests = target.mapping_requests(scheme, &record)?;
        let policy = self.policy(&target, &record)?;
        check_ingest_nodes(client, &target)?;
        check_id_fields(client, &target, scheme, &record)?;
        // An installed pipeline may be the very cause of wrong keys, so they do not keep it from
        // being replaced by one for the same scheme.
        let is_reinstall =
            requests.is_empty() && target.indices.iter().all(Index::has_our_pipeline);
        if !is_reinstall {
            check_keys(client, &target, scheme, &record)?;
        }
        let processors =
            processors(&ServerScheme::for_ingest(client, &target, scheme, &record)?, policy);
        let mappings = json!({
            "_meta": {SchemeRecord::META_KEY: record},
            "properties": key_properties(scheme),
        });
        let mut changes = Changes { requests, ..Changes::default() };
        if !target.indices.iter().all(Index::has_pipeline) {
            changes.notes.push(FIRST_PIPELINE.to_owned());
        }
        let wanted = Wanted { processors, mappings };
        changes.add_pipeline_requests(client, &target, Some(&wanted), self.templates)
    }

    /// Makes the changes, and gives those that it made.
    pub fn run(&self) -> Result<Changes> {
        apply_until_done(self.client, || self.plan())
    }

    fn policy(&self, target: &Target, record: &SchemeRecord) -> Result<WithoutId> {
        let policy = match self.without_id {
            Some(policy) => policy,
            None if record.id.iter().any(|field| field == "_id") => {
                return Err(target.refuse(Refusal::NoPolicy));
            }
            None => WithoutId::Skip,
        };
        // Where the server makes every `_id`, the pipeline never sees one.
        if record.is_by_id() && policy != WithoutId::Skip {
            target.indices.iter().try_for_each(Index::check_accepts_ids)?;
        }
        if policy == WithoutId::Assign {
            if !record.is_by_id() {
                return Err(target.refuse(Refusal::CannotAssign("the key is not made from _id")));
            }
            if target.indices.iter().any(|index| index.is_on("index.append_only.enabled")) {
                let reason = Refusal::CannotAssign("an append-only index takes no _id");
                return Err(target.refuse(reason));
            }
        }
        Ok(policy)
    }
}

/// Removes what [`Install`] added, and puts back the final pipeline that was there before.
///
/// The keys stay, and so do their mapping and the record of their scheme.
#[derive(Clone, Debug)]
#[must_use]
pub struct Uninstall<'a> {
    client: &'a Client,
    index: &'a str,
    templates: TemplateUse,
}

impl<'a> Uninstall<'a> {
    /// For an index, an alias, a pattern or a data stream.
    pub fn new(client: &'a Client, index: &'a str) -> Self {
        Self { client, index, templates: TemplateUse::default() }
    }

    /// Says what may be done to index templates.
    pub fn templates(mut self, templates: TemplateUse) -> Self {
        self.templates = templates;
        self
    }

    /// Makes every check, and changes nothing.
    pub fn plan(&self) -> Result<Changes> {
        let target = Target::including_closed(self.client, self.index)?;
        Changes::default().add_pipeline_requests(self.client, &target, None, self.templates)
    }

    /// Makes the changes, and gives those that it made.
    pub fn run(&self) -> Result<Changes> {
        apply_until_done(self.client, || self.plan())
    }
}

/// The final pipeline of the user's own that the index runs, if it runs one.
pub(super) fn users_final_pipeline(client: &Client, index: &Index) -> Result<Option<String>> {
    Pipelines::new(client, &index.name, None).users_pipeline(index.final_pipeline())
}

/// A cluster without an ingest node accepts a pipeline, and then fails every write that needs it.
fn check_ingest_nodes(client: &Client, target: &Target) -> Result<()> {
    let request = Request::get(&["_nodes", "ingest:true"]).parameter("filter_path", "_nodes.total");
    let nodes: Value = match client.send(&request) {
        // Not every account may ask, and a serverless service shows no nodes.
        Err(error) if matches!(error.status(), Some(400..=410)) => return Ok(()),
        reply => reply?.json()?,
    };
    if nodes["_nodes"]["total"] == 0 { Err(target.refuse(Refusal::NoIngestNode)) } else { Ok(()) }
}

fn processors(scheme: &ServerScheme, policy: WithoutId) -> Vec<Value> {
    let mut script = scheme.ingest_script(policy == WithoutId::Assign);
    // OpenSearch fails any script on a document that holds an integer of 2^63 or more.
    script["ignore_failure"] = json!(true);
    let mut processors = vec![json!({"script": script})];
    if policy == WithoutId::Reject {
        let message = "tiebreak: this write shows no usable id, so it can have no sort key";
        processors.push(json!({"fail": {"if": scheme.no_id_condition(), "message": message}}));
    }
    processors
}
