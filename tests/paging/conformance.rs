//! Every sortable type and shape of field, on shards large enough for the servers to skip ahead.
//!
//! This is the proof behind `src/search/shortcuts.rs`. Each case is paged from several places in
//! both directions, against an order that the test works out, and each field is also walked whole.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use serde_json::{Value, json};
use tiebreak::paging::{Cursor, Direction, Fetch, Hit, Query, Search, SearchSource, Source, Walk};

use crate::{
    support::{Site, each_server, key},
    walking::{named, put},
};

/// The types on which the pager leaves the server's shortcuts on, and then the others.
const FAST_TYPES: [&str; 8] =
    ["keyword", "byte", "short", "integer", "long", "float", "double", "date"];
const OTHER_TYPES: [&str; 7] =
    ["unsigned_long", "half_float", "scaled_float", "boolean", "ip", "date_nanos", "wildcard"];

const LARGE: u64 = 12_500;
const ALL: u64 = 13_400;
const RANKS: u64 = 200;
const PAGE: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    /// One value, which rises with `n`, so that segments have ranges of their own.
    Full,
    /// At most one, and none in the last segment or the small indices.
    Sparse,
    Multi,
    Nested,
}

impl Shape {
    fn field(self, kind: &str) -> String {
        match self {
            Self::Nested => format!("items.{kind}"),
            _ => format!("{self:?}_{kind}"),
        }
    }

    /// The ranks of a document's values. The last index maps no field.
    fn ranks(self, n: u64) -> Vec<u64> {
        let mut random = fastrand::Rng::with_seed(n * 4 + self as u64);
        let count = match self {
            _ if n >= ALL - 50 => 0,
            Self::Full => return vec![n * RANKS / ALL],
            Self::Sparse => usize::from(!n.is_multiple_of(3) && n < 11_000),
            Self::Multi | Self::Nested => random.usize(0..=3),
        };
        (0..count).map(|_| random.u64(..RANKS)).collect()
    }
}

/// The value of this rank. A higher rank has a higher value, except that there are two booleans.
fn value(kind: &str, rank: u64) -> Value {
    let signed = rank as i64 - 100;
    match kind {
        "keyword" | "wildcard" => json!(format!("k{rank:03}")),
        "byte" | "short" | "integer" => json!(signed),
        "long" => json!(signed * 90_071_992_547_409_931),
        "unsigned_long" => json!(1 + rank * (u64::MAX / RANKS)),
        "half_float" => json!(signed as f64 / 2.0),
        "float" | "double" | "scaled_float" => json!(signed as f64 + 0.99),
        "boolean" => json!(rank >= RANKS / 2),
        "ip" => json!(format!("10.0.0.{rank}")),
        "date" => json!(1_700_000_000_000 + rank * 3_600_000),
        _ => json!(format!("2024-01-01T00:00:00.{:09}Z", rank * 499_999)),
    }
}

fn types() -> impl Iterator<Item = &'static str> {
    FAST_TYPES.into_iter().chain(OTHER_TYPES)
}

fn is_deleted(n: u64) -> bool {
    n % 29 == 7
}

type Matches = fn(u64) -> bool;

/// Each leaves more than 10,000 matches in the large shard.
fn queries() -> [(Value, Matches); 3] {
    [
        (json!({"match_all": {}}), |_| true),
        (json!({"term": {"kept": "yes"}}), |n| n % 11 != 0),
        (json!({"range": {"n": {"gte": 700}}}), |n| n >= 700),
    ]
}

fn document(n: u64, shapes: &[Shape]) -> String {
    let mut document = json!({"n": n, "kept": if !n.is_multiple_of(11) { "yes" } else { "no" }});
    for &shape in shapes {
        let ranks = shape.ranks(n);
        if shape == Shape::Nested && !ranks.is_empty() {
            let item =
                |&rank: &u64| types().map(|kind| (kind, value(kind, rank))).collect::<Value>();
            document["items"] = ranks.iter().map(item).collect();
        } else if !ranks.is_empty() {
            for kind in types() {
                document[shape.field(kind)] = ranks.iter().map(|&rank| value(kind, rank)).collect();
            }
        }
    }
    document.to_string()
}

