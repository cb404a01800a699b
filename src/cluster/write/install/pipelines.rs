//! The pipelines that tiebreak puts on the server.
//!
//! Each is named after its content and is never edited: a change makes a new one. If it replaced a
//! final pipeline of the user's, its first processor calls that one. So an uninstall needs no other
//! state.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::{
    Builtin, Hasher,
    cluster::{Client, Request, Result, error::found, index::Index},
    text::quoted,
};

/// Version 1 kept a key that came with a write. Version 2 computes it whenever the id is there.
const FORMAT_VERSION: u64 = 2;

/// The kind and the name of something that refers to a pipeline.
type Referrer = (&'static str, String);

/// Plans which pipelines to create and which to delete.
pub(super) struct Pipelines<'a> {
    client: &'a Client,
    target: &'a str,
    /// The processors that tiebreak's pipelines should have. None for an uninstall.
    wanted: Option<&'a [Value]>,
    /// The body of each pipeline that was read or planned. Null for one that is not there.
    known: BTreeMap<String, Value>,
    created: BTreeMap<String, Value>,
    /// Each pipeline of tiebreak's that the plan takes away from something, and what from.
    released: BTreeMap<String, BTreeSet<Referrer>>,
}

impl<'a> Pipelines<'a> {
    pub fn new(client: &'a Client, target: &'a str, wanted: Option<&'a [Value]>) -> Self {
        let (known, created, released) = Default::default();
        Self { client, target, wanted, known, created, released }
    }

    /// The user's own pipeline that runs when `current` does: `current` itself, or the one that it
    /// calls if it is tiebreak's.
    pub fn users_pipeline(&mut self, current: Option<&str>) -> Result<Option<String>> {
        let Some(name) = current.filter(|name| Index::is_our_pipeline(name)) else {
            return Ok(current.map(str::to_owned));
        };
        let first = &self.body(name)?["processors"][0];
        Ok(first["pipeline"]["name"].as_str().map(str::to_owned))
    }

    /// The final pipeline that `referrer` should have in place of `current`.
    pub fn next_final(
        &mut self,
        current: Option<&str>,
        referrer: (&'static str, &str),
    ) -> Result<Option<String>> {
        let users_pipeline = self.users_pipeline(current)?;
        self.next_final_around(users_pipeline, current, referrer)
    }

    /// As [`next_final`](Self::next_final), where the user's own pipeline is known already.
    pub fn next_final_around(
        &mut self,
        users_pipeline: Option<String>,
        current: Option<&str>,
        (kind, referrer): (&'static str, &str),
    ) -> Result<Option<String>> {
        let ours = current.filter(|name| Index::is_our_pipeline(name));
        let next = match self.wanted {
            None => users_pipeline,
            Some(wanted) => {
                let call = users_pipeline.map(|name| json!({"pipeline": {"name": name}}));
                let processors: Value = call.into_iter().chain(wanted.iter().cloned()).collect();
                match ours {
                    Some(name) if self.body(name)?["processors"] == processors => Some(name.into()),
                    _ => Some(self.create(processors)),
                }
            }
        };
        if let Some(name) = ours.filter(|&name| Some(name) != next.as_deref()) {
            self.released.entry(name.to_owned()).or_default().insert((kind, referrer.to_owned()));
        }
        Ok(next)
    }

    /// Whether the plan takes away a pipeline that an earlier release made.
    pub fn releases_older_version(&self) -> bool {
        let versions =
            self.released.keys().filter_map(|name| self.known.get(name)?["version"].as_u64());
        versions.min().is_some_and(|version| version < FORMAT_VERSION)
    }

    pub fn creations(&self) -> impl Iterator<Item = Request> {
        self.created.iter().map(|(name, body)| Request::put(&path(name)).json(body))
    }

    /// Deletes each released pipeline that nothing else refers to, and adds a note for the others.
    pub fn deletions(&self, notes: &mut Vec<String>) -> Result<Vec<Request>> {
        if self.released.is_empty() {
            return Ok(Vec::new());
        }
        let references = match self.references() {
            Err(error) if error.status() == Some(403) => {
                let names = self.released.keys().cloned().collect::<Vec<_>>().join(", ");
                notes.push(format!("{names} stays, because this account may not see who uses it"));
                return Ok(Vec::new());
            }
            references => references?,
        };
        let mut deletions = Vec::new();
        for (name, former) in &self.released {
            match references
                .iter()
                .find(|(user, text)| text.contains(name) && !former.contains(user))
            {
                Some(((kind, user), _)) => {
                    notes
                        .push(format!("{name} stays, because the {kind} {} uses it", quoted(user)));
                }
                None => deletions.push(Request::delete(&path(name))),
            }
        }
        Ok(deletions)
    }

    /// Everything that can name a pipeline, as text.
    fn references(&self) -> Result<Vec<(Referrer, String)>> {
        let settings = Request::get(&["_all", "_settings", "index.*_pipeline"]);
        let listings = [
            ("index", settings.parameter("expand_wildcards", "all"), ""),
            ("pipeline", Request::get(&["_ingest", "pipeline"]), ""),
            ("legacy template", Request::get(&["_template"]), ""),
            ("template", Request::get(&["_index_template"]), "index_templates"),
            ("component", Request::get(&["_component_template"]), "component_templates"),
        ];
        let mut references = Vec::new();
        for (kind, request, list) in listings {
            let listing: Value = match self.client.send(&request) {
                // Serverless services have no legacy templates.
                Err(error) if matches!(error.status(), Some(404 | 410)) => continue,
                reply => reply?.json()?,
            };
            // Templates come as a list, and the rest as an object with a member for each.
            if let Some(all) = listing[list].as_array() {
                for each in all {
                    let name = each["name"].as_str().unwrap_or_default();
                    references.push(((kind, name.to_owned()), each.to_string()));
                }
            } else if let Some(all) = listing.as_object() {
                for (name, each) in all {
                    references.push(((kind, name.clone()), each.to_string()));
                }
            }
        }
        Ok(references)
    }

    fn body(&mut self, name: &str) -> Result<&Value> {
        if !self.known.contains_key(name) {
            let body = match found(self.client.send(&Request::get(&path(name))))? {
                Some(reply) => reply.json::<Value>()?[name].clone(),
                None => Value::Null,
            };
            self.known.insert(name.to_owned(), body);
        }
        Ok(&self.known[name])
    }

    fn create(&mut self, processors: Value) -> String {
        // The target's name goes into the digest, so that separate installs share no pipeline.
        let description = format!("Adds the tiebreak sort key to writes to {}", self.target);
        let body = json!({"description": description, "version": FORMAT_VERSION, "processors": processors});
        let digest = Builtin::Sha256.display(&body.to_string());
        let name = format!("{}{}", Index::PIPELINE_PREFIX, &digest[..Index::PIPELINE_DIGITS]);
        self.known.insert(name.clone(), body.clone());
        self.created.insert(name.clone(), body);
        name
    }
}

fn path(name: &str) -> [&str; 3] {
    ["_ingest", "pipeline", name]
}
