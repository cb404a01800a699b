//! The commands, on a collection.

use std::fs;

use serde_json::{Value, json};
use tiebreak::{
    export::{Destination, Event, Export},
    mongo::driver::bson::{Bson, Document, doc, oid::ObjectId},
};

use super::{Shop, types::mixed};
use crate::{
    command::output,
    support::{Run, command, each_server, load, tiebreak},
};

#[test]
fn page_takes_a_filter_and_names_the_index_to_create() {
    let Some(shop) = Shop::numbered(30) else { return };
    let flags = ["--sort", "a:desc", "--query", r#"{"even":true}"#, "--size", "4"];
    let page = |more: &[&str]| shop.tiebreak("page", &[&flags, more].concat());
    let second =
        output(page(&["--page", "2"]).ends(0, r#"createIndex({"even":1,"a":-1,"_id":1})"#));
    assert_eq!(second["hits"][0]["_source"], json!({"_id": 26, "n": 26, "a": 2, "even": true}));
    let third = output(page(&["--cursor", second["next"].as_str().unwrap()]));
    assert_eq!(third["hits"][0]["_source"]["n"], 22);
    page(&["--page", "5"]).ends(2, "past the end: the last is page 4");
}

#[test]
fn mistakes_are_errors_and_not_empty_pages() {
    let Some(shop) = Shop::numbered(3) else { return };
    for (flag, value, saying) in [
        ("--sort", "b", "no document has such a field"),
        ("--sort", "$where", "starts with $"),
        ("--query", r#"{"term":{"a":1}}"#, "a clause of Elasticsearch"),
        ("--query", r#"{"a":{"$near-ish":1}}"#, "unknown operator"),
        ("--query", "[1]", "is not an object"),
        ("--query", r#"{"a\u0000":1}"#, "is not BSON"),
    ] {
        shop.tiebreak("page", &[flag, value]).ends(2, saying);
    }
}

#[test]
fn ids_that_look_alike_stay_apart_except_as_keys() {
    let hex = "507f1f77bcf86cd799439011";
    let ids: [Bson; 6] = [
        1.into(),
        2_i64.into(),
        2.5.into(),
        "1".into(),
        hex.into(),
        hex.parse::<ObjectId>().unwrap().into(),
    ];
    let Some(shop) = Shop::with(ids.map(|id| doc! {"_id": id, "kind": 7})) else { return };
    let expected = json!([1, {"$numberLong": "2"}, 2.5, "1", hex, {"$oid": hex}]);
    let ids = |hits: &[Value]| Value::from_iter(hits.iter().map(|hit| hit["_id"].clone()));
    assert_eq!(ids(output(shop.tiebreak("page", &[]))["hits"].as_array().unwrap()), expected);
    let export =
        shop.tiebreak("export", &["--batch-size", "1"]).ends(0, "exported 6 documents, as counted");
    assert_eq!(
        ids(&Vec::from_iter(export.stdout.lines().map(|line| line.parse().unwrap()))),
        expected
    );

    let report = output(shop.tiebreak("report", &["--json"]).ends(0, r#"1 and "1" are one id"#));
    assert_eq!((&report["records"], &report["distinct_ids"]), (&json!(6), &json!(4)));
    assert_eq!(output(shop.tiebreak("report", &["--json", "--id", "kind"]))["distinct_ids"], 1);
}

#[test]
fn an_export_has_every_document_with_its_types() {
    let documents: Vec<_> = mixed().into_iter().map(|(document, ..)| document).collect();
    let Some(shop) = Shop::with(documents.clone()) else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.ndjson");
    let flags = ["--sort", "a:desc", "--source-only", "--resume", "--batch-size", "7", "-o"];
    shop.tiebreak("export", &[&flags[..], &[path.to_str().unwrap()]].concat()).succeeds();
    let bytes = |document: &Document| document.to_vec().unwrap();
    let text = fs::read_to_string(path).unwrap();
    let order = shop.sorted(doc! {}, doc! {"a": -1, "_id": 1});
    assert_eq!(
        Vec::from_iter(text.lines().map(|line| bytes(&serde_json::from_str(line).unwrap()))),
        Vec::from_iter(order.iter().map(|&n| bytes(&documents[n as usize])))
    );
}

#[test]
fn a_write_unsettles_an_export_only_if_it_is_sorted() {
    let Some(shop) = Shop::numbered(5) else { return };
    for (sort, unsettled) in [("_id:desc", false), ("a", true)] {
        let export = Export::default().on_event(|event| {
            if let Event::Started { .. } = event {
                let change = doc! {"q": {}, "u": {"$set": {"note": sort}}};
                shop.run(doc! {"update": "c", "updates": [change]});
            }
        });
        let source = shop.open(doc! {}, sort);
        let exported = export.walk(&source, Destination::Writer(&mut Vec::new())).unwrap();
        assert_eq!((exported.documents, exported.unsettled), (5, unsettled));
    }
}

#[test]
fn a_report_keeps_the_urls_secrets_out_of_its_page() {
    let Some(shop) = Shop::numbered(3) else { return };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.html");
    let url = format!("{}?appName=x@hunter2", shop.url);
    let run = tiebreak(&["report", &url, "--collection", "c", "--html", path.to_str().unwrap()])
        .succeeds();
    let shown = format!("{run:?}{}", fs::read_to_string(path).unwrap());
    assert!(shown.contains(&shop.url) && !shown.contains("hunter2"));
}

#[test]
fn audit_gives_the_loss_of_a_real_walk_by_gt() {
    // Equal numbers of different types tie.
    let a = |n: i32| {
        if n % 2 == 0 { Bson::Int32(n * n / 900) } else { Bson::Double((n * n / 900).into()) }
    };
    let Some(shop) = Shop::with((0..200).map(|n| doc! {"_id": n, "a": a(n)})) else { return };
    for (sort, sign, operator) in [("a", 1, "$gt"), ("a:desc", -1, "$lt")] {
        let (mut filter, mut seen) = (doc! {}, 0);
        loop {
            let page = shop.collection.find(filter).sort(doc! {"a": sign}).limit(7).run().unwrap();
            let page: Vec<_> = page.map(Result::unwrap).collect();
            let Some(last) = page.last() else { break };
            (filter, seen) = (doc! {"a": {operator: last.get("a")}}, seen + page.len());
        }
        let run = shop.tiebreak("audit", &["--sort", sort, "--size", "7", "--json"]).ends(1, "");
        let audit: Value = run.stdout.parse().unwrap();
        assert_eq!(
            [&audit["documents"], &audit["lost"], &audit["mixed_fields"]],
            [&json!(200), &json!(200 - seen), &json!([])]
        );
    }
    assert!(shop.tiebreak("audit", &["--sort", "a"]).stdout.contains(r#"sort: {"a":1,"_id":1}"#));
    assert!(shop.tiebreak("audit", &["--sort", "a,_id"]).succeeds().stdout.starts_with("safe"));
}

#[test]
fn audit_finds_values_that_gt_cannot_reach_though_none_tie() {
    let Some(shop) = Shop::numbered(3) else { return };
    shop.tiebreak("audit", &["--sort", "n"]).succeeds();
    for odd in [doc! {}, doc! {"n": f64::NAN}, doc! {"n": "3"}] {
        let id = shop.collection.insert_one(odd).run().unwrap().inserted_id;
        let found = shop.tiebreak("audit", &["--sort", "n"]).ends(1, "").stdout;
        assert!(found.starts_with("unsafe") && found.contains(r#"in "n" and "_id""#), "{found}");
        shop.collection.delete_one(doc! {"_id": id}).run().unwrap();
    }
}

#[test]
fn the_manuals_commands_run() {
    let orders = include_str!("../../../datasets/orders.ndjson").lines();
    let Some(shop) = Shop::new() else { return };
    let orders = orders.map(|line| serde_json::from_str::<Document>(line).unwrap());
    shop.database.collection("orders").insert_many(orders).run().unwrap();
    let (manual, folder) =
        (include_str!("../../../docs/guides/mongodb.md"), tempfile::tempdir().unwrap());
    let run = |line: &str| {
        let line = line.replace("mongodb://localhost/shop", &shop.url);
        let mut command =
            command(&Vec::from_iter(line.split(' ').map(|word| word.trim_matches('\''))));
        command.current_dir(&folder);
        Run::of(command, "").ends(line.starts_with("audit").into(), "")
    };
    let runs: Vec<_> =
        manual.lines().filter_map(|line| line.strip_prefix("tiebreak ")).map(run).collect();
    assert!(runs[0].stderr.contains("createIndex") && manual.contains(&runs[0].stderr));
}

#[test]
fn an_export_loads_into_an_index() {
    let order = |n: i32| doc! {"_id": ObjectId::from_bytes([n as u8; 12]), "n": n};
    let Some(shop) = Shop::with((0..5).map(order)) else { return };
    each_server(|site| {
        for flags in [&[][..], &["--source-only"]] {
            load(&site.url(), &shop.tiebreak("export", flags).succeeds().stdout, &[]).succeeds();
            site.assert_stamped(5);
        }
    });
}
