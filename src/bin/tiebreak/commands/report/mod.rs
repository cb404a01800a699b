mod ids;
mod next_command;
mod page;
mod table;
mod wording;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use clap::builder::PossibleValuesParser;
use serde::Serialize;
use tiebreak::{Analyser, Builtin, Layout, Report, analyser::NextStep};

use crate::{
    Outcome, files,
    flags::{
        MemoryFlags,
        input::InputFlags,
        source::{Opened, Selection, SourceFlags, as_source},
    },
    html::PageFile,
    ui::terminal::print,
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
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = subject_names())]
    hash: Vec<String>,

    /// Give the collisions to expect at N ids, such as 5000000 or 1e12 [default: a hundred times
    /// as many as there are]
    #[arg(long, value_name = "N", value_parser = count)]
    project: Option<u64>,

    /// Exit 1 if a tested hasher collides, an id repeats or a record is rejected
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

fn subject_names() -> PossibleValuesParser {
    let layouts = [Layout::Single, Layout::Pair].map(Layout::as_str);
    PossibleValuesParser::new(Builtin::ALL.map(Builtin::as_str).into_iter().chain(layouts))
}

fn count(text: &str) -> Result<u64, &'static str> {
    let digits = text.replace([',', '_'], "");
    let scientific = || {
        digits
            .parse::<f64>()
            .ok()
            .filter(|count| (0.0..=1e19).contains(count) && count.fract() == 0.0)
    };
    let count = digits.parse().ok().or_else(|| scientific().map(|count| count as u64));
    count
        .filter(|&count| count > 0)
        .ok_or("give a whole number from 1 to 1e19, such as 5000000 or 1e12")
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
    let report = ids::read(&opened, &args.source, |inputs| Ok(analyser.analyse(inputs)?))?;
    let (step, input) = (report.advice.next, &args.source.input);
    let next_command = match opened {
        Opened::Index(_) if step == NextStep::Stamp => {
            Some(next_command::backfill(input, &args.source.id.fields))
        }
        #[cfg(feature = "mongodb")]
        Opened::Collection(_) => {
            crate::terminal::say(
                "a collection pages without a key; this shows how its ids would fare in an \
                 index, where 1 and \"1\" are one id",
            );
            None
        }
        _ => next_command::suggest(step, input, &report.id_fields),
    };
    if let Some(file) = page_file {
        file.finish(&page::render(&report, &input.paths, next_command.as_deref()))?;
    }
    ensure!(!args.check || report.distinct_ids + report.rejected > 0, "there are no ids to check");
    let printed = if args.json {
        print(serde_json::to_string(&Json {
            report: &report,
            next_command: next_command.as_deref(),
        })?)
    } else {
        print(table::Table { report: &report, next_command: next_command.as_deref() })
    };
    // A gate must not pass because its output went to `head`.
    if args.check && (report.has_findings() || report.rejected > 0) {
        return Ok(Outcome::Finding);
    }
    printed.map(|()| Outcome::Fine)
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
    let analyser = Analyser::default()
        .id_fields(&args.source.id.fields)
        .limits(args.memory.limits())
        .project(args.project);
    let mut analyser = args.examples.into_iter().fold(analyser, Analyser::examples);
    for name in &args.hash {
        analyser = match name.parse::<Layout>() {
            Ok(layout) => analyser.layout(layout),
            Err(_) => analyser.hasher(name.parse::<Builtin>()?),
        };
    }
    Ok(analyser)
}
