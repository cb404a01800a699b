//! `page` and `export` on files.

use std::fs;

use serde_json::{Value, json};

use crate::{
    support::{Run, command, each_server, load, numbered, tiebreak},
    walking::{assert_each_once, exported_numbers},
};

fn run(arguments: &[&str], input: &str) -> Run {
    Run::of(command(arguments), input)
}

fn page(flags: &[&str], input: &str) -> Value {
    serde_json::from_str(&run(&[&["page"], flags].concat(), input).succeeds().stdout).unwrap()
}

#[test]
fn copies_of_one_id_come_once_each_in_a_file_too_large_to_keep() {
    let input: String = (0..6000).map(|n| format!("{{\"id\":{},\"n\":{n}}}\n", n % 4)).collect();
    for (start, onward) in [(&[][..], "next"), (&["--last"], "previous")] {
        let (mut page_now, mut found) =
            (page(&[&["--size", "1100"], start].concat(), &input), Vec::new());
        loop {
            let hits = page_now["hits"].as_array().unwrap();
            found.extend(hits.iter().map(|hit| hit["_source"]["n"].as_u64().unwrap()));
            let Some(cursor) = page_now[onward].as_str() else { break };
            page_now = page(&["--size", "1100", "--cursor", cursor], &input);
        }
        assert_each_once(found, 6000);
    }
}

#[test]
fn a_table_sorts_its_numbers_as_numbers() {
    let hits =
        &page(&["--sort", "size:desc", "--format", "csv"], "id,size\na,9\nb,\nc,10\n")["hits"];
    let expected = json!([
        {"_id": "c", "_source": {"id": "c", "size": "10"}},
        {"_id": "a", "_source": {"id": "a", "size": "9"}},
        {"_id": "b", "_source": {"id": "b"}},
    ]);
    assert_eq!(hits, &expected);
}

