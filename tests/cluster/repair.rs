//! `backfill --repair`: finding every wrong key, and overwriting nothing else.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::{
    backfill::{backfill, changes_nothing},
    install::install,
    support::{Answer, Proxy, Site, each_server, key, key_in, stamped, tiebreak},
};

/// Documents with the keys of their `_id`s, except that every `nth` has the key of another.
fn fill_with_copies(site: &Site, count: usize, nth: usize) {
    let documents: Vec<_> = (0..count)
        .map(|id| {
            let owner = if id % nth == 1 { id - 1 } else { id };
            stamped(r#"{"price":1.10}"#, &owner.to_string())
        })
        .collect();
    site.fill(documents.iter().map(String::as_str));
}

#[test]
fn every_key_is_checked_and_only_the_wrong_ones_are_written() {
    each_server(|site| {
        site.send("PUT /~", json!({"settings": {"number_of_shards": 2}}));
        fill_with_copies(site, 1000, 500);
        let right = key("second-half");
        site.send("PUT /~/_doc/second-half", json!({"tiebreak": right[0], "tiebreak2": 7}));
        site.send("PUT /~/_doc/half-and-wrong", json!({"tiebreak": 7}));
        site.send("PUT /~/_doc/unstamped", "{}");

        let counted =
            changes_nothing(site, || backfill(site, &["--repair", "--dry-run", "--json"]))
                .ends(1, "");
        let counts: Value = serde_json::from_str(&counted.stdout).unwrap();
        assert_eq!([&counts["unstamped"], &counts["wrong_keys"]], [2, 4]);
        assert_eq!(counts["indices"][0]["index"], site.name);

        backfill(site, &["--repair", "--batch-size", "300"])
            .ends(0, "repaired 4 keys; 0 left wrong")
            .ends(0, "stamped 1 document; 0 left unstamped");
        site.assert_stamped(1003);
        assert_eq!(site.source("501"), stamped(r#"{"price":1.10}"#, "501"));
        assert_eq!(site.hits().values().filter(|hit| hit["_version"] == 2).count(), 5);
        let plan = backfill(site, &["--repair", "--dry-run"]).succeeds().stdout;
        assert!(plan.contains("0 wrong keys to repair"), "{plan}");
    });
}

#[test]
fn more_wrong_keys_than_a_search_can_name_are_repaired() {
    each_server(|site| {
        site.send("PUT /~", json!({"settings": {"max_result_window": 20}}));
        fill_with_copies(site, 100, 2);
        backfill(site, &["--repair"]).ends(0, "repaired 50 keys; 0 left wrong");
        site.send("PUT /~/_settings", json!({"max_result_window": null}));
        site.assert_stamped(100);
    });
}

#[test]
fn keys_that_the_pipeline_gave_to_upserts_are_repaired() {
    each_server(|site| {
        site.send("PUT /~", "");
        install(site, &["--without-id", "assign"]).succeeds();
        site.bulk(&[r#"{"update":{"_id":"a"}}"#, r#"{"doc":{"n":1},"doc_as_upsert":true}"#]);
        backfill(site, &[]).ends(2, "--repair");
        install(site, &["--without-id", "skip"]).succeeds();
        backfill(site, &["--repair"]).ends(0, "repaired 1 key;");
        site.assert_stamped(1);
    });
}

#[test]
fn an_edited_id_gets_its_key_and_a_lost_id_is_a_finding() {
    each_server(|site| {
        site.fill([r#"{"u":{"id":"a"}}"#, r#"{"u.id":"b"}"#, r#"{"u":{"id":"c"}}"#]);
        backfill(site, &["--id", "u.id"]).succeeds();
        site.send("POST /~/_update/0", json!({"doc": {"u": {"id": "edited"}}}));
        // One stale key does not make the index look as if it were stamped another way.
        backfill(site, &[]).succeeds();
        site.send("POST /~/_update/2", json!({"doc": {"u": {"id": null}}}));
        backfill(site, &["--repair"])
            .ends(1, r#"cannot stamp "2""#)
            .ends(1, "repaired 1 key; 1 left wrong");
        assert_eq!(key_in(&site.hits()["0"]["_source"]), key("edited"));
    });
}

#[test]
fn a_field_of_the_users_own_is_not_repaired() {
    each_server(|site| {
        site.fill([r#"{"tiebreak":1}"#, r#"{"tiebreak":2}"#]);
        changes_nothing(site, || backfill(site, &["--repair"])).ends(2, "was stamped another way");
    });
}

#[test]
fn a_check_that_loses_a_page_starts_again() {
    each_server(|site| {
        fill_with_copies(site, 60, 2);
        let (server, has_lost) = (site.server.clone(), AtomicBool::new(false));
        let proxy = Proxy::start(move |call| {
            let answer = call.forward(&server);
            let is_scroll = call.method == "POST" && call.path == "/_search/scroll";
            if is_scroll && !has_lost.swap(true, Ordering::Relaxed) {
                Answer::HangUp
            } else {
                answer
            }
        });
        let url = proxy.to(&site.name);
        let run = tiebreak(&["backfill", &url, "--repair", "--dry-run", "--batch-size", "20"]);
        assert!(run.stdout.contains("30 wrong keys to repair"), "{run:?}");
    });
}
