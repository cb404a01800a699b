//! Sort values of every type, and the shortcuts that servers take on them.

use serde_json::json;
use tiebreak::paging::Pager;

use crate::{
    support::each_server,
    walking::{
        assert_each_once, both_ways, by_own_client, create, joined, named, numbers, open,
        pages_from, put, search,
    },
};

/// Each type's values in ascending order, with neighbours that a double or a millisecond would join.
const TYPED_VALUES: [(&str, [&str; 3]); 10] = [
    ("long", ["-9223372036854775807", "9007199254740992", "9007199254740993"]),
    ("unsigned_long", ["1", "18446744073709551613", "18446744073709551614"]),
    ("short", ["-32768", "0", "32767"]),
    ("date", [r#""1969-12-31T23:59:59.999Z""#, r#""2024-01-01""#, r#""2024-01-01T00:00:00.001Z""#]),
    (
        "date_nanos",
        [
            r#""2024-01-01""#,
            r#""2024-01-01T00:00:00.000000001Z""#,
            r#""2024-01-01T00:00:00.000000002Z""#,
        ],
    ),
    ("double", ["-0.0", "0.0", "4.9e-324"]),
    ("float", ["0.1", "0.10000001", "3.4e38"]),
    ("half_float", ["-0.1", "0.1", "0.333"]),
    ("scaled_float", ["0.07", "0.29", "1.15"]),
    ("ip", [r#""::1""#, r#""10.0.0.1""#, r#""2001:db8::1""#]),
];

#[test]
fn every_type_keeps_its_digits_in_a_cursor_and_puts_missing_last() {
    each_server(|site| {
        create(site, "", 2, &TYPED_VALUES.map(|(kind, _)| format!("{kind}:{kind} ")).concat());
        let document = |n: usize| {
            let members = TYPED_VALUES
                .iter()
                .filter_map(|(kind, values)| Some(format!(r#","{kind}":{}"#, values.get(n % 4)?)));
            named(n, &format!(r#"{{"n":{n}{}}}"#, members.collect::<String>()), true)
        };
        put(site, "", (0..16).map(document));
        for (kind, _) in TYPED_VALUES {
            for (order, groups) in [("asc", [0, 1, 2, 3]), ("desc", [2, 1, 0, 3])] {
                println!("{kind}:{order}");
                for hits in both_ways(open(site, search(site, &format!("{kind}:{order}"))), 3) {
                    let found: Vec<_> = numbers(&hits).iter().map(|n| n % 4).collect();
                    assert_eq!(found, groups.map(|group| [group; 4]).as_flattened());
                    assert_each_once(numbers(&hits), 16);
                }
            }
        }
    });
}

#[test]
fn an_unsigned_long_that_some_documents_lack_or_repeat_can_be_paged() {
    each_server(|site| {
        create(site, "", 1, "v:unsigned_long");
        let text = |n: u64| {
            let values: Vec<_> =
                (0..n % 3).map(|nth| u64::MAX - n * 7919 % 1000 - nth - 1).collect();
            json!({"n": n, "v": values}).to_string()
        };
        put(site, "", (0..1000).map(|n| named(n, &text(n), true)));
        for hits in both_ways(open(site, search(site, "v")), 300) {
            assert_each_once(numbers(&hits), 1000);
        }
    });
}

#[test]
fn shards_in_which_no_document_has_the_date_are_not_passed_over() {
    each_server(|site| {
        // More shards than a server asks at once, so that it knows the page's end for the later ones.
        let properties = json!({"at": {"type": "date"}, "fine": {"type": "date_nanos"}});
        let settings = json!({"number_of_shards": 12, "number_of_replicas": 0});
        site.send("PUT /~", json!({"settings": settings, "mappings": {"properties": properties}}));
        let dates = |n| if n == 0 { r#","at":"2024-01-01","fine":"2024-01-01""# } else { "" };
        put(site, "", (0..60).map(|n| named(n, &format!(r#"{{"n":{n}{}}}"#, dates(n)), true)));
        for sort in ["at", "at:desc", "fine", "fine:desc"] {
            let pager = Pager::new(open(site, search(site, sort)), 6).unwrap();
            assert_each_once(
                numbers(&joined(&pages_from(&pager, pager.first().unwrap(), || {}))),
                60,
            );
        }
        for sort in ["at", "at:desc"] {
            assert_each_once(numbers(&by_own_client(site, &search(site, sort), 6)), 60);
        }
    });
}

#[test]
fn indices_that_map_a_field_differently_page_as_one() {
    each_server(|site| {
        let indices = [
            ("a", "v:integer r:long t:date", r#","v":1,"r":3,"t":"2024-01-02""#),
            (
                "b",
                "v:long r:float t:date_nanos",
                r#","v":5000000000,"r":3.5,"t":"2024-01-03T00:00:00.000000001Z""#,
            ),
            ("c", "", ""),
        ];
        for (place, (suffix, types, members)) in indices.into_iter().enumerate() {
            create(site, suffix, 1, types);
            let text = |n: usize| format!(r#"{{"n":{n}{}}}"#, if n % 6 < 4 { members } else { "" });
            put(site, suffix, (6 * place..6 * place + 6).map(|n| named(n, &text(n), true)));
        }
        for sort in ["v", "v:desc", "r", "r:desc", "t", "t:desc"] {
            println!("{sort}");
            for hits in both_ways(open(site, search(site, sort)), 5) {
                let found = numbers(&hits);
                let (low, high) = if sort.ends_with("desc") { (4..8, 0..4) } else { (0..4, 4..8) };
                assert!(found[low].iter().all(|n| (0..4).contains(n)), "{found:?}");
                assert!(found[high].iter().all(|n| (6..10).contains(n)), "{found:?}");
                assert_each_once(found, 18);
            }
        }
    });
}
