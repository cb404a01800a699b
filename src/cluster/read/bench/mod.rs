//! Timing each way of paging on a user's own index, and counting what each skips or repeats.
//!
//! `start` builds each method's request, and `run` takes its pages. `reference` says which documents
//! should have come.

mod latency;
mod method;
mod reference;
mod report;
mod run;
mod start;

use std::time::Duration;

pub use latency::{Band, Latency};
pub use method::Method;
use reference::Reference;
pub use report::{End, Measured, Report, Unavailable};
use run::Run;
use start::{Start, start};

use super::plain_request::PlainRequest;

use crate::{
    cluster::{Error as ClusterError, IndexSource},
    paging::{Error, Result},
    search::clause,
    text::grouped,
};

/// Pages through the start of an index in each available [`Method`]. It only reads.
///
/// The methods take turns, one request at a time, so that a change in the cluster's load falls on
/// all alike. No search is tried twice, and every scroll and point in time is closed however the
/// run ends.
///
/// ```no_run
/// use tiebreak::cluster::{Address, Client, IndexSource, bench::Bench};
/// use tiebreak::paging::Search;
///
/// let client = Client::builder(Address::new("http://localhost:9200")?).connect()?;
/// let source = IndexSource::open(&client, Search::new("orders", "total:desc".parse()?))?;
/// for row in Bench::new(&source).depth(5000).run()?.methods {
///     println!("{}: {} ms, {} skipped", row.method, row.latency.p50_ms, row.skipped);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Bench<'a> {
    source: IndexSource,
    size: usize,
    depth: usize,
    time_limit: Duration,
    costly: Vec<Method>,
    on_progress: Box<dyn Fn(u64) + 'a>,
}

impl<'a> Bench<'a> {
    /// The default for [`size`](Self::size).
    pub const SIZE: usize = 100;
    /// The default for [`depth`](Self::depth): twice as far as `from` and `size` usually reach.
    pub const DEPTH: usize = 20_000;
    /// The default for [`time_limit`](Self::time_limit).
    pub const TIME_LIMIT: Duration = Duration::from_secs(10);

    /// Measures the source's query and sort. A tiebreaker that it names is [`Method::Field`].
    pub fn new(source: &IndexSource) -> Self {
        let mut source = source.clone();
        // A retry would spoil a latency, lose a scroll's page, and load a cluster that is in trouble.
        source.client = source.client.with_retries_at_most(0);
        Self {
            source,
            size: Self::SIZE,
            depth: Self::DEPTH,
            time_limit: Self::TIME_LIMIT,
            costly: Vec::new(),
            on_progress: Box::new(|_| {}),
        }
    }

    /// Sets the documents in a page.
    pub fn size(self, size: usize) -> Self {
        Self { size, ..self }
    }

    /// Sets how many documents from the start of the order are covered. Memory grows with it.
    pub fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// Sets the time that the requests of one walk may add up to before it sends no more.
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Allows a method that is left out for its cost to the server: [`Method::Script`] or
    /// [`Method::Id`].
    pub fn allow(mut self, method: Method) -> Self {
        self.costly.push(method);
        self
    }

    /// Calls `observer` with the number of hits in each reply.
    pub fn on_progress(self, observer: impl Fn(u64) + 'a) -> Self {
        Self { on_progress: Box::new(observer), ..self }
    }

    /// Runs the methods, between two walks in an order that loses nothing.
    pub fn run(&self) -> Result<Report> {
        self.check()?;
        let before = Reference::walk(self, self.depth)?;
        if before.len() == 0 {
            return Err(Error::BadQuery("matches no document, so there is no page to time".into()));
        }
        let (mut runs, mut unavailable) = (Vec::new(), Vec::new());
        for method in Method::ALL {
            let request = PlainRequest::as_written(&self.source.plan);
            let started = match method.cost().filter(|_| !self.costly.contains(&method)) {
                Some(cost) => Start::Unavailable(cost.to_owned()),
                None => start(&self.source, method, request, self.size)?,
            };
            match started {
                Start::Started(started) => runs.push(Run::new(self, method, &before, *started)),
                Start::Unavailable(reason) => unavailable.push(Unavailable { method, reason }),
            }
        }
        while runs.iter().any(Run::is_under_way) {
            runs.iter_mut().try_for_each(Run::step)?;
        }
        let after =
            Reference::walk(self, if before.is_whole() { self.depth } else { before.len() })?;
        let settled = before.settled(&after);
        let search = &self.source.plan.search;
        Ok(Report {
            index: search.name.clone(),
            server: self.source.client.server().to_string(),
            query: search.query.as_json().clone(),
            sort: clause::describe(&search.sort),
            size: self.size as u64,
            matches: self.source.count_in(None)?,
            documents: before.len() as u64,
            unsettled: (before.len() - settled.len()) as u64,
            reference: before.method,
            methods: runs.into_iter().map(|run| run.measured(&settled)).collect(),
            unavailable,
        })
    }

    fn check(&self) -> Result<()> {
        let (search, window) = (&self.source.plan.search, self.source.window());
        let refuse = |reason: String| Err(ClusterError::Settings(reason).into());
        if let Some(field) =
            ["_score", "_doc", "_shard_doc"].into_iter().find(|name| search.sorts_on(name))
        {
            let reason = "it differs between replicas, so walks cannot be compared; sort on fields";
            return Err(Error::Unsortable { field: field.to_owned(), reason: reason.to_owned() });
        }
        if search.sort.is_empty() {
            Err(Error::BadSort("there is no sort to measure".to_owned()))
        } else if self.size == 0 {
            Err(Error::ZeroSize)
        } else if self.depth == 0 {
            refuse("the depth is at least one document".to_owned())
        } else if self.size > window {
            refuse(format!(
                "a page of this index holds at most {} documents (index.max_result_window)",
                grouped(window as u64)
            ))
        } else {
            Ok(())
        }
    }
}
