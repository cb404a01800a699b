//! Detection, credentials, redirects, timeouts and retries.

use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::*;
use serde_json::json;
use tiebreak::cluster::{Address, Client, Credentials, Product};

use crate::support::{Answer, Proxy, Run, command, each_server, load, numbered, tiebreak};

fn greeting() -> Answer {
    Answer::ok(json!({"version": {"number": "2.19.1", "distribution": "opensearch"}}))
}

#[test]
fn a_real_server_is_recognised() {
    each_server(|site| {
        let client = Client::builder(Address::new(&site.server).unwrap()).connect().unwrap();
        let version = site.get("/")["version"].take();
        assert_eq!(
            client.server().product() == Product::OpenSearch,
            version["distribution"] == "opensearch"
        );
        let number = client.server().to_string().split(' ').nth(1).unwrap().to_owned();
        assert!(version["number"].as_str().unwrap().starts_with(&format!("{number}.")));
    });
}

#[test]
fn a_server_that_may_not_be_asked_can_be_named() {
    each_server(|site| {
        let server = site.server.clone();
        let proxy = Proxy::start(move |call| match call.path.as_str() {
            "/" => Answer::Reply(403, String::new()),
            _ => call.forward(&server),
        });
        let url = proxy.to(&site.name);
        load(&url, &numbered(3), &[]).ends(2, "--server");
        load(&url, &numbered(3), &["--server", "opensearch:2.19"]).succeeds();
        site.assert_stamped(3);
    });
}

#[test]
fn requests_and_replies_can_be_compressed() {
    each_server(|site| {
        site.fill(numbered(50).lines());
        tiebreak(&["backfill", &site.url(), "--gzip"]).succeeds();
        site.assert_stamped(50);
    });
}

#[test]
fn each_kind_of_credential_is_sent_and_never_shown() {
    let basic = format!("Basic {}", BASE64_STANDARD.encode("me:hunter2/@"));
    let pair = format!("ApiKey {}", BASE64_STANDARD.encode("id:hunter2"));
    let password = ("TIEBREAK_PASSWORD", "hunter2/@");
    type Case<'a> = (&'a str, &'a [&'a str], &'a [(&'a str, &'a str)], &'a str);
    let cases: [Case<'_>; 10] = [
        ("me:hunter2%2F%40@", &[], &[("TIEBREAK_TOKEN", "other")], &basic),
        ("me@", &[], &[password], &basic),
        ("", &["--user", "me", "--password", "hunter2/@"], &[], &basic),
        ("", &["--user", "me:hunter2/@"], &[], &basic),
        ("", &[], &[("TIEBREAK_USER", "me"), password], &basic),
        ("", &["--api-key", "hunter2=="], &[("TIEBREAK_USER", "other")], "ApiKey hunter2=="),
        ("", &["--api-key", "id:hunter2"], &[], &pair),
        ("", &[], &[("TIEBREAK_API_KEY", "os_hunter2\n")], "ApiKey os_hunter2"),
        ("you:other@", &["--token", "hunter2"], &[], "Bearer hunter2"),
        ("", &[], &[("TIEBREAK_TOKEN", "hunter2")], "Bearer hunter2"),
    ];
    for (user_info, flags, variables, header) in cases {
        // Some gateways repeat what they were sent.
        let proxy = Proxy::start(|call| {
            Answer::Reply(401, json!({"message": call.headers["authorization"]}).to_string())
        });
        let url = proxy.to("a").replace("//", &format!("//{user_info}"));
        let mut backfill = command(&[&["backfill", &url], flags].concat());
        backfill.envs(variables.iter().copied());
        let run = Run::of(backfill, "").ends(2, "check the credentials");
        assert_eq!(proxy.calls().len(), 1, "a wrong password is not tried again");
        assert_eq!(proxy.calls()[0].headers["authorization"], header);
        let token = header.split(' ').nth(1).unwrap();
        assert!(!run.stderr.contains("hunter2") && !run.stderr.contains(token), "{run:?}");
    }
}

