//! Numbered pages, staleness and totals on real servers.

use serde_json::{Value, json};
use tiebreak::{
    cluster::{Address, Client, IndexSource},
    paging::{Accuracy, Error, PageIndex, Pager, Search, Total},
};

use crate::{
    model::{assert_fails, check_numbers, check_steps, numbers},
    support::{Proxy, Site, each_server, key, stamped},
};

/// Documents whose `group` ties heavily.
pub fn document(n: u64) -> String {
    json!({"n": n, "group": n % 3}).to_string()
}

pub fn create(site: &Site, settings: Value) {
    let long = json!({"type": "long"});
    let properties = json!({"n": long, "group": long, "tiebreak": long, "tiebreak2": long});
    site.send("PUT /~", json!({"settings": settings, "mappings": {"properties": properties}}));
}

/// Makes a stamped index of three shards, and gives its documents in the order of `group`.
pub fn fill(site: &Site, count: u64, document: impl Fn(u64) -> String) -> Vec<u64> {
    create(site, json!({"number_of_shards": 3, "number_of_replicas": 0}));
    let documents: Vec<_> = (0..count).map(|n| stamped(&document(n), &n.to_string())).collect();
    site.fill(documents.iter().map(String::as_str));
    site.send("POST /~/_refresh", "");
    let mut order = Vec::from_iter(0..count);
    order.sort_by_cached_key(|n| (n % 3, key(&n.to_string())[0].as_u64()));
    order
}

pub fn put(site: &Site, n: u64, document: &str) {
    site.send(&format!("PUT /~/_doc/{n}?refresh=true"), stamped(document, &n.to_string()));
}

fn open_at(server: &str, site: &Site, sort: &str, query: Value) -> IndexSource {
    let client = Client::builder(Address::new(server).unwrap()).connect().unwrap();
    let search = Search::new(&site.name, sort.parse().unwrap());
    IndexSource::open(&client, search.query(query.to_string().parse().unwrap())).unwrap()
}

pub fn open(site: &Site, sort: &str) -> IndexSource {
    open_at(&site.server, site, sort, json!({}))
}

#[test]
fn every_page_of_a_stamped_index_is_reached() {
    each_server(|site| {
        let order = fill(site, 47, document);
        let source = open(site, "group");
        check_steps(&source, &order, 10);
        check_numbers(&source, &order, 10, 12);
    });
}

#[test]
fn an_index_without_keys_is_numbered_with_no_point_in_time() {
    each_server(|site| {
        create(
            site,
            json!({"number_of_shards": 3, "number_of_replicas": 0, "max_result_window": 9}),
        );
        site.fill(Vec::from_iter((0..22).map(document)).iter().map(String::as_str));
        site.send("POST /~/_refresh", "");
        let mut order = Vec::from_iter(0..22);
        order.sort_by_key(|n| (n % 3, n.to_string()));
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| call.forward(&server));
        let source = open_at(&proxy.url, site, "group", json!({}));
        check_numbers(&source, &order, 6, 8);
        assert_eq!(PageIndex::build(&source).unwrap().spacing(), 16);
        assert!(proxy.calls().iter().all(|call| !call.path.contains("point_in_time")));
    });
}

#[test]
fn a_sort_on_score_has_page_numbers_but_no_page_index() {
    each_server(|site| {
        fill(site, 12, document);
        let query = json!({"function_score": {"field_value_factor": {"field": "n"}}});
        let pager = Pager::new(open_at(&site.server, site, "_score", query), 5).unwrap();
        let page = pager.numbered(2).unwrap().page;
        assert_eq!(numbers(&page.hits), [6, 5, 4, 3, 2]);
        pager.close(&page.next.unwrap()).unwrap();
        assert_fails(PageIndex::build(pager.source()), &Error::Perishable);
    });
}

