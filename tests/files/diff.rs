//! `diff` between files.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Folder, Run};

fn diff(a: &str, b: &str, flags: &[&str]) -> Run {
    diff_named(("a.ndjson", a), ("b.ndjson", b), flags)
}

fn diff_named(a: (&str, &str), b: (&str, &str), flags: &[&str]) -> Run {
    let folder = Folder::with(a.0, a.1);
    folder.write(b.0, b.1);
    folder.run(&[&["diff", a.0, b.0], flags].concat())
}

/// The field in which two documents with the same id first differ, if they do.
#[track_caller]
fn first_difference(a: &str, b: &str, flags: &[&str]) -> Option<String> {
    let [a, b] = [a, b].map(|members| format!(r#"{{"id":1,{members}}}"#));
    let report = diff(&a, &b, &[&["--json"], flags].concat()).json();
    assert_eq!(report["agree"], report["same"] == 1, "{report}");
    report["examples"][0]["field"].as_str().map(str::to_owned)
}

#[test]
fn each_kind_of_difference_is_counted_and_shown() {
    let a = r#"{"id":"same","n":1} {"id":"gone"} {"id":"changed","a":1,"l":[{"p":1},{"p":2}]}"#;
    let b = r#"{"id":"changed","a":1,"l":[{"p":1},{"p":3}]} {"id":"new\n"} {"id":"same","n":1}"#;
    let expected = r#"missing: "gone"
extra: "new\n"
different: "changed", in l[1].p: 2 in A, 3 in B
A and B do not agree: 1 the same, 1 missing from B, 1 extra in B, 1 different
"#;
    assert_eq!(diff(a, b, &[]).ends(1, &[]).text(), expected);
    let report = diff(a, b, &["--json"]).ends(1, &[]).json();
    let members = ["same", "missing", "extra", "different"].map(|name| &report[name]);
    assert_eq!(json!(members), json!([1, ["gone"], ["new\n"], ["changed"]]));
    assert_eq!(diff(a, b, &["--json", "--ids"]).ends(1, &[]).json()["same"], 2);
    assert_eq!(diff(a, a, &[]).succeeds().text(), "A and B agree: 3 the same\n");
    let only_same = ["--query", r#"{"term":{"n":1}}"#];
    assert_eq!(diff(a, b, &only_same).succeeds().text(), "A and B agree: 1 the same\n");
}

#[test]
fn documents_are_values_with_exact_numbers() {
    let same = [
        (r#""a":1.0,"b":1.10,"c":1e3"#, r#""c":1000, "b":1.1, "a":1"#),
        (r#""\u0061":"\u00e9\/""#, r#""a":"é/""#),
        (r#""a":1,"tiebreak":5,"tiebreak2":6"#, r#""a":1"#),
        (r#""a":{"$numberLong":"7"},"b":{"$date":1000}"#, r#""a":7,"b":"1970-01-01T00:00:01Z""#),
    ];
    for (a, b) in same {
        assert_eq!(first_difference(a, b, &[]), None, "{a}");
    }
    let different = [
        (r#""a":9007199254740993"#, r#""a":9007199254740992"#, "a"),
        (r#""a":0.10000000000000000001"#, r#""a":0.1"#, "a"),
        (r#""a":1e400"#, r#""a":1e401"#, "a"),
        (r#""a":"1""#, r#""a":1"#, "a"),
        (r#""a":null,"b":1"#, r#""b":2"#, "a"),
        (r#""a":[1,2]"#, r#""a":[2,1]"#, "a[0]"),
        (r#""a":[1]"#, r#""a":[1,1]"#, "a[1]"),
        (r#""a":1,"a":2"#, r#""a":2"#, "a"),
        (r#""a":{"tiebreak":1}"#, r#""a":{"tiebreak":2}"#, "a.tiebreak"),
    ];
    for (a, b, field) in different {
        assert_eq!(first_difference(a, b, &[]).as_deref(), Some(field), "{a}");
    }
    let (a, b) = (r#""at":1,"m":{"by":"x"},"z":1"#, r#""at":2,"z":2"#);
    assert_eq!(first_difference(a, b, &["--ignore", "at,m.by"]).as_deref(), Some("z"));
    assert_eq!(first_difference(a, b, &["--ignore", "at,m", "--ignore", "z"]), None);
}

#[test]
fn a_cell_equals_the_typed_value_that_it_spells() {
    let table = ("a.csv", "id,n,ok,user.name,none,code\n1,1.10,TRUE,ann,,1.10\n");
    let typed = r#"{"id":1,"n":1.1,"ok":true,"user":{"name":"ann"},"none":null,"code":"1.10"}"#;
    diff_named(table, ("b.ndjson", typed), &[]).succeeds();
    diff_named(("b.ndjson", typed), table, &[]).succeeds();
    for (old, new, field) in
        [("\"1.10\"", "\"1.1\"", "code"), ("true", "false", "ok"), ("null", "0", "none")]
    {
        let report = diff_named(table, ("b.ndjson", &typed.replace(old, new)), &["--json"]).json();
        assert_eq!(report["examples"][0]["field"], field);
    }
    diff_named(table, ("b.csv", &table.1.replace("1.10", "1.1")), &[]).ends(1, &[]);
}

#[test]
fn a_repeated_id_is_a_finding_unless_its_copies_are_separate_documents() {
    let report = diff(r#"{"id":1,"n":1} {"id":"1","n":2}"#, r#"{"id":"1","n":2}"#, &["--json"]);
    let report = report.ends(1, &[]).json();
    assert_eq!((&report["repeated"], &report["same"]), (&json!(["1"]), &json!(1)));

    let hit = |routing, n| format!(r#"{{"_id":"1","_routing":"{routing}","_source":{{"n":{n}}}}}"#);
    let both = hit("x", 1) + &hit("y", 2);
    let run = diff(&both, &(hit("y", 2) + &hit("x", 1)), &[]).succeeds();
    assert!(run.text().ends_with("agree: 2 the same, 1 id repeated\n"), "{}", run.text());
    let report = diff(&both, &hit("y", 2), &["--json"]).ends(1, &[]).json();
    assert_eq!(
        (&report["missing"], &report["examples"][0]["routing"]),
        (&json!(["1"]), &json!("x"))
    );
    let swapped = diff(&both, &(hit("x", 2) + &hit("y", 1)), &["--json"]).json();
    assert_eq!(swapped["different"], json!(["1", "1"]));
}

#[test]
fn an_id_field_matches_records_whose_own_ids_differ() {
    let (a, b) = (r#"{"_id":"p","_source":{"sku":7}}"#, r#"{"_id":"q","_source":{"sku":7}}"#);
    diff(a, b, &[]).ends(1, &[]);
    diff(a, b, &["--id", "sku"]).succeeds();
    diff(a, r#"{"_id":"p","sku":7}"#, &[]).succeeds();
}

#[test]
fn the_actions_delete_only_if_asked_and_never_after_a_bad_record() {
    let folder = Folder::with("a.json", "[{\"id\":1,\n \"n\":1.10,\"tiebreak\":5}]");
    folder.write("b.ndjson", r#"{"id":2}"#);
    let write = "{\"index\":{\"_id\":\"1\"}}\n{\"id\":1,\"n\":1.10}\n";
    folder.run(&["diff", "a.json", "b.ndjson", "-o", "fix"]).ends(1, &["it takes --delete"]);
    assert_eq!(folder.read("fix"), write);
    folder.run(&["diff", "a.json", "b.ndjson", "-o", "fix", "--delete"]).ends(1, &[]);
    assert_eq!(folder.read("fix"), format!("{write}{{\"delete\":{{\"_id\":\"2\"}}}}\n"));

    folder.run(&["diff", "a.json", "b.ndjson", "-o", "b.ndjson"]).ends(2, &["would overwrite"]);
    folder.write("bad.ndjson", "{\"id\":1}\n{\"id\":2\n");
    folder
        .run(&["diff", "b.ndjson", "bad.ndjson", "-o", "none"])
        .ends(2, &["cannot read B", "line 2"]);
    assert!(!folder.path("none").exists());
    folder.run(&["diff", "-", "-"]).ends(2, &["only one side"]);
    folder.run(&["diff", "a.json", "b.ndjson", "b.ndjson"]).ends(2, &["two sources"]);
}

#[test]
fn the_least_memory_gives_what_a_plain_comparison_does() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut side = || -> BTreeMap<String, bool> {
        (0..40_000).map(|_| (format!("id-{}", random.u16(..30_000)), random.u8(..9) == 0)).collect()
    };
    let (a, b) = (side(), side());
    let folder = Folder::new();
    for (name, side) in [("a", &a), ("b", &b)] {
        let mut lines: Vec<_> =
            side.iter().map(|(id, n)| json!({"id": id, "n": n}).to_string()).collect();
        random.shuffle(&mut lines);
        folder.write(name, lines.join("\n"));
    }
    let report = folder.run(&["diff", "a", "b", "--json", "--memory", "1KB"]).ends(1, &[]).json();
    let only_in = |one: &BTreeMap<String, bool>, other: &BTreeMap<String, bool>| -> Value {
        one.keys().filter(|&id| !other.contains_key(id)).cloned().collect()
    };
    let different = a.iter().filter(|&(id, n)| b.get(id) == Some(&!n)).map(|(id, _)| id.clone());
    assert_eq!(report["missing"], only_in(&a, &b));
    assert_eq!(report["extra"], only_in(&b, &a));
    assert_eq!(report["different"], different.collect::<Value>());
    assert_eq!(report["same"], a.iter().filter(|&(id, n)| b.get(id) == Some(n)).count());
    let no_room = ["diff", "a", "b", "--memory", "1KB", "--temp-dir", "nowhere"];
    folder.run(&no_room).ends(2, &["nowhere", "--temp-dir"]);
}
