//! `audit`, as a command.

use serde_json::{Value, json};

use crate::{
    support::{Proxy, Run, Site, command, each_server, load, numbered, stamped, tiebreak},
    walking::{create, fill, named, open_contexts, put},
};

/// The documents that a walk by plain `search_after` sees.
pub fn seen_by_plain_walk(site: &Site, sort: &Value, size: usize) -> u64 {
    let (mut body, mut seen) = (json!({"size": size, "sort": sort, "_source": false}), 0);
    loop {
        let reply = site.send("POST /~/_search?filter_path=hits.hits.sort", &body);
        let Some(hits) = reply["hits"]["hits"].as_array() else { return seen };
        seen += hits.len() as u64;
        body["search_after"] = hits.last().unwrap()["sort"].clone();
    }
}

pub fn audit(source: &str, flags: &[&str]) -> Value {
    let run = tiebreak(&[&["audit", source, "--json"], flags].concat());
    let found: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"));
    assert!(run.code == Some(1) || found["safe"] == true, "{run:?}");
    found
}

#[test]
fn the_words_name_the_loss_the_groups_and_the_fix() {
    let input = [5, 5, 5, 5, 7, 8, 9, 9].iter().enumerate().map(|(id, total)| {
        format!("{{\"id\":{id},\"total\":{total},\"note\":\"\\u001b[2J\\u202e\"}}\n")
    });
    let input: String = input.collect();
    let run =
        |flags: &[&str]| Run::of(command(&[&["audit"], flags].concat()), &input).ends(1, "").stdout;
    let expected = r#"unsafe: by total:asc, search_after loses 2 of 8 documents at 3 a page
6 documents tie, in 2 groups; the largest has 4

  page  tied  lost  sort values
     1     4     1  [5]
     2     2     1  [9]

fix: add the key with tiebreak stamp, and end the sort with the key
  "sort": [{"total":{"missing":"_last","order":"asc"}},{"tiebreak":"asc"},{"tiebreak2":"asc"}]
"#;
    assert_eq!(run(&["--sort", "total", "--size", "3"]), expected);
    assert!(
        run(&["--sort", "total", "--size", "4"])
            .contains("loses none of 8 documents at 4 a page, but only by luck")
    );
    assert!(run(&["--sort", "note"]).contains(r#"["\u001b[2J\u202e"]"#));
}

#[test]
fn a_key_makes_a_file_safe_unless_an_id_repeats() {
    let lines =
        |ids: [&str; 2]| ids.map(|id| stamped(&format!(r#"{{"id":"{id}"}}"#), id) + "\n").concat();
    let run = |ids| Run::of(command(&["audit", "--sort", "tiebreak,tiebreak2"]), &lines(ids));
    assert!(run(["a", "b"]).succeeds().stdout.starts_with("safe: "));
    assert!(run(["a", "a"]).ends(1, "").stdout.contains("keys repeat, so ids do"));
}

#[test]
fn the_loss_is_that_of_a_real_walk_the_fix_ends_it_and_nothing_is_written() {
    each_server(|site| {
        fill(site, 3, 100, true);
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| call.forward(&server));
        let found = audit(&proxy.to(&site.name), &["--sort", "g:desc", "--size", "10"]);
        assert_eq!(found["walked_because"], Value::Null);
        assert_eq!(found["lost"], 100 - seen_by_plain_walk(site, &json!([{"g": "desc"}]), 10));
        assert_eq!(
            found["examples"][0],
            json!({"values": [0], "documents": 34, "lost": 24, "page": 3})
        );
        assert_eq!(seen_by_plain_walk(site, &found["fix"]["clause"], 10), 100);
        tiebreak(&["audit", &site.url(), "--sort", found["fix"]["sort"].as_str().unwrap()])
            .succeeds();

        let only_reads = |path: &str| path.contains("/_search") || path.ends_with("/_count");
        assert!(proxy.calls().iter().all(|call| call.method == "GET" || only_reads(&call.path)));
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn sort_values_are_walked_where_an_aggregation_would_be_wrong() {
    let cases: [(&str, [&str; 3], u64); 4] = [
        (
            "date_nanos",
            [r#""v":"2024-01-01T00:00:00.000000001Z""#, r#""v":"2024-01-01""#, r#""v":0"#],
            0,
        ),
        ("long", [r#""v":[1,2]"#, r#""v":2"#, r#""v":3"#], 0),
        ("long", [r#""v":1,"_doc_count":5"#, r#""v":2"#, r#""v":3"#], 0),
        ("long", [r#""v":1"#, r#""v":9223372036854775807"#, r#""v":null"#], 1),
    ];
    for (kind, members, lost) in cases {
        each_server(|site| {
            create(site, "", 1, &format!("v:{kind}"));
            put(
                site,
                "",
                members
                    .iter()
                    .enumerate()
                    .map(|(id, each)| named(id, &format!("{{{each}}}"), false)),
            );
            let found = audit(&site.url(), &["--sort", "v", "--size", "1"]);
            assert!(found["walked_because"].is_string(), "{found}");
            assert_eq!(found["lost"], lost);
            assert_eq!(seen_by_plain_walk(site, &json!(["v"]), 1), 3 - lost);
        });
    }
}

#[test]
fn each_index_shows_its_coverage_mapping_scheme_and_sample() {
    each_server(|site| {
        load(&format!("{}a", site.url()), &numbered(20), &[]).succeeds();
        let wrong = stamped(r#"{"id":"w","n":20}"#, "another");
        put(site, "a", [named("w", &wrong, false), named("u", r#"{"id":"u","n":21}"#, false)]);
        create(site, "b", 1, "n:long");
        put(site, "b", [named(0, r#"{"n":0}"#, false)]);

        let found = audit(&format!("{}*", site.url()), &["--sort", "n"]);
        let first = json!({
            "index": format!("{}a", site.name), "documents": 22, "stamped": 21,
            "mapping": {"tiebreak": "long", "tiebreak2": "long"},
            "scheme": r#"--id "id" --hash sha256 --key pair --field "tiebreak""#, "is_recorded": true,
            "sampled": 21, "wrong": 1, "wrong_ids": ["w"],
        });
        assert_eq!(found["indices"][0], first);
        assert_eq!(found["indices"][1]["mapping"], json!({"tiebreak": null, "tiebreak2": null}));
        assert_eq!(found["stamped"], 21);
        assert_eq!(found["fix"]["sort"], "n:asc,_index:asc,_script:asc");

        let words =
            tiebreak(&["audit", &format!("{}a", site.url()), "--sort", "n"]).ends(1, "").stdout;
        assert!(
            words.starts_with("safe: ")
                && words.contains(r#"21 keys recomputed, 1 wrong, such as "w""#)
        );
    });
}

#[test]
fn a_named_tiebreaker_is_the_fix_only_if_it_leaves_no_ties() {
    each_server(|site| {
        create(site, "", 2, "n:long g:long h:long");
        let text = |n: usize| format!(r#"{{"n":{n},"g":{},"h":{}}}"#, n % 3, n % 2);
        put(site, "", (0..60).map(|n| named(n, &text(n), true)));
        let cases = [
            ("n", r#"fix: end the sort with "n", which leaves no ties"#),
            ("h", r#"not unique: with "h" at the end, 60 documents still tie"#),
            ("g", r#"not unique: with "g" at the end, 60 documents still tie"#),
        ];
        for url in [site.url(), format!("{}*", site.url())] {
            for (field, saying) in cases {
                let flags = ["--sort", "g", "--size", "7", "--tiebreaker", field];
                let words = tiebreak(&[&["audit", &url], &flags[..]].concat()).ends(1, "").stdout;
                assert!(words.contains(saying), "{words}");
                assert_eq!(words.contains("with the key"), field != "n", "{words}");
                assert_eq!(seen_by_plain_walk(site, &audit(&url, &flags)["fix"]["clause"], 7), 60);
            }
        }
    });
}

#[test]
fn a_writer_that_stopped_stamping_is_a_finding_before_anything_ties() {
    each_server(|site| {
        fill(site, 1, 10, true);
        put(site, "", [named(10, r#"{"n":10,"g":1}"#, false)]);
        let words =
            tiebreak(&["audit", &site.url(), "--sort", "g,tiebreak,tiebreak2"]).ends(1, "").stdout;
        assert!(
            words.starts_with("at risk") && words.contains("no key on 1 of the matches"),
            "{words}"
        );
        tiebreak(&["audit", &site.url(), "--sort", "n"]).succeeds();
    });
}
