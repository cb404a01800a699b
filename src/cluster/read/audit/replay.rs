//! Sending a request page after page with plain `search_after`, and measuring what it loses.
//!
//! Where the matches stand still, a whole walk is simply held against their number. Where they do
//! not, or where a whole walk would take too long, single pages are held against the same page of
//! a request that makes the server visit every match.

use std::time::{Duration, Instant};

use foldhash::HashSet;
use serde::Serialize;
use serde_json::json;

use crate::{
    audit::Auditor,
    cluster::{
        IndexSource,
        read::{
            plain_request::PlainRequest,
            plain_walk::{Paging, PlainPage, PlainWalk, Seen},
            source::{cluster_error, is_timeout},
        },
    },
    paging::{Error, Result, Source},
};

/// The most pages in a sample.
const SAMPLE_PAGES: usize = 1000;

/// The pages of a [probe](Replayer::probe), and the most documents on each.
pub(super) const PROBE_PAGES: usize = 100;
const PROBE_PAGE_SIZE: usize = 20;

/// A sample has this many pages even when the time is up.
const FEWEST_SAMPLE_PAGES: usize = 32;

/// The largest integer up to which a double holds them all.
const LARGEST_EXACT_INTEGER: u128 = 1 << 53;

/// What happened when a request was sent with plain `search_after`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// Whether this was one walk from the first page to the last, on matches that stood still. If
    /// not, pages were checked one by one, and `lost` leaves out what ties lose between them.
    pub is_whole_walk: bool,
    /// The pages that were checked.
    pub pages: u64,
    /// The documents that those pages stand for.
    pub covered: u64,
    /// The documents that should have come, and did not.
    pub lost: u64,
    /// The hits that had come before.
    pub repeated: u64,
    /// The documents that the server skipped on a page that started elsewhere than the walk's did.
    /// Such a loss comes as soon as a write moves the edges of the pages.
    pub lost_from_other_starts: u64,
    /// The error that ended the replay.
    pub error: Option<String>,
    /// Whether that error is that no reply came.
    pub never_answered: bool,
    /// Why some shards failed, on the first page that any did. The others still answered.
    pub shard_failure: Option<String>,
    /// The median time of a page, from request to whole reply.
    pub page_ms: f64,
    /// The place in the sort, and the first value there, that a double would change.
    #[serde(skip)]
    pub(super) inexact_value: Option<(usize, String)>,
}

impl Replay {
    /// Whether the replay lost, repeated or failed.
    pub fn has_faults(&self) -> bool {
        self.lost > 0
            || self.lost_from_other_starts > 0
            || self.repeated > 0
            || self.error.is_some()
    }
}

/// Replays requests for the matches of one source.
pub(super) struct Replayer<'a> {
    /// Its client gives up soon, since a request may never be answered.
    pub source: IndexSource,
    pub snapshot: Option<&'a str>,
    pub auditor: &'a Auditor<'a>,
    /// The number of matches.
    pub documents: u64,
}

/// Where a page starts: after these sort values, or at the first document.
type PageStart = Option<Vec<String>>;

/// When a check of single pages ends.
#[derive(Clone, Copy)]
enum Until {
    End,
    FirstLoss,
    Deadline(Instant),
}

/// A replay under way.
#[derive(Default)]
struct Measurements {
    replay: Replay,
    times: Vec<Duration>,
}

