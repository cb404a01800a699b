//! The times of pages, summed up.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

/// The most bands that a depth is divided into. More would leave too few pages in each.
const BANDS: usize = 5;

/// The time from sending a request to having its whole reply. Percentiles are good to three digits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Latency {
    /// The pages timed.
    pub pages: u64,
    /// The median, in milliseconds.
    pub p50_ms: f64,
    /// The 99th percentile. Of fewer than 100 pages, it is the maximum.
    pub p99_ms: f64,
    /// The maximum.
    pub max_ms: f64,
}

/// The pages within a stretch of depth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Band {
    /// The hits before its first page.
    pub from: u64,
    /// The hits up to the end of its last page.
    pub to: u64,
    /// Their times.
    #[serde(flatten)]
    pub latency: Latency,
}

/// One page.
pub(super) struct Timing {
    pub from: usize,
    pub hits: usize,
    pub took: Duration,
}

impl Latency {
    pub(super) fn of(pages: &[Timing]) -> Self {
        let mut histogram = Histogram::<u64>::new(3).expect("three digits are in range");
        let mut longest = 0;
        for page in pages {
            let micros = u32::try_from(page.took.as_micros()).unwrap_or(u32::MAX).into();
            histogram.record(micros).expect("the histogram grows to hold 32 bits");
            longest = longest.max(micros);
        }
        // A bucket's upper edge can lie above every value in it.
        let at = |quantile| histogram.value_at_quantile(quantile).min(longest) as f64 / 1000.0;
        Self { pages: histogram.len(), p50_ms: at(0.5), p99_ms: at(0.99), max_ms: at(1.0) }
    }
}

/// Divides `depth` into stretches of whole pages, which are the same for every method.
pub(super) fn bands(pages: &[Timing], depth: usize, size: usize) -> Vec<Band> {
    let width = depth.div_ceil(BANDS).next_multiple_of(size);
    let band = |pages: &[Timing]| Band {
        from: pages[0].from as u64,
        to: (pages[0].from + pages.iter().map(|page| page.hits).sum::<usize>()) as u64,
        latency: Latency::of(pages),
    };
    pages.chunk_by(|one, next| one.from / width == next.from / width).map(band).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_band_has_the_percentiles_of_its_own_pages() {
        let page = |number: usize| Timing {
            from: number * 10,
            hits: 10,
            took: Duration::from_micros(number as u64 + 1),
        };
        let pages: Vec<_> = (0..1000).map(page).collect();
        let all = Latency { pages: 1000, p50_ms: 0.5, p99_ms: 0.99, max_ms: 1.0 };
        assert_eq!(Latency::of(&pages), all);
        let latency = Latency { pages: 200, p50_ms: 0.3, p99_ms: 0.398, max_ms: 0.4 };
        let bands = bands(&pages, 9995, 10);
        assert_eq!((bands.len(), bands[1]), (5, Band { from: 2000, to: 4000, latency }));
    }
}
