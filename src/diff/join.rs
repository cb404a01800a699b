//! Going through both sides in the order of their ids, and finding what differs.
//!
//! An id that each side has once, with the same digest, is only counted. Any other is a suspect.
//! Suspects are examined in batches, for which a side on a server is asked again.

use std::sync::Arc;

use super::{
    compare::first_difference,
    entry::{Entry, id_of, split, text},
    error::{Error, Result},
    options::{Diff, Event},
    pairing::{Copies, Pairing},
    repair::RepairWriter,
    report::{Example, FieldDifference, Finding, IdWriter, Report},
    rules::{Kind, Rules},
    side::{Collector, Source},
    sorter::Merge,
};
use crate::spill::MemoryBudget;

/// The most suspects in a batch. A server gives 10,000 hits for one request.
const LONGEST_BATCH: usize = 2000;

/// What a document is taken to weigh if only its id was read.
const GUESSED_SIZE: usize = 16 << 10;

struct Suspect {
    id: String,
    copies: [Copies; 2],
}

pub(super) struct Join<'a> {
    diff: &'a Diff<'a>,
    rules: &'a Rules,
    sides: [&'a dyn Source; 2],
    repairs: Option<RepairWriter<'a>>,
    /// In the order of their ids.
    suspects: Vec<Suspect>,
    suspect_bytes: usize,
    batch_bytes: usize,
    /// One for each kind of [`Finding`], in its order.
    lists: [IdWriter; 4],
    report: Report,
}

