//! The number of matches: exact up to a cap, and beyond it estimated from a slice of the keys.

use crate::{
    key::PART_BITS,
    paging::{KeySlices, Pager, Result, Source, Total},
};

/// The sample is counted in this many slices, whose spread shows keys that come in clumps.
const SLICES: u64 = 64;

/// The 97.5th percentile of Student's t with `SLICES - 1` degrees of freedom.
const SPREADS_FOR_95_PERCENT: f64 = 1.998;

/// Below this, the normal approximation of the margin would be poor.
const SMALLEST_SAMPLE: u64 = 1000;

/// A pilot with this many matches gives the sample's size to within about a third.
const ENOUGH_FOR_A_PILOT: u64 = 32;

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
