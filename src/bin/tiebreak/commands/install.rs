//! `tiebreak install`.

use tiebreak::cluster::{Install, WithoutId, recorded_scheme};

use crate::{
    Outcome,
    flags::{
        KeyFlags,
        connection::ConnectionFlags,
        write::{TemplateFlag, scheme},
    },
    ui::{
        changes::{print_changes_as_json, show_changes},
        terminal::{inform, say},
    },
};

/// Add the key's mapping, and a pipeline that stamps each write to an index
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  tiebreak install http://localhost:9200/orders --without-id skip"
)]
pub struct Args {
    /// The URL of an index, alias, pattern or data stream
    index: String,

    /// The id field; repeat it for a composite id [default: as the index records, else _id]
    #[arg(long = "id", value_name = "FIELD")]
    id_fields: Vec<String>,

    /// What happens to a write that shows no id [required when the id is _id; otherwise skip]
    #[arg(long, value_name = "POLICY")]
    without_id: Option<Policy>,

    /// What to do with the index template behind an alias, a pattern or a data stream
    #[arg(long, value_name = "USE", value_enum, default_value_t)]
    template: TemplateFlag,

    /// Change nothing; print the requests
    #[arg(long)]
    dry_run: bool,

    /// Print one JSON object with the requests
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    key: KeyFlags,

    #[command(flatten)]
    connection: ConnectionFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Policy {
    /// Store it unstamped, for backfill to find
    Skip,
    /// Fail it, as well as any bulk upsert when the id is _id
    Reject,
    /// Give it a random _id; never for an index that takes bulk upserts, whose keys would be wrong
    Assign,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let (client, index) = args.connection.connect(&args.index)?;
    let scheme = scheme(&args.key, &args.id_fields, recorded_scheme(&client, &index)?.as_ref())?;
    let mut install = Install::new(&client, &index, scheme).templates(args.template.into());
    if let Some(policy) = args.without_id {
        install = install.without_id(match policy {
            Policy::Assign => WithoutId::Assign,
            Policy::Skip => WithoutId::Skip,
            Policy::Reject => WithoutId::Reject,
        });
    }
    let changes = if args.dry_run { install.plan()? } else { install.run()? };
    show_changes(&changes, args.dry_run, args.json)?;
    if changes.upgrades_pipeline {
        say("note: the pipeline of the earlier release kept a key that was copied from another \
             document; tiebreak backfill --repair finds and rewrites such keys");
    }
    if !args.dry_run {
        inform("installed; backfill stamps the documents that were there before");
    }
    if args.json {
        print_changes_as_json(&changes, args.dry_run)?;
    }
    Ok(Outcome::Fine)
}
