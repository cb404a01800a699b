//! Counting collisions, beside the hash set that one would write for it.

use std::{collections::HashSet, hint::black_box, time::Duration};

use criterion::{Criterion, SamplingMode, Throughput};
use tiebreak::{
    Analyser, Builtin, Hasher, Input, Report,
    datasets::{Documents, Generator, IdShape, Ids},
};

const IDS: usize = 500_000;

fn collisions(hasher: Builtin, ids: &[String]) -> u64 {
    (ids.len() - ids.iter().map(|id| hasher.hash(id)).collect::<HashSet<_>>().len()) as u64
}

pub fn run(criterion: &mut Criterion) {
    let generator = Ids::new(IdShape::Uuid4);
    let ids = Vec::from_iter(generator.records().take(IDS));
    let mut documents = Vec::new();
    Documents::new(generator).write(IDS as u64, &mut documents).unwrap();
    let expected = Builtin::ALL.map(|hasher| (hasher, collisions(hasher, &ids)));
    let check = |report: Report| {
        assert_eq!(report.distinct_ids, IDS as u64);
        let rows =
            expected.iter().filter_map(|(hasher, count)| Some((report.row(hasher.name())?, count)));
        assert!(rows.inspect(|(row, count)| assert_eq!(row.collisions, **count)).count() > 0);
    };

    let mut group = criterion.benchmark_group("analyser");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(IDS as u64));
    group.sample_size(10).measurement_time(Duration::from_secs(2));
    let (all, one) = (Analyser::default(), Analyser::default().hasher(Builtin::Java));
    for (name, analyser) in [("one hasher", one), ("every hasher", all)] {
        group.bench_function(format!("analyse_ids, {name}"), |bencher| {
            bencher.iter(|| check(analyser.analyse_ids(black_box(&ids)).unwrap()));
        });
        group.bench_function(format!("analyse NDJSON, {name}"), |bencher| {
            let input = || Input::reader("documents", black_box(&documents[..]));
            bencher.iter(|| check(analyser.analyse(input()).unwrap()));
        });
    }
    group.bench_function("baseline: a HashSet of one hasher's hashes, on one core", |bencher| {
        let (hasher, count) = expected[0];
        bencher.iter(|| assert_eq!(collisions(hasher, black_box(&ids)), count));
    });
    group.finish();
}
