//! `audit` and `bench` on requests that a real server gets wrong although nothing ties.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::{
    audit::audit,
    support::{Answer, Call, Proxy, Site, each_server, tiebreak},
    walking::{fill, named, open_contexts, put},
};

const COUNT: u64 = 13_000;

fn fill_with_hard_fields(site: &Site) {
    let properties = json!({
        "price": {"type": "scaled_float", "scaling_factor": 100}, "seen": {"type": "date"}, "fine": {"type": "date_nanos"},
        "half": {"type": "half_float"}, "path": {"type": "wildcard", "doc_values": true}, "n": {"type": "long"},
    });
    let settings = json!({"number_of_shards": 1, "number_of_replicas": 0});
    site.send("PUT /~", json!({"settings": settings, "mappings": {"properties": properties}}));
    let document = |n: u64| {
        let mut document =
            json!({"n": n, "price": (n % 300) as f64 + 0.99, "path": format!("/{}", n % 50)});
        if !n.is_multiple_of(4) {
            document["seen"] = (1_700_000_000_000 + n / 7 * 1000).into();
            (document["fine"], document["half"]) = (document["seen"].clone(), (n % 90).into());
        }
        named(n, &document.to_string(), true)
    };
    for start in (0..COUNT).step_by(3250) {
        put(site, "", (start..start + 3250).map(document));
    }
}

/// The documents that an application gets by sending `body` with plain `search_after`, and whether
/// a request failed.
fn plain_walk(site: &Site, body: &Value) -> (u64, bool) {
    let (mut body, mut seen) = (body.clone(), HashSet::new());
    loop {
        let (status, reply) = site.attempt("POST /~/_search", &body);
        let reply: Value = reply.parse().unwrap();
        let Some(last) = reply["hits"]["hits"].as_array().and_then(|hits| hits.last()) else {
            return (seen.len() as u64, status != 200);
        };
        seen.extend(
            reply["hits"]["hits"].as_array().unwrap().iter().map(|hit| hit["_id"].to_string()),
        );
        body["search_after"] = last["sort"].clone();
    }
}

#[test]
fn the_loss_is_that_of_the_request_as_written_and_the_fixed_body_loses_nothing() {
    let keyed = |first: Value| json!({"size": 400, "_source": false, "sort": [first, "tiebreak", "tiebreak2"]});
    let mut without_totals = keyed(json!({"seen": "desc"}));
    without_totals["track_total_hits"] = false.into();
    let unkeyed = json!({"size": 400, "_source": false, "sort": ["price"]});
    let bodies = [
        keyed(json!("price")),
        unkeyed,
        without_totals,
        keyed(json!("half")),
        keyed(json!("path")),
        keyed(json!("n")),
    ];
    each_server(|site| {
        fill_with_hard_fields(site);
        let mut unsafe_bodies = 0;
        for body in &bodies {
            let found = audit(&site.url(), &["--body", &body.to_string(), "--full"]);
            let (seen, failed) = plain_walk(site, body);
            println!("{body}: {seen}, {found}");
            assert_eq!(
                (&found["lost"], found["replay"]["error"].is_string()),
                (&json!(COUNT - seen), failed)
            );
            let is_lucky =
                found["replay"]["lost_from_other_starts"] != 0 || body["sort"][0] == "price";
            assert_eq!(found["safe"], seen == COUNT && !failed && !is_lucky);
            assert!(body["sort"][0] != "price" || found["fixed_body"]["min_score"] == 0);
            assert_eq!(found["stamped"], COUNT);
            if found["safe"] == false {
                unsafe_bodies += 1;
                let has_key = body["sort"].as_array().unwrap().len() > 1;
                assert!(!has_key || found["cause"] == "server");
                assert_eq!(plain_walk(site, &found["fixed_body"]), (COUNT, false));
                assert_eq!(found["fixed_body"]["_source"], false);
            }
        }
        assert!(unsafe_bodies >= 3, "the server's faults are gone, so this tests little");

        let flags = ["--sort", "price,tiebreak,tiebreak2", "--size", "100", "--time-limit", "0"];
        let sampled = audit(&site.url(), &flags);
        assert_eq!(
            (&sampled["safe"], &sampled["replay"]["is_whole_walk"]),
            (&json!(false), &json!(false))
        );
        assert!((1..COUNT).contains(&sampled["replay"]["covered"].as_u64().unwrap()));
        assert_eq!(plain_walk(site, &sampled["fixed_body"]), (COUNT, false));
        let words =
            tiebreak(&["audit", &site.url(), "--sort", "n", "--time-limit", "0"]).succeeds().stdout;
        assert!(
            words.starts_with("no loss found") && words.contains("--full replays all"),
            "{words}"
        );

        let hanging =
            audit(&site.url(), &["--sort", "fine:desc,n", "--size", "2500", "--timeout", "8"]);
        assert!(hanging["replay"]["error"].is_string() || hanging["safe"] == true, "{hanging}");
        assert!(
            hanging["safe"] == true || plain_walk(site, &hanging["fixed_body"]) == (COUNT, false)
        );

        let bench = tiebreak(&[
            "bench",
            &site.url(),
            "--sort",
            "price",
            "--size",
            "400",
            "--time-limit",
            "600",
            "--json",
        ]);
        let bench: Value = bench.succeeds().stdout.parse().unwrap();
        let by_key =
            bench["methods"].as_array().unwrap().iter().find(|row| row["method"] == "after-key");
        assert_eq!(by_key.unwrap()["skipped"], COUNT - plain_walk(site, &bodies[0]).0);
    });
}

