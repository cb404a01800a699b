//! `tiebreak audit`.

mod index;
mod ties;

use std::{num::NonZeroUsize, time::Duration};

use anyhow::ensure;
use serde::Serialize;
use tiebreak::{
    audit::{Audit, Auditor},
    cluster::IndexAudit,
};

use crate::{
    Outcome,
    flags::{
        MemoryFlags,
        source::{Opened, Selection, SourceFlags, as_source},
    },
    ui::{
        json::to_json,
        progress::Progress,
        terminal::{inform, print},
    },
};

/// Tell whether a search is safe for plain search_after, and how many documents it loses
///
/// It counts the ties. On an index it also replays the request as written, and finds a fix that it
/// has replayed too. It only reads. The exit code is 1 if the replay finds a fault or any documents
/// tie, even where this page size happens to lose none of them.
#[derive(clap::Args)]
#[command(
    mut_arg("paths", as_source),
    mut_arg("sort", |sort| sort.required_unless_present("body")),
    after_help = "Examples:\n  tiebreak audit http://localhost:9200/orders --body @search.json\n  tiebreak audit orders.ndjson --sort created_at --size 100"
)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,

    /// The documents in a page [default: the body's size, else 100]
    #[arg(long, value_name = "N")]
    size: Option<NonZeroUsize>,

    /// How many examples to name: groups of ties
    #[arg(long, value_name = "N", default_value_t = 5)]
    examples: usize,

    /// The time for a walk; a replay that would take longer covers a sample of the pages
    #[arg(long, value_name = "SECONDS", default_value_t = Auditor::TIME_LIMIT.as_secs(), value_parser = clap::value_parser!(u64).range(0..=86_400))]
    time_limit: u64,

    /// Replay every page, however long that takes
    #[arg(long, conflicts_with = "time_limit")]
    full: bool,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    source: SourceFlags,

    #[command(flatten)]
    memory: MemoryFlags,
}

pub fn run(mut args: Args) -> anyhow::Result<Outcome> {
    args.selection.starts_from_first_page = true;
    let opened = args.source.open(&args.selection)?;
    ensure!(
        matches!(opened, Opened::Index(_)) || !args.selection.names_tiebreaker(),
        "to audit a sort with a tiebreaker, add the field to --sort"
    );
    let progress = Progress::counting("documents");
    let auditor = Auditor::new(args.selection.page_size(args.size, 100)? as u64)?
        .examples(args.examples)
        .time_limit((!args.full).then(|| Duration::from_secs(args.time_limit)))
        .on_progress(move |count| progress.advance(count));
    let (text, has_findings) = match opened {
        Opened::Files(view) => {
            let view = view.limits(args.memory.limits());
            let found = args.source.input.read(|inputs| Ok(auditor.files(&view, inputs)?))?;
            let words = ties::describe_files(&found, &args.selection.query_and_sort()?.1);
            (args.output(&found, &found.audit, words)?, !found.audit.safe || found.rejected > 0)
        }
        Opened::Index(source) => {
            let found = IndexAudit::run(&source, &auditor, &args.source.id.fields)?;
            inform(match &found.walked_because {
                Some(reason) => format!("walked the sort values, because {reason}"),
                None => "counted on the cluster".to_owned(),
            });
            (args.output(&found, &found.audit, index::describe(&found))?, found.has_findings())
        }
        #[cfg(feature = "mongodb")]
        Opened::Collection(source) => {
            let found = tiebreak::mongo::CollectionAudit::run(&source, &auditor)?;
            let words = ties::describe_collection(&found, &args.selection.sort_with_tiebreaker());
            (args.output(&found, &found.audit, words)?, !found.audit.safe)
        }
    };
    // This ends the progress display.
    drop(auditor);
    print(text.trim_end())?;
    Ok(Outcome::finding_if(has_findings))
}

impl Args {
    fn output(
        &self,
        found: &impl Serialize,
        audit: &Audit,
        words: String,
    ) -> anyhow::Result<String> {
        // A gate must not pass on a misspelt query.
        ensure!(
            audit.documents > 0,
            "no document matches, so there is no sort to judge; check the source and the query"
        );
        Ok(if self.json { to_json(found)? } else { words })
    }
}
