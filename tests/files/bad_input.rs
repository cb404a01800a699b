//! Bad input names its file, line and cause, and no record goes missing.

use std::fs;

use crate::support::{Folder, Template, gzip, numbered, stamp, zstd};

/// The name, the text before a bad record, that record, the text after it, its line and the cause.
type Case = (&'static str, &'static str, &'static [u8], &'static str, u32, &'static str);

const ONE: &str = "{\"id\":1«1»}\n";
const TWO: &str = "{\"id\":2«2»}\n";
const HEADER: &str = "id,n«=,tiebreak,tiebreak2»\n1,x«,1»\n";
const ROW: &str = "2,y«,2»\n";
const ACTION: &str = "{\"index\":{\"_id\":1}}\n{\"n\":1«1»}\n";
const HIT: &str = "{\"_id\":1,\"_source\":{\"n\":1«1»}}\n";

const CASES: [Case; 21] = [
    ("a.ndjson", ONE, b"{\"id\":3,\"a\":\"cut sh\n", TWO, 2, "invalid JSON"),
    ("a.ndjson", "", b"{\"id\":3,}\n", TWO, 1, "invalid JSON"),
    ("a.ndjson", ONE, b"{\"id\":3,\"a\":[01]}\n", TWO, 2, "invalid JSON"),
    ("a.ndjson", ONE, b"{\"id\":3,\"a\":NaN}\n", TWO, 2, "invalid JSON"),
    ("a.ndjson", ONE, b"{\"id\":3,\"a\":\"\\x\"}\n", TWO, 2, "invalid JSON"),
    ("a.ndjson", ONE, b"{\"id\":3}{\"id\":4}\n", TWO, 2, "invalid JSON"),
    ("a.ndjson", ONE, b"{\"id\":3,\"far\":{\"away\":\"\xc3\"}}\n", TWO, 2, "invalid UTF-8"),
    ("a.ndjson", ONE, b"\xef\xbb\xbf{\"id\":3}\n", TWO, 2, "byte-order mark"),
    ("a.ndjson", ONE, b"42\n", TWO, 2, "not a JSON object"),
    ("a.ndjson", ONE, b"{\"id\":3,\"tiebreak\":1,\"tiebreak\":2}\n", TWO, 2, "present twice"),
    ("a.csv", HEADER, b"3\n", ROW, 3, "1 cell"),
    ("a.csv", HEADER, b"3,a,b\n", ROW, 3, "3 cells"),
    ("a.csv", HEADER, b",a\n", ROW, 3, "is empty"),
    ("a.csv", HEADER, b"3,\xff\n", ROW, 3, "invalid UTF-8"),
    ("a.csv", HEADER, b"id,n\n", ROW, 3, "the header occurs again"),
    ("a.csv", HEADER, b"3\r4,a\n", ROW, 3, "a line break of another kind"),
    ("a.txt", "1«\t1»\n", b"3\r4\n", "2«\t2»\n", 2, "a line break of another kind"),
    ("a.txt", "1«\t1»\n", b"a\0b\n", "2«\t2»\n", 2, "zero byte"),
    ("a.ndjson", ACTION, b"{\"index\":{\"_id\":3}}\n", "", 3, "no document line"),
    ("a.ndjson", ACTION, b"{\"index\":{\"_id\":3}}\n{\"n\":}\n", "", 4, "invalid JSON"),
    ("a.ndjson", HIT, b"{\"_id\":3}\n", "", 2, "no _source"),
];

#[test]
fn a_bad_record_stops_the_run_or_is_set_aside() {
    for (name, before, bad, after, line, cause) in CASES {
        let (before, after) = (Template(before), Template(after));
        let input = [before.input().as_bytes(), bad, after.input().as_bytes()].concat();
        let (folder, place) = (Folder::with(name, input), format!("{name}, line {line}:"));
        folder.run(&["stamp", name]).ends(2, &[&place, cause]);
        let run = folder.run(&["stamp", name, "--rejects", "bad"]).ends(1, &[&place, cause]);
        assert_eq!(run.text(), before.output() + &after.output());
        let header: &[u8] = if name == "a.csv" { b"id,n\n" } else { b"" };
        assert_eq!(folder.bytes("bad"), [header, bad].concat());
    }
}

#[test]
fn an_array_stays_valid_whichever_elements_are_rejected() {
    for pattern in 0..8 {
        let is_bad = |n: &u32| pattern >> n & 1 == 1;
        let element = |n| if is_bad(&n) { "{}".to_owned() } else { format!("{{\"id\":{n}}}") };
        let folder = Folder::with("a.json", format!("[{}]", [0, 1, 2].map(element).join(", ")));
        let stamped = folder.run(&["stamp", "a.json", "--rejects", "bad"]).json();
        let ids = stamped.as_array().unwrap().iter().map(|one| one["id"].as_u64().unwrap() as u32);
        assert!(ids.eq((0..3).filter(|n| !is_bad(n))), "{stamped}");
        assert_eq!(folder.read("bad"), "{}\n".repeat((0..3).filter(is_bad).count()));
    }
}

#[test]
fn damage_that_hides_the_next_record_stops_the_run_even_with_rejects() {
    for (name, text, line) in [
        ("a.json", "[\n{\"id\":1},\n{\"id\":2}", "line 3"),
        ("a.json", "[\n{\"id\":1}\n{\"id\":2}]", "line 3"),
        ("a.json", "[{\"id\":1}]\n[{\"id\":2}]", "line 2"),
        ("a.json", "{\n\"id\": 1\n}\n{\n\"id\": 2", "line 5"),
        ("a.csv", "id,n\n1,\"open\n2,b\n3,c\n", "line 2"),
    ] {
        stamp(name, text, &["--rejects", "bad"]).ends(2, &[name, line]);
    }
}

#[test]
fn a_damaged_archive_is_never_taken_for_a_whole_one() {
    let text = Template(&numbered(20_000)).input();
    for (whole, format) in [(gzip(&text), "gzip"), (zstd(&text), "zstd")] {
        let cut = [5, whole.len() / 2, whole.len() - 1].map(|length| whole[..length].to_vec());
        for damaged in cut.into_iter().chain([[&whole[..], b"{\"id\":\"more\"}\n"].concat()]) {
            let folder = Folder::with("in", damaged);
            let run = folder.run(&["stamp", "in", "-o", "out", "--rejects", "/dev/null"]);
            run.ends(2, &["error: in", &format!("the {format} data is damaged or cut short")]);
            assert_eq!(folder.names(), ["in"]);
        }
    }
}

#[test]
fn what_is_no_text_is_named_for_what_it_is() {
    stamp("a.csv", b"PK\x03\x04\x14\0\0\0", &[]).ends(2, &["a.csv: this is a binary file"]);
    stamp("a.txt", b"\xff\xfea\0\n\0b", &[]).ends(2, &["line 2", "not valid UTF-16LE"]);
    let folder = Folder::new();
    fs::create_dir(folder.path("data")).unwrap();
    folder.run(&["stamp", "data"]).ends(2, &["data: this is a directory"]);
    folder.run(&["report", "absent"]).ends(2, &["absent: cannot read"]);
}

#[test]
fn names_and_ids_cannot_drive_the_terminal() {
    let (name, id) = ("\u{1b}[2J\u{202e}.txt", "\u{1b}]0;title\u{7}\u{9b}\u{2066}");
    let folder = Folder::with(name, format!("{id}\n{id}\n"));
    let [stamped, report] =
        ["stamp", "report"].map(|job| folder.run(&[job, name, "--format", "ids"]));
    for shown in [&stamped.stderr, &report.stderr, report.text()] {
        assert!(shown.is_ascii() && !shown.contains(['\u{1b}', '\u{7}']), "{shown:?}");
        assert!(shown.contains(r"\u{1b}[2J\u{202e}.txt"), "{shown:?}");
    }
}
