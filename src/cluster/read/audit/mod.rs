//! Auditing an index: what a request loses, why, and what ends the loss.
//!
//! `ties` counts what ties would lose on a faultless server, and `replay` measures what the request
//! really loses. A difference between the two is the server's doing. `fix` replays changed requests
//! until one loses nothing. All of them read one point in time, if the server gives one.

mod fix;
mod keys;
mod replay;
mod ties;
mod warnings;

use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::value::RawValue;

use self::{fix::Fixer, replay::Replayer};
pub use self::{fix::Tiebreaker, keys::IndexKeys, replay::Replay, warnings::Warning};
use super::{IndexSource, plain_request::PlainRequest, source::Snapshot};
use crate::{
    audit::{Audit, Auditor, Fix},
    cluster::index::{Target, stamped_query},
    paging::{Error, Product, Result},
    search::{
        clause::{self, SortClause, append_new},
        object::raw,
    },
    text::grouped,
};

/// A page gets this long to answer, and more on an index that is slow to count.
const SHORTEST_PAGE_TIMEOUT: Duration = Duration::from_secs(20);

/// The audit of an index, an alias, a pattern or a data stream.
///
/// ```no_run
/// use tiebreak::cluster::{Address, Client, IndexAudit, IndexSource};
/// use tiebreak::{audit::Auditor, paging::Search};
///
/// let client = Client::builder(Address::new("http://localhost:9200")?).connect()?;
/// let source = IndexSource::open(&client, Search::new("orders", "created_at".parse()?))?;
/// let found = IndexAudit::run(&source, &Auditor::new(100)?, &[])?;
/// println!("{} lost", found.audit.lost);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct IndexAudit {
    /// The ties and the loss. After a whole walk, `lost` is what that walk lost. Otherwise it is the
    /// loss to ties, and what the server skipped on the pages that were checked.
    #[serde(flatten)]
    pub audit: Audit,
    /// The names and orders of the request's sort, as in `total:desc,id:asc`.
    pub sort: String,
    /// What ties alone would lose, on a server without faults.
    pub lost_to_ties: u64,
    /// Why the request is not safe. None if it is.
    pub cause: Option<Cause>,
    /// Whether the server is known to skip documents on the first sort field, as it does on a
    /// `scaled_float`. That makes the request unsafe even if this replay lost nothing.
    pub meets_known_fault: bool,
    /// What the request did when it was sent as written.
    pub replay: Replay,
    /// Why the sort values were walked to count the ties. None if the cluster did the counting.
    pub walked_because: Option<String>,
    /// The matches that have a key.
    pub stamped: u64,
    /// Whether the sort ends its ties with the key, and some match has none. Two such documents tie
    /// as soon as their other values agree.
    pub relies_on_missing_keys: bool,
    /// Each index's keys. It is empty if the account may not read mappings.
    pub indices: Vec<IndexKeys>,
    /// How the tiebreaker that the search names fares. None without one, or if nothing ties.
    pub tiebreaker: Option<Tiebreaker>,
    /// Risks that no replay measures.
    pub warnings: Vec<Warning>,
    /// The sort of `fixed_body`.
    pub fix: Option<Fix>,
    /// A whole request body that was replayed without a fault. None if the request is safe as it
    /// is, or no such body was found.
    pub fixed_body: Option<Box<RawValue>>,
    /// That replay.
    pub fixed_replay: Option<Replay>,
}

/// What makes a request unsafe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// Documents tie on the sort.
    Ties,
    /// The server skips or repeats documents, fails, or does not answer.
    Server,
    /// Both of those.
    TiesAndServer,
}

