//! One pass as an `_update_by_query` task.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Backfill, BackfillEvent, BackfillPlan, EXAMPLES, Observer, Pass, Unstampable};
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
        script: &ServerScheme,
        observer: &Observer<'_>,
    ) -> Result<Pass> {
        let request = Request::post(&[self.index, "_update_by_query"])
            .parameter("wait_for_completion", false)
            .parameter("slices", "auto")
            .parameter("conflicts", "proceed")
            .parameter("pipeline", "_none")
            .parameter("scroll_size", self.page_size(plan)?)
            .parameter("requests_per_second", self.rate.map_or(-1, |rate| i64::from(rate.get())))
            .json(&json!({"query": plan.query, "script": script.update_script()}));
        // If a lost reply starts a second task, the two only conflict with each other.
        let Started { task } = self.client.send(&request)?.json()?;
        let counts = match self.follow(&task, observer) {
            Ok(counts) => counts,
            // Its node has restarted.
            Err(error) if error.status() == Some(404) => {
                return Ok(Pass { cut_short: Some(error), ..Pass::default() });
            }
            Err(error) => {
                let _ = self.client.send_once(&Request::post(&["_tasks", &task, "_cancel"]));
                return Err(error);
            }
        };
        let examples = if counts.noops > 0 { self.passed_over(plan)? } else { Vec::new() };
        let cut_short = counts.failures.first().map(|failure| {
            let status = failure["status"].as_u64().map_or(500, |status| status as u16);
            task_error(&task, status, failure.get("cause").unwrap_or(&failure["reason"]))
        });
        Ok(Pass { stamped: counts.updated, unstampable: counts.noops, examples, cut_short })
    }

    fn follow(&self, task: &str, observer: &Observer<'_>) -> Result<Counts> {
        let (mut reported, mut pause) = (0, FIRST_POLL);
        loop {
            self.client.sleep(pause)?;
            pause = LONGEST_POLL.min(pause.mul_f64(1.25));
            let state: State = self.client.send(&Request::get(&["_tasks", task]))?.json()?;
            if let Some(error) = state.error {
                return Err(task_error(task, 500, &error));
            }
            let counts = state.response.or(state.task.status).unwrap_or_default();
            let done = reported.max(counts.updated + counts.noops + counts.version_conflicts);
            observer(BackfillEvent::Advanced(done - reported));
            reported = done;
            match (state.completed, &counts.canceled) {
                (false, _) => {}
                (true, None) => return Ok(counts),
                (true, Some(_)) => return Err(Error::Interrupted),
            }
        }
    }

    /// The task does not say which documents its script left alone.
    fn passed_over(&self, plan: &BackfillPlan) -> Result<Vec<Unstampable>> {
        self.client.refresh(self.index)?;
        let body = json!({"size": EXAMPLES, "query": plan.query, "_source": false});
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
