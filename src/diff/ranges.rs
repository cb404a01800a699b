//! Comparing the ids of two stamped indices without reading most of them.
//!
//! A range of the key's first field holds the same ids in every copy. Each server counts the
//! documents in each range and adds up the key's second field, which is 52 more random bits of each
//! id. Only the ranges in which the two disagree are listed, and so is one at random. Every key that
//! is listed is computed again, and a single wrong one ends this way of comparing.

use std::{
    hash::{BuildHasher, RandomState},
    ops::Range,
    sync::Arc,
};

use super::{
    error::{Error, Result},
    report::Sums,
    rules::{Document, Rules},
    side::{KeyRanges, RangeSum, Sample},
    sorter::Sorter,
};
use crate::{
    Layout, Scheme, export, json::Canonical, key::PART_BITS, parallel::map_with,
    spill::MemoryBudget, text::quoted,
};

const KEYS: u64 = 1 << PART_BITS;

/// A range has up to about this many documents. Fewer make the sums more exact, and a range
/// quicker to list, but make the replies longer.
const DOCUMENTS_IN_A_RANGE: u64 = 256;

/// Well below the 65,535 buckets that a server allows by default.
const RANGES_IN_A_REQUEST: u64 = 4096;

/// Well below the 1,024 clauses that a server allows by default.
const RANGES_IN_A_LIST: usize = 256;

/// What the sums leave to be done.
pub(super) struct Narrowed {
    /// The entries of the ranges that were listed.
    pub sorters: [Sorter; 2],
    /// The documents in all other ranges.
    pub same: u64,
    pub sums: Sums,
}

pub(super) struct RangeComparison<'a> {
    pub sides: [&'a dyn KeyRanges; 2],
    pub schemes: [Scheme; 2],
    pub rules: &'a Rules,
}

/// The ranges that are to be listed, each with the most documents that a side has in it.
type Chosen = Vec<(Range<u64>, u64)>;

