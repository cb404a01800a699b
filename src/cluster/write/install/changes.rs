//! The requests that move indices and templates to another final pipeline, and sending them.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Pipelines, TemplateUse, templates::Templates};
use crate::{
    cluster::{Client, Error, Request, Result, index::Target},
    text::quoted,
};

/// A rollover during the work leaves something for a second round.
const MOST_ROUNDS: usize = 3;

/// Writes that are already queued look their pipeline up when their turn comes.
const GRACE_BEFORE_DELETING: Duration = Duration::from_secs(2);

/// The requests that make a change, in an order that is safe to stop at any point.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Changes {
    /// None if there is nothing to do.
    pub requests: Vec<Request>,
    /// What the requests leave undone, and what else the user should know.
    pub notes: Vec<String>,
    /// How many of the requests, at the end, delete a pipeline.
    pub(super) deletions: usize,
}

/// What an install puts in place. An uninstall wants nothing.
pub(super) struct Wanted {
    pub processors: Vec<Value>,
    /// For indices that are created later.
    pub mappings: Value,
}

impl Changes {
    /// Adds the requests that give each index and template its final pipeline.
    pub(super) fn rewire(
        mut self,
        client: &Client,
        target: &Target,
        wanted: Option<&Wanted>,
        template_use: TemplateUse,
    ) -> Result<Self> {
        let processors = wanted.map(|wanted| &wanted.processors[..]);
        let mut pipelines = Pipelines::new(client, &target.name, processors);
        let mut settings = Vec::new();
        if template_use != TemplateUse::None && !target.is_one_index() {
            let templates = Templates::read(client)?;
            let serving = templates.serving(target);
            if serving.is_empty() && wanted.is_some() {
                self.notes.push(format!(
                    "no composable index template covers {}, so install again when it has a new index",
                    quoted(&target.name)
                ));
            }
            for template in serving {
                let mappings = wanted.map(|wanted| &wanted.mappings);
                let requests = templates.rewire(template, mappings, &mut pipelines)?;
                if !requests.is_empty() && template_use == TemplateUse::Own {
                    templates.check_unshared(client, template, target)?;
                }
                settings.extend(requests);
            }
        }
        for index in &target.indices {
            let next = pipelines.successor(index.final_pipeline(), ("index", &index.name))?;
            if next.as_deref() != index.final_pipeline() {
                index.check_changeable()?;
                let body = json!({"index.final_pipeline": next});
                settings.push(Request::put(&[&index.name, "_settings"]).json(&body));
            }
        }
        // A write fails if its pipeline is not there, so one is made first and deleted last.
        let deletions = pipelines.deletions(&mut self.notes)?;
        self.deletions = deletions.len();
        self.requests.extend(pipelines.creations().chain(settings).chain(deletions));
        Ok(self)
    }

    fn apply(&self, client: &Client) -> Result<()> {
        for (at, request) in self.requests.iter().enumerate() {
            if self.requests.len() - at == self.deletions {
                client.sleep(GRACE_BEFORE_DELETING)?;
            }
            client.change(request)?;
        }
        Ok(())
    }
}

/// Applies plans until one is empty, which is the proof that the work is done.
pub(super) fn converge(client: &Client, plan: impl Fn() -> Result<Changes>) -> Result<Changes> {
    let mut done = plan()?;
    let mut next = done.clone();
    for _ in 0..MOST_ROUNDS {
        if next.requests.is_empty() {
            break;
        }
        next.apply(client)?;
        next = plan()?;
        done.requests.extend(next.requests.iter().cloned());
    }
    match next.requests.first() {
        None => Ok(done),
        Some(request) => Err(Error::Partial {
            request: request.line(),
            reason: "the change did not hold; something else may be managing this index".into(),
        }),
    }
}
