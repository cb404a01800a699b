//! Data streams and aliases, whose indices come and go.

use serde_json::{Value, json};

use crate::{
    backfill::{ON_CLUSTER, backfill},
    install::{SKIP, install},
    support::{Proxy, Site, each_server, load, numbered, tiebreak},
};

const EVENT: &str = r#"{"@timestamp":1,"n":2}"#;

fn events(count: usize) -> String {
    numbered(count).replace("\"n\"", "\"@timestamp\"")
}

fn add_alias(site: &Site) {
    site.send("PUT /~-000001", json!({"aliases": {"~": {"is_write_index": true}}}));
}

fn roll_over(site: &Site) -> Value {
    let name = site.send("POST /~/_rollover", "")["new_index"].as_str().unwrap().to_owned();
    site.get(&format!("/{name}"))[&name].take()
}

#[test]
fn a_load_into_a_data_stream_doubles_nothing_even_after_a_rollover() {
    each_server(|site| {
        site.add_stream_template(json!({}));
        load(&site.url(), &events(20), &[]).ends(0, "20 indexed, 0 rejected");
        load(&site.url(), &events(30), &[]).ends(0, "30 indexed (20 there already)");
        let changed = r#"{"id":"0","@timestamp":99}"#;
        load(&site.url(), changed, &[]).ends(1, "version_conflict");
        roll_over(site);
        load(&site.url(), &events(40), &[]).ends(0, "40 indexed (30 there already)");
        load(&site.url(), changed, &[]).ends(1, "has another document with this id");

        // The pipeline prints documents anew, and they can still be compared.
        install(site, &[]).succeeds();
        let priced = r#"{"id":"priced","@timestamp":1,"price":1.10}"#;
        load(&site.url(), priced, &[]).succeeds();
        load(&site.url(), priced, &[]).ends(0, "1 there already");
        load(&site.url(), changed, &[]).ends(1, "has another document with this id");
        site.assert_stamped(41);
    });
}

#[test]
fn a_load_through_an_alias_writes_each_document_where_it_is() {
    each_server(|site| {
        add_alias(site);
        load(&site.url(), &numbered(20), &[]).succeeds();
        roll_over(site);
        load(&site.url(), &numbered(30).replace("\"n\"", "\"m\""), &[]).succeeds();
        site.assert_stamped(30);
        assert_eq!(site.count(json!({"exists": {"field": "m"}})), 30);
    });
}

#[test]
fn a_backfill_reaches_every_backing_index() {
    for (flags, is_installed) in
        [(&[][..], false), (&[], true), (&ON_CLUSTER, false), (&ON_CLUSTER, true)]
    {
        each_server(|site| {
            site.add_stream_template(json!({}));
            site.fill([EVENT; 5]);
            roll_over(site);
            site.send("POST /~/_doc", EVENT);
            if is_installed {
                install(site, &SKIP).succeeds();
            }
            backfill(site, flags).ends(0, "stamped 6 documents");
            site.assert_stamped(6);
        });
    }
}

#[test]
fn a_backfill_follows_a_rollover_that_happens_meanwhile() {
    each_server(|site| {
        site.add_stream_template(json!({"mappings": {"dynamic": false}}));
        site.fill([EVENT; 5]);
        let writer = site.share();
        let proxy = Proxy::on_bulk(&site.server, move |number, call, forward| {
            if number == 0 {
                roll_over(&writer);
                writer.send("POST /~/_doc", EVENT);
            }
            forward(call)
        });
        tiebreak(&["backfill", &proxy.to(&site.name)]).succeeds();
        site.assert_stamped(6);
    });
}

#[test]
fn an_install_outlives_a_rollover_and_an_uninstall_restores_the_template() {
    let part = json!({"settings": {"final_pipeline": "~-times100"}, "mappings": {"_meta": {"owner": "sales"}}});
    // The user's final pipeline is in the template itself, or in a component of it.
    for (own, components) in [
        (part.clone(), json!([])),
        (json!({"settings": {"number_of_shards": 2}}), json!(["~-part"])),
    ] {
        each_server(|site| {
            site.add_times_100();
            site.send("PUT /_component_template/~-part", json!({"template": part}));
            let template = json!({"index_patterns": ["~*"], "data_stream": {}, "priority": 7, "version": 3, "template": own, "composed_of": components});
            site.send("PUT /_index_template/~", template);
            site.send("PUT /_data_stream/~", "");
            let before = site.get("/_index_template/~");

            install(site, &["--without-id", "assign"]).succeeds();
            install(site, &["--without-id", "assign"]).ends(0, "nothing to change");
            site.send("POST /~/_doc", EVENT);
            let mappings = roll_over(site)["mappings"].take();
            site.send("POST /~/_doc", EVENT);
            site.assert_stamped(2);
            assert_eq!(
                mappings["properties"]["tiebreak2"],
                json!({"type": "long", "index": false})
            );
            assert_eq!(
                [&mappings["_meta"]["owner"], &mappings["_meta"]["tiebreak"]["hash"]],
                ["sales", "sha256"]
            );

            tiebreak(&["uninstall", &site.url()]).succeeds();
            assert_eq!(site.get("/_index_template/~"), before);
            assert_eq!(site.attempt("GET /_component_template/tiebreak-~", "").0, 404);
            assert_eq!(site.pipelines().len(), 1);
            site.send("POST /~/_doc", EVENT);
            roll_over(site);
            site.send("POST /~/_doc", EVENT);
            assert_eq!(site.count(json!({"term": {"n": 200}})), 4);
        });
    }
}

#[test]
fn an_install_through_an_alias_outlives_a_rollover_or_says_that_it_will_not() {
    each_server(|site| {
        add_alias(site);
        install(site, &SKIP).ends(0, "no composable index template covers");
        site.send("PUT /_index_template/~", json!({"index_patterns": ["~-*"]}));
        install(site, &SKIP).succeeds();
        roll_over(site);
        site.fill(["{}"]);
        site.assert_stamped(1);
    });
}

#[test]
fn a_template_that_serves_others_is_changed_only_on_request() {
    each_server(|site| {
        site.add_stream_template(json!({}));
        site.send("PUT /_data_stream/~", "");
        site.send("PUT /_data_stream/~-other", "");
        let before = site.get("/_index_template/~");
        install(site, &SKIP).ends(2, "also serves");
        install(site, &["--without-id", "skip", "--template", "none"]).succeeds();
        assert_eq!(site.get("/_index_template/~"), before);

        install(site, &["--without-id", "skip", "--template", "shared"]).succeeds();
        assert_ne!(site.get("/_index_template/~"), before);
        tiebreak(&["uninstall", &site.url()]).ends(2, "also serves");
        tiebreak(&["uninstall", &format!("{}*", site.url())]).succeeds();
        assert!(site.pipelines().is_empty());
    });
}

#[test]
fn a_managed_template_is_left_alone() {
    each_server(|site| {
        site.send("PUT /_component_template/~@custom", json!({"template": {}}));
        let template = json!({"index_patterns": ["~*"], "data_stream": {}, "composed_of": ["~@custom"], "_meta": {"managed": true}});
        site.send("PUT /_index_template/~", template);
        site.send("PUT /_data_stream/~", "");
        let before = (site.get("/_index_template/~"), site.get("/~"));
        for use_of_template in ["own", "shared"] {
            install(site, &["--without-id", "skip", "--template", use_of_template])
                .ends(2, "is managed")
                .ends(2, &format!("{}@custom", site.name));
        }
        assert_eq!((site.get("/_index_template/~"), site.get("/~")), before);
        install(site, &["--without-id", "skip", "--template", "none"]).succeeds();
    });
}
