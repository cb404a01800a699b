//! One hasher or key layout under test, and its row of the report.

use std::{any::Any, sync::Arc};

use hdrhistogram::Histogram;

use super::{
    CurvePoint, GroupSize, Projection, Row, SpillError, Verdict,
    census::{Census, Pace},
    chance,
    groups::Tally,
    marks::Marks,
};
use crate::{
    Layout, hashers,
    hashers::{Builtin, Hasher},
};

/// The highest odds of any collision that count as safe.
pub(super) const SAFE_ODDS: f64 = 1e-6;

#[derive(Clone)]
pub(super) struct Subject {
    pub hasher: Arc<dyn Hasher>,
    /// Subjects with the same built-in hasher share their suspects.
    pub builtin: Option<Builtin>,
    layout: Option<Layout>,
}

/// The sizes that a row speaks of.
pub(super) struct Sizes {
    pub projected: u64,
    pub judged_at: u64,
    checkpoints: Vec<u64>,
}

impl Sizes {
    pub fn new(distinct_ids: u64, projected: Option<u64>) -> Self {
        let usual = distinct_ids.saturating_mul(100).max(1_000_000);
        let shrinking =
            std::iter::successors(Some(distinct_ids), |&ids| Some(ids - ids.div_ceil(6)));
        let mut checkpoints: Vec<u64> = shrinking.take_while(|&ids| ids > 0).collect();
        checkpoints.reverse();
        Self {
            projected: projected.unwrap_or(usual),
            judged_at: usual.max(projected.unwrap_or(0)),
            checkpoints,
        }
    }
}

impl Subject {
    pub fn hasher(hasher: impl Hasher + 'static) -> Self {
        Self {
            builtin: (&hasher as &dyn Any).downcast_ref().copied(),
            hasher: Arc::new(hasher),
            layout: None,
        }
    }

    pub fn key(layout: Layout) -> Self {
        Self { layout: Some(layout), ..Self::hasher(Builtin::default()) }
    }

    pub fn row(
        &self,
        census: &Census,
        suspects: &Marks,
        pace: Pace,
        sizes: &Sizes,
    ) -> Result<Row, SpillError> {
        let width = hashers::width(&*self.hasher);
        let bits = self.layout.map_or(width, |layout| layout.bits(width));
        let tally = census.collisions(&*self.hasher, bits, suspects, &sizes.checkpoints)?;
        let (collisions, expected) =
            (tally.latecomers, chance::expected_collisions(census.distinct_ids(), bits));
        let (p_value, portable) =
            (chance::p_value(collisions, expected), self.hasher.is_portable());
        let is_wide_enough = chance::odds_of_any_collision(sizes.judged_at, bits) < SAFE_ODDS;
        let curve = sizes.checkpoints.iter().enumerate().scan(0, |so_far, (checkpoint, &ids)| {
            *so_far += tally.latecomers_by_checkpoint.get(&checkpoint).unwrap_or(&0);
            Some(CurvePoint { ids, collisions: *so_far })
        });
        Ok(Row {
            name: self.layout.map_or(self.hasher.name(), |layout| layout.as_str()).to_owned(),
            is_key: self.layout.is_some(),
            bits,
            collisions,
            expected,
            ratio: (expected > 0.0).then(|| collisions as f64 / expected),
            p_value,
            verdict: Verdict::of(p_value),
            safe: portable && collisions == 0 && is_wide_enough && census.distinct_ids() > 0,
            portable,
            projected: Projection {
                expected: chance::expected_collisions(sizes.projected, bits),
                odds_of_any: chance::odds_of_any_collision(sizes.projected, bits),
            },
            ids_before_first_collision: tally.first_latecomer_rank,
            group_sizes: group_sizes(&tally),
            largest_groups: census.name(&tally)?,
            curve: curve.collect(),
            nanoseconds_per_id: pace.time.as_secs_f64() * 1e9 / pace.ids.max(1) as f64,
        })
    }
}

fn group_sizes(tally: &Tally) -> Vec<GroupSize> {
    const DIGITS: u8 = 3;
    let Some((&largest, _)) = tally.sizes.last_key_value() else { return Vec::new() };
    let Ok(mut histogram) = Histogram::<u64>::new_with_max(largest, DIGITS) else {
        return Vec::new();
    };
    for (&size, &groups) in &tally.sizes {
        histogram.saturating_record_n(size, groups);
    }
    let bars = histogram.iter_recorded();
    bars.map(|bar| GroupSize {
        size: bar.value_iterated_to().min(largest),
        groups: bar.count_at_value(),
    })
    .collect()
}
