//! `load` never adds a second copy of a document, and notices when its index changes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};

use crate::support::{
    Answer, Call, Proxy, Site, each_server, key, key_in, load, numbered, tiebreak,
};

const ONE_BY_ONE: [&str; 4] = ["--workers", "1", "--batch-size", "10"];

fn sharded(more: Value) -> Value {
    let mut index = json!({"settings": {"number_of_shards": 4, "number_of_replicas": 0}});
    index.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    index
}

fn routings(site: &Site) -> Vec<(String, Value)> {
    site.hits().into_iter().map(|(id, hit)| (id, hit["_routing"].clone())).collect()
}

#[test]
fn a_record_without_a_routing_follows_the_stored_document() {
    each_server(|site| {
        let mut index = sharded(json!({}));
        index["settings"]["max_result_window"] = json!(7);
        site.send("PUT /~", index);
        load(&site.url(), &numbered(40), &["--routing", "n"]).succeeds();
        load(&site.url(), &numbered(40).replace("\"n\"", "\"m\""), &[]).ends(0, "40 indexed");
        load(&site.url(), &numbered(40), &["--routing", "n", "--dry-run"]).succeeds();
        site.send("PUT /~/_settings", json!({"max_result_window": 10_000}));
        assert_eq!(site.count(json!({"exists": {"field": "m"}})), 40);
        assert!(routings(site).iter().all(|(id, routing)| routing == id));

        load(&site.url(), r#"{"id":"7","n":8}"#, &["--routing", "n"]).ends(1, "a second copy");
        load(&site.url(), "{\"id\":\"8\",\"n\":8}\n{\"id\":\"x\"}", &["--routing", "n"])
            .ends(1, r#"no routing field "n""#);
        load(&site.url(), "id,n\n1,1\n", &["--routing", "m"]).ends(2, "correct --routing");
        let moved = "{\"delete\":{\"_id\":\"7\",\"routing\":7}}\n{\"index\":{\"_id\":\"7\",\"routing\":8}}\n{\"id\":7}\n";
        load(&site.url(), moved, &[]).succeeds();
        assert_eq!(site.hits()["7"]["_routing"], "8");
        site.assert_stamped(40);
    });
}

#[test]
fn a_routing_is_refused_for_a_document_that_was_written_without_one() {
    each_server(|site| {
        site.send("PUT /~", sharded(json!({})));
        load(&site.url(), &numbered(20), &[]).succeeds();
        load(&site.url(), &numbered(25), &["--routing", "n"]).ends(1, "5 indexed, 20 rejected");
        site.assert_stamped(25);
    });
}

#[test]
fn one_id_with_two_routings_in_a_bulk_file_is_a_finding() {
    each_server(|site| {
        let index =
            |action: &str, n| format!("{{\"index\":{{\"_id\":1{action}}}}}\n{{\"n\":{n}}}\n");
        let check = |input: String, flags: &[&str]| {
            load(&site.url(), &input, &[flags, &["--dry-run"]].concat())
        };
        check(index(r#","routing":7"#, 1) + &index(r#","_routing":"7""#, 2), &[]).succeeds();
        check(index(r#","routing":7"#, 1) + &index("", 1), &[]).ends(1, "repeated id");
        check(index("", 1) + &index("", 2), &["--routing", "n"]).ends(1, "repeated id");
    });
}

#[test]
fn an_alias_with_a_routing_or_a_filter_hides_no_document() {
    each_server(|site| {
        site.send("PUT /~", sharded(json!({"aliases": {"~-routed": {"routing": "r"}}})));
        load(&site.url(), &numbered(20), &[]).succeeds();
        load(&format!("{}-routed", site.url()), &numbered(21), &[]).succeeds();
        site.assert_stamped(21);
        let routed: Vec<_> =
            routings(site).into_iter().filter(|(_, routing)| !routing.is_null()).collect();
        assert_eq!(routed, [("20".to_owned(), json!("r"))]);

        let filter = json!({"term": {"n": 1}});
        site.send("PUT /~/_alias/~-some", json!({"filter": filter}));
        let aliases = json!({"~-some": {"filter": filter, "is_write_index": true}});
        site.send("PUT /~-new", json!({"aliases": aliases}));
        load(&format!("{}-some", site.url()), &numbered(22), &[]).succeeds();
        assert_eq!(site.get("/~-new/_count")["count"], 1);
    });
}

#[test]
fn a_rollover_during_a_load_doubles_nothing() {
    for is_stream in [false, true] {
        each_server(|site| {
            if is_stream {
                site.add_stream_template(json!({}));
            } else {
                site.send("PUT /~-000001", json!({"aliases": {"~": {"is_write_index": true}}}));
            }
            let events = |count| numbered(count).replace("\"n\"", "\"@timestamp\"");
            load(&site.url(), &events(15), &[]).succeeds();
            let other = site.share();
            // The reply is lost too, so the batch is sent on both sides of the rollover.
            let proxy = Proxy::on_bulk(&site.server, move |number, call, forward| {
                let answer = forward(call);
                if number > 0 {
                    return answer;
                }
                other.send("POST /~/_rollover", "");
                Answer::HangUp
            });
            load(&proxy.to(&site.name), &events(60), &ONE_BY_ONE).ends(0, "60 indexed");
            site.assert_stamped(60);
            for index in site.get("/~").as_object().unwrap().values() {
                assert_eq!(index["mappings"]["_meta"]["tiebreak"]["id"], json!(["id"]));
            }
        });
    }
}

#[test]
fn an_index_that_is_deleted_or_replaced_during_a_load_is_noticed() {
    for (last_request, is_created_again) in [(1, true), (1, false), (2, false)] {
        each_server(|site| {
            let other = site.share();
            let proxy = Proxy::on_bulk(&site.server, move |number, call, forward| {
                let answer = forward(call);
                if number == last_request {
                    other.send("DELETE /~", "");
                    if is_created_again {
                        other.send("PUT /~", "");
                    }
                }
                answer
            });
            load(&proxy.to(&site.name), &numbered(30), &ONE_BY_ONE)
                .ends(2, "during the run")
                .ends(2, "the index may no longer have");
        });
    }
}

#[test]
fn a_cluster_that_is_starting_is_not_taken_for_a_deleted_index() {
    each_server(|site| {
        let (server, has_lied) = (site.server.clone(), AtomicBool::new(false));
        let proxy = Proxy::start(move |call| {
            let is_check = call.method == "GET" && call.path.contains("filter_path");
            if is_check && !has_lied.swap(true, Relaxed) {
                let missing = json!({"error": {"type": "index_not_found_exception"}});
                return Answer::Reply(404, missing.to_string());
            }
            call.forward(&server)
        });
        load(&proxy.to(&site.name), &numbered(5), &[]).ends(0, "5 indexed");
        assert!(proxy.calls().iter().any(|call| call.text().contains("match_none")));
    });
}

#[test]
fn a_record_keeps_its_own_id_and_gets_the_key_of_the_id_field() {
    let inputs = [
        r#"{"_id":"A1","_source":{"sku":"s1"}}"#,
        "{\"index\":{\"_id\":\"A1\"}}\n{\"sku\":\"s1\"}\n",
        r#"{"_id":{"$oid":"A1"},"sku":"s1"}"#,
        "_id,sku\nA1,s1\n",
    ];
    each_server(|site| {
        for input in inputs {
            load(&site.url(), input, &["--id", "sku"]).succeeds();
            let hits = site.hits();
            assert_eq!(hits.keys().collect::<Vec<_>>(), ["A1"]);
            assert_eq!(key_in(&hits["A1"]["_source"]), key("s1"));
        }
        load(&site.url(), &inputs[0].replace("A1", "B1"), &[]).ends(2, "a second copy");
        load(&site.url(), r#"{"sku":"s1"}"#, &[]).ends(2, "a second copy");

        load(
            &site.url(),
            &format!("{}\n{}", inputs[0], inputs[0].replace("\"sku", "\"_id\":2,\"sku")),
            &[],
        )
        .ends(1, "a second _id");

        let by_id = format!("{}-by-id", site.url());
        load(&by_id, r#"{"_id":"x"}"#, &[]).succeeds();
        load(&by_id, inputs[0], &["--id", "sku"]).ends(2, "its keys are made with");
    });
}

#[test]
fn an_upsert_whose_reply_is_lost_is_not_repeated() {
    each_server(|site| {
        let proxy = Proxy::on_bulk(&site.server, |number, call, forward| {
            let answer = forward(call);
            if number == 0 { Answer::HangUp } else { answer }
        });
        let input = r#"{"update":{"_id":"1"}}
{"doc":{"status":"returning"},"upsert":{"status":"new"}}
{"update":{"_id":"2"}}
{"doc":{"status":"same"},"upsert":{"status":"same"}}"#;
        load(&proxy.to(&site.name), input, &["--workers", "1"])
            .ends(1, "line 1: the reply")
            .ends(1, "1 indexed, 1 rejected");
        assert_eq!(site.hits()["1"]["_source"]["status"], "new");
    });
}

#[test]
fn writes_to_one_id_share_a_request_and_keep_their_order() {
    each_server(|site| {
        let proxy = Proxy::on_bulk(&site.server, |_, call, forward| forward(call));
        let index = |n| format!("{{\"index\":{{\"_id\":\"a\"}}}}\n{{\"n\":{n}}}\n");
        let add_one = "{\"update\":{\"_id\":\"a\"}}\n{\"script\":\"ctx._source.n += 1\"}\n";
        let input = (1..=200).map(index).collect::<String>() + &add_one.repeat(50);
        load(&proxy.to(&site.name), &input, &[]).ends(0, "250 indexed");
        assert_eq!(site.hits()["a"]["_source"]["n"], 250);
        assert_eq!(proxy.calls().into_iter().filter(Call::is_bulk).count(), 2);
    });
}

#[test]
fn a_server_that_refuses_every_request_ends_the_load_early() {
    each_server(|site| {
        let refusal = json!({"error": {"type": "illegal_argument_exception", "reason": "never"}});
        let proxy =
            Proxy::on_bulk(&site.server, move |_, _, _| Answer::Reply(400, refusal.to_string()));
        load(&proxy.to(&site.name), &numbered(5000), &[]).ends(2, "never");
        assert!(proxy.calls().into_iter().filter(Call::is_bulk).count() < 400);
    });
}

#[test]
fn an_export_of_a_file_loads_as_the_file_does() {
    each_server(|site| {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
        std::fs::write(path("in.csv"), "id,_routing,total\na,r1,9.50\n").unwrap();
        tiebreak(&["stamp", &path("in.csv"), "-o", &path("stamped.csv")]).succeeds();
        let export = tiebreak(&["export", &path("stamped.csv")]).succeeds().stdout;
        load(&site.url(), &export, &[]).succeeds();
        site.assert_stamped(1);
        assert_eq!(routings(site), [("a".to_owned(), json!("r1"))]);
    });
}

#[test]
fn a_load_asks_for_vectors_in_the_url_of_a_multi_get() {
    each_server(|site| {
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| {
            let path = call.path.replace("?_source_exclude_vectors=false", "");
            Call { path, ..call.clone() }.forward(&server)
        });
        let input = "{\"create\":{\"_id\":\"a\"}}\n{\"n\":1}\n";
        let flags = ["--server", "elasticsearch:9.2"];
        load(&proxy.to(&site.name), input, &flags).succeeds();
        load(&proxy.to(&site.name), input, &flags).ends(0, "1 there already");
        let fetch = proxy.calls().into_iter().find(|call| call.path.contains("_mget")).unwrap();
        assert_eq!(fetch.path, "/_mget?_source_exclude_vectors=false");
        assert!(!fetch.text().contains("_source"));
    });
}

#[test]
fn made_ids_keep_equal_lines_apart_and_neither_double_nor_overwrite() {
    each_server(|site| {
        let (log, flags) = ("{\"up\":true}\n".repeat(3), ["--make-ids", "web"]);
        load(&site.url(), &log, &flags).ends(0, "3 indexed");
        load(&site.url(), &(log + "{\"up\":false}\n"), &flags).ends(0, "4 indexed (3 there");
        load(&site.url(), "{\"up\":null}\n", &flags).ends(1, "used for another input");
        site.assert_stamped(4);
        assert_eq!(site.hits()["web:1"]["_source"]["up"], true);
    });
}

#[test]
fn a_pipeline_does_not_hide_that_a_name_for_made_ids_is_taken() {
    each_server(|site| {
        let set = json!({"set": {"field": "seen", "value": "{{_ingest.timestamp}}"}});
        site.send("PUT /_ingest/pipeline/~-seen", json!({"processors": [set]}));
        site.send("PUT /~", json!({"settings": {"default_pipeline": "~-seen"}}));
        let flags = ["--make-ids", "web"];
        load(&site.url(), "{\"up\":true}\n", &flags).ends(0, "1 indexed");
        load(&site.url(), "{\"up\":true}\n", &flags).ends(0, "1 indexed (1 there");
        load(&site.url(), "{\"up\":false}\n", &flags).ends(1, "used for another input");
    });
}