impl RangeComparison<'_> {
    /// Fails with an [`export::Error::Unsupported`] that says why, if the ids must all be read.
    pub fn run(&self, budget: &Arc<MemoryBudget>) -> Result<Narrowed> {
        let [a, b] = &self.schemes;
        for (side, scheme) in self.schemes.iter().enumerate() {
            if scheme.layout() != Layout::Pair {
                return Err(obstacle(side, "has a key of one field, which is too short for sums"));
            }
        }
        if a.hasher().name() != b.hasher().name() {
            return Err(obstacle(1, "has keys from another hash function"));
        }
        let counts = self.on_both(|side| self.sides[side].count_stamped())?;
        let ranges = counts[0].max(counts[1]).div_ceil(DOCUMENTS_IN_A_RANGE).next_power_of_two();
        let mut sums = Sums { ranges, ranges_read: 0, keys_checked: 0, miss_chance: 0.0 };
        let (chosen, same) = self.compare_sums(&mut sums)?;

        let mut sorters = [Sorter::new(budget), Sorter::new(budget)];
        let longest = self.sides[0].longest_list().min(self.sides[1].longest_list());
        for list in lists(chosen, longest / 2) {
            let listed = self.on_both(|side| self.list(side, Sample::Ranges(&list)))?;
            for (sorter, (entries, keys)) in sorters.iter_mut().zip(listed) {
                sorter.add(&entries)?;
                sums.keys_checked += keys;
            }
        }
        // A key that was copied along with a document is most likely to be among the last writes.
        // The count shows that no document without a key has come meanwhile.
        let latest = self.on_both(|side| {
            self.sides[side].count_stamped()?;
            if ranges == 1 { Ok(0) } else { Ok(self.list(side, Sample::Latest)?.1) }
        })?;
        sums.keys_checked += latest.iter().sum::<u64>();
        Ok(Narrowed { sorters, same, sums })
    }

    /// Gives the ranges to list, and the number of documents in the others.
    fn compare_sums(&self, sums: &mut Sums) -> Result<(Chosen, u64)> {
        let width = KEYS / sums.ranges;
        let sampled = RandomState::new().hash_one(0) % sums.ranges;
        let (mut chosen, mut same) = (Chosen::new(), 0);
        for first in (0..sums.ranges).step_by(RANGES_IN_A_REQUEST as usize) {
            let end = sums.ranges.min(first + RANGES_IN_A_REQUEST);
            let both =
                self.on_both(|side| self.sides[side].sums(first * width..end * width, width))?;
            for ((number, a), b) in (first..end).zip(&both[0]).zip(&both[1]) {
                if number != sampled && agree(a, b) {
                    same += a.documents;
                    sums.miss_chance = sums.miss_chance.max(miss_chance(a.documents));
                } else {
                    chosen
                        .push((number * width..(number + 1) * width, a.documents.max(b.documents)));
                }
            }
            if chosen.len() > RANGES_IN_A_LIST && chosen.len() as u64 > end / 4 {
                return Err(obstacle(
                    1,
                    "differs in so many ranges of the key that sums save no time",
                ));
            }
        }
        sums.ranges_read = chosen.len() as u64;
        Ok((chosen, same))
    }

    /// The entries of a sample, and their number. It fails if a key is not that of its id.
    fn list(&self, side: usize, sample: Sample<'_>) -> export::Result<(Vec<u8>, u64)> {
        let (mut entries, mut count, mut wrong) = (Vec::new(), 0, None);
        let mut visit = |document: &Document<'_>, key: &[i64]| {
            let id = self.rules.id_of(document);
            if self.schemes[side].key(&id).values() != key {
                wrong.get_or_insert_with(|| quoted(&id));
            }
            self.rules.write(document, false, &mut Canonical::default(), &mut entries);
            count += 1;
        };
        self.sides[side].list(sample, &self.rules.id_fields, &mut visit)?;
        match wrong {
            Some(id) => Err(export::Error::Unsupported(format!(
                "has a key for {id} that is not made from that id"
            ))),
            None => Ok((entries, count)),
        }
    }

    fn on_both<T: Send>(&self, job: impl Fn(usize) -> export::Result<T> + Sync) -> Result<Vec<T>> {
        let (results, _) =
            map_with(2, 2, || (), |(), side| job(side).map_err(Error::reading(side)))?;
        Ok(results)
    }
}

fn obstacle(side: usize, reason: &str) -> Error {
    Error::reading(side)(export::Error::Unsupported(reason.to_owned()))
}

/// How far apart two sums of the same values may be. A sum is below `documents` times 2^52, so its
/// last bit is worth less than `documents`, and the servers' compensated sums are within a few of
/// those. If they are ever further apart, the range is listed in vain, and nothing is missed.
fn tolerance(documents: u64) -> f64 {
    8.0 * documents as f64
}

fn agree(a: &RangeSum, b: &RangeSum) -> bool {
    a.documents == b.documents && (a.sum - b.sum).abs() <= tolerance(a.documents)
}

/// The most that the chance can be that two sets of this many ids differ, and their sums agree.
///
/// In whatever order a server adds, each addition is off by at most half of `documents`. So the
/// two sums together are off by less than its square, and the true sums must be within that and the
/// tolerance of each other. The key of an id that only one side has takes each of 2^52 values with
/// the same chance.
fn miss_chance(documents: u64) -> f64 {
    let reach = tolerance(documents) + (documents as f64).powi(2);
    ((2.0 * reach + 1.0) / KEYS as f64).min(1.0)
}

/// Groups ranges so that each group has about `documents` at most.
fn lists(chosen: Chosen, documents: u64) -> Vec<Vec<Range<u64>>> {
    let (mut lists, mut in_last) = (Vec::<Vec<_>>::new(), 0);
    for (range, count) in chosen {
        in_last += count;
        match lists.last_mut() {
            Some(last) if in_last <= documents && last.len() < RANGES_IN_A_LIST => last.push(range),
            _ => {
                lists.push(vec![range]);
                in_last = count;
            }
        }
    }
    lists
}