#[test]
fn a_request_that_never_answers_or_repeats_is_reported() {
    each_server(|site| {
        fill(site, 1, 40, true);
        let is_plain = |call: &Call| {
            call.text().contains("search_after") && !call.text().contains("min_score")
        };
        let server = site.server.clone();
        let silent =
            Proxy::start(
                move |call| if is_plain(call) { Answer::Silence } else { call.forward(&server) },
            );
        let found =
            audit(&silent.to(&site.name), &["--sort", "n", "--size", "10", "--timeout", "5"]);
        assert_eq!(
            (&found["replay"]["never_answered"], &found["lost"]),
            (&json!(true), &json!(30))
        );

        let server = site.server.clone();
        let repeating = Proxy::start(move |call| {
            let earlier = call.text().replace(r#""search_after":[19]"#, r#""search_after":[17]"#);
            let body = if is_plain(call) { earlier.into() } else { call.body.clone() };
            Call { body, ..call.clone() }.forward(&server)
        });
        let found = audit(&repeating.to(&site.name), &["--sort", "n", "--size", "10"]);
        assert_eq!(
            (&found["replay"]["repeated"], &found["lost"], &found["cause"]),
            (&json!(2), &json!(0), &json!("server"))
        );
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn writes_during_the_audit_do_not_look_like_loss() {
    for gives_points_in_time in [true, false] {
        each_server(|site| {
            fill(site, 2, 100, true);
            let (writer, turns) = (site.share(), std::sync::Mutex::new(1..));
            let proxy = Proxy::start(move |call| {
                if call.path.contains("point_in_time") && !gives_points_in_time {
                    return Answer::Reply(
                        403,
                        json!({"error": {"type": "security_exception"}}).to_string(),
                    );
                }
                if call.text().contains("search_after") {
                    let turn = turns.lock().unwrap().next().unwrap();
                    writer.attempt(&format!("DELETE /~/_doc/{}", turn * 37 % 100), "");
                    put(&writer, "", [named(-turn, &format!(r#"{{"n":{}}}"#, -turn), true)]);
                }
                call.forward(&writer.server)
            });
            let found = audit(&proxy.to(&site.name), &["--sort", "n", "--size", "10"]);
            assert_eq!((&found["safe"], &found["lost"]), (&json!(true), &json!(0)), "{found}");
            assert_eq!(found["replay"]["is_whole_walk"], gives_points_in_time);
        });
    }
}

#[test]
fn long_numbers_and_a_sort_on_id_are_pointed_out() {
    each_server(|site| {
        put(
            site,
            "",
            (0..3u64).map(|n| named(n, &format!(r#"{{"big":{}}}"#, (1 << 53) + n), false)),
        );
        let found =
            audit(&site.url(), &["--body", r#"{"sort":["big","_id"],"search_after":[1,"a"]}"#]);
        let double =
            json!({"kind": "does_not_survive_double", "field": "big", "value": "9007199254740993"});
        assert_eq!(found["warnings"], json!([double, {"kind": "sorts_on_id"}]));
        assert_eq!((&found["safe"], &found["stamped"]), (&json!(true), &json!(0)));
    });
}

#[test]
fn a_scaled_float_is_unsafe_even_while_its_segments_hide_the_fault() {
    each_server(|site| {
        crate::walking::create(site, "", 1, "price:scaled_float");
        put(site, "", (0..3).map(|n| named(n, &format!(r#"{{"price":{n}.99}}"#), true)));
        let found = audit(&site.url(), &["--sort", "price"]);
        assert_eq!(
            (&found["safe"], &found["lost"], &found["cause"]),
            (&json!(false), &json!(0), &json!("server"))
        );
        let fixed = audit(&site.url(), &["--body", &found["fixed_body"].to_string()]);
        assert_eq!((&found["fixed_body"]["min_score"], &fixed["safe"]), (&json!(0), &json!(true)));
    });
}
