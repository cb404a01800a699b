//! Where on an axis a value lies.

/// The most steps between ticks that fit across a phone.
const MOST_STEPS: u32 = 6;

#[derive(Clone, Copy)]
pub enum Scale {
    Logarithmic(Powers),
    /// From zero, in steps of `digit` times ten to the `power`.
    Linear {
        digit: u32,
        power: i32,
        steps: u32,
    },
}

/// A logarithmic scale ends on powers of ten.
#[derive(Clone, Copy)]
pub struct Powers {
    lowest_power: i32,
    highest_power: i32,
    starts_at_zero: bool,
}

impl Scale {
    /// Covers two positive values.
    pub fn logarithmic(low: f64, high: f64) -> Self {
        let lowest_power = low.log10().floor() as i32;
        let highest_power = (high.log10().ceil() as i32).max(lowest_power + 1);
        Self::Logarithmic(Powers { lowest_power, highest_power, starts_at_zero: false })
    }

    /// Covers counts, which may be zero: the step from 0 to 1 is linear.
    pub fn of_counts(counts: impl IntoIterator<Item = f64>) -> Self {
        let highest = counts.into_iter().fold(1.0, f64::max);
        let highest_power = (highest.log10().ceil() as i32).max(1);
        Self::Logarithmic(Powers { lowest_power: 0, highest_power, starts_at_zero: true })
    }

    /// Covers zero to `high`, or to one, in round steps.
    pub fn linear(high: f64) -> Self {
        let high = high.max(1.0);
        let power = (high / f64::from(MOST_STEPS)).log10().floor() as i32;
        let steps = |digit| (high / (f64::from(digit) * 10f64.powi(power))).ceil() as u32;
        let digit = [1, 2, 5].into_iter().find(|&digit| steps(digit) <= MOST_STEPS).unwrap_or(10);
        Self::Linear { digit, power, steps: steps(digit) }
    }

    pub fn start(self) -> f64 {
        match self {
            Self::Logarithmic(powers) if !powers.starts_at_zero => 10f64.powi(powers.lowest_power),
            _ => 0.0,
        }
    }

    /// From 0 at the start to 1 at the end.
    pub(super) fn fraction(self, value: f64) -> f64 {
        match self {
            Self::Logarithmic(powers) => powers.fraction(value),
            Self::Linear { digit, power, steps } => {
                (value / (f64::from(digit * steps) * 10f64.powi(power))).clamp(0.0, 1.0)
            }
        }
    }

    /// The fraction and the label of each tick.
    pub(super) fn ticks(self) -> impl Iterator<Item = (f64, String)> {
        let ticks: Vec<_> = match self {
            Self::Logarithmic(powers) => powers.ticks().collect(),
            Self::Linear { digit, power, steps } => (0..=steps)
                .map(|step| (f64::from(step) / f64::from(steps), multiple(step * digit, power)))
                .collect(),
        };
        ticks.into_iter()
    }
}

impl Powers {
    fn fraction(self, value: f64) -> f64 {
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

    fn ticks(self) -> impl Iterator<Item = (f64, String)> {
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

/// `count` times ten to the `power`.
fn multiple(count: u32, power: i32) -> String {
    match power {
        _ if count == 0 => "0".to_owned(),
        ..0 => (f64::from(count) / 10f64.powi(-power)).to_string(),
        // The label of a power starts with its 1.
        _ => label(power).replacen('1', &count.to_string(), 1),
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
        assert_eq!(labels(Scale::linear(20_000.0)), ["0", "5k", "10k", "15k", "20k"]);
        assert_eq!(labels(Scale::linear(2.2)), ["0", "0.5", "1", "1.5", "2", "2.5"]);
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
