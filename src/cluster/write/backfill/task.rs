//! One pass as an `_update_by_query` task.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Backfill, BackfillEvent, BackfillPlan, Observer, Pass, Unstampable, pages::Pages,
    plan::Selection, report::EXAMPLES,
};
use crate::cluster::{Error, Request, Result, ServerError, write::script::ServerScheme};

const FIRST_POLL: Duration = Duration::from_millis(50);
const LONGEST_POLL: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
struct Started {
    task: String,
}

#[derive(Deserialize)]
struct State {
    completed: bool,
    task: Task,
    response: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Task {
    status: Option<Counts>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    updated: u64,
    noops: u64,
    version_conflicts: u64,
    failures: Vec<Value>,
    canceled: Option<String>,
}

impl Backfill<'_> {
    pub(super) fn run_task(
        &self,
        plan: &BackfillPlan,
        selection: &Selection,
        script: &ServerScheme,
        observer: &Observer<'_>,
    ) -> Result<Pass> {
        let request = Request::post(&[self.index, "_update_by_query"])
            .parameter("wait_for_completion", false)
            .parameter("slices", "auto")
            .parameter("conflicts", "proceed")
            .parameter("pipeline", "_none")
            .parameter("scroll_size", Pages::new(self, plan, &selection.query)?.size())
            .parameter("requests_per_second", self.rate.map_or(-1, |rate| i64::from(rate.get())))
            .json(&json!({"query": selection.query, "script": script.update_script()}));
        // If a lost reply starts a second task, the two only conflict with each other.
        let Started { task } = self.client.send(&request)?.json()?;
        let counts = match self.follow(&task, plan, observer) {
            Ok(counts) => counts,
            // The task's node has restarted, and has forgotten it.
            Err(error) if error.status() == Some(404) => {
                return Ok(Pass { cut_short: Some(error), ..Pass::default() });
            }
            Err(error) => {
                let _ = self.client.send_once(&Request::post(&["_tasks", &task, "_cancel"]));
                return Err(error);
            }
        };
        let examples =
            if counts.noops > 0 { self.skipped_documents(plan, selection)? } else { Vec::new() };
        let cut_short = counts.failures.first().map(|failure| {
            let status = failure["status"].as_u64().map_or(500, |status| status as u16);
            task_error(&task, status, failure.get("cause").unwrap_or(&failure["reason"]))
        });
        Ok(Pass {
            stamped: counts.updated,
            repaired: 0,
            unstampable: counts.noops,
            examples,
            cut_short,
        })
    }

    /// Polls the task until it has completed.
    fn follow(&self, task: &str, plan: &BackfillPlan, observer: &Observer<'_>) -> Result<Counts> {
        let (mut reported, mut pause) = (0, FIRST_POLL);
        loop {
            self.client.sleep(pause)?;
            pause = LONGEST_POLL.min(pause.mul_f64(1.25));
            // The task writes by name, so it would go on into an index that has replaced its own.
            plan.uuids.check(self.client)?;
            let state: State = self.client.send(&Request::get(&["_tasks", task]))?.json()?;
            if let Some(error) = state.error {
                return Err(task_error(task, 500, &error));
            }
            let counts = state.response.or(state.task.status).unwrap_or_default();
            let done = reported.max(counts.updated + counts.noops + counts.version_conflicts);
            observer(BackfillEvent::Advanced(done - reported));
            reported = done;
            if state.completed {
                return if counts.canceled.is_some() {
                    Err(Error::Interrupted)
                } else {
                    Ok(counts)
                };
            }
        }
    }

    /// The task does not say which documents its script left alone, so they are searched for.
    fn skipped_documents(
        &self,
        plan: &BackfillPlan,
        selection: &Selection,
    ) -> Result<Vec<Unstampable>> {
        self.client.refresh(self.index)?;
        let size = EXAMPLES.min(plan.target.window());
        let body = json!({"size": size, "query": selection.query, "_source": false});
        self.client.search(self.index, &body, |page| {
            let examples = page.hits().iter().map(|hit| Unstampable {
                index: hit.index.to_string(),
                id: hit.id.to_string(),
                reason: "it has no usable id, or another value in the key's field".into(),
            });
            Ok(examples.collect())
        })
    }
}

fn task_error(task: &str, status: u16, error: &Value) -> Error {
    Error::Server {
        request: format!("the task {task}"),
        error: ServerError::from_json(status, error),
    }
}
