//! Filling indices, and walking sources page by page.

use std::sync::{Mutex, PoisonError};

use serde_json::{Value, json};
use tiebreak::{
    cluster::{Address, Client, IndexSource},
    paging::{Cursor, Hit, Page, Pager, Request, Search, Seek, Source},
};

use crate::support::{Answer, Call, Proxy, Site, http, stamped};

pub fn client(server: &str) -> Client {
    Client::builder(Address::new(server).unwrap())
        .retries(2)
        .timeout(std::time::Duration::from_secs(60))
        .connect()
        .unwrap()
}

/// A search of all the test's indices.
pub fn search(site: &Site, sort: &str) -> Search {
    let name = if site.exists() { site.name.clone() } else { format!("{}*", site.name) };
    Search::new(name, if sort.is_empty() { Default::default() } else { sort.parse().unwrap() })
}

pub fn open(site: &Site, search: Search) -> IndexSource {
    IndexSource::open(&client(&site.server), search).unwrap()
}

/// Makes `~suffix`, with a replica wherever there is a second node. `types` is `field:type …`.
pub fn create(site: &Site, suffix: &str, shards: usize, types: &str) {
    let properties = types.split_whitespace().map(|pair| match pair.split_once(':').unwrap() {
        (field, "scaled_float") => (field, json!({"type": "scaled_float", "scaling_factor": 100})),
        (field, kind) => (field, json!({"type": kind})),
    });
    let settings = json!({"number_of_shards": shards, "auto_expand_replicas": "0-1"});
    let mappings = json!({"properties": properties.collect::<Value>()});
    site.send(&format!("PUT /~{suffix}"), json!({"settings": settings, "mappings": mappings}));
    site.get(&format!("/_cluster/health/~{suffix}?wait_for_status=green&timeout=5m"));
}

/// Indexes documents into `~suffix`, and refreshes. Each comes with the metadata of its action.
pub fn put(site: &Site, suffix: &str, documents: impl IntoIterator<Item = (Value, String)>) {
    let lines =
        documents.into_iter().map(|(place, text)| format!("{}\n{text}\n", json!({"index": place})));
    let reply =
        site.send(&format!("POST /~{suffix}/_bulk?refresh=true"), lines.collect::<String>());
    assert_eq!(reply["errors"], false, "{reply}");
}

/// A document with this `_id`, and with its key if `has_key`.
pub fn named(id: impl ToString, text: &str, has_key: bool) -> (Value, String) {
    let id = id.to_string();
    let text = if has_key { stamped(text, &id).replacen("{,", "{", 1) } else { text.to_owned() };
    (json!({"_id": id}), text)
}

