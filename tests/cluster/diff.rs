//! `diff` with an index as a side, and the repairs that it writes.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use serde_json::{Value, json};

use crate::support::{Answer, Proxy, Run, Site, command, each_server, load, numbered, tiebreak};

/// Gives `[same, missing, extra, different]`, and the whole report.
#[track_caller]
pub fn diff(a: &str, b: &str, flags: &[&str]) -> (Value, Value) {
    let run = tiebreak(&[&["diff", a, b, "--json"], flags].concat());
    let report: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:#?}"));
    assert_eq!(run.code, Some(i32::from(report["agree"] != true)), "{run:#?}");
    (json!(["same", "missing", "extra", "different"].map(|name| &report[name])), report)
}

/// Loads the actions that `diff` writes into B, and gives the report's `repairs`.
#[track_caller]
pub fn repair(a: &str, b: &str, flags: &[&str]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("repair.ndjson");
    let (_, mut report) = diff(a, b, &[&["-o", path.to_str().unwrap()], flags].concat());
    load(b, &fs::read_to_string(&path).unwrap(), &[]).succeeds();
    report["repairs"].take()
}

fn file(name: &str, content: &str) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    (folder, path.to_str().unwrap().to_owned())
}

fn with_shards(site: &Site, name: &str, shards: u32) -> String {
    site.send(&format!("PUT /~{name}"), json!({"settings": {"number_of_shards": shards}}));
    site.url() + name
}

