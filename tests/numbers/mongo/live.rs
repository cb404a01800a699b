//! A collection among other writers, and inside another program's Tokio runtime.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use serde_json::Value;
use tiebreak::{
    mongo::{self, CollectionSource, Filter, driver::bson::doc},
    paging::{Pager, Source},
};

use super::Shop;

#[test]
fn an_export_finishes_with_every_lasting_document_while_others_come_and_go() {
    let Some(shop) = Shop::with((0..3000).map(|n| doc! {"_id": n, "n": n})) else { return };
    shop.run(doc! {"create": "view", "viewOn": "c", "pipeline": []});
    let is_done = AtomicBool::new(false);
    let runs = thread::scope(|scope| {
        // It deletes ahead of the walk and adds behind it, so the walk sees fewer than any count.
        scope.spawn(|| {
            for n in 1000.. {
                if is_done.load(Ordering::Relaxed) {
                    break;
                }
                shop.collection.insert_one(doc! {"_id": -n, "n": -n}).run().unwrap();
                shop.collection.delete_one(doc! {"_id": n}).run().unwrap();
            }
        });
        let runs = ["c", "view"].map(|name| {
            let flags = ["--collection", name, "--source-only", "--batch-size", "20"];
            crate::support::tiebreak(&[&["export", &shop.url], &flags[..]].concat())
        });
        is_done.store(true, Ordering::Relaxed);
        runs
    });
    for run in runs {
        let lines = run.succeeds().stdout;
        let n_of = |line| serde_json::from_str::<Value>(line).unwrap()["n"].as_i64().unwrap();
        let exported: BTreeSet<_> = lines.lines().map(n_of).collect();
        assert_eq!(exported.len(), lines.lines().count());
        assert!((0..1000).all(|n| exported.contains(&n)));
    }
}

#[test]
fn only_a_sort_on_a_field_that_can_vary_lets_a_write_move_a_document() {
    let Some(shop) = Shop::numbered(3) else { return };
    assert!(!shop.open(doc! {}, "_id:desc").order_can_change());
    assert!(!shop.open(doc! {"a": 1}, "a").order_can_change());
    assert!(shop.open(doc! {"a": 1}, "a,n").order_can_change());
    assert!(shop.open(doc! {"a": {"$gt": 0}}, "a").order_can_change());
}

#[test]
fn a_source_works_inside_a_tokio_runtime() {
    let Some(shop) = Shop::numbered(5) else { return };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        let database = mongo::connect(&shop.url, mongo::Login::default()).unwrap();
        let sort = "a".parse().unwrap();
        let source = CollectionSource::open(&database, "c", Filter::default(), sort).unwrap();
        assert_eq!(source.count(&[]).unwrap(), 5);
        assert!(source.revision().unwrap().is_some());
        assert_eq!(Pager::new(source, 3).unwrap().first().unwrap().hits.len(), 3);
    });
}
