//! The commands, on a collection.

use serde_json::json;

use super::Shop;
use crate::command::output;

#[test]
fn page_takes_a_filter_and_names_the_index_to_create() {
    let Some(shop) = Shop::numbered(30) else { return };
    let flags = ["--sort", "a:desc", "--query", r#"{"even":true}"#, "--size", "4"];
    let page = |more: &[&str]| shop.tiebreak("page", &[&flags, more].concat());
    let second =
        output(page(&["--page", "2"]).ends(0, r#"createIndex({"even":1,"a":-1,"_id":1})"#));
    assert_eq!(second["hits"][0]["_source"], json!({"_id": 26, "n": 26, "a": 2, "even": true}));
    let third = output(page(&["--cursor", second["next"].as_str().unwrap()]));
    assert_eq!(third["hits"][0]["_source"]["n"], 22);
    page(&["--page", "5"]).ends(2, "past the end: the last is page 4");
}

#[test]
fn mistakes_are_errors_and_not_empty_pages() {
    let Some(shop) = Shop::numbered(3) else { return };
    for (flag, value, saying) in [
        ("--sort", "b", "no document has such a field"),
        ("--sort", "$where", "starts with $"),
        ("--query", r#"{"term":{"a":1}}"#, "a clause of Elasticsearch"),
        ("--query", r#"{"a":{"$near-ish":1}}"#, "unknown operator"),
        ("--query", "[1]", "is not an object"),
        ("--query", r#"{"a\u0000":1}"#, "is not BSON"),
    ] {
        shop.tiebreak("page", &[flag, value]).ends(2, saying);
    }
}
