//! `tiebreak export`.

use std::{
    io::{self, Write},
    num::{NonZeroU64, NonZeroUsize},
    path::{Path, PathBuf},
    sync::OnceLock,
};

use anyhow::{Context, anyhow, ensure};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use tiebreak::{
    OutputFile,
    cluster::{IndexExport, Part, Strategy},
    export::{Destination, Error, Event, Export, Exported, Lines, Table},
    text::{counted, grouped},
};

use super::export_changes::{self, ChangeFlags};
use crate::{
    Outcome, files,
    flags::{
        MemoryFlags,
        source::{Opened, Selection, SourceFlags, as_source},
    },
    ui::{
        json::print_json,
        progress::Progress,
        terminal::{conclude, inform, stdout_error},
    },
};

/// Write every matching document exactly once, or fail
///
/// Each line is {"_index","_id","_routing","_source"}, which load reads back. The number of lines is
/// checked against a separate count.
#[derive(clap::Args)]
#[command(
    mut_arg("paths", as_source),
    after_help = "Example:\n  tiebreak export http://localhost:9200/orders -o orders.ndjson.zst --resume"
)]
pub struct Args {
    /// Write FILE, whole or not at all; .csv and .tsv are tables, and .gz and .zst are compressed
    /// [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    selection: Selection,

    /// Write each document alone, without its _id and _index
    #[arg(long)]
    source_only: bool,

    /// Keep each document's _version: add it to the line, for load --versions
    #[arg(long, conflicts_with = "source_only")]
    versions: bool,

    /// The file of mappings and settings: also save them there, for load --mappings
    #[arg(long, value_name = "FILE", conflicts_with = "follow")]
    mappings: Option<PathBuf>,

    /// Only these fields of each document, separated by commas; a.b is a field within a
    #[arg(long = "fields", value_name = "FIELDS", value_delimiter = ',', value_parser = NonEmptyStringValueParser::new())]
    kept_fields: Vec<String>,

    /// Stop after N documents: the first in the sort, or any if there is none
    #[arg(long, value_name = "N", conflicts_with_all = ["resume", "since"])]
    limit: Option<NonZeroU64>,

    /// Keep a checkpoint beside FILE, and go on from it if there is one; give it on the first run too
    #[arg(long, requires = "output")]
    resume: bool,

    #[command(flatten)]
    plan: PlanFlags,

    /// The most documents in a request [default: as many as make 4 MB]
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZeroUsize>,

    /// The most requests in flight [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    workers: Option<u8>,

    /// Print one JSON object with the counts
    #[arg(long, requires = "output")]
    json: bool,

    #[command(flatten)]
    changes: ChangeFlags,

    #[command(flatten)]
    source: SourceFlags,

    #[command(flatten)]
    memory: MemoryFlags,
}

/// What only an index has a choice of.
#[derive(Default, clap::Args)]
pub struct PlanFlags {
    /// How to read an index: a point in time, a sliced scroll, key ranges, or sequence numbers (with
    /// --resume) [default: the fastest that is safe]
    #[arg(long, value_parser = PossibleValuesParser::new(Strategy::ALL.map(Strategy::as_str)).try_map(|name| name.parse::<Strategy>()))]
    strategy: Option<Strategy>,

    /// Only the Ith of N shares of a stamped index, counted from 1
    #[arg(long, value_name = "I/N")]
    part: Option<Part>,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let (path, input) = (args.output.as_deref().filter(|&path| path != "-"), &args.source.input);
    ensure!(
        path.is_some() || !(args.resume || args.json),
        "--resume and --json need a file after -o"
    );
    let table = path.and_then(Table::of);
    ensure!(
        table.is_none() || !(args.resume || args.changes.follow),
        "--resume and --follow write JSON lines, not a table; end the name after -o with .ndjson"
    );
    match path {
        Some(path) => ensure_overwrites_nothing(path, args.resume, &args.source)?,
        None => files::ensure_stdout_is_no_input(&input.paths)?,
    }
    let opened = match args.source.open(&args.selection)? {
        Opened::Files(view) => Opened::Files(view.limits(args.memory.limits()).into()),
        other => other,
    };
    ensure!(
        matches!(opened, Opened::Index(_)) || !args.versions && args.mappings.is_none(),
        "--versions and --mappings are for an index"
    );
    let mappings_file = args.mappings.as_deref().map(|file| start_mappings(file, &args, path));
    let mappings_file = mappings_file.transpose()?;
    let lines = match (args.source_only, args.versions) {
        (true, _) => Lines::Sources,
        (_, true) => Lines::VersionedHits,
        _ => Lines::Hits,
    };
    let mut export = Export::default()
        .lines(lines)
        .fields(&args.kept_fields)
        .limit(args.limit.map(NonZeroU64::get))
        .table(table)
        .batch_size(args.batch_size.map(NonZeroUsize::get));
    if let Some(workers) = args.workers {
        export = export.workers(workers.into());
    }
    let exported = export_as_asked(&args, &opened, export, path);
    let Some(exported) = exported.map_err(|error| name_the_output(error, path))? else {
        return Ok(Outcome::Fine);
    };
    // They are read last, so that they have every field of the exported documents.
    if let (Some((mut file, path)), Opened::Index(source)) = (mappings_file, &opened) {
        let written = file.write_all(source.definitions()?.to_json().as_bytes());
        written.and_then(|()| file.commit()).with_context(|| files::cannot_write(path))?;
    }
    let has_state = args.changes.since.is_some();
    let summary = if has_state { export_changes::summary(&exported) } else { summary(&exported) };
    conclude(exported.has_findings(), summary);
    if args.json {
        print_json(&exported)?;
    }
    Ok(Outcome::finding_if(exported.has_findings()))
}

