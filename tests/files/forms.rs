//! Every form gives the same keys, and comes back as it was read.

use std::io::{self, Read};

use tiebreak::{Enricher, Input};

use crate::support::{Folder, Template, gzip, numbered, stamp, zstd};

/// A form's file name and description, and its template: start, record, separator and end. `%`
/// stands for the id.
pub struct Form {
    pub name: &'static str,
    described: &'static str,
    parts: [&'static str; 4],
}

const fn form(name: &'static str, described: &'static str, parts: [&'static str; 4]) -> Form {
    Form { name, described, parts }
}

pub const FORMS: [Form; 12] = [
    form("a.ndjson", "NDJSON", ["", r#"{"id":"%","é":"}\"]"«%»}"#, "\n", "\n"]),
    form("a.json", "a JSON array", ["[", r#"{"s":"},{\\","id":"%"«%»}"#, ",", "]"]),
    form("a.json", "a JSON array", ["[\n", "  {\n    \"id\": \"%\"«%»\n  }", ",\n", "\n]\n"]),
    form(
        "a.json",
        "concatenated JSON",
        ["", "{\n  \"id\": \"%\",\n  \"a\": {\n  }«%»\n}", "\n", "\n"],
    ),
    form("a.json", "concatenated JSON", ["", r#"{"id":"%"«%»}"#, "", ""]),
    form("a.ndjson", "a bulk file", ["", "{\"index\":{\"_id\":\"%\"}}\n{\"id\":0«%»}", "\n", "\n"]),
    form("a.json", "export lines", ["", r#"{"_id":"%","_source":{"a":1«%»},"z":2}"#, "\n", "\n"]),
    form("a.json", "an array of hits", ["[", r#"{"_source":{"a":1«%»},"_id":"%"}"#, ",\n", "]"]),
    form("a.json", "NDJSON", ["", r#"{"_id":{"$oid":"%"},"id":0«%»}"#, "\n", "\n"]),
    form("a.csv", "CSV", ["é,id«=,tiebreak,tiebreak2»\n", "\"a,\"\"b\"\"\nc\",%«,%»", "\n", "\n"]),
    form("a.tsv", "TSV", ["id\tn«=\ttiebreak\ttiebreak2»\n", "\"%\"\t1,5«\t%»", "\n", "\n"]),
    form("a.txt", "a list of ids", ["", "%«\t%»", "\n", "\n"]),
];

impl Form {
    pub fn template(&self, ids: impl IntoIterator<Item = usize>) -> String {
        let [start, record, separator, end] = self.parts;
        let records: Vec<_> =
            ids.into_iter().map(|id| record.replace('%', &format!("00{id}"))).collect();
        [start, &records.join(separator), end].concat()
    }
}

#[test]
fn each_form_is_detected_and_kept_over_many_chunks() {
    for form in &FORMS {
        let template = form.template(0..30_000);
        Template(&template).holds(form.name, &[]).ends(0, &[form.described, "30,000 stamped"]);
    }
}

#[test]
fn each_form_is_read_compressed_and_from_a_pipe() {
    for form in &FORMS {
        let template = form.template(0..50);
        let (input, output) = (Template(&template).input(), Template(&template).output());
        let (head, tail) = input.as_bytes().split_at(input.len() / 2);
        let flags: &[&str] = if form.name == "a.txt" { &["--format", "ids"] } else { &[] };
        for stored in [
            input.clone().into(),
            [gzip(head), gzip(tail)].concat(),
            [zstd(head), zstd(tail)].concat(),
        ] {
            let folder = Folder::new();
            assert_eq!(
                folder.pipe(&stored, &[&["stamp"], flags].concat()).succeeds().text(),
                output
            );
            let report = folder.pipe(&stored, &["report", "--json"]).succeeds().json();
            assert_eq!(report["distinct_ids"], 50);
        }
    }
}

struct ByteByByte<'a>(&'a [u8]);

impl Read for ByteByByte<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(1).read(buffer)
    }
}

#[test]
fn no_form_depends_on_where_a_read_ends() {
    for form in &FORMS {
        let template = form.template(0..30);
        let (text, mut output) = (Template(&template).input(), Vec::new());
        let input = Input::reader(form.name, ByteByByte(text.as_bytes()));
        Enricher::default().stamp_inputs(input, &mut output, None).unwrap();
        assert_eq!(String::from_utf8(output).unwrap(), Template(&template).output());
    }
}

#[test]
fn several_files_make_one_of_the_same_form() {
    for form in FORMS.iter().filter(|form| !form.parts[2].is_empty()) {
        let (folder, other) = (Folder::new(), format!("b{}", form.name));
        folder.write(form.name, Template(&form.template(0..3)).input().trim_end());
        folder.write(&other, Template(&form.template(3..6)).input());
        let joined = folder.run(&["stamp", form.name, &other]).succeeds();
        let bare = |text: &str| text.replace('\n', "");
        assert_eq!(bare(joined.text()), bare(&Template(&form.template(0..6)).output()));
        stamp(form.name, joined.stdout, &[]).ends(0, &["6 stamped"]);
    }
}

#[test]
fn files_of_different_forms_are_reported_on_but_not_joined() {
    let folder = Folder::with("a.csv", "id,n\n1,2\n");
    folder.write("b.ndjson", "{\"id\":1}\n");
    folder.write("c.csv", "n,id\n1,2\n");
    folder.run(&["stamp", "a.csv", "b.ndjson"]).ends(2, &["is NDJSON, not CSV"]);
    folder.run(&["stamp", "a.csv", "c.csv"]).ends(2, &["has other columns"]);
    let report = folder.run(&["report", "a.csv", "b.ndjson", "c.csv", "--json"]).succeeds().json();
    assert_eq!([&report["distinct_ids"], &report["repeats"]], [2, 1]);
}

#[test]
fn the_output_is_compressed_as_its_name_says() {
    let lines = numbered(60_000);
    let (folder, output) =
        (Folder::with("in", Template(&lines).input()), Template(&lines).output());
    folder.run(&["stamp", "in", "-o", "out.GZ"]).succeeds();
    assert_eq!(folder.shell("gzip -dc <out.GZ").succeeds().text(), output);
    folder.run(&["stamp", "in", "-o", "out.zst"]).succeeds();
    assert_eq!(zstd::decode_all(&folder.bytes("out.zst")[..]).unwrap(), output.as_bytes());
    folder.run(&["stamp", "-o", "empty.gz"]).succeeds();
    assert_eq!(folder.shell("gzip -dc empty.gz").succeeds().text(), "");
}

#[test]
fn a_bulk_file_keeps_the_meaning_of_each_action() {
    let bulk = r#"{"create":{"_index":"i","_id":"a"}}
{"delete":"is only a field"«a»}
{"delete":{"_index":"i","_id":"b"}}
{"update":{"_index":"i","_id":"a"}}
{"doc":{"n":1«a»},"upsert":{"n":0«a»}}
{"update":{"_index":"i","_id":"c"}}
{"script":{"source":"ctx._source.n++"}}
{"index":{"_index":"i","_id":"a"}}
{"n":2«a»}
"#;
    Template(bulk).holds("a.ndjson", &[]).ends(0, &["2 updates", "2 passed on"]);
}

#[test]
fn a_bulk_files_id_can_be_a_field() {
    let bulk = "{\"index\":{\"_id\":\"a\"}}\n{\"sku\":7«7»}\n{\"index\":{}}\n{\"sku\":8«8»}\n";
    Template(bulk).holds("a.ndjson", &["--id", "sku"]);
    let two_documents = Template(bulk).input().replace('8', "7");
    stamp("a.ndjson", two_documents, &["--id", "sku"]).ends(1, &["repeated id: \"7\""]);
}

#[test]
fn composite_ids_agree_between_json_and_tables() {
    let flags = ["--id", "a", "--id", "b"];
    Template("{\"b\":23,\"a\":\"1\"«1:12:23»}\n").holds("a.ndjson", &flags);
    Template("b,a«=,tiebreak,tiebreak2»\n23,\"1\"«,1:12:23»\n").holds("a.csv", &flags);
}
