//! Every hasher on every shape of id, in a batch as the analyser and the enricher call it.

use std::{env, fs, hint::black_box, path::Path};

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use serde_json::Value;
use tiebreak::{
    Builtin, Hasher,
    datasets::{Generator, IdShape, Ids},
};

/// Too many for a processor to learn the order of their lengths, and few enough for its caches.
const IDS: usize = 20_000;
/// Those that the JVM is timed on too, in the order of `JvmHashers.java`.
const CLASSIC: [Builtin; 3] = [Builtin::Java, Builtin::Xxh32, Builtin::Murmur3Commons];

pub fn run(criterion: &mut Criterion) {
    check_vectors();
    let mut random = fastrand::Rng::with_seed(1);
    let alone = IdShape::ALL.map(|shape| (shape.as_str(), sample(&[shape], &mut random)));
    let mut group = criterion.benchmark_group("hashers");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(IDS as u64));
    for (shape, ids) in alone.into_iter().chain([("all", sample(&IdShape::ALL, &mut random))]) {
        if let Some(folder) = env::var_os("TIEBREAK_BENCH_IDS") {
            save(&ids, &Path::new(&folder).join(shape));
        }
        for hasher in Builtin::ALL {
            let expected = Vec::from_iter(ids.iter().map(|id| hasher.hash(id)));
            let (ids, mut hashes) = (Vec::from_iter(ids.iter().map(String::as_str)), vec![0; IDS]);
            hasher.hash_batch(&ids, &mut hashes);
            assert_eq!(hashes, expected);
            group.bench_function(BenchmarkId::new(hasher.as_str(), shape), |bencher| {
                bencher.iter(|| hasher.hash_batch(black_box(&ids), black_box(&mut hashes)));
            });
        }
    }
    group.finish();
}

/// Ids from all over their sets, so that counters have from one to nine digits.
fn sample(shapes: &[IdShape], random: &mut fastrand::Rng) -> Vec<String> {
    let id = |_| {
        let ids = Ids::new(shapes[random.usize(..shapes.len())]);
        let below = 10_u64.pow(random.u32(1..=9)).min(ids.capacity());
        ids.record(random.u64(..below))
    };
    (0..IDS).map(id).collect()
}

/// The answers of other implementations. `fx` has none, since it differs by platform.
fn check_vectors() {
    for line in include_str!("../../tests/data/hash-vectors.ndjson").lines() {
        let vector: Value = serde_json::from_str(line).unwrap();
        for hasher in Builtin::ALL.into_iter().filter(Hasher::is_portable) {
            let expected = vector[hasher.as_str()].to_string();
            let expected = Vec::from_iter(expected.trim_matches('"').bytes().take(32));
            assert_eq!(hasher.display(vector["id"].as_str().unwrap()).as_bytes(), expected);
        }
    }
}

/// Each id with its classic hashes, for the JVM to agree with.
fn save(ids: &[String], path: &Path) {
    let line = |id: &String| {
        let [java, xxh32, murmur3] = CLASSIC.map(|hasher| hasher.hash(id) as i32);
        format!("{java}\t{xxh32}\t{murmur3}\t{id}\n")
    };
    fs::write(path, ids.iter().map(line).collect::<String>()).unwrap();
}
