//! Elasticsearch's dialect with no server at all. The replies follow its API specification.

use serde_json::{Value, json};
use tiebreak::paging::{Cursor, Error, Page, Position, Search, Seek};

/// An Elasticsearch with an unstamped index `logs`, which records what it is asked.
struct Elasticsearch {
    version: Value,
    /// The request lines, each with its body.
    asked: Vec<(String, Value)>,
    /// What a search for hits is answered with, in place of two hits.
    fault: Option<(u16, Value)>,
}

impl Elasticsearch {
    fn new(number: &str, flavor: &str) -> Self {
        Self {
            version: json!({"number": number, "build_flavor": flavor}),
            asked: Vec::new(),
            fault: None,
        }
    }

    fn page(&mut self, sort: Value, seek: Seek<'_>) -> Result<Page, Error> {
        let search = Search::from_body("logs", json!({"sort": sort}).to_string().parse()?);
        search.session().page(seek, 1).run(|request| {
            let body = serde_json::from_slice(request.body()).unwrap_or_default();
            let (status, reply) = self.answer(&request.line(), &body);
            self.asked.push((request.line(), body));
            Ok::<_, Error>((status, reply.to_string().into_bytes()))
        })
    }

    fn answer(&self, line: &str, body: &Value) -> (u16, Value) {
        let number = self.version["number"].as_str().unwrap();
        let typed = |kind: &str| json!({kind: {"type": kind, "metadata_field": false, "searchable": true, "aggregatable": true}});
        let reply = match line.split('?').next().unwrap() {
            "GET /" => json!({"version": self.version, "tagline": "You Know, for Search"}),
            "GET /logs" => json!({"logs": {"settings": {"index": {"uuid": "u"}}}}),
            "GET /logs/_field_caps" => {
                json!({"indices": ["logs"], "fields": {"at": typed("date"), "level": typed("integer")}})
            }
            "POST /logs/_pit" if self.version["build_flavor"] != "oss" => json!({"id": "opened"}),
            "DELETE /_pit" => json!({"succeeded": true, "num_freed": 1}),
            "POST /_search" | "POST /logs/_search" => {
                if body["_source"].is_object() && !number.starts_with('9') {
                    return (
                        400,
                        json!({"error": {"type": "parsing_exception", "reason": "Unknown key"}, "status": 400}),
                    );
                }
                if let (Some(fault), true) = (&self.fault, body["sort"].is_array()) {
                    return fault.clone();
                }
                let width = body["sort"].as_array().map_or(0, Vec::len);
                let start = 10 * self.asked.len();
                let hit = |n: usize| json!({"_index": "logs", "_type": "_doc", "_id": n.to_string(), "_score": null, "sort": vec![n; width]});
                let hits = json!({"total": {"value": 2, "relation": "eq"}, "max_score": null, "hits": [hit(start), hit(start + 1)]});
                let shards = json!({"total": 1, "successful": 1, "skipped": 0, "failed": 0});
                json!({"pit_id": "renewed", "took": 1, "timed_out": false, "_shards": shards, "hits": hits})
            }
            _ => return (405, json!({"error": "Incorrect HTTP method", "status": 405})),
        };
        (200, reply)
    }

    fn last_body(&self) -> &Value {
        &self.asked.last().unwrap().1
    }
}

#[test]
fn each_release_gets_the_ending_that_it_has_and_visits_every_match() {
    let cases = [
        ("7.10.2", "oss", "_script"),
        ("7.10.2", "default", "_doc"),
        ("8.15.0", "default", "_shard_doc"),
        ("9.2.0", "default", "_shard_doc"),
        ("8.11.0", "serverless", "_shard_doc"),
    ];
    for (number, flavor, ending) in cases {
        let mut server = Elasticsearch::new(number, flavor);
        let next = server.page(json!("at"), Seek::First).unwrap().next.unwrap();
        let body = server.last_body().clone();
        assert!(body["sort"][1].get(ending).is_some(), "{number}: {body}");
        assert_eq!((&body["track_total_hits"], &body["min_score"]), (&json!(true), &json!(0)));
        assert_eq!(body["_source"].is_object(), number.starts_with('9'));
        if let Some(script) = body["sort"][1]["_script"]["script"]["source"].as_str() {
            assert!(script.find("'_id'").unwrap() < script.find("'_routing'").unwrap());
            continue;
        }
        assert_eq!(body["pit"]["id"], "opened");
        server.page(json!("at"), Seek::At(&next)).unwrap();
        assert_eq!(server.last_body()["pit"]["id"], "renewed");
    }
}

#[test]
fn missing_values_are_printable_and_alike_in_every_index() {
    let mut server = Elasticsearch::new("8.19.0", "default");
    let sort = json!([{"at": {"format": "yyyy"}}, {"level": "desc"}]);
    let mut stored: Cursor = server.page(sort.clone(), Seek::First).unwrap().next.unwrap();
    let at = json!({"at": {"order": "asc", "mode": "min", "missing": "253402300799999"}});
    let level = json!({"level": {"order": "desc", "mode": "max", "missing": "-2147483648", "numeric_type": "long"}});
    assert_eq!(server.last_body()["sort"], json!([at, level, {"_shard_doc": "asc"}]));

    // A stored cursor among documents that lack both fields has the limits of a long.
    stored.position = Some(Position(format!("[{},{},7]", i64::MAX, i64::MIN).into()));
    server.page(sort, Seek::At(&stored.to_string().parse().unwrap())).unwrap();
    assert_eq!(server.last_body()["search_after"], json!([253402300799999i64, i32::MIN, 7]));
}

#[test]
fn each_kind_of_failure_is_an_error_and_closes_the_point_in_time() {
    let missing = json!({"type": "search_context_missing_exception", "reason": "No search context found for id [7]"});
    let partial = |member: &str, value: Value| {
        let mut reply = json!({"_shards": {"total": 2, "successful": 2}, "hits": {"hits": []}});
        reply[member] = value;
        (200, reply)
    };
    let cases = [
        (
            (
                404,
                json!({"error": {"type": "search_phase_execution_exception", "root_cause": [missing]}}),
            ),
            "has expired",
        ),
        (
            partial(
                "_shards",
                json!({"total": 2, "successful": 1, "failed": 1, "failures": [{"reason": missing}]}),
            ),
            "has expired",
        ),
        (
            partial("_clusters", json!({"total": 2, "successful": 1, "skipped": 1})),
            "1 of 2 clusters",
        ),
        (partial("timed_out", json!(true)), "timed out"),
        ((500, json!({"error": "a node left", "status": 500})), "a node left"),
    ];
    for (fault, saying) in cases {
        let mut server =
            Elasticsearch { fault: Some(fault), ..Elasticsearch::new("9.2.0", "default") };
        let error = server.page(json!("at"), Seek::First).unwrap_err().to_string();
        assert!(error.contains(saying), "{error}");
        assert_eq!(
            server.asked.last().unwrap(),
            &("DELETE /_pit".to_owned(), json!({"id": "opened"}))
        );
    }
}
