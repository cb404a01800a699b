//! The documents that a walk should return, and how many it left out.
//!
//! Each method orders ties in its own way, so walks are compared a tie group at a time. Where the
//! depth ends inside a group, any of its documents will do for the places before that depth.

use std::time::Instant;

use foldhash::{HashMap, HashSet};

use super::{
    Bench, Method,
    start::{Start, Started, start},
};
use crate::{
    cluster::{
        Error,
        read::{plain_request::PlainRequest, plain_walk::Seen},
    },
    paging::Result,
};

/// The most hits in one of its requests.
const LARGEST_REQUEST: usize = 5000;

/// The start of the order, by a walk that loses nothing.
pub(super) struct Reference {
    pub method: Method,
    hits: Vec<Seen>,
    /// The hit after those, unless they are all.
    next: Option<Seen>,
}

impl Reference {
    pub fn walk(bench: &Bench<'_>, depth: usize) -> Result<Self> {
        let (source, started) = (&bench.source, Instant::now());
        let size = depth.saturating_add(1).min(LARGEST_REQUEST).min(source.window());
        // Without `_shard_doc`, a point in time has ties between shards.
        let in_snapshot = source.plan.server.has_shard_doc().then_some(Method::PointInTime);
        let mut reasons = Vec::new();
        for method in in_snapshot.into_iter().chain([Method::Scroll, Method::Key]) {
            let request = PlainRequest::as_written(&source.plan).reference(&source.plan);
            let Started { mut walk, first: mut page, .. } =
                match start(source, method, request, size)? {
                    Start::Started(started) => *started,
                    Start::Unavailable(reason) => {
                        reasons.push(reason);
                        continue;
                    }
                };
            let mut hits = Vec::new();
            loop {
                (bench.on_progress)(page.hits.len() as u64);
                let is_last = !walk.is_full(&page);
                hits.extend(page.hits);
                let is_late = !is_last && started.elapsed() >= bench.time_limit;
                if hits.len() > depth || is_late {
                    hits.truncate(depth.saturating_add(1));
                    return Ok(Self { method, next: hits.pop(), hits });
                } else if is_last {
                    return Ok(Self { method, hits, next: None });
                }
                page = walk.next_page()?;
            }
        }
        let reasons = reasons.join("; ");
        Err(Error::Settings(format!("no safe walk to compare with is available: {reasons}")).into())
    }

    pub fn len(&self) -> usize {
        self.hits.len()
    }

    /// Whether it holds every match.
    pub fn is_whole(&self) -> bool {
        self.next.is_none()
    }

    /// Whether the hit is of its last tie group.
    pub fn ends_with(&self, hit: &Seen) -> bool {
        self.hits.last().is_some_and(|last| last.values == hit.values)
    }

    /// What a later walk found too, and so was there to be returned all along.
    pub fn settled(&self, later: &Self) -> Settled {
        let later_groups: HashMap<_, _> =
            later.groups().map(|hits| (hits[0].values, hits)).collect();
        let group = |hits: &[Seen]| {
            let values = hits[0].values;
            let later_hits = later_groups.get(&values).copied().unwrap_or_default();
            let due = if self.cuts(values) || later.cuts(values) {
                Due::Any(hits.len().min(later_hits.len()))
            } else {
                let later_hits: HashSet<_> = later_hits.iter().collect();
                Due::These(hits.iter().filter(|hit| later_hits.contains(hit)).copied().collect())
            };
            (values, due)
        };
        Settled(self.groups().map(group).collect())
    }

    fn groups(&self) -> impl Iterator<Item = &[Seen]> {
        self.hits.chunk_by(|one, next| one.values == next.values)
    }

    fn cuts(&self, values: u128) -> bool {
        self.next.is_some_and(|next| next.values == values)
    }
}

/// The tie groups in order, each with its sort values.
pub(super) struct Settled(Vec<(u128, Due)>);

/// What a walk must return of one tie group.
enum Due {
    These(Vec<Seen>),
    /// The depth ends inside the group.
    Any(usize),
}

