//! What a service does for each page: read a cursor, make a request, read the reply, write a cursor.

use std::{convert::Infallible, hint::black_box};

use base64::{Engine, prelude::BASE64_URL_SAFE};
use criterion::{Criterion, Throughput};
use serde_json::{Value, json};
use tiebreak::paging::{Cursor, Page, Search, Seek, Session, TieOrder};

const SIZE: usize = 100;

/// A page and the hit after it, whose sort values are a time and then these.
fn reply(start: u64, tie_values: impl Fn(u64) -> Vec<u64>) -> String {
    let hits = (start..=start + SIZE as u64).map(|n| {
        let sort = [vec![1_704_067_200_000], tie_values(n)].concat();
        json!({"_index": "orders", "_id": format!("order-{n}"), "_source": {"n": n}, "sort": sort})
    });
    let shards = json!({"total": 1, "successful": 1, "failed": 0});
    json!({"_shards": shards, "hits": {"hits": Vec::from_iter(hits)}}).to_string()
}

/// A page by way of a session, from a server that always gives `reply`. Also gives the last body.
fn page(session: &Session, seek: Seek<'_>, reply: &str) -> (Page, Vec<u8>) {
    let mut body = Vec::new();
    let page = session.page(seek, SIZE).run(|request| {
        let path = request.path_and_query();
        let long = json!({"long": {"aggregatable": true}});
        let fields = || json!({"created_at": long, "tiebreak": long, "tiebreak2": long});
        body = request.body().to_vec();
        Ok::<_, Infallible>(match path {
            _ if path.contains("_search") => (200, reply.into()),
            _ if path.contains("_field_caps") => {
                (200, json!({"indices": ["orders"], "fields": fields()}).to_string().into())
            }
            _ => (200, b"{}".to_vec()),
        })
    });
    let page = page.unwrap();
    assert_eq!(page.hits.len(), SIZE);
    (page, body)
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
    let by_key = Search::new("orders", "created_at".parse().unwrap());
    let by_key =
        by_key.server("opensearch:3.5".parse().unwrap()).tiebreaker(["tiebreak", "tiebreak2"]);
    let in_snapshot = by_key.clone().tie_order(TieOrder::ShardDoc(point_in_time()));
    let key: fn(u64) -> Vec<u64> = |n| vec![205_600_656_289_062 + n, 2_687_293_316_269_060];
    let cases = [("key", by_key, key), ("point in time", in_snapshot, |n| vec![n])];

    let mut group = criterion.benchmark_group("cursors");
    group.throughput(Throughput::Elements(1));
    for (name, search, tie_values) in cases {
        let [first, second] = [0, SIZE as u64].map(|start| reply(start, tie_values));
        let session = search.session();
        let cursor = page(&session, Seek::First, &first).0.next.unwrap();
        let text = cursor.to_string();
        let parse = || black_box(&text).parse::<Cursor>().unwrap();
        let next_page = || page(&session, Seek::At(black_box(&cursor)), &second);
        assert_eq!(parse(), cursor);
        let body: Value = serde_json::from_slice(&next_page().1).unwrap();
        assert_eq!(
            body["search_after"],
            first.parse::<Value>().unwrap()["hits"]["hits"][SIZE - 1]["sort"]
        );

        let name = |call: &str| format!("{name}: {call}");
        group.bench_function(
            name(&format!("write a cursor of {} characters", text.len())),
            |bencher| {
                bencher.iter(|| black_box(&cursor).to_string());
            },
        );
        group.bench_function(name("parse it"), |bencher| bencher.iter(parse));
        group.bench_function(name("make its request and read 100 hits"), |bencher| {
            bencher.iter(next_page)
        });
    }
    group.finish();
}