#[test]
fn a_repaired_index_agrees_and_diff_itself_writes_nothing() {
    each_server(|site| {
        let (a, b) = (with_shards(site, "-a", 3), site.url());
        load(&a, &numbered(50), &[]).succeeds();
        load(&b, &numbered(50), &["--field", "key"]).succeeds();
        assert_eq!(diff(&a, &b, &[]).0, json!([50, [], [], []]));
        site.bulk(&[
            r#"{"delete":{"_id":"7"}}"#,
            r#"{"update":{"_id":"8"}}"#,
            r#"{"doc":{"n":0}}"#,
        ]);
        site.bulk(&[r#"{"index":{"_id":"x"}}"#, r#"{"id":"x"}"#]);

        let server = site.server.clone();
        let proxy = Proxy::start(move |call| call.forward(&server));
        assert_eq!(diff(&a, &proxy.to(&site.name), &[]).0, json!([48, ["7"], ["x"], ["8"]]));
        for call in proxy.calls() {
            let reads =
                ["_search", "_count", "_refresh"].iter().any(|word| call.path.contains(word));
            assert!(call.method == "GET" || reads, "{call:?}");
        }
        let low = ["--query", r#"{"range":{"n":{"lt":8}}}"#];
        assert_eq!(diff(&a, &b, &low).0, json!([7, ["7"], ["8"], []]));

        assert_eq!(repair(&a, &b, &[])["need_deletes"], 1);
        assert_eq!(diff(&a, &b, &[]).0, json!([50, [], ["x"], []]));
        assert_eq!(repair(&a, &b, &["--delete"])["deletes"], 1);
        assert_eq!(diff(&a, &b, &[]).0, json!([50, [], [], []]));
        assert_eq!(site.count(json!({"exists": {"field": "key2"}})), 50);
    });
}

#[test]
fn a_file_agrees_with_the_index_that_was_loaded_from_it() {
    let inputs = [
        ("t.csv", "sku,id,ok,price,note\n007,x,TRUE,1.10,\nb,x,false,2,hi\n"),
        (
            "m.json",
            r#"{"sku":"007","at":{"$date":5}} {"sku":"b","n":{"$numberLong":"9007199254740993"}}"#,
        ),
    ];
    each_server(|site| {
        for (name, content) in inputs {
            let ((_folder, path), url) = (file(name, content), site.url() + name);
            tiebreak(&["load", &path, "--to", &url, "--id", "sku"]).succeeds();
            assert_eq!(diff(&path, &url, &[]).0, json!([2, [], [], []]), "{name}");
            site.send(&format!("DELETE /~{name}/_doc/007"), "");
            assert_eq!(diff(&url, &path, &["--ids"]).0, json!([1, [], ["007"], []]));
            repair(&path, &url, &[]);
            assert_eq!(diff(&url, &path, &[]).0, json!([2, [], [], []]), "{name}");
        }
        let ((_folder, lines), logs) = (file("log", "{}\n{}\n"), site.url() + "logs");
        tiebreak(&["load", &lines, "--to", &logs, "--make-ids", "log"]).succeeds();
        assert_eq!(diff(&lines, &logs, &["--make-ids", "log"]).0, json!([2, [], [], []]));
        let (_folder, list) = file("list", "007\nc\n");
        let found = diff(&list, &(site.url() + "t.csv"), &["--ids", "--format", "ids"]).0;
        assert_eq!(found, json!([1, ["c"], ["b"], []]));

        let (folder, bad) = file("bad.ndjson", "{\"sku\":\"007\"}\n{\"sku\":\"b\"\n");
        let [rejects, out] =
            ["rejects", "out"].map(|name| folder.path().join(name).display().to_string());
        let url = site.url() + "t.csv";
        assert_eq!(diff(&bad, &url, &["--ids", "--rejects", &rejects]).1["rejected"], 1);
        tiebreak(&["diff", &bad, &url, "--rejects", &rejects, "-o", &out, "--delete"])
            .ends(2, "would be deleted");
    });
}

#[test]
fn ids_that_the_server_made_are_matched_by_a_field() {
    each_server(|site| {
        site.bulk(&[
            r#"{"index":{}}"#,
            r#"{"id":"0","n":0}"#,
            r#"{"index":{}}"#,
            r#"{"id":"1","n":5}"#,
        ]);
        site.bulk(&[r#"{"index":{}}"#, r#"{"id":"0","n":9}"#]);
        let (_folder, path) = file("a.ndjson", &numbered(3));
        let (counts, report) = diff(&path, &site.url(), &["--id", "id"]);
        assert_eq!((counts, &report["repeated"]), (json!([1, ["2"], ["0"], ["1"]]), &json!(["0"])));
        let actions = format!("{path}.fix");
        diff(&path, &site.url(), &["--id", "id", "-o", &actions, "--delete"]);
        tiebreak(&["load", &actions, "--to", &site.url(), "--id", "id"]).succeeds();
        assert_eq!(diff(&path, &site.url(), &["--id", "id"]).0, json!([3, [], [], []]));
    });
}

#[test]
fn routings_and_indices_tell_copies_of_an_id_apart() {
    each_server(|site| {
        let (a, b) = (with_shards(site, "-a", 8), with_shards(site, "-b", 8));
        let put = |place: &str, n: u8| site.send(&format!("PUT /~-{place}"), json!({"n": n}));
        for (place, n) in [
            ("a/_doc/twice?routing=x", 1),
            ("b/_doc/twice?routing=x", 1),
            ("b/_doc/twice?routing=y", 2),
            ("a/_doc/lost?routing=x", 3),
            ("b/_doc/lost", 3),
            ("a/_doc/gained", 4),
            ("b/_doc/gained?routing=x", 4),
        ] {
            assert_eq!(put(place, n)["result"], "created");
        }
        let (counts, report) = diff(&a, &b, &[]);
        assert_eq!(counts, json!([1, [], ["twice"], ["gained", "lost"]]));
        assert_eq!(report["examples"][1]["field"], "_routing");
        assert_eq!(diff(&a, &b, &["--ignore", "_routing"]).0, json!([3, [], ["twice"], []]));
        repair(&a, &b, &["--delete"]);
        assert_eq!(diff(&a, &b, &[]).0, json!([3, [], [], []]));

        put("b2/_doc/gained", 5);
        let (_folder, actions) = file("fix", "");
        let (counts, report) = diff(&a, &format!("{b}*"), &["-o", &actions, "--delete"]);
        assert_eq!(
            (counts, &report["repeated"]),
            (json!([3, [], ["gained"], []]), &json!(["gained"]))
        );
        assert_eq!(
            (&report["repairs"]["ambiguous"], fs::read(&actions).unwrap().len()),
            (&json!(1), 0)
        );
    });
}

#[test]
fn a_difference_that_is_gone_at_the_second_look_is_not_reported() {
    each_server(|site| {
        site.send("PUT /~", json!({"settings": {"refresh_interval": -1, "max_result_window": 2}}));
        site.fill([r#"{"id":"0","n":0}"#, r#"{"id":"1","n":9}"#, r#"{"id":"2","n":9}"#]);
        site.bulk(&[r#"{"index":{"_id":"x"}}"#, "{}"]);
        let (live, has_written) = (site.share(), AtomicBool::new(false));
        let proxy = Proxy::start(move |call| {
            if call.path.contains("_refresh") && has_written.swap(true, Relaxed) {
                live.bulk(&[
                    r#"{"index":{"_id":"1"}}"#,
                    r#"{"id":"1","n":1}"#,
                    r#"{"delete":{"_id":"x"}}"#,
                ]);
                live.bulk(&[r#"{"index":{"_id":"3"}}"#, r#"{"id":"3","n":3}"#]);
            }
            call.forward(&live.server)
        });
        let (_folder, path) = file("a.ndjson", &numbered(5));
        let (counts, report) = diff(&path, &proxy.to(&site.name), &[]);
        assert_eq!((counts, &report["settled"]), (json!([3, ["4"], [], ["2"]]), &json!(3)));
    });
}

#[test]
fn a_side_that_cannot_be_read_whole_is_an_error_and_no_difference() {
    each_server(|site| {
        load(&site.url(), &numbered(30), &[]).succeeds();
        let (_folder, path) = file("a.ndjson", &numbered(29));
        let actions = format!("{path}.fix");
        let faults: [fn(&mut Value, bool); 3] = [
            |reply, _| _ = reply["hits"]["hits"].as_array_mut().unwrap().pop(),
            |reply, is_lookup| reply["timed_out"] = is_lookup.into(),
            |reply, is_lookup| reply["_shards"]["failed"] = u8::from(is_lookup).into(),
        ];
        for fault in faults {
            let server = site.server.clone();
            let proxy = Proxy::start(move |call| {
                let answer = call.forward(&server);
                if !call.text().contains("\"sort\"") {
                    return answer;
                }
                let mut reply = answer.json();
                fault(&mut reply, call.text().contains("\"ids\""));
                Answer::ok(reply)
            });
            tiebreak(&["diff", &path, &proxy.to(&site.name), "--retries", "0", "-o", &actions])
                .ends(2, "cannot read B");
            assert!(!fs::exists(&actions).unwrap());
        }
        tiebreak(&["diff", &path, &format!("{}-typo", site.url())]).ends(2, "no index");
    });
}

#[test]
fn each_server_gets_only_its_own_credentials() {
    each_server(|site| {
        site.fill(["{}"]);
        let sent = |flags: &[&str], variables: &[(&str, &str)]| {
            let proxies = [(); 2].map(|()| {
                let server = site.server.clone();
                Proxy::start(move |call| call.forward(&server))
            });
            let [a, b] = proxies.each_ref().map(|proxy| proxy.to(&site.name));
            let mut diff = command(&[&["diff", &a, &b], flags].concat());
            diff.envs(variables.iter().copied());
            Run::of(diff, "").succeeds();
            proxies.map(|proxy| {
                let calls = proxy.calls().into_iter();
                let mut headers: Vec<_> =
                    calls.map(|mut call| call.headers.remove("authorization")).collect();
                headers.dedup();
                headers.into_iter().map(Option::unwrap_or_default).collect::<Vec<_>>().join(",")
            })
        };
        assert_eq!(
            sent(&["--token", "one", "--b-api-key", "two"], &[]),
            ["Bearer one", "ApiKey two"]
        );
        assert_eq!(sent(&[], &[("TIEBREAK_TOKEN", "one")]), ["Bearer one", ""]);
        assert_eq!(sent(&[], &[("TIEBREAK_B_TOKEN", "two")]), ["", "Bearer two"]);
        let passwords = [("TIEBREAK_PASSWORD", "1"), ("TIEBREAK_B_PASSWORD", "2")];
        assert_eq!(
            sent(&["--user", "a", "--b-user", "b"], &passwords),
            ["Basic YTox", "Basic Yjoy"]
        );
    });
}
