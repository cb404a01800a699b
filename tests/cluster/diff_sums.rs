//! `diff --ids` on two stamped indices, which compares sums over ranges of the key.

use serde_json::{Value, json};

use crate::{
    diff::{diff, repair},
    support::{Answer, Proxy, Site, each_server, load, numbered, stamped, tiebreak},
};

/// The same documents in `~-a`, which has one shard, and in `~`, which has three.
fn two_copies(site: &Site, count: usize) -> (String, String) {
    site.send("PUT /~", json!({"settings": {"number_of_shards": 3}}));
    let urls = (site.url() + "-a", site.url());
    for url in [&urls.0, &urls.1] {
        load(url, &numbered(count), &[]).succeeds();
    }
    urls
}

#[test]
fn few_ids_are_read_to_find_a_few_differences() {
    each_server(|site| {
        let (a, b) = two_copies(site, 12_000);
        let (counts, report) = diff(&a, &b, &["--ids"]);
        assert_eq!(counts, json!([12_000, [], [], []]));
        assert_eq!(
            (&report["sums"]["ranges"], &report["sums"]["ranges_read"]),
            (&json!(64), &json!(1))
        );
        assert!(report["sums"]["miss_chance"].as_f64().unwrap() < 1e-10);

        // These two are in one range, so that only its sum changes, and not its count.
        let range = |id: &str| crate::support::key(id)[0].as_u64().unwrap() >> 46;
        let twin = (0..).map(|n| format!("x{n}")).find(|id| range(id) == range("5")).unwrap();
        site.bulk(&[r#"{"delete":{"_id":"5"}}"#, r#"{"delete":{"_id":"11999"}}"#]);
        load(&b, &json!({"id": twin}).to_string(), &[]).succeeds();
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| {
            let answer = call.forward(&server);
            if call.path.contains("_search") {
                let hits = answer.json()["hits"]["hits"].as_array().unwrap().clone();
                assert!(hits.len() < 1000 && hits.iter().all(|hit| hit["_source"].is_null()));
            }
            answer
        });
        let expected = json!([11_998, ["11999", "5"], [twin], []]);
        let (counts, report) = diff(&a, &proxy.to(&site.name), &["--ids", "--retries", "0"]);
        assert_eq!(counts, expected);
        assert!(report["sums"]["ranges_read"].as_u64().unwrap() <= 3, "{report}");
        for flags in [&["--ids", "--no-sums"][..], &["--memory", "1MB"]] {
            let (counts, report) = diff(&a, &b, flags);
            assert_eq!((&counts, &report["sums"]), (&expected, &Value::Null));
        }
        let (counts, report) =
            diff(&a, &b, &["--ids", "--id", "id", "--query", r#"{"range":{"n":{"lt":2000}}}"#]);
        assert_eq!((counts, &report["sums"]["ranges"]), (json!([1999, ["5"], [], []]), &json!(8)));

        repair(&a, &b, &["--ids", "--delete"]);
        assert_eq!(diff(&a, &b, &["--ids"]).0, json!([12_000, [], [], []]));
        assert_eq!(site.source("5"), stamped(r#"{"id":"5","n":5}"#, "5"));
    });
}

#[test]
fn a_wrong_or_absent_key_has_every_id_read() {
    each_server(|site| {
        let (a, b) = two_copies(site, 1500);
        let reads_all = |b: &str, reason: &str, expected: Value| {
            tiebreak(&["diff", &a, b, "--ids"]).ends(i32::from(expected[0] != 1500), reason);
            let (counts, report) = diff(&a, b, &["--ids"]);
            assert_eq!((counts, &report["sums"]), (expected, &Value::Null));
        };
        let server = site.server.clone();
        let refusing = Proxy::start(move |call| {
            if call.text().contains("histogram") {
                return Answer::Reply(400, r#"{"error":"no aggregations"}"#.to_owned());
            }
            call.forward(&server)
        });
        reads_all(&refusing.to(&site.name), "cannot add up", json!([1500, [], [], []]));

        // A document that is renamed with its key changes neither a count nor a sum.
        site.bulk(&[
            r#"{"index":{"_id":"renamed"}}"#,
            &site.source("5"),
            r#"{"delete":{"_id":"5"}}"#,
        ]);
        let expected = json!([1499, ["5"], ["renamed"], []]);
        reads_all(
            &b,
            "B has a key for \"renamed\" that is not made from that id",
            expected.clone(),
        );
        for keyless in ["{}", r#"{"tiebreak":1}"#, r#"{"tiebreak":-1,"tiebreak2":1}"#] {
            site.bulk(&[r#"{"index":{"_id":"renamed"}}"#, keyless]);
            reads_all(&b, "B has documents without a key", expected.clone());
        }

        let other = site.url() + "-other";
        load(&other, &numbered(1500), &["--hash", "xxh3-128"]).succeeds();
        reads_all(&other, "another hash function", json!([1500, [], [], []]));
    });
}
