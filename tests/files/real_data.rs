//! Counts that the JVM's own libraries gave on GeoNames data.

use std::io::Read;

use serde_json::Value;

use crate::{
    geonames::real,
    support::{Folder, Template, row},
};

fn report(arguments: &[&str]) -> Value {
    Folder::new().run(&[&["report", "--json"], arguments].concat()).succeeds().json()
}

fn assert_collisions(report: &Value, expected: [u64; 5]) {
    let narrow = ["java", "xxh32", "xxh32-charlen", "murmur3-32", "murmur3-commons"];
    assert_eq!(narrow.map(|name| &row(report, name)["collisions"]), expected);
    for wide in ["xxh64", "murmur3-128", "xxh3-128", "sha256", "pair", "single"] {
        assert_eq!(row(report, wide)["collisions"], 0);
    }
}

#[test]
fn place_names_collide_as_they_do_on_the_jvm() {
    let Some(names) = real("place-names.txt.gz") else { return };
    let report = report(&[&names]);
    assert_eq!(report["distinct_ids"], 500_000);
    assert_collisions(&report, [372, 24, 64_326, 28, 34]);
    assert_eq!(row(&report, "java")["verdict"], "worse_than_chance");
    assert_eq!(row(&report, "murmur3-commons")["verdict"], "as_chance_predicts");
}

#[test]
fn java_has_no_collision_on_the_cities_and_is_still_not_safe() {
    let Some(cities) = real("cities.ndjson.gz") else { return };
    let by_id = report(&[&cities, "--id", "geonameid"]);
    assert_collisions(&by_id, [0, 1, 1, 8, 8]);
    assert_eq!(row(&by_id, "java")["safe"], false);
    assert_eq!(report(&[&cities, "--id", "name", "--hash", "java"])["distinct_ids"], 199_116);
}

#[test]
fn the_cities_are_stamped_and_nothing_else_changes() {
    let Some(cities) = real("cities.ndjson.gz") else { return };
    let mut input = String::new();
    let file = std::fs::File::open(&cities).unwrap();
    flate2::read::MultiGzDecoder::new(file).read_to_string(&mut input).unwrap();
    let run = Folder::new().run(&["stamp", &cities, "--id", "geonameid"]).succeeds();
    assert_eq!(run.text().lines().count(), 234_908);
    for (before, after) in input.lines().zip(run.text().lines()) {
        let id = &serde_json::from_str::<Value>(before).unwrap()["geonameid"];
        let end = Template(&format!("«{id}»}}")).output();
        assert_eq!(after.strip_suffix(&end), before.strip_suffix('}'));
    }
}
