//! `load INDEX --to INDEX`, and the same through a file.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{
    Answer, Proxy, Run, Site, command, each_server, key, key_in, load, numbered, provided, tiebreak,
};

fn copy(from: &str, to: &str, flags: &[&str]) -> Run {
    tiebreak(&[&["load", from, "--to", to], flags].concat())
}

/// An index with all that a copy must keep, and some settings that it must not.
fn fill_rich(site: &Site) {
    site.add_times_100();
    site.send(
        "PUT /~",
        json!({
            "settings": {
                "number_of_shards": 3, "default_pipeline": "~-times100",
                "analysis": {"analyzer": {"plain": {"tokenizer": "whitespace", "filter": ["lowercase"]}}},
            },
            "mappings": {
                "dynamic": "strict", "_meta": {"owner": "us"},
                "properties": {
                    "n": {"type": "double"}, "t": {"type": "text", "analyzer": "plain"},
                    "o": {"type": "object", "enabled": false},
                },
            },
        }),
    );
    site.send("PUT /~/_doc/a?routing=r&pipeline=_none", r#"{"n":1.10,"o":{"$date":5}}"#);
    site.send("PUT /~/_doc/b?version=9007199254740993&version_type=external", r#"{"n":2}"#);
    site.send("PUT /~/_settings", json!({"blocks.write": true}));
}

#[track_caller]
fn assert_rich(copy: &Site) {
    copy.assert_stamped(2);
    let (hits, index) = (copy.hits(), copy.index());
    assert_eq!((&hits["a"]["_routing"], &hits["a"]["_version"]), (&json!("r"), &json!(1)));
    assert_eq!(hits["b"]["_version"], 9_007_199_254_740_993_u64);
    assert_eq!(hits["b"]["_source"]["n"], 200);
    let stored = copy.attempt("GET /~/_source/a?routing=r", "").1;
    assert!(stored.starts_with(r#"{"n":1.10,"o":{"$date":5},"tiebreak":"#), "{stored}");
    assert_eq!(index["mappings"]["properties"]["t"]["analyzer"], "plain");
    assert_eq!(index["mappings"]["_meta"]["owner"], "us");
    assert_eq!(index["settings"]["index"]["number_of_shards"], "3");
}

#[test]
fn a_copy_between_clusters_keeps_all_that_is_portable_and_can_be_run_again() {
    let servers = provided("TIEBREAK_TEST_URLS").unwrap_or_default();
    each_server(|site| {
        fill_rich(site);
        let other = servers.split_whitespace().find(|other| !other.starts_with(&site.server));
        let target = Site::on(other.unwrap_or(&site.server));
        copy(&site.url(), &target.url(), &["--dry-run"]).ends(0, "would be created");
        assert!(!target.exists());
        copy(&site.url(), &target.url(), &[])
            .ends(0, "index.blocks.write, index.default_pipeline")
            .ends(0, "has the source's 2 ids");
        assert_rich(&target);
        let again =
            copy(&site.url(), &target.url(), &["--json", "--verify", "documents"]).succeeds();
        let verified = &serde_json::from_str::<Value>(&again.stdout).unwrap()["verified"];
        assert_eq!((&verified["same"], &verified["by_documents"]), (&json!(2), &json!(true)));
        assert_rich(&target);

        target.send("PUT /~/_doc/b", r#"{"n":3}"#);
        copy(&site.url(), &target.url(), &[]).ends(1, "version_conflict");
        copy(&site.url(), &target.url(), &["--no-versions"]).succeeds();
    });
}

#[test]
fn a_file_and_its_mappings_restore_the_same() {
    each_server(|site| {
        fill_rich(site);
        let (folder, target) = (TempDir::new().unwrap(), Site::on(&site.server));
        let run = |arguments: &[&str]| {
            let mut command =
                command(&[arguments, &["--versions", "--mappings", "m.json"]].concat());
            command.current_dir(&folder);
            Run::of(command, "").succeeds()
        };
        run(&["export", &site.url(), "-o", "dump.gz", "--resume"]);
        for _ in 0..2 {
            run(&["load", "dump.gz", "--to", &target.url()]);
            assert_rich(&target);
        }
        load(&target.url(), "{\"id\":1}", &["--versions"]).ends(2, "no _version to keep");
    });
}

#[test]
fn several_indices_go_back_by_their_names_or_into_one() {
    each_server(|site| {
        let url = |end: &str| format!("{}-{end}", site.url());
        load(&url("in-a"), r#"{"sku":"s","n":1}"#, &["--id", "sku", "--field", "k"]).succeeds();
        load(&url("in-b"), r#"{"id":"t","m":true}"#, &[]).succeeds();
        load(&url("in-c"), r#"{"id":"gone"}"#, &["--map", "n:ip"]).succeeds();
        site.send("DELETE /~-in-c/_doc/gone?refresh=true", "");
        let contents = |pattern: &str| {
            let hits = site.get(&format!("/~-{pattern}/_search"))["hits"]["hits"].take();
            let hits = hits.as_array().unwrap().iter();
            let by_id = hits.map(|hit| (hit["_id"].to_string(), hit["_source"].clone()));
            let mappings = site.get(&format!("/~-{pattern}/_mapping"));
            let mappings: Vec<_> = mappings.as_object().unwrap().values().cloned().collect();
            (by_id.collect::<BTreeMap<_, _>>(), mappings)
        };
        let before = contents("in-*");

        copy(&url("in-*"), &url("to-{index}"), &[]).succeeds();
        assert_eq!(contents("to-*"), before);
        copy(&url("in-*"), &url("all"), &[]).ends(2, "map \"n\" in different ways");

        let folder = TempDir::new().unwrap();
        let mappings = folder.path().join("m.json");
        let flags = ["--mappings", mappings.to_str().unwrap()];
        let dump = tiebreak(&[&["export", &url("in-*")], &flags[..]].concat()).succeeds().stdout;
        site.send("DELETE /~-in-*", "");
        let same_names = format!("{}/{{index}}", site.server);
        load(&same_names, &(dump + "{\"_id\":\"u\",\"_source\":{}}\n"), &flags)
            .ends(1, "no _index");
        assert_eq!(contents("in-*"), before);

        copy(&format!("{},{}-in-c", url("in-b"), site.name), &url("all"), &[]).succeeds();
        let all = &contents("all").1[0]["mappings"]["properties"];
        assert_eq!((&all["n"]["type"], &all["m"]["type"]), (&json!("ip"), &json!("boolean")));
    });
}

#[test]
fn a_copy_onto_itself_and_one_of_partly_stored_documents_are_refused() {
    each_server(|site| {
        site.send("PUT /~", json!({"aliases": {"~-alias": {}}}));
        site.fill(["{}"]);
        let (url, server) = (site.url(), site.server.clone());
        let proxy = Proxy::start(move |call| call.forward(&server));
        let pairs = [
            (url.clone(), format!("{url}-alias")),
            (url.clone(), proxy.to(&site.name)),
            (format!("{url}*"), proxy.to(&format!("{}-new", site.name))),
            (url.clone(), proxy.to("{index}")),
        ];
        for (from, to) in pairs {
            copy(&from, &to, &[]).ends(2, "it is part of the source");
        }
        assert_eq!(site.hits()["0"]["_source"], json!({}));

        site.send("PUT /~-part", json!({"mappings": {"_source": {"excludes": ["secret"]}}}));
        copy(&format!("{url}-part"), &format!("{url}-new"), &[]).ends(2, "_source.excludes");
        assert_eq!(site.attempt("GET /~-new", "").0, 404);
    });
}

#[test]
fn a_failing_source_a_lost_document_and_a_late_update_are_no_finished_copy() {
    each_server(|site| {
        load(&site.url(), &numbered(300), &[]).succeeds();
        let (target, server) = (Site::on(&site.server), site.server.clone());
        let pages = AtomicUsize::new(0);
        let failing = Proxy::start(move |call| {
            let is_page = call.text().contains(r#""version":true"#);
            if is_page && pages.fetch_add(1, Relaxed) >= 2 {
                return Answer::CutOff;
            }
            call.forward(&server)
        });
        let run = copy(&failing.to(&site.name), &target.url(), &["--retries", "0"]);
        assert!(!run.ends(2, "the copy is not complete").stderr.contains("verified"));

        let shared = target.share();
        let losing = Proxy::on_bulk(&site.server, move |_, call, forward| {
            let answer = forward(call);
            shared.attempt("DELETE /~/_doc/7", "");
            answer
        });
        copy(&site.url(), &losing.to(&target.name), &[]).ends(1, "missing: \"7\"");

        let (shared, is_first) = (site.share(), AtomicBool::new(true));
        let updating = Proxy::on_bulk(&site.server, move |_, call, forward| {
            if !is_first.swap(false, Relaxed) {
                return forward(call);
            }
            shared.send("POST /~/_update/8", json!({"doc": {"n": -1}}));
            forward(call);
            Answer::HangUp
        });
        let target = Site::on(&site.server);
        copy(&site.url(), &updating.to(&target.name), &[]).ends(1, "different: \"8\", in \"n\"");
        copy(&site.url(), &target.url(), &[]).ends(0, "has the source's 300 ids");
        assert_eq!(key_in(&target.hits()["8"]["_source"]), key("8"));
    });
}

#[test]
fn each_side_gets_its_own_credentials_only() {
    each_server(|site| {
        site.fill(["{}"]);
        let [from, to] = [(); 2].map(|()| {
            let server = site.server.clone();
            Proxy::start(move |call| call.forward(&server))
        });
        let tokens = |proxy: &Proxy| {
            let calls = proxy.calls().into_iter();
            let mut tokens: Vec<_> =
                calls.map(|mut call| call.headers.remove("authorization")).collect();
            tokens.dedup();
            tokens
        };
        let (source, target) = (from.to(&site.name), to.to(&format!("{}-copy", site.name)));
        copy(&source, &target, &["--token", "to"]).succeeds();
        copy(&source, &target, &["--from-token", "from"]).succeeds();
        assert_eq!(tokens(&from), [None, Some("Bearer from".into())]);
        assert_eq!(tokens(&to), [Some("Bearer to".into()), None]);
    });
}
