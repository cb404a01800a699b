//! `tiebreak backfill`.

use std::{
    num::NonZeroU32,
    sync::{Mutex, PoisonError},
};

use serde_json::json;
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
        changes::requests_as_json,
        interrupt::stop_cleanly_on_interrupt,
        json::print_json,
        progress::Progress,
        terminal::{conclude, inform, print, say},
    },
};

/// Stamp the documents that are already in an index, while it takes writes
///
/// No other value changes, no pipeline runs, and no concurrent write is overwritten; an index where
/// that cannot be promised is refused. It is safe to stop and run again. The exit code is 0 only when
/// the server counts no unstamped document, and with --repair when every key was found right.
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

    /// Also check every stored key against its id, and rewrite the wrong ones
    #[arg(long)]
    repair: bool,

    /// Run it as a sliced _update_by_query task; needs --allow-rewrite
    #[arg(long)]
    on_cluster: bool,

    /// Accept that the server may serialise a source again, so that 1.10 becomes 1.1
    #[arg(long)]
    allow_rewrite: bool,

    /// Accept that external versions are raised by one
    #[arg(long)]
    allow_version_bump: bool,

    /// Change nothing; make the checks and print the plan, and with --repair count the wrong keys
    #[arg(long)]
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
        .repair(args.repair)
        .on_cluster(args.on_cluster)
        .allow_rewrite(args.allow_rewrite)
        .allow_version_bump(args.allow_version_bump);
    if args.dry_run {
        let plan = backfill.plan()?;
        if args.json {
            print_plan_as_json(&plan)?;
        } else {
            print_plan(&plan)?;
        }
        return Ok(Outcome::finding_if(plan.wrong_keys > Some(0)));
    }
    let progress = Mutex::new(None);
    let report = backfill
        .run(|event| show(event, &mut progress.lock().unwrap_or_else(PoisonError::into_inner)));
    drop(progress);
    let report = report?;
    tell(&report, layout);
    if args.json {
        print_json(&report)?;
    }
    Ok(Outcome::finding_if(report.has_findings()))
}

fn print_plan(plan: &BackfillPlan) -> anyhow::Result<()> {
    print(format_args!(
        "{} to stamp, with {}",
        counted(plan.unstamped, "document"),
        plan.scheme_flags()
    ))?;
    if let Some(wrong_keys) = plan.wrong_keys {
        print(format_args!("{} to repair", counted(wrong_keys, "wrong key")))?;
    }
    for (index, method) in plan.indices() {
        print(format_args!("{}: {method}", quoted(index)))?;
    }
    plan.mapping_requests.iter().try_for_each(|request| print(format_args!("\n{request}")))
}

fn print_plan_as_json(plan: &BackfillPlan) -> anyhow::Result<()> {
    let indices = plan.indices().map(|(index, method)| json!({"index": index, "method": method}));
    print_json(&json!({
        "unstamped": plan.unstamped,
        "wrong_keys": plan.wrong_keys,
        "scheme": plan.scheme_flags(),
        "indices": Vec::from_iter(indices),
        "requests": requests_as_json(&plan.mapping_requests)?,
    }))
}

/// `progress` is that of one pass, or of one check of the keys.
fn show(event: BackfillEvent, progress: &mut Option<Progress>) {
    let (message, total) = match event {
        BackfillEvent::Checking { keys } => (format!("checking {}", counted(keys, "key")), keys),
        BackfillEvent::Pass { number, unstamped, wrong_keys } => {
            let mut message = format!("pass {number}: {} to stamp", counted(unstamped, "document"));
            if wrong_keys > 0 {
                message += &format!(", {} to repair", counted(wrong_keys, "wrong key"));
            }
            (message, unstamped + wrong_keys)
        }
        BackfillEvent::Advanced(count) => {
            if let Some(progress) = progress {
                progress.advance(count);
            }
            return;
        }
        _ => return,
    };
    // Dropping the old bar clears it, so that the message gets a line of its own.
    *progress = None;
    inform(message);
    *progress = Some(Progress::documents(total));
}

fn tell(report: &BackfillReport, layout: Layout) {
    for example in &report.examples {
        let (id, index) = (quoted(&example.id), quoted(&example.index));
        say(format_args!("cannot stamp {id} in {index}: {}", example.reason));
    }
    if report.wrong_keys > Some(report.unstampable) {
        say("wrong keys keep arriving; mend the writers that make them, and then repair again");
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
                "their id repeats or a key was copied: --repair mends copied keys; otherwise remove the copies, or backfill with --id fields that tell them apart and a new --field"
            }
        };
        say(format_args!(
            "not unique: {} share their key with another, as {} do; {advice}",
            counted(report.repeated, "document"),
            ids.join(" and ")
        ));
    }
    if let Some(wrong_keys) = report.wrong_keys {
        let repaired = counted(report.repaired, "key");
        let summary = format!("repaired {repaired}; {} left wrong", grouped(wrong_keys));
        conclude(report.repaired + wrong_keys > 0, summary);
    }
    let (stamped, left) = (counted(report.stamped, "document"), grouped(report.unstamped));
    conclude(report.has_findings(), format_args!("stamped {stamped}; {left} left unstamped"));
}
