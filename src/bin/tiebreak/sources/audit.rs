use std::{fmt::Write, num::NonZeroU64};

use serde::Serialize;
use tiebreak::{
    audit::{Audit, Auditor, FileAudit, Fix},
    cluster::{IndexAudit, IndexKeys},
    paging::Sort,
    text::{counted, grouped, quoted},
};

use super::open::{Opened, Selection, SourceFlags, as_source};
use crate::{
    Outcome,
    progress::Progress,
    terminal::is_hidden,
    terminal::{StdoutClosed, print, say},
};

/// The most characters of a group's values that are shown.
const SHOWN_CHARACTERS: usize = 120;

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
    let progress = Progress::new(None, "{spinner} {human_pos} documents");
    let auditor = Auditor::new(args.size.get())?.on_progress(move |count| progress.advance(count));
    let auditor = args.examples.into_iter().fold(auditor, Auditor::examples);
    let sort = args.selection.sort.clone().unwrap_or_default();
    let (text, has_findings) = match opened {
        Opened::Files(view) => {
            let found = args.source.input.read(|inputs| Ok(auditor.files(&view, inputs)?))?;
            let words = ties(&found.audit, &sort) + &advice_for_files(&found);
            (args.either(&found, words)?, !found.audit.safe || found.rejected > 0)
        }
        Opened::Index(source) => {
            let found = IndexAudit::run(&source, &auditor, &args.source.id.fields)?;
            say(match &found.walked_because {
                Some(reason) => format!("walked the sort values, because {reason}"),
                None => "counted on the cluster".to_owned(),
            });
            let words = ties(&found.audit, &sort) + &advice_for_index(&found);
            (args.either(&found, words)?, found.has_findings())
        }
        #[cfg(feature = "mongodb")]
        Opened::Collection(source) => {
            let found = tiebreak::mongo::CollectionAudit::run(&source, &auditor)?;
            (args.either(&found, super::collection::verdict(&found, &sort))?, !found.audit.safe)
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
    fn either(&self, found: &impl Serialize, words: String) -> anyhow::Result<String> {
        Ok(if self.json { serde_json::to_string(found)? } else { words })
    }
}

fn ties(audit: &Audit, sort: &Sort) -> String {
    ties_under("search_after", audit, sort)
}

/// `method` is the plain way of paging that loses them.
pub fn ties_under(method: &str, audit: &Audit, sort: &Sort) -> String {
    let (documents, sort) = (counted(audit.documents, "document"), shown(&sort.to_string()));
    if audit.safe {
        return format!("safe: no ties among {documents} by {sort}, so {method} loses none\n");
    }
    let size = grouped(audit.size);
    let mut text = match audit.lost {
        0 => format!(
            "unsafe: by {sort}, {method} loses none of {documents} at {size} a page, but only by luck\n"
        ),
        lost => format!(
            "unsafe: by {sort}, {method} loses {} of {documents} at {size} a page\n",
            grouped(lost)
        ),
    };
    text += &format!(
        "{} tie, in {}; the largest has {}\n",
        counted(audit.tied_documents, "document"),
        counted(audit.tie_groups, "group"),
        grouped(audit.largest_group)
    );
    let rows = audit.examples.iter().map(|group| {
        let mut values: String = group.values.get().chars().take(SHOWN_CHARACTERS).collect();
        values.extend((values.len() < group.values.get().len()).then_some('…'));
        ([group.page, group.documents, group.lost].map(grouped), shown(&values))
    });
    let header = (["page", "tied", "lost"].map(str::to_owned), "sort values".to_owned());
    let rows: Vec<_> = [header].into_iter().chain(rows).collect();
    let width =
        rows.iter().flat_map(|(numbers, _)| numbers).map(String::len).max().unwrap_or(0) + 2;
    if rows.len() > 1 {
        text.push('\n');
        for ([page, tied, lost], values) in rows {
            let _ = writeln!(text, "{page:>width$}{tied:>width$}{lost:>width$}  {values}");
        }
    }
    text
}

/// `stamp` is the command that gives keys, unless every document has one.
fn fix(audit: &Audit, fix: Option<&Fix>, stamp: Option<&str>) -> String {
    match (fix, stamp) {
        _ if audit.safe => String::new(),
        (Some(Fix { clause, .. }), _) => {
            let first = stamp.map(|stamp| format!("add the key with tiebreak {stamp}, and "));
            let clause = shown(&clause.to_string());
            format!("\nfix: {}end the sort with the key\n  \"sort\": {clause}\n", first.unwrap_or_default())
        }
        (None, Some(stamp)) => format!("\nfix: some documents have no key; run tiebreak {stamp}\n"),
        (None, None) => {
            "\nfix: keys repeat, so ids do; tiebreak report names them, and tiebreak page copes with them\n"
                .to_owned()
        }
    }
}

fn advice_for_files(FileAudit { audit, stamped, fix: clause, .. }: &FileAudit) -> String {
    fix(audit, clause.as_ref(), (*stamped < audit.documents).then_some("stamp"))
}

fn advice_for_index(found: &IndexAudit) -> String {
    let lacks_keys = found.indices.iter().any(|index| index.stamped < index.documents);
    found.indices.iter().map(keys).collect::<String>()
        + &fix(&found.audit, found.fix.as_ref(), lacks_keys.then_some("backfill"))
}

fn keys(index: &IndexKeys) -> String {
    let mapping = index.mapping.iter().map(|(field, kind)| {
        format!("{} is {}", quoted(field), kind.as_deref().unwrap_or("not mapped"))
    });
    let scheme = match (index.is_recorded, index.sampled) {
        (true, _) => index.scheme.clone(),
        (false, 0) => "none recorded".to_owned(),
        (false, _) => format!("none recorded; tried {}", index.scheme),
    };
    let mut text = format!(
        "\nindex {}\n  keys     {} of {}\n  mapping  {}\n  scheme   {}\n",
        quoted(&index.index),
        grouped(index.stamped),
        counted(index.documents, "document"),
        shown(&mapping.collect::<Vec<_>>().join(", ")),
        shown(&scheme),
    );
    if index.sampled > 0 {
        let ids = index.wrong_ids.iter().map(|id| quoted(id)).collect::<Vec<_>>().join(", ");
        let verdict = match index.wrong {
            0 => "all right".to_owned(),
            wrong => format!("{} wrong, such as {ids}", grouped(wrong)),
        };
        text += &format!("  sample   {} recomputed, {verdict}\n", counted(index.sampled, "key"));
    }
    text
}

/// `text` with JSON's escapes for what could drive a terminal or pass for other text.
pub fn shown(text: &str) -> String {
    let escaped = |character: char| match is_hidden(character) {
        true => character
            .encode_utf16(&mut [0; 2])
            .iter()
            .map(|unit| format!("\\u{unit:04x}"))
            .collect(),
        false => character.to_string(),
    };
    text.chars().map(escaped).collect()
}
