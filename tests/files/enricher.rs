//! The enricher and the analyser as a library.

use std::{collections::BTreeMap, thread};

use serde_json::{Value, json};
use tiebreak::{Analyser, Enricher, Hasher, Layout, Scheme, input::RecordError};

use crate::support::{Template, key, numbered};

#[test]
fn every_call_gives_the_same_key() {
    let enricher = Enricher::for_id("id").unwrap();
    let template = Template(r#"{"id":"a"«a»}"#);
    let (input, output) = (template.input().into_bytes(), template.output().into_bytes());

    assert_eq!(enricher.key("a").values(), key("a"));
    assert_eq!(enricher.key_of_json(&input).unwrap().values(), key("a"));
    assert_eq!(enricher.stamp_json(&input).unwrap(), output);
    assert_eq!(enricher.stamp(&BTreeMap::from([("id", "a")])).unwrap(), output);
    assert_eq!(enricher.stamp_batch(&[&input]), [Ok(output.clone())]);

    let mut value = json!({"id": "a"});
    enricher.stamp_value(&mut value).unwrap();
    assert_eq!(value, serde_json::from_slice::<Value>(&output).unwrap());

    let mut written = Vec::new();
    assert!(!enricher.stamp_stream(&input[..], &mut written).unwrap().has_findings());
    assert_eq!(written, output);
}

#[test]
fn an_id_from_outside_stamps_even_an_empty_document() {
    let stamped = Enricher::default().stamp_json_with_id(b"{ }", "a").unwrap();
    let [first, second] = key("a");
    assert_eq!(stamped, format!(r#"{{"tiebreak":{first},"tiebreak2":{second} }}"#).as_bytes());
}

#[test]
fn a_batch_keeps_its_order_and_one_bad_document_spoils_no_other() {
    let lines = numbered(5000);
    let (input, output) = (Template(&lines).input(), Template(&lines).output());
    let mut documents: Vec<&str> = input.lines().collect();
    let mut expected: Vec<_> = output.lines().map(|line| Ok(Vec::from(line))).collect();
    (documents[777], expected[777]) = ("[]", Err(RecordError::NotAnObject));
    assert_eq!(Enricher::default().stamp_batch(&documents), expected);
}

#[test]
fn one_enricher_serves_many_threads() {
    let enricher = &Enricher::default();
    thread::scope(|scope| {
        for id in ["a", "b", "c"] {
            scope.spawn(move || {
                assert_eq!(enricher.stamp_value(&mut json!({"id": id})).unwrap().values(), key(id));
            });
        }
    });
}

#[test]
fn a_value_that_is_refused_stays_as_it_was() {
    let stale = json!({"id": "a", "tiebreak": 1});
    let mut value = stale.clone();
    let error = Enricher::default().stamp_value(&mut value).unwrap_err();
    assert!(error.to_string().contains("already holds"), "{error}");
    assert_eq!(value, stale);

    Enricher::default().restamp(true).stamp_value(&mut value).unwrap();
    assert_eq!(value, json!({"id": "a", "tiebreak": key("a")[0], "tiebreak2": key("a")[1]}));
}

struct Length;

impl Hasher for Length {
    fn name(&self) -> &str {
        "length"
    }
    fn bits(&self) -> u32 {
        8
    }
    fn hash(&self, id: &str) -> u128 {
        id.len() as u128
    }
}

#[test]
fn a_users_hasher_plugs_into_both_and_never_decides_what_is_a_repeat() {
    let report = Analyser::default().hasher(Length).analyse_ids(["a", "b", "a", "cc"]).unwrap();
    assert_eq!((report.repeats, report.row("length").unwrap().collisions), (1, 1));

    let scheme = Scheme::builder().hasher(Length).layout(Layout::Single).build().unwrap();
    let (input, mut output) = (&b"{\"id\":\"aa\"}\n{\"id\":\"bb\"}"[..], Vec::new());
    let found = Enricher::new(scheme).stamp_stream(input, &mut output).unwrap().uniqueness.unwrap();
    assert_eq!((found.repeats, found.collisions), (0, 1));
    assert_eq!(output, b"{\"id\":\"aa\",\"tiebreak\":2}\n{\"id\":\"bb\",\"tiebreak\":2}");
}