#[test]
fn mistakes_are_named() {
    let input = numbered(30);
    let next = page(&["--sort", "n"], &input)["next"].as_str().unwrap().to_owned();
    let mistakes: [(&[&str], &str); 16] = [
        (&["audit", "--sort", "n", "--tiebreaker", "id"], "add the field to --sort"),
        (
            &["page", "--sort", "n:desc", "--cursor", &next],
            "belongs to another source, query, sort",
        ),
        (&["page", "--sort", "n", "--cursor", &next[1..]], "the cursor is damaged"),
        (&["page", "--sort", "n:up"], r#""up" is not an order"#),
        (&["page", "--query", r#"{"match":{"n":1}}"#], "needs a server"),
        (&["page", "--query", "@absent.json"], "absent.json: cannot read"),
        (&["audit", "--sort", "m"], "no document has a value there"),
        (&["audit"], "--sort"),
        (&["audit", "--sort", "n", "--query", r#"{"term":{"m":1}}"#], "no document matches"),
        (&["page", "--query", r#"{"range":{"n":{"gt":"few"}}}"#], "line 1: \"n\" and the bound"),
        (&["page", "--query", r#"{"range":{"n":{"gt":"2024-01-01"}}}"#], "not both numbers"),
        (&["page", "--query", r#"{"range":{"_id":{"gt":"2024-01-01"}}}"#], "not both numbers"),
        (&["export", "-o", "absent/out.CSV", "--resume"], "not a table"),
        (&["export", "--part", "3/2"], "with I from 1 to N"),
        (&["export", "--part", "1/2"], "are for an index"),
        (&["export", "a.ndjson", "http://localhost/orders"], "must be the only source"),
    ];
    for (arguments, message) in mistakes {
        assert_eq!(run(arguments, &input).ends(2, message).stdout, "");
    }
}

#[test]
fn an_export_of_a_file_keeps_its_order_unless_it_is_sorted() {
    let (input, query) = (numbered(5000), r#"{"range":{"n":{"lt":4000}}}"#);
    let numbers = |flags: &[&str]| {
        exported_numbers(&run(&[&["export"], flags].concat(), &input).succeeds().stdout)
    };
    assert_eq!(numbers(&["--query", query]), (0..4000).collect::<Vec<_>>());
    assert_eq!(numbers(&["--sort", "n:desc"]), (0..5000).rev().collect::<Vec<_>>());
    assert_eq!(run(&["export", "--source-only"], &input).succeeds().stdout, input);
}

#[test]
fn a_sorted_export_larger_than_memory_keeps_every_byte() {
    let line = |n: usize| format!("{{\"id\":{n}, \"text\":\"{}\"}}\n", "x".repeat(n % 7 * 5000));
    let (input, sorted): (String, String) = (0..3000).map(|n| (line(n), line(2999 - n))).unzip();
    let output = run(&["export", "--sort", "id:desc", "--source-only"], &input).succeeds().stdout;
    assert!(output == sorted);
}

#[test]
fn a_query_finds_in_a_file_what_it_finds_in_an_index() {
    let table = "id,zip,card,total,gift,at
1,55056,89014103211118510720,1.50,true,2024-01-01T00:03:00Z
2,04654,89014103211118510721,100,false,2024-01-01T23:30:00-02:00
3,55101,7,250.5,true,2024-01-02T01:30:00.250Z
4,1,8,-3,false,2024-01-03
";
    let documents = r#"{"id":1,"zip":"55056","card":"89014103211118510720","total":1.50,"gift":true,"at":"2024-01-01T00:03:00Z"}
{"id":2,"zip":"04654","card":"89014103211118510721","total":100,"gift":false,"at":"2024-01-01T23:30:00-02:00"}
{"id":3,"zip":55101,"card":7,"total":"250.5","gift":"true","at":"2024-01-02T01:30:00.250Z"}
{"id":4,"zip":"1","card":"8","total":-3,"gift":false,"at":"2024-01-03"}
"#;
    let cases = [
        (json!({"term": {"zip": "55056"}}), "1"),
        (json!({"terms": {"zip": [55056, "04654", "55101"]}}), "123"),
        (json!({"prefix": {"zip": "55"}}), "13"),
        (json!({"term": {"card": "89014103211118510721"}}), "2"),
        (json!({"bool": {"must_not": {"terms": {"id": ["1", "2"]}}}}), "34"),
        (json!({"term": {"total": "1.5"}}), "1"),
        (json!({"range": {"total": {"gte": "100"}}}), "23"),
        (json!({"range": {"total": {"gt": -3, "lt": 1000}}}), "123"),
        (json!({"term": {"gift": "true"}}), "13"),
        (json!({"term": {"gift": false}}), "24"),
        (json!({"range": {"at": {"lte": "2024-01-01"}}}), "1"),
        (json!({"range": {"at": {"gt": "2024-01-02"}}}), "4"),
        (json!({"range": {"at": {"gte": "2024-01-02T02:30+01:00"}}}), "234"),
        (json!({"range": {"at": {"lte": "2024-01-02T01:30:00Z"}}}), "123"),
        (json!({"range": {"at": {"lt": "2024-01-02T01:30:00.1Z"}}}), "12"),
        (json!({"term": {"at": "2024-01-02"}}), "23"),
    ];
    let check = |source: &str, input: &str| {
        for (query, ids) in &cases {
            let page = page(&[source, "--sort", "id", "--query", &query.to_string()], input);
            let found = page["hits"].as_array().unwrap().iter().map(|hit| hit["_id"].as_str());
            assert_eq!(found.flatten().collect::<String>(), *ids, "{query} in {source} {input}");
        }
    };
    check("-", table);
    check("-", documents);
    each_server(|site| {
        let types = "id:long,zip:keyword,card:keyword,total:double,gift:boolean,at:date";
        load(&site.url(), table, &["--map", types]).succeeds();
        check(&site.url(), "");
    });
}

#[test]
fn an_export_neither_overwrites_its_input_nor_hides_a_bad_record() {
    let folder = tempfile::tempdir().unwrap();
    let [input, output, rejects] =
        ["in", "out", "rejects"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    fs::write(&input, numbered(2) + "{broken\n").unwrap();
    tiebreak(&["export", &input, "-o", &input]).ends(2, "would overwrite an input");
    tiebreak(&["export", &input, "-o", &output]).ends(2, "in, line 3");
    assert!(!fs::exists(&output).unwrap());
    tiebreak(&["export", &input, "-o", &output, "--rejects", &rejects])
        .ends(1, "exported 2 documents");
    tiebreak(&["page", &input, "--rejects", &rejects]).ends(1, "1 record set aside");
}
