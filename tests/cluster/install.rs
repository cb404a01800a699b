//! The pipeline: its keys, and the writes that it must not harm.

use serde_json::{Value, json};

use crate::{
    backfill::backfill,
    support::{Proxy, Run, Site, each_server, key, key_in, stamped, tiebreak},
};

pub const SKIP: [&str; 2] = ["--without-id", "skip"];

pub fn install(site: &Site, flags: &[&str]) -> Run {
    tiebreak(&[&["install", &site.url()], flags].concat())
}

/// On an index that takes any document.
fn install_on_new_index(site: &Site, flags: &[&str]) {
    site.send("PUT /~", json!({"mappings": {"dynamic": false}}));
    install(site, flags).succeeds();
}

fn stored_key(site: &Site, id: &str) -> Value {
    key_in(&serde_json::from_str(&site.source(id)).unwrap())
}

fn no_key() -> Value {
    json!([null, null])
}

#[test]
fn the_server_computes_the_key_of_every_vector() {
    let lines = include_str!("../data/hash-vectors.ndjson").lines();
    let vectors: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    let documents: Vec<_> =
        vectors.iter().map(|vector| json!({"sku": vector["id"]}).to_string()).collect();
    let assert_keys = |site: &Site| {
        let hits = site.hits();
        assert_eq!(hits.len(), 151);
        for (at, vector) in vectors.iter().enumerate() {
            assert_eq!(
                key_in(&hits[&at.to_string()]["_source"]),
                key_in(vector),
                "{}",
                vector["id"]
            );
        }
    };
    each_server(|site| {
        install_on_new_index(site, &["--id", "sku"]);
        site.fill(documents.iter().map(String::as_str));
        assert_keys(site);
    });
    each_server(|site| {
        site.fill(documents.iter().map(String::as_str));
        backfill(site, &["--id", "sku", "--on-cluster", "--allow-rewrite"]).succeeds();
        assert_keys(site);
    });
}