/// Makes the index, with `count` documents `{"n":0,"g":0}` and onwards, in three groups of `g`.
pub fn fill(site: &Site, shards: usize, count: usize, has_keys: bool) {
    create(site, "", shards, "n:long g:long");
    put(site, "", (0..count).map(|n| named(n, &format!(r#"{{"n":{n},"g":{}}}"#, n % 3), has_keys)));
}

pub fn source_of(hit: &Hit) -> Value {
    hit.source_as().unwrap()
}

/// The `n` of each hit.
pub fn numbers(hits: &[Hit]) -> Vec<u64> {
    hits.iter().map(|hit| source_of(hit)["n"].as_u64().unwrap()).collect()
}

/// Asserts that these are the numbers below `count`, each once.
#[track_caller]
pub fn assert_each_once(mut numbers: Vec<u64>, count: u64) {
    numbers.sort_unstable();
    assert_eq!(numbers, (0..count).collect::<Vec<_>>());
}

/// Follows a cursor by way of its text, as a web page would.
pub fn follow<S: Source>(pager: &Pager<S>, cursor: &Cursor) -> Page {
    pager.at(&cursor.to_string().parse().unwrap()).unwrap()
}

/// The pages from `first` to the end. `between` runs after each.
pub fn pages_from<S: Source>(
    pager: &Pager<S>,
    first: Page,
    mut between: impl FnMut(),
) -> Vec<Page> {
    let next = |page: &Page| {
        between();
        Some(follow(pager, page.next.as_ref()?))
    };
    std::iter::successors(Some(first), next).collect()
}

pub fn joined(pages: &[Page]) -> Vec<Hit> {
    pages.iter().flat_map(|page| page.hits.clone()).collect()
}

/// Every hit, twice: by a walk forward, whose every `previous` is checked, and by a walk back from
/// the last page.
pub fn both_ways<S: Source>(source: S, size: usize) -> [Vec<Hit>; 2] {
    let pager = Pager::new(source, size).unwrap();
    let forward = pages_from(&pager, pager.first().unwrap(), || {});
    assert!(forward[0].previous.is_none());
    for (number, two) in forward.windows(2).enumerate() {
        assert_eq!(two[0].hits.len(), size);
        assert!(!two[1].hits.is_empty());
        let again = follow(&pager, two[1].previous.as_ref().unwrap());
        assert_eq!(numbers(&again.hits), numbers(&two[0].hits), "back to page {number}");
        assert_eq!(again.previous.is_none(), number == 0);
    }
    let previous = |page: &Page| Some(follow(&pager, page.previous.as_ref()?));
    let mut backward: Vec<_> =
        std::iter::successors(Some(pager.last().unwrap()), previous).collect();
    assert!(backward[0].next.is_none());
    let ends = [forward.last().unwrap().previous.as_ref(), backward.last().unwrap().next.as_ref()];
    for cursor in ends.into_iter().flatten() {
        pager.close(cursor).unwrap();
    }
    backward.reverse();
    [joined(&forward), joined(&backward)]
}

/// Sends a request of the library's with the tests' own HTTP client.
pub fn own_client(
    server: &str,
) -> impl Fn(Request) -> Result<(u16, Vec<u8>), &'static str> + use<> {
    let server = server.to_owned();
    move |request| {
        let url = format!("{server}{}", request.path_and_query());
        let (status, body) = http(request.method(), &url, request.body()).ok_or("no reply")?;
        Ok((status, body.into_bytes()))
    }
}

/// Every hit, by way of the library's part that does no I/O.
pub fn by_own_client(site: &Site, search: &Search, size: usize) -> Vec<Hit> {
    let (session, send) = (search.clone().session(), own_client(&site.server));
    let mut page = session.page(Seek::First, size).run(&send).unwrap();
    let mut hits = page.hits.clone();
    while let Some(next) = page.next {
        let next = next.to_string().parse().unwrap();
        page = session.page(Seek::At(&next), size).run(&send).unwrap();
        hits.extend(page.hits.clone());
        if page.next.is_none() {
            session.close(&next).run(&send).unwrap();
        }
    }
    hits
}

/// The scrolls and points in time that are open on the test's indices.
pub fn open_contexts(site: &Site) -> u64 {
    site.get("/~*/_stats/search")["_all"]["total"]["search"]["open_contexts"].as_u64().unwrap()
}

/// Whether the call asks for hits, rather than for a count or a sample.
fn is_for_hits(call: &Call) -> bool {
    let is_next_of_scroll = call.method == "POST" && call.path.starts_with("/_search/scroll");
    is_next_of_scroll
        || call.text().contains(r#""sort":"#) && !call.text().contains(r#"{"_doc":"desc"}"#)
}

/// Stands before the server. `answer` gets the requests for hits, numbered from 0, one at a time,
/// and a way to pass one on.
pub fn on_hits(
    site: &Site,
    answer: impl FnMut(usize, &dyn Fn() -> Answer) -> Answer + Send + 'static,
) -> Proxy {
    let (server, state) = (site.server.clone(), Mutex::new((0.., answer)));
    Proxy::start(move |call| {
        if !is_for_hits(call) {
            return call.forward(&server);
        }
        let (numbers, answer) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        answer(numbers.next().unwrap(), &|| call.forward(&server))
    })
}

/// The reply, changed.
pub fn edited(answer: Answer, edit: impl FnOnce(&mut Value)) -> Answer {
    let mut reply = answer.json();
    edit(&mut reply);
    Answer::ok(reply)
}

/// The `n` of each line of an export.
pub fn exported_numbers(text: &str) -> Vec<u64> {
    let number =
        |line| serde_json::from_str::<Value>(line).unwrap()["_source"]["n"].as_u64().unwrap();
    text.lines().map(number).collect()
}
