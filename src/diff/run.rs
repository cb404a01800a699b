//! The steps of a comparison.

use std::{
    io::{self, Write},
    sync::{Arc, Mutex},
};

use super::{
    error::{Error, Result},
    join::Join,
    options::{Diff, Event},
    ranges::{Narrowed, RangeComparison},
    repair::RepairWriter,
    report::{Repairs, Report},
    rules::{Kind, Rules},
    side::{Collector, Side},
    sorter::Sorter,
};
use crate::{
    export,
    parallel::{lock, map_with},
    spill::MemoryBudget,
};

/// The share of a budget's table memory that allows each side one more request in flight. A request
/// holds about 8 MB, and the tables have a sixteenth of the budget.
const TABLE_BYTES_FOR_A_WORKER: usize = 6 << 20;
const MOST_WORKERS: usize = 4;

impl Diff<'_> {
    /// Compares B with A. It writes nothing to either, but refreshes an index if it may.
    pub fn run(&self, a: Side<'_>, b: Side<'_>) -> Result<Report> {
        self.compare([a, b], None)
    }

    /// As [`run`](Self::run), and writes the bulk actions that make B equal to A. After an error
    /// `actions` holds a part of them.
    pub fn run_with_repairs(
        &self,
        a: Side<'_>,
        b: Side<'_>,
        mut actions: impl Write,
    ) -> Result<Report> {
        self.compare([a, b], Some(&mut actions))
    }

    fn compare(&self, mut sides: [Side<'_>; 2], actions: Option<&mut dyn Write>) -> Result<Report> {
        let budget = MemoryBudget::new(&self.limits);
        let kinds = sides.each_ref().map(|side| side.0.kind());
        let rules = Rules::new(self, kinds, sides.each_ref().map(|side| side.0.scheme()));
        let (sorters, rejected, same, sums) = match self.narrow(&sides, &rules, &budget)? {
            Some(Narrowed { sorters, same, sums }) => (sorters, [0, 0], same, Some(sums)),
            None => {
                let (sorters, rejected) =
                    self.read(&mut sides, &rules, actions.is_some(), &budget)?;
                (sorters, rejected, 0, None)
            }
        };
        if self.deletes && actions.is_some() && rejected[0] > 0 {
            return Err(Error::DeletesAfterRejects(rejected[0]));
        }

        let (a, b) = (&*sides[0].0, &*sides[1].0);
        let (may_delete, counts) = (self.deletes, Repairs::default());
        let repairs = actions.map(|out| RepairWriter { rules: &rules, b, may_delete, out, counts });
        let [of_a, of_b] = sorters.map(Sorter::finish);
        let mut report = Join::new(self, &rules, [a, b], repairs, &budget).run([of_a?, of_b?])?;
        report.same += same;
        report.sums = sums;
        report.rejected = rejected[0] + rejected[1];
        report.agree &= report.rejected == 0;
        Ok(report)
    }

    /// Rules out most ids by sums, if that is possible.
    fn narrow(
        &self,
        sides: &[Side<'_>; 2],
        rules: &Rules,
        budget: &Arc<MemoryBudget>,
    ) -> Result<Option<Narrowed>> {
        let [Some(a), Some(b)] = sides.each_ref().map(|side| side.0.key_ranges()) else {
            return Ok(None);
        };
        if !self.ids_only || !self.allows_sums {
            return Ok(None);
        }
        let schemes = sides.each_ref().map(|side| side.0.scheme());
        match (RangeComparison { sides: [a, b], schemes, rules }).run(budget) {
            Err(Error::Read { side, source: export::Error::Unsupported(reason) }) => {
                self.notify(Event::Note(&format!("{side} {reason}, so every id is read")));
                Ok(None)
            }
            narrowed => narrowed.map(Some),
        }
    }

    /// Reads both sides at once. Gives their entries, and how many records each set aside.
    fn read(
        &self,
        sides: &mut [Side<'_>; 2],
        rules: &Rules,
        repairs: bool,
        budget: &Arc<MemoryBudget>,
    ) -> Result<([Sorter; 2], [u64; 2])> {
        let jobs = sides.each_mut().map(|side| Mutex::new((side, Sorter::new(budget), 0)));
        // The first failure is the one to report. It stops the other side too.
        let failure = Mutex::new(None::<Error>);
        let workers =
            (budget.shared_table_bytes() / TABLE_BYTES_FOR_A_WORKER).clamp(1, MOST_WORKERS);
        let read_side = |(): &mut (), number: usize| {
            let (side, sorter, rejected) = &mut *lock(&jobs[number]);
            let mut take = |entries: &[u8]| {
                if let Err(error) = sorter.add(entries) {
                    lock(&failure).get_or_insert(error.into());
                }
                if lock(&failure).is_some() { Err(io::Error::other("stopped")) } else { Ok(()) }
            };
            // A server is asked again for the documents that matter, and a file cannot be.
            let keeps_json = rules.kinds[number] == Kind::Files
                && (rules.compares_values || repairs && number == 0);
            let mut collector = Collector {
                diff: self,
                rules,
                keeps_json,
                workers,
                is_announced: true,
                take: &mut take,
            };
            match side.0.read(&mut collector) {
                Ok(count) => *rejected = count,
                Err(error) => _ = lock(&failure).get_or_insert(Error::reading(number)(error)),
            }
            Ok::<(), Error>(())
        };
        map_with(2, 2, || (), read_side)?;
        if let Some(error) = lock(&failure).take() {
            return Err(error);
        }
        let [(_, a, rejected_of_a), (_, b, rejected_of_b)] =
            jobs.map(|job| job.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner));
        Ok(([a, b], [rejected_of_a, rejected_of_b]))
    }
}
