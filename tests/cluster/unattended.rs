//! What a job that runs unattended relies on: logs, headers, the environment and `--json`.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use base64::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Answer, Proxy, Run, command, each_server, load, numbered, tiebreak};

fn with_variables(arguments: &[&str], variables: &[(&str, &str)], input: &str) -> Run {
    let mut command = command(arguments);
    command.envs(variables.iter().copied());
    Run::of(command, input)
}

/// Fails unless stdout is exactly one JSON value.
fn object(run: &Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error}: {run:?}"))
}

#[test]
fn each_request_and_each_retry_is_logged() {
    each_server(|site| {
        let has_failed = AtomicBool::new(false);
        let proxy = Proxy::on_bulk(&site.server, move |_, call, forward| {
            if has_failed.swap(true, Relaxed) {
                forward(call)
            } else {
                Answer::Reply(503, "".into())
            }
        });
        let run = load(&proxy.to(&site.name), &numbered(3), &["-v"]).ends(0, "retry 1 of 30 in ");
        let logged: Vec<_> = run.stderr.lines().filter(|line| line.contains(" ms, ")).collect();
        let logged: Vec<_> = logged.iter().filter(|line| !line.starts_with("retry")).collect();
        let calls = proxy.calls();
        assert_eq!(logged.len(), calls.len(), "{run:?}");
        for call in &calls {
            let start = format!("{} {}{}: ", call.method, proxy.url, call.path);
            assert!(logged.iter().any(|line| line.starts_with(&start)), "{start}");
            let id = &call.headers["x-opaque-id"];
            assert!(id.starts_with("tiebreak-") && run.stderr.contains(id));
        }
        assert!(logged[0].contains("/: 200 in ") && run.stderr.contains(": 503 in "));
        assert!(!run.stderr.contains(r#""id":"#), "bodies need -vv");
    });
}

#[test]
fn logged_bodies_cannot_drive_a_terminal_or_pass_for_log_lines() {
    let proxy =
        Proxy::start(|_| Answer::Reply(200, "a\u{1b}[2J\u{9b}\u{202e}\rb\nerror: c".into()));
    let run = tiebreak(&["-vv", "backfill", &proxy.to("a")]);
    run.ends(2, "\n< a\\u{1b}[2J\\u{9b}\\u{202e}\\rb\n< error: c\n");
}

#[test]
fn no_credential_is_logged_even_if_the_server_repeats_it() {
    for status in [200, 401, 503] {
        let proxy = Proxy::start(move |call| {
            let token = call.headers["cookie"].split_once('=').unwrap().1;
            Answer::Reply(status, json!({"message": [json!(call.headers), token]}).to_string())
        });
        let url = proxy.url.replace("//", "//me:hunter2-url@");
        let flags = "page a -vv --json --retries 1 --cursor-secret hunter2-cursor-secret \
                     --header X-Key:hunter2\"key --header Cookie:session=hunter2-cookie";
        let flags = Vec::from_iter(flags.split_whitespace());
        let run = with_variables(&flags, &[("TIEBREAK_URL", &url), ("RUST_LOG", "trace")], "");
        let shown = format!("{:?}", run.ends(2, "\n< {"));
        assert!(!shown.contains("hunter2"), "{shown}");
        assert!(!shown.contains(&BASE64_STANDARD.encode("me:hunter2-url")), "{shown}");
        assert_eq!(proxy.calls()[0].headers["x-key"], "hunter2\"key");
    }
}

#[test]
fn headers_replace_our_own_and_bad_ones_are_not_repeated() {
    let proxy = Proxy::start(|_| Answer::Reply(401, String::new()));
    let with = |headers: &[&str]| {
        let flags = Vec::from_iter(headers.iter().flat_map(|header| ["--header", header]));
        let url = proxy.to("a");
        let arguments = [&["backfill", &url], &flags[..]].concat();
        let run = with_variables(&arguments, &[("TIEBREAK_TOKEN", "other")], "");
        assert!(!run.stderr.contains("hunter2"), "{run:?}");
        run
    };
    with(&["hunter2"]).ends(2, "must be NAME:VALUE");
    with(&["Bearer hunter2:x"]).ends(2, "a header's name");
    with(&["X-Key: hunter2\r\nX-Other: 1"]).ends(2, "x-key holds a control character");
    with(&["Content-Length: 1"]).ends(2, "cannot be set");
    assert!(proxy.calls().is_empty());

    with(&["X-Opaque-Id: nightly", "User-Agent:job", "Authorization: Own a:b"]).ends(2, "401");
    let sent = &proxy.calls()[0].headers;
    let values = ["x-opaque-id", "user-agent", "authorization"].map(|name| &sent[name]);
    assert_eq!(values, ["nightly", "job", "Own a:b"]);
}

#[test]
fn an_index_can_be_a_plain_name_and_empty_variables_are_unset() {
    each_server(|site| {
        let names = "USER PASSWORD API_KEY TOKEN CLOUD_ID CA_CERT CLIENT_CERT CLIENT_KEY SERVER \
                     HEADER CURSOR_SECRET";
        let names = Vec::from_iter(names.split_whitespace().map(|name| format!("TIEBREAK_{name}")));
        let mut variables = Vec::from_iter(names.iter().map(|name| (name.as_str(), "")));
        variables.push(("TIEBREAK_URL", &site.server));
        with_variables(&["load", "--to", &site.name], &variables, &numbered(3)).succeeds();
        let page = with_variables(&["page", &site.name], &variables, "").succeeds();
        assert_eq!(object(&page)["hits"].as_array().unwrap().len(), 3);
        with_variables(&["page", "no/file"], &variables, "").ends(2, "no/file: cannot read");
        with_variables(&["backfill", &site.name], &[("TIEBREAK_URL", "")], "")
            .ends(2, "for a plain name, set TIEBREAK_URL");
    });
}

#[test]
fn the_password_in_the_default_url_goes_to_that_cluster_alone() {
    let [usual, other] = [(); 2].map(|()| Proxy::start(|_| Answer::Reply(401, String::new())));
    let url = usual.url.replace("//", "//me:hunter2@");
    let variables = [("TIEBREAK_URL", url.as_str())];
    with_variables(&["backfill", &other.to("a")], &variables, "").ends(2, "401");
    with_variables(&["backfill", "a", "--url", &other.url], &variables, "").ends(2, "401");
    assert!(other.calls().iter().all(|call| !call.headers.contains_key("authorization")));
    with_variables(&["backfill", "a"], &[variables[0], ("TIEBREAK_CLOUD_ID", "x")], "")
        .ends(2, "give only one of them");
    assert!(usual.calls().is_empty());
}

#[test]
fn a_quiet_run_says_only_findings_and_errors() {
    each_server(|site| {
        let url = site.url();
        let quiet = ["--quiet", "--progress-interval", "0"];
        assert_eq!(load(&url, &numbered(3), &quiet).succeeds().stderr, "");
        for line in ["backfill", "export", "install --without-id skip", "audit --sort n"] {
            let arguments =
                [&Vec::from_iter(line.split(' ')), &[url.as_str()][..], &quiet].concat();
            assert_eq!(tiebreak(&arguments).succeeds().stderr, "", "{line}");
        }
        tiebreak(&["uninstall", &url]).succeeds();
        load(&url, &numbered(3).repeat(2), &quiet).ends(1, "not unique").ends(1, "read 6 records");
        tiebreak(&["-q", "backfill", &format!("{url}-absent")]).ends(2, "error: no index");
    });
    tiebreak(&["-q", "hash", "a", "-v"]).ends(2, "not both");
}

#[test]
fn progress_is_a_line_without_a_terminal() {
    each_server(|site| {
        let often = ["--progress-interval", "0"];
        load(&site.url(), &numbered(3), &often).ends(0, "progress: 51 B in ");
        let run = tiebreak(&[&["export", &site.url()], &often[..]].concat());
        assert!(!run.ends(0, "progress: 3 of 3 documents in ").stderr.contains(['\r', '\u{1b}']));
    });
}

#[test]
fn the_json_of_each_command_has_all_that_stderr_says() {
    each_server(|site| {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("in.ndjson"), numbered(3) + "{\"id\":\"1\",\"n\":9}\n")
            .unwrap();
        let run = |line: &str, code| {
            let line = line.replace('~', &site.url());
            let mut command = command(&Vec::from_iter(line.split(' ').chain(["--json"])));
            command.current_dir(folder.path());
            let run = Run::of(command, "").ends(code, "");
            let object = object(&run);
            assert_eq!(object["messages"], json!(Vec::from_iter(run.stderr.lines())), "{line}");
            object
        };
        let stamped = run("stamp in.ndjson -o out.ndjson", 1);
        assert_eq!([&stamped["written"], &stamped["uniqueness"]["repeats"]], [4, 1]);
        assert_eq!(run("load in.ndjson --to ~", 1)["indexed"], 4);
        assert_eq!(run("report ~", 0)["distinct_ids"], 3);
        assert_eq!(run("audit ~ --sort n", 0)["safe"], true);
        assert_eq!(run("export ~ -o all.ndjson", 0)["documents"], 3);
        assert_eq!(run("backfill ~", 0)["unstamped"], 0);
        assert_eq!(run("page ~ --total", 0)["hits"].as_array().unwrap().len(), 3);

        let plan = run("install ~ --without-id skip --dry-run", 0);
        assert_eq!(plan["dry_run"], true);
        let requests = plan["requests"].as_array().unwrap();
        assert!(requests.iter().any(|request| request["body"]["processors"].is_array()));
        assert_eq!(run("install ~ --without-id skip", 0)["requests"], plan["requests"]);
        assert_eq!(run("uninstall ~", 0)["requests"][1]["method"], "DELETE");
    });
}

#[test]
fn a_failure_under_json_is_one_object() {
    let proxy = Proxy::start(|_| Answer::Reply(401, String::new()));
    let url = proxy.to("a").replace("//", "//me:hunter2@");
    let cases: [(&[&str], &str); 5] = [
        (&["backfill", &url], "check the credentials"),
        (&["page", &url, "--quiet"], "check the credentials"),
        (&["backfill", &url, &url], "unexpected argument 'http://me:***@"),
        (&["report", "absent"], "absent: cannot read"),
        (&["stamp", "-o", "-"], "--json needs a file"),
    ];
    for (arguments, saying) in cases {
        let run = tiebreak(&[arguments, &["--json"]].concat()).ends(2, saying);
        let error = object(&run)["error"].as_str().unwrap().to_owned();
        assert!(run.stderr.contains(&error) && error.contains(saying), "{run:?}");
        assert!(!run.stdout.contains("hunter2"));
    }
    assert_eq!(tiebreak(&["report", "--", "--json"]).ends(2, "cannot read").stdout, "");
}
