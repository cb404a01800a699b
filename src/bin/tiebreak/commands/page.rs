use std::num::{NonZeroU64, NonZeroUsize};

use serde::Serialize;
use tiebreak::paging::{
    Accuracy, Body, Cursor, CursorSigner, Nearby, Page, Pager, Seek, Source, Total,
};

use super::page_index::PageIndexFlags;
use crate::{
    Outcome,
    flags::source::{Opened, Selection, SourceFlags, as_source},
    ui::{json::print_json, terminal::inform},
};

/// Print one page of documents, with cursors to its neighbours
///
/// The output is one JSON object with hits, next and previous. Pass next or previous to --cursor,
/// with the same source, sort and query. Ties never make a page skip or repeat a document.
#[derive(clap::Args)]
#[command(
    mut_arg("paths", as_source),
    after_help = "Examples:
  tiebreak page http://localhost:9200/orders --sort total:desc --size 20
  tiebreak page http://localhost:9200/orders --body @search.json
  tiebreak page http://localhost:9200/orders --sort total:desc --page 4000 --page-index orders.pages
  tiebreak page mongodb://localhost/shop --collection orders --sort total --nearby 3 --total"
)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,

    /// The documents in a page [default: the body's size, else 10]
    #[arg(long, value_name = "N")]
    size: Option<NonZeroUsize>,

    /// The next or previous of another page
    #[arg(long, allow_hyphen_values = true, group = "seek", conflicts_with = "page_index")]
    cursor: Option<String>,

    /// Sign cursors with this secret of 16 bytes or more, and refuse any that are not signed with it
    #[arg(long, value_name = "SECRET", env = "TIEBREAK_CURSOR_SECRET", hide_env_values = true)]
    cursor_secret: Option<String>,

    /// The last page
    #[arg(long, group = "seek")]
    last: bool,

    /// The page with this number, from 1
    #[arg(long, value_name = "N", group = "seek", value_parser = page_number)]
    page: Option<NonZeroU64>,

    /// Move this many pages on from that page, or back if N is negative
    #[arg(long, value_name = "N", allow_negative_numbers = true, conflicts_with_all = ["page", "page_index"])]
    jump: Option<i64>,

    /// Also give the cursors of up to N pages on each side, for a navigation bar
    #[arg(long, value_name = "N")]
    nearby: Option<usize>,

    /// Also give the number of matches: exact up to a cap, and beyond it marked as not exact
    #[arg(long)]
    total: bool,

    /// That cap; it implies --total [default: 10000]
    #[arg(long, value_name = "N")]
    total_cap: Option<u64>,

    /// Print one JSON object for a failure too, and add the messages to a page
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    source: SourceFlags,

    #[command(flatten)]
    index: PageIndexFlags,
}

fn page_number(text: &str) -> Result<NonZeroU64, &'static str> {
    text.parse().map_err(|_| "pages are numbered from 1; for the last, use --last")
}

#[derive(Serialize)]
struct Output {
    #[serde(flatten)]
    found: Page,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pages: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    page_index: Option<Accuracy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nearby: Option<Nearby>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<Total>,
}

impl From<Page> for Output {
    fn from(found: Page) -> Self {
        Self { found, page: None, pages: None, page_index: None, nearby: None, total: None }
    }
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let cursor = args.cursor.as_deref().map(str::parse::<Cursor>).transpose()?;
    let seek = cursor.as_ref().map_or(if args.last { Seek::Last } else { Seek::First }, Seek::At);
    let input = &args.source.input;
    let output = match args.source.open(&args.selection)? {
        Opened::Files(view) if args.is_one_step() => {
            input.read(|inputs| Ok(view.page(inputs, seek, args.size()?)?))?.into()
        }
        Opened::Files(view) => args.answer(input.read(|inputs| Ok(view.open(inputs)?))?, seek)?,
        Opened::Index(source) => {
            let output = args.answer(&*source, seek)?;
            let walked = args.page.is_some() && output.page_index.is_none();
            if walked && !args.selection.names_tiebreaker() && !source.is_stamped()? {
                inform(
                    "without a key, numbered pages are slow and order ties in their own way, so \
                     start from --page 1; `tiebreak backfill` adds the key",
                );
            }
            output
        }
        #[cfg(feature = "mongodb")]
        Opened::Collection(source) => args.answer(*source, seek)?,
    };
    print_json(&output)?;
    Ok(Outcome::finding_if(input.rejected() > 0))
}

impl Args {
    /// Whether the page is all that is wanted, so that a file need not be sorted whole.
    fn is_one_step(&self) -> bool {
        self.page.is_none()
            && self.jump.is_none()
            && self.nearby.is_none()
            && self.total_cap().is_none()
            && !self.index.is_given()
            && self.secret().is_none()
    }

    fn size(&self) -> anyhow::Result<usize> {
        self.selection.page_size(self.size, Body::DEFAULT_SIZE)
    }

    fn secret(&self) -> Option<&str> {
        self.cursor_secret.as_deref().filter(|secret| !secret.is_empty())
    }

    fn signer(&self) -> anyhow::Result<Option<CursorSigner>> {
        Ok(self.secret().map(CursorSigner::new).transpose()?)
    }

    fn total_cap(&self) -> Option<u64> {
        self.total_cap.or(self.total.then_some(Total::CAP))
    }

    fn answer(&self, source: impl Source, seek: Seek<'_>) -> anyhow::Result<Output> {
        let pager = Pager::new(source, self.size()?)?.signed(self.signer()?);
        let number = self.page.map(NonZeroU64::get);
        let mut page_index = None;
        let numbered = match (self.index.load(pager.source())?, number) {
            (Some((index, accuracy)), _) => {
                page_index = Some(accuracy);
                let end = if self.last { index.pages(pager.size()) } else { 1 };
                Some(pager.indexed(&index, number.unwrap_or(end))?)
            }
            (None, number) => number.map(|number| pager.numbered(number)).transpose()?,
        };
        let mut output: Output = match numbered {
            Some(found) => Output {
                page: Some(found.number),
                pages: found.pages,
                page_index,
                ..found.page.into()
            },
            None => pager.jump(seek, self.jump.unwrap_or(0))?.into(),
        };
        output.nearby = self.nearby.map(|reach| pager.nearby(&output.found, reach)).transpose()?;
        output.total = self.total_cap().map(|cap| pager.total(cap)).transpose()?;
        Ok(output)
    }
}
