mod page;
mod table;
mod wording;

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::{builder::RangedU64ValueParser, value_parser};
use tiebreak::cluster::bench::{Bench, Method};

use crate::{
    Outcome,
    flags::{connection::ConnectionFlags, source::Selection},
    html::PageFile,
    ui::{json::print_json, progress::Progress, terminal::print},
};

/// Each document takes a few hundred bytes of memory.
const MOST_DEPTH: u64 = 10_000_000;

/// Time each way of paging on an index, and count the documents that each skips or repeats
///
/// It only reads, one request at a time, and stops at a depth and a time limit.
#[derive(clap::Args)]
#[command(
    mut_arg("sort", |sort| sort.required_unless_present("body")),
    after_help = "Example:\n  tiebreak bench http://localhost:9200/orders --sort created_at --html bench.html"
)]
pub struct Args {
    /// The URL of an index, alias, pattern or data stream
    index: String,

    #[command(flatten)]
    selection: Selection,

    /// The documents in a page [default: the body's size, else 100]
    #[arg(long, value_name = "N")]
    size: Option<NonZeroUsize>,

    /// Cover the first N documents of the order
    #[arg(long, value_name = "N", default_value_t = Bench::DEPTH, value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_DEPTH))]
    depth: usize,

    /// The time for a walk; each stops once its requests have taken this long
    #[arg(long, value_name = "SECONDS", default_value_t = Bench::TIME_LIMIT.as_secs(), value_parser = value_parser!(u64).range(1..=86_400))]
    time_limit: u64,

    /// Also time these methods, which can strain a large cluster
    #[arg(long, value_name = "METHOD", value_enum, value_delimiter = ',')]
    with: Vec<Costly>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    /// Also write the report to FILE, as one page with charts that needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    connection: ConnectionFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Costly {
    /// Break ties on _id, which loads every id onto the server's heap
    AfterId,
    /// Break ties by a script, which reads the id of every tied document for each page
    AfterScript,
}

pub fn run(mut args: Args) -> anyhow::Result<Outcome> {
    args.selection.starts_from_first_page = true;
    let inputs = Vec::from_iter(args.selection.file());
    let page_file = args.html.as_ref().map(|path| PageFile::start(path, &inputs)).transpose()?;
    let source = args.selection.open_index(&args.connection, &args.index)?;
    let progress = Progress::counting("hits");
    let bench = Bench::new(&source)
        .size(args.selection.page_size(args.size, Bench::SIZE)?)
        .depth(args.depth)
        .time_limit(Duration::from_secs(args.time_limit))
        .on_progress(move |hits| progress.advance(hits));
    let methods = args.with.iter().map(|costly| match costly {
        Costly::AfterId => Method::Id,
        Costly::AfterScript => Method::Script,
    });
    let mut report = methods.fold(bench, Bench::allow).run()?;
    wording::add_advice(&mut report);
    if let Some(file) = page_file {
        file.finish(&page::render(&report))?;
    }
    if args.json {
        print_json(&report)?;
    } else {
        print(table::render(&report)?)?;
    }
    Ok(Outcome::Fine)
}
