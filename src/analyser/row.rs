//! The rows of a report: one for each hasher or key layout under test.

use std::{any::Any, fmt, sync::Arc};

use super::{
    chance::{self, SAFE_ODDS},
    distinct::DistinctIds,
    filter::{self, HashTime},
    groups::Groups,
    id_log::Position,
    id_set::IdSet,
    report::{CurvePoint, Projection, Row, Verdict},
    value::Value,
};
use crate::{
    Layout,
    hashers::{self, Builtin, Hasher},
    spill::SpillError,
};

/// A hasher, or the key that the default hasher gives in a layout.
#[derive(Clone)]
pub(super) struct HashUnderTest {
    pub hasher: Arc<dyn Hasher>,
    /// Rows with the same built-in hasher share their candidates.
    builtin: Option<Builtin>,
    layout: Option<Layout>,
}

/// The numbers of ids that the rows speak of.
pub(super) struct Sizes {
    pub projected: u64,
    pub judged_at: u64,
    /// The sizes of the curve, each with the position of the first id after it, if there is one.
    curve: Vec<(u64, Option<Position>)>,
}

impl Sizes {
    pub fn new(ids: &DistinctIds, projected: Option<u64>) -> Result<Self, SpillError> {
        let (mut curve, mut size) = (Vec::new(), ids.count());
        while size > 0 {
            curve.push((size, ids.set.nth(size)?));
            size -= size.div_ceil(6);
        }
        curve.reverse();
        let usual = ids.count().saturating_mul(100).max(1_000_000);
        let judged_at = usual.max(projected.unwrap_or(0));
        Ok(Self { projected: projected.unwrap_or(usual), judged_at, curve })
    }

    fn curve(&self, groups: &Groups) -> Result<Vec<CurvePoint>, SpillError> {
        let point = |&(ids, next): &(u64, Option<Position>)| {
            let collisions = match next {
                Some(position) => groups.duplicates.count_before(position)?,
                None => groups.duplicates.len(),
            };
            Ok(CurvePoint { ids, collisions })
        };
        self.curve.iter().map(point).collect()
    }
}

/// The row of each hash, in order. `first` has the candidates of the first hash, which the ids were
/// read with.
pub(super) fn rows(
    hashes: &[HashUnderTest],
    ids: &DistinctIds,
    first: (IdSet, HashTime),
    sizes: &Sizes,
) -> Result<Vec<Row>, SpillError> {
    let (mut rows, mut first) = (vec![None; hashes.len()], Some(first));
    for (index, hash) in hashes.iter().enumerate() {
        if rows[index].is_some() {
            continue;
        }
        let (candidates, time) = match first.take() {
            Some(first) => first,
            None => filter::by_hash(&ids.log, &ids.set, &*hash.hasher)?,
        };
        for (other_index, other) in hashes.iter().enumerate().skip(index) {
            let has_same_hasher = other.builtin.is_some() && other.builtin == hash.builtin;
            if other_index == index || has_same_hasher {
                rows[other_index] = Some(other.row(ids, &candidates, time, sizes)?);
            }
        }
    }
    Ok(rows.into_iter().flatten().collect())
}

impl HashUnderTest {
    pub fn hasher(hasher: impl Hasher + 'static) -> Self {
        let builtin = (&hasher as &dyn Any).downcast_ref().copied();
        Self { hasher: Arc::new(hasher), builtin, layout: None }
    }

    pub fn key(layout: Layout) -> Self {
        Self { layout: Some(layout), ..Self::hasher(Builtin::default()) }
    }

    fn name(&self) -> &str {
        self.layout.map_or(self.hasher.name(), |layout| layout.as_str())
    }

    fn row(
        &self,
        ids: &DistinctIds,
        candidates: &IdSet,
        time: HashTime,
        sizes: &Sizes,
    ) -> Result<Row, SpillError> {
        let width = hashers::width(&*self.hasher);
        let bits = self.layout.map_or(width, |layout| layout.bits(width));
        let groups = ids.group(candidates, Value::Hash { hasher: &*self.hasher, bits })?;

        let collisions = groups.duplicates.len();
        let expected = chance::expected_collisions(ids.count(), bits);
        let p_value = chance::p_value(collisions, expected);
        let portable = self.hasher.is_portable();
        let is_wide_enough = chance::odds_of_any_collision(sizes.judged_at, bits) < SAFE_ODDS;
        let first_collision = groups.duplicates.nth(0)?;
        Ok(Row {
            name: self.name().to_owned(),
            is_key: self.layout.is_some(),
            bits,
            collisions,
            expected,
            ratio: (expected > 0.0).then(|| collisions as f64 / expected),
            p_value,
            verdict: Verdict::of(p_value),
            safe: portable && collisions == 0 && is_wide_enough && ids.count() > 0,
            portable,
            projected: Projection {
                expected: chance::expected_collisions(sizes.projected, bits),
                odds_of_any: chance::odds_of_any_collision(sizes.projected, bits),
            },
            ids_before_first_collision: first_collision
                .map(|at| ids.set.count_before(at))
                .transpose()?,
            group_sizes: groups.sizes(),
            largest_groups: ids.examples(&groups)?,
            curve: sizes.curve(&groups)?,
            nanoseconds_per_id: time.total.as_secs_f64() * 1e9 / time.ids.max(1) as f64,
        })
    }
}

impl fmt::Debug for HashUnderTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
