//! Stamping the documents that are already in an index, while it takes writes.
//!
//! A run alternates between two steps until nothing is left. First `plan` counts the documents that
//! need a key, with `wrong_keys` in a repair, and `checks` refuses an index that a write could harm.
//! Then one pass writes them: `rewrite` reads them through `pages` and sends them back, or `task`
//! leaves that to the cluster. At the end, `duplicates` counts the documents that share a key.

mod checks;
mod duplicates;
mod numbers;
mod pages;
mod plan;
mod report;
mod rewrite;
mod task;
mod wrong_keys;

use std::num::NonZeroU32;

use self::report::Pass;
pub use self::{
    plan::BackfillPlan,
    report::{BackfillEvent, BackfillReport, Unstampable},
};
use crate::{
    Scheme,
    cluster::{Batching, Client, Result},
};

/// Writers that add unstamped documents could keep a backfill going for ever, so it ends after this
/// many passes in a row that leave no fewer.
const MOST_PASSES_WITHOUT_GAIN: u32 = 8;

type Observer<'a> = dyn Fn(BackfillEvent) + Sync + 'a;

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
    repair: bool,
    on_cluster: bool,
    allow_rewrite: bool,
    allow_version_bump: bool,
}

impl<'a> Backfill<'a> {
    /// A scheme without id fields takes those that the index records, or else `_id`.
    pub fn new(client: &'a Client, index: &'a str, scheme: Scheme) -> Self {
        Self {
            client,
            index,
            scheme,
            batching: Batching::default(),
            rate: None,
            repair: false,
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

    /// Also checks every stored key against its document's id, and rewrites the wrong ones.
    pub fn repair(mut self, repair: bool) -> Self {
        self.repair = repair;
        self
    }

    /// Leaves the unstamped documents to a sliced `_update_by_query` task. That needs
    /// [`allow_rewrite`](Self::allow_rewrite).
    pub fn on_cluster(mut self, on_cluster: bool) -> Self {
        self.on_cluster = on_cluster;
        self
    }

    /// Accepts that the server may serialise documents again, so that `1.10` can become `1.1`.
    pub fn allow_rewrite(mut self, allow: bool) -> Self {
        self.allow_rewrite = allow;
        self
    }

    /// Accepts that documents with external versions have theirs raised by one.
    pub fn allow_version_bump(mut self, allow: bool) -> Self {
        self.allow_version_bump = allow;
        self
    }

    /// Makes every check and count, and changes nothing.
    pub fn plan(&self) -> Result<BackfillPlan> {
        self.make_plan(None, &|_| {})
    }

    /// Makes passes until no document is left to write, or no further pass can help.
    pub fn run(&self, observer: impl Fn(BackfillEvent) + Sync) -> Result<BackfillReport> {
        let mut plan = self.make_plan(None, &observer)?;
        let mut report = BackfillReport::default();
        let (mut fewest, mut passes_without_gain) = (u64::MAX, 0);
        for number in 1.. {
            plan.target.map_key(self.client, &self.scheme, &plan.record)?;
            if plan.remaining() == 0 {
                break;
            }
            let (unstamped, wrong_keys) = (plan.unstamped, plan.wrong_keys.unwrap_or(0));
            observer(BackfillEvent::Pass { number, unstamped, wrong_keys });
            let pass = self.run_pass(&plan, &observer)?;
            report.stamped += pass.stamped;
            report.repaired += pass.repaired;

            // There may be new documents by now, and after a rollover a new index.
            plan = self.make_plan(Some(&plan), &observer)?;
            let remaining = plan.remaining();
            passes_without_gain = if remaining < fewest { 0 } else { passes_without_gain + 1 };
            fewest = fewest.min(remaining);
            let only_unstampable_remain = (1..=pass.unstampable).contains(&remaining);
            if only_unstampable_remain || passes_without_gain == MOST_PASSES_WITHOUT_GAIN {
                if let Some(error) = pass.cut_short
                    && !only_unstampable_remain
                {
                    return Err(error);
                }
                report.unstampable = pass.unstampable.min(remaining);
                report.examples = pass.examples;
                break;
            }
        }
        (report.unstamped, report.wrong_keys) = (plan.unstamped, plan.wrong_keys);
        (report.repeated, report.repeated_example) = self.find_duplicates(&plan)?;
        plan.uuids.check(self.client)?;
        Ok(report)
    }

    fn run_pass(&self, plan: &BackfillPlan, observer: &Observer<'_>) -> Result<Pass> {
        let mut pass = Pass::default();
        if let Some(selection) = &plan.to_repair {
            pass.add(self.rewrite(plan, selection, observer)?);
            // A document can have half a key, and that half wrong. It is now no longer unstamped.
            self.client.refresh(self.index)?;
        }
        if let Some(selection) = &plan.to_stamp {
            pass.add(match &plan.script {
                Some(script) => self.run_task(plan, selection, script, observer)?,
                None => self.rewrite(plan, selection, observer)?,
            });
        }
        Ok(pass)
    }
}
