use std::num::NonZeroUsize;

use tiebreak::paging::{Cursor, Pager, Seek};

use super::open::{Opened, Selection, SourceFlags, as_source};
use crate::{Outcome, terminal::print};

/// Print one page of documents, with cursors to its neighbours
///
/// The output is one JSON object with hits, next and previous. Pass next or previous to --cursor,
/// with the same source, sort and query. Ties never make a page skip or repeat a document.
#[derive(clap::Args)]
#[command(
    mut_arg("paths", as_source),
    after_help = "Example:\n  tiebreak page http://localhost:9200/orders --sort total:desc --size 20"
)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,

    /// The documents in a page
    #[arg(long, value_name = "N", default_value = "10")]
    size: NonZeroUsize,

    /// The next or previous of another page
    #[arg(long, allow_hyphen_values = true, group = "seek")]
    cursor: Option<String>,

    /// The last page
    #[arg(long, group = "seek")]
    last: bool,

    /// Accepted for uniformity: the output is always JSON
    #[arg(long, hide = true)]
    json: bool,

    #[command(flatten)]
    source: SourceFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let cursor = args.cursor.as_deref().map(str::parse::<Cursor>).transpose()?;
    let seek = cursor.as_ref().map_or(if args.last { Seek::Last } else { Seek::First }, Seek::At);
    let size = args.size.get();
    let page = match args.source.open(&args.selection)? {
        Opened::Files(view) => {
            args.source.input.read(|inputs| Ok(view.page(inputs, seek, size)?))?
        }
        Opened::Index(source) => Pager::new(*source, size)?.page(seek)?,
    };
    print(serde_json::to_string(&page)?)?;
    Ok(Outcome::Fine)
}
