//! Where on an axis a value lies.

/// The most steps between ticks that fit across a phone.
const MOST_STEPS: u32 = 6;

/// A logarithmic scale that ends on powers of ten.
#[derive(Clone, Copy)]
pub struct Scale {
    lowest_power: i32,
    highest_power: i32,
    starts_at_zero: bool,
}

impl Scale {
    /// Covers two positive values.
    pub fn logarithmic(low: f64, high: f64) -> Self {
        let lowest_power = low.log10().floor() as i32;
        let highest_power = (high.log10().ceil() as i32).max(lowest_power + 1);
        Self { lowest_power, highest_power, starts_at_zero: false }
    }

    /// Covers counts, which may be zero: the step from 0 to 1 is linear.
    pub fn of_counts(counts: impl IntoIterator<Item = f64>) -> Self {
        let highest = counts.into_iter().fold(1.0, f64::max);
        Self { starts_at_zero: true, ..Self::logarithmic(1.0, highest) }
    }

    pub fn start(self) -> f64 {
        if self.starts_at_zero { 0.0 } else { 10f64.powi(self.lowest_power) }
    }

    /// From 0 at the start to 1 at the end.
    pub(super) fn fraction(self, value: f64) -> f64 {
        let (low, high) = (f64::from(self.lowest_power), f64::from(self.highest_power));
        let fraction = if self.starts_at_zero {
            // With this slope the two parts meet without a kink.
            let first_step = std::f64::consts::LOG10_E;
            let height = if value < 1.0 { value * first_step } else { first_step + value.log10() };
            height / (first_step + high)
        } else {
            (value.log10() - low) / (high - low)
        };
        fraction.clamp(0.0, 1.0)
    }

    /// The fraction and the label of each tick.
    pub(super) fn ticks(self) -> impl Iterator<Item = (f64, String)> {
        let step = self.highest_power.abs_diff(self.lowest_power).div_ceil(MOST_STEPS) as usize;
        // On a long scale, 1 would be written over 0.
        let crowded = self.starts_at_zero && step > 1;
        let powers = (self.lowest_power..=self.highest_power).step_by(step).skip(crowded.into());
        let zero = self.starts_at_zero.then(|| (0.0, "0".to_owned()));
        zero.into_iter()
            .chain(powers.map(move |power| (self.fraction(10f64.powi(power)), label(power))))
    }
}

fn label(power: i32) -> String {
    match power {
        -3..0 => format!("0.{}1", "0".repeat(power.unsigned_abs() as usize - 1)),
        0..12 => {
            format!("{}{}", 10u32.pow(power as u32 % 3), ["", "k", "M", "B"][power as usize / 3])
        }
        _ => format!("1e{power}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale) -> Vec<String> {
        scale.ticks().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_cover_the_values() {
        assert_eq!(labels(Scale::logarithmic(0.02, 30.0)), ["0.01", "0.1", "1", "10", "100"]);
        assert_eq!(labels(Scale::logarithmic(1.0, 1.0)), ["1", "10"]);
        assert_eq!(labels(Scale::of_counts([])), ["0", "1", "10"]);
        assert_eq!(
            labels(Scale::of_counts([1e12])),
            ["0", "100", "10k", "1M", "100M", "10B", "1e12"]
        );
    }

    #[test]
    fn each_tenfold_step_is_as_long_as_the_last() {
        let scale = Scale::logarithmic(10.0, 1e5);
        assert_eq!([10.0, 100.0, 1e5].map(|value| scale.fraction(value)), [0.0, 0.25, 1.0]);
        let counts = Scale::of_counts([100.0]);
        let [zero, one, ten, hundred] = [0.0, 1.0, 10.0, 100.0].map(|count| counts.fraction(count));
        assert_eq!((zero, hundred), (0.0, 1.0));
        assert!(one > 0.0 && ((ten - one) - (hundred - ten)).abs() < 1e-12);
    }
}