fn start_mappings<'a>(
    path: &'a Path,
    args: &Args,
    output: Option<&Path>,
) -> anyhow::Result<(OutputFile, &'a Path)> {
    let mut others = output.into_iter().chain(args.changes.since.as_deref());
    ensure!(
        !others.any(|other| files::are_same(other, path)),
        "--mappings names the same file as -o or --since; give it another name"
    );
    let is_compressed = path.extension().is_some_and(|end| end == "gz" || end == "zst");
    ensure!(!is_compressed, "--mappings writes plain JSON; end its name with .json");
    Ok((OutputFile::create(path).with_context(|| files::cannot_write(path))?, path))
}

/// Gives nothing if following was stopped before its first export ended.
fn export_as_asked(
    args: &Args,
    opened: &Opened,
    export: Export<'_>,
    path: Option<&Path>,
) -> anyhow::Result<Option<Exported>> {
    if let Some(state) = &args.changes.since {
        let changes = export_changes::open(opened, state, path)?;
        if args.changes.follow {
            return args.changes.follow(changes, export, path);
        }
        return export_changes::export_once(changes, &with_progress(export), path).map(Some);
    }
    let mut stdout = io::stdout();
    let to = match path {
        None => Destination::Writer(&mut stdout),
        Some(path) if args.resume => Destination::Resumable(path),
        Some(path) => Destination::File(path),
    };
    write(opened, &args.source, &args.plan, export, to).map(Some)
}

/// Says where a failed write was going.
fn name_the_output(error: anyhow::Error, path: Option<&Path>) -> anyhow::Error {
    match (error.downcast(), path) {
        (Ok(Error::Write(error)), None) => stdout_error(error),
        (Ok(Error::Write(error)), Some(path)) => anyhow!(error).context(files::cannot_write(path)),
        (Ok(error), _) => error.into(),
        (Err(error), _) => error,
    }
}

/// An export of a file is not the file, so it may not take its place.
fn ensure_overwrites_nothing(
    path: &Path,
    resume: bool,
    source: &SourceFlags,
) -> anyhow::Result<()> {
    let beside = Destination::working_files(path);
    let mut written =
        [path].into_iter().chain(beside.iter().filter(|_| resume).map(PathBuf::as_path));
    let others = || source.input.paths.iter().chain(&source.input.rejects);
    ensure!(
        !written.any(|path| others().any(|other| files::are_same(other, path))),
        "-o {} would overwrite an input or the rejects; give it another name",
        path.display()
    );
    Ok(())
}

/// Exports any kind of source, and says on stderr how it goes.
pub fn write(
    opened: &Opened,
    flags: &SourceFlags,
    plan: &PlanFlags,
    export: Export<'_>,
    to: Destination<'_>,
) -> anyhow::Result<Exported> {
    let export = with_progress(export);
    ensure!(
        matches!(opened, Opened::Index(_)) || (plan.strategy.is_none() && plan.part.is_none()),
        "--strategy and --part are for an index"
    );
    match opened {
        Opened::Files(view) => flags.input.read(|inputs| Ok(export.files(view, inputs, to)?)),
        Opened::Index(source) => {
            Ok(IndexExport::new(source).strategy(plan.strategy).part(plan.part).run(&export, to)?)
        }
        #[cfg(feature = "mongodb")]
        Opened::Collection(source) => Ok(export.collection(source, to)?),
    }
}

/// Has the export say on stderr how it goes.
pub fn with_progress(export: Export<'_>) -> Export<'_> {
    let progress = OnceLock::new();
    export.on_event(move |event| show(&event, &progress))
}

fn show(event: &Event<'_>, progress: &OnceLock<Progress>) {
    match *event {
        Event::Started { strategy, counted: total, resumed } => {
            let how = match strategy.parse() {
                Ok(Strategy::PointInTime) => " from a point in time",
                Ok(Strategy::Scroll) => " through a scroll",
                Ok(Strategy::KeyRanges) => " by key ranges",
                Ok(Strategy::SequenceNumbers) => " by sequence numbers",
                _ => "",
            };
            inform(format_args!("reading {}{how}", counted(total, "document")));
            if resumed > 0 {
                inform(format_args!("resuming after {}", counted(resumed, "document")));
            }
            progress.get_or_init(|| Progress::documents(total.saturating_sub(resumed)));
        }
        Event::Note(note) => inform(format_args!("note: {note}")),
        Event::Written(documents) => {
            if let Some(bar) = progress.get() {
                bar.advance(documents);
            }
        }
        _ => {}
    }
}

fn summary(exported: &Exported) -> String {
    let check = if exported.limited {
        ", which is the limit".to_owned()
    } else if exported.strategy == "file" {
        String::new()
    } else if exported.unsettled {
        ", but the source was written meanwhile, and a document whose sort values changed, or \
         whose index was added, may be missing or there twice; for an exact export, leave out \
         --sort and --strategy"
            .to_owned()
    } else if exported.documents == exported.counted {
        ", as counted".to_owned()
    } else {
        let counted = grouped(exported.counted);
        format!("; there were {counted} at the start, and changes since explain the difference")
    };
    format!("exported {}{check}", counted(exported.documents, "document"))
}
