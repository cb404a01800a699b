//! Elasticsearch's points in time. No such server takes part: a proxy turns the requests that its
//! API specification describes into those of a real OpenSearch, and the replies back.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};
use tiebreak::cluster::IndexSource;

use crate::{
    audit::{audit, seen_by_plain_walk},
    support::{Answer, Call, Proxy, Site, each_server, tiebreak},
    walking::{
        assert_each_once, both_ways, client, edited, exported_numbers, fill, numbers,
        open_contexts, search,
    },
};

/// The id changes with every reply, as Elasticsearch's may: it gets a new ending after `#`.
fn posing_as(version: &'static str, site: &Site) -> Proxy {
    let (server, replies) = (site.server.clone(), AtomicUsize::new(0));
    Proxy::start(move |call| {
        let mut body: Value = serde_json::from_slice(&call.body).unwrap_or_default();
        let real = |id: &Value| json!(id.as_str().unwrap().split('#').next());
        let send =
            |path: String, body: Vec<u8>| Call { path, body, ..call.clone() }.forward(&server);
        if call.path == "/" {
            Answer::ok(json!({"version": {"number": version, "build_flavor": "default"}}))
        } else if call.path.contains("point_in_time") || call.path.contains("allow_partial_pit") {
            Answer::Reply(400, json!({"error": "no handler found"}).to_string())
        } else if call.path.contains("/_pit?keep_alive=") {
            let opened = send(call.path.replace("/_pit", "/_search/point_in_time"), Vec::new());
            Answer::ok(json!({"id": opened.json()["pit_id"]}))
        } else if call.path == "/_pit" {
            send(
                "/_search/point_in_time".into(),
                json!({"pit_id": [real(&body["id"])]}).to_string().into(),
            )
        } else if let Some(id) = body.pointer_mut("/pit/id") {
            *id = real(id);
            let renewed = format!("{}#{}", id.as_str().unwrap(), replies.fetch_add(1, Relaxed));
            // It ends a sort with `_shard_doc`, unless `search_after` has no value for that.
            let after = body["search_after"].as_array().map(Vec::len);
            if let Some(sort) = body["sort"].as_array_mut().filter(|_| version != "7.10.2")
                && !sort.last().unwrap().to_string().contains("_shard_doc")
                && after.is_none_or(|values| values > sort.len())
            {
                sort.push(json!({"_shard_doc": "asc"}));
            }
            body.as_object_mut().unwrap().retain(|_, value| !value.is_null());
            edited(send(call.path.clone(), body.to_string().into()), |reply| {
                reply["pit_id"] = renewed.into()
            })
        } else {
            call.forward(&server)
        }
    })
}

#[test]
fn each_version_gets_the_requests_that_it_knows() {
    each_server(|site| {
        // Only OpenSearch 3 has a `_shard_doc` to stand in for Elasticsearch's.
        if !site.get("/")["version"]["number"].as_str().unwrap().starts_with('3') {
            return;
        }
        fill(site, 3, 60, false);
        for (version, last_sort, strategy) in
            [("7.10.2", "_doc", "a scroll"), ("8.15.0", "_shard_doc", "a point in time")]
        {
            let proxy = posing_as(version, site);
            let source = IndexSource::open(&client(&proxy.url), search(site, "g")).unwrap();
            both_ways(source, 25).iter().for_each(|hits| assert_each_once(numbers(hits), 60));
            let clause = format!(r#"{{"{last_sort}":"asc"}}"#);
            let is_renewed =
                |call: &Call| call.text().contains(&clause) && call.text().contains('#');
            assert!(proxy.calls().iter().any(is_renewed));

            let run =
                tiebreak(&["export", &proxy.to(&site.name), "--batch-size", "7"]).ends(0, strategy);
            assert_each_once(exported_numbers(&run.stdout), 60);
            assert_eq!(open_contexts(site), 0);
        }
    });
}

#[test]
fn the_tiebreaker_of_a_point_in_time_hides_no_loss_from_an_audit() {
    each_server(|site| {
        if !site.get("/")["version"]["number"].as_str().unwrap().starts_with('3') {
            return;
        }
        fill(site, 3, 60, true);
        let url = posing_as("8.15.0", site).to(&site.name);
        let found = audit(&url, &["--body", r#"{"sort":"g","size":7}"#]);
        assert_eq!(found["lost"], 60 - seen_by_plain_walk(site, &json!(["g"]), 7));
        assert_eq!(found["cause"], "ties");
        let in_own = audit(&url, &["--body", r#"{"sort":"g","size":7,"pit":{"id":"theirs"}}"#]);
        assert_eq!((&in_own["safe"], &in_own["lost"]), (&json!(true), &json!(0)));
    });
}
