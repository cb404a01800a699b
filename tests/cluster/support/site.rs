//! One test's corner of a real server.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicUsize, Ordering},
};

use serde_json::{Value, json};
use ureq::http::Request;

use super::{key, key_in, provided};

/// Runs a test on each server, under a name of its own.
pub fn each_server(test: impl Fn(&Site)) {
    for server in provided("TIEBREAK_TEST_URLS").unwrap_or_default().split_whitespace() {
        println!("on {server}");
        test(&Site::on(server));
    }
}

/// Gives the status and the body, or nothing if no reply comes.
pub fn http(method: &str, url: &str, body: &[u8]) -> Option<(u16, String)> {
    let agent =
        ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let request = Request::builder().method(method).uri(url).header("accept-encoding", "identity");
    let mut response = match body {
        [] => agent.run(request.body(()).unwrap()),
        _ => agent.run(request.header("content-type", "application/json").body(body).unwrap()),
    }
    .ok()?;
    Some((response.status().as_u16(), response.body_mut().with_config().read_to_string().ok()?))
}

/// In its paths and bodies, `~` stands for the test's name. All that starts with it is deleted at
/// the end.
pub struct Site {
    pub server: String,
    pub name: String,
    cleans_up: bool,
}

impl Site {
    pub fn on(server: &str) -> Self {
        static SITES: AtomicUsize = AtomicUsize::new(0);
        let number = SITES.fetch_add(1, Ordering::Relaxed);
        let name = format!("tiebreak-test-{}-{number}x", std::process::id());
        let server = server.trim_end_matches('/').to_owned();
        Self { server, name, cleans_up: true }
    }

    /// The same corner, for a proxy's thread.
    pub fn share(&self) -> Self {
        Self { server: self.server.clone(), name: self.name.clone(), cleans_up: false }
    }

    /// The URL of the index that has the test's name.
    pub fn url(&self) -> String {
        format!("{}/{}", self.server, self.name)
    }

    /// Sends `"METHOD /path"`.
    pub fn attempt(&self, request: &str, body: impl ToString) -> (u16, String) {
        let (method, path) = request.split_once(' ').unwrap();
        let url = format!("{}{}", self.server, path.replace('~', &self.name));
        let body = body.to_string().replace("\"~", &format!("\"{}", self.name));
        http(method, &url, body.as_bytes()).unwrap()
    }

    #[track_caller]
    pub fn send(&self, request: &str, body: impl ToString) -> Value {
        let (status, text) = self.attempt(request, body);
        assert!(status < 300, "{request}: {text}");
        serde_json::from_str(&text).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send(&format!("GET {path}"), "")
    }

    /// Sends a bulk body, and gives the status of each item.
    pub fn bulk(&self, lines: &[&str]) -> Vec<u64> {
        let reply = self.send("POST /~/_bulk", lines.join("\n") + "\n");
        let items = reply["items"].as_array().unwrap().iter();
        items
            .map(|item| {
                item.as_object().unwrap().values().next().unwrap()["status"].as_u64().unwrap()
            })
            .collect()
    }

    /// Indexes documents with the `_id`s 0, 1 and so on.
    #[track_caller]
    pub fn fill<'a>(&self, documents: impl IntoIterator<Item = &'a str>) {
        let lines = documents
            .into_iter()
            .enumerate()
            .map(|(id, document)| format!("{{\"create\":{{\"_id\":\"{id}\"}}}}\n{document}"));
        let statuses = self.bulk(&[&lines.collect::<Vec<_>>().join("\n")]);
        assert!(statuses.iter().all(|&status| status == 201), "{statuses:?}");
    }

    /// A document exactly as it is stored.
    #[track_caller]
    pub fn source(&self, id: &str) -> String {
        let (status, text) = self.attempt(&format!("GET /~/_source/{id}"), "");
        assert_eq!(status, 200, "{text}");
        text
    }

    /// Every hit by its `_id`, of which there may be no two.
    #[track_caller]
    pub fn hits(&self) -> BTreeMap<String, Value> {
        self.send("POST /~/_refresh", "");
        let reply = self.send("POST /~/_search", json!({"size": 10_000, "version": true}));
        let hits = reply["hits"]["hits"].as_array().unwrap().iter();
        let by_id: BTreeMap<_, _> =
            hits.map(|hit| (hit["_id"].as_str().unwrap().to_owned(), hit.clone())).collect();
        assert_eq!(self.get("/~/_count")["count"], by_id.len(), "an _id is there twice");
        by_id
    }

    #[track_caller]
    pub fn count(&self, query: Value) -> u64 {
        self.send("POST /~/_refresh", "");
        self.send("POST /~/_count", json!({"query": query}))["count"].as_u64().unwrap()
    }

    /// Asserts that there are `count` documents, each with the key of its `_id`.
    #[track_caller]
    pub fn assert_stamped(&self, count: usize) {
        let hits = self.hits();
        assert_eq!(hits.len(), count);
        for (id, hit) in hits {
            assert_eq!(key_in(&hit["_source"]), key(&id), "{hit}");
        }
        assert_eq!(self.count(json!({"exists": {"field": "tiebreak2"}})), count as u64);
    }

    /// The mappings, settings and aliases of the index.
    pub fn index(&self) -> Value {
        self.get("/~")[&self.name].take()
    }

    pub fn exists(&self) -> bool {
        self.attempt("GET /~", "").0 == 200
    }

    /// Makes the pipeline `~-times100`, which does harm if it runs twice.
    pub fn add_times_100(&self) {
        let script = json!({"script": {"source": "ctx.n *= 100"}});
        self.send("PUT /_ingest/pipeline/~-times100", json!({"processors": [script]}));
    }

    /// Makes a template, so that the test's name, and any that starts with it, is a data stream.
    pub fn add_stream_template(&self, template: Value) {
        let body = json!({"index_patterns": ["~*"], "data_stream": {}, "template": template});
        self.send("PUT /_index_template/~", body);
    }

    /// The pipelines that were made by or for this test.
    pub fn pipelines(&self) -> Vec<String> {
        let (_, text) =
            http("GET", &format!("{}/_ingest/pipeline", self.server), b"").unwrap_or_default();
        let all: BTreeMap<String, Value> = serde_json::from_str(&text).unwrap_or_default();
        let ours =
            all.into_iter().filter(|(name, body)| format!("{name}{body}").contains(&self.name));
        ours.map(|(name, _)| name).collect()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if !self.cleans_up {
            return;
        }
        let kinds = [
            "_data_stream/",
            "",
            "_index_template/",
            "_component_template/",
            "_component_template/tiebreak-",
        ];
        let pipelines = self.pipelines().into_iter().map(|name| format!("_ingest/pipeline/{name}"));
        for path in kinds.map(|kind| format!("{kind}{}*", self.name)).into_iter().chain(pipelines) {
            http("DELETE", &format!("{}/{path}", self.server), b"");
        }
    }
}
