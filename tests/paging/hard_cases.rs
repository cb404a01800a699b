//! The indices on which paging usually goes wrong.

use serde_json::{Value, json};
use tiebreak::{
    cluster::IndexSource,
    paging::{Pager, Query, Search},
};

use crate::{
    support::{Site, each_server, tiebreak},
    walking::{
        assert_each_once, both_ways, client, create, fill, joined, named, numbers, open,
        open_contexts, pages_from, put, search,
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
