//! The cursor format, and paging with a client of one's own.

use serde_json::{Value, json};
use tiebreak::{
    Input,
    paging::{Answer, Cursor, Error, FileView, Page, Search, Seek, TieOrder},
};

use crate::{
    support::each_server,
    walking::{assert_each_once, by_own_client, create, named, numbers, put},
};

fn search() -> Search {
    Search::new("orders", "total:desc".parse().unwrap())
}

/// The first page of one hit, from a reply with these two arrays of sort values.
fn page(search: &Search, sorts: [&str; 2]) -> Page {
    let hits =
        sorts.map(|sort| format!(r#"{{"_index":"orders","_id":"a","sort":{sort}}}"#)).join(",");
    let reply = format!(r#"{{"_shards":{{"total":1,"successful":1}},"hits":{{"hits":[{hits}]}}}}"#);
    match search.request(Seek::First, 1).unwrap().read(reply).unwrap() {
        Answer::Page(page) => page,
        Answer::Again(_) => panic!("nothing ties"),
    }
}

fn body_at(search: &Search, cursor: &str) -> Result<String, Error> {
    Ok(search.request(Seek::At(&cursor.parse()?), 1)?.body().to_owned())
}

const ON_KEY: &str = "AQLFTBEuZAIDRgm_WzEuMTBFKzIsOTAwNzE5OTI1NDc0MDk5MywyLCJvcmRlcnMiXbR5cns";
const IN_POINT_IN_TIME: &str = "AQbFTBEuZAJbyxScmTIKiYXRpjpK-UUpqUXFSjrmsQDyNJFp";
const IN_FILE: &str = "AQLX0kv4v5cA-4b_A-I-gWADlQlKM4lPZWQAAAAAPhHGvg";

#[test]
fn version_1_cursors_are_written_and_read() {
    let values = r#"[1.10E+2,9007199254740993,2,"orders"]"#;
    assert_eq!(page(&search(), [values, r#"[1,1,1,"orders"]"#]).next.unwrap().to_string(), ON_KEY);
    assert!(
        body_at(&search(), ON_KEY).unwrap().ends_with(&format!(r#""search_after":{values}}}"#))
    );

    let body: Value = serde_json::from_str(&body_at(&search(), IN_POINT_IN_TIME).unwrap()).unwrap();
    assert_eq!(body["pit"]["id"], "id".repeat(150));
    assert_eq!(body["search_after"], json!([5, "orders", 7]));

    let orders = || Input::reader("orders", &br#"{"id":"a","total":5} {"id":"b","total":"x"}"#[..]);
    let view = FileView::new("orders", "total:desc".parse().unwrap());
    assert_eq!(view.page(orders(), Seek::First, 1).unwrap().next.unwrap().to_string(), IN_FILE);
    assert_eq!(
        view.page(orders(), Seek::At(&IN_FILE.parse().unwrap()), 1).unwrap().hits[0].id,
        "a"
    );
}

#[test]
fn a_long_cursor_is_deflated() {
    let search = search().tie_order(TieOrder::ShardDoc("id".repeat(150)));
    let next = page(&search, [r#"[5,"orders",7]"#, r#"[5,"orders",8]"#]).next.unwrap();
    assert_eq!(next, IN_POINT_IN_TIME.parse().unwrap());
    assert!(next.to_string().len() < 100);
}

#[test]
fn any_changed_or_missing_character_is_found() {
    for at in 0..ON_KEY.len() {
        let other = if &ON_KEY[at..=at] == "A" { "B" } else { "A" };
        for damaged in [&ON_KEY[..at], &format!("{}{other}{}", &ON_KEY[..at], &ON_KEY[at + 1..])] {
            assert!(matches!(damaged.parse::<Cursor>(), Err(Error::DamagedCursor)), "{damaged}");
        }
    }
    assert!(matches!("AjwMjqE".parse::<Cursor>(), Err(Error::NewerCursor(2))));
}

#[test]
fn a_cursor_is_bound_to_its_source_query_sort_and_tiebreaker() {
    let others = [
        Search::new("invoices", "total:desc".parse().unwrap()),
        Search::new("orders", "total".parse().unwrap()),
        search().query(r#"{"term":{"a":1}}"#.parse().unwrap()),
        search().tiebreaker(["a", "b"]),
        search().sort_option("total", "numeric_type", "date_nanos".into()),
    ];
    for other in others {
        assert!(matches!(body_at(&other, ON_KEY), Err(Error::ForeignCursor)), "{other:?}");
    }
    assert!(matches!(body_at(&search(), IN_FILE), Err(Error::ForeignCursor)));
    assert!(
        body_at(&search().query(r#"{"query": {"match_all": {}}}"#.parse().unwrap()), ON_KEY)
            .is_ok()
    );
}

#[test]
fn a_client_of_ones_own_gets_every_document_even_without_keys() {
    each_server(|site| {
        create(site, "", 3, "g:long");
        put(site, "", (0..40).map(|n| named(n, &format!(r#"{{"n":{n},"g":1}}"#), n % 4 > 0)));
        let search = Search::new(&site.name, "g".parse().unwrap());
        let hits = by_own_client(site, &search, 7);
        assert_each_once(numbers(&hits), 40);

        let request = search.request(Seek::First, 7).unwrap();
        let (_, refusal) = site.attempt("POST /~-absent/_search", request.body());
        assert!(request.read(refusal).unwrap_err().to_string().contains("no such index"));
    });
}
