//! Every BSON type, in sort fields, in `_id` and in what is printed.

use tiebreak::{
    mongo::driver::bson::{Bson, Document, doc},
    paging::{Cursor, Direction, Pager, Position, Source, Walk},
};

use super::{Shop, assert_fails};
use crate::model::{check_numbers, check_steps, numbers};

/// In MongoDB's documented order. Values in one row are equal.
const ROWS: &str = r#"[
    [{"$minKey":1}],
    [null],
    [{"$numberDouble":"NaN"}, {"$numberDecimal":"NaN"}],
    [{"$numberDouble":"-Infinity"}],
    [0, -0.0],
    [1, 1.0, {"$numberLong":"1"}, {"$numberDecimal":"1.00"}],
    [9007199254740992.0],
    [{"$numberLong":"9007199254740993"}],
    [{"$numberDouble":"Infinity"}],
    [""],
    ["$n"],
    ["1", {"$symbol":"1"}],
    ["507f1f77bcf86cd799439011"],
    [{}],
    [{"x":1}, {"x":1.0}],
    [{"x":[2,"é"]}],
    [{"$binary":{"base64":"AQ==","subType":"80"}}],
    [{"$uuid":"550e8400-e29b-41d4-a716-446655440000"}],
    [{"$oid":"507f1f77bcf86cd799439011"}],
    [false],
    [true],
    [{"$date":{"$numberLong":"-1"}}],
    [{"$date":"2024-02-29T12:00:00.001Z"}],
    [{"$timestamp":{"t":1,"i":2}}],
    [{"$regularExpression":{"pattern":".*","options":"i"}}],
    [{"$code":"f()"}],
    [{"$code":"f()","$scope":{"x":{"$numberLong":"1"}}}],
    [{"$maxKey":1}]
]"#;

fn rows() -> Vec<Vec<Bson>> {
    serde_json::from_str(ROWS).unwrap()
}

/// Each value, and none, as `a`, many times over. The ids are of mixed types too. With each
/// document come the ranks of its `a` and its `_id`.
pub fn mixed() -> Vec<(Document, usize, (usize, usize))> {
    let ranked =
        |(rank, row): (usize, Vec<Bson>)| row.into_iter().map(move |value| (rank, Some(value)));
    let values: Vec<_> =
        rows().into_iter().enumerate().flat_map(ranked).chain([(1, None)]).collect();
    let is_id = |(_, value): &(usize, Bson)| !matches!(value, Bson::RegularExpression(_));
    let firsts = rows().into_iter().map(|row| row[0].clone()).enumerate();
    let mut ids: Vec<_> = firsts.filter(is_id).map(|(rank, id)| ((rank, 0), id)).collect();
    for at in 2..42 {
        ids.push(((5, at), Bson::Int32(at as i32)));
        ids.push(((11, at), format!("1{at:02}").into()));
        ids.push(((14, at), doc! {"x": at as i32}.into()));
    }
    fastrand::Rng::with_seed(8).shuffle(&mut ids);
    let mut mixed = Vec::new();
    for (n, ((id_rank, id), (rank, value))) in (0..).zip(ids.into_iter().zip(values.iter().cycle()))
    {
        let mut document = doc! {"_id": id, "n": n, "b": n % 2};
        document.extend(value.clone().map(|value| ("a".to_owned(), value)));
        mixed.push((document, *rank, id_rank));
    }
    mixed
}

fn mixed_shop() -> Option<Shop> {
    Shop::with(mixed().into_iter().map(|(document, ..)| document))
}