#[test]
fn help_and_debug_output_hold_no_secret() {
    let mut help = command(&["load", "--help"]);
    help.envs(
        ["PASSWORD", "API_KEY", "TOKEN", "CLOUD_ID"]
            .map(|name| (format!("TIEBREAK_{name}"), "hunter2")),
    );
    assert!(!Run::of(help, "").succeeds().stdout.contains("hunter2"));

    let proxy = Proxy::start(|_| greeting());
    let url = proxy.url.replace("//", "//me:hunter2@");
    let client = Client::builder(Address::new(&url).unwrap()).connect().unwrap();
    let shown = format!("{client:?} {:?}", Credentials::bearer("hunter2"));
    assert!(!shown.contains("hunter2") && !shown.contains(&BASE64_STANDARD.encode("me:hunter2")));

    let misplaced = tiebreak(&["load", &url, "--to", &proxy.to("a")]).ends(2, "names no index");
    assert!(!misplaced.stderr.contains("hunter2"));
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Proxy::start(|_| greeting());
    let location = elsewhere.url.clone();
    let proxy = Proxy::start(move |_| Answer::Redirect(location.clone()));
    tiebreak(&["backfill", &proxy.to("a"), "--token", "t"]).ends(2, "redirects are not followed");
    assert!(elsewhere.calls().is_empty());
}

#[test]
fn a_silent_server_times_out() {
    let proxy = Proxy::start(|_| Answer::Silence);
    tiebreak(&["backfill", &proxy.to("a"), "--timeout", "1", "--retries", "0"])
        .ends(2, "no reply in time");
}

#[test]
fn failures_that_may_pass_are_tried_again_up_to_the_limit() {
    for (retries, outcome) in [("2", "503"), ("3", "no index, alias or data stream matches")] {
        let tries = AtomicUsize::new(0);
        let proxy = Proxy::start(move |call| match call.path.as_str() {
            "/" => greeting(),
            _ => match tries.fetch_add(1, Ordering::Relaxed) {
                0 => Answer::HangUp,
                1 => Answer::Reply(429, String::new()),
                2 => Answer::Reply(503, "<html>".into()),
                _ => Answer::Reply(404, String::new()),
            },
        });
        let run =
            tiebreak(&["backfill", &proxy.to("a"), "--retries", retries]).ends(2, "trying again");
        assert!(run.stderr.lines().last().unwrap().contains(outcome), "{run:?}");
    }
}

#[test]
fn something_that_is_no_search_server_is_named_as_such() {
    let proxy = Proxy::start(|_| Answer::Reply(200, "<html>".into()));
    tiebreak(&["backfill", &proxy.to("a")]).ends(2, "the reply makes no sense");
    tiebreak(&["backfill", &proxy.url]).ends(2, "names no index");
}

#[test]
fn a_mistyped_or_misplaced_url_is_repeated_without_its_password() {
    let proxy = Proxy::start(|_| greeting());
    let (index, host) = (proxy.to("a"), proxy.url.trim_start_matches("http://"));
    for password in ["hunter2", "hunter2@/\"hunter2", "hunter2:hunter2,hunter2"] {
        let url = |start: &str| format!("{start}bob:{password}@{host}/x");
        let (bare, one_slash, whole) = (url(""), url("http:/"), url("http://"));
        let cases: [(&[&str], &str); 8] = [
            (&["page", &bare, "--sort", "a"], "starts with http://"),
            (&["export", &one_slash], "starts with http://"),
            (&["stamp", &bare], "bob:***@"),
            (&["backfill", &index, &whole], "unexpected argument 'http://bob:***@"),
            (&["backfill", &index, &format!("--rate={whole}")], "invalid value"),
            (&["page", &index, "--sort", &whole], "invalid value"),
            (&["stamp", "--hash", &whole], "invalid value"),
            (&[&whole], "unrecognized subcommand"),
        ];
        for (arguments, saying) in cases {
            let run = tiebreak(arguments).ends(2, saying);
            assert!(!run.stderr.contains("hunter2"), "{run:?}");
        }
    }
}
