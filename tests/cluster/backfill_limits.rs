//! `backfill` on indices that are awkward to read.

use serde_json::json;

use crate::{
    backfill::{ON_CLUSTER, backfill},
    support::{Proxy, each_server, numbered, tiebreak},
};

#[test]
fn a_tiny_result_window_is_respected() {
    for mode in [&[][..], &ON_CLUSTER] {
        each_server(|site| {
            site.send("PUT /~", json!({"settings": {"max_result_window": 3}}));
            site.fill(numbered(20).lines().chain([r#"{"id":"0"}"#, "{}"]));
            backfill(site, &[&["--id", "id"], mode].concat())
                .ends(1, "2 documents share their key")
                .ends(1, "stamped 21 documents; 1 left unstamped");
        });
    }
}

#[test]
fn batches_keep_their_size_when_large_documents_follow_small_ones() {
    each_server(|site| {
        site.send("PUT /~", json!({"mappings": {"dynamic": false}}));
        let large = json!({"text": "x".repeat(100_000)}).to_string();
        // The large ones are too rare for a sample, and the small ones after them are many.
        let small = || std::iter::repeat_n(r#"{"n":1}"#, 3000);
        site.fill(small().chain([large.as_str(); 40]).chain(small()));
        let proxy = Proxy::on_bulk(&site.server, |_, call, forward| forward(call));
        let url = proxy.to(&site.name);
        tiebreak(&["backfill", &url, "--batch-bytes", "200KB", "--batch-size", "1000"])
            .ends(0, "stamped 6,040 documents; 0 left unstamped");
        let calls = proxy.calls();
        let sizes: Vec<_> =
            calls.iter().filter(|call| call.is_bulk()).map(|call| call.body.len()).collect();
        assert!(sizes.iter().all(|&size| size < 450_000) && sizes.len() < 300, "{sizes:?}");
    });
}

#[test]
fn an_index_that_requires_routing_is_stamped() {
    each_server(|site| {
        site.send("PUT /~", json!({"mappings": {"_routing": {"required": true}}}));
        site.send("PUT /~/_doc/a?routing=r", "{}");
        backfill(site, &[]).succeeds();
        site.assert_stamped(1);
    });
}

#[test]
fn a_missing_shard_is_not_waited_for_beyond_the_retries() {
    each_server(|site| {
        // There are more shards than nodes, and each node takes one.
        let settings = json!({"number_of_shards": 4, "number_of_replicas": 0, "routing.allocation.total_shards_per_node": 1});
        site.send("PUT /~?wait_for_active_shards=0", json!({"settings": settings}));
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| call.forward(&server));
        tiebreak(&["backfill", &proxy.to(&site.name), "--retries", "1"]).ends(2, "shard");
        // The server would hold a refresh for a minute.
        assert!(proxy.calls().iter().all(|call| !call.path.contains("_refresh")));
    });
}

#[test]
fn a_comment_in_a_stored_source_is_named() {
    each_server(|site| {
        site.fill([r#"{"n":1}"#, r#"{"n":2 /* two */}"#]);
        for command in ["backfill", "export"] {
            tiebreak(&[command, &site.url()]).ends(2, r#"the document "1" has a comment"#);
        }
    });
}
