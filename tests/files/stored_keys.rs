//! `tiebreak report` on documents that already hold a key.

use serde_json::{Value, json};

use crate::support::{Folder, Template, numbered};

fn report(folder: &Folder, name: &str, flags: &[&str]) -> Value {
    folder.run(&[&["report", name, "--json", "--hash", "pair"], flags].concat()).succeeds().json()
}

fn counts(report: &Value) -> Value {
    json!(["present", "missing", "collisions", "bits"].map(|member| &report["stored"][member]))
}

/// Runs the command that the report advises, and reports on what that wrote.
fn after_its_advice(folder: &Folder, found: &Value, flags: &[&str]) -> Value {
    let command = found["next_command"].as_str().unwrap().replacen("tiebreak", "\"$0\"", 1);
    folder.shell(&command).succeeds();
    report(folder, "stamped-in", flags)
}

#[test]
fn stamped_documents_need_nothing_and_the_others_are_counted() {
    let lines = numbered(10_000);
    let (plain, stamped) = (Template(&lines).input(), Template(&lines).output());
    assert_eq!(report(&Folder::with("in", plain), "in", &[])["stored"], Value::Null);

    let found = report(&Folder::with("in", &stamped), "in", &["--check"]);
    assert_eq!(counts(&found), json!([10_000, 0, 0, 104]));
    assert_eq!(
        [&found["advice"]["next"], &found["next_command"]],
        [&json!("nothing"), &Value::Null]
    );

    let folder = Folder::with("in", format!("{{\"id\":\"a\"}}\n{stamped}{{\"id\":\"b\"}}\n"));
    let found = report(&folder, "in", &[]);
    assert_eq!(
        (counts(&found), &found["advice"]["next"]),
        (json!([10_000, 2, 0, 104]), &json!("stamp"))
    );
    assert_eq!(counts(&after_its_advice(&folder, &found, &[])), json!([10_002, 0, 0, 104]));
}

#[test]
fn a_copied_key_is_a_finding_that_the_advised_command_mends() {
    let folder =
        Folder::with("in", Template("{\"id\":1«1»}\n{\"id\":2«2»}\n{\"id\":3«1»}\n").output());
    let found = report(&folder, "in", &[]);
    assert_eq!(
        (counts(&found), &found["advice"]["next"]),
        (json!([3, 0, 1, 104]), &json!("repair_keys"))
    );
    assert_eq!(found["stored"]["largest_groups"][0]["ids"][1]["id"], "3");
    folder.run(&["report", "in", "--check"]).ends(1, &[]);
    assert_eq!(after_its_advice(&folder, &found, &[])["advice"]["next"], "nothing");
}

#[test]
fn collisions_in_an_old_hash_field_are_counted_in_every_form() {
    // 30,000 ids with 29,000 hashes, some written as strings, and two without a hash.
    let hash = |n: i64| (n % 29_000 - 14_000) * 100_000;
    let line = |n: i64| match n % 3 {
        0 => format!("{{\"id\":{n},\"old\":{{\"hash\":\"{}\"}}}}\n", hash(n)),
        _ => format!("{{\"id\":{n},\"old.hash\":{}}}\n", hash(n)),
    };
    let json: String = (0..30_000).map(line).collect();
    let json = json + "{\"id\":-1,\"old.hash\":null}\n{\"id\":-2}\n";
    let csv: String = (0..30_000).map(|n| format!("{n},\"{}\"\n", hash(n))).collect();
    for input in [json, format!("id,old.hash\n{csv}-1,\n-2,\"\"\n")] {
        let folder = Folder::with("in", input);
        for memory in ["1GB", "1kB"] {
            let found = report(&folder, "in", &["--stored", "old.hash", "--memory", memory]);
            assert_eq!(counts(&found), json!([30_000, 2, 1000, 32]));
            assert_eq!(found["stored"]["group_sizes"], json!([{"size": 2, "groups": 1000}]));
            assert_eq!(found["advice"]["next"], "replace_key");
        }
    }
}

#[test]
fn a_narrow_key_under_the_default_name_gets_a_new_one_beside_it() {
    let folder = Folder::with("in", "{\"id\":1,\"tiebreak\":5}\n{\"id\":2,\"tiebreak\":6}\n");
    let found = report(&folder, "in", &["--stored", "tiebreak"]);
    let after = after_its_advice(&folder, &found, &["--stored", "sort_key,sort_key2"]);
    assert_eq!(after["advice"]["next"], "nothing");
}

#[test]
fn keys_of_text_are_compared_and_a_pair_keeps_its_order() {
    let folder = Folder::with("in", "id,a,b\n1,x,y\n2,y,x\n3,x,y\n4,z,z\n5,w,w\n");
    assert_eq!(counts(&report(&folder, "in", &["--stored", "a,b"])), json!([5, 0, 1, null]));
    let absent = report(&folder, "in", &["--stored", "c"]);
    assert_eq!(counts(&absent), json!([0, 5, 0, null]));
    folder.run(&["report", "in", "--stored", "c", "--check"]).ends(2, &["no document has"]);
    folder.run(&["report", "in", "--stored", "a,b,c"]).ends(2, &["one or two fields"]);
}
