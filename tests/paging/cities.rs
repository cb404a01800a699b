//! The GeoNames cities.

use serde_json::json;

use crate::{
    audit::{audit, seen_by_plain_walk},
    support::{Site, provided, tiebreak},
};

const CITIES: u64 = 234_908;

fn cities() -> Option<String> {
    crate::geonames::real("cities.ndjson.gz")
}

#[test]
fn the_file_loses_what_is_known() {
    let Some(file) = cities() else { return };
    for (sort, size, lost) in [
        ("population", "100", 56_062),
        ("population", "1000", 33_221),
        ("countrycode", "100", 220_608),
    ] {
        let found = audit(&file, &["--id", "geonameid", "--sort", sort, "--size", size]);
        assert_eq!([&found["documents"], &found["lost"]], [CITIES, lost]);
    }
}

#[test]
fn a_real_walk_loses_56_062_and_none_with_the_key() {
    let Some((file, servers)) = cities().zip(provided("TIEBREAK_TEST_URLS")) else { return };
    let site = Site::on(servers.split_whitespace().next().unwrap());
    let mappings = json!({"dynamic": false, "properties": {"population": {"type": "long"}}});
    let settings = json!({"number_of_shards": 2, "number_of_replicas": 0});
    site.send("PUT /~", json!({"settings": settings, "mappings": mappings}));
    tiebreak(&["load", &file, "--id", "geonameid", "--to", &site.url()]).succeeds();

    let found = audit(&site.url(), &["--sort", "population"]);
    assert_eq!((&found["lost"], found["walked_because"].is_null()), (&json!(56_062), true));
    assert_eq!(seen_by_plain_walk(&site, &json!(["population"]), 100), CITIES - 56_062);
    assert_eq!(seen_by_plain_walk(&site, &found["fix"]["clause"], 100), CITIES);
}
