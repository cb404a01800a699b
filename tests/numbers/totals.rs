//! Whether estimates keep to their stated error.

use tiebreak::{
    Scheme,
    paging::{Batch, Binding, Fetch, KeySlices, Pager, Result, Source, Total},
};

/// The sorted keys of some matches.
struct Keys(Vec<u64>);

impl Source for Keys {
    fn binding(&self) -> Binding {
        Binding::of(["keys"])
    }

    fn fetch(&self, _: Fetch<'_>) -> Result<Batch> {
        unreachable!("a total reads no documents")
    }

    fn count(&self, _: &[u8]) -> Result<u64> {
        Ok(self.0.len() as u64)
    }

    fn count_up_to(&self, cap: u64) -> Result<Total> {
        Ok(Total::capped((self.0.len() as u64).min(cap + 1), cap))
    }

    fn count_slices(&self, slices: KeySlices) -> Result<Option<Vec<u64>>> {
        let below =
            |slice| self.0.partition_point(|&key| key < slices.start + slice * slices.width) as u64;
        Ok(Some((0..slices.count).map(|slice| below(slice + 1) - below(slice)).collect()))
    }
}

/// For each of many queries, whether the truth is within the error, and the error's share of it.
fn trials(matches: impl Fn(u64) -> (usize, usize)) -> Vec<(bool, f64)> {
    let scheme = Scheme::default();
    let pool: Vec<_> =
        (0..200_000).map(|n| scheme.key(&format!("order-{n}")).first() as u64).collect();
    let mut sorted = Vec::from_iter(pool.into_iter().zip(0..));
    sorted.sort_unstable();
    let trial = |seed| {
        let (ids, copies) = matches(seed);
        // Runs of consecutive ids, as a query on time gives. Turning the circle of keys moves the
        // sample, so that each trial has its own.
        let turn = fastrand::Rng::with_seed(seed).u64(..1 << 52);
        let at = sorted.partition_point(|&(key, _)| key < turn);
        let run = sorted[at..].iter().chain(&sorted[..at]).filter(|(_, n)| *n < ids);
        let keys = run.flat_map(|&(key, _)| vec![key.wrapping_sub(turn) % (1 << 52); copies]);
        let truth = (ids * copies) as u64;
        match Pager::new(Keys(keys.collect()), 1).unwrap().total(1000).unwrap() {
            Total::Estimate { value, error } => {
                (value.abs_diff(truth) <= error, error as f64 / truth as f64)
            }
            other => panic!("{other:?} of {truth}"),
        }
    };
    (0..200).map(trial).collect()
}

#[track_caller]
fn assert_honest(trials: &[(bool, f64)], widest: f64) {
    // 190 are expected, and fewer than 181 would come once in 400 seeds.
    let within = trials.iter().filter(|(is_within, _)| *is_within).count();
    let mean_error = trials.iter().map(|(_, error)| error).sum::<f64>() / trials.len() as f64;
    assert!(within >= 181 && mean_error < widest, "{within} within; mean error {mean_error}");
}

#[test]
fn the_error_holds_19_times_in_20_for_queries_of_very_different_sizes() {
    assert_honest(&trials(|seed| (4000 + 196_000 / (1 + seed as usize % 40), 1)), 0.07);
}

#[test]
fn the_error_widens_when_each_id_is_in_many_indices() {
    assert_honest(&trials(|seed| (3000 + 50 * seed as usize, 9)), 0.22);
}

#[test]
fn totals_near_the_cap_and_keys_that_are_not_uniform_are_counted() {
    let total = |keys: Vec<u64>, cap| Pager::new(Keys(keys), 1).unwrap().total(cap).unwrap();
    let spread = |count: u64| (0..count).map(|n| n * ((1 << 52) / count)).collect();
    for count in [0, 2000, 2001, 3000] {
        assert_eq!(total(spread(count), 2000), Total::Exact { value: count });
    }
    assert_eq!(total((0..50_000).collect(), 2000), Total::Exact { value: 50_000 });
    assert_eq!(Total::Estimate { value: 12_000, error: 240 }.to_string(), "about 12,000 ± 240");
}
