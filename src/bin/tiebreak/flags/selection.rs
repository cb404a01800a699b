//! The flags that say which documents are wanted, and in what order.

use std::{fs, num::NonZeroUsize, path::PathBuf, sync::OnceLock, time::Duration};

use anyhow::Context;
use tiebreak::{
    cluster::IndexSource,
    paging::{Body, Query, Search, Sort},
};

use super::connection::ConnectionFlags;
use crate::ui::interrupt::stop_cleanly_on_interrupt;

#[derive(Default, clap::Args)]
pub struct Selection {
    /// A search body as your application sends it, or as pasted from Dev Tools: JSON or @FILE
    #[arg(long, value_name = "JSON|@FILE", conflicts_with_all = ["sort", "query"])]
    body: Option<String>,

    /// The order, as FIELD[:asc|desc], or several separated by commas
    #[arg(long, value_name = "FIELDS")]
    pub sort: Option<Sort>,

    /// Only the matches of this query clause or MongoDB filter, given as JSON or as @FILE
    #[arg(long, value_name = "JSON|@FILE")]
    query: Option<String>,

    /// A field that is unique and never changes, to end the sort in place of the key
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    tiebreaker: Vec<String>,

    /// How long a point in time outlives each request [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    keep_alive: Option<u64>,

    /// Whether a body that was captured on a later page is taken from its first.
    #[arg(skip)]
    pub starts_from_first_page: bool,

    /// The body is read once, since its file may be a pipe.
    #[arg(skip)]
    parsed_body: OnceLock<Body>,
}

impl Selection {
    /// The matches of a query, given as for `--query`, in no order.
    pub fn of_query(query: Option<String>) -> Self {
        Self { query, ..Self::default() }
    }

    pub fn names_tiebreaker(&self) -> bool {
        !self.tiebreaker.is_empty()
    }

    #[cfg(feature = "mongodb")]
    pub fn has_body(&self) -> bool {
        self.body.is_some()
    }

    /// `--size`, else what the body asks for, else the command's default.
    pub fn page_size(&self, flag: Option<NonZeroUsize>, default: usize) -> anyhow::Result<usize> {
        Ok(match (flag, self.body()?) {
            (Some(size), _) => size.get(),
            (None, Some(body)) => body.size().unwrap_or(Body::DEFAULT_SIZE),
            (None, None) => default,
        })
    }

    /// Opens these documents of an INDEX. From here on, Ctrl-C frees what the server holds.
    pub fn open_index(&self, flags: &ConnectionFlags, url: &str) -> anyhow::Result<IndexSource> {
        let (body, query) = (self.body()?, self.query()?);
        let (client, index) = flags.connect(url)?;
        stop_cleanly_on_interrupt(&client)?;
        let mut search = match body {
            Some(body) => Search::from_body(index, body.clone()),
            None => Search::new(index, self.sort.clone().unwrap_or_default()).query(query),
        };
        search = search.keep_alive(self.keep_alive.map_or(Search::KEEP_ALIVE, Duration::from_secs));
        if self.names_tiebreaker() {
            search = search.tiebreaker(&self.tiebreaker);
        }
        Ok(IndexSource::open(&client, search)?)
    }

    /// For files. The sort ends with any tiebreaker.
    pub fn query_and_sort(&self) -> anyhow::Result<(Query, Sort)> {
        let Some(body) = self.body()? else {
            return Ok((self.query()?, self.sort_with_tiebreaker()));
        };
        let (query, sort) = body.to_query_and_sort()?;
        Ok((query, sort.ending_with(&self.tiebreaker)))
    }

    pub fn sort_with_tiebreaker(&self) -> Sort {
        self.sort.clone().unwrap_or_default().ending_with(&self.tiebreaker)
    }

    /// The file that the body or the query is read from.
    pub fn file(&self) -> Option<PathBuf> {
        self.body.as_ref().or(self.query.as_ref())?.strip_prefix('@').map(PathBuf::from)
    }

    pub fn query_text(&self) -> anyhow::Result<Option<String>> {
        self.query.as_deref().map(text_or_file).transpose()
    }

    fn query(&self) -> anyhow::Result<Query> {
        Ok(self.query_text()?.map(|text| text.parse()).transpose()?.unwrap_or_default())
    }

    fn body(&self) -> anyhow::Result<Option<&Body>> {
        if let (Some(argument), None) = (&self.body, self.parsed_body.get()) {
            let body: Body = text_or_file(argument)?.parse()?;
            let body = if self.starts_from_first_page { body.without_position() } else { body };
            self.parsed_body.get_or_init(|| body);
        }
        Ok(self.parsed_body.get())
    }
}

fn text_or_file(argument: &str) -> anyhow::Result<String> {
    match argument.strip_prefix('@') {
        Some(path) => fs::read_to_string(path).with_context(|| format!("{path}: cannot read")),
        None => Ok(argument.to_owned()),
    }
}