#[test]
fn pages_past_the_result_window_take_two_requests_and_the_index_is_small() {
    each_server(|site| {
        let order = fill(site, 12_050, document);
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| call.forward(&server));
        let pager = Pager::new(open_at(&proxy.url, site, "group", json!({})), 100).unwrap();
        let index = PageIndex::build(pager.source()).unwrap();
        assert!(index.to_bytes().len() < order.len() / 10);
        for (number, requests) in [(1, 1), (105, 2), (109, 2), (111, 1), (121, 1)] {
            let before = proxy.calls().len();
            let page = pager.indexed(&index, number).unwrap().page;
            assert_eq!(proxy.calls().len() - before, requests, "page {number}");
            assert_eq!(numbers(&page.hits), order.chunks(100).nth(number as usize - 1).unwrap());
            assert_eq!(numbers(&pager.numbered(number).unwrap().page.hits), numbers(&page.hits));
        }
    });
}

#[test]
fn every_kind_of_write_shows_and_nothing_else_does() {
    each_server(|site| {
        fill(site, 30, document);
        let source = open_at(&site.server, site, "group", json!({"range": {"n": {"lt": 100}}}));
        let after = |write: &dyn Fn()| {
            let index = PageIndex::build(&source).unwrap();
            assert_eq!(index.accuracy(&source).unwrap(), Accuracy::Exact);
            write();
            index.accuracy(&source).unwrap()
        };
        let delete = |n: u64| drop(site.send(&format!("DELETE /~/_doc/{n}?refresh=true"), ""));
        let stale = |net_change| Accuracy::Stale { net_change };

        let reload = || {
            site.send("DELETE /~", "");
            fill(site, 30, |n| json!({"n": n, "group": n % 7}).to_string());
        };
        assert_eq!(after(&reload), stale(0));
        assert_eq!(after(&|| put(site, 30, &document(30))), stale(1));
        assert_eq!(after(&|| delete(3)), stale(-1));
        assert_eq!(after(&|| put(site, 4, r#"{"n":4,"group":9}"#)), stale(0));
        assert_eq!(after(&|| [delete(5), put(site, 31, &document(31))][0]), stale(0));
        assert_eq!(after(&|| put(site, 100, &document(100))), Accuracy::Exact);
        let merge = || {
            site.send("POST /~/_forcemerge?max_num_segments=1", "");
            site.send("POST /~/_refresh", "");
        };
        assert_eq!(after(&merge), Accuracy::Exact);
    });
}

#[test]
fn totals_of_skewed_groups_keep_to_their_error() {
    // Each group has consecutive ids, and half as many as the one before.
    let group = |n: u64| (32_768 - n).ilog2();
    each_server(|site| {
        fill(site, 32_767, |n| json!({"n": n, "group": group(n)}).to_string());
        let total = |query, cap| {
            Pager::new(open_at(&site.server, site, "n", query), 1).unwrap().total(cap).unwrap()
        };
        let in_group = |group| json!({"term": {"group": group}});
        assert_eq!(total(in_group(9), 512), Total::Exact { value: 512 });
        assert_eq!(total(in_group(10), 1000), Total::Exact { value: 1024 });
        assert_eq!(total(json!({}), u64::MAX), Total::Exact { value: 32_767 });

        let groups = (12..15).map(|group| (in_group(group), 1 << group));
        let ranges =
            (1..8).map(|at| (json!({"range": {"n": {"gte": at * 3500}}}), 32_767 - at * 3500));
        let mut misses = 0;
        for (query, truth) in groups.chain(ranges) {
            let Total::Estimate { value, error } = total(query, 1000) else { panic!("{truth}") };
            assert!(
                error < truth / 11 && value.abs_diff(truth) < 2 * error,
                "{value} ± {error}, {truth}"
            );
            misses += u32::from(value.abs_diff(truth) > error);
        }
        assert!(misses <= 2, "{misses} of 10");

        // A slice is no fair sample of these.
        let low_keys = json!({"range": {"tiebreak": {"lt": 1u64 << 51}}});
        assert_eq!(total(low_keys, 1000), Total::AtLeast { value: 1001 });
        site.send("PUT /~/_doc/unstamped?refresh=true", document(0));
        assert_eq!(total(json!({}), 1000), Total::AtLeast { value: 1001 });
    });
}
