//! `report` on an index that has keys.

use serde_json::{Value, json};

use crate::support::{Site, each_server, key, tiebreak};

fn report(site: &Site, flags: &[&str]) -> Value {
    site.send("POST /~/_refresh", "");
    let run = tiebreak(&[&["report", &site.url(), "--json", "--hash", "java"], flags].concat());
    serde_json::from_str(&run.succeeds().stdout).unwrap()
}

#[test]
fn a_report_sees_old_keys_new_keys_gaps_and_copies() {
    each_server(|site| {
        for (id, hash) in [("Aa", 2112), ("BB", 2112), ("c", 99)] {
            site.send(&format!("PUT /~/_doc/{id}"), json!({"hash": hash}));
        }
        let old = report(site, &["--stored", "hash"]);
        assert_eq!([&old["stored"]["collisions"], &old["stored"]["bits"]], [1, 32]);
        assert_eq!(old["advice"]["next"], "replace_key");

        tiebreak(&["backfill", &site.url(), "--field", "k"]).succeeds();
        let stamped = report(site, &[]);
        assert_eq!(stamped["stored"]["fields"], json!(["k", "k2"]));
        assert_eq!(stamped["advice"]["next"], "nothing");
        assert_eq!(stamped["next_command"], Value::Null);

        site.send("PUT /~/_doc/d", json!({}));
        let gap = report(site, &[]);
        assert_eq!(gap["stored"]["missing"], 1);
        assert_eq!(gap["next_command"], format!("tiebreak backfill '{}' --field k", site.url()));

        site.send("PUT /~/_doc/d", site.source("c"));
        let copied = report(site, &[]);
        assert_eq!(copied["stored"]["collisions"], 1);
        assert!(copied["next_command"].as_str().unwrap().ends_with("--repair"));
    });
}

#[test]
fn keys_that_are_not_in_the_source_need_no_backfill() {
    for source in [json!({"enabled": false}), json!({"excludes": ["tiebreak*"]})] {
        each_server(|site| {
            site.send("PUT /~", json!({"mappings": {"_source": source}}));
            site.send("PUT /~/_doc/a", json!({"tiebreak": key("a")[0], "tiebreak2": key("a")[1]}));
            assert_eq!(report(site, &[])["advice"]["next"], "nothing");
        });
    }
}
