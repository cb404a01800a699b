//! Whatever goes wrong, the result is whole or an error.

use serde_json::{Value, json};
use tiebreak::{
    cluster::IndexSource,
    paging::{Direction, Error, Pager, Walk},
};

use crate::{
    support::{Answer, Proxy, Site, each_server, tiebreak},
    walking::{
        assert_each_once, both_ways, client, edited, exported_numbers, fill, numbers, on_hits,
        open, open_contexts, search,
    },
};

fn pager(site: &Site, proxy: &Proxy) -> Pager<IndexSource> {
    Pager::new(IndexSource::open(&client(&proxy.url), search(site, "g")).unwrap(), 10).unwrap()
}

#[test]
fn a_failed_shard_and_a_timeout_are_tried_again_and_then_are_errors() {
    let faults: [fn(&mut Value); 3] = [
        |reply| reply["timed_out"] = true.into(),
        |reply| reply["_shards"] = json!({"total": 2, "successful": 1, "failed": 1}),
        |reply| reply["_shards"] = json!({"total": 2, "successful": 1, "failed": 0}),
    ];
    each_server(|site| {
        fill(site, 2, 30, false);
        for fault in faults {
            let spoil = move |reply: &mut Value| {
                reply["hits"]["hits"] = json!([]);
                fault(reply);
            };
            let always = on_hits(site, move |_, forward| edited(forward(), spoil));
            assert!(matches!(pager(site, &always).first(), Err(Error::Incomplete(_))));
            for strategy in ["pit", "scroll"] {
                tiebreak(&[
                    "export",
                    &always.to(&site.name),
                    "--retries",
                    "0",
                    "--strategy",
                    strategy,
                ])
                .ends(2, "the reply is incomplete");
            }
            assert_eq!(open_contexts(site), 0);

            let once = on_hits(site, move |number, forward| match number {
                0 => edited(forward(), spoil),
                _ => forward(),
            });
            let run = tiebreak(&["export", &once.to(&site.name)]).ends(0, "trying again");
            assert_each_once(exported_numbers(&run.stdout), 30);
        }
    });
}

