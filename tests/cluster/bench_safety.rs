//! `bench` only reads, keeps to its bounds, and leaves nothing open.

use std::{
    sync::{Mutex, mpsc},
    thread,
    time::Duration,
};

use serde_json::json;

use crate::{
    bench::{bench, counts, fill, offset, row},
    support::{Answer, Process, Proxy, Site, command, each_server, eventually, tiebreak},
};

/// Its scrolls and points in time, which are counted for each shard.
fn open_contexts(site: &Site) -> u64 {
    site.get("/~/_stats/search")["_all"]["total"]["search"]["open_contexts"].as_u64().unwrap()
}

#[test]
fn by_default_it_only_searches_and_never_on_id_or_a_script() {
    each_server(|site| {
        fill(site, 60, 20);
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| call.forward(&server));
        bench(&proxy.to(&site.name), "--sort group --size 10 --depth 30");
        for call in proxy.calls() {
            assert!(call.method == "GET" || call.path.contains("/_search"), "{}", call.path);
            assert!(!call.text().contains("\"_id\"") && !call.text().contains("script"));
        }
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn what_the_server_or_the_index_lacks_is_named() {
    each_server(|site| {
        site.send("PUT /~", json!({"settings": {"max_result_window": 25}}));
        site.fill([r#"{"n":1}"#; 40]);
        site.send("POST /~/_refresh", "");
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| {
            let refuse = |reason| Answer::Reply(400, json!({"error": reason}).to_string());
            match call {
                _ if call.path.contains("point_in_time") => refuse("no handler found"),
                _ if call.text().contains("\"_id\"") => refuse("fielddata on _id is disallowed"),
                _ => call.forward(&server),
            }
        });
        let report = bench(&proxy.to(&site.name), "--sort n --size 10 --with after-id");
        assert_eq!(report["reference"], "scroll");
        assert_eq!(counts(&report, "from-size"), json!([25, 0, 0, "result_window"]));
        assert_eq!(counts(&report, "after"), json!([10, 30, 0, "last_page"]));
        for (method, words) in [
            ("pit", "no handler found"),
            ("after-key", "has no key"),
            ("after-field", "--tiebreaker"),
            ("after-script", "--with after-script"),
            ("after-id", "disallowed"),
        ] {
            let reason = row(&report, "unavailable", method)["reason"].as_str().unwrap();
            assert!(reason.contains(words), "{reason}");
        }
    });
}

#[test]
fn a_slow_method_stops_at_the_time_limit() {
    each_server(|site| {
        fill(site, 30, 10);
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| {
            if offset(call).is_some() {
                thread::sleep(Duration::from_millis(1100));
            }
            call.forward(&server)
        });
        let flags = ["--sort", "n", "--size", "10", "--time-limit", "1", "--json"];
        let run = tiebreak(&[&["bench", &proxy.to(&site.name)], &flags[..]].concat()).succeeds();
        let report = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!(counts(&report, "from-size"), json!([10, 0, 0, "time_limit"]));
        assert!(row(&report, "methods", "from-size")["latency"]["p50_ms"].as_f64() > Some(1099.0));
    });
}

#[test]
fn a_cluster_in_trouble_ends_the_run_at_once() {
    each_server(|site| {
        fill(site, 60, 20);
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| match offset(call) {
            Some(20) => Answer::Reply(429, json!({"error": "the queue is full"}).to_string()),
            _ => call.forward(&server),
        });
        let run = tiebreak(&["bench", &proxy.to(&site.name), "--sort", "n", "--size", "10"]);
        assert_eq!(run.ends(2, "the queue is full").stdout, "");
        assert_eq!(proxy.calls().iter().filter(|call| offset(call) == Some(20)).count(), 1);
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn ctrl_c_closes_the_scroll_and_the_point_in_time() {
    each_server(|site| {
        fill(site, 300, 20);
        let (server, (go_on, held)) = (site.server.clone(), mpsc::channel::<()>());
        let held = Mutex::new(held);
        let proxy = Proxy::start(move |call| {
            if offset(call) == Some(1) {
                let _ = held.lock().unwrap().recv();
            }
            call.forward(&server)
        });
        let url = proxy.to(&site.name);
        let mut process = Process::start(&mut command(&["bench", &url, "--sort=n", "--size=1"]));
        eventually(|| proxy.calls().iter().any(|call| offset(call) == Some(1)).then_some(()));
        assert_eq!(open_contexts(site), 6);
        process.signal("INT");
        drop(go_on);
        assert_eq!(process.0.wait().unwrap().code(), Some(2));
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn what_cannot_be_measured_is_refused() {
    each_server(|site| {
        fill(site, 10, 5);
        for (flags, saying) in [
            ("--sort=_score", "walks cannot be compared"),
            ("--sort=nothing", "check its spelling"),
            ("--sort=n --size=10001", "at most 10,000"),
            ("--sort=n --depth=0", "--depth"),
            ("--sort=n --html=-", "needs a file's name"),
            (r#"--sort=n --query={"term":{"n":-1}}"#, "matches no document"),
        ] {
            let url = site.url();
            tiebreak(&Vec::from_iter(["bench", &url].into_iter().chain(flags.split(' '))))
                .ends(2, saying);
        }
    });
}
