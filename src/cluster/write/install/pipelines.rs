//! Our pipelines on the server.
//!
//! One is named after its content and never edited, and its first processor calls the final
//! pipeline that it displaced. So nothing else needs to be remembered in order to take it away.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::{
    Builtin, Hasher,
    cluster::{Client, Request, Result, error::found, index::Index},
    text::quoted,
};

const FORMAT_VERSION: u32 = 1;

/// The kind and the name of something that refers to a pipeline.
type User = (&'static str, String);

pub(super) struct Pipelines<'a> {
    client: &'a Client,
    target: &'a str,
    /// What ours should do. None if ours are to go.
    wanted: Option<&'a [Value]>,
    /// The processors of those that were read or planned; none for one that is not there.
    known: BTreeMap<String, Option<Vec<Value>>>,
    created: BTreeMap<String, Value>,
    /// Those of ours that lose users, and the users.
    released: BTreeMap<String, BTreeSet<User>>,
}

impl<'a> Pipelines<'a> {
    pub fn new(client: &'a Client, target: &'a str, wanted: Option<&'a [Value]>) -> Self {
        let (known, created, released) = Default::default();
        Self { client, target, wanted, known, created, released }
    }

    /// The user's own pipeline that runs when `current` does.
    pub fn users_part(&mut self, current: Option<&str>) -> Result<Option<String>> {
        let Some(name) = current.filter(|name| Index::is_our_pipeline(name)) else {
            return Ok(current.map(str::to_owned));
        };
        let first = self.processors(name)?.and_then(|processors| processors.first());
        Ok(first.and_then(|first| first["pipeline"]["name"].as_str()).map(str::to_owned))
    }

    /// The final pipeline that `user` should have in place of `current`.
    pub fn successor(
        &mut self,
        current: Option<&str>,
        user: (&'static str, &str),
    ) -> Result<Option<String>> {
        let displaced = self.users_part(current)?;
        self.wrapping(displaced, current, user)
    }

    /// As [`successor`](Self::successor), where the user's own pipeline is known.
    pub fn wrapping(
        &mut self,
        displaced: Option<String>,
        current: Option<&str>,
        (kind, user): (&'static str, &str),
    ) -> Result<Option<String>> {
        let ours = current.filter(|name| Index::is_our_pipeline(name));
        let next = match self.wanted {
            None => displaced,
            Some(wanted) => {
                let call = displaced.map(|name| json!({"pipeline": {"name": name}}));
                let processors: Vec<_> = call.into_iter().chain(wanted.iter().cloned()).collect();
                match ours {
                    Some(name) if self.processors(name)? == Some(&processors) => Some(name.into()),
                    _ => Some(self.create(processors)),
                }
            }
        };
        if let Some(name) = ours.filter(|&name| Some(name) != next.as_deref()) {
            self.released.entry(name.to_owned()).or_default().insert((kind, user.to_owned()));
        }
        Ok(next)
    }

    pub fn creations(&self) -> impl Iterator<Item = Request> {
        self.created.iter().map(|(name, body)| Request::put(&path(name)).json(body))
    }

    /// Deletes those that nothing else refers to, and notes the others.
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
    fn references(&self) -> Result<Vec<(User, String)>> {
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
            let mut add = |name: &str, body: &Value| {
                references.push(((kind, name.to_owned()), body.to_string()))
            };
            match (listing[list].as_array(), listing.as_object()) {
                (Some(all), _) => {
                    all.iter().for_each(|each| add(each["name"].as_str().unwrap_or(""), each))
                }
                (_, all) => all.into_iter().flatten().for_each(|(name, each)| add(name, each)),
            }
        }
        Ok(references)
    }

    fn processors(&mut self, name: &str) -> Result<Option<&Vec<Value>>> {
        if !self.known.contains_key(name) {
            let reply = found(self.client.send(&Request::get(&path(name))))?;
            let body = reply.map(|reply| reply.json::<Value>()).transpose()?;
            let processors = body.and_then(|body| body[name]["processors"].as_array().cloned());
            self.known.insert(name.to_owned(), processors);
        }
        Ok(self.known[name].as_ref())
    }

    fn create(&mut self, processors: Vec<Value>) -> String {
        // With the target in it, separate installs share no pipeline.
        let description = format!("Adds the tiebreak sort key to writes to {}", self.target);
        let body = json!({"description": description, "version": FORMAT_VERSION, "processors": processors});
        let digest = Builtin::Sha256.display(&body.to_string());
        let name = format!("{}{}", Index::PIPELINE_PREFIX, &digest[..Index::PIPELINE_DIGITS]);
        self.known.insert(name.clone(), Some(processors));
        self.created.insert(name.clone(), body);
        name
    }
}

fn path(name: &str) -> [&str; 3] {
    ["_ingest", "pipeline", name]
}
