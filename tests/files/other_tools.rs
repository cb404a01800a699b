//! Files that other programs write, read as documents.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::support::{Folder, Template, key, stamp};

fn export(name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> Vec<Value> {
    let run = Folder::with(name, content).run(&[&["export", name], flags].concat()).succeeds();
    run.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn an_export_keeps_every_id_index_and_routing() {
    for (name, text) in [
        ("a.json", r#"{"_index":"i","_id":"A","_routing":7,"_source":{"sku":"s"}}"#),
        ("a.json", r#"{"_index":"i","_id":"A","fields":{"_routing":"7"},"_source":{"sku":"s"}}"#),
        ("a.json", r#"{"_index":"i","_id":"A","fields":{"_routing":["7"]},"_source":{"sku":"s"}}"#),
        ("a.json", "{\"index\":{\"_index\":\"i\",\"_id\":\"A\",\"routing\":7}}\n{\"sku\":\"s\"}"),
        ("a.json", r#"{"_index":"i","_id":"A","_routing":7,"sku":"s"}"#),
        ("a.csv", "_index,_id,_routing,sku\ni,A,7,s\n"),
    ] {
        for flags in [&[][..], &["--id", "sku", "--sort", "sku"]] {
            let hit = &export(name, text, flags)[0];
            assert_eq!([&hit["_index"], &hit["_id"], &hit["_routing"]], ["i", "A", "7"], "{text}");
        }
    }
}

#[test]
fn a_row_has_its_key_as_numbers_and_no_unnamed_column() {
    let table = Template(",id,_score,n«=,tiebreak,tiebreak2»\n0,a,1.5,007«,a»\n").output();
    let [first, second] = key("a");
    let source = json!({"id": "a", "n": "007", "tiebreak": first, "tiebreak2": second});
    assert_eq!(export("a.csv", table, &["--source-only"]), [source]);
}

#[test]
fn a_saved_search_reply_is_read_as_its_hits() {
    let reply = r#"{"took":3,"_shards":{"total":1},"hits":{"total":{"value":2},"max_score":null,
"hits":[{"_id":"a","_source":{"n":1«a»}},
{"_id":"b","_source":{"n":2«b»},"sort":[2]}]},"aggregations":{"x":{"buckets":[{"key":"]"}]}}}
"#;
    for text in [reply.to_owned(), reply.replace('\n', ""), reply.replace(':', ":\n  ")] {
        Template(&text).holds("reply", &[]).ends(0, &["a search reply", "2 stamped"]);
    }
    let text = Template(reply).input();
    assert_eq!(export("a.json", &text, &[])[1], json!({"_id": "b", "_source": {"n": 2}}));
    let page = Folder::with("a.json", &text).run(&["page", "a.json", "--sort", "n"]).succeeds();
    assert_eq!(export("page.json", page.stdout, &[]), export("a.json", &text, &[]));
    Template("{\"hits\":[{\"_id\":2}],\"id\":1«1»}\n").holds("a.json", &[]);
    stamp("a.json", &text[..text.len() - 3], &[]).ends(2, &["cut short"]);
    stamp("a.json", text.repeat(2), &[]).ends(2, &["nothing more"]);
    Template("{\"id\":1,\"hits\":{\"hits\":[]}«1»}\n").holds("a.json", &[]);
}

#[test]
fn a_binary_file_is_named_with_the_way_to_convert_it() {
    stamp("a.parquet", b"PAR1\x15\x04\x15\0", &[]).ends(2, &["Parquet", "NDJSON"]);
    stamp("a.xlsx", b"PK\x03\x04\x14\0", &[]).ends(2, &["Excel", "CSV UTF-8"]);
    stamp("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0", &[]).ends(2, &["Excel", "CSV UTF-8"]);
}

#[test]
fn commas_make_a_composite_id_unless_a_column_has_that_name() {
    Template("site,rack,slot«=,tiebreak,tiebreak2»\na,b,c«,1:a1:b1:c»\n")
        .holds("a.csv", &["--id", "site,rack,slot"]);
    Template("\"Last, First\",n«=,tiebreak,tiebreak2»\nx,1«,x»\n")
        .holds("a.csv", &["--id", "Last, First"]);
    stamp("a.csv", "site;rack\na;b\n", &["--id", "site;rack"]).ends(2, &["\"site\", \"rack\""]);
}

#[test]
fn a_header_past_the_limit_is_refused_for_that() {
    let names: String = (0..200_000).map(|n| format!("f{n},")).collect();
    for header in [format!("id,{names}z\n"), format!("{names}id\n")] {
        for name in ["a.csv", "a"] {
            stamp(name, &header, &[]).ends(2, &["header does not end within the first 1,048,576"]);
        }
    }
}

#[test]
fn every_spelling_of_a_character_is_kept() {
    // Each has a spelling that an encoder does not write, and then the one that it does.
    let cases: [(&str, &[u8], &[u8], &str); 5] = [
        ("shift_jis", b"\x87\x90", b"\x81\xe0", "≒"),
        ("big5", b"\xa2\xcc", b"\xa4\x51", "十"),
        ("gbk", b"\xa2\xe3", b"\x80", "€"),
        ("gb18030", b"\x80", b"\xa2\xe3", "€"),
        ("euc-jp", b"\xad\xf0", b"\xa2\xe2", "≒"),
    ];
    for (encoding, rare, usual, text) in cases {
        let fill = |template: &str| {
            let byte = |byte: &u8| match byte {
                b'R' => rare.to_vec(),
                b'U' => usual.to_vec(),
                other => vec![*other],
            };
            template.as_bytes().iter().flat_map(byte).collect::<Vec<u8>>()
        };
        let [first, second] = key(&format!("6:{text}{text}1:b"));
        let folder = Folder::with("a.csv", fill("id,R,n\nRU,b,UR\n,R,U\n"));
        let flags =
            ["a.csv", "--encoding", encoding, "--id", &format!("id,{text}"), "--rejects", "bad"];
        let run = folder.run(&[&["stamp"], &flags[..]].concat()).ends(1, &["1 stamped"]);
        assert_eq!(
            run.stdout,
            fill(&format!("id,R,n,tiebreak,tiebreak2\nRU,b,UR,{first},{second}\n"))
        );
        assert_eq!(folder.bytes("bad"), fill("id,R,n\n,R,U\n"));

        let hit = &export(
            "a.json",
            fill(r#"{"_id":"R","_source":{"n":"RU"}}"#),
            &["--encoding", encoding],
        )[0];
        assert_eq!(hit, &json!({"_id": text, "_source": {"n": text.repeat(2)}}));
        stamp("a.csv", [b"id\na\n", &usual[..1], b"\xff\n"].concat(), &["--encoding", encoding])
            .ends(2, &["line 3", "not valid"]);
    }
}

#[test]
fn an_audit_needs_no_id() {
    for (name, text) in [
        ("a.json", "{\"n\":1}\n{\"n\":1,\"id\":null}\n{\"n\":2}\n"),
        (
            "a.json",
            "{\"index\":{}}\n{\"n\":1}\n{\"index\":{}}\n{\"n\":1}\n{\"index\":{}}\n{\"n\":2}\n",
        ),
        ("a.csv", "n\n1\n1\n2\n"),
        ("a", "Sales, March\n\nm;n;o\na;1;\nb;1;\nc;2;\n"),
        ("a.csv", "Sales,\n,\nm,n\na,1\nb,1\nc,2\n"),
        ("a.csv", "sep=,\nm,n\na,1\nb,1\nc,2\n"),
        ("a.csv", ",n\n0,1\n1,1\n2,2\n"),
    ] {
        let audit = Folder::with(name, text)
            .run(&["audit", name, "--sort", "n", "--json"])
            .ends(1, &[])
            .json();
        assert_eq!([&audit["documents"], &audit["tied_documents"]], [3, 2], "{text}");
    }
}

#[test]
fn only_whole_date_math_is_taken_for_it() {
    let folder = Folder::with("a.json", "{\"id\":1,\"t\":\"zebra\"}\n");
    let query = |bound: &str| {
        let query = json!({"range": {"t": {"gte": bound}}}).to_string();
        folder.run(&["export", "a.json", "--query", &query])
    };
    for text in ["snow-1", "buy now", "now-or-never", "nowhere", "a||b"] {
        assert_eq!(query(text).succeeds().text().lines().count(), 1);
    }
    for math in ["now", "now-1d/d", "2024-01-01||+1M"] {
        query(math).ends(2, &["needs a server"]);
    }
}

#[test]
fn copies_of_one_id_are_paged_once_each_in_either_direction() {
    let lines: String = (0..3000).map(|n| format!("{{\"id\":1,\"n\":{n}}}\n")).collect();
    let folder = Folder::with("a.json", lines);
    let page =
        |flags: &[&str]| folder.run(&[&["page", "a.json", "--size", "2"], flags].concat()).json();
    let numbers = |page: &Value| [0, 1].map(|at| page["hits"][at]["_source"]["n"].clone());
    let (first, last) = (page(&[]), page(&["--last"]));
    let second = page(&["--cursor", first["next"].as_str().unwrap()]);
    let before_last = page(&["--cursor", last["previous"].as_str().unwrap()]);
    let last_again = page(&["--cursor", before_last["next"].as_str().unwrap()]);
    let found = [first, second, before_last, last, last_again].each_ref().map(numbers);
    assert_eq!(found, [[0, 1], [2, 3], [2996, 2997], [2998, 2999], [2998, 2999]]);
}

#[test]
fn a_record_that_was_called_rejected_is_in_the_file_after_a_kill() {
    for name in ["bad.gz", "bad.zst"] {
        let folder = Folder::new();
        let mut command = folder.command(&["stamp", "--format", "ndjson", "--rejects", name]);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        for n in 1..=2 {
            writeln!(child.stdin.as_mut().unwrap(), "{{\"id\":{n}.5,\"n\":{n}}}").unwrap();
            messages.find(|message| message.starts_with("rejected")).unwrap();
        }
        child.kill().unwrap();
        child.wait().unwrap();
        folder.run(&["stamp", name, "--id", "n"]).ends(0, &["2 stamped"]);
    }
}