/// Makes `~a` with one large shard, `~b` with more shards than are asked at once, and `~c`, which
/// does not map the sort fields.
fn fill(site: &Site, shapes: &[Shape]) {
    let mapping = |kind: &str| match kind {
        "scaled_float" => json!({"type": kind, "scaling_factor": 100}),
        "wildcard" => json!({"type": kind, "doc_values": true}),
        _ => json!({"type": kind}),
    };
    let common = json!({"n": mapping("long"), "kept": mapping("keyword"), "tiebreak": mapping("long"), "tiebreak2": mapping("long")});
    let mut properties = common.clone();
    for (&shape, kind) in shapes.iter().flat_map(|shape| types().map(move |kind| (shape, kind))) {
        if shape == Shape::Nested {
            properties["items"]["type"] = "nested".into();
            properties["items"]["properties"][kind] = mapping(kind);
        } else {
            properties[shape.field(kind)] = mapping(kind);
        }
    }
    let indices = [
        ("a", 1, 0..LARGE, &properties),
        ("b", 6, LARGE..ALL - 50, &properties),
        ("c", 1, ALL - 50..ALL, &common),
    ];
    for (suffix, shards, numbers, properties) in indices {
        let settings = json!({"number_of_shards": shards, "number_of_replicas": 0, "translog.durability": "async"});
        site.send(
            &format!("PUT /~{suffix}"),
            json!({"settings": settings, "mappings": {"properties": properties}}),
        );
        for some in numbers.clone().collect::<Vec<_>>().chunks(2750) {
            put(site, suffix, some.iter().map(|&n| named(n, &document(n, shapes), true)));
        }
        let deletes = numbers
            .filter(|&n| is_deleted(n))
            .map(|n| format!("{{\"delete\":{{\"_id\":\"{n}\"}}}}\n"));
        site.send(&format!("POST /~{suffix}/_bulk?refresh=true"), deletes.collect::<String>());
    }
}

/// One field in one order, on one name.
struct Case<'a> {
    server: &'a str,
    agent: &'a ureq::Agent,
    name: String,
    kind: &'static str,
    shape: Shape,
    descends: bool,
    took_shortcuts: Arc<AtomicBool>,
}

impl Case<'_> {
    fn open(&self, query: Value) -> SearchSource {
        let sort = format!(
            "{}:{}",
            self.shape.field(self.kind),
            if self.descends { "desc" } else { "asc" }
        );
        let search =
            Search::new(&self.name, sort.parse().unwrap()).query(Query::new(query).unwrap());
        let (server, agent, took_shortcuts) =
            (self.server.to_owned(), self.agent.clone(), self.took_shortcuts.clone());
        let send = move |request: &tiebreak::paging::Request| {
            if str::from_utf8(request.body()).unwrap().contains(r#""track_total_hits":false"#) {
                took_shortcuts.store(true, Relaxed);
            }
            let head = ureq::http::Request::builder()
                .method(request.method())
                .uri(format!("{server}{}", request.path_and_query()));
            let mut reply = agent.run(
                head.header("content-type", "application/json").body(request.body()).unwrap(),
            )?;
            Ok::<_, ureq::Error>((
                reply.status().as_u16(),
                reply.body_mut().with_config().read_to_vec()?,
            ))
        };
        search.open_with(send).unwrap_or_else(|error| panic!("{}: {error}", self.label()))
    }

    /// The lowest value counts ascending and the highest descending. Missing is last in both.
    fn place(&self, n: u64) -> i64 {
        let coarse =
            |rank: u64| if self.kind == "boolean" { rank / (RANKS / 2) } else { rank } as i64;
        let ranks = self.shape.ranks(n).into_iter().map(coarse);
        ranks.map(|rank| if self.descends { -rank } else { rank }).min().unwrap_or(i64::MAX)
    }

    fn is_listed(&self) -> bool {
        FAST_TYPES.contains(&self.kind) && self.shape != Shape::Nested
    }

    fn label(&self) -> String {
        format!("{} by {:?} {}, descending: {}", self.name, self.shape, self.kind, self.descends)
    }

    /// Pages both ways from each end, from the middle, and from around the first missing value.
    ///
    /// A type that takes the shortcuts gets every query. Any other is always sent the same safe
    /// request, so it gets one query a `turn`.
    fn check_pages(&self, order: &[u64], turn: usize) {
        let matches_all = |n: &&u64| queries().iter().all(|(_, matches)| matches(**n));
        let starts: Vec<_> = order.iter().filter(matches_all).copied().collect();
        let first_missing = starts.partition_point(|&n| self.place(n) < i64::MAX);
        let places = [
            starts.len() / 3,
            first_missing - PAGE / 2,
            (first_missing + PAGE / 2).min(starts.len() - 1),
        ];
        let by_id =
            self.open(json!({"ids": {"values": places.map(|place| starts[place].to_string())}}));
        let start = Cursor::start(by_id.binding(), Direction::Forward);
        let known = by_id
            .fetch(Fetch::ids(&start, places.len()))
            .unwrap_or_else(|error| panic!("{}: {error}", self.label()));
        assert_eq!(known.hits.len(), places.len());

        for (nth, (query, matches)) in queries().into_iter().enumerate() {
            if nth != turn % 3 && !self.is_listed() {
                continue;
            }
            let source = self.open(query.clone());
            let mut expected: Vec<_> = order.iter().copied().filter(|&n| matches(n)).collect();
            for direction in [Direction::Forward, Direction::Backward] {
                for from in known.hits.iter().map(Some).chain([None]) {
                    let mut cursor = Cursor::start(source.binding(), direction);
                    (cursor.position, cursor.context) =
                        (from.map(|hit| hit.position.clone()), known.context.clone());
                    let passed = from.map_or(0, |hit| {
                        1 + expected.iter().position(|&n| n == number(hit)).unwrap()
                    });
                    let label =
                        || format!("{}, {query}, {direction:?} after {passed}", self.label());
                    let page = source
                        .fetch(Fetch::ids(&cursor, PAGE))
                        .unwrap_or_else(|error| panic!("{}: {error}", label()));
                    let found: Vec<_> = page.hits.iter().map(number).collect();
                    assert_eq!(
                        found,
                        expected[passed..expected.len().min(passed + PAGE)],
                        "{}",
                        label()
                    );
                }
                expected.reverse();
            }
        }
    }

    fn walk(&self, query: Value, direction: Direction) -> Vec<u64> {
        let walk = Walk::new(self.open(query), direction, 1700).without_documents();
        let batches =
            walk.map(|hits| hits.unwrap_or_else(|error| panic!("{}: {error}", self.label())));
        let mut found: Vec<_> = batches.flatten().map(|hit| number(&hit)).collect();
        if direction == Direction::Backward {
            found.reverse();
        }
        found
    }
}

