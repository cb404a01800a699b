//! Showing the requests that `install` and `uninstall` send.

use serde::Serialize;
use serde_json::value::RawValue;
use tiebreak::{
    cluster::{Changes, Request},
    text::counted,
};

use super::{
    json::print_json,
    terminal::{inform, print},
};

/// Names the requests that were sent, or prints those of a dry run in full, unless JSON will.
pub fn show_changes(changes: &Changes, dry_run: bool, json: bool) -> anyhow::Result<()> {
    for request in &changes.requests {
        if !dry_run {
            inform(request.line());
        } else if !json {
            print(format_args!("{request}\n"))?;
        }
    }
    changes.notes.iter().for_each(|note| inform(format_args!("note: {note}")));
    if changes.requests.is_empty() {
        inform("nothing to change");
    } else if dry_run {
        let requests = counted(changes.requests.len() as u64, "request");
        inform(format_args!("dry run: {requests} not sent"));
    }
    Ok(())
}

pub fn print_changes_as_json(changes: &Changes, dry_run: bool) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Json<'a> {
        dry_run: bool,
        requests: Vec<RequestJson<'a>>,
        notes: &'a [String],
        upgrades_pipeline: bool,
    }

    print_json(&Json {
        dry_run,
        requests: requests_as_json(&changes.requests)?,
        notes: &changes.notes,
        upgrades_pipeline: changes.upgrades_pipeline,
    })
}

#[derive(Serialize)]
pub struct RequestJson<'a> {
    method: &'a str,
    path: String,
    body: Option<&'a RawValue>,
}

pub fn requests_as_json(requests: &[Request]) -> anyhow::Result<Vec<RequestJson<'_>>> {
    let mut all = Vec::new();
    for request in requests {
        let body = match request.body() {
            [] => None,
            body => Some(serde_json::from_slice(body)?),
        };
        all.push(RequestJson { method: request.method(), path: request.path_and_query(), body });
    }
    Ok(all)
}
