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
    support::{Answer, Process, Run, Site, command, each_server, tiebreak},
    walking::{assert_each_once, exported_numbers, fill, named, on_hits, put},
};

struct Job<'a> {
    site: &'a Site,
    folder: TempDir,
    output: PathBuf,
}

impl<'a> Job<'a> {
    fn new(site: &'a Site, name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { site, output: folder.path().join(name), folder }
    }

    fn command(&self, url: &str, flags: &[&str]) -> std::process::Command {
        let output = self.output.to_str().unwrap();
        command(&[&["export", url, "-o", output, "--resume", "--batch-size", "10"], flags].concat())
    }

    fn run(&self, flags: &[&str]) -> Run {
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
    fn start_and_kill(&self, flags: &[&str]) {
        drop(self.start_and_stall(flags));
        assert!(!self.output.exists());
    }

    fn beside(&self, extension: &str) -> PathBuf {
        self.output.with_added_extension(extension)
    }

    /// Also asserts that nothing else is left.
    fn numbers(&self) -> Vec<u64> {
        assert_eq!(self.folder.path().read_dir().unwrap().count(), 1);
        exported_numbers(&tiebreak(&["export", self.output.to_str().unwrap()]).succeeds().stdout)
    }
}

fn order(n: u64, g: u64) -> (Value, String) {
    named(n, &format!(r#"{{"n":{n},"g":{g}}}"#), true)
}

fn append(path: &Path, text: &str) {
    fs::File::options().append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn a_killed_export_goes_on_with_no_line_lost_or_doubled() {
    each_server(|site| {
        fill(site, 2, 300, true);
        for (name, flags) in [("out.ndjson", &[][..]), ("out.ndjson.gz", &["--sort", "g:desc"])] {
            let job = Job::new(site, name);
            job.start_and_kill(flags);
            append(&job.beside("partial"), r#"{"_id":"torn"#);
            job.start_and_kill(flags);

            // As after a restart, the server remembers no search, and documents have moved.
            if flags.is_empty() {
                put(site, "", (0..100).map(|n| order(n, n % 3)));
            }
            site.send("POST /~/_forcemerge?max_num_segments=1", "");
            site.send("POST /~/_close", "");
            site.send("POST /~/_open", "");
            site.get("/_cluster/health/~?wait_for_status=green&timeout=5m");

            job.run(flags).ends(0, "resuming after ").ends(0, "exported 300 documents, as counted");
            let numbers = job.numbers();
            assert!(flags.is_empty() || numbers.is_sorted_by(|one, other| one % 3 >= other % 3));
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
        let counts = json!({"documents": 100, "counted": 100, "resumed": 40, "rejected": 0, "strategy": "keys", "unsettled": false});
        assert_eq!(serde_json::from_str::<Value>(&run.stdout).unwrap(), counts);
        assert_eq!(job.numbers(), (0..100).collect::<Vec<_>>());
    });
}

#[test]
fn what_cannot_be_resumed_exactly_says_why_and_starts_again() {
    type Change = fn(&Job<'_>);
    let changes: [(Change, &[&str], &str); 6] = [
        (|_| {}, &["--query", r#"{"exists":{"field":"n"}}"#], "is for another source, query"),
        (|job| append(&job.beside("checkpoint"), "x"), &[], "the checkpoint is damaged"),
        (
            |job| fs::write(job.beside("checkpoint"), r#"{"version":2}"#).unwrap(),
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
            &[],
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
