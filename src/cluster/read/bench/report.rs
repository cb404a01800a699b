//! What a run found. It serialises to the JSON of `tiebreak bench --json`.

use serde::Serialize;
use serde_json::Value;

use super::{Band, Latency, Method};

/// The speed and the losses of each way of paging, on one index.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The index, alias, pattern or data stream.
    pub index: String,
    /// The server's product and version.
    pub server: String,
    /// The query clause.
    pub query: Value,
    /// The sort, before any tiebreaker.
    pub sort: String,
    /// The documents in a page.
    pub size: u64,
    /// The documents that match the query.
    pub matches: u64,
    /// How many of them, from the start of the order, the run covers.
    pub documents: u64,
    /// Those of them that the second reference walk did not find with the same sort values, as
    /// happens under writes. No method is charged with skipping them.
    pub unsettled: u64,
    /// How the reference walks were made.
    pub reference: Method,
    /// The methods that ran.
    pub methods: Vec<Measured>,
    /// The others.
    pub unavailable: Vec<Unavailable>,
}

/// How one method fared.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Measured {
    /// The method.
    pub method: Method,
    /// What it adds to the sort.
    pub tiebreaker: Vec<String>,
    /// The hits that it returned, repeats included.
    pub returned: u64,
    /// The [documents](Report::documents) that it went past and did not return.
    pub skipped: u64,
    /// The hits that it had returned before.
    pub repeated: u64,
    /// Why it stopped.
    pub end: End,
    /// The error that the server answered a page with.
    pub error: Option<String>,
    /// Over all its pages. The first includes opening a scroll or a point in time.
    pub latency: Latency,
    /// The same, by how many hits came before the page.
    pub by_depth: Vec<Band>,
}

/// Why a method stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum End {
    /// The server had no more to give.
    LastPage,
    /// It had gone as deep as was asked.
    Depth,
    /// Its time was used up.
    TimeLimit,
    /// `index.max_result_window` allows no deeper page.
    ResultWindow,
    /// The server answered a page with an error.
    Error,
}

/// A method that did not run.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Unavailable {
    /// The method.
    pub method: Method,
    /// What the server or the index lacks, or what the method would cost.
    pub reason: String,
}
