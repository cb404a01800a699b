//! Which indexes, collations and kinds of collection can be relied on.

use tiebreak::{
    mongo::driver::bson::{Bson, doc},
    paging::{Accuracy, Fetch, PageIndex, Pager, Total},
};

use super::{Shop, assert_fails};
use crate::model::{check_numbers, check_steps};

#[test]
fn a_page_reads_its_own_keys_and_no_more_without_a_blocking_sort() {
    let Some(shop) = Shop::numbered(3000) else { return };
    shop.index("plain", doc! {"a": 1, "_id": 1}, doc! {});
    shop.index("pinned", doc! {"even": -1, "a": -1, "_id": -1}, doc! {});
    for (filter, index) in [(doc! {}, "plain"), (doc! {"even": {"$eq": false}}, "pinned")] {
        let pager = Pager::new(shop.open(filter.clone(), "a"), 100).unwrap();
        assert_eq!(pager.source().index_name(), Some(index));
        let page = pager.numbered(8).unwrap().page;
        for cursor in [page.next.unwrap(), page.previous.unwrap()] {
            let explained = pager.source().explain(Fetch::new(&cursor, 100)).unwrap();
            let statistics = explained.get_document("executionStats").unwrap();
            assert_eq!(statistics.get_i32("totalKeysExamined").unwrap(), 102);
            assert!(!explained.to_string().contains("\"SORT\""), "{explained}");
        }
        check_numbers(pager.source(), &shop.sorted(filter, doc! {"a": 1, "_id": 1}), 700, 500);
    }
}

#[test]
fn indexes_that_lack_documents_or_their_order_are_passed_over() {
    let Some(shop) = Shop::numbered(20) else { return };
    shop.insert([doc! {"_id": 20, "n": 20}]);
    let expected = shop.sorted(doc! {}, doc! {"a": 1, "_id": 1});
    let fit = doc! {"a": 1, "_id": 1};
    for (keys, options) in [
        (fit.clone(), doc! {"partialFilterExpression": {"even": true}}),
        (fit.clone(), doc! {"sparse": true}),
        (fit.clone(), doc! {"hidden": true}),
        (fit.clone(), doc! {"collation": {"locale": "en"}}),
        (doc! {"a": 1, "_id": "hashed"}, doc! {}),
        (doc! {"a": 1, "_id": -1}, doc! {}),
        (doc! {"even": 1, "a": 1, "_id": 1}, doc! {}),
    ] {
        shop.index("unfit", keys, options);
        let source = shop.open(doc! {}, "a");
        assert_eq!(source.missing_index().map(|missing| &missing.keys), Some(&fit));
        check_steps(&source, &expected, 4);
        shop.run(doc! {"dropIndexes": "c", "index": "unfit"});
    }
}

#[test]
fn the_index_that_is_named_is_then_used() {
    let document = |n: i32| doc! {"_id": n, "n": n, "a": n % 3, "kind": n % 2, "tags": ["x", "y"]};
    let Some(shop) = Shop::with((0..20).map(document)) else { return };
    let filter = doc! {"kind": 1, "tags": "x", "n": {"$gt": 2}};
    shop.index("multikey", doc! {"tags": 1, "a": -1, "_id": 1}, doc! {});
    let missing = shop.open(filter.clone(), "a:desc").missing_index().unwrap().clone();
    assert_eq!(
        missing.to_string(),
        r#"db.getCollection("c").createIndex({"kind":1,"a":-1,"_id":1})"#
    );
    shop.index("named", missing.keys, doc! {});
    let source = shop.open(filter.clone(), "a:desc");
    assert_eq!((source.index_name(), source.missing_index()), (Some("named"), None));
    check_steps(&source, &shop.sorted(filter.clone(), doc! {"a": -1, "_id": 1}), 2);

    // This one has the very key that bounds the scan.
    shop.insert([doc! {"_id": Bson::MaxKey, "n": 99, "a": Bson::MinKey, "kind": 1, "tags": "x"}]);
    check_steps(
        &shop.open(filter.clone(), "a:desc"),
        &shop.sorted(filter, doc! {"a": -1, "_id": 1}),
        2,
    );
}

#[test]
fn a_pinned_field_may_become_an_array_after_the_source_is_opened() {
    let Some(shop) = Shop::numbered(12) else { return };
    shop.index("fit", doc! {"even": 1, "a": 1, "_id": 1}, doc! {});
    let source = shop.open(doc! {"even": true}, "a");
    assert_eq!(source.index_name(), Some("fit"));
    shop.collection
        .update_one(doc! {"_id": 4}, doc! {"$set": {"even": [false, true]}})
        .run()
        .unwrap();
    check_steps(&source, &[0, 6, 4, 10, 2, 8], 2);
}

