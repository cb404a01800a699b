//! `tiebreak load`

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use anyhow::{Context, ensure};
use tiebreak::{
    Enricher, Inputs,
    cluster::{Definitions, Error, Load, LoadError, recorded_scheme},
    input::Event,
    text::{counted, quoted},
};

use super::{
    load_copy::{Bar, CopyFlags},
    load_summary::tell,
};
use crate::{
    Outcome, files,
    flags::{
        CheckFlags, IdFlags, KeyFlags,
        connection::ConnectionFlags,
        input::{InputFlags, MadeIdFlags},
        source::{Opened, as_source},
        write::{BatchFlags, scheme},
    },
    ui::{
        interrupt::stop_cleanly_on_interrupt,
        json::print_json,
        progress::Progress,
        reasons::Reasons,
        terminal::{conclude, inform, print, say},
    },
};

/// Stamp documents and bulk-load them into an index, an alias or a data stream
///
/// A record keeps its _id, or else is named after its id, so a second run doubles nothing.
/// A record that is bad, or that the server refuses, is set aside, and the exit code is then 1.
/// Without --rejects, such records go to a temporary folder.
///
/// An index or a collection as the input is copied, and the copy is then checked against it.
#[derive(clap::Args)]
#[command(
    mut_arg("paths", as_source),
    after_help = "Example:\n  tiebreak load orders.ndjson.gz --id order_id --to http://localhost:9200/orders"
)]
pub struct Args {
    /// The URL of the index, which is created if it is not there; {index} in it stands for each
    /// record's own index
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

    /// The file of mappings and settings: create a missing index from what export --mappings wrote
    #[arg(long, value_name = "FILE")]
    mappings: Option<PathBuf>,

    /// Keep each document's _version: use the one that export --versions wrote
    #[arg(long)]
    versions: bool,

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
    copy: CopyFlags,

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
    let definitions = args.mappings.as_deref().map(read_definitions).transpose()?;
    let source = args.copy.open(&args.input, &args.connection, &args.to)?;
    let (client, index) = args.connection.connect(&args.to)?;
    // Opening a source index has taken Ctrl-C over, so it must reach this client too.
    if let Some(Opened::Index(_)) = source {
        stop_cleanly_on_interrupt(&client)?;
    }
    let is_by_index = index.contains(Load::SOURCE_INDEX);
    ensure!(
        !args.made_ids.is_given() || source.is_none() && !is_by_index,
        "--make-ids is for a file that goes into one index"
    );
    // With several targets, the library looks up the scheme of each.
    let recorded = match (is_by_index, &definitions, &source) {
        (true, ..) => None,
        _ if let Some(scheme) = recorded_scheme(&client, &index)? => Some(scheme),
        (_, Some(definitions), _) => definitions.scheme()?,
        (_, _, Some(Opened::Index(source))) => source.definitions()?.scheme()?,
        _ => None,
    };
    let scheme = scheme(&args.key, &args.id.fields, recorded.as_ref())?;
    let enricher = Enricher::new(scheme.clone()).restamp(args.restamp);
    let mut load = configured(Load::new(&client, &index, enricher), &args);
    let KeyFlags { hash, key, field } = &args.key;
    let has_key_flags = hash.is_some() || key.is_some() || field.is_some();
    load = load.adopt_scheme(is_by_index && !has_key_flags && args.id.fields.is_empty());
    if let Some(definitions) = definitions {
        load = load.definitions(definitions);
    }

    let bar = Bar::default();
    let copy = source.as_ref().map(|source| args.copy.copy_of(source, &bar)).transpose()?;
    let has_findings = if is_by_index {
        let all = run_with_rejects(&mut args, copy.is_some(), |inputs, on_indexed| {
            let result = match &copy {
                Some(copy) => copy.run_by_index(&load, inputs, on_indexed),
                None => load.run_by_index(inputs, on_indexed),
            };
            bar.show(None);
            result
        })?;
        for (index, loaded) in &all.indices {
            conclude(loaded.has_findings(), format_args!("{}:", quoted(index)));
            tell(loaded, index, &scheme);
        }
        if args.json {
            print_json(&all)?;
        }
        all.has_findings()
    } else {
        let loaded = run_with_rejects(&mut args, copy.is_some(), |inputs, on_indexed| {
            let result = match &copy {
                Some(copy) => copy.run(&load, inputs, on_indexed),
                None => load.run(inputs, on_indexed),
            };
            bar.show(None);
            result
        })?;
        let has_mappings = args.mappings.is_some() || matches!(source, Some(Opened::Index(_)));
        if has_mappings && !loaded.created {
            inform(format_args!(
                "{} was there, and keeps its mappings and settings",
                quoted(&index)
            ));
        }
        tell(&loaded, &index, &scheme);
        if args.json {
            print_json(&loaded)?;
        } else if loaded.dry_run {
            print(format_args!("{:#}", serde_json::json!({"properties": loaded.mapping})))?;
        }
        loaded.has_findings()
    };
    Ok(Outcome::finding_if(has_findings))
}

fn read_definitions(path: &Path) -> anyhow::Result<Definitions> {
    let text = fs::read(path).with_context(|| format!("{}: cannot read", path.display()))?;
    Definitions::from_json(&text).with_context(|| path.display().to_string())
}

fn configured<'a>(load: Load<'a>, args: &Args) -> Load<'a> {
    let mut load =
        load.batching(args.batches.batching()).check(args.check.check()).dry_run(args.dry_run);
    for FieldType { field, kind, format } in args.map.iter().flat_map(|types| &types.0) {
        load = match format {
            Some(format) => load.map_with_format(field, kind, format),
            None => load.map(field, kind),
        };
    }
    if let Some(field) = &args.routing {
        load = load.routing(field);
    }
    if args.versions || args.copy.no_versions {
        load = load.versions(args.versions);
    }
    load
}

/// Runs a load, with a file for the rejected records and one for their reasons. A copy gets no
/// inputs, only their hooks.
fn run_with_rejects<T>(
    args: &mut Args,
    is_copy: bool,
    load: impl FnOnce(Inputs<'_>, &(dyn Fn(u64) + Sync)) -> Result<T, LoadError>,
) -> anyhow::Result<T> {
    let mut spare_folder = None;
    if args.input.rejects.is_none() && !args.dry_run {
        let folder = tempfile::Builder::new().prefix("tiebreak-").tempdir();
        let folder = folder.context("cannot make a folder for rejects; give --rejects")?;
        args.input.rejects = Some(folder.path().join("rejects"));
        spare_folder = Some(folder);
    }
    let others: Vec<_> = args.input.paths.iter().chain(&args.mappings).cloned().collect();
    let mut both = args.input.rejects.iter().zip(&args.mappings);
    ensure!(
        !both.any(|(rejects, mappings)| files::are_same(rejects, mappings)),
        "--rejects would overwrite the mappings; give it another name"
    );
    let reasons = Reasons::beside(args.input.rejects.as_deref(), &others)?;
    let indexed = AtomicU64::new(0);
    let job = |inputs: Inputs<'_>| {
        let inputs = inputs.on_event(|event| {
            if let Event::Rejected(error) = event {
                reasons.add(error);
            }
        });
        Ok(load(inputs, &|count| _ = indexed.fetch_add(count, Relaxed))?)
    };
    let result = if is_copy {
        args.input.read_from(Vec::new(), Progress::never(), job)
    } else {
        args.input.read(job)
    };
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