impl<'a> Join<'a> {
    pub fn new(
        diff: &'a Diff<'a>,
        rules: &'a Rules,
        sides: [&'a dyn Source; 2],
        repairs: Option<RepairWriter<'a>>,
        budget: &Arc<MemoryBudget>,
    ) -> Self {
        Self {
            diff,
            rules,
            sides,
            repairs,
            suspects: Vec::new(),
            suspect_bytes: 0,
            batch_bytes: budget.table_bytes(),
            lists: std::array::from_fn(|_| IdWriter::new(budget)),
            report: Report { agree: true, ..Report::default() },
        }
    }

    pub fn run(mut self, mut sorted: [Merge; 2]) -> Result<Report> {
        let (mut id, mut firsts) = (Vec::new(), [Vec::new(), Vec::new()]);
        while let Some(least) = sorted.iter().filter_map(Merge::peek).map(id_of).min() {
            least.clone_into(&mut id);
            let has_more = |side: &Merge| side.peek().is_some_and(|entry| id_of(entry) == id);
            for (side, first) in sorted.iter_mut().zip(&mut firsts) {
                first.clear();
                if has_more(side) {
                    first.extend_from_slice(side.peek().unwrap_or_default());
                    side.advance()?;
                }
            }
            if !sorted.iter().any(has_more) && self.are_surely_same(&firsts) {
                self.report.same += 1;
                continue;
            }
            let mut copies = <[Copies; 2]>::default();
            for ((side, first), copies) in sorted.iter_mut().zip(&firsts).zip(&mut copies) {
                split(first).for_each(|entry| copies.add(entry));
                while has_more(side) {
                    copies.add(side.peek().unwrap_or_default());
                    side.advance()?;
                }
            }
            self.add_suspect(Suspect { id: text(&id), copies })?;
        }
        self.examine_suspects()?;
        self.finish()
    }

    fn are_surely_same(&self, [a, b]: &[Vec<u8>; 2]) -> bool {
        if a.is_empty() || b.is_empty() {
            return false;
        }
        let (a, b) = (Entry::read(a), Entry::read(b));
        a.digest == b.digest && !self.rules.routings_differ([&a, &b])
    }

    fn add_suspect(&mut self, suspect: Suspect) -> Result<()> {
        let fetches_unseen = self.repairs.is_some() && !self.rules.compares_values;
        for entry in suspect.copies.iter().flat_map(Copies::entries) {
            let size = entry.size as usize;
            self.suspect_bytes += if fetches_unseen { size.max(GUESSED_SIZE) } else { size };
        }
        self.suspects.push(suspect);
        if self.suspects.len() >= LONGEST_BATCH || self.suspect_bytes >= self.batch_bytes {
            self.examine_suspects()?;
        }
        Ok(())
    }

    fn examine_suspects(&mut self) -> Result<()> {
        let mut suspects = std::mem::take(&mut self.suspects);
        self.suspect_bytes = 0;
        if suspects.is_empty() {
            return Ok(());
        }
        let mut ids: Vec<_> = suspects.iter().map(|suspect| suspect.id.clone()).collect();
        let entries = suspects.iter().flat_map(|each| &each.copies).flat_map(Copies::entries);
        ids.extend(
            entries.filter(|entry| !entry.own_id.is_empty()).map(|entry| text(entry.own_id)),
        );
        let mut has_changed = vec![false; suspects.len()];
        // B usually follows A, so it is asked last.
        for side in (0..2).filter(|&side| self.rules.kinds[side] != Kind::Files) {
            let found = self.look_up(side, &ids, &suspects)?;
            for ((suspect, now), has_changed) in
                suspects.iter_mut().zip(found).zip(&mut has_changed)
            {
                *has_changed |= !now.are_like(&suspect.copies[side]);
                suspect.copies[side] = now;
            }
        }
        for (suspect, has_changed) in suspects.iter().zip(has_changed) {
            let differs = self.judge(suspect)?;
            self.report.settled += u64::from(has_changed && !differs);
        }
        self.diff.notify(Event::Examined(suspects.len() as u64));
        Ok(())
    }

    /// The copies that a side has now, for each suspect.
    fn look_up(&self, side: usize, ids: &[String], suspects: &[Suspect]) -> Result<Vec<Copies>> {
        let mut found: Vec<_> = suspects.iter().map(|_| Copies::default()).collect();
        let mut take = |entries: &[u8]| {
            for entry in split(entries) {
                if let Ok(at) =
                    suspects.binary_search_by(|each| each.id.as_bytes().cmp(id_of(entry)))
                {
                    found[at].add(entry);
                }
            }
            Ok(())
        };
        let mut collector = Collector {
            diff: self.diff,
            rules: self.rules,
            keeps_json: self.rules.compares_values || side == 0 && self.repairs.is_some(),
            workers: 1,
            is_announced: false,
            take: &mut take,
        };
        self.sides[side].look_up(ids, &mut collector).map_err(Error::reading(side))?;
        Ok(found)
    }

    /// Records what is the matter with an id, and tells whether the sides differ in it.
    fn judge(&mut self, suspect: &Suspect) -> Result<bool> {
        if suspect.copies.iter().any(|copies| copies.count > 1) {
            self.record(Finding::Repeated, suspect, b"", None)?;
            self.report.agree &= !suspect.copies.iter().any(Copies::has_replaced);
        }
        let mut pairing = Pairing::of(&suspect.copies);
        for [a, b] in std::mem::take(&mut pairing.pairs) {
            match first_difference(self.rules, [&a, &b]) {
                None => self.report.same += 1,
                difference => {
                    self.record(Finding::Different, suspect, a.routing, difference)?;
                    pairing.pairs.push([a, b]);
                }
            }
        }
        for entry in &pairing.only_in_a {
            self.record(Finding::Missing, suspect, entry.routing, None)?;
        }
        for entry in &pairing.only_in_b {
            self.record(Finding::Extra, suspect, entry.routing, None)?;
        }
        if let Some(repairs) = &mut self.repairs {
            repairs.write(&suspect.copies, &pairing)?;
        }
        let differs = pairing.pairs.len() + pairing.only_in_a.len() + pairing.only_in_b.len() > 0;
        self.report.agree &= !differs;
        Ok(differs)
    }

    fn record(
        &mut self,
        finding: Finding,
        suspect: &Suspect,
        routing: &[u8],
        difference: Option<FieldDifference>,
    ) -> Result<()> {
        let list = &mut self.lists[finding as usize];
        list.push(&suspect.id)?;
        if list.len <= self.diff.examples as u64 {
            self.report.examples.push(Example {
                finding,
                id: suspect.id.clone(),
                routing: (!routing.is_empty()).then(|| text(routing)),
                copies: suspect.copies.each_ref().map(|copies| copies.count),
                difference,
            });
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Report> {
        let [missing, extra, different, repeated] = self.lists.map(IdWriter::finish);
        self.report.examples.sort_by_key(|example| example.finding as usize);
        if let Some(repairs) = self.repairs {
            repairs.out.flush()?;
            self.report.repairs = Some(repairs.counts);
        }
        let (missing, extra, different, repeated) = (missing?, extra?, different?, repeated?);
        Ok(Report { missing, extra, different, repeated, ..self.report })
    }
}
