//! What a service does for each page: read a cursor, make a request, read the reply, write a cursor.

use std::hint::black_box;

use base64::{Engine, prelude::BASE64_URL_SAFE};
use criterion::{Criterion, Throughput};
use serde_json::{Value, json};
use tiebreak::paging::{Answer, Cursor, Page, Search, SearchRequest, Seek, TieOrder};

const SIZE: usize = 100;

/// A page and the hit after it, whose sort values are a time and then these.
fn reply(tie_values: impl Fn(u64) -> Vec<u64>) -> String {
    let hits = (0..=SIZE as u64).map(|n| {
        let sort = [vec![1_704_067_200_000], tie_values(n)].concat();
        json!({"_index": "orders", "_id": format!("order-{n}"), "_source": {"n": n}, "sort": sort})
    });
    let shards = json!({"total": 1, "successful": 1, "failed": 0});
    json!({"_shards": shards, "hits": {"hits": Vec::from_iter(hits)}}).to_string()
}

fn read(request: &SearchRequest<'_>, reply: &str) -> Page {
    let Ok(Answer::Page(page)) = request.read(reply) else { panic!("the reply is no page") };
    assert_eq!(page.hits.len(), SIZE);
    page
}

/// Like the id of a point in time on six shards: some random bytes for each, and some the same.
fn point_in_time() -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let shard = |_| {
        [&b"orders/an-index-uuid/a-node-id/".repeat(2)[..], &random.u128(..).to_be_bytes()].concat()
    };
    BASE64_URL_SAFE.encode((0..6).flat_map(shard).collect::<Vec<_>>())
}

pub fn run(criterion: &mut Criterion) {
    let by_key = Search::new("orders", "created_at".parse().unwrap()).one_index(true);
    let in_snapshot = by_key.clone().tie_order(TieOrder::ShardDoc(point_in_time()));
    let key = |n| vec![205_600_656_289_062 + n, 2_687_293_316_269_060];
    let cases = [("key", by_key, reply(key)), ("point in time", in_snapshot, reply(|n| vec![n]))];

    let mut group = criterion.benchmark_group("cursors");
    group.throughput(Throughput::Elements(1));
    for (name, search, reply) in cases {
        let first = search.request(Seek::First, SIZE).unwrap();
        let cursor = read(&first, &reply).next.unwrap();
        let text = cursor.to_string();
        let parse = || black_box(&text).parse::<Cursor>().unwrap();
        let request = || search.request(Seek::At(black_box(&cursor)), SIZE).unwrap();
        assert_eq!(parse(), cursor);
        let [body, hits] = [request().body(), &reply].map(|json| json.parse::<Value>().unwrap());
        assert_eq!(body["search_after"], hits["hits"]["hits"][SIZE - 1]["sort"]);

        let name = |call: &str| format!("{name}: {call}");
        group.bench_function(
            name(&format!("write a cursor of {} characters", text.len())),
            |bencher| {
                bencher.iter(|| black_box(&cursor).to_string());
            },
        );
        group.bench_function(name("parse it"), |bencher| bencher.iter(parse));
        group.bench_function(name("make its request"), |bencher| bencher.iter(request));
        group.bench_function(name("read a reply of 100 hits"), |bencher| {
            bencher.iter(|| read(&first, black_box(&reply)));
        });
    }
    group.finish();
}
