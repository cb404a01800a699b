//! `tiebreak uninstall`.

use tiebreak::cluster::Uninstall;

use crate::{
    Outcome,
    flags::{connection::ConnectionFlags, write::TemplateFlag},
    ui::changes::{print_changes_as_json, show_changes},
};

/// Remove the pipeline that install added; the keys and their mapping stay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tiebreak uninstall http://localhost:9200/orders")]
pub struct Args {
    /// The URL of an index, alias, pattern or data stream
    index: String,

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
    connection: ConnectionFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let (client, index) = args.connection.connect(&args.index)?;
    let uninstall = Uninstall::new(&client, &index).templates(args.template.into());
    let changes = if args.dry_run { uninstall.plan()? } else { uninstall.run()? };
    show_changes(&changes, args.dry_run, args.json)?;
    if args.json {
        print_changes_as_json(&changes, args.dry_run)?;
    }
    Ok(Outcome::Fine)
}