#[test]
fn mixed_types_page_exactly_once_from_every_cursor_with_any_index() {
    let (Some(shop), mixed) = (mixed_shop(), mixed()) else { return };
    for (sort, sign, id_sign) in [("a", 1, 1), ("a:desc", -1, 1), ("_id:desc", 0, -1)] {
        let mut expected = Vec::from_iter(0..mixed.len() as u64);
        expected.sort_by_key(|&n| {
            let (_, rank, (id_rank, within)) = mixed[n as usize];
            (sign * rank as i32, id_sign * id_rank as i32, id_sign * within as i32)
        });
        let source = shop.open(doc! {}, sort);
        assert_eq!(source.index_name(), None);
        check_steps(&source, &expected, 1);
        for flip in [1, -1].into_iter().filter(|_| sign != 0) {
            shop.index("fit", doc! {"a": sign * flip, "_id": flip}, doc! {});
            let source = shop.open(doc! {}, sort);
            assert_eq!(source.index_name(), Some("fit"));
            check_steps(&source, &expected, 1);
            check_numbers(&source, &expected, 40, 7);
            shop.run(doc! {"dropIndexes": "c", "index": "fit"});
        }
    }
}

#[test]
fn keys_at_the_very_ends_of_an_index_are_not_lost() {
    let Some(shop) = Shop::numbered(4) else { return };
    shop.index("fit", doc! {"a": 1, "_id": 1}, doc! {});
    assert_eq!(shop.open(doc! {}, "_id").index_name(), Some("_id_"));
    shop.insert(
        [(Bson::MinKey, 4), (Bson::MaxKey, 5)]
            .map(|(end, n)| doc! {"_id": &end, "a": &end, "n": n}),
    );
    check_steps(&shop.open(doc! {}, "a"), &[4, 0, 3, 1, 2, 5], 1);
    check_steps(&shop.open(doc! {}, "_id"), &[4, 0, 1, 2, 3, 5], 1);
}

#[test]
fn several_fields_nested_paths_and_filters_agree_with_the_servers_own_sort() {
    let Some(shop) = mixed_shop() else { return };
    shop.collection.delete_many(doc! {"a.x": {"$type": "array"}}).run().unwrap();
    let filter = doc! {"n": {"$gte": 9}};
    for (sort, keys) in [
        ("b:desc,a", doc! {"b": -1, "a": 1, "_id": 1}),
        ("a.x:desc,a,_id:desc,b", doc! {"a.x": -1, "a": 1, "_id": -1}),
    ] {
        let expected = shop.sorted(filter.clone(), keys.clone());
        let unindexed = shop.open(filter.clone(), sort);
        shop.index(sort, keys, doc! {});
        let indexed = shop.open(filter.clone(), sort);
        assert_eq!((unindexed.index_name(), indexed.index_name()), (None, Some(sort)));
        for source in [unindexed, indexed] {
            check_steps(&source, &expected, 3);
            check_numbers(&source, &expected, 50, 11);
        }
    }
}

#[test]
fn a_cursor_survives_the_deletion_or_retyping_of_its_document() {
    let Some(shop) = Shop::numbered(12) else { return };
    shop.index("fit", doc! {"a": 1, "_id": 1}, doc! {});
    let pager = Pager::new(shop.open(doc! {}, "a"), 2).unwrap();
    let next = pager.first().unwrap().next.unwrap();
    shop.collection.update_one(doc! {"_id": 3}, doc! {"$set": {"a": 0.0}}).run().unwrap();
    assert_eq!(numbers(&pager.at(&next).unwrap().hits), [6, 9]);
    shop.collection.delete_one(doc! {"_id": 3}).run().unwrap();
    assert_eq!(numbers(&pager.at(&next).unwrap().hits), [6, 9]);
}

