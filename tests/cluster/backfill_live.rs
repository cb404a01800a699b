//! `backfill` among other writers, over a bad network, and stopped halfway.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    backfill::{ON_CLUSTER, backfill},
    support::{
        Answer, Process, Proxy, Site, command, each_server, eventually, numbered, stamped, tiebreak,
    },
};

fn with_keys(site: &Site) -> u64 {
    site.count(json!({"exists": {"field": "tiebreak"}}))
}

#[test]
fn a_write_between_the_read_and_the_write_back_wins() {
    for has_final_pipeline in [false, true] {
        each_server(|site| {
            site.fill(numbered(10).lines());
            // A delete is then forgotten at once, as it is after a minute by default.
            site.send("PUT /~/_settings", json!({"index.gc_deletes": "0s"}));
            if has_final_pipeline {
                site.send("PUT /_ingest/pipeline/~", json!({"processors": []}));
                site.send("PUT /~/_settings", json!({"index.final_pipeline": "~"}));
            }
            let writer = site.share();
            let proxy = Proxy::on_bulk(&site.server, move |number, call, forward| {
                if number == 0 {
                    writer.send("PUT /~/_doc/1", r#"{"n":111}"#);
                    writer.send("DELETE /~/_doc/2", "");
                    writer.send("DELETE /~/_doc/3?refresh", "");
                    writer.send("PUT /~/_doc/3", r#"{"n":333}"#);
                    writer.send("PUT /~/_doc/new", "{}");
                }
                forward(call)
            });
            tiebreak(&["backfill", &proxy.to(&site.name)]).ends(0, "pass 2: 3 documents to stamp");
            let hits = site.hits();
            assert_eq!([&hits["1"]["_source"]["n"], &hits["3"]["_source"]["n"]], [111, 333]);
            assert!(!hits.contains_key("2"));
            site.assert_stamped(10);
        });
    }
}

#[test]
fn writers_that_never_stop_adding_unstamped_documents_are_no_success() {
    each_server(|site| {
        site.fill(numbered(5).lines());
        let writer = site.share();
        let proxy = Proxy::on_bulk(&site.server, move |_, call, forward| {
            writer.send("POST /~/_doc", "{}");
            forward(call)
        });
        tiebreak(&["backfill", &proxy.to(&site.name)])
            .ends(1, "keep arriving")
            .ends(1, "1 left unstamped");
    });
}

#[test]
fn lost_pages_lost_replies_and_an_expired_scroll_leave_nothing_unstamped() {
    each_server(|site| {
        site.fill(numbered(600).lines());
        let (server, scrolls, bulks) = (site.server.clone(), Mutex::new(0..), Mutex::new(0..));
        let proxy = Proxy::start(move |call| {
            let is_scroll = call.method == "POST" && call.path == "/_search/scroll";
            let turn = |of: &Mutex<std::ops::RangeFrom<u32>>, applies: bool| {
                applies.then(|| of.lock().unwrap().next())?
            };
            match (turn(&scrolls, is_scroll), turn(&bulks, call.is_bulk()), call.forward(&server)) {
                (Some(1), ..) | (_, Some(2), _) => Answer::HangUp,
                (Some(5), ..) => Answer::Reply(
                    404,
                    json!({"error": {"type": "search_context_missing_exception"}}).to_string(),
                ),
                (.., answer) => answer,
            }
        });
        tiebreak(&["backfill", &proxy.to(&site.name), "--batch-size", "50"]).ends(0, "pass 2");
        site.assert_stamped(600);
        assert!(site.hits().values().all(|hit| hit["_version"] == 2));
        assert_eq!(open_scrolls(site), 0);
    });
}

#[test]
fn a_count_that_misses_a_shard_is_not_believed() {
    each_server(|site| {
        site.fill(numbered(5).lines());
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| match call.path.ends_with("/_count") {
            true => Answer::ok(
                json!({"count": 0, "_shards": {"total": 2, "successful": 1, "failed": 0}}),
            ),
            false => call.forward(&server),
        });
        tiebreak(&["backfill", &proxy.to(&site.name), "--retries", "1"])
            .ends(2, "1 of 2 shards answered");
    });
}

#[test]
fn a_killed_run_is_finished_by_the_next() {
    each_server(|site| {
        site.fill(numbered(300).lines());
        let held = std::sync::Arc::new(AtomicUsize::new(0));
        let counter = held.clone();
        let proxy = Proxy::on_bulk(&site.server, move |number, call, forward| {
            if number < 2 {
                return forward(call);
            }
            counter.fetch_add(1, Ordering::Relaxed);
            Answer::Silence
        });
        let mut process = Process::start(&mut command(&[
            "backfill",
            &proxy.to(&site.name),
            "--batch-size",
            "50",
            "--workers",
            "1",
        ]));
        eventually(|| {
            assert_eq!(process.0.try_wait().unwrap(), None);
            (held.load(Ordering::Relaxed) > 0).then_some(())
        });
        drop(process);
        assert_eq!(with_keys(site), 100);
        backfill(site, &[]).ends(0, "stamped 200 documents");
        site.assert_stamped(300);
    });
}

#[test]
#[cfg(unix)]
fn ctrl_c_leaves_no_scroll_and_no_task() {
    for mode in [&[][..], &ON_CLUSTER] {
        each_server(|site| {
            site.fill(numbered(2000).lines());
            let mut process = Process::start(&mut command(
                &[&["backfill", &site.url(), "--rate", "1"], mode].concat(),
            ));
            eventually(|| {
                assert_eq!(process.0.try_wait().unwrap(), None);
                (with_keys(site) > 0).then_some(())
            });
            process.signal("INT");
            assert_eq!(process.0.wait().unwrap().code(), Some(2));
            let has_task =
                || site.get("/_tasks?detailed&actions=*byquery").to_string().contains(&site.name);
            eventually(|| (!has_task()).then_some(()));
            assert!(with_keys(site) < 2000);
            if mode.is_empty() {
                assert_eq!(open_scrolls(site), 0);
            }
        });
    }
}

/// A slow machine only makes this truer.
#[test]
fn the_rate_is_a_limit() {
    each_server(|site| {
        site.fill(numbered(300).lines());
        let start = Instant::now();
        backfill(site, &["--rate", "100"]).succeeds();
        assert!(start.elapsed() >= Duration::from_secs(2));
    });
}

#[test]
fn an_index_that_is_replaced_during_the_run_is_not_written() {
    each_server(|site| {
        site.fill([r#"{"v":"old"}"#; 30]);
        let writer = site.share();
        let proxy = Proxy::on_bulk(&site.server, move |number, call, forward| {
            let answer = forward(call);
            if number == 0 {
                // The new documents have the sequence numbers that the old ones were read with.
                writer.send("DELETE /~", "");
                writer.fill([r#"{"v":"new"}"#; 30]);
            }
            answer
        });
        tiebreak(&["backfill", &proxy.to(&site.name), "--batch-size", "10", "--workers", "1"])
            .ends(2, "was replaced by another index");
        assert_eq!(site.count(json!({"match": {"v": "new"}})), 30);
    });
}

#[test]
fn a_write_that_is_tried_again_does_not_reach_a_replaced_index() {
    each_server(|site| {
        site.fill([r#"{"v":"old"}"#; 5]);
        let writer = site.share();
        let proxy = Proxy::on_bulk(&site.server, move |number, call, forward| {
            if number > 0 {
                return forward(call);
            }
            writer.send("DELETE /~", "");
            writer.fill([r#"{"v":"new"}"#; 5]);
            Answer::Reply(429, String::new())
        });
        tiebreak(&["backfill", &proxy.to(&site.name)]).ends(2, "was replaced by another index");
        assert_eq!(site.count(json!({"match": {"v": "new"}})), 5);
    });
}

#[test]
fn a_writer_may_map_the_key_first() {
    for command in [&["backfill"][..], &["install", "--without-id", "skip"]] {
        each_server(|site| {
            site.send("PUT /~", "");
            let writer = site.share();
            let proxy = Proxy::start(move |call| {
                if call.method == "PUT" && call.path.ends_with("/_mapping") {
                    writer.send("PUT /~/_doc/a", stamped(r#"{"n":1}"#, "a"));
                }
                call.forward(&writer.server)
            });
            tiebreak(&[command, &[&proxy.to(&site.name)]].concat()).succeeds();
            assert_eq!(site.index()["mappings"]["_meta"]["tiebreak"]["hash"], "sha256");
            site.assert_stamped(1);
        });
    }
}

fn open_scrolls(site: &Site) -> u64 {
    site.get("/~/_stats/search")["_all"]["total"]["search"]["scroll_current"].as_u64().unwrap()
}
