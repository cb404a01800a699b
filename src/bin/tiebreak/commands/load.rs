use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use anyhow::{Context, ensure};
use tiebreak::{
    Enricher,
    cluster::{Load, LoadEvent, Loaded, recorded_scheme},
    input::InputError,
    text::{counted, grouped, quoted},
};

use crate::{
    Outcome, files,
    flags::{
        CheckFlags, IdFlags, KeyFlags,
        connection::ConnectionFlags,
        input::InputFlags,
        write::{BatchFlags, scheme},
    },
    ui::{
        findings,
        terminal::{print, say},
    },
};

/// Stamp documents and bulk-load them into an index, an alias or a data stream
///
/// Each document's _id is its id, so a second run doubles nothing. A record that is bad, or that the
/// server refuses, is set aside, and the exit code is then 1. Without --rejects, such records go to a
/// temporary folder.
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

    /// Give fields their types in the index, such as total:double,status:keyword; without one, a
    /// table's column of numbers is text
    #[arg(long, value_name = "FIELD:TYPE", value_delimiter = ',', value_parser = field_and_type)]
    map: Vec<(String, String)>,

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

fn field_and_type(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.rsplit_once(':').filter(|(field, kind)| !field.is_empty() && !kind.is_empty());
    let (field, kind) = parts.ok_or("give a field and its type, such as total:double")?;
    Ok((field.to_owned(), kind.to_owned()))
}

pub fn run(mut args: Args) -> anyhow::Result<Outcome> {
    // Not quoted, because it may hold a password.
    let has_url = args.input.paths.iter().any(|path| path.to_string_lossy().contains("://"));
    ensure!(!has_url, "an input is a URL; inputs are files, and the index goes after --to");
    let (client, index) = args.connection.connect(&args.to)?;
    let scheme = scheme(&args.key, &args.id.fields, recorded_scheme(&client, &index)?.as_ref())?;
    let load = Load::new(&client, &index, Enricher::new(scheme.clone()).restamp(args.restamp))
        .batching(args.batches.batching())
        .check(args.check.check());
    let load = args.map.iter().fold(load, |load, (field, kind)| load.map(field, kind));

    let mut spare_folder = None;
    let rejects = match args.input.rejects.clone() {
        Some(path) => path,
        None => {
            let folder = tempfile::Builder::new().prefix("tiebreak-").tempdir();
            spare_folder
                .insert(folder.context("cannot make a folder for rejects; give --rejects")?)
                .path()
                .join("rejects")
        }
    };
    let reasons = Reasons::beside(&rejects, &args.input.paths)?;
    args.input.rejects = Some(rejects);

    let (indexed, rejected) = (AtomicU64::new(0), AtomicU64::new(0));
    let observer = |event: LoadEvent<'_>| match event {
        LoadEvent::Indexed(count) => _ = indexed.fetch_add(count, Relaxed),
        LoadEvent::Rejected(error) => {
            rejected.fetch_add(1, Relaxed);
            reasons.add(error);
        }
        _ => {}
    };
    let result = args.input.read(|inputs| Ok(load.run(inputs, observer)?));
    if let Some(folder) = &mut spare_folder {
        folder.disable_cleanup(rejected.into_inner() > 0);
    }
    let reasons = reasons.finish();
    if let (Err(_), count @ 1..) = (&result, indexed.into_inner()) {
        say(format_args!(
            "stopped with {} indexed; a second run will double none",
            counted(count, "record")
        ));
    }
    let loaded = result?;
    if let count @ 1.. = loaded.unmapped_columns.len() {
        let names = loaded.unmapped_columns.iter().take(10).map(|name| quoted(name));
        say(format_args!(
            "note: cells are sent as text, and the index had no mapping for {}; to sort one as a number, load into a new index with --map COLUMN:double",
            findings::first_of(count as u64, names, ", ")
        ));
    }
    findings::tell(loaded.uniqueness.as_ref(), &scheme);
    say(summary(&loaded));
    reasons?;
    if args.json {
        print(serde_json::to_string(&loaded)?)?;
    }
    Ok(Outcome::finding_if(loaded.has_findings()))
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

/// Why each record was rejected, in a file beside the records, which stay fit to be loaded again.
struct Reasons {
    /// None beside a device or a pipe.
    path: Option<PathBuf>,
    /// None until the first reason.
    file: Mutex<Option<io::Result<File>>>,
}

impl Reasons {
    fn beside(rejects: &Path, inputs: &[PathBuf]) -> anyhow::Result<Self> {
        let is_special = rejects.starts_with("/dev") || (rejects.exists() && !rejects.is_file());
        let path = (!is_special).then(|| rejects.with_added_extension("reasons"));
        if let Some(path) = &path {
            let is_input = inputs.iter().any(|input| files::are_same(input, path));
            ensure!(!is_input, "{} is an input; give --rejects another name", path.display());
        }
        Ok(Self { path, file: Mutex::new(None) })
    }

    fn add(&self, error: &InputError) {
        let Some(path) = &self.path else { return };
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let line = serde_json::json!({"input": error.input, "line": error.line, "reason": crate::ui::advice::input::reason(error)});
        let opened = file.take().unwrap_or_else(|| File::create(path));
        *file =
            Some(opened.and_then(|mut file| {
                file.write_all(format!("{line}\n").as_bytes()).map(|()| file)
            }));
    }

    fn finish(self) -> anyhow::Result<()> {
        let file = self.file.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some((file, path)) = file.zip(self.path) {
            file.and_then(|file| file.sync_all()).with_context(|| files::cannot_write(&path))?;
            say(format_args!("the reasons are in {}", path.display()));
        }
        Ok(())
    }
}
