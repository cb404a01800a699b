//! Files as editors, shells and spreadsheets save them.

use crate::{
    forms::FORMS,
    support::{Folder, Template, gzip, stamp},
};

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_form_survives_marks_encodings_and_line_endings() {
    let ways: [fn(&str) -> Vec<u8>; 6] = [
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
        |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\n{}\n\n", text.replace('\n', "\n \n")).into(),
        |text| text.trim_end().into(),
    ];
    for (form, save) in FORMS.iter().flat_map(|form| ways.map(|save| (form, save))) {
        let template = form.template(0..3);
        let name = format!("Données {}", form.name.to_uppercase());
        let run = stamp(&name, save(&Template(&template).input()), &[]).ends(0, &["3 stamped"]);
        assert_eq!(run.stdout, save(&Template(&template).output()), "{template}");
    }
}

#[test]
fn a_compressed_table_is_known_by_its_inner_extension() {
    let table = Template("id«=,tiebreak,tiebreak2»\n1«,1»\n");
    assert_eq!(stamp("A.CSV.GZ", gzip(table.input()), &[]).succeeds().text(), table.output());
}

#[test]
fn tables_as_spreadsheets_write_them() {
    for table in [
        "ID;price«=;tiebreak;tiebreak2»\r\n007;1,50«;007»\r\n;«=;;»\r\n",
        "Orders, March\n\n id ,a,b«=,tiebreak,tiebreak2»\n x ,,«, x »\n",
        "Orders,,\n,,\n\"id\",a,b«=,tiebreak,tiebreak2»\n\"a\"\"b\",5\" disk,\"\"«,a\"b»\n,,«=,,»\n",
        "sep=;\nid;a;b«=;tiebreak;tiebreak2»\n1;2;3«;1»\n",
        "id|n«=|tiebreak|tiebreak2»\n1|2«|1»\n",
        "id,n«=,tiebreak,tiebreak2»\r1,2«,1»\r2,3«,2»\r",
        "id,n«=,tiebreak,tiebreak2»\n\"a\r\nb\",2«,a\r\nb»\n",
        "id,n«=,tiebreak,tiebreak2»\n",
    ] {
        Template(table).holds("a.csv", &[]);
    }
    Template("Order Número,n«=,tiebreak,tiebreak2»\n1,2«,1»\n")
        .holds("a.csv", &["--id", "order número"]);
}

#[test]
fn rows_added_to_a_stamped_table_get_their_keys() {
    let whole = Template("id,tiebreak,tiebreak2,n\n1«,1»,2\n").output();
    assert_eq!(stamp("a.csv", "id,tiebreak,tiebreak2,n\n1,,,2\n", &[]).succeeds().text(), whole);
}

#[test]
fn an_unknown_encoding_is_refused_until_it_is_named() {
    let table = Template("id,n«=,tiebreak,tiebreak2»\ncafé,1«,café»\n");
    let latin = |text: String| text.chars().map(|character| character as u8).collect::<Vec<_>>();
    stamp("a.csv", latin(table.input()), &[]).ends(2, &["a.csv, line 2", "--encoding"]);
    let run = stamp("a.csv", latin(table.input()), &["--encoding", "windows-1252"]);
    assert_eq!(run.succeeds().stdout, latin(table.output()));

    let unmarked = |text: String| utf16(&text, u16::to_le_bytes);
    stamp("a.csv", unmarked(table.input()), &[]).ends(2, &["--encoding utf-16le"]);
    let run = stamp("a.csv", unmarked(table.input()), &["--encoding", "utf-16le"]);
    assert_eq!(run.succeeds().stdout, unmarked(table.output()));
}

#[test]
fn ids_that_a_spreadsheet_rounded_are_called_out() {
    for id in ["1.23E+15", "1,23E+15", "1E+15"] {
        let table = format!("id;n«=;tiebreak;tiebreak2»\n{id};1«;{id}»\n");
        stamp("a.csv", Template(&table).input(), &[]).ends(2, &["line 2", id, "spreadsheet"]);
        stamp("a.txt", id, &[]).ends(2, &["line 1", "--allow-scientific-ids"]);
        Template(&table).holds("a.csv", &["--allow-scientific-ids"]);
    }
    stamp("a.txt", "12E15\n1e5\n", &[]).succeeds();
}

#[test]
fn space_around_an_id_is_kept_and_pointed_out() {
    let said = ["line 2: the id \"b \" has white space at an end"];
    Template("a«\ta»\nb «\tb »\n").holds("a.txt", &[]).ends(0, &said);
    Template("n,id«=,tiebreak,tiebreak2»\n1,b «,b »\n").holds("a.csv", &[]).ends(0, &said);
    stamp("a.csv", "Details,,Values\nid,a,b\n1,2,3\n", &[]).ends(2, &["may be a title or data"]);
}

#[test]
fn what_is_ambiguous_names_the_flag_that_settles_it() {
    for (name, text, flags) in [
        ("a.csv", "id,a;id\n1,2;3\n", ["--delimiter", ";"]),
        ("a.csv", "made,today\nid,n\n1,2\n", ["--header-line", "2"]),
        ("a", "id\n1\n2\n", ["--format", "csv"]),
        ("a", "sku,n\n1,2\n3,4\n", ["--id", "sku"]),
        ("a", "<html>\n", ["--format", "ids"]),
    ] {
        stamp(name, text, &[]).ends(2, &[flags[0]]);
        stamp(name, text, &flags).succeeds();
    }
    stamp("a.csv", "ID,Id\n1,2\n", &[]).ends(2, &["present twice"]);
}

#[test]
fn an_unknown_id_lists_what_is_there() {
    stamp("a.ndjson", r#"{"sku":1,"name":2}"#, &["--id", "skew"])
        .ends(2, &["\"skew\"", "the fields are \"sku\", \"name\""]);
    stamp("a.csv", "sku;name\n1;2\n", &[]).ends(2, &["the columns are \"sku\", \"name\""]);
}

#[test]
fn the_default_id_is_decided_once_for_each_input() {
    let input = "{\"_id\":1,\"id\":2}\n{\"id\":3}\n";
    stamp("a.ndjson", input, &[]).ends(2, &["the id is \"_id\"", "line 2", "no id field \"_id\""]);
}

#[test]
fn an_empty_input_says_so() {
    for empty in ["".into(), "\n \r\n".into(), "\u{feff}".into(), "[ ]".into(), gzip("")] {
        let folder = Folder::with("a.json", empty);
        folder.run(&["stamp", "a.json"]).ends(0, &["a.json: the input is empty"]);
        folder.run(&["report", "a.json"]).ends(0, &["a.json: the input is empty"]);
        folder.run(&["report", "a.json", "--check"]).ends(2, &["no ids"]);
    }
}

#[test]
fn a_doubled_carriage_return_is_no_part_of_an_id() {
    for (name, text) in [
        ("a.csv", "n,id«=,tiebreak,tiebreak2»\r\r\n\"x\ry\",1«,1»\r\r\nz,2«,2»\r\r\n"),
        ("a.txt", "1«\t1»\r\r\n2«\t2»\r\r\n"),
    ] {
        let text = Template(text);
        assert_eq!(stamp(name, text.input(), &[]).ends(0, &[]).text(), text.output());
    }
}
