//! Where Elasticsearch differs. No such server takes part: a proxy turns a real OpenSearch's
//! replies into those that the Elasticsearch API specification describes.

use serde_json::{Value, json};

use crate::{
    backfill::{backfill, changes_nothing},
    support::{Answer, Call, Proxy, Site, each_server, load, numbered, tiebreak},
};

/// `edit` may change each successful reply.
fn posing_as(
    version: &'static str,
    site: &Site,
    edit: impl Fn(&Call, &mut Value) + Send + Sync + 'static,
) -> Proxy {
    let server = site.server.clone();
    Proxy::start(move |call| {
        if call.path == "/" {
            let version = json!({"number": version, "build_flavor": "default"});
            return Answer::ok(json!({"version": version, "tagline": "You Know, for Search"}));
        }
        if version.starts_with("9.0") && call.text().contains("exclude_vectors") {
            let error =
                json!({"type": "parsing_exception", "reason": "Unknown key [exclude_vectors]"});
            return Answer::Reply(400, json!({"error": error}).to_string());
        }
        let body = call.text().replace(r#"{"exclude_vectors":false}"#, "true").into_bytes();
        match (Call { body, ..call.clone() }).forward(&server) {
            answer @ Answer::Reply(200, _) => {
                let mut reply = answer.json();
                edit(call, &mut reply);
                Answer::ok(reply)
            }
            answer => answer,
        }
    })
}

#[test]
fn vectors_are_asked_for_unless_the_server_refuses_that() {
    for (version, source) in [("9.0.3", json!(true)), ("9", json!({"exclude_vectors": false}))] {
        each_server(|site| {
            site.fill(numbered(3).lines());
            let proxy = posing_as(version, site, |_, _| {});
            tiebreak(&["backfill", &proxy.to(&site.name)]).succeeds();
            let calls = proxy.calls();
            let scroll = calls.iter().find(|call| call.path.contains("scroll=")).unwrap();
            assert_eq!(serde_json::from_slice::<Value>(&scroll.body).unwrap()["_source"], source);
            // The versioned media types are refused by 7.10.
            assert!(calls.iter().all(|call| call.headers["accept"] == "application/json"));
        });
    }
}

#[test]
fn indices_that_cannot_be_rewritten_as_they_are_are_refused() {
    let cases = [
        ("index.mapping.source.mode", "SYNTHETIC", "--allow-rewrite"),
        ("index.mode", "logsdb", "--allow-rewrite"),
        ("index.mode", "time_series", "time_series"),
        ("index.mapping.source.mode", "DISABLED", "_source disabled"),
        ("index.mode", "columnar", "index.mode \"columnar\""),
        ("index.mode", "logsdb_columnar", "index.mode \"logsdb_columnar\""),
        ("index.mapping.source.mode", "COLUMNAR_STORED", "--allow-rewrite"),
        ("index.logsdb.route_on_sort_fields", "true", "route_on_sort_fields"),
        ("index.disable_sequence_numbers", "true", "disable_sequence_numbers"),
    ];
    each_server(|site| {
        site.fill(numbered(3).lines());
        for (setting, value, reason) in cases {
            let name = site.name.clone();
            let proxy = posing_as("9.4.0", site, move |call, reply| {
                if call.path.contains("flat_settings") {
                    reply[&name]["settings"][setting] = json!(value);
                }
            });
            tiebreak(&["backfill", &proxy.to(&site.name)]).ends(2, reason);
            assert!(proxy.calls().iter().all(|call| call.method != "PUT" && !call.is_bulk()));
        }
    });
}

#[test]
fn an_index_with_semantic_text_gets_plain_partial_updates() {
    each_server(|site| {
        site.fill([r#"{"n":1}"#, r#"{"price":0.0001}"#]);
        let name = site.name.clone();
        let proxy = posing_as("8.18.0", site, move |call, reply| {
            if call.path.contains("flat_settings") {
                let text =
                    json!({"type": "text", "fields": {"meaning": {"type": "semantic_text"}}});
                reply[&name]["mappings"]["properties"]["a"] = json!({"properties": {"b": text}});
            }
        });
        let backfill =
            |flags: &[&str]| tiebreak(&[&["backfill", &proxy.to(&site.name)], flags].concat());
        backfill(&[]).ends(2, "the number 0.0001").ends(2, "--allow-rewrite");
        backfill(&["--on-cluster", "--allow-rewrite"]).ends(2, "inference");
        backfill(&["--allow-rewrite"]).ends(0, "stamped 2 documents");
        let calls = proxy.calls();
        let lines = calls.iter().filter(|call| call.is_bulk()).flat_map(|call| call.text().lines());
        let starts: Vec<_> = lines.map(|line| line.split('"').nth(1).unwrap()).collect();
        assert_eq!(starts, ["update", "detect_noop", "update", "detect_noop"]);
        site.assert_stamped(2);
    });
}

#[test]
fn a_task_is_refused_where_update_scripts_may_lack_sha256() {
    each_server(|site| {
        site.fill(numbered(3).lines());
        for server in ["elasticsearch:7.17", "elasticsearch:8.3", "opensearch:2.18"] {
            let flags = ["--on-cluster", "--allow-rewrite", "--server", server];
            changes_nothing(site, || backfill(site, &flags)).ends(2, "sha256() in update scripts");
        }
    });
}

#[test]
fn an_account_under_field_level_security_is_refused() {
    // Elasticsearch refuses the item, and OpenSearch's security plugin the shard's whole request.
    for status in [400, 403, 500] {
        each_server(|site| {
            site.fill(numbered(3).lines());
            let server = site.server.clone();
            let proxy = Proxy::start(move |call| {
                if !call.is_probe() {
                    return call.forward(&server);
                }
                let error = json!({"type": "security_exception", "reason": "no updates"});
                Answer::ok(json!({"items": [{"update": {"status": status, "error": error}}]}))
            });
            changes_nothing(site, || tiebreak(&["backfill", &proxy.to(&site.name)]))
                .ends(2, "would erase the hidden fields");
        });
    }
}

#[test]
fn a_document_in_the_failure_store_is_not_counted_as_indexed() {
    each_server(|site| {
        let proxy = posing_as("9.1.0", site, |call, reply| {
            if call.is_bulk() && call.path.contains("failure_store") {
                reply["items"][0]["index"]["failure_store"] = json!("used");
            }
        });
        load(&proxy.to(&site.name), &numbered(3), &["--workers", "1"])
            .ends(1, "failure store")
            .ends(1, "2 indexed, 1 rejected");
    });
}

#[test]
fn a_template_goes_back_without_the_dates_that_the_server_added() {
    each_server(|site| {
        site.add_stream_template(json!({}));
        site.send("PUT /_data_stream/~", "");
        let proxy = posing_as("9.2.0", site, |_, reply| {
            for template in
                reply.get_mut("index_templates").and_then(Value::as_array_mut).into_iter().flatten()
            {
                template["index_template"]["created_date_millis"] = json!(1);
            }
        });
        tiebreak(&["install", &proxy.to(&site.name), "--without-id", "skip"])
            .ends(0, "PUT /_index_template/");
    });
}

#[test]
fn a_skipped_remote_cluster_fails_a_count_or_a_scroll() {
    for path in ["/_count", "scroll"] {
        each_server(|site| {
            site.fill(numbered(3).lines());
            let proxy = posing_as("8.15.0", site, move |call, reply| {
                if call.path.contains(path) {
                    reply["_clusters"] = json!({"total": 2, "successful": 1, "skipped": 1});
                }
            });
            tiebreak(&["backfill", &proxy.to(&site.name), "--retries", "0"])
                .ends(2, "1 of 2 clusters answered");
        });
    }
}

#[test]
fn a_search_for_repeated_keys_that_does_not_advance_ends() {
    for after_key in [json!({"0": 1, "1": 1}), Value::Null] {
        each_server(|site| {
            site.fill(numbered(3).lines());
            let buckets = vec![json!({"key": {"0": 1, "1": 1}, "doc_count": 1}); 10_000];
            let keys = json!({"after_key": after_key, "buckets": buckets});
            let proxy = posing_as("8.15.0", site, move |call, reply| {
                if call.text().contains("composite") {
                    reply["aggregations"]["keys"] = keys.clone();
                }
            });
            tiebreak(&["backfill", &proxy.to(&site.name), "--id", "id"])
                .ends(2, "its after_key does not advance");
        });
    }
}
