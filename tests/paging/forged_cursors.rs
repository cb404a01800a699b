//! Whatever a cursor holds, a page has only the source's documents, in no slower an order.

use serde_json::{Value, json};
use tiebreak::{
    cluster::IndexSource,
    paging::{Body, Cursor, CursorSigner, Error, Page, Pager, Position, Search},
};

use crate::{
    support::{Proxy, Site, each_server, tiebreak},
    walking::{
        assert_each_once, client, create, fill, follow, joined, named, numbers, open, pages_from,
        put, search,
    },
};

/// The page at a cursor that was changed and then sent as text.
fn at_edited(pager: &Pager<IndexSource>, edit: impl FnOnce(&mut Cursor)) -> Result<Page, Error> {
    let mut cursor = pager.first().unwrap().next.unwrap();
    edit(&mut cursor);
    pager.at(&cursor.to_string().parse().unwrap())
}

fn in_point_in_time(site: &Site, name: &str) -> impl FnOnce(&mut Cursor) {
    let opened = site.send(&format!("POST /{name}/_search/point_in_time?keep_alive=1m"), "");
    move |cursor| {
        cursor.context = format!("D{}", opened["pit_id"].as_str().unwrap()).into();
        cursor.position = None;
    }
}

#[test]
fn a_point_in_time_on_other_documents_shows_none_of_them() {
    each_server(|site| {
        for (suffix, numbers) in [("public", 0..12), ("secret", 100..112)] {
            create(site, suffix, 1, "n:long");
            put(
                site,
                suffix,
                numbers.map(|n| named(n, &format!(r#"{{"n":{n},"odd":{}}}"#, n % 2), true)),
            );
        }
        site.send("PUT /~public/_alias/~odd", json!({"filter": {"term": {"odd": 1}}}));
        let everything = json!({"all": {"global": {}, "aggs": {"most": {"max": {"field": "n"}}}}});
        let pager = |suffix: &str| {
            let body = Body::new(&json!({"sort": "n", "aggs": everything})).unwrap();
            Pager::new(open(site, Search::from_body(format!("{}{suffix}", site.name), body)), 4)
                .unwrap()
        };
        for suffix in ["public", "odd", "pub*"] {
            let foreign = at_edited(&pager(suffix), in_point_in_time(site, "~secret"));
            assert!(matches!(foreign, Err(Error::OrderChanged(_))), "{foreign:?}");
        }
        let page = at_edited(&pager("odd"), in_point_in_time(site, "~public,~secret")).unwrap();
        assert_eq!(numbers(&page.hits), [1, 3, 5, 7]);
        assert_eq!(
            page.aggregations.unwrap().get().parse::<Value>().unwrap()["all"]["most"]["value"],
            11.0
        );
        let last = follow(&pager("odd"), &page.next.unwrap());
        assert_eq!((numbers(&last.hits), last.next), (vec![9, 11], None));
    });
}

#[test]
fn an_honest_point_in_time_on_an_alias_outlives_deletions() {
    each_server(|site| {
        fill(site, 2, 30, false);
        site.send("PUT /~/_alias/~-all", "");
        let search = Search::new(format!("{}-all", site.name), "n".parse().unwrap());
        let pager = Pager::new(open(site, search), 4).unwrap();
        let first = pager.first().unwrap();
        for n in 4..10 {
            site.send(&format!("DELETE /~/_doc/{n}?refresh=true"), "");
        }
        let pages = pages_from(&pager, first, || {});
        assert_eq!(numbers(&joined(&pages)), Vec::from_iter((0..4).chain(10..30)));
        pager.close(pages[0].next.as_ref().unwrap()).unwrap();
    });
}

#[test]
fn a_cursor_cannot_ask_a_stamped_index_for_the_script() {
    each_server(|site| {
        fill(site, 2, 30, true);
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| call.forward(&server));
        let pager =
            Pager::new(IndexSource::open(&client(&proxy.url), search(site, "n")).unwrap(), 5)
                .unwrap();
        let by_script =
            at_edited(&pager, |cursor| (cursor.context, cursor.position) = (b"i".into(), None));
        assert!(matches!(by_script, Err(Error::OrderChanged(_))));

        // The cursor stands on document 4, whose script value is "=4".
        for (script_value, first) in [("=3", 4), ("=4", 5), ("~", 5)] {
            let page = at_edited(&pager, |cursor| {
                let values = String::from_utf8(cursor.position.take().unwrap().0).unwrap();
                cursor.position =
                    Some(Position(values.replace(']', &format!(r#","{script_value}"]"#)).into()));
            });
            assert_eq!(numbers(&page.unwrap().hits), Vec::from_iter(first..first + 5));
        }
        assert!(proxy.calls().iter().all(|call| !call.text().contains("_script")));
    });
}

#[test]
fn with_a_secret_only_signed_cursors_are_taken() {
    each_server(|site| {
        fill(site, 2, 30, true);
        let signed = |secret: &str| {
            Pager::new(open(site, search(site, "g")), 7)
                .unwrap()
                .signed(CursorSigner::new(secret).unwrap())
        };
        let pager = signed("a secret of some length");
        let pages = pages_from(&pager, pager.first().unwrap(), || {});
        assert_each_once(numbers(&joined(&pages)), 30);
        let nearby = pager.nearby(&pages[0], 3).unwrap();
        assert_eq!(numbers(&follow(&pager, &nearby.after[2]).hits), numbers(&pages[3].hits));
        assert_eq!(
            numbers(&follow(&pager, &pager.numbered(2).unwrap().page.next.unwrap()).hits),
            numbers(&pages[2].hits)
        );

        let turned = at_edited(&pager, |cursor| cursor.direction = cursor.direction.reversed());
        assert!(matches!(turned, Err(Error::BadSignature)));
        let next = pages[0].next.as_ref().unwrap().to_string();
        assert!(matches!(
            signed("another secret, as long").at(&next.parse().unwrap()),
            Err(Error::BadSignature)
        ));

        let page = |cursor: &str, secret: &str| {
            tiebreak(&[
                "page",
                &site.url(),
                "--sort",
                "g",
                "--cursor",
                cursor,
                "--cursor-secret",
                secret,
            ])
        };
        page(&next, "a secret of some length").succeeds();
        page(next.split('.').next().unwrap(), "a secret of some length")
            .ends(2, "signature is missing");
        assert!(!page(&next, "hunter2").ends(2, "at least 16 bytes").stderr.contains("hunter2"));
    });
}
