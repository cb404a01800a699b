//! The number of matches: exact up to a cap, and beyond it estimated from a slice of the keys.

use std::fmt;

use serde::Serialize;

use crate::{
    key::PART_BITS,
    paging::{Pager, Result, Source},
    text::grouped,
};

/// The sample is counted in this many slices, whose spread shows keys that come in clumps.
const SLICES: u64 = 64;

/// The 97.5th percentile of Student's t with `SLICES - 1` degrees of freedom.
const SPREADS_FOR_95_PERCENT: f64 = 1.998;

/// Below this, the normal approximation of the margin would be poor.
const SMALLEST_SAMPLE: u64 = 1000;

/// A pilot with this many matches gives the sample's size to within about a third.
const ENOUGH_FOR_A_PILOT: u64 = 32;

/// How many documents match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "relation", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Total {
    /// They were all counted.
    Exact {
        /// Their number.
        value: u64,
    },
    /// A fair sample was counted.
    Estimate {
        /// The estimate.
        value: u64,
        /// The true number is within this distance of the estimate at least 19 times in 20.
        error: u64,
    },
    /// Counting stopped, and the source has no fair sample.
    AtLeast {
        /// How many were counted.
        value: u64,
    },
}

impl Total {
    /// The usual cap on exact counting.
    pub const CAP: u64 = 10_000;

    /// What a count that stops one past `cap` comes to.
    pub fn capped(counted: u64, cap: u64) -> Self {
        if counted > cap {
            Self::AtLeast { value: counted }
        } else {
            Self::Exact { value: counted }
        }
    }
}

impl fmt::Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exact { value } => f.write_str(&grouped(value)),
            Self::Estimate { value, error } => {
                write!(f, "about {} ± {}", grouped(value), grouped(error))
            }
            Self::AtLeast { value } => write!(f, "at least {}", grouped(value)),
        }
    }
}

/// Adjacent ranges of the first field of the key, which is uniform below 2<sup>52</sup>.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeySlices {
    /// The lowest key of the first slice: a multiple of the width.
    pub start: u64,
    /// The number of keys in each.
    pub width: u64,
    /// The number of slices.
    pub count: u64,
}

impl KeySlices {
    /// The first key past the last slice.
    pub fn end(&self) -> u64 {
        self.start + self.width * self.count
    }

    fn share(&self) -> f64 {
        (self.width * self.count) as f64 / (1u64 << PART_BITS) as f64
    }
}

impl<S: Source> Pager<S> {
    /// The number of matches: exact up to `cap`. Beyond it, a stamped source counts a sample of
    /// about `cap` matches, and at least 1,000, so the error is about `2 / sqrt(cap)` of the total.
    pub fn total(&self, cap: u64) -> Result<Total> {
        let source = self.source();
        let counted = source.count_up_to(cap)?;
        let Total::AtLeast { value: least } = counted else { return Ok(counted) };
        let Some(rough) = pilot(source)? else { return Ok(counted) };

        let share = cap.max(SMALLEST_SAMPLE) as f64 / rough.max(least as f64);
        if share > 0.5 {
            return Ok(Total::Exact { value: source.count(&[])? });
        }
        let width = (share * (1u64 << PART_BITS) as f64) as u64 / SLICES;
        let slices = KeySlices { start: 0, width: width.max(1), count: SLICES };
        Ok(source
            .count_slices(slices)?
            .map_or(counted, |counts| estimate(&counts, slices.share(), least)))
    }
}

/// A rough total. It comes from the top of the key range and the sample from the bottom, so that
/// the choice of the sample's size does not bias it.
fn pilot(source: &impl Source) -> Result<Option<f64>> {
    let mut rough = None;
    for halvings in [16, 10, 4] {
        let width = 1 << (PART_BITS - halvings);
        let slices = KeySlices { start: (1 << PART_BITS) - width, width, count: 1 };
        let Some(counts) = source.count_slices(slices)? else { return Ok(None) };
        let matches: u64 = counts.iter().sum();
        rough = Some(matches as f64 / slices.share());
        if matches >= ENOUGH_FOR_A_PILOT {
            break;
        }
    }
    Ok(rough)
}

fn estimate(counts: &[u64], share: f64, least: u64) -> Total {
    let (slices, sum) = (counts.len() as f64, counts.iter().sum::<u64>() as f64);
    let squares: f64 = counts.iter().map(|&count| (count as f64 - sum / slices).powi(2)).sum();
    // Independent keys vary as much as they count. One id in many indices varies more.
    let variance = sum.max(squares * slices / (slices - 1.0)) * (1.0 - share);
    if sum == 0.0 {
        return Total::AtLeast { value: least };
    }
    let error = (SPREADS_FOR_95_PERCENT * variance.sqrt() / share).ceil() as u64;
    Total::Estimate { value: ((sum / share).round() as u64).max(least), error }
}
