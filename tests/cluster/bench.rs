//! What `bench` counts and prints.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering},
};

use serde_json::{Value, json};

use crate::support::{Call, Proxy, Site, each_server, load, tiebreak};

/// Stamped documents in three shards, of which `tied` in a row share a `group`.
pub fn fill(site: &Site, count: usize, tied: usize) {
    site.send("PUT /~", json!({"settings": {"number_of_shards": 3, "number_of_replicas": 0}}));
    let line = |n| format!("{}\n", json!({"id": n, "n": n, "half": n / 2, "group": n / tied}));
    load(&site.url(), &(0..count).map(line).collect::<String>(), &[]).succeeds();
    site.send("POST /~/_refresh", "");
}

pub fn bench(url: &str, flags: &str) -> Value {
    let fixed = ["bench", url, "--json", "--time-limit", "600"];
    let arguments = Vec::from_iter(fixed.into_iter().chain(flags.split(' ')));
    serde_json::from_str(&tiebreak(&arguments).succeeds().stdout).unwrap()
}

#[track_caller]
pub fn row<'a>(report: &'a Value, list: &str, method: &str) -> &'a Value {
    let found = report[list].as_array().unwrap().iter().find(|row| row["method"] == method);
    found.unwrap_or_else(|| panic!("{method} is not in {list}: {report:#}"))
}

/// What a method returned, skipped and repeated, and why it stopped.
#[track_caller]
pub fn counts(report: &Value, method: &str) -> Value {
    let row = row(report, "methods", method);
    json!([row["returned"], row["skipped"], row["repeated"], row["end"]])
}

/// Whether it asks for a page by offset, and which.
pub fn offset(call: &Call) -> Option<u64> {
    serde_json::from_slice::<Value>(&call.body).ok()?["from"].as_u64()
}

#[test]
fn every_method_is_counted_over_a_whole_index() {
    each_server(|site| {
        fill(site, 200, 40);
        let flags = "--sort group --size 25 --tiebreaker half --with after-id,after-script";
        let report = bench(&site.url(), flags);
        assert_eq!(json!([report["documents"], report["matches"]]), json!([200, 200]));
        assert_eq!(report["unavailable"], json!([]));
        for method in ["from-size", "scroll", "after-key", "after-script", "after-id"] {
            assert_eq!(counts(&report, method), json!([200, 0, 0, "last_page"]), "{method}");
        }
        // One page of each of the five groups.
        assert_eq!(counts(&report, "after"), json!([125, 75, 0, "last_page"]));
        // Each full page ends between two documents that share their `half`.
        assert_eq!(counts(&report, "after-field"), json!([193, 7, 0, "last_page"]));

        let pit = row(&report, "methods", "pit");
        let [returned, skipped] = ["returned", "skipped"].map(|name| pit[name].as_u64().unwrap());
        assert_eq!(returned + skipped, 200);
        assert!(skipped == 0 || pit["tiebreaker"] == json!(["_doc"]), "{pit}");

        let key = row(&report, "methods", "after-key");
        assert_eq!(key["tiebreaker"], json!(["tiebreak", "tiebreak2"]));
        assert_eq!(key["latency"]["pages"], 8);
        let bands = key["by_depth"].as_array().unwrap();
        assert_eq!(
            Value::from_iter(bands.iter().map(|band| band["to"].clone())),
            json!([50, 100, 150, 200])
        );
        for band in bands {
            let times = ["p50_ms", "p99_ms", "max_ms"].map(|name| band[name].as_f64().unwrap());
            assert!(times[0] > 0.0 && times.is_sorted(), "{band}");
        }
    });
}

