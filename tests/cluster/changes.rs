//! `export --since` and `--follow`.

use std::{fs, path::PathBuf, sync::mpsc};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{
    Answer, Process, Proxy, Run, Site, command, each_server, eventually, tiebreak,
};

struct Follower(TempDir);

impl Follower {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, url: &str, flags: &[&str]) -> std::process::Command {
        let mut command = command(&[&["export", url, "--since", "state"], flags].concat());
        command.current_dir(&self.0);
        command
    }

    fn run(&self, url: &str, flags: &[&str]) -> Run {
        Run::of(self.command(url, flags), "")
    }

    #[track_caller]
    fn ids(&self, url: &str) -> Vec<String> {
        ids_in(&self.run(url, &[]).succeeds().stdout)
    }
}

fn ids_in(lines: &str) -> Vec<String> {
    let hits = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut ids: Vec<_> = hits.map(|hit| hit["_id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    ids
}

fn write(site: &Site, id: &str, year: u32) {
    site.send(&format!("PUT /~/_doc/{id}"), json!({"@timestamp": format!("{year}-01-01")}));
}

fn create(site: &Site, shards: u32) {
    let settings = json!({"number_of_shards": shards, "refresh_interval": -1});
    site.send("PUT /~", json!({"settings": settings}));
}

#[test]
fn each_run_has_the_late_and_the_updated_documents_of_large_shards() {
    each_server(|site| {
        create(site, 2);
        site.fill(vec![r#"{"@timestamp":"2026-01-01"}"#; 21_000]);
        let follower = Follower::new();
        let mut all: Vec<_> = (0..21_000).map(|n| n.to_string()).collect();
        all.sort();
        assert_eq!(follower.ids(&site.url()), all);

        write(site, "late", 1999);
        write(site, "7", 2000);
        write(site, "7", 2001);
        site.send("DELETE /~/_doc/8", "");
        assert_eq!(follower.ids(&site.url()), ["7", "late"]);

        let server = site.server.clone();
        let proxy = Proxy::start(move |call| call.forward(&server));
        assert!(follower.ids(&proxy.to(&site.name)).is_empty());
        assert!(proxy.calls().len() <= 6, "{:#?}", proxy.calls());

        follower
            .run(&site.url(), &["--query", r#"{"term":{"a":1}}"#])
            .ends(2, "another index, query");
        let recent = r#"{"range":{"@timestamp":{"lt":"now-1d"}}}"#;
        Follower::new().run(&site.url(), &["--query", recent]).ends(2, "compares with now");
    });
}

#[test]
fn a_rollover_and_an_expired_index_are_followed_and_a_replaced_one_stops_it() {
    each_server(|site| {
        site.send("PUT /~-000001", json!({"aliases": {"~": {"is_write_index": true}}}));
        let (follower, url) = (Follower::new(), site.url());
        write(site, "a", 2026);
        assert_eq!(follower.ids(&url), ["a"]);
        write(site, "b", 2026);
        site.send("POST /~/_rollover", "");
        write(site, "c", 2026);
        assert_eq!(follower.ids(&url), ["b", "c"]);
        site.send("DELETE /~-000001", "");
        write(site, "d", 2026);
        assert_eq!(ids_in(&follower.run(&url, &[]).ends(0, "is gone").stdout), ["d"]);

        let state = fs::read(follower.path("state")).unwrap();
        let add = json!({"add": {"index": "~-000002", "alias": "~", "filter": {"match_all": {}}}});
        site.send("POST /_aliases", json!({"actions": [add]}));
        follower.run(&url, &[]).ends(2, "another filter");
        site.send("DELETE /~-000002", "");
        site.send("PUT /~-000002", json!({"aliases": {"~": {}}}));
        follower.run(&url, &[]).ends(2, "was replaced by another index");
        site.send("DELETE /~-000002", "");
        site.send("PUT /~-new", json!({"aliases": {"~": {}}}));
        follower.run(&url, &[]).ends(2, "was deleted or replaced");
        assert_eq!(fs::read(follower.path("state")).unwrap(), state);
    });
}

#[test]
fn a_kill_a_failure_and_an_update_during_the_run_skip_nothing() {
    each_server(|site| {
        create(site, 1);
        site.fill(["{}"; 6]);
        let (follower, flags) = (Follower::new(), ["--batch-size", "2", "--retries", "0"]);
        let on_second_window = |answer: Box<dyn Fn() -> Option<Answer> + Send + Sync>| {
            let server = site.server.clone();
            Proxy::start(move |call| {
                let is_second = call.text().contains(r#""gt":1,"lte":3"#);
                is_second.then(&answer).flatten().unwrap_or_else(|| call.forward(&server))
            })
        };

        let (reached, wait) = mpsc::channel();
        let stalling =
            on_second_window(Box::new(move || reached.send(()).ok().map(|()| Answer::Silence)));
        let process = Process::start(&mut follower.command(&stalling.to(&site.name), &flags));
        eventually(|| wait.try_recv().ok());
        follower.run(&site.url(), &[]).ends(2, "another export is writing");
        drop(process);
        let failing = on_second_window(Box::new(|| Some(Answer::CutOff)));
        follower.run(&failing.to(&site.name), &flags).ends(2, "");
        assert!(!follower.path("state").exists());

        let shared = site.share();
        let updating = on_second_window(Box::new(move || {
            write(&shared, "5", 2026);
            shared.send("POST /~/_refresh", "");
            None
        }));
        let run = follower.run(&updating.to(&site.name), &flags).ends(0, "1 more changed again");
        assert_eq!(ids_in(&run.stdout), ["0", "1", "2", "3", "4"]);
        assert_eq!(follower.ids(&site.url()), ["5"]);
    });
}

#[test]
fn following_adds_to_a_file_and_mends_its_torn_end() {
    each_server(|site| {
        write(site, "a", 2026);
        let follower = Follower::new();
        fs::write(follower.path("out"), "{\"_id\":\"0\"}\n{\"_id\":\"to").unwrap();
        let flags = ["--follow", "--interval", "0.05", "-o", "out"];
        let mut process = Process::start(&mut follower.command(&site.url(), &flags));
        let lines = || fs::read_to_string(follower.path("out")).unwrap();
        eventually(|| lines().contains(r#""a""#).then_some(()));
        write(site, "b", 1999);
        eventually(|| lines().contains(r#""b""#).then_some(()));
        process.signal("INT");
        assert_eq!(process.0.wait().unwrap().code(), Some(0));
        assert_eq!(ids_in(&lines()), ["0", "a", "b"]);
    });
    tiebreak(&["export", "-", "--since", "state"]).ends(2, "--since is for an index");
}
