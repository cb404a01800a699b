//! Stamping the same documents through each call.

use std::{hint::black_box, time::Duration};

use criterion::{BatchSize, Criterion, SamplingMode, Throughput};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tiebreak::{
    Enricher, Input,
    datasets::{Documents, Generator, IdShape, Ids},
};

const DOCUMENTS: usize = 50_000;

/// A generated document, as a program would hold it.
#[derive(Deserialize, Serialize)]
struct Order {
    id: String,
    created_at: String,
    status: String,
    total: f64,
    quantity: u32,
    gift: Option<bool>,
    tags: Vec<String>,
    address: Address,
    note: String,
}

#[derive(Deserialize, Serialize)]
struct Address {
    city: String,
    zip: String,
}

/// The key by its definition, without the library.
fn key_of(id: &str) -> [i64; 2] {
    let hex: String = Sha256::digest(id).iter().map(|byte| format!("{byte:02x}")).collect();
    [&hex[..13], &hex[13..26]].map(|digits| i64::from_str_radix(digits, 16).unwrap())
}

fn with_key(document: &str, id: &str) -> Vec<u8> {
    let ([first, second], open) = (key_of(id), document.strip_suffix('}').unwrap());
    format!(r#"{open},"tiebreak":{first},"tiebreak2":{second}}}"#).into_bytes()
}

pub fn run(criterion: &mut Criterion) {
    let lines = Vec::from_iter(Documents::new(Ids::new(IdShape::Uuid4)).records().take(DOCUMENTS));
    let orders =
        Vec::from_iter(lines.iter().map(|line| serde_json::from_str::<Order>(line).unwrap()));
    let keys = Vec::from_iter(orders.iter().map(|order| key_of(&order.id)));
    let stamped = Vec::from_iter((0..DOCUMENTS).map(|at| with_key(&lines[at], &orders[at].id)));
    let enricher = &Enricher::for_id("id").unwrap();

    let mut group = criterion.benchmark_group("enricher");
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(DOCUMENTS as u64));
    group.measurement_time(Duration::from_secs(1));
    // Not a function, so that each call is compiled into its own loop.
    macro_rules! one_by_one {
        ($name:literal, |$at:ident| $call:expr, $is_right:expr) => {
            assert!((0..DOCUMENTS).all(|$at| $is_right($call)), $name);
            group.bench_function($name, |bencher| {
                bencher.iter(|| {
                    for $at in (0..DOCUMENTS).map(black_box) {
                        black_box($call);
                    }
                });
            });
        };
    }
    let json = |at: usize| lines[at].as_bytes();
    one_by_one!("key", |at| enricher.key(&orders[at].id), |key: tiebreak::Key| {
        key.values() == keys[at]
    });
    let ids = Vec::from_iter(orders.iter().map(|order| order.id.as_str()));
    assert!(enricher.scheme().keys(&ids).iter().map(|key| key.values()).eq(&keys));
    group.bench_function("keys, in a batch", |bencher| {
        bencher.iter(|| enricher.scheme().keys(black_box(&ids)));
    });
    let first_bits =
        |digest: &[u8]| i64::from_be_bytes(digest.as_chunks().0[0]) >> 12 & ((1 << 52) - 1);
    one_by_one!(
        "baseline: sha2, one id at a time",
        |at| first_bits(&Sha256::digest(ids[at])),
        |found| { keys[at][0] == found }
    );
    one_by_one!(
        "key_of_json",
        |at| enricher.key_of_json(json(at)).unwrap(),
        |key: tiebreak::Key| { key.values() == keys[at] }
    );
    one_by_one!("stamp_json", |at| enricher.stamp_json(json(at)).unwrap(), |found| {
        stamped[at] == found
    });
    one_by_one!(
        "stamp_json_with_id",
        |at| enricher.stamp_json_with_id(json(at), &orders[at].id).unwrap(),
        |found| stamped[at] == found
    );
    one_by_one!("stamp", |at| enricher.stamp(&orders[at]).unwrap(), |found| {
        with_key(&serde_json::to_string(&orders[at]).unwrap(), &orders[at].id) == found
    });
    let parsed = |bytes: &[u8]| serde_json::from_slice::<Value>(bytes).unwrap();
    let by_serde_json = |at| {
        let mut value = parsed(json(at));
        let key = enricher.key(value["id"].as_str().unwrap());
        (value["tiebreak"], value["tiebreak2"]) = (key.values()[0].into(), key.values()[1].into());
        serde_json::to_vec(&value).unwrap()
    };
    one_by_one!(
        "baseline: parse to a Value, add the key, write",
        |at| by_serde_json(at),
        |found: Vec<u8>| { parsed(&found) == parsed(&stamped[at]) }
    );

    let stamp_values = |values: &mut Vec<Value>| {
        for value in values {
            black_box(enricher.stamp_value(value).unwrap());
        }
    };
    let values = || Vec::from_iter((0..DOCUMENTS).map(|at| parsed(json(at))));
    let mut checked = values();
    stamp_values(&mut checked);
    assert!(checked.into_iter().eq(stamped.iter().map(|bytes| parsed(bytes))));
    group.bench_function("stamp_value", |bencher| {
        bencher.iter_batched_ref(values, stamp_values, BatchSize::PerIteration);
    });

    let batch = || enricher.stamp_batch(black_box(&lines));
    assert!(batch().iter().map(|found| found.as_ref().unwrap()).eq(&stamped));
    group.bench_function("stamp_batch, on all cores", |bencher| bencher.iter(batch));

    let (input, expected) = (lines.join("\n"), stamped.join(&b'\n'));
    for (name, checks) in
        [("stamp_stream, on all cores", true), ("stamp_inputs with no check, on all cores", false)]
    {
        let mut output = Vec::new();
        let stream = |output: &mut Vec<u8>| {
            output.clear();
            let reader = black_box(input.as_bytes());
            let done = if checks {
                enricher.stamp_stream(reader, output)
            } else {
                enricher.stamp_inputs(Input::reader("input", reader), output, None)
            };
            assert!(
                done.is_ok_and(|done| done.written == DOCUMENTS as u64 && !done.has_findings())
            );
        };
        stream(&mut output);
        assert!(output.trim_ascii_end() == expected, "{name}");
        group.bench_function(name, |bencher| bencher.iter(|| stream(black_box(&mut output))));
    }
    group.finish();
}
