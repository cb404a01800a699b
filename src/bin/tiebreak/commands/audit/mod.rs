mod wording;

use std::num::NonZeroU64;

use anyhow::ensure;
use serde::Serialize;
use tiebreak::{
    audit::{Audit, Auditor},
    cluster::IndexAudit,
};

use self::wording::{advice_for_files, advice_for_index, ties};
use crate::{
    Outcome,
    flags::source::{Opened, Selection, SourceFlags, as_source},
    ui::{
        progress::Progress,
        terminal::{StdoutClosed, print, say},
    },
};

/// Tell whether a sort is safe for plain search_after, and how many documents it loses
///
/// It only reads. The exit code is 1 if any documents tie, even where this page size happens to lose
/// none of them.
#[derive(clap::Args)]
#[command(
    mut_arg("paths", as_source),
    mut_arg("sort", |sort| sort.required(true)),
    after_help = "Example:\n  tiebreak audit http://localhost:9200/orders --sort created_at --size 100"
)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,

    /// The documents in a page
    #[arg(long, value_name = "N", default_value = "100")]
    size: NonZeroU64,

    /// How many examples to name: tie groups [default: 5]
    #[arg(long, value_name = "N")]
    examples: Option<usize>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    source: SourceFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let opened = args.source.open(&args.selection)?;
    ensure!(
        matches!(opened, Opened::Index(_)) || !args.selection.names_tiebreaker(),
        "to audit a sort with a tiebreaker, add the field to --sort"
    );
    let progress = Progress::new(None, "{spinner} {human_pos} documents");
    let auditor = Auditor::new(args.size.get())?.on_progress(move |count| progress.advance(count));
    let auditor = args.examples.into_iter().fold(auditor, Auditor::examples);
    let sort = args.selection.sort.clone().unwrap_or_default();
    let (text, has_findings) = match opened {
        Opened::Files(view) => {
            let found = args.source.input.read(|inputs| Ok(auditor.files(&view, inputs)?))?;
            let words = ties(&found.audit, &sort) + &advice_for_files(&found);
            (args.either(&found, &found.audit, words)?, !found.audit.safe || found.rejected > 0)
        }
        Opened::Index(source) => {
            let found = IndexAudit::run(&source, &auditor, &args.source.id.fields)?;
            say(match &found.walked_because {
                Some(reason) => format!("walked the sort values, because {reason}"),
                None => "counted on the cluster".to_owned(),
            });
            let words = ties(&found.audit, &sort) + &advice_for_index(&found);
            (args.either(&found, &found.audit, words)?, found.has_findings())
        }
        #[cfg(feature = "mongodb")]
        Opened::Collection(source) => {
            let found = tiebreak::mongo::CollectionAudit::run(&source, &auditor)?;
            (
                args.either(&found, &found.audit, wording::collection(&found, &sort))?,
                !found.audit.safe,
            )
        }
    };
    drop(auditor);
    match print(text.trim_end()) {
        // A gate must not pass because its output went to `head`.
        Err(error) if !error.is::<StdoutClosed>() => Err(error),
        _ => Ok(Outcome::finding_if(has_findings)),
    }
}

impl Args {
    fn either(
        &self,
        found: &impl Serialize,
        audit: &Audit,
        words: String,
    ) -> anyhow::Result<String> {
        // A gate must not pass on a misspelt query.
        ensure!(
            audit.documents > 0,
            "no document matches, so there is no sort to judge; check the source and --query"
        );
        Ok(if self.json { serde_json::to_string(found)? } else { words })
    }
}
