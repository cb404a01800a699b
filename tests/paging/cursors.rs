//! The cursor format, and paging with a client of one's own.

use serde_json::{Value, json};
use tiebreak::{
    Input,
    paging::{Cursor, Error, FileView, Page, Search, Seek, TieOrder},
};

use crate::{
    support::each_server,
    walking::{
        assert_each_once, by_own_client, create, named, numbers, open_contexts, own_client, put,
    },
};

fn search() -> Search {
    Search::new("orders", "total:desc".parse().unwrap())
}

/// Stands in for an OpenSearch with a stamped pattern `orders`, whose `total` has this type. Each
/// search for hits gets two, with these sort values. Gives the page, and the last such body.
fn exchange(
    search: &Search,
    seek: Seek<'_>,
    kind: &str,
    sorts: [&str; 2],
) -> Result<(Page, String), Error> {
    let mut body = String::new();
    let page = search.clone().session().page(seek, 1).run(|request| {
        let (path, text) = (request.path_and_query(), String::from_utf8_lossy(request.body()));
        let typed = |kind: &str| json!({kind: {"aggregatable": true}});
        let reply = if path == "/" {
            json!({"version": {"number": "3.5.0", "distribution": "opensearch"}}).to_string()
        } else if path.contains("_field_caps") {
            let mut fields = json!({"total": typed(kind)});
            ["tiebreak", "tiebreak2", "a", "b"]
                .iter()
                .for_each(|&name| fields[name] = typed("long"));
            json!({"indices": ["orders-1"], "fields": fields}).to_string()
        } else if !path.contains("_search") {
            "{}".to_owned()
        } else {
            if text.contains(r#""sort""#) {
                body = text.into_owned();
            }
            let hits =
                sorts.map(|sort| format!(r#"{{"_index":"orders","_id":"a","sort":{sort}}}"#));
            let hits =
                format!(r#"{{"total":{{"value":0,"relation":"eq"}},"hits":[{}]}}"#, hits.join(","));
            format!(r#"{{"_shards":{{"total":1,"successful":1}},"hits":{hits}}}"#)
        };
        Ok::<_, Error>((200, reply.into_bytes()))
    })?;
    Ok((page, body))
}

fn page(search: &Search, sorts: [&str; 2]) -> Page {
    exchange(search, Seek::First, "double", sorts).unwrap().0
}

const LATER_KEYS: [&str; 2] = [r#"[1,1,1,"orders"]"#, r#"[1,1,2,"orders"]"#];

fn body_at(search: &Search, cursor: &str) -> Result<String, Error> {
    let sorts = if cursor == IN_POINT_IN_TIME {
        [r#"[1,"orders",1]"#, r#"[1,"orders",2]"#]
    } else {
        LATER_KEYS
    };
    Ok(exchange(search, Seek::At(&cursor.parse()?), "double", sorts)?.1)
}

const ON_KEY: &str = "AQLFTBEuZAIDRgm_WzEuMTBFKzIsOTAwNzE5OTI1NDc0MDk5MywyLCJvcmRlcnMiXbR5cns";
const IN_POINT_IN_TIME: &str = "AQbFTBEuZAJbyxScmTIKiYXRpjpK-UUpqUXFSjrmsQDyNJFp";
const IN_FILE: &str = "AQLX0kv4v5cA-4b_A-I-gWADlQlKM4lPZWQAAAAAPhHGvg";

#[test]
fn version_1_cursors_are_written_and_read() {
    let values = r#"[1.10E+2,9007199254740993,2,"orders"]"#;
    assert_eq!(page(&search(), [values, r#"[1,1,1,"orders"]"#]).next.unwrap().to_string(), ON_KEY);
    assert!(body_at(&search(), ON_KEY).unwrap().contains(&format!(r#""search_after":{values},"#)));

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
        Search::from_body(
            "orders",
            r#"{"sort":{"total":{"order":"desc","mode":"min"}}}"#.parse().unwrap(),
        ),
        Search::from_body(
            "orders",
            r#"{"sort":{"total":"desc"},"post_filter":{"term":{"a":1}}}"#.parse().unwrap(),
        ),
    ];
    for other in others {
        assert!(matches!(body_at(&other, ON_KEY), Err(Error::ForeignCursor)), "{other:?}");
    }
    let in_nanoseconds = exchange(&search(), Seek::First, "date_nanos", LATER_KEYS).unwrap().0.next;
    assert!(matches!(
        body_at(&search(), &in_nanoseconds.unwrap().to_string()),
        Err(Error::ForeignCursor)
    ));
    let same = r#"{"sort":[{"total":"desc"}],"highlight":{"fields":{"a":{}}}}"#.parse().unwrap();
    assert!(body_at(&Search::from_body("orders", same), ON_KEY).is_ok());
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

        assert_eq!(open_contexts(site), 0);

        let absent = Search::new(format!("{}-absent", site.name), "g".parse().unwrap()).session();
        let error = absent.page(Seek::First, 7).run(own_client(&site.server)).unwrap_err();
        assert!(matches!(error, Error::NoSuchIndex(_)), "{error}");
    });
}
