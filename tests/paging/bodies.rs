//! Search bodies as applications send them.

use serde_json::{Value, json};
use tiebreak::paging::{Body, Direction, Error, Hit, Pager, Search, Seek, Walk};

use crate::{
    support::{Site, each_server, tiebreak},
    walking::{
        assert_each_once, both_ways, by_own_client, follow, named, numbers, open, open_contexts,
        own_client, put,
    },
};

/// Shops, of which some lack each field and some have it several times.
fn shop(n: u64) -> Value {
    let mut shop = json!({"n": n, "text": format!("word {}", "other ".repeat(n as usize % 4)), "kind": format!("k{}", n % 5)});
    if !n.is_multiple_of(7) {
        shop["scores"] = (0..=n % 3).map(|nth| (n * 37 + nth * 101) % 53).collect();
        shop["places"] = (0..=n % 2).map(|nth| json!([(n + nth * 13) % 17, n % 11])).collect();
        shop["opened"] = (0..=n % 2)
            .map(|nth| 1_700_000_000_000 + (n * 7 + nth * 5) % 23 * 86_400_000)
            .collect();
        let offer = |nth: u64| json!({"price": (n * 13 + nth * 7) % 41, "new": (n + nth).is_multiple_of(3)});
        shop["offers"] = (0..n % 4).map(offer).collect();
    }
    shop
}

fn fill(site: &Site, shards: usize, count: u64, has_keys: bool) {
    let offers = json!({"type": "nested", "properties": {"price": {"type": "integer"}, "new": {"type": "boolean"}}});
    let properties = json!({
        "n": {"type": "long"}, "text": {"type": "text"}, "kind": {"type": "keyword"}, "scores": {"type": "integer"},
        "places": {"type": "geo_point"}, "opened": {"type": "date"}, "offers": offers,
    });
    let settings = json!({"number_of_shards": shards, "auto_expand_replicas": "0-1"});
    site.send("PUT /~", json!({"settings": settings, "mappings": {"properties": properties}}));
    site.get("/_cluster/health/~?wait_for_status=green&timeout=5m");
    put(site, "", (0..count).map(|n| named(n, &shop(n).to_string(), has_keys)));
}

fn search(site: &Site, body: &Value) -> Search {
    Search::from_body(&site.name, Body::new(body).unwrap())
}

fn member(hit: &Hit, name: &str) -> Value {
    hit.member(name).map_or(Value::Null, |text| text.get().parse().unwrap())
}

/// Sorts of every kind, each with a query that gives scores.
fn unusual_bodies() -> Vec<Value> {
    let new_offers = json!({"path": "offers", "filter": {"term": {"offers.new": true}}});
    let sorts = [
        json!({"offers.price": {"order": "desc", "nested": new_offers}}),
        json!({"offers.price": {"mode": "avg", "missing": "_first", "nested": {"path": "offers"}}}),
        json!({"_geo_distance": {"places": [3, 4]}}),
        json!({"_geo_distance": {"places": {"lat": 4, "lon": 3}, "order": "desc", "unit": "km"}}),
        json!({"_geo_distance": {"places": ["4,3", "9,1"], "mode": "avg", "distance_type": "plane"}}),
        json!({"_script": {"type": "number", "order": "desc", "script": "doc['n'].value % 9 / 7.0"}}),
        json!({"_script": {"type": "string", "script": {"source": "doc['kind'].value + params.a", "params": {"a": "é"}}}}),
        json!({"_script": {"type": "string", "script": "'p' + doc['offers.price'].value", "nested": new_offers}}),
        json!({"scores": {"mode": "avg"}}),
        json!({"scores": {"mode": "sum", "order": "desc"}}),
        json!({"scores": {"mode": "median", "missing": 20}}),
        json!({"scores": {"mode": "max", "missing": "_first"}}),
        json!({"scores": {"numeric_type": "double", "order": "desc", "mode": "min"}}),
        json!({"opened": {"mode": "sum", "order": "desc"}}),
        json!({"opened": {"missing": "_first", "mode": "max"}}),
        json!([{"absent": {"unmapped_type": "long"}}, {"kind": "DESC"}, "opened"]),
        json!(["kind", {"_score": "asc"}]),
        Value::Null,
    ];
    let body = |sort: Value| {
        let mut body = json!({"query": {"match": {"text": "word"}}, "post_filter": {"range": {"n": {"gte": 3}}}});
        if !sort.is_null() {
            body["sort"] = sort;
        }
        body
    };
    sorts.into_iter().map(body).collect()
}

