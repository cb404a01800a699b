//! `tiebreak diff`: `sides` opens A and B, and `wording` turns the report into text.

mod sides;
mod wording;

use std::{
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, anyhow, ensure};
use tiebreak::{
    OutputFile,
    diff::{Diff, Error, Event, Report},
};

use self::sides::SideFlags;
use crate::{
    Outcome, files,
    flags::{IdFlags, MemoryFlags},
    ui::{
        json::print_json,
        progress::Progress,
        terminal::{conclude, inform, print},
    },
};

/// Compare two copies of the same documents: files, indices or collections
///
/// It finds the ids that are missing from B, extra in B or different, and exits 0 only if there are
/// none. Documents are compared as JSON values with exact numbers, without the key's fields. It
/// writes nothing to a server.
#[derive(clap::Args)]
#[command(
    mut_arg("paths", |paths| paths.hide(true).default_value(None)),
    mut_arg("fields", |id| id.help("The id field; on both sides, and with commas between the fields of a composite id [default: _id, else id]")),
    after_help = "Examples:\n  tiebreak diff orders.ndjson http://localhost:9200/orders -o repair.ndjson\n  tiebreak diff https://old:9200/orders https://new:9200/orders --ids --user ann --b-user bob"
)]
pub struct Args {
    /// Compare only which ids there are; two stamped indices then send sums in place of most ids
    #[arg(long)]
    ids: bool,

    /// Read every id, and so do not rely on each document having the key of its own id
    #[arg(long, requires = "ids")]
    no_sums: bool,

    /// Leave this field out of the comparison; repeat it, or put commas between fields
    #[arg(long, value_name = "FIELD", value_delimiter = ',', conflicts_with = "ids")]
    ignore: Vec<String>,

    /// Write FILE, whole or not at all; it gets the bulk actions that make B equal to A, for load
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Let those actions delete what only B has
    #[arg(long, requires = "output")]
    delete: bool,

    /// How many examples to name: of each kind of difference [default: 5]
    #[arg(long, value_name = "N")]
    examples: Option<usize>,

    /// Print one JSON object with the counts, and with every id that differs
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    id: IdFlags,

    #[command(flatten)]
    sides: SideFlags,

    #[command(flatten)]
    memory: MemoryFlags,
}

pub fn run(mut args: Args) -> anyhow::Result<Outcome> {
    ensure!(!args.ignore.iter().any(String::is_empty), "give --ignore the name of a field");
    args.sides.check()?;
    let mut actions = None;
    if let Some(path) = &args.output {
        ensure!(path != "-", "-o needs a file, so that a part of the actions is never loaded");
        let inputs = args.sides.files_in_use();
        actions = Some(files::create_apart_from(&inputs, "-o", path, OutputFile::create)?);
    }
    let report = compare(&args, actions.as_mut())?;
    if let Some((actions, path)) = actions.zip(args.output.as_ref()) {
        actions.commit().with_context(|| files::cannot_write(path))?;
    }

    if let Some((repairs, path)) = report.repairs.as_ref().zip(args.output.as_ref()) {
        let is_partial = repairs.need_deletes + repairs.ambiguous > 0;
        conclude(is_partial, wording::repairs(repairs, path));
    }
    if let Some(sums) = &report.sums {
        inform(wording::sums(sums));
    }
    if args.json {
        print_json(&report)?;
    } else {
        print(wording::report(&report, args.ids))?;
    }
    Ok(Outcome::finding_if(!report.agree))
}

fn compare(args: &Args, actions: Option<&mut OutputFile>) -> anyhow::Result<Report> {
    let meter = Mutex::new(Meter::new());
    let mut diff = Diff::default()
        .ids_only(args.ids)
        .sums(!args.no_sums)
        .id_fields(&args.id.fields)
        .ignore(&args.ignore)
        .deletes(args.delete)
        .limits(args.memory.limits())
        .on_event(|event| meter.lock().unwrap_or_else(PoisonError::into_inner).show(event));
    if let Some(count) = args.examples {
        diff = diff.examples(count);
    }
    args.sides.with_both(|a, b| {
        let compared = match actions {
            Some(actions) => diff.run_with_repairs(a, b, actions),
            None => diff.run(a, b),
        };
        compared.map_err(|error| match (error, &args.output) {
            (Error::Write(error), Some(path)) => anyhow!(error).context(files::cannot_write(path)),
            (error, _) => error.into(),
        })
    })
}

/// Shows the reading of both sides, and then the examining of what seems to differ.
struct Meter {
    progress: Progress,
    /// The count of the side that was counted first. The end is known only once both are.
    first_count: Option<u64>,
    read: u64,
    is_examining: bool,
}

impl Meter {
    fn new() -> Self {
        let progress = Progress::counting("documents");
        Self { progress, first_count: None, read: 0, is_examining: false }
    }

    fn show(&mut self, event: Event<'_>) {
        match event {
            Event::Counted(count) => {
                if let Some(first) = self.first_count.replace(count) {
                    self.progress = Progress::documents(first + count);
                    self.progress.advance(self.read);
                }
            }
            Event::Read(documents) => {
                self.read += documents;
                self.progress.advance(documents);
            }
            Event::Examined(ids) => {
                if !std::mem::replace(&mut self.is_examining, true) {
                    self.progress = Progress::counting("ids examined");
                }
                self.progress.advance(ids);
            }
            Event::Note(note) => self.progress.inform(format_args!("note: {note}")),
            _ => {}
        }
    }
}
