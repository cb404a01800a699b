//! `page` and `export` on files.

use std::fs;

use serde_json::{Value, json};

use crate::{
    support::{Run, command, numbered, tiebreak},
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
    let mistakes: [(&[&str], &str); 11] = [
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
}
