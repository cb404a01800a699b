//! `stamp --make-ids`.

use serde_json::Value;

use crate::support::{key, stamp};

const FLAGS: &[&str] = &["--make-ids", "web"];

fn members(id: &str) -> String {
    let [first, second] = key(id);
    format!(r#""tiebreak":{first},"tiebreak2":{second}"#)
}

fn cells(id: &str) -> String {
    key(id).map(|value| value.to_string()).join(",")
}

#[test]
fn every_form_gets_ids_from_its_lines_and_keeps_them_when_stamped_again() {
    let [one, two, three, four, own] = ["web:1", "web:2", "web:3", "web:4", "own"].map(members);
    let cases = [
        (
            "log.ndjson",
            "{\"a\":1}\n\n{\"a\":1}\n{}\n{\"_id\":\"own\"}\n",
            format!(
                "{{\"_id\":\"web:1\",\"a\":1,{one}}}\n\n{{\"_id\":\"web:3\",\"a\":1,{three}}}\n\
                 {{\"_id\":\"web:4\",{four}}}\n{{\"_id\":\"own\",{own}}}\n"
            ),
        ),
        (
            "log.json",
            r#"[{"a":1}, {"a":1,"_id":null}]"#,
            format!(r#"[{{"_id":"web:1","a":1,{one}}}, {{"a":1,"_id":"web:2",{two}}}]"#),
        ),
        (
            "log.bulk",
            "{\"index\":{}}\n{\"a\":1}\n{\"create\":{\"_index\":\"i\"}}\n{\"a\":1}\n",
            format!(
                "{{\"index\":{{\"_id\":\"web:1\"}}}}\n{{\"a\":1,{one}}}\n\
                 {{\"create\":{{\"_id\":\"web:3\",\"_index\":\"i\"}}}}\n{{\"a\":1,{three}}}\n"
            ),
        ),
        (
            "log.csv",
            "a,b\n1,2\n,\n1,2\n",
            format!(
                "a,b,_id,tiebreak,tiebreak2\n1,2,\"web:2\",{}\n,,,,\n1,2,\"web:4\",{}\n",
                cells("web:2"),
                cells("web:4")
            ),
        ),
    ];
    for (name, input, output) in cases {
        assert_eq!(stamp(name, input, FLAGS).succeeds().text(), output);
        assert_eq!(stamp(name, &output, FLAGS).succeeds().text(), output);
        assert_eq!(stamp(name, &output, &[]).succeeds().text(), output);
    }
}

#[test]
fn the_records_of_a_long_array_on_one_line_are_numbered_through() {
    let input = format!("[{}]", vec![r#"{"message":"the same, ] again"}"#; 30_000].join(","));
    let stamped: Vec<Value> =
        serde_json::from_str(stamp("log.json", input, FLAGS).succeeds().text()).unwrap();
    assert_eq!(stamped.len(), 30_000);
    for (at, record) in stamped.iter().enumerate() {
        assert_eq!(record["_id"], format!("web:{}", at + 1));
    }
}

#[test]
fn the_lines_of_a_file_that_is_read_on_all_cores_are_numbered_through() {
    let run = stamp("log.ndjson", "{\"message\":\"the same again\"}\n".repeat(60_000), FLAGS);
    let run = run.ends(0, &["60,000 distinct ids"]);
    for (at, line) in run.text().lines().enumerate() {
        assert!(line.starts_with(&format!(r#"{{"_id":"web:{}","#, at + 1)), "{line}");
    }
}

#[test]
fn plain_text_and_one_name_for_two_inputs_are_refused() {
    stamp("app.log", "up, at last\ndown, again\n", FLAGS).ends(2, &["jq -cR"]);
    stamp("a.ndjson", "{}\n", &["b.ndjson", "--make-ids", "web"]).ends(2, &["names one input"]);
}
