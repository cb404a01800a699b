use std::{
    num::NonZeroU32,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use tiebreak::{
    Layout,
    cluster::{Backfill, BackfillEvent, BackfillPlan, BackfillReport, recorded_scheme},
    text::{counted, grouped, quoted},
};

use crate::{
    Outcome,
    flags::{
        KeyFlags,
        connection::ConnectionFlags,
        write::{BatchFlags, scheme},
    },
    ui::{
        interrupt::stop_cleanly_on_interrupt,
        progress::Progress,
        terminal::{print, say, stderr_is_terminal},
    },
};

/// How often a log, which shows no bar, gets a line.
const BETWEEN_LOG_LINES: Duration = Duration::from_secs(30);

/// Stamp the documents that are already in an index, while it takes writes
///
/// No other value changes, no pipeline runs, and no concurrent write is overwritten; an index where
/// that cannot be promised is refused. It is safe to stop and run again. The exit code is 0 only when
/// the server counts no unstamped document.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tiebreak backfill http://localhost:9200/orders --rate 5000")]
pub struct Args {
    /// The URL of an index, alias, pattern or data stream
    index: String,

    /// The id field; repeat it for a composite id [default: as the index records, else _id]
    #[arg(long = "id", value_name = "FIELD")]
    id_fields: Vec<String>,

    /// Stamp at most this many documents a second
    #[arg(long, value_name = "N")]
    rate: Option<NonZeroU32>,

    /// Run it as a sliced _update_by_query task; needs --allow-rewrite
    #[arg(long)]
    on_cluster: bool,

    /// Accept that the server may write a source anew, so that 1.10 becomes 1.1
    #[arg(long)]
    allow_rewrite: bool,

    /// Accept that external versions are raised by one
    #[arg(long)]
    allow_version_bump: bool,

    /// Change nothing; make the checks and print the plan
    #[arg(long, conflicts_with = "json")]
    dry_run: bool,

    /// Print one JSON object with the counts
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    key: KeyFlags,

    #[command(flatten)]
    batches: BatchFlags,

    #[command(flatten)]
    connection: ConnectionFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let (client, index) = args.connection.connect(&args.index)?;
    stop_cleanly_on_interrupt(&client)?;
    let scheme = scheme(&args.key, &args.id_fields, recorded_scheme(&client, &index)?.as_ref())?;
    let layout = scheme.layout();
    let backfill = Backfill::new(&client, &index, scheme)
        .batching(args.batches.batching())
        .rate(args.rate)
        .on_cluster(args.on_cluster)
        .allow_rewrite(args.allow_rewrite)
        .allow_version_bump(args.allow_version_bump);
    if args.dry_run {
        print_plan(&backfill.plan()?)?;
        return Ok(Outcome::Fine);
    }
    let meter = Mutex::new(None);
    let report = backfill
        .run(|event| show(event, &mut meter.lock().unwrap_or_else(PoisonError::into_inner)));
    drop(meter);
    let report = report?;
    tell(&report, layout);
    if args.json {
        print(serde_json::to_string(&report)?)?;
    }
    Ok(Outcome::finding_if(report.unstamped > 0 || report.repeated > 0))
}

fn print_plan(plan: &BackfillPlan) -> anyhow::Result<()> {
    print(format_args!(
        "{} to stamp, with {}",
        counted(plan.unstamped, "document"),
        plan.scheme_flags()
    ))?;
    for (index, method) in plan.indices() {
        print(format_args!("{}: {method}", quoted(index)))?;
    }
    plan.mapping_requests.iter().try_for_each(|request| print(format_args!("\n{request}")))
}

/// The progress of one pass.
struct Meter {
    bar: Progress,
    done: u64,
    total: u64,
    logged: Instant,
}

fn show(event: BackfillEvent, meter: &mut Option<Meter>) {
    match (event, meter.as_mut()) {
        (BackfillEvent::Pass { number, unstamped, .. }, _) => {
            *meter = None;
            say(format_args!("pass {number}: {} to stamp", counted(unstamped, "document")));
            let bar = Progress::documents(unstamped);
            *meter = Some(Meter { bar, done: 0, total: unstamped, logged: Instant::now() });
        }
        (BackfillEvent::Advanced(count), Some(meter)) => {
            meter.bar.advance(count);
            meter.done += count;
            if !stderr_is_terminal() && meter.logged.elapsed() >= BETWEEN_LOG_LINES {
                meter.logged = Instant::now();
                say(format_args!("{} of {}", grouped(meter.done), grouped(meter.total)));
            }
        }
        _ => {}
    }
}

fn tell(report: &BackfillReport, layout: Layout) {
    for example in &report.examples {
        let (id, index) = (quoted(&example.id), quoted(&example.index));
        say(format_args!("cannot stamp {id} in {index}: {}", example.reason));
    }
    if report.unstamped > report.unstampable {
        say(
            "unstamped documents keep arriving; have the writers stamp them, or run install, and then backfill again",
        );
    }
    if report.repeated > 0 {
        let ids: Vec<_> = report.repeated_example.iter().map(|id| quoted(id)).collect();
        let advice = match layout {
            Layout::Single => {
                "if their ids differ, add a wider key with --hash sha256 --key pair and a new --field"
            }
            _ => {
                "their id repeats, so remove the copies, or backfill with --id fields that tell them apart and a new --field"
            }
        };
        say(format_args!(
            "not unique: {} share their key with another, as {} do; {advice}",
            counted(report.repeated, "document"),
            ids.join(" and ")
        ));
    }
    say(format_args!(
        "stamped {}; {} left unstamped",
        counted(report.stamped, "document"),
        grouped(report.unstamped)
    ));
}
