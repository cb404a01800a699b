//! What an analysis found. It serialises to the JSON of `tiebreak report --json`.

use std::fmt;

use serde::Serialize;

use super::examples::{Collision, RepeatedId};

/// The collisions of each hasher on one set of ids, and what to make of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The id fields, as decided for the first input. A list of ids has none.
    pub id_fields: Vec<String>,
    /// The records read, without the rejected ones.
    pub records: u64,
    /// The records that were set aside.
    pub rejected: u64,
    /// The distinct ids. All that is said of the hashers is about these.
    pub distinct_ids: u64,
    /// Bulk operations on a document that an earlier one wrote. They are not repeats.
    pub updates: u64,
    /// The records whose id an earlier record has.
    pub repeats: u64,
    /// The ids that more than one record has.
    pub repeated_ids: u64,
    /// The most repeated ids, and among equals the earliest.
    pub repeat_examples: Vec<RepeatedId>,
    /// The lengths of the ids.
    pub id_bytes: Lengths,
    /// The number of ids that [`Row::projected`] is for.
    pub projected_ids: u64,
    /// The number of ids that [`Row::safe`] is judged at: a hundred times as many as there are,
    /// and at least a million and the number projected to.
    pub judged_at_ids: u64,
    /// A row for each hasher and key layout.
    pub hashers: Vec<Row>,
    /// The key that the documents already hold. There is none if no fields were named for it and no
    /// document has the default key.
    pub stored: Option<StoredKey>,
    /// What to do.
    pub advice: Advice,
}

impl Report {
    /// The row of a hasher or key layout.
    pub fn row(&self, name: &str) -> Option<&Row> {
        self.hashers.iter().find(|row| row.name == name)
    }

    /// Whether any id repeats, or any row or the stored key has a collision.
    pub fn has_findings(&self) -> bool {
        self.repeats > 0
            || self.hashers.iter().any(|row| row.collisions > 0)
            || self.stored.as_ref().is_some_and(|stored| stored.collisions > 0)
    }
}

/// What to make of a report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// A few plain sentences.
    pub text: String,
    /// What to do next.
    pub next: NextStep,
}

/// What [`Advice`] comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NextStep {
    /// There were no ids.
    FindIds,
    /// Ids repeat, so they need another field, or the copies must go.
    MakeIdsUnique,
    /// Stamp with the default key.
    Stamp,
    /// The stored key has too few bits. Add the default key, in other fields.
    ReplaceKey,
    /// The stored key is wide enough and still collides. Compute it from the ids again.
    RepairKeys,
    /// Every document has a stored key of its own.
    Nothing,
}

/// How a key that the documents already hold fares. A repeated id counts once, by its first record.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StoredKey {
    /// Its one or two fields.
    pub fields: Vec<String>,
    /// The distinct ids whose document has a string or a number in each of the fields.
    pub present: u64,
    /// The other distinct ids.
    pub missing: u64,
    /// The width that the values need: 32, 52 or 64 bits for each field. There is none unless all
    /// are integers.
    pub bits: Option<u32>,
    /// The ids that have a key, minus the distinct keys.
    pub collisions: u64,
    /// The collisions to expect from an ideal hash of that width.
    pub expected: Option<f64>,
    /// How many groups of ids with one key there are of each size.
    pub group_sizes: Vec<GroupSize>,
    /// The largest groups, and among equals the earliest.
    pub largest_groups: Vec<Collision>,
}

/// Lengths in bytes, over all records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Lengths {
    /// The shortest.
    pub min: u64,
    /// The median.
    pub median: u64,
    /// The mean.
    pub mean: f64,
    /// The longest.
    pub max: u64,
}

/// How one hasher, or one key layout, fares.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The hasher's name, or `pair` or `single`.
    pub name: String,
    /// Whether this is a stored key layout over SHA-256, and not a bare hasher.
    pub is_key: bool,
    /// The width.
    pub bits: u32,
    /// Distinct ids minus distinct hashes.
    pub collisions: u64,
    /// The collisions to expect from an ideal hash of this width.
    pub expected: f64,
    /// `collisions` over `expected`. There is none with fewer than two ids.
    pub ratio: Option<f64>,
    /// The probability that an ideal hash collides this often or more.
    pub p_value: f64,
    /// What the p-value says.
    pub verdict: Verdict,
    /// Whether it can be stored, has no collision here, and is so wide that the odds of any at
    /// [`Report::judged_at_ids`] are below one in a million. This holds against chance; only
    /// SHA-256 also holds against crafted ids.
    pub safe: bool,
    /// Whether it is the same on every platform, and so can be stored.
    pub portable: bool,
    /// What an ideal hash of this width does at [`Report::projected_ids`].
    pub projected: Projection,
    /// How many distinct ids came before the first that collided.
    pub ids_before_first_collision: Option<u64>,
    /// How many groups of colliding ids there are of each size.
    pub group_sizes: Vec<GroupSize>,
    /// The largest groups, and among equals the earliest.
    pub largest_groups: Vec<Collision>,
    /// The collisions so far as the ids accumulate, at sizes that grow by a fixed factor.
    pub curve: Vec<CurvePoint>,
    /// The time to hash one of these ids, on one core.
    pub nanoseconds_per_id: f64,
}

/// Whether the collisions are more than chance explains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The p-value is 0.001 or more. That does not make the hasher safe: see [`Row::safe`].
    AsChancePredicts,
    /// The p-value is below 0.001.
    WorseThanChance,
}

impl Verdict {
    /// Strict enough that a report of a dozen rows seldom accuses a sound hasher.
    const SIGNIFICANCE: f64 = 0.001;

    pub(super) fn of(p_value: f64) -> Self {
        if p_value < Self::SIGNIFICANCE { Self::WorseThanChance } else { Self::AsChancePredicts }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::AsChancePredicts => "as chance predicts",
            Self::WorseThanChance => "worse than chance",
        })
    }
}

/// An ideal hash at a larger size. A hasher that is worse than chance will do worse than this.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Projection {
    /// The collisions to expect.
    pub expected: f64,
    /// The probability of any.
    pub odds_of_any: f64,
}

/// How many groups there are of one size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GroupSize {
    /// The ids in a group.
    pub size: u64,
    /// The groups of that size.
    pub groups: u64,
}

/// One point of [`Row::curve`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CurvePoint {
    /// A number of distinct ids, taken in input order.
    pub ids: u64,
    /// The collisions among them.
    pub collisions: u64,
}
