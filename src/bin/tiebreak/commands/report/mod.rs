//! `tiebreak report`: runs the analyser on a source (`ids`), and shows the result in the terminal
//! (`table`), as a page (`page`) or as JSON.

mod ids;
mod next_command;
mod page;
mod table;
mod wording;

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use clap::builder::PossibleValuesParser;
use serde::Serialize;
use tiebreak::{Analyser, Builtin, Layout, Report, analyser::NextStep, export};

use crate::{
    Outcome, files,
    flags::{
        MemoryFlags,
        input::InputFlags,
        source::{Opened, Selection, SourceFlags, as_source},
    },
    html::PageFile,
    ui::{json::print_json, terminal::print},
};

/// Show which hashers collide on these ids, against chance, and what to use
#[derive(clap::Args)]
#[command(
    mut_arg("paths", as_source),
    after_help = "Example:\n  tiebreak report orders.ndjson --id order_id --html report.html"
)]
pub struct Args {
    /// The hash functions to test, separated by commas; pair and single are the stored sha256 keys
    /// [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = hash_names())]
    hash: Vec<String>,

    /// Count the collisions in a key that the documents already hold, in one field or in two with a
    /// comma between them [default: the tiebreak key, if they have it]
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    stored: Vec<String>,

    /// Give the collisions to expect at N ids, such as 5000000 or 1e12 [default: a hundred times
    /// as many as there are]
    #[arg(long, value_name = "N", value_parser = count)]
    project: Option<u64>,

    /// Exit 1 if a tested hasher or the stored key collides, an id repeats or a record is rejected
    #[arg(long)]
    check: bool,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    /// Also write the report to FILE, as one page with charts that needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// How many examples to name: repeated ids, and groups of each hasher [default: 5]
    #[arg(long, value_name = "N")]
    examples: Option<usize>,

    #[command(flatten)]
    source: SourceFlags,

    #[command(flatten)]
    memory: MemoryFlags,
}

fn hash_names() -> PossibleValuesParser {
    let layouts = [Layout::Single, Layout::Pair].map(Layout::as_str);
    PossibleValuesParser::new(Builtin::ALL.map(Builtin::as_str).into_iter().chain(layouts))
}

fn count(text: &str) -> Result<u64, &'static str> {
    let digits = text.replace([',', '_'], "");
    if let Ok(count @ 1..) = digits.parse() {
        return Ok(count);
    }
    match digits.parse::<f64>() {
        Ok(count @ 1.0..=1e19) if count.fract() == 0.0 => Ok(count as u64),
        _ => Err("give a whole number from 1 to 1e19, such as 5000000 or 1e12"),
    }
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    report: &'a Report,
    next_command: Option<&'a str>,
}

pub fn run(mut args: Args) -> anyhow::Result<Outcome> {
    let analyser = analyser(&args)?;
    let page_file =
        args.html.as_ref().map(|path| start_page(path, &args.source.input)).transpose()?;
    let opened = args.source.open(&Selection::default())?;
    args.source.forget_credentials();
    let report = analyse(analyser, &opened, &args)?;
    let input = &args.source.input;
    let next_command = match opened {
        Opened::Files(_) => next_command::for_files(&report, input),
        Opened::Index(_) => next_command::for_index(&report, input, &args.source.id.fields),
        #[cfg(feature = "mongodb")]
        Opened::Collection(_) => {
            crate::ui::terminal::inform(
                "a collection pages without a key; this shows how its ids would fare in an \
                 index, where 1 and \"1\" are one id",
            );
            None
        }
    };
    if let Some(file) = page_file {
        file.finish(&page::render(&report, &input.paths, next_command.as_deref()))?;
    }
    ensure!(!args.check || report.distinct_ids + report.rejected > 0, "there are no ids to check");
    let has_no_key = report.stored.as_ref().is_some_and(|stored| stored.present == 0);
    ensure!(
        !args.check || args.stored.is_empty() || !has_no_key,
        "no document has the key that --stored names, so there is none to check"
    );
    let printed = if args.json {
        print_json(&Json { report: &report, next_command: next_command.as_deref() })
    } else {
        print(table::Table { report: &report, next_command: next_command.as_deref() })
    };
    // A gate must not pass because its output went to `head`.
    if args.check && (report.has_findings() || report.rejected > 0) {
        return Ok(Outcome::Finding);
    }
    printed.map(|()| Outcome::Fine)
}

/// Analyses the source, with the key that `--stored` names, or else the one that an index maps.
fn analyse(analyser: Analyser, opened: &Opened, args: &Args) -> anyhow::Result<Report> {
    let read = |fields: &[String]| {
        let analyser = match fields {
            [] => analyser.clone(),
            [only] => analyser.clone().stored_key(only, None),
            [first, second] => analyser.clone().stored_key(first, Some(second)),
            _ => bail!("--stored takes the one or two fields of a key"),
        };
        ids::read(opened, &args.source, !fields.is_empty(), |inputs| Ok(analyser.analyse(inputs)?))
    };
    let (Opened::Index(index), []) = (opened, &args.stored[..]) else { return read(&args.stored) };
    let Some(scheme) = index.key_scheme() else { return read(&[]) };

    let mut report = match read(scheme.key_fields()) {
        Err(error) if matches!(error.downcast_ref(), Some(export::Error::NoSource(_))) => {
            read(&[])?
        }
        report => report?,
    };
    // The index can have keys that its `_source` does not show.
    let sees_no_key = report.stored.as_ref().is_none_or(|stored| stored.present == 0);
    if sees_no_key && report.advice.next == NextStep::Stamp && index.is_stamped()? {
        report.stored = None;
        report.advice.next = NextStep::Nothing;
        report.advice.text =
            "Every document has a key, so there is nothing to stamp. The keys are \
            not in _source, so they were not compared."
                .to_owned();
    }
    Ok(report)
}

fn start_page(path: &Path, input: &InputFlags) -> anyhow::Result<PageFile> {
    let file = PageFile::start(path, &input.paths)?;
    ensure!(
        !input.rejects.as_ref().is_some_and(|rejects| files::are_same(rejects, path)),
        "--html {} would overwrite the rejected records; give it another name",
        path.display()
    );
    Ok(file)
}

fn analyser(args: &Args) -> anyhow::Result<Analyser> {
    let mut analyser = Analyser::default()
        .id_fields(&args.source.id.fields)
        .limits(args.memory.limits())
        .project(args.project);
    if let Some(count) = args.examples {
        analyser = analyser.examples(count);
    }
    for name in &args.hash {
        analyser = match name.parse::<Layout>() {
            Ok(layout) => analyser.layout(layout),
            Err(_) => analyser.hasher(name.parse::<Builtin>()?),
        };
    }
    Ok(analyser)
}
