//! `tiebreak load`

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, ensure};
use tiebreak::{
    Enricher,
    cluster::{Error, Load, LoadError, Loaded, recorded_scheme},
    input::Event,
    text::{counted, grouped, quoted},
};

use crate::{
    Outcome,
    flags::{
        CheckFlags, IdFlags, KeyFlags,
        connection::ConnectionFlags,
        input::{InputFlags, MadeIdFlags},
        write::{BatchFlags, scheme},
    },
    ui::{
        findings,
        json::print_json,
        reasons::Reasons,
        terminal::{conclude, inform, print, say},
    },
};

/// How many columns a message names.
const LISTED_COLUMNS: usize = 40;

/// Stamp documents and bulk-load them into an index, an alias or a data stream
///
/// A record keeps its _id, or else is named after its id, so a second run doubles nothing.
/// A record that is bad, or that the server refuses, is set aside, and the exit code is then 1.
/// Without --rejects, such records go to a temporary folder.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tiebreak load orders.ndjson.gz --id order_id --to http://localhost:9200/orders"
)]
pub struct Args {
    /// The URL of the index, which is created if it is not there
    #[arg(long, value_name = "INDEX")]
    to: String,

    #[command(flatten)]
    id: IdFlags,

    #[command(flatten)]
    made_ids: MadeIdFlags,

    /// Give fields their types in the index, such as total:double,day:date:dd/MM/yyyy [default: a
    /// table's columns are typed by their cells]
    #[arg(long, value_name = "FIELD:TYPE[:FORMAT]", value_parser = field_types)]
    map: Vec<FieldTypes>,

    /// Take each document's routing from this field
    #[arg(long, value_name = "FIELD")]
    routing: Option<String>,

    /// Change nothing; check the input and the index, and print the mapping that would be added
    #[arg(long)]
    dry_run: bool,

    /// Overwrite a different value in the key's field
    #[arg(long)]
    restamp: bool,

    /// Print one JSON object with the counts
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    key: KeyFlags,

    #[command(flatten)]
    check: CheckFlags,

    #[command(flatten)]
    batches: BatchFlags,

    #[command(flatten)]
    connection: ConnectionFlags,
}

/// The value of one `--map`.
#[derive(Clone)]
struct FieldTypes(Vec<FieldType>);

#[derive(Clone)]
struct FieldType {
    field: String,
    kind: String,
    format: Option<String>,
}

fn field_types(text: &str) -> Result<FieldTypes, &'static str> {
    let mut types: Vec<FieldType> = Vec::new();
    for part in text.split(',') {
        // A date's format can hold commas too, as in "MMM d, yyyy".
        if let Some(FieldType { format: Some(format), .. }) = types.last_mut()
            && (part.starts_with(' ') || !part.contains(':'))
        {
            *format += &format!(",{part}");
            continue;
        }
        let dated = ["date", "date_nanos"].into_iter().find_map(|kind| {
            let (field, format) = part.split_once(&format!(":{kind}:"))?;
            Some((field, kind, Some(format)))
        });
        let plain = part.rsplit_once(':').map(|(field, kind)| (field, kind, None));
        let (field, kind, format) = dated.or(plain).unwrap_or_default();
        if field.is_empty() || kind.is_empty() || format == Some("") {
            return Err("give a field and its type, such as total:double or day:date:dd/MM/yyyy");
        }
        types.push(FieldType {
            field: field.into(),
            kind: kind.into(),
            format: format.map(Into::into),
        });
    }
    Ok(FieldTypes(types))
}

pub fn run(mut args: Args) -> anyhow::Result<Outcome> {
    args.made_ids.apply_to(&mut args.input)?;
    // Not quoted, because it may hold a password.
    let has_url = args.input.paths.iter().any(|path| path.to_string_lossy().contains("://"));
    ensure!(!has_url, "an input is a URL; inputs are files, and the index goes after --to");
    let (client, index) = args.connection.connect(&args.to)?;
    let scheme = scheme(&args.key, &args.id.fields, recorded_scheme(&client, &index)?.as_ref())?;
    let mut load = Load::new(&client, &index, Enricher::new(scheme.clone()).restamp(args.restamp))
        .batching(args.batches.batching())
        .check(args.check.check())
        .dry_run(args.dry_run);
    for FieldType { field, kind, format } in args.map.iter().flat_map(|types| &types.0) {
        load = match format {
            Some(format) => load.map_with_format(field, kind, format),
            None => load.map(field, kind),
        };
    }
    if let Some(field) = &args.routing {
        load = load.routing(field);
    }

    let loaded = run_with_rejects(&load, &mut args)?;
    say_column_types(&loaded);
    findings::tell(loaded.uniqueness.as_ref(), &scheme);
    let summary = if loaded.dry_run { dry_run_summary(&loaded, &index) } else { summary(&loaded) };
    conclude(loaded.has_findings(), summary);
    if args.json {
        print_json(&loaded)?;
    } else if loaded.dry_run {
        print(format_args!("{:#}", serde_json::json!({"properties": loaded.mapping})))?;
    }
    Ok(Outcome::finding_if(loaded.has_findings()))
}