#[test]
fn every_kind_of_sort_pages_both_ways_in_the_servers_own_order() {
    for has_keys in [true, false] {
        each_server(|site| {
            fill(site, 7, 120, has_keys);
            for body in unusual_bodies() {
                println!("{body}");
                let mut whole = body.clone();
                whole["size"] = 120.into();
                if body["sort"].is_null() {
                    whole["sort"] = json!(["_score", "n"]);
                }
                let reply = site.send("POST /~/_search", whole);
                let own_values = |hit: &Value| {
                    if body["sort"].is_null() {
                        json!([hit["sort"][0]])
                    } else {
                        hit["sort"].clone()
                    }
                };
                let expected: Vec<_> =
                    reply["hits"]["hits"].as_array().unwrap().iter().map(own_values).collect();
                for hits in both_ways(open(site, search(site, &body)), 26) {
                    let found: Vec<_> = hits.iter().map(|hit| member(hit, "sort")).collect();
                    assert_eq!(found, expected);
                    assert_each_once(numbers(&hits).iter().map(|n| n - 3).collect(), 117);
                }
            }
            assert_eq!(open_contexts(site), 0);
        });
    }
}

#[test]
fn every_kind_of_sort_walks_whole_past_ten_thousand_matches() {
    each_server(|site| {
        fill(site, 1, 11_000, true);
        for (turn, body) in unusual_bodies().iter().enumerate() {
            println!("{body}");
            let direction = [Direction::Forward, Direction::Backward][usize::from(turn % 3 == 1)];
            let walk =
                Walk::new(open(site, search(site, body)), direction, 2300).without_documents();
            let ids = walk.flat_map(Result::unwrap).map(|hit| hit.id.parse::<u64>().unwrap() - 3);
            assert_each_once(ids.collect(), 10_997);
        }
    });
}

#[test]
fn hits_come_back_whole_and_each_page_has_the_aggregations() {
    for has_keys in [true, false] {
        each_server(|site| {
            fill(site, 2, 30, has_keys);
            let body = r#"GET /shops/_search
                { // as pasted
                  "size": 4, "query": {"match": {"text": "other"}}, "post_filter": {"term": {"kind": "k1"}},
                  "sort": [{"n": "desc"}], "track_scores": true, "_source": ["n"], "fields": ["kind"],
                  "highlight": {"fields": {"text": {}}}, "aggs": {"kinds": {"value_count": {"field": "kind"}}}
                }"#;
            let page = |flags: &[&str]| -> Value {
                let run = tiebreak(&[&["page", &site.url(), "--body", body], flags].concat());
                run.succeeds().stdout.parse().unwrap()
            };
            let first = page(&["--total"]);
            let second = page(&["--cursor", first["next"].as_str().unwrap()]);
            assert_eq!(first["total"]["value"], 5);
            for (page, expected) in [(first, vec![26, 21, 11, 6]), (second, vec![1])] {
                let hits = page["hits"].as_array().unwrap();
                assert_eq!(
                    Vec::from_iter(hits.iter().map(|hit| hit["_source"].clone())),
                    Vec::from_iter(expected.iter().map(|n| json!({"n": n})))
                );
                assert_eq!(
                    (&hits[0]["fields"], &hits[0]["sort"]),
                    (&json!({"kind": ["k1"]}), &json!([expected[0]]))
                );
                assert!(
                    hits[0]["highlight"]["text"][0].as_str().unwrap().contains("<em>other</em>")
                );
                assert!(hits[0]["_score"].as_f64().unwrap() > 0.0);
                assert_eq!(page["aggregations"], json!({"kinds": {"value": 22}}));
            }
        });
    }
}

