//! What an ideal hash would do.
//!
//! The textbook formulas subtract nearly equal numbers and give zero for wide hashes. These keep
//! their precision however small the answer is.

use statrs::function::gamma::checked_gamma_lr;

/// The highest odds of any collision that count as safe.
pub(super) const SAFE_ODDS: f64 = 1e-6;

/// The expected number of distinct ids minus distinct hashes, for an ideal hash of `bits` bits.
///
/// ```
/// use tiebreak::analyser::chance::expected_collisions;
///
/// assert_eq!(format!("{:.1}", expected_collisions(500_000, 32)), "29.1");
/// assert_eq!(format!("{:.2e}", expected_collisions(1_000_000, 104)), "2.47e-20");
/// ```
pub fn expected_collisions(ids: u64, bits: u32) -> f64 {
    let (ids, values) = (ids as f64, f64::from(bits).exp2());
    if ids > values / 2.0 {
        return ids + values * (ids * (-1.0 / values).ln_1p()).exp_m1();
    }
    // The same, as the series C(n,2)/m - C(n,3)/m² + …
    let (mut term, mut sum) = (-ids, 0.0);
    for taken in (1..24).map(f64::from) {
        term *= -(ids - taken).max(0.0) / ((taken + 1.0) * values);
        sum += term;
    }
    sum.abs()
}

/// The probability that an ideal hash of `bits` bits has any collision among `ids` distinct ids.
///
/// ```
/// use tiebreak::analyser::chance::odds_of_any_collision;
///
/// assert_eq!(format!("{:.1e}", odds_of_any_collision(1_000_000_000_000, 104)), "2.5e-8");
/// ```
pub fn odds_of_any_collision(ids: u64, bits: u32) -> f64 {
    const SUMMED_EXACTLY: u64 = 10_000;
    let values = f64::from(bits).exp2();
    let log_of_none = if ids <= SUMMED_EXACTLY {
        (1..ids).map(|before| (-(before as f64 / values).min(1.0)).ln_1p()).sum()
    } else {
        // The first two terms of that sum's series. Where the third matters, the answer is 1.
        let ids = ids as f64;
        -ids * (ids - 1.0) / (2.0 * values) * (1.0 + (2.0 * ids - 1.0) / (6.0 * values))
    };
    f64::exp_m1(log_of_none).abs()
}

/// The probability of `observed` or more collisions, for a Poisson count with this expectation.
pub fn p_value(observed: u64, expected: f64) -> f64 {
    match observed {
        0 => 1.0,
        _ => checked_gamma_lr(observed as f64, expected).unwrap_or(0.0).clamp(0.0, 1.0),
    }
}