impl IndexAudit {
    /// Audits without writing. `id_fields` are those that the keys were made from, for an index
    /// that records none; the default is `_id`.
    pub fn run(source: &IndexSource, auditor: &Auditor<'_>, id_fields: &[String]) -> Result<Self> {
        let source = &as_the_server_sorts(source, auditor)?;
        let plan = &source.plan;
        let snapshot = match Snapshot::open(source) {
            Err(Error::NoSnapshot(_)) if plan.search.point_in_time.is_none() => None,
            opened => Some(opened?),
        };
        let (snapshot, snapshot_id) = (snapshot.as_ref(), snapshot.as_ref().map(Snapshot::id));

        let counting = Instant::now();
        let with_key = stamped_query(plan.mapping.scheme.key_fields());
        let stamped = source.filtered(with_key).count_in(snapshot_id)?;
        let timeout = SHORTEST_PAGE_TIMEOUT + 20 * counting.elapsed();
        let (mut audit, walked_because) = ties::count(source, snapshot, auditor)?;
        let client = source.client.with_retries_at_most(3).with_timeout_at_most(timeout);
        let replayer = Replayer {
            source: IndexSource { client, plan: plan.clone() },
            snapshot: snapshot_id,
            auditor,
            documents: audit.documents,
        };
        let written = PlainRequest::as_written(plan);
        let replay = replayer.replay(&written)?;
        let meets_known_fault = written.meets_known_fault(plan);
        let (lost_to_ties, cause) = (audit.lost, cause_of(&audit, &replay, meets_known_fault));
        audit.lost = replay.lost + if replay.is_whole_walk { 0 } else { lost_to_ties };
        audit.safe = cause.is_none();

        let fixer = Fixer { source, snapshot, replayer: &replayer };
        let (mut tiebreaker, mut ending) = (None, cause.map(|_| Vec::new()));
        if audit.tie_groups > 0 {
            let named = plan.search.tiebreaker.as_deref();
            tiebreaker = named.map(|fields| fixer.try_tiebreaker(fields)).transpose()?;
            ending = fixer.ending(tiebreaker.as_ref(), source.is_stamped()?)?;
        }
        let fixed = ending.map(|ending| fixer.find(&ending, &replay)).transpose()?.flatten();
        let (last_request, last_replay) = match &fixed {
            Some((request, replay)) => (request, replay),
            None => (&written, &replay),
        };
        let mut warnings = warnings::find(plan, last_request, last_replay);
        if !warnings.iter().any(|each| matches!(each, Warning::DoesNotSurviveDouble { .. })) {
            let own = warnings::find(plan, &written, &replay).into_iter();
            warnings
                .extend(own.filter(|each| matches!(each, Warning::DoesNotSurviveDouble { .. })));
        }
        let (request, fixed_replay) = fixed.unzip();
        let sorts_on_key = plan.key_field().is_some_and(|key| plan.search.sorts_on(key));
        Ok(Self {
            relies_on_missing_keys: sorts_on_key && stamped < audit.documents,
            audit,
            sort: clause::describe(&written.sort),
            lost_to_ties,
            cause,
            meets_known_fault,
            replay,
            walked_because,
            stamped,
            indices: read_keys(source, id_fields)?,
            tiebreaker,
            warnings,
            fix: request.as_ref().map(|request| Fix {
                sort: clause::describe(&request.sort),
                clause: clause::to_json(&request.sort),
            }),
            fixed_body: request.map(|request| {
                let body = request.body(auditor.size as usize);
                match &plan.search.point_in_time {
                    Some(point_in_time) => raw(body.with("pit", point_in_time)),
                    None => raw(body),
                }
            }),
            fixed_replay,
        })
    }

    /// Whether the request is unsafe or relies on missing keys, or a key is not the one that its
    /// index's record gives.
    pub fn has_findings(&self) -> bool {
        !self.audit.safe
            || self.relies_on_missing_keys
            || self.indices.iter().any(|index| index.is_recorded && index.wrong > 0)
    }
}

/// The source with the sort that the server really uses for the request as written.
fn as_the_server_sorts(source: &IndexSource, auditor: &Auditor<'_>) -> Result<IndexSource> {
    let plan = &source.plan;
    if plan.sort.is_empty() {
        return Err(Error::BadSort("there is no sort to audit".to_owned()));
    }
    if auditor.size > source.window() as u64 {
        return Err(Error::Unpageable(format!(
            "pages of {} by plain search_after: this index gives at most {} hits in a reply",
            grouped(auditor.size),
            grouped(source.window() as u64)
        )));
    }
    if plan.search.point_in_time.is_none()
        || !plan.server.is_at_least(Product::Elasticsearch, 7, 12)
    {
        return Ok(source.clone());
    }
    // In a point in time, Elasticsearch ends every sort with this.
    let mut search = plan.search.clone();
    append_new(&mut search.sort, [SortClause::ascending("_shard_doc")]);
    IndexSource::open(&source.client, search)
}

/// `ties` has the loss that ties alone explain.
fn cause_of(ties: &Audit, replay: &Replay, meets_known_fault: bool) -> Option<Cause> {
    let explained = if replay.is_whole_walk { ties.lost } else { 0 };
    let by_server = meets_known_fault
        || replay.lost != explained
        || replay.lost_from_other_starts > 0
        || replay.repeated > 0
        || replay.error.is_some();
    match (ties.tie_groups > 0, by_server) {
        (true, true) => Some(Cause::TiesAndServer),
        (true, false) => Some(Cause::Ties),
        (false, true) => Some(Cause::Server),
        (false, false) => None,
    }
}

fn read_keys(source: &IndexSource, id_fields: &[String]) -> Result<Vec<IndexKeys>> {
    let target = match Target::find(&source.client, source.name()) {
        Err(error) if matches!(error.status(), Some(400 | 403 | 405)) => None,
        found => found?,
    };
    let indices = target.iter().flat_map(|target| &target.indices);
    indices.map(|index| IndexKeys::read(source, index, id_fields)).collect()
}
