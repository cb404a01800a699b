//! What `backfill` changes, and which indices it refuses.

use serde_json::{Value, json};

use crate::support::{Run, Site, each_server, key, key_in, numbered, stamped, tiebreak};

pub const ON_CLUSTER: [&str; 2] = ["--on-cluster", "--allow-rewrite"];

pub fn backfill(site: &Site, flags: &[&str]) -> Run {
    tiebreak(&[&["backfill", &site.url()], flags].concat())
}

/// Asserts that a run leaves the index and its documents as they are.
#[track_caller]
pub fn changes_nothing(site: &Site, run: impl FnOnce() -> Run) -> Run {
    let before = (site.index(), site.hits());
    let run = run();
    assert_eq!((site.index(), site.hits()), before);
    run
}

#[test]
fn no_other_byte_changes() {
    each_server(|site| {
        let properties = json!({"price": {"type": "keyword"}});
        let settings = json!({"number_of_shards": 3});
        site.send(
            "PUT /~",
            json!({"settings": settings, "mappings": {"dynamic": false, "properties": properties}}),
        );
        let odd = r#"{"z":1, "price":1.10,"a":[12345678901234567.89,1e400,-0,18446744073709551615],"s":"\u00e9\/"}"#;
        site.fill([odd].into_iter().chain(numbered(2000).lines()));
        site.send("PUT /~/_doc/routed?routing=r", "{\n  \"pretty\": 1.10}");

        backfill(site, &["--batch-size", "300"])
            .ends(0, "stamped 2,002 documents; 0 left unstamped");
        assert_eq!(site.source("0"), stamped(odd, "0"));
        assert_eq!(site.source("routed?routing=r"), stamped("{   \"pretty\": 1.10}", "routed"));
        assert_eq!(site.count(json!({"term": {"price": "1.10"}})), 1);
        assert_eq!(site.count(json!({"exists": {"field": "tiebreak2"}})), 2002);
        backfill(site, &[]).ends(0, "stamped 0 documents; 0 left unstamped");
    });
}

