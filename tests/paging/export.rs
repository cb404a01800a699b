//! `export`, and `report` of an index.

use std::{
    fs,
    io::Read,
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use serde_json::{Value, json};

use crate::{
    support::{Answer, Process, Site, command, each_server, load, numbered, tiebreak},
    walking::{
        assert_each_once, both_ways, create, exported_numbers, fill, named, numbers, on_hits, open,
        open_contexts, put, search,
    },
};

const STRATEGIES: [&str; 3] = ["pit", "scroll", "keys"];

fn export(url: &str, flags: &[&str]) -> String {
    tiebreak(&[&["export", url], flags].concat()).succeeds().stdout
}

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn every_strategy_gives_every_match_once_and_leaves_nothing_open() {
    each_server(|site| {
        for (place, (suffix, shards)) in [("a", 1), ("b", 3)].into_iter().enumerate() {
            create(site, suffix, shards, "n:long g:long");
            let text = |n: usize| format!(r#"{{"n":{n},"g":{}}}"#, n % 3);
            put(
                site,
                suffix,
                (150 * place..150 * place + 150).map(|n| named(n % 150, &text(n), true)),
            );
        }
        let (both, one) = (format!("{}*", site.url()), format!("{}a", site.url()));
        let [in_pages, _] = both_ways(open(site, search(site, "g:desc")), 300);
        for strategy in STRATEGIES {
            let numbers_from = |url, flags: &[&str]| {
                exported_numbers(&export(
                    url,
                    &[&["--strategy", strategy, "--batch-size", "23"], flags].concat(),
                ))
            };
            assert_each_once(numbers_from(&both, &[]), 300);
            assert_each_once(numbers_from(&one, &[]), 150);
            assert_each_once(
                numbers_from(&both, &["--query", r#"{"range":{"n":{"lt":170}}}"#]),
                170,
            );
            assert_each_once(numbers_from(&both, &["--query", r#"{"match_none":{}}"#]), 0);
            let (sorted, paged) = (numbers_from(&both, &["--sort", "g:desc"]), numbers(&in_pages));
            // The two documents with one id and key may come in either order.
            assert!(sorted.iter().map(|n| n % 150).eq(paged.iter().map(|n| n % 150)));
            assert_each_once(sorted, 300);
        }
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn the_strategy_is_chosen_and_named() {
    each_server(|site| {
        fill(site, 2, 30, false);
        let url = site.url();
        tiebreak(&["export", &url]).ends(0, "reading 30 documents from a point in time");
        site.send("PUT /~/_mapping", json!({"properties": {"at": {"type": "date"}}}));
        let recent = r#"{"bool":{"must_not":{"range":{"at":{"lt":"now-1d"}}}}}"#;
        tiebreak(&["export", &url, "--query", recent]).ends(0, "30 documents through a scroll");
        tiebreak(&["export", &url, "--query", recent, "--strategy", "pit", "--sort", "g"])
            .succeeds();
        tiebreak(&["export", &url, "--strategy", "keys"]).ends(2, "run tiebreak backfill first");
        tiebreak(&["export", &url, "--part", "1/2"]).ends(2, "run tiebreak backfill first");
        tiebreak(&["export", &url, "--strategy", "keys", "--tiebreaker", "n"])
            .ends(0, "30 documents");

        site.send("PUT /~/_alias/~-routed", json!({"search_routing": "1"}));
        let on_one_shard = site.get("/~-routed/_count")["count"].as_u64().unwrap();
        assert_eq!(export(&format!("{url}-routed"), &[]).lines().count() as u64, on_one_shard);
    });
}

#[test]
fn sources_come_byte_for_byte_and_load_reproduces_the_index() {
    each_server(|site| {
        let mappings = json!({"dynamic": false, "properties": {"tiebreak": {"type": "long"}, "tiebreak2": {"type": "long"}}});
        site.send("PUT /~", json!({"settings": {"number_of_shards": 3}, "mappings": mappings}));
        let odd = r#"{"z": 1.10, "big":12345678901234567890123,"e":1e400,"s":"caf\u00e9 \/ 😀"}"#;
        let (mut routed, text) = named("a \"b\"/é", odd, true);
        routed["routing"] = "r\\1".into();
        put(site, "", [(routed, text.clone()), named("plain", "{}", true)]);
        let pretty = crate::support::stamped("{\r\n  \"n\": 1}", "pretty");
        site.send("PUT /~/_doc/pretty", &pretty);

        let line = format!(
            r#"{{"_index":"{}","_id":"a \"b\"/é","_routing":"r\\1","_source":{text}}}"#,
            site.name
        );
        for strategy in STRATEGIES {
            let lines = export(&site.url(), &["--strategy", strategy, "--source-only"]);
            let mut expected =
                [text.clone(), named("plain", "{}", true).1, pretty.replace("\r\n", "  ")];
            expected.sort();
            assert_eq!(sorted_lines(&lines), expected);
            assert!(
                sorted_lines(&export(&site.url(), &["--strategy", strategy])).contains(&&*line)
            );
        }

        let (folder, copy) = (tempfile::tempdir().unwrap(), Site::on(&site.server));
        copy.send("PUT /~", json!({"mappings": mappings}));
        let original = export(&site.url(), &[]).replace(&site.name, &copy.name);
        for name in ["out.ndjson.gz", "out.ndjson.zst"] {
            let file = folder.path().join(name);
            export(&site.url(), &["-o", file.to_str().unwrap()]);
            assert_ne!(fs::read(&file).unwrap()[0], b'{');
            tiebreak(&["load", file.to_str().unwrap(), "--to", &copy.url()]).ends(0, "3 indexed");
            assert_eq!(sorted_lines(&export(&copy.url(), &[])), sorted_lines(&original));
        }
    });
}

#[test]
fn an_index_without_sources_is_refused_and_its_ids_can_be_reported() {
    each_server(|site| {
        site.send("PUT /~", json!({"mappings": {"_source": {"enabled": false}}}));
        site.fill(numbered(3).lines());
        tiebreak(&["export", &site.url()]).ends(2, "has no stored _source");
        assert!(tiebreak(&["report", &site.url()]).succeeds().stdout.starts_with("3 records"));
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn parts_share_out_the_documents_whatever_the_key_and_the_strategy() {
    for key in [&[][..], &["--key", "single", "--hash", "murmur3-32"]] {
        each_server(|site| {
            load(&site.url(), &numbered(300), key).succeeds();
            let parts =
                ["1/3", "2/3", "3/3"].into_iter().zip(STRATEGIES).map(|(part, strategy)| {
                    let numbers = exported_numbers(&export(
                        &site.url(),
                        &["--part", part, "--strategy", strategy],
                    ));
                    assert!((70..130).contains(&numbers.len()), "{part} has {}", numbers.len());
                    numbers
                });
            assert_each_once(parts.flatten().collect(), 300);
        });
    }
}

#[test]
fn parts_go_by_the_key_when_another_field_is_the_tiebreaker() {
    each_server(|site| {
        fill(site, 2, 90, true);
        let parts = ["1/3", "2/3", "3/3"].into_iter().zip(STRATEGIES).map(|(part, strategy)| {
            let flags = ["--part", part, "--strategy", strategy, "--tiebreaker", "n"];
            exported_numbers(&export(&site.url(), &flags))
        });
        assert_each_once(parts.flatten().collect(), 90);
    });
}

/// Each way of reading that can change the size of its batches.
const RESIZING: [&[&str]; 4] = [&[], &["--sort", "n"], &["--strategy", "keys"], &["--resume"]];

fn numbers_in_file(url: &str, flags: &[&str]) -> Vec<u64> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("out.ndjson");
    export(url, &[&["-o", file.to_str().unwrap()], flags].concat());
    exported_numbers(&fs::read_to_string(file).unwrap())
}

#[test]
fn a_small_result_window_limits_every_request() {
    each_server(|site| {
        fill(site, 2, 150, true);
        site.send("PUT /~/_settings", json!({"max_result_window": 7}));
        for flags in RESIZING.into_iter().chain([&["--strategy", "scroll"][..]]) {
            assert_each_once(numbers_in_file(&site.url(), flags), 150);
        }
    });
}

#[test]
fn a_reply_that_is_far_too_long_is_asked_for_again_in_parts() {
    each_server(|site| {
        fill(site, 1, 300, true);
        for flags in RESIZING {
            // The first reply of more than 15 hits has 17 MB, and reading it to its end would fail.
            let longest = Arc::new(AtomicUsize::new(0));
            let (seen, padding) = (longest.clone(), " ".repeat(17 << 20));
            let mut is_padded = true;
            let proxy = on_hits(site, move |_, forward| {
                let reply = forward().json();
                let hits = reply["hits"]["hits"].as_array().unwrap().len();
                if hits > 15 && std::mem::take(&mut is_padded) {
                    seen.store(hits, Relaxed);
                    return Answer::Reply(200, format!("{padding}not read"));
                }
                Answer::ok(reply)
            });
            assert_each_once(numbers_in_file(&proxy.to(&site.name), flags), 300);
            assert!(longest.load(Relaxed) > 15);
        }
    });
}

#[test]
fn a_search_body_chooses_the_documents_their_order_and_their_members() {
    each_server(|site| {
        create(site, "", 2, "n:long g:long note:text");
        let text = |n: u64| {
            format!(r#"{{"n":{n},"g":{},"note":"{}fox"}}"#, n % 3, "a ".repeat(n as usize))
        };
        put(site, "", (0..40).map(|n| named(n, &text(n), true)));
        let lines_of = |body: &Value, flags: &[&str]| -> Vec<Value> {
            let flags = [&["--batch-size", "7"], flags].concat();
            let lines = export(&site.url(), &[&["--body", &body.to_string()], &flags[..]].concat());
            lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
        };
        let mut body = json!({
            "size": 3,
            "query": {"match": {"note": "fox"}},
            "post_filter": {"range": {"n": {"lt": 30}}},
            "sort": [{"n": "desc"}],
            "_source": ["n"],
            "fields": ["g"],
            "highlight": {"fields": {"note": {}}},
            "aggs": {"broken": {"sum": {"field": "note"}}},
        });
        for strategy in STRATEGIES {
            let lines = lines_of(&body, &["--strategy", strategy]);
            assert!(lines.iter().map(|line| &line["_source"]["n"]).eq((0..30).rev()), "{strategy}");
            let last = json!({
                "_index": site.name, "_id": "0", "_source": {"n": 0},
                "fields": {"g": [0]}, "highlight": {"note": ["<em>fox</em>"]},
            });
            assert_eq!(lines[29], last);
        }

        // Shorter notes score higher, but each shard has scores of its own.
        body.as_object_mut().unwrap().remove("sort");
        body["_source"] = false.into();
        let ranked = site.send(
            "POST /~/_search",
            json!({"query": body["query"], "post_filter": body["post_filter"], "size": 3}),
        );
        for strategy in ["pit", "scroll"] {
            let lines = lines_of(&body, &["--strategy", strategy]);
            assert_eq!((lines.len(), &lines[0]["_source"]), (30, &json!({})));
            assert_eq!(lines[0]["_id"], ranked["hits"]["hits"][0]["_id"]);
        }
        tiebreak(&["export", &site.url(), "--body", &body.to_string(), "--source-only"])
            .ends(2, "asks for no _source");
    });
}

#[test]
fn a_snapshot_hides_writes_and_key_ranges_allow_for_them() {
    for strategy in STRATEGIES {
        each_server(|site| {
            fill(site, 2, 200, true);
            let shared = site.share();
            let proxy = on_hits(site, move |number, forward| {
                if number == 3 {
                    let doomed = json!({"query": {"range": {"n": {"gte": 150}}}});
                    shared.send("POST /~/_delete_by_query", doomed);
                    put(
                        &shared,
                        "",
                        (1000..1050).map(|n| named(n, &format!(r#"{{"n":{n}}}"#), true)),
                    );
                }
                forward()
            });
            let flags = ["--strategy", strategy, "--batch-size", "10"];
            let mut found = exported_numbers(&export(&proxy.to(&site.name), &flags));
            let kept = if strategy == "keys" { 150 } else { 200 };
            found.retain(|&n| strategy != "keys" || n < kept);
            assert_each_once(found, kept);
        });
    }
}

#[test]
fn an_interrupted_export_leaves_no_context_and_no_file() {
    each_server(|site| {
        fill(site, 2, 400, false);
        let folder = tempfile::tempdir().unwrap();
        let output = folder.path().join("out.ndjson");
        for (strategy, signal) in [("pit", "INT"), ("scroll", "TERM")] {
            let ((reached, has_reached), (signalled, is_signalled)) =
                (mpsc::channel(), mpsc::channel::<()>());
            let proxy = on_hits(site, move |number, forward| {
                if number >= 4 {
                    let _ = reached.send(());
                    let waited = is_signalled.recv_timeout(Duration::from_secs(600));
                    assert_eq!(waited, Err(RecvTimeoutError::Disconnected));
                }
                forward()
            });
            let (url, path) = (proxy.to(&site.name), output.to_str().unwrap());
            let arguments =
                ["export", &url, "-o", path, "--strategy", strategy, "--batch-size", "1"];
            let mut process = Process::start(&mut command(&arguments));
            has_reached.recv().unwrap();
            assert!(open_contexts(site) > 0);
            process.signal(signal);
            drop(signalled);
            assert_eq!(process.0.wait().unwrap().code(), Some(2));
            assert_eq!((folder.path().read_dir().unwrap().count(), open_contexts(site)), (0, 0));
        }
    });
}

#[test]
fn a_closed_pipe_ends_an_export_quietly_and_leaves_no_context() {
    each_server(|site| {
        create(site, "", 2, "");
        let long = json!({"pad": "x ".repeat(5000)}).to_string();
        put(site, "", (0..50).map(|n| named(n, &long, false)));
        let mut process = command(&["export", &site.url()])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        process.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        assert!(process.wait().unwrap().success());
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn a_report_reads_the_ids_of_an_index_and_shows_no_password() {
    each_server(|site| {
        create(site, "", 2, "");
        put(site, "", ["Aa", "BB", "c"].map(|id| named(id, r#"{"user":7}"#, false)));
        let url = site.url().replace("://", "://me:hunter2@");
        let report = |flags: &[&str]| -> Value {
            let run = tiebreak(&[&["report", &url, "--json", "--hash", "java"], flags].concat())
                .succeeds();
            assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
            serde_json::from_str(&run.stdout).unwrap()
        };
        let by_id = report(&[]);
        assert_eq!([&by_id["distinct_ids"], &by_id["hashers"][0]["collisions"]], [3, 1]);
        assert_eq!(by_id["next_command"], format!("tiebreak backfill '{}'", site.url()));
        assert_eq!(report(&["--id", "user"])["distinct_ids"], 1);

        let short = on_hits(site, |_, forward| {
            crate::walking::edited(forward(), |reply| reply["hits"]["hits"] = json!([]))
        });
        assert_eq!(
            tiebreak(&["report", &short.to(&site.name)]).ends(2, "3 were counted").stdout,
            ""
        );
    });
}

#[test]
fn an_empty_index_with_no_mapping_adds_nothing_and_fails_nothing() {
    each_server(|site| {
        fill(site, 2, 30, true);
        site.send("PUT /~-bare", json!({"settings": {"number_of_shards": 3}}));
        let (bare, both) = (format!("{}-bare", site.url()), format!("{}*", site.url()));
        let strategies = STRATEGIES.map(|strategy| vec!["--strategy", strategy]);
        for flags in strategies.into_iter().chain([vec![]]) {
            for sort in [&[][..], &["--sort", "g"]] {
                let flags = [&flags[..], sort].concat();
                assert_eq!(export(&bare, &flags), "");
                assert_each_once(exported_numbers(&export(&both, &flags)), 30);
            }
        }
        for url in [&bare, &both] {
            tiebreak(&["report", url]).succeeds();
            tiebreak(&["page", url, "--sort", "g"]).succeeds();
        }
        tiebreak(&["audit", &both, "--sort", "n"]).succeeds();
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn a_closed_or_missing_index_is_named_and_never_passed_over() {
    each_server(|site| {
        for suffix in ["-1", "-2"] {
            create(site, suffix, 1, "n:long");
            put(site, suffix, [named(0, r#"{"n":0}"#, false)]);
        }
        site.send("PUT /~-1,~-2/_alias/~_both", "");
        let url = |name: &str| format!("{}/{}", site.server, name.replace('~', &site.name));
        let says = |text: &str| text.replace('~', &site.name);
        tiebreak(&["install", &url("~-*"), "--without-id", "skip"]).succeeds();
        site.send("POST /~-2/_close", "");
        let cases = [
            (
                "~-*",
                r#""~-2" is closed; open it with POST /~-2/_open, or leave it out by naming "~-*,-~-2""#,
            ),
            ("~-2", r#""~-2" is closed"#),
            ("~_both", r#""~-2" is closed"#),
            ("~-1,~-nope", r#"matches "~-nope""#),
        ];
        for command in [&["export"][..], &["backfill"], &["audit", "--sort", "n"], &["page"]] {
            for (name, saying) in cases {
                tiebreak(&[command, &[&url(name)]].concat()).ends(2, &says(saying));
            }
            tiebreak(&[command, &[&url("~-*,-~-2")]].concat()).succeeds();
        }
        tiebreak(&["uninstall", &url("~-*")]).succeeds();
        assert!(site.pipelines().is_empty());
        site.send("POST /~-2/_open", "");
        site.get("/_cluster/health/~-2?wait_for_status=green&timeout=5m");
        assert_eq!(export(&url("~-*"), &[]).lines().count(), 2);
    });
}