impl Settled {
    pub fn len(&self) -> usize {
        let len = |due: &Due| match due {
            Due::These(hits) => hits.len(),
            Due::Any(count) => *count,
        };
        self.0.iter().map(|(_, due)| len(due)).sum()
    }

    /// The documents that a walk went past without returning them.
    pub fn skipped(&self, walk: &[Seen], reached_end: bool) -> usize {
        let mut times = HashMap::<Seen, usize>::default();
        let mut distinct = HashMap::<u128, usize>::default();
        for hit in walk {
            let times = times.entry(*hit).or_default();
            *distinct.entry(hit.values).or_default() += usize::from(*times == 0);
            *times += 1;
        }
        let furthest = self.0.iter().rposition(|(values, _)| distinct.contains_key(values));
        let skipped = self.0.iter().enumerate().map(|(number, (values, due))| {
            let has_left = walk.last().is_some_and(|last| last.values != *values);
            let is_passed =
                reached_end || Some(number) < furthest || Some(number) == furthest && has_left;
            match due {
                Due::Any(count) if is_passed => {
                    count.saturating_sub(distinct.get(values).copied().unwrap_or(0))
                }
                Due::Any(_) => 0,
                Due::These(hits) => {
                    // With repeats, a walk can fill a group's places just as it stops.
                    let filled: usize = hits.iter().filter_map(|hit| times.get(hit)).sum();
                    let absent = hits.iter().filter(|hit| !times.contains_key(hit)).count();
                    if is_passed || filled >= hits.len() { absent } else { 0 }
                }
            }
        });
        skipped.sum()
    }
}

/// The hits that came earlier in the walk too, with the same sort values.
pub(super) fn repeats(walk: &[Seen]) -> usize {
    walk.len() - walk.iter().collect::<HashSet<_>>().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In `a1 a2 b3`, the letter is the sort value and the digit is the document.
    fn hits(text: &str) -> Vec<Seen> {
        let hit = |word: &[u8]| Seen { values: word[0].into(), document: word[1].into() };
        text.split_whitespace().map(|word| hit(word.as_bytes())).collect()
    }

    /// The hit after a `|` lies past the depth.
    fn reference(text: &str) -> Reference {
        let (within, past) = text.split_once('|').unwrap_or((text, ""));
        Reference { method: Method::Scroll, hits: hits(within), next: hits(past).pop() }
    }

    #[test]
    fn only_what_a_walk_went_past_is_skipped() {
        let (whole, cut) = ("a1 a2 b3 b4 b5", "a1 a2 b3 b4 b5 | b6");
        let cases = [
            (whole, "a2 a1 b5 b3 b4", true, 0),
            (whole, "a1 b3", true, 3),
            (whole, "a1 b3", false, 1),
            (whole, "a1 a2", true, 3),
            (whole, "a1 a1 b3 b3 b4", false, 2),
            (cut, "a1 a2 b9 b8 b7", false, 0),
            (cut, "a1 a2 b9", false, 0),
            (cut, "a1 a2 b9 c7", false, 2),
            (cut, "a1 a2 b9 b8 b7 b6 c0", false, 0),
        ];
        for (expected, walk, reached_end, skipped) in cases {
            let settled = reference(expected).settled(&reference(expected));
            assert_eq!(settled.skipped(&hits(walk), reached_end), skipped, "{expected}: {walk}");
        }
        assert_eq!(repeats(&hits("a1 a1 b3 b3 b3 c1")), 3);
    }

    #[test]
    fn a_document_that_was_deleted_or_moved_is_not_due() {
        let settled = reference("a1 a2 b3 b4 c5").settled(&reference("a1 a6 b3 c4 c5"));
        assert_eq!(settled.len(), 3);
        assert_eq!(settled.skipped(&hits("a1 b3 c5"), true), 0);
        assert_eq!(settled.skipped(&hits("a1 a6 c4 c5"), true), 1);
    }
}
