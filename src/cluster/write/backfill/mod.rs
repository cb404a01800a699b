//! Stamping the documents that are already in an index, while it takes writes.

mod numbers;
mod plan;
mod repeats;
mod rewrite;
mod task;

use std::num::NonZeroU32;

pub use plan::{BackfillPlan, Method};

use crate::{
    Scheme,
    cluster::{Batching, Client, Result},
};

/// Writers that add unstamped documents could keep a backfill going for ever.
const MOST_PASSES_WITHOUT_GAIN: u32 = 8;

/// How many documents a report names.
const EXAMPLES: usize = 10;

/// Gives a key to every document of an index that lacks one.
///
/// Each document is read, and written back only if nobody has written or deleted it since. No
/// other value changes and no pipeline runs. Where that cannot be promised, the index is refused
/// before anything is written. It keeps no state, so it can be stopped and run again.
///
/// ```no_run
/// use tiebreak::{Scheme, cluster::{Address, Backfill, Client}};
///
/// let client = Client::builder(Address::new("http://localhost:9200")?).connect()?;
/// let report = Backfill::new(&client, "orders", Scheme::default()).run(|_| {})?;
/// assert_eq!(report.unstamped, 0);
/// # Ok::<(), tiebreak::cluster::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Backfill<'a> {
    client: &'a Client,
    index: &'a str,
    scheme: Scheme,
    batching: Batching,
    rate: Option<NonZeroU32>,
    on_cluster: bool,
    allow_rewrite: bool,
    allow_version_bump: bool,
}

/// How far a backfill has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackfillEvent {
    /// A pass over the unstamped documents begins.
    Pass {
        /// Counted from 1.
        number: u32,
        /// How many there are.
        unstamped: u64,
    },
    /// This many more documents of the pass were dealt with.
    Advanced(u64),
}

/// What a backfill did. It has succeeded only if `unstamped` is zero.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
#[must_use]
pub struct BackfillReport {
    /// The writes that the server confirmed.
    pub stamped: u64,
    /// The documents without a key, counted by the server at the end.
    pub unstamped: u64,
    /// How many of those cannot be given one. The rest came faster than they were stamped.
    pub unstampable: u64,
    /// A few of those that cannot.
    pub examples: Vec<Unstampable>,
    /// Documents that share their key with another of their index: an id repeats, or single keys
    /// collide.
    pub repeated: u64,
    /// The `_id`s of the documents that share one such key.
    pub repeated_example: Vec<String>,
}

/// A document that cannot be given a key.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Unstampable {
    /// Its index.
    pub index: String,
    /// Its `_id`.
    pub id: String,
    /// Why not.
    pub reason: String,
}

/// What one pass did.
#[derive(Default)]
struct Pass {
    stamped: u64,
    unstampable: u64,
    examples: Vec<Unstampable>,
    /// What ended it early, if another pass may fare better.
    cut_short: Option<crate::cluster::Error>,
}

type Observer<'a> = dyn Fn(BackfillEvent) + Sync + 'a;

impl<'a> Backfill<'a> {
    /// A scheme without id fields takes those that the index records, or else `_id`.
    pub fn new(client: &'a Client, index: &'a str, scheme: Scheme) -> Self {
        Self {
            client,
            index,
            scheme,
            batching: Batching::default(),
            rate: None,
            on_cluster: false,
            allow_rewrite: false,
            allow_version_bump: false,
        }
    }

    /// Sets how much is sent at once.
    pub fn batching(mut self, batching: Batching) -> Self {
        self.batching = batching;
        self
    }

    /// Limits the documents a second.
    pub fn rate(mut self, rate: Option<NonZeroU32>) -> Self {
        self.rate = rate;
        self
    }

    /// Leaves the work to a sliced `_update_by_query` task. That needs
    /// [`allow_rewrite`](Self::allow_rewrite).
    pub fn on_cluster(mut self, on_cluster: bool) -> Self {
        self.on_cluster = on_cluster;
        self
    }

    /// Accepts that the server may print documents anew, so that `1.10` can become `1.1`.
    pub fn allow_rewrite(mut self, allow: bool) -> Self {
        self.allow_rewrite = allow;
        self
    }

    /// Accepts that documents with external versions have theirs raised by one.
    pub fn allow_version_bump(mut self, allow: bool) -> Self {
        self.allow_version_bump = allow;
        self
    }

    /// Makes every check, and changes nothing.
    pub fn plan(&self) -> Result<BackfillPlan> {
        let plan = self.survey()?;
        self.inspect_documents(&plan)?;
        Ok(plan)
    }

    /// Makes passes until the server counts no unstamped document, or no pass can help.
    pub fn run(&self, observer: impl Fn(BackfillEvent) + Sync) -> Result<BackfillReport> {
        let mut plan = self.plan()?;
        let mut report = BackfillReport::default();
        let (mut fewest, mut passes_without_gain) = (u64::MAX, 0);
        for number in 1.. {
            plan.mapping_requests.iter().try_for_each(|request| self.client.change(request))?;
            if plan.unstamped == 0 {
                break;
            }
            observer(BackfillEvent::Pass { number, unstamped: plan.unstamped });
            let pass = match &plan.script {
                Some(script) => self.run_task(&plan, script, &observer)?,
                None => self.rewrite(&plan, &observer)?,
            };
            report.stamped += pass.stamped;
            // There may be new documents by now, and after a rollover a new index.
            plan = self.survey()?;
            passes_without_gain = if plan.unstamped < fewest { 0 } else { passes_without_gain + 1 };
            fewest = fewest.min(plan.unstamped);
            let is_stuck = (1..=pass.unstampable).contains(&plan.unstamped);
            if is_stuck || passes_without_gain == MOST_PASSES_WITHOUT_GAIN {
                pass.cut_short.filter(|_| !is_stuck).map_or(Ok(()), Err)?;
                report.unstampable = pass.unstampable.min(plan.unstamped);
                report.examples = pass.examples;
                break;
            }
        }
        report.unstamped = plan.unstamped;
        if self.keys_can_repeat(&plan)? {
            (report.repeated, report.repeated_example) = self.find_repeats(&plan.target)?;
        }
        Ok(report)
    }
}
