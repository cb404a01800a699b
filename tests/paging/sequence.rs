//! `export --resume` by sequence numbers.

use std::fs;

use serde_json::{Value, json};

use crate::{
    resume::{Job, order},
    support::{Answer, Proxy, Run, Site, each_server, tiebreak},
    walking::{assert_each_once, create, edited, fill, named, on_hits, open_contexts, put},
};

/// Rewrites documents without their keys, with `g` set to `round`.
fn rewrite(site: &Site, numbers: impl IntoIterator<Item = usize>, round: usize) {
    let document = |n| named(n, &format!(r#"{{"n":{n},"g":{round}}}"#), false);
    put(site, "", numbers.into_iter().map(document));
}

fn sources(job: &Job<'_>) -> Vec<Value> {
    let text = fs::read_to_string(&job.output).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn large_shards_come_once_through_kills_and_a_write_before_every_request() {
    const COUNT: usize = 24_000;
    each_server(|site| {
        fill(site, 2, COUNT, false);
        let job = Job::new(site, "out.ndjson");
        let flags = ["--source-only", "--batch-size", "1500"];
        for round in [100, 101] {
            job.start_and_kill(&flags);
            rewrite(site, (round..COUNT).step_by(13), round);
        }
        rewrite(site, [0], 999);

        let shared = site.share();
        let proxy = on_hits(site, move |number, forward| {
            rewrite(&shared, (1 + number..COUNT).step_by(499), number);
            forward()
        });
        Run::of(job.command(&proxy.to(&site.name), &flags), "")
            .ends(0, "reading 24,000 documents by sequence numbers")
            .ends(0, "resuming after")
            .ends(0, "exported 24,000 documents, as counted");
        let sources = sources(&job);
        assert!(sources.contains(&json!({"n": 0, "g": 999})), "the later version is kept");
        let numbers = sources.iter().map(|source| source["n"].as_u64().unwrap());
        assert_each_once(numbers.collect(), COUNT as u64);
        assert_eq!(job.output.parent().unwrap().read_dir().unwrap().count(), 1);
    });
}

#[test]
fn a_writer_that_keeps_every_document_ahead_of_the_windows_loses_none() {
    each_server(|site| {
        fill(site, 2, 60, false);
        let (shared, mut has_lost_a_reply) = (site.share(), false);
        let proxy = on_hits(site, move |number, forward| {
            rewrite(&shared, 0..60, number);
            let answer = forward();
            let is_scroll = answer.json()["_scroll_id"].is_string();
            // The first scroll also loses a page, and must be read again.
            if is_scroll && number > 0 && !std::mem::replace(&mut has_lost_a_reply, true) {
                return edited(answer, |reply| {
                    _ = reply["hits"]["hits"].as_array_mut().unwrap().pop()
                });
            }
            answer
        });
        let job = Job::new(site, "out.ndjson.gz");
        Run::of(job.command(&proxy.to(&site.name), &[]), "").ends(0, "60 documents, as counted");
        assert_each_once(job.numbers(), 60);
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn one_id_in_several_shards_is_several_documents() {
    each_server(|site| {
        create(site, "", 3, "n:long");
        let routed = |n: u64| {
            (json!({"_id": "same", "routing": n.to_string()}), json!({"n": n}).to_string())
        };
        fill_shards(site, routed);
        let job = Job::new(site, "out.ndjson");
        put(site, "", (100..200).map(|n| order(n, 0)));
        job.start_and_kill(&[]);
        fill_shards(site, routed);
        job.run(&[]).ends(0, "exported 103 documents, as counted");
    });
}

/// Thirty routings reach each of three shards.
fn fill_shards(site: &Site, document: impl Fn(u64) -> (Value, String)) {
    put(site, "", (0..30).map(document));
}

#[test]
fn few_matches_among_many_numbers_take_few_requests() {
    each_server(|site| {
        fill(site, 1, 5000, false);
        let proxy = on_hits(site, |_, forward| forward());
        let query =
            r#"{"bool":{"should":[{"range":{"n":{"lt":5}}},{"range":{"n":{"gte":4950}}}]}}"#;
        let job = Job::new(site, "out.ndjson");
        Run::of(job.command(&proxy.to(&site.name), &["--query", query, "--workers", "1"]), "")
            .succeeds();
        let mut numbers = job.numbers();
        numbers.sort_unstable();
        assert_eq!(numbers, (0..5).chain(4950..5000).collect::<Vec<_>>());
        let windows = proxy.calls().iter().filter(|call| call.path.contains("preference")).count();
        assert!(windows < 60, "{windows} requests, where windows of ten numbers take 500");
    });
}

#[test]
fn a_shrunk_index_repeats_its_numbers_and_comes_whole() {
    each_server(|site| {
        let nodes = site.get("/_cat/nodes?h=name&format=json");
        let settings = json!({"number_of_shards": 4, "number_of_replicas": 0, "routing.allocation.require._name": nodes[0]["name"]});
        site.send("PUT /~-wide", json!({"settings": settings}));
        put(site, "-wide", (0..80).map(|n| order(n, 0)));
        site.send("PUT /~-wide/_settings", json!({"blocks.write": true}));
        site.send(
            "POST /~-wide/_shrink/~",
            json!({"settings": {"index.number_of_shards": 1, "index.number_of_replicas": 0}}),
        );
        site.get("/_cluster/health/~?wait_for_status=green&timeout=5m");
        for size in ["2", "10"] {
            let job = Job::new(site, "out.ndjson");
            job.run(&["--batch-size", size]).ends(0, "by sequence numbers");
            assert_each_once(job.numbers(), 80);
        }
    });
}

#[test]
fn aliases_nested_fields_parts_and_segment_replication_are_respected() {
    each_server(|site| {
        let settings = json!({"number_of_shards": 3, "auto_expand_replicas": "0-1", "replication.type": "SEGMENT"});
        let mappings = json!({"properties": {"lines": {"type": "nested"}}});
        site.send("PUT /~", json!({"settings": settings, "mappings": mappings}));
        site.get("/_cluster/health/~?wait_for_status=green&timeout=5m");
        let text = |n| format!(r#"{{"n":{n},"lines":[{{"a":1}},{{"a":2}}]}}"#);
        put(site, "", (0..90).map(|n| named(n, &text(n), true)));
        site.send("PUT /~/_alias/~-low", json!({"filter": {"range": {"n": {"lt": 40}}}}));
        site.send("PUT /~/_alias/~-routed", json!({"search_routing": "1"}));
        let numbers = |suffix: &str, flags: &[&str]| {
            let job = Job::new(site, "out.ndjson");
            Run::of(job.command(&(site.url() + suffix), flags), "").ends(0, "by sequence numbers");
            job.numbers()
        };
        assert_each_once(numbers("-low", &[]), 40);
        let routed = site.get("/~-routed/_count?preference=_primary")["count"].take();
        assert_eq!(routed, numbers("-routed", &[]).len());
        crate::support::eventually(|| (site.get("/~/_count")["count"] == 90).then_some(()));
        assert_each_once(["1/2", "2/2"].map(|part| numbers("", &["--part", part])).concat(), 90);
    });
}

#[test]
fn a_window_with_fewer_hits_than_its_total_is_an_error_and_can_be_resumed() {
    each_server(|site| {
        fill(site, 1, 100, false);
        let proxy = on_hits(site, |number, forward| match number {
            3 => edited(forward(), |reply| reply["hits"]["hits"] = json!([])),
            _ => forward(),
        });
        let job = Job::new(site, "out.ndjson");
        Run::of(job.command(&proxy.to(&site.name), &["--retries", "0"]), "")
            .ends(2, "0 hits, and a total of 10");
        job.run(&[]).ends(0, "resuming after 30 documents");
        assert_each_once(job.numbers(), 100);
    });
}

#[test]
fn key_ranges_stand_in_where_sequence_numbers_cannot_be_used() {
    each_server(|site| {
        fill(site, 2, 50, true);
        tiebreak(&["export", &site.url(), "--strategy", "seq"])
            .ends(2, "give -o FILE and --resume");
        let refusals = [
            ("/_stats", 403, "gives no statistics of shards"),
            ("/_refresh", 403, "may not refresh the index"),
            ("_seq_no", 400, "the index keeps none"),
        ];
        for (refused, status, reason) in refusals {
            let server = site.server.clone();
            let proxy = Proxy::start(move |call| {
                if call.path.contains(refused) || call.text().contains(refused) {
                    return Answer::Reply(status, json!({"error": "refused"}).to_string());
                }
                call.forward(&server)
            });
            let (job, url) = (Job::new(site, "out.ndjson"), proxy.to(&site.name));
            Run::of(job.command(&url, &["--strategy", "seq"]), "").ends(2, reason);
            Run::of(job.command(&url, &[]), "").ends(0, reason).ends(0, "by key ranges");
            assert_each_once(job.numbers(), 50);
        }
    });
}