/// Runs the load, with a file for the rejected records and one for their reasons.
fn run_with_rejects(load: &Load<'_>, args: &mut Args) -> anyhow::Result<Loaded> {
    let mut spare_folder = None;
    if args.input.rejects.is_none() && !args.dry_run {
        let folder = tempfile::Builder::new().prefix("tiebreak-").tempdir();
        let folder = folder.context("cannot make a folder for rejects; give --rejects")?;
        args.input.rejects = Some(folder.path().join("rejects"));
        spare_folder = Some(folder);
    }
    let reasons = Reasons::beside(args.input.rejects.as_deref(), &args.input.paths)?;
    let indexed = AtomicU64::new(0);
    let result = args.input.read(|inputs| {
        let inputs = inputs.on_event(|event| {
            if let Event::Rejected(error) = event {
                reasons.add(error);
            }
        });
        Ok(load.run(inputs, |count| _ = indexed.fetch_add(count, Relaxed))?)
    });
    if let Some(folder) = &mut spare_folder {
        folder.disable_cleanup(args.input.rejected() > 0);
    }
    let reasons = reasons.finish();
    if let (Err(error), count @ 1..) = (&result, indexed.into_inner()) {
        let records = counted(count, "record");
        if let Some(LoadError::Cluster(Error::IndexChanged { .. })) = error.downcast_ref() {
            say(format_args!(
                "stopped after sending {records}, which the index may no longer have"
            ));
        } else {
            say(format_args!("stopped with {records} indexed; a second run will double none"));
        }
    }
    let loaded = result?;
    reasons?;
    Ok(loaded)
}

fn say_column_types(loaded: &Loaded) {
    let list = |items: Vec<String>| {
        findings::first_of(items.len() as u64, items.into_iter().take(LISTED_COLUMNS), ", ")
    };
    let typed = |column: &String| {
        let kind = loaded.mapping[column]["type"].as_str().unwrap_or_default();
        format!("{} as {kind}", quoted(column))
    };
    if !loaded.inferred_columns.is_empty() {
        inform(format_args!(
            "{} by their cells: {}; --map chooses another type",
            if loaded.dry_run { "columns to be mapped" } else { "columns mapped" },
            list(loaded.inferred_columns.iter().map(typed).collect())
        ));
    }
    if !loaded.unmapped_columns.is_empty() {
        say(format_args!(
            "note: the index had no mapping for {}; these cells are sent as text, and --map gives them a type in a new index",
            list(loaded.unmapped_columns.iter().map(|column| quoted(column)).collect())
        ));
    }
}

fn dry_run_summary(loaded: &Loaded, index: &str) -> String {
    let creation = if loaded.created {
        format!("; {} would be created", quoted(index))
    } else {
        String::new()
    };
    format!(
        "dry run, nothing written: read {}: {} would be sent, {} rejected{creation}",
        counted(loaded.read, "record"),
        grouped(loaded.read - loaded.rejected),
        grouped(loaded.rejected),
    )
}

fn summary(loaded: &Loaded) -> String {
    let already = match loaded.already_there {
        0 => String::new(),
        count => format!(" ({} there already)", grouped(count)),
    };
    let replaced = match loaded.replaced {
        0 => String::new(),
        count => format!("; {} replaced an earlier record with the same id", grouped(count)),
    };
    let (indexed, rejected) = (grouped(loaded.indexed), grouped(loaded.rejected));
    format!(
        "read {}: {indexed} indexed{already}, {rejected} rejected{replaced}",
        counted(loaded.read, "record")
    )
}
