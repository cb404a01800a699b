//! The indices on which paging usually goes wrong.

use serde_json::{Value, json};
use tiebreak::{
    cluster::IndexSource,
    paging::{Pager, Query, Search},
};

use crate::{
    support::{Site, each_server, tiebreak},
    walking::{
        assert_each_once, both_ways, by_own_client, client, create, fill, joined, named, numbers,
        open, open_contexts, pages_from, put, search,
    },
};

#[track_caller]
fn assert_all_come_once(site: &Site, search: Search, size: usize, count: u64) {
    both_ways(open(site, search), size)
        .iter()
        .for_each(|hits| assert_each_once(numbers(hits), count));
}

#[test]
fn ties_far_larger_than_a_page_come_once_and_leave_nothing_open() {
    for has_keys in [true, false] {
        each_server(|site| {
            fill(site, 3, 180, has_keys);
            assert_all_come_once(site, search(site, "g:desc"), 13, 180);
            assert_all_come_once(site, search(site, ""), 45, 180);
            assert_eq!(open_contexts(site), 0);
        });
    }
}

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
fn one_id_in_two_indices_is_two_documents() {
    for has_keys in [true, false] {
        each_server(|site| {
            for (copy, suffix) in ["a", "b"].into_iter().enumerate() {
                create(site, suffix, 2, "g:long");
                let text = |id: usize| format!(r#"{{"n":{},"g":{}}}"#, 2 * id + copy, id % 2);
                put(site, suffix, (0..20).map(|id| named(id, &text(id), has_keys)));
            }
            assert_all_come_once(site, search(site, "g"), 7, 40);
        });
    }
}

#[test]
fn one_id_under_several_routings_is_several_documents() {
    for has_keys in [true, false] {
        each_server(|site| {
            create(site, "", 4, "g:long");
            let mut routings: Vec<_> = (0..20).map(|number| format!("r{number}")).collect();
            let shard = |routing: &String| {
                site.get(&format!("/~/_search_shards?routing={routing}"))["shards"][0][0]["shard"]
                    .as_u64()
            };
            routings.sort_by_cached_key(shard);
            routings.dedup_by_key(|routing| shard(routing));
            let copies = (0..24).map(|n| {
                let (mut place, text) = named(n / 3, &format!(r#"{{"n":{n},"g":1}}"#), has_keys);
                place["routing"] = routings[n % 3].clone().into();
                (place, text)
            });
            let unrouted = (24..30).map(|n| named(n, &format!(r#"{{"n":{n},"g":1}}"#), has_keys));
            put(site, "", copies.chain(unrouted));
            for size in [1, 4] {
                assert_all_come_once(site, search(site, "g"), size, 30);
            }
        });
    }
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

#[test]
fn a_backfill_during_the_walk_of_a_partly_stamped_index_moves_nothing() {
    each_server(|site| {
        create(site, "", 3, "g:long");
        put(site, "", (0..90).map(|n| named(n, &format!(r#"{{"n":{n},"g":1}}"#), n % 2 == 0)));
        assert_all_come_once(site, search(site, "g"), 20, 90);
        let pager = Pager::new(open(site, search(site, "g")), 30).unwrap();
        let first = pager.first().unwrap();
        tiebreak(&["backfill", &site.url()]).succeeds();
        site.assert_stamped(90);
        let pages = pages_from(&pager, first, || {});
        assert_each_once(numbers(&joined(&pages)), 90);
        pager.close(pages[0].next.as_ref().unwrap()).unwrap();
    });
}

#[test]
fn writes_refreshes_and_merges_during_a_walk_disturb_no_other_document() {
    for has_keys in [true, false] {
        each_server(|site| {
            fill(site, 3, 120, has_keys);
            let mut round = 0;
            let mut churn = || {
                round += 1;
                let text = |n: usize| format!(r#"{{"n":{n},"g":{},"round":{round}}}"#, n % 3);
                let rewritten = (0..120).filter(|n| n % 5 == round % 5);
                let added = 1000 + 3 * round..1003 + 3 * round;
                put(site, "", rewritten.chain(added).map(|n| named(n, &text(n), has_keys)));
                site.attempt(&format!("DELETE /~/_doc/{}?refresh=true", 997 + 3 * round), "");
                if round % 3 == 0 {
                    site.send("POST /~/_forcemerge?max_num_segments=1&flush=false", "");
                }
            };
            let pager = Pager::new(open(site, search(site, "g")), 25).unwrap();
            let forward = pages_from(&pager, pager.first().unwrap(), &mut churn);
            let mut backward = vec![pager.last().unwrap()];
            while let Some(cursor) = backward.last().unwrap().previous.clone() {
                churn();
                backward.push(pager.at(&cursor).unwrap());
            }
            for pages in [forward, backward] {
                assert_each_once(
                    numbers(&joined(&pages)).into_iter().filter(|&n| n < 120).collect(),
                    120,
                );
                pager.close(pages[1].next.as_ref().unwrap()).unwrap();
            }
        });
    }
}

#[test]
fn scores_nested_fields_filtered_aliases_and_named_tiebreakers_page_exactly() {
    each_server(|site| {
        create(site, "", 2, "text:text items:nested n:long");
        let document = |n: u64| {
            let text = json!({"n": n, "text": "word ".repeat(1 + n as usize % 3), "items": [{"price": 100 - n}]});
            named(n, &text.to_string(), false)
        };
        put(site, "", (0..30).map(document));
        let words = Query::new(json!({"match": {"text": "word"}})).unwrap();
        assert_all_come_once(site, search(site, "_score").query(words), 7, 30);

        let [by_price, _] = both_ways(open(site, search(site, "items.price")), 7);
        assert_eq!(numbers(&by_price), (0..30).rev().collect::<Vec<_>>());

        site.send("PUT /~/_alias/~-low", json!({"filter": {"range": {"n": {"lt": 12}}}}));
        assert_all_come_once(
            site,
            Search::new(format!("{}-low", site.name), "n".parse().unwrap()),
            5,
            12,
        );

        let pager = Pager::new(open(site, search(site, "").tiebreaker(["n"])), 7).unwrap();
        let pages =
            pages_from(&pager, pager.first().unwrap(), || assert_eq!(open_contexts(site), 0));
        assert_eq!(numbers(&joined(&pages)), (0..30).collect::<Vec<_>>());
    });
}

#[test]
fn a_page_may_be_larger_than_the_result_window() {
    each_server(|site| {
        fill(site, 2, 60, true);
        site.send("PUT /~/_settings", json!({"max_result_window": 10}));
        assert_all_come_once(site, search(site, "g"), 25, 60);
    });
}

#[test]
fn what_cannot_be_sorted_is_named_and_an_empty_index_has_an_empty_page() {
    each_server(|site| {
        create(site, "", 1, "");
        let page = tiebreak(&["page", &site.url(), "--sort", "title"]).succeeds().stdout;
        assert_eq!(page, "{\"hits\":[],\"next\":null,\"previous\":null}\n");
        put(site, "", [named(0, r#"{"title":"a"}"#, false)]);
        let refusal =
            |search| IndexSource::open(&client(&site.server), search).unwrap_err().to_string();
        assert!(refusal(search(site, "title")).ends_with(r#"sort on "title.keyword""#));
        assert!(refusal(search(site, "titel")).ends_with("check its spelling"));
        tiebreak(&["page", &format!("{}-absent*", site.url())])
            .ends(2, "no index, alias or data stream");
    });
}

#[test]
fn the_command_pages_an_index_as_it_pages_the_file_that_was_loaded() {
    each_server(|site| {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/datasets/orders.ndjson");
        tiebreak(&["load", file, "--to", &site.url()]).succeeds();
        let [from_file, from_index] = [file, &site.url()].map(|source| {
            let page = |seek: &[&str]| -> Value {
                let query = r#"{"range":{"quantity":{"gt":2}}}"#;
                let flags =
                    ["page", source, "--sort", "quantity:desc", "--size", "300", "--query", query];
                serde_json::from_str(&tiebreak(&[&flags, seek].concat()).succeeds().stdout).unwrap()
            };
            let (first, last) = (page(&[]), page(&["--last"]));
            let second = page(&["--cursor", first["next"].as_str().unwrap()]);
            let before_last = page(&["--cursor", last["previous"].as_str().unwrap()]);
            assert!(first["next"].as_str().unwrap().len() < 80);
            [first, second, before_last, last].map(|page| {
                page["hits"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|hit| hit["_id"].clone())
                    .collect::<Vec<_>>()
            })
        });
        assert_eq!(from_file.each_ref().map(Vec::len), [300; 4]);
        assert_eq!(from_file, from_index);
    });
}