impl Replayer<'_> {
    pub fn replay(&self, request: &PlainRequest) -> Result<Replay> {
        let mut replay = self.replay_as_paged(request)?;
        // Some shortcuts lose documents only when a page ends on certain values.
        if replay.covered == self.documents
            && replay.error.is_none()
            && request.risks_shortcuts(&self.source.plan)
        {
            let others = self.probe(request)?;
            replay.lost_from_other_starts = others.lost;
            (replay.error, replay.never_answered) = (others.error, others.never_answered);
        }
        Ok(replay)
    }

    fn replay_as_paged(&self, request: &PlainRequest) -> Result<Replay> {
        let (started, size) = (Instant::now(), self.auditor.size as usize);
        // A query on the clock changes its matches even in a point in time.
        let is_frozen = self.snapshot.is_some() && !self.source.plan.search.reads_clock();
        let revision = if is_frozen { None } else { self.source.revision()? };
        let mut measured = Measurements::default();
        let Some(starts) = self.walk_whole(request, &mut measured)? else {
            let deadline = self.auditor.time_limit.map(|limit| started + limit);
            return self.sample(
                request,
                SAMPLE_PAGES,
                size,
                deadline.map_or(Until::End, Until::Deadline),
            );
        };
        let stood_still = is_frozen
            || revision.as_ref().is_some_and(|first| first.documents == Some(self.documents))
                && self.source.revision()? == revision;
        if stood_still || measured.replay.error.is_some() {
            return Ok(measured.finish());
        }
        let mut replay = self.check_pages(request, starts, size, Until::End)?;
        replay.covered = self.documents;
        Ok(replay)
    }

    /// Looks for a fault on short pages from all over the order, and stops at the first.
    pub fn probe(&self, request: &PlainRequest) -> Result<Replay> {
        let size = PROBE_PAGE_SIZE.min(self.auditor.size as usize);
        self.sample(request, PROBE_PAGES, size, Until::FirstLoss)
    }

    /// Checks about `pages` pages that start at random documents, and so span the whole order.
    fn sample(
        &self,
        request: &PlainRequest,
        pages: usize,
        size: usize,
        until: Until,
    ) -> Result<Replay> {
        let pages = pages.min(self.source.window() / 2);
        let share = (pages as f64 / self.documents.max(1) as f64).min(1.0);
        let chosen = json!({"function_score": {"random_score": {}, "boost_mode": "replace", "min_score": 1.0 - share}});
        let mut random = request.reference(&self.source.plan);
        random.members = random.members.filtered(chosen);
        let mut measured = Measurements::default();
        let Some(page) = measured.take(self.walk(&random, 2 * pages).next_page())? else {
            return Ok(measured.finish());
        };
        let mut starts: Vec<_> = page.sort_values.into_iter().map(Some).collect();
        starts.insert(0, None);
        starts.dedup();
        // In this order, however few are reached are spread evenly.
        let mut numbered: Vec<_> = starts.into_iter().enumerate().collect();
        numbered.sort_by_key(|(number, _)| number.reverse_bits());
        self.check_pages(
            request,
            numbered.into_iter().map(|(_, start)| start).collect(),
            size,
            until,
        )
    }

    fn walk(&self, request: &PlainRequest, size: usize) -> PlainWalk<'_> {
        PlainWalk::new(
            &self.source,
            request,
            size,
            self.snapshot.map_or(Paging::After, Paging::AfterInShared),
        )
    }

    /// Walks to the end, and gives where each page started. None if that would take too long.
    fn walk_whole(
        &self,
        request: &PlainRequest,
        measured: &mut Measurements,
    ) -> Result<Option<Vec<PageStart>>> {
        let (started, size) = (Instant::now(), self.auditor.size);
        let mut walk = self.walk(request, size as usize).accepting_failed_shards();
        let (mut distinct, mut returned, mut starts) = (HashSet::default(), 0, Vec::new());
        loop {
            let start = walk.after.clone();
            let Some(page) = measured.take(walk.next_page())? else { break };
            if page.hits.is_empty() {
                break;
            }
            measured.add(&page);
            self.auditor.report_progress(page.hits.len() as u64);
            returned += page.hits.len() as u64;
            distinct.extend(page.hits.iter().map(|hit| hit.document));
            let goes_in_circles =
                walk.is_stuck(start.as_ref(), &page) || returned > 2 * distinct.len() as u64 + size;
            starts.push(start);
            if goes_in_circles {
                break;
            }
            if let Some(limit) = self.auditor.time_limit {
                let spent = started.elapsed();
                let expected = spent.as_secs_f64() * self.documents as f64 / returned as f64;
                if returned < self.documents && spent > limit / 10 && expected > limit.as_secs_f64()
                {
                    return Ok(None);
                }
            }
        }
        let replay = &mut measured.replay;
        replay.is_whole_walk = true;
        replay.covered = self.documents;
        replay.lost = self.documents.saturating_sub(distinct.len() as u64);
        replay.repeated = returned - distinct.len() as u64;
        Ok(Some(starts))
    }

    fn check_pages(
        &self,
        request: &PlainRequest,
        starts: Vec<PageStart>,
        size: usize,
        until: Until,
    ) -> Result<Replay> {
        let mut written = self.walk(request, size).accepting_failed_shards();
        let mut reference = self.walk(&request.reference(&self.source.plan), size);
        let mut measured = Measurements::default();
        let (mut covered, mut lost) = (HashSet::default(), HashSet::default());
        for (number, start) in starts.into_iter().enumerate() {
            let is_over = match until {
                Until::End => false,
                Until::FirstLoss => !lost.is_empty(),
                Until::Deadline(deadline) => {
                    number >= FEWEST_SAMPLE_PAGES && Instant::now() > deadline
                }
            };
            if is_over {
                break;
            }
            let mut page_of = |walk: &mut PlainWalk<'_>| {
                walk.after.clone_from(&start);
                measured.take(walk.next_page())
            };
            let Some(due) = page_of(&mut reference)? else { break };
            let Some(page) = page_of(&mut written)? else { break };
            let mut skipped = unmatched(&due.hits, &page.hits);
            if !skipped.is_empty() {
                // A write between the two requests looks like a loss, but does not look so twice.
                let Some(again) = page_of(&mut written)? else { break };
                let Some(due_again) = page_of(&mut reference)? else { break };
                if due_again.hits != due.hits || again.hits != page.hits {
                    skipped.clear();
                }
            }
            lost.extend(skipped);
            covered.extend(due.hits.iter().map(|hit| hit.document));
            let repeats = page.sort_values.iter().filter(|&values| Some(values) == start.as_ref());
            measured.replay.repeated += repeats.count() as u64;
            measured.add(&page);
            self.auditor.report_progress(page.hits.len() as u64);
        }
        measured.replay.lost = lost.len() as u64;
        measured.replay.covered = self.documents.min(covered.len() as u64);
        Ok(measured.finish())
    }
}

