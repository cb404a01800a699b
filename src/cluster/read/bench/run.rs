//! One method's walk, a page at a time, within the bounds.

use std::time::Duration;

use super::{
    Bench, End, Latency, Measured, Method,
    latency::{Timing, bands},
    reference::{Reference, Settled, repeats},
    walker::{IfAvailable, Page, Seen, Walker},
};
use crate::paging::Result;

pub(super) struct Run<'a> {
    bench: &'a Bench<'a>,
    reference: &'a Reference,
    method: Method,
    tiebreaker: Vec<String>,
    state: State<'a>,
    hits: Vec<Seen>,
    timings: Vec<Timing>,
    spent: Duration,
    has_met_last_group: bool,
}

enum State<'a> {
    UnderWay(Box<Walker<'a>>),
    Ended(End),
}

impl<'a> Run<'a> {
    /// Takes the first page, which shows whether the server has the method.
    pub fn start(
        bench: &'a Bench<'a>,
        method: Method,
        reference: &'a Reference,
    ) -> Result<IfAvailable<Self>> {
        if let Some(cost) = cost_of(method).filter(|_| !bench.costly.contains(&method)) {
            return Ok(Err(format!("{cost}; ask for it with --with {method}")));
        }
        let (walker, page) = match Walker::start(&bench.source, method, bench.size, true)? {
            Ok(started) => started,
            Err(reason) => return Ok(Err(reason)),
        };
        let mut run = Self {
            bench,
            reference,
            method,
            tiebreaker: walker.tiebreaker(),
            state: State::UnderWay(walker.into()),
            hits: Vec::new(),
            timings: Vec::new(),
            spent: Duration::ZERO,
            has_met_last_group: false,
        };
        run.record(page);
        Ok(Ok(run))
    }

    pub fn is_under_way(&self) -> bool {
        matches!(self.state, State::UnderWay(_))
    }

    pub fn step(&mut self) -> Result<()> {
        if let State::UnderWay(walker) = &mut self.state {
            let page = walker.next()?;
            self.record(page);
        }
        Ok(())
    }

    fn record(&mut self, Page { hits, took, is_last }: Page) {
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
        let is_deep_enough = match reference.is_whole() {
            true => self.hits.len() >= self.bench.depth,
            false => self.hits.len() >= reference.len() || is_past,
        };
        let end = match &self.state {
            _ if is_last => End::LastPage,
            _ if is_deep_enough => End::Depth,
            State::UnderWay(walker) if walker.is_at_window() => End::ResultWindow,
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
            latency: Latency::of(&self.timings),
            by_depth: bands(&self.timings, self.reference.len(), self.bench.size),
        }
    }
}

/// What one request can cost the server, however few documents it asks for.
fn cost_of(method: Method) -> Option<&'static str> {
    match method {
        Method::Script => Some("it reads the id of every tied document, for each page"),
        Method::Id => Some("it loads every id onto the server's heap"),
        _ => None,
    }
}
