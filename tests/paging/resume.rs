//! `export --resume`.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::mpsc,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use tiebreak::{
    Input,
    export::{Destination, Export},
    paging::FileView,
};

use crate::{
    support::{Answer, Call, Process, Proxy, Run, Site, command, each_server, tiebreak},
    walking::{assert_each_once, create, exported_numbers, fill, named, on_hits, put},
};

pub struct Job<'a> {
    site: &'a Site,
    folder: TempDir,
    pub output: PathBuf,
}

impl<'a> Job<'a> {
    pub fn new(site: &'a Site, name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { site, output: folder.path().join(name), folder }
    }

    pub fn command(&self, url: &str, flags: &[&str]) -> std::process::Command {
        let output = self.output.to_str().unwrap();
        let size = if flags.contains(&"--batch-size") { &[][..] } else { &["--batch-size", "10"] };
        command(&[&["export", url, "-o", output, "--resume"], size, flags].concat())
    }

    pub fn run(&self, flags: &[&str]) -> Run {
        Run::of(self.command(&self.site.url(), flags), "")
    }

    /// Leaves a run waiting for ever for the reply to its sixth request.
    fn start_and_stall(&self, flags: &[&str]) -> Process {
        let (stalled, has_stalled) = mpsc::channel();
        let proxy = on_hits(self.site, move |number, forward| match number {
            ..5 => forward(),
            _ => stalled.send(()).map_or(Answer::HangUp, |()| Answer::Silence),
        });
        let flags = [flags, &["--workers", "1"]].concat();
        let process = Process::start(&mut self.command(&proxy.to(&self.site.name), &flags));
        has_stalled.recv().unwrap();
        process
    }

    /// Dropping a process sends it SIGKILL.
    pub fn start_and_kill(&self, flags: &[&str]) {
        drop(self.start_and_stall(flags));
        assert!(!self.output.exists());
    }

    fn beside(&self, extension: &str) -> PathBuf {
        self.output.with_added_extension(extension)
    }

    /// Also asserts that nothing else is left.
    pub fn numbers(&self) -> Vec<u64> {
        assert_eq!(self.folder.path().read_dir().unwrap().count(), 1);
        exported_numbers(&tiebreak(&["export", self.output.to_str().unwrap()]).succeeds().stdout)
    }
}

