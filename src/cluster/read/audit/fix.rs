//! Finding the smallest change to a request that loses nothing, by trying changes in turn.

use serde::Serialize;

use super::{
    replay::{PROBE_PAGES, Replay, Replayer},
    ties,
};
use crate::{
    cluster::{
        IndexSource,
        read::{plain_request::PlainRequest, source::Snapshot},
    },
    paging::{Order, Result, Search},
    search::{
        clause::SortClause,
        plan::Plan,
        shortcuts,
        sort_options::{PRINTABLE_DATES, name_missing},
    },
};

/// The identity script reads stored ids, which on a larger index could strain the cluster.
const MOST_DOCUMENTS_FOR_SCRIPT: u64 = 1_000_000;

/// What is left of the ties when the sort ends with fields that were named as unique.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tiebreaker {
    /// The fields.
    pub fields: Vec<String>,
    /// The documents that still tie.
    pub tied_documents: u64,
    /// The documents that are still lost to ties.
    pub lost: u64,
}

/// Looks for the fix of one source's request.
pub(super) struct Fixer<'a> {
    pub source: &'a IndexSource,
    pub snapshot: Option<&'a Snapshot<'a>>,
    pub replayer: &'a Replayer<'a>,
}

impl Fixer<'_> {
    /// Counts the ties that the search's own tiebreaker leaves.
    pub fn try_tiebreaker(&self, fields: &[String]) -> Result<Tiebreaker> {
        let (tied_documents, lost) = self.ties_with(self.clauses_for(fields))?;
        Ok(Tiebreaker { fields: fields.to_vec(), tied_documents, lost })
    }

    /// The clauses that end the ties: the named fields, else the key, else the identity script.
    pub fn ending(
        &self,
        named: Option<&Tiebreaker>,
        is_stamped: bool,
    ) -> Result<Option<Vec<SortClause>>> {
        if let Some(named) = named.filter(|named| named.tied_documents == 0) {
            return Ok(Some(self.clauses_for(&named.fields)));
        }
        let key = if is_stamped { self.source.plan.mapping.key_fields() } else { &[] };
        let mut ending = self.clauses_for(key);
        if is_stamped && self.ties_with(ending.clone())?.0 == 0 {
            return Ok(Some(ending));
        }
        ending.push(SortClause::identity());
        Ok((is_stamped || self.replayer.documents <= MOST_DOCUMENTS_FOR_SCRIPT).then_some(ending))
    }

    /// The first change that replays without a fault, and that replay. `written` is the replay of
    /// the request as it is.
    pub fn find(
        &self,
        ending: &[SortClause],
        written: &Replay,
    ) -> Result<Option<(PlainRequest, Replay)>> {
        let plan = &self.source.plan;
        let size = self.replayer.auditor.size;
        let original = PlainRequest::as_written(plan);
        let mut tried = vec![original.body(0).to_string()];
        // What never answers is the sort itself, and each try would cost a whole timeout.
        let mut hanging = Vec::from_iter(
            written.never_answered.then(|| original.ending_with(ending.iter().cloned()).sort),
        );
        for request in changes(plan, ending)? {
            let text = request.body(0).to_string();
            if request.meets_known_fault(plan)
                || tried.contains(&text)
                || hanging.contains(&request.sort)
            {
                continue;
            }
            tried.push(text);
            let mut replay = Replay::default();
            // A probe shows most faults, and spares a failing change a long replay.
            if self.replayer.documents / size > PROBE_PAGES as u64 {
                replay = self.replayer.probe(&request)?;
            }
            if !replay.has_faults() {
                replay = self.replayer.replay(&request)?;
            }
            if replay.never_answered {
                hanging.push(request.sort.clone());
            }
            // A sample can miss a rare fault, so it vouches for no shortcut that is in doubt.
            let is_enough =
                replay.covered == self.replayer.documents || !request.risks_shortcuts(plan);
            if !replay.has_faults() && replay.shard_failure.is_none() && is_enough {
                return Ok(Some((request, replay)));
            }
        }
        Ok(None)
    }

    /// Ids repeat across indices, and so do their keys.
    fn clauses_for(&self, fields: &[String]) -> Vec<SortClause> {
        let plan = &self.source.plan;
        let index = (!plan.is_one_index()).then_some("_index");
        let names = fields.iter().map(String::as_str).chain(index);
        names.map(|name| plan.with_nested_path(SortClause::ascending(name))).collect()
    }

    /// The documents that tie, and that ties lose, when the sort has this ending.
    fn ties_with(&self, ending: Vec<SortClause>) -> Result<(u64, u64)> {
        let plan = &self.source.plan;
        let sort = PlainRequest::as_written(plan).ending_with(ending).sort;
        let ended = IndexSource::open(&self.source.client, Search { sort, ..plan.search.clone() })?;
        let (audit, _) = ties::count(&ended, self.snapshot, self.replayer.auditor)?;
        Ok((audit.tied_documents, audit.lost))
    }
}

/// The changes that are worth a try, the smallest and cheapest first.
fn changes(plan: &Plan, ending: &[SortClause]) -> Result<Vec<PlainRequest>> {
    let written = PlainRequest::as_written(plan).ending_with(ending.iter().cloned());
    let with_missing =
        PlainRequest { sort: with_explicit_missing(plan, written.sort.clone()), ..written.clone() };
    let options = plan.sort_options();
    let completed = written.sort.iter().map(|clause| options.complete(clause.clone()));
    let mut as_paged = PlainRequest { sort: completed.collect::<Result<_>>()?, ..written.clone() };
    for clause in &mut as_paged.sort {
        // Back to `_last` or `_first`, so that it gets a value that survives a double.
        if let Some(stand_in) =
            clause.stand_in.take_if(|stand_in| stand_in.value.unsigned_abs() > 1 << 53)
        {
            let is_last = stand_in.is_high == (clause.order == Order::Ascending);
            clause
                .options
                .insert("missing".into(), if is_last { "_last" } else { "_first" }.into());
        }
    }
    as_paged.sort = with_explicit_missing(plan, as_paged.sort);

    let counting = |request: &PlainRequest| {
        let mut request = request.clone();
        request.members.set("track_total_hits", true);
        request
    };
    let visiting_all = |request: &PlainRequest| {
        let mut request = request.clone();
        shortcuts::turn_off(&mut request.members);
        request
    };
    Ok(vec![
        written.clone(),
        with_missing.clone(),
        counting(&written),
        visiting_all(&written),
        visiting_all(&with_missing),
        as_paged.clone(),
        visiting_all(&as_paged),
    ])
}

/// Says where documents without the field go: for the first clause, and for every date.
fn with_explicit_missing(plan: &Plan, mut sort: Vec<SortClause>) -> Vec<SortClause> {
    for (place, clause) in sort.iter_mut().enumerate() {
        match plan.date_type(clause) {
            Some("date") => name_missing(clause, PRINTABLE_DATES),
            // The year 2255, which is near the type's end and survives a double.
            Some(_) => name_missing(clause, [0, 9_000_000_000_000_000_000]),
            None if place == 0 && clause.is_field() => clause.set_default("missing", "_last"),
            None => {}
        }
    }
    sort
}
