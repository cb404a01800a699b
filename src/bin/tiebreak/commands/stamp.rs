//! `tiebreak stamp`

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use tiebreak::{
    Enricher, OutputFile,
    enricher::{StampError, Stamped},
    text::{counted, grouped},
};

use crate::{
    Outcome, files,
    flags::{
        CheckFlags, IdFlags, KeyFlags,
        input::{InputFlags, MadeIdFlags},
    },
    ui::{findings, json::print_json, terminal},
};

/// Add the key to each document and change no other byte
///
/// Reads NDJSON, JSON arrays, concatenated JSON, bulk files, export lines, CSV, TSV and lists of
/// ids, and writes the same form back. In the same pass it proves that the keys are unique: if they
/// are not, the output is complete and the exit code is 1.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tiebreak stamp orders.ndjson.gz --id order_id -o stamped.ndjson.gz"
)]
pub struct Args {
    #[command(flatten)]
    id: IdFlags,

    #[command(flatten)]
    made_ids: MadeIdFlags,

    /// Write FILE, whole or not at all; .gz and .zst are compressed, and it may be an input
    /// [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Overwrite a different value in the key's field
    #[arg(long)]
    restamp: bool,

    /// Print one JSON object with the counts
    #[arg(long, requires = "output")]
    json: bool,

    #[command(flatten)]
    input: InputFlags,

    #[command(flatten)]
    key: KeyFlags,

    #[command(flatten)]
    check: CheckFlags,
}

pub fn run(mut args: Args) -> anyhow::Result<Outcome> {
    args.made_ids.apply_to(&mut args.input)?;
    let enricher = Enricher::new(args.key.scheme(&args.id.fields)?).restamp(args.restamp);
    let stamp = |writer: &mut (dyn Write + Send),
                 write_error: &dyn Fn(io::Error) -> anyhow::Error| {
        args.input.read(|inputs| {
            enricher.stamp_inputs(inputs, writer, args.check.check().as_ref()).map_err(|error| {
                match error {
                    StampError::Write(cause) => write_error(cause),
                    other => other.into(),
                }
            })
        })
    };
    let stamped = match args.output.as_deref().filter(|&path| path != "-") {
        None => {
            ensure!(!args.json, "--json needs a file after -o");
            files::ensure_stdout_is_no_input(&args.input.paths)?;
            stamp(&mut stdout_for(&args), &terminal::stdout_error)?
        }
        Some(path) => {
            guard_rejects(&args.input, path)?;
            let mut file = OutputFile::create(path).with_context(|| files::cannot_write(path))?;
            let stamped = stamp(&mut file, &|cause| {
                anyhow::Error::new(cause).context(files::cannot_write(path))
            })?;
            file.commit().with_context(|| files::cannot_write(path))?;
            stamped
        }
    };
    findings::tell(stamped.uniqueness.as_ref(), enricher.scheme());
    terminal::conclude(stamped.has_findings(), summary(&stamped));
    if args.json {
        print_json(&stamped)?;
    }
    Ok(Outcome::finding_if(stamped.has_findings()))
}

fn guard_rejects(input: &InputFlags, output: &Path) -> anyhow::Result<()> {
    let Some(rejects) = &input.rejects else { return Ok(()) };
    ensure!(
        !files::are_same(rejects, output),
        "--rejects and -o name the same file; give them different names"
    );
    // After a run in place, the rejects file has the only copy of its records.
    let is_in_place = input.paths.iter().any(|path| files::are_same(path, output));
    let has_records = rejects.metadata().is_ok_and(|metadata| metadata.len() > 0);
    ensure!(
        !(is_in_place && has_records),
        "{} may hold the only copy of records that an earlier run set aside; move it, or give --rejects another name",
        rejects.display()
    );
    Ok(())
}

/// The check has its verdict only at the end of the input, so a closed pipe does not stop it. A
/// stream may have no end, and is followed only so far.
fn stdout_for(args: &Args) -> terminal::DiscardingStdout {
    const MOST_OF_A_STREAM: u64 = 64 << 20;
    let reads_files = args.input.paths.iter().all(|path| path.is_file());
    terminal::DiscardingStdout::new(match args.check.check() {
        None => 0,
        Some(_) if reads_files => u64::MAX,
        Some(_) => MOST_OF_A_STREAM,
    })
}

fn summary(stamped: &Stamped) -> String {
    let read = counted(stamped.written + stamped.rejected, "record");
    let mut summary =
        format!("read {read}: {} stamped", grouped(stamped.written - stamped.without_document));
    if stamped.without_document > 0 {
        summary +=
            &format!(", {} passed on with no document to stamp", grouped(stamped.without_document));
    }
    summary + &format!(", {} rejected", grouped(stamped.rejected))
}
