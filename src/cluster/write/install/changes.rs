//! The requests that move indices and templates to another final pipeline, and sending them.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    pipelines::Pipelines,
    templates::{TemplateUse, Templates},
};
use crate::{
    cluster::{Client, Error, Request, Result, index::Target},
    text::quoted,
};

/// A rollover during the work, or a writer that maps the key, leaves something for another round.
const MOST_ROUNDS: usize = 3;

/// A write that is already queued looks its pipeline up only when it runs, and fails if it is gone.
const GRACE_BEFORE_DELETING: Duration = Duration::from_secs(2);

/// The requests that make a change, in an order that is safe to stop at any point.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Changes {
    /// None if there is nothing to do.
    pub requests: Vec<Request>,
    /// What the requests leave undone, and what else the user should know.
    pub notes: Vec<String>,
    /// Whether a pipeline of an earlier release is replaced. That one kept any key which came with
    /// a write, so a [repair](crate::cluster::Backfill::repair) may find wrong keys.
    pub upgrades_pipeline: bool,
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
    pub(super) fn add_pipeline_requests(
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
                if wanted.is_some() {
                    template.check_unmanaged(target)?;
                }
                let mappings = wanted.map(|wanted| &wanted.mappings);
                let requests = templates.requests_for(template, mappings, &mut pipelines)?;
                if !requests.is_empty() && template_use == TemplateUse::Own {
                    templates.check_unshared(client, template, target)?;
                }
                settings.extend(requests);
            }
        }
        for index in &target.indices {
            let next = pipelines.next_final(index.final_pipeline(), ("index", &index.name))?;
            if next.as_deref() != index.final_pipeline() {
                index.check_changeable()?;
                let body = json!({"index.final_pipeline": next});
                settings.push(Request::put(&[&index.name, "_settings"]).json(&body));
            }
        }
        // A write fails if its pipeline is not there, so one is made first and deleted last.
        let deletions = pipelines.deletions(&mut self.notes)?;
        self.upgrades_pipeline = wanted.is_some() && pipelines.releases_older_version();
        self.deletions = deletions.len();
        self.requests.extend(pipelines.creations().chain(settings).chain(deletions));
        Ok(self)
    }

    /// Sends the requests, and adds each that succeeds to `sent`.
    fn apply(&self, client: &Client, sent: &mut Vec<Request>) -> Result<()> {
        for (at, request) in self.requests.iter().enumerate() {
            if self.requests.len() - at == self.deletions {
                client.sleep(GRACE_BEFORE_DELETING)?;
            }
            client.change(request)?;
            sent.push(request.clone());
        }
        Ok(())
    }
}

/// Plans and applies until a plan is empty, which proves that the work is done.
pub(super) fn apply_until_done(
    client: &Client,
    plan: impl Fn() -> Result<Changes>,
) -> Result<Changes> {
    let mut next = plan()?;
    let mut done = Changes { requests: Vec::new(), ..next.clone() };
    for round in 1..=MOST_ROUNDS {
        if next.requests.is_empty() {
            break;
        }
        match next.apply(client, &mut done.requests) {
            // The state has changed since the plan, as when a writer has mapped the key meanwhile.
            Err(error) if error.status() == Some(400) && round < MOST_ROUNDS => {}
            result => result?,
        }
        next = plan()?;
    }
    match next.requests.first() {
        None => Ok(done),
        Some(request) => Err(Error::Partial {
            request: request.line(),
            reason: "the change did not hold; something else may be managing this index".into(),
        }),
    }
}
