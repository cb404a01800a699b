//! `diff` with a collection as a side.

use serde_json::{Value, json};
use tiebreak::mongo::driver::bson::{Bson, DateTime, Document, Uuid, doc, oid::ObjectId};

use super::Shop;
use crate::support::{each_server, load, tiebreak};

fn report(arguments: &[&str]) -> Value {
    let run = tiebreak(&[&["diff", "--json", "--collection", "c"], arguments].concat());
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:#?}"))
}

fn counts(report: &Value) -> [usize; 4] {
    let length = |name: &str| report[name].as_array().unwrap_or_else(|| panic!("{report}")).len();
    [
        report["same"].as_u64().unwrap() as usize,
        length("missing"),
        length("extra"),
        length("different"),
    ]
}

#[test]
fn an_id_of_any_type_is_found_again() {
    let at = DateTime::from_millis(1500);
    let ids: [Bson; 11] = [
        "a".into(),
        "".into(),
        1.into(),
        (1_i64 << 60).into(),
        2.5.into(),
        true.into(),
        Bson::Null,
        at.into(),
        ObjectId::new().into(),
        Uuid::new().into(),
        doc! {"b": 1_i64, "a": at}.into(),
    ];
    let Some(shop) = Shop::with(ids.iter().map(|id| doc! {"_id": id, "at": at})) else { return };
    let copy = shop.database.collection::<Document>("d");
    copy.insert_one(doc! {"_id": "1", "at": at}).run().unwrap();
    let both = [&shop.url, &shop.url, "--b-collection", "d"];
    let found = report(&both);
    assert_eq!((counts(&found), &found["examples"][5]["field"]), ([0, 10, 0, 1], &json!("_id")));
    assert_eq!(counts(&report(&[&both[..], &["--ids"]].concat())), [1, 10, 0, 0]);

    copy.delete_many(doc! {}).run().unwrap();
    copy.insert_many(ids.iter().map(|id| doc! {"at": at, "_id": id})).run().unwrap();
    assert_eq!(report(&both)["agree"], true);
    copy.update_one(doc! {"_id": "a"}, doc! {"$set": {"at": "1970-01-01T00:00:01.5Z"}})
        .run()
        .unwrap();
    assert_eq!(report(&both)["different"], json!(["a"]));
}

#[test]
fn an_index_is_made_equal_to_a_collection() {
    let order = |n: i64| doc! {"_id": ObjectId::new(), "n": n << 53 | 1, "at": DateTime::from_millis(n * 500)};
    let Some(shop) = Shop::with((0..5).map(order)) else { return };
    each_server(|site| {
        let (folder, index) = (tempfile::tempdir().unwrap(), site.url());
        let actions = folder.path().join("actions").display().to_string();
        load(&index, r#"{"_id":"stale"}"#, &[]).succeeds();
        assert_eq!(counts(&report(&[&shop.url, &index, "-o", &actions, "--delete"])), [0, 5, 1, 0]);
        tiebreak(&["load", &actions, "--to", &index]).succeeds();
        assert_eq!(counts(&report(&[&index, &shop.url])), [5, 0, 0, 0]);
        let first = ["--query", r#"{"n":1}"#, "--b-query", r#"{"term":{"n":1}}"#];
        assert_eq!(counts(&report(&[&[&*shop.url, &index][..], &first].concat())), [1, 0, 0, 0]);
    });
}
