//! Exporting a collection through one cursor on the server.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tiebreak::{
    export::{Destination, Error, Event, Export},
    mongo::driver::{
        bson::{Document, doc},
        sync::Client,
    },
};

use super::Shop;

/// Has the server drop the collection's idle cursors, and gives their number.
fn kill_cursors(shop: &Shop) -> usize {
    let admin = Client::with_uri_str(&shop.url).unwrap().database("admin");
    let ours = doc! {"type": "idleCursor", "ns": shop.collection.namespace().to_string()};
    let idle = admin.aggregate([doc! {"$currentOp": {"idleCursors": true}}, doc! {"$match": ours}]);
    let id_of =
        |entry: Document| entry.get_document("cursor").unwrap().get_i64("cursorId").unwrap();
    let ids: Vec<_> = idle.run().unwrap().map(|entry| id_of(entry.unwrap())).collect();
    if !ids.is_empty() {
        shop.run(doc! {"killCursors": "c", "cursors": &ids});
    }
    ids.len()
}

#[test]
fn it_gives_the_lines_of_a_walk_even_if_the_server_drops_its_cursor() {
    let Some(shop) = Shop::numbered(100) else { return };
    shop.index("by_a", doc! {"a": 1, "_id": 1}, doc! {});
    // Along an index, against one, and with none.
    for sort in ["_id", "a", "a:desc,_id:desc", "even"] {
        let source = shop.open(doc! {"n": {"$ne": 7}}, sort);
        let (mut walked, mut lines) = (Vec::new(), Vec::new());
        Export::default().walk(&source, Destination::Writer(&mut walked)).unwrap();

        let killed = AtomicUsize::new(0);
        let export = Export::default().batch_size(15).workers(1).on_event(|event| {
            if matches!(event, Event::Written(_)) && killed.load(Relaxed) < 2 {
                killed.fetch_add(kill_cursors(&shop), Relaxed);
            }
        });
        let exported = export.collection(&source, Destination::Writer(&mut lines)).unwrap();
        assert_eq!((exported.documents, exported.unsettled, killed.load(Relaxed)), (99, false, 2));
        assert_eq!(String::from_utf8(lines), String::from_utf8(walked), "{sort}");
    }
}

#[test]
fn a_collection_that_is_replaced_midway_fails_the_export() {
    let Some(shop) = Shop::numbered(50) else { return };
    let batches = AtomicUsize::new(0);
    let export = Export::default().batch_size(10).workers(1).on_event(|event| {
        if matches!(event, Event::Written(_)) && batches.fetch_add(1, Relaxed) == 0 {
            shop.collection.drop().run().unwrap();
            shop.insert((0..50).map(|n| doc! {"_id": n}));
        }
    });
    let result =
        export.collection(&shop.open(doc! {}, "_id"), Destination::Writer(&mut Vec::new()));
    assert!(matches!(result, Err(Error::Replaced(_))), "{result:?}");
}

#[test]
fn load_copies_a_collection_into_an_index_and_compares_them() {
    use tiebreak::mongo::driver::bson::{DateTime, oid::ObjectId};

    let id = ObjectId::from_bytes([7; 12]);
    let documents = [doc! {"_id": id, "at": DateTime::from_millis(0)}, doc! {"_id": 5, "n": 1_i64}];
    let Some(shop) = Shop::with(documents) else { return };
    crate::support::each_server(|site| {
        shop.tiebreak("load", &["--to", &site.url()]).ends(0, "has the source's 2 documents");
        site.assert_stamped(2);
        assert_eq!(site.hits()[&id.to_hex()]["_source"]["at"], "1970-01-01T00:00:00Z");
    });
}