#[test]
fn a_shard_that_really_fails_is_an_error() {
    each_server(|site| {
        fill(site, 3, 30, true);
        let script = "if (doc['n'].value == 7) { throw new IllegalStateException('broken') } true";
        let query = json!({"script": {"script": script}}).to_string();
        for command in ["page", "export", "audit"] {
            let arguments =
                [command, &site.url(), "--sort", "g", "--query", &query, "--retries", "0"];
            assert_eq!(tiebreak(&arguments).ends(2, "error: ").stdout, "");
        }
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn a_cursor_whose_point_in_time_is_gone_says_so() {
    each_server(|site| {
        fill(site, 3, 30, false);
        let pager = Pager::new(open(site, search(site, "g")), 10).unwrap();
        let next = pager.first().unwrap().next.unwrap();
        pager.close(&next).unwrap();
        assert!(matches!(pager.at(&next), Err(Error::Expired)));
        tiebreak(&["page", &site.url(), "--sort", "g", "--cursor", &next.to_string()])
            .ends(2, "the point in time has expired");
    });
}

#[test]
fn a_point_in_time_on_only_some_shards_is_closed_and_is_an_error() {
    each_server(|site| {
        fill(site, 3, 30, false);
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| match call.path.contains("/point_in_time?") {
            true => {
                edited(call.forward(&server), |reply| reply["_shards"]["successful"] = 2.into())
            }
            false => call.forward(&server),
        });
        for command in ["page", "export"] {
            tiebreak(&[command, &proxy.to(&site.name)]).ends(2, "partial: 2 of 3 shards");
        }
        assert!(
            proxy.calls().iter().any(|call| call.path.contains("allow_partial_pit_creation=false"))
        );
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn an_account_that_may_only_search_still_gets_every_document() {
    each_server(|site| {
        fill(site, 3, 40, false);
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| {
            let is_allowed = ["/_search?", "/_search/scroll", "/_field_caps", "/_count"];
            match call.path == "/"
                || call.path.ends_with("/_search")
                || is_allowed.iter().any(|path| call.path.contains(path))
            {
                true => call.forward(&server),
                false => {
                    Answer::Reply(403, json!({"error": {"type": "security_exception"}}).to_string())
                }
            }
        });
        for hits in both_ways(pager(site, &proxy).source(), 15) {
            assert_each_once(numbers(&hits), 40);
        }
        let url = proxy.to(&site.name);
        let run = tiebreak(&["export", &url]).ends(0, "through a scroll");
        assert_each_once(exported_numbers(&run.stdout), 40);
        tiebreak(&["audit", &url, "--sort", "n"]).ends(0, "counted on the cluster");
        let first = tiebreak(&["page", &url, "--sort", "_score"]).succeeds().stdout;
        let next = first.parse::<Value>().unwrap()["next"].as_str().unwrap().to_owned();
        tiebreak(&["page", &url, "--sort", "_score", "--cursor", &next])
            .ends(2, "gave no point in time");
    });
}

#[test]
fn a_cursor_that_does_not_advance_is_an_error() {
    each_server(|site| {
        fill(site, 1, 30, true);
        let caching = || {
            let mut cached = None;
            on_hits(site, move |_, forward| {
                Answer::ok(cached.get_or_insert_with(|| forward().json()).clone())
            })
        };
        let stale = pager(site, &caching());
        assert!(matches!(stale.at(&stale.first().unwrap().next.unwrap()), Err(Error::Stuck)));
        for flags in [["--workers", "1"], ["--sort", "g"]] {
            let url = caching().to(&site.name);
            tiebreak(&[&["export", &url, "--batch-size", "10"], &flags[..]].concat())
                .ends(2, "does not advance");
        }
    });
}

#[test]
fn an_export_that_the_server_ends_early_fails_and_leaves_no_file() {
    each_server(|site| {
        fill(site, 2, 200, true);
        let folder = tempfile::tempdir().unwrap();
        let output = folder.path().join("out.ndjson");
        for flags in
            [&["pit"][..], &["pit", "--sort", "g"], &["scroll"], &["keys"], &["keys", "--resume"]]
        {
            let proxy = on_hits(site, |number, forward| match number {
                2 => edited(forward(), |reply| reply["hits"]["hits"] = json!([])),
                _ => forward(),
            });
            let export = [
                "export",
                &proxy.to(&site.name),
                "--batch-size",
                "20",
                "-o",
                output.to_str().unwrap(),
            ];
            tiebreak(&[&export[..], &["--strategy"], flags].concat())
                .ends(2, "came, but 200 were counted");
            assert_eq!((folder.path().read_dir().unwrap().count(), open_contexts(site)), (0, 0));
        }
    });
}

#[test]
fn a_scroll_that_understates_its_own_total_is_not_believed() {
    each_server(|site| {
        fill(site, 1, 50, false);
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| {
            let fewer = call.text().replace(r#"{"match_all":{}}"#, r#"{"range":{"n":{"lt":40}}}"#);
            let body = if call.path.contains("scroll=") { fewer.into() } else { call.body.clone() };
            crate::support::Call { body, ..call.clone() }.forward(&server)
        });
        tiebreak(&["export", &proxy.to(&site.name), "--strategy", "scroll"])
            .ends(2, "40 documents came, but 50 were counted");
        assert_eq!(open_contexts(site), 0);
    });
}

#[test]
fn a_lost_reply_costs_a_scroll_the_export_and_the_other_strategies_nothing() {
    each_server(|site| {
        fill(site, 2, 200, true);
        for strategy in ["pit", "keys", "scroll"] {
            let proxy = on_hits(site, |number, forward| match (number, forward()) {
                (3, _) => Answer::CutOff,
                (_, answer) => answer,
            });
            let run = tiebreak(&[
                "export",
                &proxy.to(&site.name),
                "--batch-size",
                "20",
                "--strategy",
                strategy,
            ]);
            match strategy {
                "scroll" => _ = run.ends(2, "180 documents came, but 200 were counted"),
                _ => assert_each_once(exported_numbers(&run.succeeds().stdout), 200),
            }
        }
    });
}

#[test]
fn a_walk_that_comes_up_short_or_fails_never_looks_finished() {
    for has_keys in [true, false] {
        each_server(|site| {
            fill(site, 1, 30, has_keys);
            let proxy = on_hits(site, |number, forward| match number {
                1 => Answer::Reply(400, json!({"error": "refused"}).to_string()),
                3 => edited(forward(), |reply| reply["hits"]["hits"] = json!([])),
                _ => forward(),
            });
            let source = IndexSource::open(&client(&proxy.url), search(site, "g")).unwrap();
            let (mut walk, mut hits, mut errors) =
                (Walk::new(source, Direction::Forward, 8), Vec::new(), Vec::new());
            while let Some(batch) = walk.next() {
                match batch {
                    Ok(batch) => hits.extend(batch),
                    Err(error) => errors.push((error, walk.cursor().is_some())),
                }
            }
            let short = matches!(
                errors[..],
                [(Error::Source(_), true), (Error::Mismatch { returned: 16, expected: 30 }, true)]
            );
            assert!(short, "{errors:?}");
            assert_each_once(numbers(&hits), 30);
        });
    }
}