fn number(hit: &Hit) -> u64 {
    hit.id.parse().unwrap()
}

fn conforms(shapes: &[Shape]) {
    let keys: Vec<_> = (0..ALL).map(|n| key(&n.to_string())[0].as_i64()).collect();
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    let agent = config
        .accept_encoding("identity")
        .timeout_global(Some(std::time::Duration::from_mins(2)))
        .build()
        .new_agent();
    each_server(|site| {
        fill(site, shapes);
        let version = site.get("/")["version"]["number"].take();
        let is_proven =
            ["2.19.", "3.5."].iter().any(|proven| version.as_str().unwrap().starts_with(proven));
        let case = |name: &str, kind, shape, descends| Case {
            server: &site.server,
            agent: &agent,
            name: format!("{}{name}", site.name),
            kind,
            shape,
            descends,
            took_shortcuts: Arc::default(),
        };
        let fields = || shapes.iter().flat_map(|&shape| types().map(move |kind| (kind, shape)));
        for (turn, (kind, shape)) in fields().enumerate() {
            for (variant, (name, count, descends)) in
                [("a", LARGE, false), ("a", LARGE, true), ("*", ALL, false), ("*", ALL, true)]
                    .into_iter()
                    .enumerate()
            {
                // A wildcard is sorted by a script, which fails on an index that lacks its object.
                if (name, kind, shape) == ("*", "wildcard", Shape::Nested) {
                    continue;
                }
                let case = case(name, kind, shape, descends);
                let mut order: Vec<_> = (0..count).filter(|&n| !is_deleted(n)).collect();
                order.sort_by_cached_key(|&n| (case.place(n), keys[n as usize]));
                case.check_pages(&order, turn + variant);
                // The two mappings share out the whole walks.
                if variant == turn / 2 % 4
                    && (shape == Shape::Nested || turn % 2 == shapes.len() % 2)
                {
                    let (query, matches) = queries()[turn % 3].clone();
                    let direction = [Direction::Forward, Direction::Backward][turn / 4 % 2];
                    order.retain(|&n| matches(n));
                    assert!(case.walk(query, direction) == order, "{}", case.label());
                }
                let is_listed = is_proven && case.is_listed();
                assert_eq!(case.took_shortcuts.load(Relaxed), is_listed, "{}", case.label());
            }
        }

        // Without deleted documents, a server counts some queries unseen and starts to skip at once.
        site.send("POST /~a/_forcemerge?max_num_segments=1&flush=false", "");
        site.send("POST /~a/_refresh", "");
        for (turn, (kind, shape)) in fields().enumerate().skip(shapes.len() % 2).step_by(2) {
            let case = case("a", kind, shape, turn % 4 < 2);
            let mut order: Vec<_> = (0..LARGE).filter(|&n| !is_deleted(n)).collect();
            order.sort_by_cached_key(|&n| (case.place(n), keys[n as usize]));
            case.check_pages(&order, turn / 2);
        }

        // One document without a key puts each walk in a point in time, where ties have any order.
        put(site, "c", [named(ALL, &document(ALL, &[]), false)]);
        let listed =
            fields().filter(|(kind, shape)| FAST_TYPES.contains(kind) && *shape != Shape::Nested);
        for (turn, (kind, shape)) in listed.enumerate().skip(shapes.len() % 2).step_by(2) {
            let case = case("*", kind, shape, turn % 4 < 2);
            let mut found =
                case.walk(json!({}), [Direction::Forward, Direction::Backward][turn / 4 % 2]);
            assert!(found.is_sorted_by_key(|&n| case.place(n)), "{}", case.label());
            found.sort_unstable();
            assert!(
                found.into_iter().eq((0..=ALL).filter(|&n| !is_deleted(n))),
                "{}",
                case.label()
            );
        }
    });
}

#[test]
fn every_type_pages_exactly_in_a_mapping_without_nested_fields() {
    conforms(&[Shape::Full, Shape::Sparse, Shape::Multi]);
}

#[test]
fn every_type_pages_exactly_in_a_mapping_with_a_nested_field() {
    conforms(&[Shape::Full, Shape::Sparse, Shape::Multi, Shape::Nested]);
}
