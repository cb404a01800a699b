//! One method's walk, a page at a time, within the bounds.

use std::time::Duration;

use super::{
    Bench, End, Latency, Measured, Method,
    latency::{Timing, bands},
    reference::{Reference, Settled, repeats},
    start::{Started, is_refusal},
};
use crate::{
    cluster::read::{
        plain_walk::{PlainPage, PlainWalk, Seen},
        source::cluster_error,
    },
    paging::{Error, Result},
};

pub(super) struct Run<'a> {
    bench: &'a Bench<'a>,
    reference: &'a Reference,
    method: Method,
    tiebreaker: Vec<String>,
    error: Option<String>,
    state: State<'a>,
    hits: Vec<Seen>,
    timings: Vec<Timing>,
    spent: Duration,
    has_met_last_group: bool,
}

enum State<'a> {
    UnderWay(Box<PlainWalk<'a>>),
    Ended(End),
}

impl<'a> Run<'a> {
    pub fn new(
        bench: &'a Bench<'a>,
        method: Method,
        reference: &'a Reference,
        started: Started<'a>,
    ) -> Self {
        let Started { walk, first, tiebreaker } = started;
        let mut run = Self {
            bench,
            reference,
            method,
            tiebreaker,
            error: None,
            state: State::UnderWay(walk.into()),
            hits: Vec::new(),
            timings: Vec::new(),
            spent: Duration::ZERO,
            has_met_last_group: false,
        };
        run.record(first);
        run
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.state, State::UnderWay(_))
    }

    pub fn step(&mut self) -> Result<()> {
        let State::UnderWay(walk) = &mut self.state else { return Ok(()) };
        let before = walk.after.clone();
        match walk.next_page() {
            Ok(page) if walk.is_stuck(before.as_ref(), &page) => return Err(Error::Stuck),
            Ok(page) => self.record(page),
            // An application would meet the same error, so it is this method's result.
            Err(error) if cluster_error(&error).is_some_and(is_refusal) => {
                (self.error, self.state) = (Some(error.to_string()), State::Ended(End::Error));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn record(&mut self, page: PlainPage) {
        let is_last = !matches!(&self.state, State::UnderWay(walk) if walk.is_full(&page));
        let PlainPage { hits, took, .. } = page;
        (self.bench.on_progress)(hits.len() as u64);
        self.spent += took;
        // The empty reply that ends a walk is no page.
        if !hits.is_empty() || self.timings.is_empty() {
            self.timings.push(Timing { from: self.hits.len(), hits: hits.len(), took });
        }
        let reference = self.reference;
        self.has_met_last_group |= hits.iter().any(|hit| reference.ends_with(hit));
        let is_past =
            self.has_met_last_group && hits.last().is_some_and(|hit| !reference.ends_with(hit));
        self.hits.extend(hits);
        let is_deep_enough = if reference.is_whole() {
            self.hits.len() >= self.bench.depth
        } else {
            self.hits.len() >= reference.len() || is_past
        };
        let end = match &self.state {
            _ if is_last => End::LastPage,
            _ if is_deep_enough => End::Depth,
            State::UnderWay(walk) if walk.is_at_window() => End::ResultWindow,
            _ if self.spent >= self.bench.time_limit => End::TimeLimit,
            _ => return,
        };
        self.state = State::Ended(end);
    }

    pub fn measured(self, settled: &Settled) -> Measured {
        let end = if let State::Ended(end) = self.state { end } else { End::Depth };
        Measured {
            method: self.method,
            tiebreaker: self.tiebreaker,
            returned: self.hits.len() as u64,
            skipped: settled.skipped(&self.hits, end == End::LastPage) as u64,
            repeated: repeats(&self.hits) as u64,
            end,
            error: self.error,
            latency: Latency::of(&self.timings),
            by_depth: bands(&self.timings, self.reference.len(), self.bench.size),
        }
    }
}