pub fn order(n: u64, g: u64) -> (Value, String) {
    named(n, &format!(r#"{{"n":{n},"g":{g}}}"#), true)
}

fn append(path: &Path, text: &str) {
    fs::File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn a_killed_export_goes_on_with_no_line_lost_or_doubled() {
    each_server(|site| {
        fill(site, 2, 300, true);
        for (name, flags) in [
            ("out.ndjson", &[][..]),
            ("out.ndjson.zst", &["--strategy", "keys"]),
            ("out.ndjson.gz", &["--sort", "g:desc"]),
        ] {
            let is_sorted = flags.contains(&"--sort");
            let job = Job::new(site, name);
            job.start_and_kill(flags);
            append(&job.beside("partial"), r#"{"_id":"torn"#);
            job.start_and_kill(flags);

            // As after a restart, the server remembers no search, and documents have moved.
            if !is_sorted {
                put(site, "", (0..100).map(|n| order(n, n % 3)));
            }
            site.send("POST /~/_forcemerge?max_num_segments=1", "");
            site.send("POST /~/_close", "");
            site.send("POST /~/_open", "");
            site.get("/_cluster/health/~?wait_for_status=green&timeout=5m");

            job.run(flags).ends(0, "resuming after ").ends(0, "exported 300 documents, as counted");
            let numbers = job.numbers();
            assert!(!is_sorted || numbers.is_sorted_by(|one, other| one % 3 >= other % 3));
            assert_each_once(numbers, 300);
        }
    });
}

#[test]
fn an_export_that_lost_its_server_keeps_all_that_it_had() {
    each_server(|site| {
        fill(site, 2, 100, true);
        let job = Job::new(site, "out.ndjson");
        let proxy =
            on_hits(site, |number, forward| if number < 4 { forward() } else { Answer::HangUp });
        Run::of(job.command(&proxy.to(&site.name), &["--sort", "n", "--retries", "0"]), "")
            .ends(2, "error");
        let run = job.run(&["--sort", "n", "--json"]).ends(0, "resuming after 40 documents");
        let counts = json!({"documents": 100, "counted": 100, "resumed": 40, "rejected": 0, "strategy": "keys", "unsettled": false, "limited": false, "messages": Vec::from_iter(run.stderr.lines())});
        assert_eq!(serde_json::from_str::<Value>(&run.stdout).unwrap(), counts);
        assert_eq!(job.numbers(), (0..100).collect::<Vec<_>>());
    });
}

#[test]
fn what_cannot_be_resumed_exactly_says_why_and_starts_again() {
    type Change = fn(&Job<'_>);
    let changes: [(Change, &[&str], &str); 8] = [
        (
            |job| {
                let text = fs::read_to_string(job.beside("checkpoint")).unwrap();
                assert!(text.contains(",99]"), "{text}");
                fs::write(job.beside("checkpoint"), text.replace(",99]", ",59]")).unwrap();
            },
            &[],
            "the checkpoint is damaged",
        ),
        (
            |job| fs::write(job.beside("partial-ids"), [0; 1600]).unwrap(),
            &[],
            "the partial file is not as the checkpoint describes it",
        ),
        (|_| {}, &["--query", r#"{"exists":{"field":"n"}}"#], "is for another source, query"),
        (|job| append(&job.beside("checkpoint"), "x"), &[], "the checkpoint is damaged"),
        (
            |job| fs::write(job.beside("checkpoint"), r#"{"version":3}"#).unwrap(),
            &[],
            "a later release",
        ),
        (
            |job| {
                let text = fs::read_to_string(job.beside("partial")).unwrap();
                fs::write(job.beside("partial"), text.replacen("_id", "_ID", 1)).unwrap();
            },
            &[],
            "the partial file is not as the checkpoint describes it",
        ),
        (
            |job| {
                job.site.send("DELETE /~", "");
                fill(job.site, 1, 100, true);
            },
            &[],
            "an index was deleted or replaced",
        ),
        (
            |job| put(job.site, "", [named(0, r#"{"n":0}"#, false)]),
            &["--sort", "g"],
            "cannot be resumed exactly",
        ),
    ];
    each_server(|site| {
        fill(site, 1, 100, true);
        for (change, flags, reason) in changes {
            let job = Job::new(site, "out.ndjson");
            job.start_and_kill(&[]);
            change(&job);
            assert!(!job.run(flags).ends(0, reason).stderr.contains("resuming after"));
            assert_each_once(job.numbers(), 100);
        }
    });
}

#[test]
fn a_sorted_export_goes_on_after_additions_and_starts_again_after_updates() {
    each_server(|site| {
        fill(site, 2, 100, true);
        let (job, flags) = (Job::new(site, "out.ndjson"), ["--sort", "g"]);
        job.start_and_kill(&flags);
        put(site, "", [order(100, 9)]);
        job.run(&flags).ends(0, "resuming after");
        assert_each_once(job.numbers(), 101);

        // One moves from the end to the start, and others from the start to the end.
        let job = Job::new(site, "out.ndjson");
        job.start_and_kill(&flags);
        put(site, "", (0..100).step_by(3).map(|n| order(n, 9)).chain([order(100, 0)]));
        job.run(&flags).ends(0, "may have moved documents in this sort, so the export starts");
        assert_each_once(job.numbers(), 101);
    });
}

#[test]
fn documents_that_move_during_a_sorted_export_are_a_finding_though_the_counts_agree() {
    each_server(|site| {
        fill(site, 2, 100, true);
        put(site, "", (0..100).map(|n| order(n, n + 1)));
        let shared = site.share();
        let proxy = on_hits(site, move |number, forward| {
            if number == 3 {
                put(&shared, "", [order(0, 1000), order(99, 0)]);
            }
            forward()
        });
        let job = Job::new(site, "out.ndjson");
        Run::of(job.command(&proxy.to(&site.name), &["--sort", "g"]), "")
            .ends(1, "exported 100 documents, but the source was written meanwhile");
        assert_eq!(job.numbers(), (0..99).chain([0]).collect::<Vec<_>>());
    });
}

#[test]
fn a_document_that_loses_its_key_stops_key_ranges_until_it_is_stamped_again() {
    each_server(|site| {
        fill(site, 2, 200, true);
        let shared = site.share();
        let proxy = on_hits(site, move |number, forward| {
            if number == 3 {
                put(&shared, "", (0..50).map(|n| named(n, &format!(r#"{{"n":{n}}}"#), false)));
            }
            forward()
        });
        let (job, flags) = (Job::new(site, "out.ndjson"), ["--strategy", "keys", "--workers", "1"]);
        Run::of(job.command(&proxy.to(&site.name), &flags), "")
            .ends(2, "not every match has a key; run tiebreak backfill first");
        assert!(!job.output.exists());
        tiebreak(&["backfill", &site.url()]).succeeds();
        job.run(&[]).ends(0, "by key ranges").ends(0, "resuming after");
        assert_each_once(job.numbers(), 200);
    });
}

#[test]
fn an_index_that_joins_an_alias_is_exported_whole_or_is_a_finding() {
    each_server(|site| {
        for (suffix, numbers) in [("-a", 0..100), ("-b", 100..200)] {
            create(site, suffix, 2, "n:long g:long");
            put(site, suffix, numbers.map(|n| order(n, 0)));
        }
        site.send("PUT /~-a/_alias/~", "");
        let cases = [
            (&[][..], "resuming after", 0),
            (&["--strategy", "keys"], "an index was added since the checkpoint", 1),
        ];
        for (flags, note, code_if_joined_midway) in cases {
            let job = Job::new(site, "out.ndjson");
            job.start_and_kill(flags);
            site.send("PUT /~-b/_alias/~", "");
            job.run(flags).ends(0, note);
            assert_each_once(job.numbers(), 200);
            site.send("DELETE /~-b/_alias/~", "");

            let (job, shared) = (Job::new(site, "out.ndjson"), site.share());
            let proxy = on_hits(site, move |number, forward| {
                if number == 8 {
                    shared.send("PUT /~-b/_alias/~", "");
                }
                forward()
            });
            Run::of(job.command(&proxy.to(&site.name), flags), "").ends(code_if_joined_midway, "");
            assert!(code_if_joined_midway == 1 || job.numbers().len() == 200);
            site.send("DELETE /~-b/_alias/~", "");
        }
    });
}

#[test]
fn a_wider_alias_filter_fails_the_export_that_it_leaves_short() {
    each_server(|site| {
        create(site, "-a", 1, "n:long g:long");
        put(site, "-a", (0..300).map(|n| order(n, n % 3)));
        for flags in [&[][..], &["--strategy", "keys"]] {
            site.send("PUT /~-a/_alias/~", json!({"filter": {"term": {"g": 0}}}));
            let job = Job::new(site, "out.ndjson");
            job.start_and_kill(flags);
            site.send("PUT /~-a/_alias/~", json!({"filter": {"match_all": {}}}));
            job.run(flags).ends(2, "but 300 were counted");
            job.run(flags).succeeds();
            assert_each_once(job.numbers(), 300);
        }
    });
}

#[test]
fn an_index_that_is_replaced_midway_fails_the_export() {
    each_server(|site| {
        fill(site, 1, 100, true);
        for strategy in ["seq", "keys"] {
            let shared = site.share();
            let proxy = on_hits(site, move |number, forward| {
                if number == 3 {
                    shared.send("DELETE /~", "");
                    fill(&shared, 1, 100, true);
                }
                forward()
            });
            let (job, flags) = (Job::new(site, "out"), ["--strategy", strategy, "--workers", "1"]);
            Run::of(job.command(&proxy.to(&site.name), &flags), "").ends(2, "was replaced");
            assert!(!job.output.exists());
        }
    });
}

/// The files are those of an export that release 0.1 left unfinished.
#[test]
fn version_1_checkpoints_of_an_index_are_resumed() {
    const NAME: &str = "exported-orders";
    let saved = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/checkpoints-v1");
    each_server(|site| {
        fill(site, 2, 60, true);
        for (file, flags) in [("unsorted", &[][..]), ("sorted", &["--sort", "g:desc"])] {
            let job = Job::new(site, file);
            for extension in ["partial", "checkpoint"] {
                let from = saved.join(file).with_added_extension(extension);
                fs::copy(from, job.beside(extension)).unwrap();
            }
            // The proxy gives the test's index the name and the uuid that the checkpoint knows.
            let checkpoint = fs::read(job.beside("checkpoint")).unwrap();
            let checkpoint: Value = serde_json::from_slice(&checkpoint).unwrap();
            let index = site.index();
            let uuids = [&index["settings"]["index"]["uuid"], &checkpoint["origins"][0]];
            let [uuid, saved_uuid] = uuids.map(|uuid| uuid.as_str().unwrap().to_owned());
            let (server, name) = (site.server.clone(), site.name.clone());
            let proxy = Proxy::start(move |call| {
                let path = call.path.replace(NAME, &name);
                match (Call { path, ..call.clone() }).forward(&server) {
                    Answer::Reply(status, body) => {
                        Answer::Reply(status, body.replace(&name, NAME).replace(&uuid, &saved_uuid))
                    }
                    other => other,
                }
            });
            Run::of(job.command(&proxy.to(NAME), flags), "").ends(0, "resuming after 10 documents");
            assert_each_once(job.numbers(), 60);
        }
    });
}

#[test]
fn two_exports_cannot_write_one_file() {
    each_server(|site| {
        fill(site, 1, 100, true);
        let job = Job::new(site, "out.ndjson");
        let _first = job.start_and_stall(&[]);
        job.run(&[]).ends(2, "another export is writing");
    });
}

#[test]
fn a_version_1_checkpoint_is_resumed() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.ndjson");
    let line = |id| format!("{{\"_id\":\"{id}\",\"_source\":{{\"id\":{id}}}}}\n");
    fs::write(output.with_added_extension("partial"), line(1) + "torn").unwrap();
    fs::write(output.with_added_extension("checkpoint"), CHECKPOINT).unwrap();
    let input = Input::reader("ids", &br#"{"id":2} {"id":1} {"id":3}"#[..]);
    let source = FileView::new("ids", "id".parse().unwrap()).open(input).unwrap();
    let exported = Export::default().walk(&source, Destination::Resumable(&output)).unwrap();
    assert_eq!((exported.resumed, exported.documents), (1, 3));
    assert_eq!(fs::read_to_string(output).unwrap(), [1, 2, 3].map(line).concat());
}

const CHECKPOINT: &str = r#"{"version":1,"job":"a1c3bb457443","origins":[],"counted":3,"writes":null,"documents":1,"bytes":31,"xxh3":"0a4a91cec547e44b","cursors":["AQLsNuZFaCYAA7_wAAAAAAAAgAAGuGsnP_NPDOGda4BO_wAAAABpJkCR"]}"#;