impl Measurements {
    /// Gives the page. If the request itself is at fault for there being none, it records that.
    fn take(&mut self, page: Result<PlainPage>) -> Result<Option<PlainPage>> {
        let error = match page {
            Ok(page) => {
                self.replay.shard_failure =
                    self.replay.shard_failure.take().or(page.shard_failure.clone());
                return Ok(Some(page));
            }
            Err(error) => error,
        };
        self.replay.error = Some(match (&error, cluster_error(&error)) {
            (Error::Incomplete(reason), _) => reason.clone(),
            (_, Some(crate::cluster::Error::Server { error, .. }))
                if matches!(error.status, 400 | 500) && !error.is_transient() =>
            {
                error.to_string()
            }
            (_, Some(cause)) if is_timeout(cause) => {
                self.replay.never_answered = true;
                "no reply came".to_owned()
            }
            _ => return Err(error),
        });
        Ok(None)
    }

    fn add(&mut self, page: &PlainPage) {
        self.times.push(page.took);
        if self.replay.inexact_value.is_none() {
            let mut values = page.sort_values.iter().flat_map(|values| values.iter().enumerate());
            let inexact = values.find(|(_, token)| changes_in_a_double(token));
            self.replay.inexact_value = inexact.map(|(place, token)| (place, token.clone()));
        }
    }

    fn finish(mut self) -> Replay {
        self.times.sort();
        let median = self.times.get(self.times.len() / 2).copied().unwrap_or_default();
        Replay {
            pages: self.times.len() as u64,
            page_ms: median.as_secs_f64() * 1000.0,
            ..self.replay
        }
    }
}

/// The documents of `due` that `page` lacks. Any document of a tie may stand in for another.
fn unmatched(due: &[Seen], page: &[Seen]) -> Vec<u128> {
    let documents = |hits: &[Seen]| hits.iter().map(|hit| hit.document).collect::<HashSet<_>>();
    let (due_documents, page_documents) = (documents(due), documents(page));
    let others = page.iter().filter(|hit| !due_documents.contains(&hit.document));
    let mut spare: Vec<_> = others.map(|hit| hit.values).collect();
    let mut unmatched = Vec::new();
    for hit in due.iter().filter(|hit| !page_documents.contains(&hit.document)) {
        match spare.iter().position(|&values| values == hit.values) {
            Some(place) => _ = spare.swap_remove(place),
            None => unmatched.push(hit.document),
        }
    }
    unmatched
}

/// Whether a client that parses numbers as doubles would send other digits back.
fn changes_in_a_double(token: &str) -> bool {
    token.parse::<i128>().is_ok_and(|number| {
        number.unsigned_abs() > LARGEST_EXACT_INTEGER && (number as f64).to_string() != token
    })
}