#[test]
fn printed_documents_read_back_as_the_same_bytes() {
    let document = |(n, value): (usize, Bson)| doc! {"_id": n as i32, "z": 1, "a": [value]};
    let documents: Vec<_> = rows().concat().into_iter().enumerate().map(document).collect();
    let Some(shop) = Shop::with(documents.clone()) else { return };
    let hits =
        Walk::new(shop.open(doc! {}, "_id"), Direction::Forward, 99).next().unwrap().unwrap();
    assert_eq!(hits.len(), documents.len());
    let written =
        serde_json::from_str::<Vec<Vec<&serde_json::value::RawValue>>>(ROWS).unwrap().concat();
    for (n, ((hit, stored), written)) in hits.iter().zip(documents).zip(written).enumerate() {
        let text = hit.source.as_ref().unwrap().get();
        let read: Document = serde_json::from_str(text).unwrap();
        assert_eq!(read.to_vec().unwrap(), stored.to_vec().unwrap(), "{text}");
        let sorted = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(sorted(text), sorted(&format!(r#"{{"_id":{n},"z":1,"a":[{written}]}}"#)));
    }
}

#[test]
fn a_cursor_of_version_1_keeps_its_meaning() {
    let Some(shop) = Shop::numbered(12) else { return };
    let pager = Pager::new(shop.open(doc! {}, "a"), 2).unwrap();
    let next = pager.first().unwrap().next.unwrap();
    assert_eq!(next.position, Some(Position(b"\x10\0\0\0\0\0\x10\0\x03\0\0\0".to_vec())));
    let name = shop.database.name().as_bytes();
    let parts = [&b"mongodb"[..], name, b"c", b"a:asc,_id:asc", b"\x05\0\0\0\0"];
    assert_eq!((next.binding, next.context), (tiebreak::paging::Binding::of(parts), vec![]));
}

#[test]
fn foreign_and_malformed_cursors_are_refused() {
    let Some(shop) = Shop::numbered(12) else { return };
    let pager = Pager::new(shop.open(doc! {}, "a"), 2).unwrap();
    let next = pager.first().unwrap().next.unwrap();
    assert_fails(
        Pager::new(shop.open(doc! {"even": true}, "a"), 2).unwrap().at(&next),
        "belongs to another",
    );

    let depth = 100_000_i32;
    let opening = |level: i32| [&b"\x03\0"[..], &(5 + 7 * level).to_le_bytes()].concat();
    let mut deep: Vec<u8> = (0..depth).rev().flat_map(opening).collect();
    deep.extend(vec![0; depth as usize].into_iter().chain(*b"\x0a\0"));
    for position in [vec![], b"\x0a\0".to_vec(), b"\x02\0\xff\xff\xff\x7f".to_vec(), deep] {
        let mut cursor = Cursor::start(pager.source().binding(), Direction::Forward);
        cursor.position = Some(Position(position));
        assert_fails(pager.at(&cursor), "damaged");
    }
}

#[test]
fn arrays_are_refused_wherever_they_hide() {
    let (one, undefined) = (Bson::from(vec![1]), Bson::Undefined);
    let hidden = [
        (one, "a"),
        (Bson::Array(vec![]), "a"),
        (undefined, "a"),
        (vec![doc! {"x": 1}].into(), "a.x"),
    ];
    let Some(shop) = Shop::with((0..9).map(|n| doc! {"_id": n, "n": n, "a": {"x": n}})) else {
        return;
    };
    for (value, field) in hidden {
        let before = Pager::new(shop.open(doc! {}, &format!("{field}:desc")), 2).unwrap();
        let next = before.first().unwrap().next.unwrap();
        shop.insert([doc! {"_id": "bad", "a": value}]);
        let mut rest = Walk::from_cursor(before.source(), next, 2).unwrap();
        assert_fails(rest.try_for_each(|hits| hits.map(drop)), "cannot sort on");
        assert_fails(shop.try_open("c", doc! {}, field), r#"_id "bad" holds an"#);

        shop.index("any", doc! {field: 1, "_id": 1}, doc! {});
        let first =
            shop.try_open("c", doc! {}, field).and_then(|source| Pager::new(source, 1)?.first());
        assert_fails(first, r#"_id "bad" holds an"#);
        check_steps(&shop.open(doc! {"n": {"$gte": 0}}, field), &Vec::from_iter(0..9), 2);
        shop.collection.delete_one(doc! {"_id": "bad"}).run().unwrap();
        shop.run(doc! {"dropIndexes": "c", "index": "any"});
    }
}