#[test]
fn what_cannot_be_paged_is_refused_with_its_cause_and_a_way_out() {
    let scored = |function: Value| json!({"query": {"function_score": function}});
    let cases = [
        (json!({"collapse": {"field": "kind"}}), "composite aggregation"),
        (json!({"rescore": {"query": {"rescore_query": {"match_all": {}}}}}), "should clause"),
        (json!({"from": 20}), "--page"),
        (scored(json!({"random_score": {}})), "give it a seed"),
        (scored(json!({"gauss": {"opened": {"origin": "now", "scale": "900d"}}})), "fixed date"),
        (scored(json!({"exp": {"opened": {"scale": "900d"}}})), "fixed date"),
        (json!({"sort": {"_script": {"type": "number", "script": "Math.random()"}}}), "its params"),
        (json!({"sort": "places"}), "_geo_distance"),
    ];
    each_server(|site| {
        fill(site, 1, 30, true);
        for (body, saying) in &cases {
            tiebreak(&["page", &site.url(), "--body", &body.to_string()]).ends(2, saying);
        }
        let seeded = scored(json!({"random_score": {"seed": 1, "field": "tiebreak"}}));
        assert_each_once(numbers(&by_own_client(site, &search(site, &seeded), 7)), 30);

        // Nothing in this text gives it away, so the walk has to notice.
        let hidden = json!({"sort": {"_script": {"type": "number", "script": "new Random ( ).nextDouble()"}}});
        let mut walk = Walk::new(open(site, search(site, &hidden)), Direction::Forward, 7);
        assert!(matches!(walk.nth(1), Some(Err(Error::Unpageable(_)))));
        drop(walk);
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn a_first_page_by_score_holds_nothing_and_the_second_is_exact_or_an_error() {
    for has_keys in [true, false] {
        each_server(|site| {
            fill(site, 3, 40, has_keys);
            let pager = Pager::new(
                open(site, search(site, &json!({"query": {"match": {"text": "other"}}}))),
                5,
            )
            .unwrap();
            let first = pager.first().unwrap();
            assert_eq!(open_contexts(site), 0);

            let next = first.next.unwrap();
            let second = follow(&pager, &next);
            assert!(numbers(&second.hits).iter().all(|n| !numbers(&first.hits).contains(n)));
            pager.close(&second.next.unwrap()).unwrap();

            site.send(&format!("DELETE /~/_doc/{}?refresh=true", first.hits[0].id), "");
            assert!(matches!(pager.at(&next), Err(Error::OrderChanged(_))));
            assert_eq!(open_contexts(site), 0);
        });
    }
}

#[test]
fn a_scan_on_an_async_client_gives_every_document_and_frees_its_point_in_time() {
    fn finish<T>(future: impl Future<Output = T> + Send) -> T {
        let mut context = std::task::Context::from_waker(std::task::Waker::noop());
        let std::task::Poll::Ready(result) = std::pin::pin!(future).poll(&mut context) else {
            panic!()
        };
        result
    }
    each_server(|site| {
        fill(site, 3, 40, false);
        let (session, send) =
            (search(site, &json!({"sort": "kind"})).session(), own_client(&site.server));
        let (mut scan, mut hits) = (session.scan(7), Vec::new());
        while let Some(batch) =
            finish(scan.next_batch().run_async(|request| async { send(request) })).unwrap()
        {
            hits.extend(batch);
        }
        assert_each_once(numbers(&hits), 40);

        let mut given_up = session.scan(7);
        given_up.next_batch().run(&send).unwrap();
        assert!(given_up.next_batch().run(|_| Err("the network is down")).is_err());
        assert_eq!(
            numbers(&given_up.next_batch().run(&send).unwrap().unwrap()),
            numbers(&hits[7..14])
        );
        given_up.close().run(&send).unwrap();
        assert_eq!(open_contexts(site), 0);
        assert!(matches!(session.page(Seek::First, 0).run(&send), Err(Error::ZeroSize)));
    });
}

#[test]
fn a_file_takes_a_body_that_needs_no_server() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/datasets/orders.ndjson");
    let body = r#"{"size":3,"query":{"range":{"quantity":{"gt":2}}},"sort":[{"total":"desc"}]}"#;
    let flags =
        ["--size", "3", "--query", r#"{"range":{"quantity":{"gt":2}}}"#, "--sort", "total:desc"];
    let by_flags = tiebreak(&[&["page", file], &flags[..]].concat()).succeeds().stdout;
    assert_eq!(tiebreak(&["page", file, "--body", body]).succeeds().stdout, by_flags);
    tiebreak(&["page", file, "--body", r#"{"sort":{"total":{"mode":"avg"}}}"#])
        .ends(2, "needs an index");
}