#[test]
fn a_default_pipeline_does_not_run_again() {
    for flags in [&[][..], &ON_CLUSTER] {
        each_server(|site| {
            site.add_times_100();
            site.send(
                "PUT /~",
                json!({"settings": {"default_pipeline": "~-times100", "number_of_shards": 2}}),
            );
            site.fill([r#"{"n":2}"#; 30]);
            backfill(site, flags).ends(0, "stamped 30 documents");
            assert_eq!(site.count(json!({"term": {"n": 200}})), 30);
            site.assert_stamped(30);
        });
    }
}

#[test]
fn a_final_pipeline_does_not_run_again_and_numbers_keep_their_form() {
    each_server(|site| {
        site.add_times_100();
        site.send("PUT /~", json!({"mappings": {"dynamic": false}}));
        let documents = [
            r#"{"z":1,"n":2,"plain":[1.5,1.0E-7,-0.0,0.001,9999999.5,1.0E7,18446744073709551615]}"#,
            r#"{"n":2,"price":1.10,"a":[{"b.c":[12345678901234567.89,0.00010,10000000.0,0.30000000000000004]}]}"#,
        ];
        site.fill(documents);
        site.send("PUT /~/_settings", json!({"index.final_pipeline": "~-times100"}));
        changes_nothing(site, || backfill(site, &ON_CLUSTER))
            .ends(2, "would run its final pipeline");
        backfill(site, &[]).succeeds();
        for (id, document) in ["0", "1"].into_iter().zip(documents) {
            assert!(
                site.source(id).starts_with(document.trim_end_matches('}')),
                "{}",
                site.source(id)
            );
        }
        site.assert_stamped(2);
    });
}

#[test]
fn a_number_that_cannot_be_kept_is_refused_before_any_write() {
    each_server(|site| {
        site.fill(numbered(20).lines().chain([r#"{"e":1e3}"#]));
        tiebreak(&["install", &site.url(), "--without-id", "skip"]).succeeds();
        changes_nothing(site, || backfill(site, &["--batch-size", "5"])).ends(2, "the number 1e3");
        backfill(site, &["--allow-rewrite"]).succeeds();
        site.assert_stamped(21);
    });
}

#[test]
fn an_index_that_would_be_harmed_or_cannot_be_written_is_refused() {
    each_server(|site| {
        let cases = [
            (json!({"excludes": ["secret"]}), json!({}), "_source.excludes"),
            (json!({"includes": ["n", "tiebreak*"]}), json!({}), "_source.includes"),
            (json!({"enabled": false}), json!({}), "_source disabled"),
            (json!({}), json!({"index.blocks.write": true}), "index.blocks.write"),
        ];
        for (source, settings, reason) in cases {
            site.send("PUT /~", json!({"mappings": {"_source": source}}));
            site.fill([r#"{"n":1,"secret":"kept"}"#]);
            if settings != json!({}) {
                site.send("PUT /~/_settings", settings);
            }
            for flags in [&[][..], &["--dry-run"], &ON_CLUSTER] {
                changes_nothing(site, || backfill(site, flags)).ends(2, reason);
            }
            assert_eq!(site.count(json!({"match": {"secret": "kept"}})), 1);
            site.send("DELETE /~", "");
        }
        backfill(site, &[]).ends(2, "no index, alias or data stream matches");
    });
}

#[test]
fn external_versions_are_not_used_up_unasked() {
    each_server(|site| {
        site.send("PUT /~/_doc/a?version=10&version_type=external", "{}");
        changes_nothing(site, || backfill(site, &[])).ends(2, "--allow-version-bump");
        site.send("PUT /~/_doc/a?version=11&version_type=external", "{}");
        backfill(site, &["--allow-version-bump"]).succeeds();
        site.assert_stamped(1);
    });
}

#[test]
fn a_field_of_the_users_own_is_not_overwritten() {
    each_server(|site| {
        site.fill([r#"{"tiebreak":1}"#, "{}"]);
        changes_nothing(site, || backfill(site, &[])).ends(2, "was stamped another way");
    });
    for flags in [&[][..], &ON_CLUSTER] {
        each_server(|site| {
            // No search can see these values, because they are not indexed.
            site.send("PUT /~", json!({"mappings": {"dynamic": false}}));
            let theirs = [r#"{"tiebreak":"penalties"}"#, r#"{"tiebreak2":7}"#];
            let ours = [&stamped(r#"{"n":1}"#, "2"), r#"{"tiebreak":null,"tiebreak2":5}"#];
            site.fill(theirs.into_iter().chain(ours));
            backfill(site, flags)
                .ends(1, r#"cannot stamp "0""#)
                .ends(1, "stamped 2 documents; 2 left unstamped");
            assert_eq!([site.source("0"), site.source("1")], theirs);
            assert_eq!(key_in(&site.hits()["3"]["_source"]), key("3"));
        });
    }
}

#[test]
fn documents_without_the_id_field_or_with_a_repeated_one_are_findings() {
    for mode in [&[][..], &ON_CLUSTER] {
        each_server(|site| {
            site.send("PUT /~", json!({"mappings": {"dynamic": false}}));
            site.fill([
                r#"{"u":{"id":7}}"#,
                r#"{"u.id":"b"}"#,
                r#"{"u":{"id":1.5}}"#,
                r#"{"u":{"id":"b"}}"#,
            ]);
            let run = backfill(site, &[&["--id", "u.id", "--json"], mode].concat())
                .ends(1, r#"cannot stamp "2""#);
            let report: Value = serde_json::from_str(&run.stdout).unwrap();
            assert_eq!([&report["stamped"], &report["unstamped"], &report["repeated"]], [3, 1, 2]);
            assert_eq!(key_in(&site.hits()["0"]["_source"]), key("7"));

            site.send("DELETE /~/_doc/2", "");
            backfill(site, mode).ends(1, "2 documents share their key");
            site.send("DELETE /~/_doc/3", "");
            backfill(site, mode).succeeds();
        });
    }
}

#[test]
fn a_dry_run_prints_the_plan() {
    each_server(|site| {
        site.fill(numbered(12).lines());
        let plan = changes_nothing(site, || backfill(site, &["--dry-run"])).succeeds().stdout;
        for part in [
            "12 documents to stamp",
            "changing no other byte",
            &format!("PUT /{}/_mapping", site.name),
        ] {
            assert!(plan.contains(part), "{plan}");
        }
    });
}

#[test]
fn on_the_cluster_needs_consent_and_passes_huge_integers() {
    each_server(|site| {
        site.send(
            "PUT /~",
            json!({"settings": {"number_of_shards": 2}, "mappings": {"dynamic": false}}),
        );
        site.fill(numbered(500).lines().chain([r#"{"huge":18446744073709551615}"#]));
        changes_nothing(site, || backfill(site, &["--on-cluster"])).ends(2, "--allow-rewrite");
        changes_nothing(site, || {
            backfill(site, &["--on-cluster", "--allow-rewrite", "--hash", "xxh3-128"])
        })
        .ends(2, "sha256 keys only");
        backfill(site, &ON_CLUSTER).ends(0, "stamped 501 documents; 0 left unstamped");
        site.assert_stamped(501);
    });
}

#[test]
fn one_id_in_two_shards_is_a_finding() {
    each_server(|site| {
        site.send("PUT /~", json!({"settings": {"number_of_shards": 2}}));
        for routing in 0..8 {
            site.send(&format!("PUT /~/_doc/a?routing={routing}"), "{}");
        }
        backfill(site, &[]).ends(1, "2 documents share their key").ends(1, "0 left unstamped");
    });
}

#[test]
fn old_32_bit_keys_are_completed_and_a_pair_can_follow_them() {
    each_server(|site| {
        site.send("PUT /~", json!({"mappings": {"properties": {"h": {"type": "integer"}}}}));
        site.send("PUT /~/_doc/Aa", r#"{"h":2112}"#);
        site.send("PUT /~/_doc/BB", r#"{"n":1}"#);
        backfill(site, &["--hash", "java", "--key", "single", "--field", "h"])
            .ends(1, "2 documents share their key")
            .ends(1, "--key pair and a new --field");
        assert_eq!(site.source("BB"), r#"{"n":1,"h":2112}"#);

        let pair = ["--hash", "sha256", "--key", "pair", "--field", "tiebreak"];
        changes_nothing(site, || backfill(site, &pair[..4])).ends(2, "its keys are made with");
        backfill(site, &pair).succeeds();
        assert_eq!(site.source("Aa"), stamped(r#"{"h":2112}"#, "Aa"));
        site.send("PUT /~/_doc/later", "{}");
        backfill(site, &[]).ends(0, "stamped 1 document;");
        site.assert_stamped(3);
    });
}

#[test]
fn an_id_field_that_no_document_has_is_refused_before_any_write() {
    each_server(|site| {
        site.fill(numbered(5).lines());
        let url = site.url();
        for command in [&["backfill"][..], &["backfill", "--dry-run"], &["install"]] {
            for field in ["nope", "id.keyword"] {
                let arguments = [command, &[&url, "--id", "id", "--id", field]].concat();
                changes_nothing(site, || tiebreak(&arguments))
                    .ends(2, &format!(r#"the id field "{field}"; the fields are "id", "n""#));
            }
        }
    });
    each_server(|site| {
        site.send("PUT /~", json!({"mappings": {"dynamic": false}}));
        site.fill(numbered(300).lines().chain([r#"{"rare":1}"#]));
        backfill(site, &["--id", "rare"]).ends(1, "stamped 1 document;");
    });
}

#[test]
fn a_scheme_gives_way_while_no_key_and_no_pipeline_has_it() {
    each_server(|site| {
        site.send("PUT /~", "");
        tiebreak(&["install", &site.url(), "--id", "idd"]).succeeds();
        site.fill(numbered(5).lines());
        changes_nothing(site, || backfill(site, &["--id", "id"])).ends(2, "run tiebreak uninstall");
        tiebreak(&["uninstall", &site.url()]).succeeds();
        backfill(site, &["--id", "id"]).succeeds();
        site.assert_stamped(5);
        assert_eq!(site.index()["mappings"]["_meta"]["tiebreak"]["id"], json!(["id"]));
    });
}

#[test]
fn a_pair_in_new_fields_can_follow_one_whose_id_repeats() {
    each_server(|site| {
        site.fill([r#"{"id":"a","status":"paid"}"#, r#"{"id":"b","status":"paid"}"#]);
        backfill(site, &["--id", "status"]).ends(1, "and a new --field");
        for field in ["tiebreak", "tiebreak2"] {
            changes_nothing(site, || backfill(site, &["--id", "id", "--field", field]))
                .ends(2, "with a new --field");
        }
        backfill(site, &["--id", "id", "--field", "k"]).ends(0, "stamped 2 documents");
        let source = &site.hits()["0"]["_source"];
        assert_eq!([key_in(source), json!([source["k"], source["k2"]])], [key("paid"), key("a")]);
        tiebreak(&["audit", &site.url(), "--sort", "k,k2"]).succeeds();
    });
}
