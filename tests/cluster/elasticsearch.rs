//! Where Elasticsearch differs. No such server takes part: a proxy turns a real OpenSearch's
//! replies into those that the Elasticsearch API specification describes.

use serde_json::{Value, json};

use crate::support::{Answer, Call, Proxy, Site, each_server, load, numbered, tiebreak};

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
fn vectors_are_asked_for_from_the_version_that_leaves_them_out() {
    for (version, source) in [("9.1.5", json!(true)), ("9.2.0", json!({"exclude_vectors": false}))]
    {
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
