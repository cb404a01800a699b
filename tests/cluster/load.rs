//! What `load` puts into an index, and which indices it refuses.

use std::fs;

use serde_json::{Value, json};

use crate::support::{each_server, key, key_in, load, numbered, stamped, tiebreak};

#[test]
fn documents_arrive_byte_for_byte_and_a_second_run_doubles_none() {
    each_server(|site| {
        let odd = r#"{"id": 7000,"price":1.10,"long":12345678901234567.89,"e":1e3,"s":"\u00e9"}"#;
        let input = format!("{}{odd}\n", numbered(2500));
        for _ in 0..2 {
            let run = load(&site.url(), &input, &["--batch-size", "300", "--json"]);
            let counts: Value = serde_json::from_str(
                &run.ends(0, "read 2,501 records: 2,501 indexed, 0 rejected").stdout,
            )
            .unwrap();
            assert_eq!([&counts["read"], &counts["indexed"], &counts["rejected"]], [2501, 2501, 0]);
            assert_eq!(site.get("/~/_count")["count"], 2501, "the index is refreshed");
        }
        site.assert_stamped(2501);
        assert_eq!(site.source("7000"), stamped(odd, "7000"));
    });
}

#[test]
fn the_key_is_mapped_and_the_scheme_merged_into_meta() {
    each_server(|site| {
        let properties = json!({"a": {"type": "keyword"}, "b": {"type": "long"}});
        let meta = json!({"owner": "sales", "serial": u64::MAX});
        site.send(
            "PUT /~",
            json!({"mappings": {"dynamic": "strict", "_meta": meta, "properties": properties}}),
        );
        load(&site.url(), r#"{"a":"1","b":23}"#, &["--id", "b", "--id", "a", "--field", "k"])
            .succeeds();
        // The index now knows its scheme.
        load(&site.url(), r#"{"a":"é","b":4}"#, &[]).succeeds();

        let mappings = &site.index()["mappings"];
        assert_eq!(mappings["properties"]["k"], json!({"type": "long"}));
        assert_eq!(mappings["properties"]["k2"], json!({"type": "long", "index": false}));
        let record = json!({"version": 1, "hash": "sha256", "layout": "pair", "field": "k", "id": ["b", "a"]});
        assert_eq!(
            mappings["_meta"],
            json!({"owner": "sales", "serial": u64::MAX, "tiebreak": record})
        );
        let hits = site.hits();
        assert_eq!(hits.keys().collect::<Vec<_>>(), ["1:42:é", "2:231:1"]);
        assert!(
            hits.iter()
                .all(|(id, hit)| json!([hit["_source"]["k"], hit["_source"]["k2"]]) == key(id))
        );
    });
}

#[test]
fn a_record_that_a_release_wrote_stays_readable_and_a_later_one_is_refused() {
    each_server(|site| {
        let record = r#"{"version":1,"hash":"java","layout":"single","field":"h","id":["sku"],"added_later":true}"#;
        site.send("PUT /~", format!(r#"{{"mappings":{{"_meta":{{"tiebreak":{record}}}}}}}"#));
        load(&site.url(), r#"{"sku":"a"}"#, &[]).succeeds();
        assert_eq!(site.source("a"), r#"{"sku":"a","h":97}"#);
        site.send("PUT /~/_mapping", json!({"_meta": {"tiebreak": {"version": 2}}}));
        load(&site.url(), r#"{"sku":"b"}"#, &[]).ends(2, "upgrade tiebreak");
    });
}

#[test]
fn an_index_that_is_stamped_another_way_is_refused() {
    each_server(|site| {
        let murmur = ["--hash", "murmur3-128"];
        load(&site.url(), &numbered(20), &murmur).succeeds();
        let before = site.hits();
        for flags in [["--hash", "sha256"], ["--id", "n"], ["--key", "single"], ["--field", "k"]] {
            load(&site.url(), &numbered(30), &flags).ends(2, "its keys are made with");
        }
        // Without the record, the documents themselves tell.
        site.send("PUT /~/_mapping", json!({"_meta": {}}));
        load(&site.url(), &numbered(30), &[]).ends(2, "was stamped another way");
        assert_eq!(site.hits(), before);
        load(&site.url(), &numbered(30), &murmur).succeeds();
    });
}

#[test]
fn an_index_that_is_named_another_way_is_refused() {
    each_server(|site| {
        site.send("POST /~/_doc", r#"{"id":"0"}"#);
        let before = site.index();
        load(&site.url(), &numbered(3), &[]).ends(2, "is not named after \"id\"");
        assert_eq!((site.hits().len(), site.index()), (1, before));
    });
}

#[test]
fn an_index_that_cannot_hold_the_key_is_refused() {
    each_server(|site| {
        let field = |mapping| json!({"mappings": {"properties": {"tiebreak": mapping}}});
        let cases = [
            (field(json!({"type": "double"})), "is mapped as double"),
            (field(json!({"type": "integer"})), "is mapped as integer"),
            (field(json!({"type": "long", "doc_values": false})), "no doc values"),
            (json!({"mappings": {"_source": {"excludes": ["tie*"]}}}), "kept out of _source"),
            (json!({"mappings": {"enabled": false}}), "enabled: false"),
            (json!({"settings": {"index.blocks.write": true}}), "index.blocks.write"),
        ];
        for (index, reason) in cases {
            site.send("PUT /~", index);
            load(&site.url(), &numbered(3), &[]).ends(2, reason);
            assert_eq!(site.index()["mappings"]["_meta"], Value::Null);
            site.send("DELETE /~", "");
        }
        load(&format!("{}*", site.url()), &numbered(3), &[]).ends(2, "a pattern or a list");
    });
}

#[test]
fn a_wrong_id_flag_leaves_nothing_behind() {
    each_server(|site| {
        load(&site.url(), &numbered(3), &["--id", "sku"]).ends(2, "nothing was loaded");
        load(&site.url(), "", &[]).ends(0, "read 0 records");
        assert!(!site.exists());
    });
}

#[test]
fn a_repeated_id_is_a_finding_and_its_last_record_wins() {
    each_server(|site| {
        let input = format!("{}{{\"id\":1,\"n\":99}}\n", numbered(3));
        load(&site.url(), &input, &[])
            .ends(1, r#"repeated id: "1" occurs 2 times: stdin, line 2; line 4"#);
        assert_eq!(site.hits()["1"]["_source"]["n"], 99);
    });
}

#[test]
fn every_form_of_input_loads() {
    each_server(|site| {
        site.send(
            "PUT /~",
            json!({"settings": {"number_of_shards": 3}, "mappings": {"dynamic": false}}),
        );
        let hit = r#"{"_index":"old","_id":"hit","_routing":"r1","_source":{"n":1.10}}"#;
        let cases = [
            ("mongo", r#"{"_id":{"$oid":"mongo"},"n":1.10}"#.to_owned(), r#"{"n":1.10}"#, None),
            ("top", r#"{"n":1,"_routing":"r0","_id":"top"}"#.to_owned(), r#"{"n":1}"#, Some("r0")),
            ("array", "[\n{\"_id\":\"array\",\r\n\"n\":2}\n]".to_owned(), r#"{  "n":2}"#, None),
            ("hit", hit.to_owned(), r#"{"n":1.10}"#, Some("r1")),
            ("hit2", format!("[{hit},\n {}]", hit.replace("hit", "hit2")), r#"{"n":1.10}"#, Some("r1")),
            ("bulk", "{\"index\":{\"_index\":\"old\",\"_type\":\"_doc\",\"_id\":\"bulk\",\"routing\":5}}\n{\"n\":3}\n".to_owned(), r#"{"n":3}"#, Some("5")),
            ("007", "_id,name,none\n007,\"a, \"\"b\"\"\",\n".to_owned(), r#"{"name":"a, \"b\""}"#, None),
            ("csv", format!("_id,tiebreak,tiebreak2\ncsv,{},{}\n", key("csv")[0], key("csv")[1]), "", None),
        ];
        for (id, input, source, routing) in &cases {
            load(&site.url(), input, &[]).succeeds();
            assert_eq!(site.hits()[*id]["_routing"], json!(routing));
            if !source.is_empty() {
                assert_eq!(
                    site.source(&format!("{id}?routing={}", routing.unwrap_or(id))),
                    stamped(source, id)
                );
            }
        }
        load(&site.url(), "listed\n", &["--format", "ids"]).succeeds();
        site.assert_stamped(cases.len() + 1);
    });
}

#[test]
fn a_bulk_file_keeps_its_meaning() {
    each_server(|site| {
        let lines = [
            r#"{"index":{"_id":"a","version":10,"version_type":"external"}}"#,
            r#"{"n":1}"#,
            r#"{"create":{"_id":"b"}}"#,
            r#"{"n":1}"#,
            r#"{"update":{"_id":"b"}}"#,
            r#"{"script":"ctx._source.n += 1"}"#,
            r#"{"update":{"_id":"c","retry_on_conflict":2}}"#,
            r#"{"doc":{"n":3},"doc_as_upsert":true}"#,
            r#"{"update":{"_id":"d"}}"#,
            r#"{"upsert":{"n":4},"doc":{"n":0}}"#,
            r#"{"index":{"_id":5}}"#,
            r#"{"n":5}"#,
            r#"{"delete":{"_id":5}}"#,
            r#"{"delete":{"_id":"never"}}"#,
        ];
        load(&site.url(), &lines.join("\n"), &[]).ends(0, "8 indexed");
        site.assert_stamped(4);
        let hits = site.hits();
        assert_eq!(hits.values().map(|hit| &hit["_source"]["n"]).collect::<Vec<_>>(), [1, 2, 3, 4]);
        assert_eq!(hits["a"]["_version"], 10);
    });
}

#[test]
fn bad_and_refused_records_are_set_aside_with_their_reasons() {
    each_server(|site| {
        site.send("PUT /~", json!({"mappings": {"properties": {"n": {"type": "long"}}}}));
        let long_id = format!(r#"{{"id":"{}"}}"#, "é".repeat(257));
        let bad = [
            (r#"{"id":"a","n":"text"}"#, "failed to parse field [n]"),
            (r#"{"id":"b","n":"#, "invalid JSON"),
            (r#"{"n":1}"#, "no id field"),
            (r#"{"id":"c","_id":"other"}"#, "would be lost"),
            (r#"{"id":"d","n":1,"n":2}"#, "Duplicate field"),
            (&long_id, "an _id may have 512"),
        ];
        let folder = tempfile::tempdir().unwrap();
        let rejects = folder.path().join("rejects");
        let input = numbered(100) + &bad.map(|(record, _)| record).join("\n");
        load(&site.url(), &input, &["--rejects", rejects.to_str().unwrap()])
            .ends(1, "read 106 records: 100 indexed, 6 rejected");
        site.assert_stamped(100);

        let (records, reasons) = (
            fs::read_to_string(&rejects).unwrap(),
            fs::read_to_string(rejects.with_extension("reasons")).unwrap(),
        );
        assert_eq!((records.lines().count(), reasons.lines().count()), (6, 6));
        for (at, (record, reason)) in bad.into_iter().enumerate() {
            assert!(records.lines().any(|line| line == record), "{record}");
            let place = format!("\"line\":{}", 101 + at);
            assert!(
                reasons.lines().any(|line| line.contains(reason) && line.contains(&place)),
                "{reason}"
            );
        }

        // Without the flag they are kept all the same.
        let run = load(&site.url(), bad[0].0, &[]).ends(1, "set aside in ");
        let path = run.stderr.split("set aside in ").nth(1).unwrap().lines().next().unwrap();
        assert_eq!(fs::read_to_string(path).unwrap().trim(), bad[0].0);
    });
}

#[test]
fn one_record_cannot_fail_its_batch() {
    each_server(|site| {
        site.send("PUT /~", "");
        tiebreak(&["install", &site.url(), "--without-id", "skip"]).succeeds();
        // With a pipeline, the server answers this document by failing all the others.
        let input = format!("{}{}\n", numbered(60), r#"{"id":"twice","n":1,"n":2}"#);
        load(&site.url(), &input, &["--workers", "1"]).ends(1, "60 indexed, 1 rejected");

        // And it answers this action by failing the whole request.
        let actions = [
            r#"{"index":{"_id":"x"}}"#,
            r#"{"index":{"_id":"y","_unknown":1}}"#,
            r#"{"index":{"_id":"z"}}"#,
        ];
        let input = actions.map(|action| format!("{action}\n{{\"n\":1}}\n")).concat();
        load(&site.url(), &input, &["--workers", "1"]).ends(1, "2 indexed, 1 rejected");
        site.assert_stamped(62);
    });
}

#[test]
fn a_key_in_the_input_is_checked() {
    each_server(|site| {
        let input =
            format!("{}\n{}", stamped(r#"{"id":"a"}"#, "a"), stamped(r#"{"id":"b"}"#, "other"));
        load(&site.url(), &input, &[]).ends(1, "--restamp");
        load(&site.url(), &input, &["--restamp"]).succeeds();
        assert_eq!(key_in(&site.hits()["b"]["_source"]), key("b"));
    });
}

#[test]
fn the_mapping_gives_cells_their_types_and_columns_without_one_are_named() {
    each_server(|site| {
        site.send("PUT /~", json!({"mappings": {"properties": {"a.n": {"type": "long"}}}}));
        let table = "_id,a.n,a.zip\nx,10,007\ny,9,008\n";
        load(&site.url(), table, &[]).ends(0, r#"no mapping for "a.zip";"#);
        assert_eq!(site.count(json!({"range": {"a.n": {"gt": 9}}})), 1);
        assert_eq!(site.count(json!({"term": {"a.zip": "007"}})), 1);
        assert!(!load(&site.url(), table, &[]).succeeds().stderr.contains("no mapping"));
    });
}

#[test]
fn mapped_columns_sort_by_their_types_and_a_type_cannot_change() {
    each_server(|site| {
        let table = "id,price.net,zip\na,10,007\nb,9.5,10\n";
        let flags = ["--map", "price.net:double,zip:keyword"];
        load(&site.url(), table, &flags).ends(0, r#"had no mapping for "id";"#);
        load(&site.url(), table, &flags).succeeds();
        let first = |sort| {
            let page = tiebreak(&["page", &site.url(), "--sort", sort]).succeeds().stdout;
            serde_json::from_str::<Value>(&page).unwrap()["hits"][0]["_id"].clone()
        };
        assert_eq!([first("price.net"), first("zip")], ["b", "a"]);
        assert_eq!(site.index()["mappings"]["_meta"]["tiebreak"]["id"], json!(["id"]));

        load(&site.url(), "id,zip\nc,1\n", &["--map", "zip:long"])
            .ends(2, r#""zip" is mapped as keyword already"#);
        load(&site.url(), "id,n\nc,1\n", &["--map", "n:number"]).ends(2, "[number]");
        load(&site.url(), "id,n\nc,1\n", &["--map", "n"]).ends(2, "such as total:double");
        site.assert_stamped(2);
    });
}

#[test]
fn a_misspelt_column_or_type_leaves_no_trace() {
    each_server(|site| {
        let map = |pair| load(&site.url(), "id,total,at.lat,at.lon\na,5,1,2\n", &["--map", pair]);
        let refuse_both = || {
            map("totl:double").ends(2, r#"no column "totl" to map; the columns are "id", "total""#);
            map("total:dubble").ends(2, "[dubble]").ends(2, "give a type such as keyword");
        };
        refuse_both();
        assert!(!site.exists());
        site.send("PUT /~", "");
        refuse_both();
        assert_eq!(site.index()["mappings"], json!({}));
        map("total:double,at:object").succeeds();
    });
}

#[test]
fn the_summary_counts_the_records_that_replaced_earlier_ones() {
    let hit = |routing| json!({"_id": "a", "_routing": format!("r{routing}"), "_source": {}});
    let export: String = (0..4).map(|routing| format!("{}\n", hit(routing))).collect();
    for shards in [1, 3] {
        each_server(|site| {
            site.send("PUT /~", json!({"settings": {"number_of_shards": shards}}));
            let run = load(&site.url(), &export, &[]);
            let replaced = 4 - site.count(json!({"match_all": {}}));
            run.ends(1, &format!("4 indexed, 0 rejected; {replaced} replaced an earlier record"));
        });
    }
    each_server(|site| {
        for _ in 0..2 {
            load(&site.url(), &numbered(3), &[]).ends(0, "read 3 records: 3 indexed, 0 rejected\n");
        }
    });
}