#[test]
fn a_text_search_pages_without_the_sorts_index() {
    let Some(shop) = Shop::with((0..9).map(|n| doc! {"_id": n, "n": n, "text": "red fox"})) else {
        return;
    };
    shop.index("words", doc! {"text": "text"}, doc! {});
    shop.index("fit", doc! {"n": 1, "_id": 1}, doc! {});
    check_steps(&shop.open(doc! {"$text": {"$search": "fox"}}, "n"), &Vec::from_iter(0..9), 2);
}

#[test]
fn a_collections_collation_orders_and_ties_its_strings() {
    let Some(shop) = Shop::new() else { return };
    shop.run(
        doc! {"create": "c", "collation": {"locale": "en", "strength": 1, "numericOrdering": true}},
    );
    let rows = [
        ("9", "e"),
        ("10", "d"),
        ("É", "a"),
        ("e", "B"),
        ("E", "c"),
        ("é", "F"),
        ("f", "g"),
        ("Z", "H"),
    ];
    shop.insert(rows.into_iter().zip(0..).map(|((a, id), n)| doc! {"_id": id, "a": a, "n": n}));
    shop.index("bytes", doc! {"a": 1, "_id": 1}, doc! {"collation": {"locale": "simple"}});
    let unindexed = shop.open(doc! {}, "a");
    shop.index("fit", doc! {"a": 1, "_id": 1}, doc! {});
    let indexed = shop.open(doc! {}, "a");
    assert_eq!((unindexed.index_name(), indexed.index_name()), (None, Some("fit")));
    for source in [unindexed, indexed] {
        check_steps(&source, &Vec::from_iter(0..8), 1);
        check_numbers(&source, &Vec::from_iter(0..8), 3, 2);
    }
}

#[test]
fn views_are_paged_only_where_ids_stay_unique() {
    let Some(shop) = Shop::numbered(12) else { return };
    let view = |name: &str, on: &str, stage| {
        shop.run(doc! {"create": name, "viewOn": on, "pipeline": [stage]})
    };
    view("evens", "c", doc! {"$match": {"even": true}});
    view("shaped", "evens", doc! {"$project": {"n": 1, "a": {"$multiply": ["$n", -1]}}});
    let source = shop.try_open("shaped", doc! {}, "a").unwrap();
    assert_eq!(source.missing_index(), None);
    check_numbers(&source, &[10, 8, 6, 4, 2, 0], 2, 3);
    assert_eq!(PageIndex::build(&source).unwrap().accuracy(&source).unwrap(), Accuracy::Likely);

    view("unwound", "c", doc! {"$unwind": "$a"});
    view("above", "unwound", doc! {"$match": {}});
    view("renamed", "c", doc! {"$set": {"_id": "$a"}});
    view("bare", "c", doc! {"$project": {"_id": 0}});
    shop.run(
        doc! {"create": "folded", "viewOn": "c", "pipeline": [], "collation": {"locale": "en"}},
    );
    shop.run(doc! {"create": "series", "timeseries": {"timeField": "at"}});
    for name in ["unwound", "above", "renamed", "bare", "folded", "series"] {
        assert_fails(shop.try_open(name, doc! {}, "a"), "where _id may repeat");
    }
}

#[test]
fn a_clustered_collection_pages_both_ways() {
    let Some(shop) = Shop::new() else { return };
    shop.run(doc! {"create": "c", "clusteredIndex": {"key": {"_id": 1}, "unique": true}});
    let ids: [Bson; 5] = [1.into(), 2.5.into(), "a".into(), "b".into(), true.into()];
    shop.insert(ids.into_iter().zip(0..).map(|(id, n)| doc! {"_id": id, "n": n}));
    shop.index("fit", doc! {"n": 1, "_id": 1}, doc! {});
    for sort in ["_id", "n"] {
        let source = shop.open(doc! {}, sort);
        assert_eq!(source.missing_index(), None);
        check_steps(&source, &[0, 1, 2, 3, 4], 1);
    }
}

#[test]
fn writes_make_a_page_index_stale_and_totals_stop_at_their_cap() {
    let Some(shop) = Shop::numbered(30) else { return };
    let pager = Pager::new(shop.open(doc! {}, "a"), 5).unwrap();
    let (source, index) = (pager.source(), PageIndex::build(pager.source()).unwrap());
    assert_eq!(index.accuracy(source).unwrap(), Accuracy::Likely);
    shop.collection.update_one(doc! {"_id": 0}, doc! {"$set": {"a": 5}}).run().unwrap();
    assert_eq!(index.accuracy(source).unwrap(), Accuracy::Stale { net_change: 0 });
    shop.collection.delete_one(doc! {"_id": 0}).run().unwrap();
    assert_eq!(index.accuracy(source).unwrap(), Accuracy::Stale { net_change: -1 });

    assert_eq!(pager.total(29).unwrap(), Total::Exact { value: 29 });
    assert_eq!(pager.total(u64::MAX).unwrap(), Total::Exact { value: 29 });
    assert_eq!(pager.total(20).unwrap(), Total::AtLeast { value: 21 });
}