#[test]
fn a_depth_inside_a_tie_group_counts_only_the_places_before_it() {
    each_server(|site| {
        fill(site, 200, 40);
        // Of the third group, 15 places or 5 lie within the depth, and a page fills 10.
        for (depth, returned, skipped) in [(95, 40, 65), (85, 40, 60), (80, 30, 60)] {
            let report =
                bench(&site.url(), &format!("--sort group:desc --size 10 --depth {depth}"));
            assert_eq!(json!([report["documents"], report["unsettled"]]), json!([depth, 0]));
            assert_eq!(counts(&report, "after"), json!([returned, skipped, 0, "depth"]));
            for method in ["from-size", "scroll", "after-key"] {
                let whole_pages = u64::next_multiple_of(depth, 10);
                assert_eq!(counts(&report, method), json!([whole_pages, 0, 0, "depth"]));
            }
        }
    });
}

#[test]
fn equal_ids_in_two_indices_and_missing_values_are_told_apart() {
    each_server(|site| {
        for index in ["a", "b"] {
            let documents = (0..30).map(|id| {
                format!(
                    "{}\n",
                    if id < 20 { json!({"id": id, "n": id}) } else { json!({"id": id}) }
                )
            });
            load(&format!("{}-{index}", site.url()), &documents.collect::<String>(), &[])
                .succeeds();
        }
        site.send("POST /~-*/_refresh", "");
        let report = bench(&format!("{}-*", site.url()), "--sort n --size 8");
        for method in ["scroll", "after-key"] {
            assert_eq!(counts(&report, method), json!([60, 0, 0, "last_page"]));
        }
        assert_eq!(counts(&report, "after"), json!([48, 12, 0, "last_page"]));
        let report = bench(&format!("{}-*", site.url()), r#"--sort n --query {"term":{"n":3}}"#);
        assert_eq!(counts(&report, "after"), json!([2, 0, 0, "last_page"]));
    });
}

#[test]
fn a_replica_that_orders_ties_otherwise_shows_as_skips_and_repeats() {
    each_server(|site| {
        fill(site, 60, 20);
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| {
            let mut call = call.clone();
            if offset(&call) == Some(10) {
                call.body = call.text().replace(r#""from":10"#, r#""from":7"#).into();
            }
            call.forward(&server)
        });
        let report = bench(&proxy.to(&site.name), "--sort group --size 10");
        assert_eq!(counts(&report, "from-size"), json!([60, 3, 3, "last_page"]));
    });
}

#[test]
fn documents_that_change_meanwhile_are_charged_to_no_method() {
    each_server(|site| {
        fill(site, 60, 20);
        let (writer, has_written) = (site.share(), AtomicBool::new(false));
        let proxy = Proxy::start(move |call| {
            if offset(call).is_some() && !has_written.swap(true, Ordering::Relaxed) {
                writer.send("DELETE /~/_doc/30", "");
                writer.send("POST /~/_update/40?refresh", json!({"doc": {"n": -1}}));
                writer.send("POST /~/_refresh", "");
            }
            call.forward(&writer.server)
        });
        let report = bench(&proxy.to(&site.name), "--sort n --size 10");
        assert_eq!(report["unsettled"], 2);
        for method in ["from-size", "scroll", "pit", "after", "after-key"] {
            assert_eq!(counts(&report, method), json!([59, 0, 0, "last_page"]));
        }
    });
}

#[test]
fn the_table_and_the_page_show_the_counts_and_keep_text_as_text() {
    each_server(|site| {
        fill(site, 60, 20);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("bench.html");
        let query = r#"{"bool":{"must_not":{"ids":{"values":["<script>"]}}}}"#;
        let flags = ["--sort", "group", "--size", "10", "--query", query, "--html"];
        let url = site.url();
        let arguments = [&["bench", &url], &flags[..], &[path.to_str().unwrap()]].concat();
        let table = tiebreak(&arguments).succeeds().stdout;
        let plain = table.lines().find(|line| line.starts_with("after ")).unwrap();
        assert_eq!(
            Vec::from_iter(plain.split_whitespace().skip(5)),
            ["30", "30", "0", "last", "page"]
        );
        assert!(table.contains("after-id      unavailable: it loads every id"), "{table}");
        let page = fs::read_to_string(path).unwrap();
        assert!(page.contains("the sort alone skipped 30 documents and repeated 0."));
        assert_eq!(page.matches("<figure").count(), 3);
        assert!(
            page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("NaN")
        );
    });
}
