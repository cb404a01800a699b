//! `load` over a bad network, and across a restart.

#![cfg(unix)]

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Command,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

use crate::support::{
    Answer, Call, Process, Proxy, Site, each_server, eventually, http, load, numbered, provided,
};

/// Refuses some items with 429, as a full queue does, and passes the others on.
fn throttle(
    call: &Call,
    forward: &dyn Fn(&Call) -> Answer,
    mut refuses: impl FnMut(&str) -> bool,
) -> Answer {
    let (mut lines, mut passed, mut refused) =
        (call.text().split_inclusive('\n'), String::new(), Vec::new());
    while let Some(action) = lines.next() {
        let document = if action.starts_with(r#"{"delete""#) { "" } else { lines.next().unwrap() };
        refused.push(refuses(action));
        if refused.last() == Some(&false) {
            passed.extend([action, document]);
        }
    }
    let reply = if passed.is_empty() {
        Value::Null
    } else {
        forward(&Call { body: passed.into(), ..call.clone() }).json()
    };
    let mut real = reply["items"].as_array().into_iter().flatten().cloned();
    let refusal = json!({"index": {"status": 429, "error": {"type": "rejected_execution_exception", "reason": "full"}}});
    let items =
        refused.iter().map(|&refused| if refused { refusal.clone() } else { real.next().unwrap() });
    Answer::ok(json!({"errors": true, "items": items.collect::<Vec<_>>()}))
}

/// Spoils four of every seven bulk requests, each in another way.
fn unreliable(site: &Site) -> Proxy {
    Proxy::on_bulk(&site.server, |number, call, forward| {
        let mut random = fastrand::Rng::with_seed(number as u64);
        match number % 14 {
            0 => Answer::Reply(429, String::new()),
            2 => Answer::HangUp,
            4 => (forward(call), Answer::HangUp).1,
            6 => (forward(call), Answer::CutOff).1,
            8 => (forward(call), Answer::Reply(504, "<html>".into())).1,
            1 | 7 | 11 => throttle(call, forward, |_| random.bool()),
            _ => forward(call),
        }
    })
}

#[test]
fn only_the_throttled_items_are_sent_again() {
    each_server(|site| {
        let proxy = Proxy::on_bulk(&site.server, |number, call, forward| {
            throttle(call, forward, |action| number < 2 && action.contains("7\""))
        });
        load(&proxy.to(&site.name), &numbered(100), &["--workers", "1"]).succeeds();
        let sizes = proxy
            .calls()
            .into_iter()
            .filter(Call::is_bulk)
            .map(|call| call.text().lines().count() / 2);
        assert_eq!(sizes.collect::<Vec<_>>(), [100, 10, 10]);
        assert!(site.hits().values().all(|hit| hit["_version"] == 1));
        site.assert_stamped(100);
    });
}

#[test]
fn a_batch_that_never_fits_the_server_is_halved() {
    each_server(|site| {
        let proxy =
            Proxy::on_bulk(&site.server, |_, call, forward| match call.text().lines().count() {
                ..=60 => forward(call),
                _ => Answer::Reply(
                    429,
                    json!({"error": {"type": "circuit_breaking_exception"}}).to_string(),
                ),
            });
        load(&proxy.to(&site.name), &numbered(100), &["--workers", "1"]).succeeds();
        site.assert_stamped(100);
    });
}

#[test]
fn operations_on_one_id_keep_their_order_through_every_fault() {
    each_server(|site| {
        let (mut random, mut input, mut expected) =
            (fastrand::Rng::with_seed(5), String::new(), BTreeMap::new());
        for step in 0..1200 {
            let id = random.u32(..400).to_string();
            let (verb, document) = match random.u8(..4) {
                0 => ("delete", String::new()),
                1 => ("update", format!("{{\"doc\":{{\"n\":{step}}},\"doc_as_upsert\":true}}\n")),
                _ => ("index", format!("{{\"n\":{step}}}\n")),
            };
            input += &format!("{{\"{verb}\":{{\"_id\":\"{id}\"}}}}\n{document}");
            expected.insert(id, (verb != "delete").then_some(step));
        }
        expected.retain(|_, step| step.is_some());
        let proxy = unreliable(site);
        load(&proxy.to(&site.name), &input, &["--batch-size", "100"])
            .ends(0, "1,200 indexed, 0 rejected");
        let found = site.hits().into_iter().map(|(id, hit)| (id, hit["_source"]["n"].as_u64()));
        assert_eq!(found.collect::<BTreeMap<_, _>>(), expected);
        site.assert_stamped(expected.len());
    });
}

#[test]
fn a_data_stream_gets_each_document_once_through_every_fault() {
    each_server(|site| {
        site.add_stream_template(json!({}));
        let input = numbered(1000).replace("\"n\"", "\"@timestamp\"");
        let proxy = unreliable(site);
        load(&proxy.to(&site.name), &input, &["--batch-size", "50"])
            .ends(0, "there already), 0 rejected");
        site.assert_stamped(1000);
    });
}

#[test]
fn a_scripted_update_whose_reply_is_lost_is_not_run_twice() {
    each_server(|site| {
        site.fill([r#"{"n":0}"#]);
        let proxy =
            Proxy::on_bulk(&site.server, |number, call, forward| match (number, forward(call)) {
                (0, _) => Answer::HangUp,
                (_, answer) => answer,
            });
        let input = "{\"update\":{\"_id\":\"0\"}}\n{\"script\":\"ctx._source.n += 1\"}\n{\"index\":{\"_id\":\"1\"}}\n{}\n";
        load(&proxy.to(&site.name), input, &["--workers", "1"])
            .ends(1, "scripted update was lost")
            .ends(1, "1 indexed, 1 rejected");
        assert_eq!(site.source("0"), r#"{"n":1}"#);
    });
}

#[test]
fn a_server_that_stays_away_or_answers_short_is_an_error() {
    each_server(|site| {
        let flags = ["--workers", "1", "--batch-size", "10", "--retries", "1"];
        let gone =
            Proxy::on_bulk(
                &site.server,
                |number, call, forward| if number == 0 { forward(call) } else { Answer::HangUp },
            );
        load(&gone.to(&site.name), &numbered(100), &flags)
            .ends(2, "stopped with 10 records indexed");
        let short = Proxy::on_bulk(&site.server, |_, _, _| {
            Answer::ok(json!({"items": [{"index": {"status": 201}}]}))
        });
        load(&short.to(&site.name), &numbered(100), &flags).ends(2, "1 items for 10");
    });
}

#[test]
fn a_block_that_comes_midway_stops_the_load_and_rejects_nothing() {
    each_server(|site| {
        let blocker = site.share();
        let proxy = Proxy::on_bulk(&site.server, move |_, call, forward| {
            blocker.send("PUT /~/_settings", json!({"index.blocks.write": true}));
            forward(call)
        });
        let run =
            load(&proxy.to(&site.name), &numbered(10), &[]).ends(2, "cluster_block_exception");
        assert!(!run.stderr.contains("rejected"));
    });
}

#[test]
fn a_document_that_a_pipeline_drops_is_not_counted_as_indexed() {
    each_server(|site| {
        site.send(
            "PUT /_ingest/pipeline/~",
            json!({"processors": [{"drop": {"if": "ctx.n == 1"}}]}),
        );
        site.send("PUT /~", json!({"settings": {"default_pipeline": "~"}}));
        load(&site.url(), &numbered(3), &[])
            .ends(1, "line 2: a pipeline of the index dropped it")
            .ends(1, "2 indexed, 1 rejected");
        let same_again = "{\"update\":{\"_id\":\"0\"}}\n{\"doc\":{\"id\":\"0\"}}\n";
        load(&site.url(), same_again, &[]).ends(0, "1 indexed");
        site.assert_stamped(2);
    });
}

/// Starts a node on the data in `folder`, and gives its URL as soon as it has one.
fn start_node(installation: &str, folder: &Path) -> (Process, String) {
    let ports = folder.join("logs/http.ports");
    let _ = fs::remove_file(&ports);
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/run-opensearch");
    let mut node = Process::start(Command::new(script).arg(installation).arg(folder));
    let address = eventually(|| {
        assert!(
            node.0.try_wait().unwrap().is_none(),
            "{:?}",
            fs::read_to_string(folder.join("logs/console.log"))
        );
        fs::read_to_string(&ports).ok()?.lines().next().map(str::to_owned)
    });
    (node, format!("http://{address}"))
}

#[test]
fn nothing_is_lost_when_the_server_is_killed_and_comes_back() {
    let Some(installation) = provided("TIEBREAK_TEST_OPENSEARCH") else { return };
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
    let (node, url) = start_node(&installation, folder.path());
    eventually(|| {
        http("GET", &format!("{url}/_cluster/health?wait_for_status=green"), b"")
            .filter(|reply| reply.0 == 200)
    });

    // The node comes back on another port, so the proxy is what gives it one address.
    let (node, url) = (Arc::new(Mutex::new(Some(node))), Arc::new(Mutex::new(url)));
    let (shared_node, shared_url, data) =
        (Arc::downgrade(&node), url.clone(), folder.path().to_owned());
    let bulks = Mutex::new(0..);
    let proxy = Proxy::start(move |call| {
        let current = shared_url.lock().unwrap().clone();
        if call.is_bulk() && bulks.lock().unwrap().next() == Some(12) {
            let node = shared_node.upgrade().unwrap();
            drop(node.lock().unwrap().take());
            let (restarted, url) = start_node(&installation, &data);
            (*node.lock().unwrap(), *shared_url.lock().unwrap()) = (Some(restarted), url);
            return Answer::HangUp;
        }
        call.forward(&current)
    });
    let site = Site::on(&proxy.url);
    site.send("PUT /~", json!({"settings": {"number_of_shards": 2, "number_of_replicas": 0}}));
    let flags = ["--batch-size", "200", "--retries", "200", "--timeout", "900"];
    load(&site.url(), &numbered(8000), &flags)
        .ends(0, "trying again")
        .ends(0, "8,000 indexed, 0 rejected");
    site.assert_stamped(8000);
}