#[test]
fn ids_are_read_as_the_library_reads_them_and_no_write_fails() {
    let cases = [
        (r#"{"u":{"id":42}}"#, Some("42")),
        (r#"{"u.id":9007199254740993}"#, Some("9007199254740993")),
        (r#"{"u":{"id":-0}}"#, Some("0")),
        (r#"{"u":{"id":{"$oid":"abc"}}}"#, Some("abc")),
        (r#"{"u":{"id":{"$numberLong":"007"}}}"#, Some("007")),
        (r#"{"u":{"id":{"$oid":"abc","x":1}}}"#, None),
        (r#"{"u":{"id":{"$oid":7}}}"#, None),
        (r#"{"u":{"id":1},"u.id":1}"#, None),
        (r#"{"u":{"id":42.0}}"#, None),
        (r#"{"u":{"id":""}}"#, None),
        (r#"{"u":{"id":null}}"#, None),
        (r#"{"u":{"id":true}}"#, None),
        (r#"{"u":{"id":["a"]}}"#, None),
        (r#"{"u":[{"id":"a"}]}"#, None),
        (r#"{"u":"text"}"#, None),
        (r#"{"u":{"id":"\ud800"}}"#, None),
    ];
    each_server(|site| {
        install_on_new_index(site, &["--id", "u.id"]);
        site.fill(cases.map(|(document, _)| document));
        for (at, (document, identity)) in cases.into_iter().enumerate() {
            let stored = site.get(&format!("/~/_source/{at}?_source_includes=tiebreak*"));
            assert_eq!(key_in(&stored), identity.map_or_else(no_key, key), "{document}");
        }
    });
}

#[test]
fn a_huge_integer_fails_no_write_and_backfill_stamps_it() {
    each_server(|site| {
        install_on_new_index(site, &SKIP);
        site.fill([r#"{"huge":18446744073709551615}"#]);
        backfill(site, &[]).succeeds();
        site.assert_stamped(1);
    });
}

#[test]
fn names_are_only_ever_data() {
    each_server(|site| {
        let (id, field) = ("it's \"{{x}}\"']", "k\\'{{y}}");
        install_on_new_index(
            site,
            &[
                "--id",
                id,
                "--id",
                "_id",
                "--field",
                field,
                "--key",
                "single",
                "--without-id",
                "reject",
            ],
        );
        site.fill([json!({id: "é𝄞"}).to_string().as_str()]);
        assert_eq!(site.hits()["0"]["_source"], json!({id: "é𝄞", field: key("6:é𝄞1:0")[0]}));
        assert_eq!(site.bulk(&[r#"{"index":{"_id":"1"}}"#, "{}"]), [500]);
    });
}

#[test]
fn a_write_leaves_the_pipeline_with_its_own_key_or_none() {
    each_server(|site| {
        install_on_new_index(site, &["--id", "sku"]);
        let copy = |document| stamped(document, "a");
        site.fill([r#"{"sku":"a"}"#, &copy(r#"{"sku":"b"}"#), &copy(r#"{"n":1}"#)]);
        assert_eq!(["0", "1", "2"].map(|id| stored_key(site, id)), [key("a"), key("b"), no_key()]);

        // An update that does not show the id leaves the stored key alone.
        site.bulk(&[r#"{"update":{"_id":"0"}}"#, r#"{"doc":{"n":1},"doc_as_upsert":true}"#]);
        assert_eq!(stored_key(site, "0"), key("a"));
    });
    each_server(|site| {
        install_on_new_index(site, &SKIP);
        site.bulk(&[r#"{"index":{}}"#, &stamped(r#"{"n":1}"#, "original")]);
        assert_eq!(site.count(json!({"exists": {"field": "tiebreak"}})), 0);
    });
}

#[test]
fn a_version_1_pipeline_is_upgraded_or_uninstalled() {
    for is_upgraded in [true, false] {
        each_server(|site| {
            site.add_times_100();
            let name = format!("tiebreak-{:016x}", key(&site.name)[0].as_i64().unwrap());
            let pipeline = include_str!("../data/pipeline-version-1.json");
            site.send(&format!("PUT /_ingest/pipeline/{name}"), pipeline);
            let record = json!({"version": 1, "hash": "sha256", "layout": "pair", "field": "tiebreak", "id": ["sku"]});
            let mappings = json!({"_meta": {"tiebreak": record}});
            site.send(
                "PUT /~",
                json!({"settings": {"final_pipeline": name}, "mappings": mappings}),
            );
            let copy = stamped(r#"{"sku":"b","n":2}"#, "a");
            site.fill([r#"{"sku":"a","n":2}"#, &copy, &copy.replace(r#""b""#, r#""c""#)]);
            assert_eq!(stored_key(site, "1"), key("a"), "version 1 keeps a copied key");

            if is_upgraded {
                install(site, &[]).ends(0, "backfill --repair");
                install(site, &[]).ends(0, "nothing to change");
                let current = site.index()["settings"]["index"]["final_pipeline"].take();
                let current = current.as_str().unwrap();
                assert_eq!(
                    site.get(&format!("/_ingest/pipeline/{current}"))[current]["version"],
                    2
                );
                backfill(site, &["--repair"]).ends(0, "repaired 2 keys; 0 left wrong");
            } else {
                tiebreak(&["uninstall", &site.url()]).succeeds();
            }
            assert!(!site.pipelines().contains(&name));
            site.send("PUT /~/_doc/later", copy.replace(r#""b""#, r#""d""#));
            assert_eq!(stored_key(site, "later"), key(if is_upgraded { "d" } else { "a" }));
            // The user's own pipeline has run once on each document.
            assert_eq!(site.count(json!({"term": {"n": 200}})), 4);
        });
    }
}

#[test]
fn each_policy_for_writes_without_an_id_does_what_it_says() {
    let generated = [r#"{"index":{}}"#, r#"{"n":1}"#];
    let upsert = [r#"{"update":{"_id":"0"}}"#, r#"{"doc":{"n":2},"doc_as_upsert":true}"#];
    each_server(|site| {
        site.send("PUT /~", "");
        install(site, &[]).ends(2, "--without-id");
        install(site, &["--id", "sku", "--without-id", "assign"]).ends(2, "not made from _id");
        install(site, &["--id", "sku", "--hash", "xxh3-128"]).ends(2, "sha256 keys only");
        assert_eq!(site.index()["mappings"], json!({}));

        install(site, &["--without-id", "assign"]).succeeds();
        site.fill(["{}"]);
        let copy = site.source("0");
        assert_eq!(site.bulk(&[generated[0], generated[1], generated[0], &copy]), [201, 201]);
        site.assert_stamped(3);

        install(site, &["--without-id", "reject"]).succeeds();
        assert!(site.bulk(&[generated, upsert].concat()).iter().all(|&status| status >= 400));
        site.send("PUT /~/_doc/named", "{}");
        site.assert_stamped(4);

        install(site, &SKIP).succeeds();
        let new_upsert = [r#"{"update":{"_id":"new"}}"#, upsert[1]];
        assert_eq!(site.bulk(&[generated, upsert, new_upsert].concat()), [201, 200, 201]);
        site.send("POST /~/_update/single", upsert[1]);
        assert_eq!(stored_key(site, "0"), key("0"));
        backfill(site, &[]).ends(0, "stamped 2 documents;");
        site.assert_stamped(7);
        assert_eq!(site.pipelines().len(), 1, "a pipeline that is replaced is deleted");
    });
}

#[test]
fn the_users_pipelines_and_meta_outlast_install_and_uninstall() {
    each_server(|site| {
        site.add_times_100();
        let settings = json!({"default_pipeline": "~-times100", "final_pipeline": "~-times100"});
        let mappings = json!({"dynamic": "strict", "_meta": {"owner": "sales"}, "properties": {"n": {"type": "long"}}});
        site.send("PUT /~", json!({"settings": settings, "mappings": mappings}));
        let before = site.index();

        let plan = install(site, &["--without-id", "skip", "--dry-run"]).succeeds().stdout;
        let paths = plan
            .lines()
            .filter(|line| line.starts_with("PUT "))
            .map(|line| line.rsplit_once("/_").unwrap().1);
        assert_eq!(
            paths.map(|path| &path[..6]).collect::<Vec<_>>(),
            ["mappin", "ingest", "settin"]
        );
        assert_eq!((site.index(), site.pipelines().len()), (before.clone(), 1));

        install(site, &SKIP).succeeds();
        install(site, &SKIP).ends(0, "nothing to change");
        site.fill([r#"{"n":2}"#]);
        site.assert_stamped(1);
        assert_eq!(site.count(json!({"term": {"n": 20_000}})), 1);

        tiebreak(&["uninstall", &site.url(), "--dry-run"]).ends(0, "2 requests not sent");
        tiebreak(&["uninstall", &site.url()]).succeeds();
        tiebreak(&["uninstall", &site.url()]).ends(0, "nothing to change");
        site.send("PUT /~/_doc/1", r#"{"n":2}"#);
        assert_eq!(site.source("1"), r#"{"n":20000}"#);
        assert_eq!((&site.index()["settings"], site.pipelines().len()), (&before["settings"], 1));
        assert_eq!(site.index()["mappings"]["_meta"]["owner"], "sales");
    });
}

#[test]
fn a_pipeline_that_another_index_uses_is_not_deleted() {
    each_server(|site| {
        install_on_new_index(site, &SKIP);
        let pipeline = site.index()["settings"]["index"]["final_pipeline"].take();
        site.send("PUT /~-copy", json!({"settings": {"final_pipeline": pipeline}}));
        tiebreak(&["uninstall", &site.url()]).ends(0, "-copy\" uses it");
        site.send("PUT /~-copy/_doc/a", "{}");
        site.fill(["{}"]);
        assert_eq!(stored_key(site, "0"), no_key());
    });
}

#[test]
fn a_write_succeeds_after_every_request_of_install_and_uninstall() {
    each_server(|site| {
        site.send("PUT /~", json!({"mappings": {"dynamic": "strict"}}));
        let writer = site.share();
        let proxy = Proxy::start(move |call| {
            let answer = call.forward(&writer.server);
            if matches!(call.method.as_str(), "PUT" | "DELETE") {
                writer.attempt("POST /~/_doc", "{}");
            }
            answer
        });
        tiebreak(&["install", &proxy.to(&site.name), "--without-id", "assign"]).succeeds();
        tiebreak(&["uninstall", &proxy.to(&site.name)]).succeeds();
        // One for each of the mapping, the pipeline, the setting, and the last two again.
        assert_eq!(site.hits().len(), 5);
        assert_eq!(site.count(json!({"exists": {"field": "tiebreak"}})), 1);
    });
}

#[test]
fn what_any_pipeline_does_is_told_and_backfill_mends_what_an_update_erases() {
    each_server(|site| {
        site.fill(["{}"]);
        install(site, &SKIP).ends(0, "1.10 becomes 1.1");
        site.send("PUT /~/_doc/1", r#"{"price":1.10}"#);
        site.send("PUT /~/_doc/2", "{}");
        assert!(site.source("1").contains(r#""price":1.1"#) && !site.source("1").contains("1.10"));

        // A partial update in a bulk request runs no pipeline.
        let updates = [
            r#"{"update":{"_id":"0"}}"#,
            r#"{"doc":{"n":1}}"#,
            r#"{"update":{"_id":"1"}}"#,
            r#"{"doc":{"n":1}}"#,
            r#"{"update":{"_id":"2"}}"#,
            r#"{"doc":{"tiebreak":null}}"#,
        ];
        assert_eq!(site.bulk(&updates), [200; 3]);
        backfill(site, &[]).ends(0, "stamped 2 documents");
        site.assert_stamped(3);
    });
}

#[test]
fn a_cluster_that_runs_no_pipelines_is_refused() {
    each_server(|site| {
        site.send("PUT /~", "");
        let server = site.server.clone();
        // The server is asked for a role that no node has.
        let proxy = Proxy::start(move |call| {
            let mut call = call.clone();
            call.path = call.path.replace("ingest%3Atrue", "coordinating_only%3Atrue");
            call.forward(&server)
        });
        tiebreak(&["install", &proxy.to(&site.name), "--without-id", "skip"])
            .ends(2, "no node has the ingest role");
        assert_eq!(site.index()["mappings"], json!({}));
    });
}
