//! The example's service and the stream of hits, against each real server.

use std::{cmp::Reverse, env, process};

use futures_util::{FutureExt, StreamExt, TryStreamExt};
use opensearch::{OpenSearch, http::transport::Transport};
use serde_json::{Value, json};
use tiebreak::{
    Enricher,
    paging::{Error, Request, Search},
};
use tiebreak_axum_example::{router, send};

const ORDERS: u64 = 105;

/// Runs `test` on an index of orders with only three totals, and deletes the index however it ends.
async fn with_orders<F>(name: &str, test: impl Fn(OpenSearch, String) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let Ok(urls) = env::var("TIEBREAK_TEST_URLS") else {
        assert!(env::var("CI").as_deref() != Ok("true"), "CI may not skip this test");
        return eprintln!("SKIPPED: this needs TIEBREAK_TEST_URLS; run scripts/test");
    };
    for url in urls.split_whitespace() {
        let client = OpenSearch::new(Transport::single_node(url).unwrap());
        let index = format!("axum-{}-{name}", process::id());
        let mut lines = Vec::new();
        for id in 0..ORDERS {
            lines.extend(format!("{{\"index\":{{\"_id\":\"{id}\"}}}}\n").bytes());
            lines.extend(Enricher::default().stamp(&json!({"id": id, "total": id % 3})).unwrap());
            lines.push(b'\n');
        }
        let bulk = Request::post(&[&index, "_bulk"]).parameter("refresh", true).ndjson(lines);
        assert_eq!(send(&client, bulk).await.unwrap().0, 200);
        let outcome = tokio::spawn(test(client.clone(), index.clone())).await;
        send(&client, Request::delete(&[&index])).await.unwrap();
        outcome.unwrap();
    }
}

fn ids_in_order() -> Vec<String> {
    let mut ids: Vec<_> = (0..ORDERS).collect();
    ids.sort_by_key(|id| (Reverse(id % 3), Enricher::default().key(&id.to_string())));
    ids.iter().map(u64::to_string).collect()
}

#[tokio::test]
async fn the_service_pages_through_ties_and_adds_up_every_order() {
    with_orders("service", |client, index| async move {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router(client, &index).unwrap()).into_future());
        let get = async |target: &str| reqwest::get(format!("{base}{target}")).await.unwrap();

        let (mut ids, mut target) = (Vec::new(), "/orders".to_owned());
        loop {
            let page: Value = get(&target).await.json().await.unwrap();
            ids.extend(page["hits"].as_array().unwrap().iter().map(|hit| hit["_id"].clone()));
            let Some(next) = page["next"].as_str() else { break };
            target = format!("/orders?cursor={next}");
        }
        assert_eq!(ids, ids_in_order());
        assert_eq!(get("/revenue").await.text().await.unwrap(), "105");
        assert_eq!(get("/orders?cursor=x").await.status(), 400);
    })
    .await;
}

#[tokio::test]
async fn a_stream_loses_no_hit_to_failed_requests_or_cancelled_waits() {
    with_orders("faults", |client, index| async move {
        let (client, mut requests) = (&client, 0);
        let scan = Search::new(index, "total:desc".parse().unwrap()).session().scan(10);
        let mut hits = scan.into_stream(|request| {
            requests += 1;
            let fails = [1, 9, 12].contains(&requests);
            async move {
                if fails {
                    return Err("unplugged".to_owned());
                }
                send(client, request).await.map_err(|error| error.to_string())
            }
        });
        let (mut ids, mut errors) = (Vec::new(), Vec::new());
        loop {
            // This drops the wait whenever a request is under way.
            match hits.next().now_or_never() {
                None => tokio::task::yield_now().await,
                Some(Some(Ok(hit))) => ids.push(hit.id),
                Some(Some(Err(error))) => errors.push(error.to_string()),
                Some(None) => break,
            }
        }
        assert_eq!(ids, ids_in_order());
        assert_eq!(errors, ["unplugged"; 3]);
    })
    .await;
}

#[tokio::test]
async fn a_stream_frees_its_point_in_time_and_reports_a_wrong_count() {
    with_orders("end", |client, index| async move {
        let by_score = Search::from_body(&index, "{}".parse().unwrap()).session();
        let mut methods = Vec::new();
        let mut hits = by_score.scan(10).into_stream(|request| {
            methods.push(request.method());
            send(&client, request)
        });
        hits.try_next().await.unwrap().unwrap();
        hits.close().await.unwrap();
        assert_eq!(methods.last(), Some(&"DELETE"));

        // Only the requests for pages are narrowed, so the count sees more than the walk.
        let client = &client;
        let scan = Search::new(index, "total".parse().unwrap()).session().scan(50);
        let hits = scan.into_stream(|mut request: Request| {
            let mut body: Value = serde_json::from_slice(request.body()).unwrap_or_default();
            if body["size"].as_u64() >= Some(50) {
                body["post_filter"] = json!({"range": {"id": {"gt": 0}}});
                request = request.json(&body);
            }
            send(client, request)
        });
        let error = hits.try_collect::<Vec<_>>().await.unwrap_err();
        assert!(matches!(error, Error::Mismatch { returned: 104, expected: 105 }), "{error}");
    })
    .await;
}

#[test]
fn the_guide_quotes_the_example() {
    let guide = include_str!("../../../docs/guides/async-rust.md");
    let (_, quoted) = guide.split_once("```rust,ignore\n").unwrap();
    assert!(include_str!("../src/lib.rs").contains(quoted.split_once("```").unwrap().0));
}
