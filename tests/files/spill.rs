//! Past its memory the analyser spills, and finds the same.

use std::fs;

use serde_json::Value;

use crate::support::{Folder, Run, row};

/// Ordinary ids, repeats, one id very often, and many ids with one Java hash.
fn skewed() -> Folder {
    let folder = Folder::new();
    fs::create_dir(folder.path("spill")).unwrap();
    let script = r#"{
        "$0" generate uuid4 --count 200000; "$0" generate java-collisions --count 50000
        yes same | head -n 100000; "$0" generate uuid4 --count 1000
    } >ids.txt"#;
    folder.shell(script).succeeds();
    folder
}

fn without_timings(run: Run) -> Value {
    let mut report = run.succeeds().json();
    for row in report["hashers"].as_array_mut().unwrap() {
        row["nanoseconds_per_id"].take();
    }
    report
}

#[test]
fn a_report_from_a_pipe_does_not_depend_on_its_memory() {
    let folder = skewed();
    let report = |memory: &str| {
        let flags = ["report", "--json", "--temp-dir", "spill", "--memory", memory];
        without_timings(folder.pipe(folder.bytes("ids.txt"), &flags))
    };
    let roomy = report("1GB");
    assert_eq!([&roomy["distinct_ids"], &roomy["repeats"]], [250_001, 100_999]);
    assert_eq!(roomy["repeat_examples"][0]["count"], 100_000);
    assert_eq!(row(&roomy, "java")["largest_groups"][0]["size"], 50_000);
    assert_eq!(report("1MB"), roomy);
    assert_eq!(fs::read_dir(folder.path("spill")).unwrap().count(), 0);
}

#[test]
fn the_check_of_stamp_does_not_depend_on_its_memory() {
    let folder = skewed();
    let stamp = |memory| {
        let flags = ["stamp", "ids.txt", "--hash", "java", "--key", "single", "--memory", memory];
        folder.run(&flags).ends(1, &["50,000 different ids have one key"]).stderr
    };
    assert_eq!(stamp("1MB"), stamp("1GB"));
}

#[test]
fn nothing_goes_to_disk_while_there_is_memory() {
    let pipeline =
        r#""$0" generate url --count 1500000 | "$0" report --hash xxh32 --temp-dir absent"#;
    assert!(Folder::new().shell(pipeline).succeeds().text().contains("1,500,000 distinct ids"));
}

#[test]
fn a_temporary_file_that_fails_is_a_clear_error() {
    let folder = skewed();
    let advice = ["cannot use a temporary file in", "--temp-dir", "--memory"];
    folder.run(&["report", "ids.txt", "--memory", "1MB", "--temp-dir", "absent"]).ends(2, &advice);
    // Writes past the size limit fail as they do on a full disk.
    let full = r#"trap '' XFSZ; ulimit -f 512; "$0" report ids.txt --memory 1MB --temp-dir spill"#;
    folder.shell(full).ends(2, &advice);
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_run_leaves_no_temporary_file() {
    let folder = skewed();
    let script = r#"mkfifo pipe
        "$0" report pipe --memory 1MB --temp-dir spill & exec 3>pipe; cat ids.txt >&3
        ls -l /proc/$!/fd | grep -c /spill/; kill -9 $!; wait; ls -A spill"#;
    let open_files: u32 = folder.shell(script).text().trim().parse().unwrap();
    assert!(open_files > 0);
}

#[test]
#[cfg(target_os = "linux")]
fn ids_far_larger_than_the_memory_are_counted_within_it() {
    let pipeline = r#""$0" generate url --count 4000000 | capped report --hash pair --memory 32MB"#;
    let run = crate::limits::capped(&Folder::new(), 200, pipeline).succeeds();
    assert!(run.text().contains("4,000,000 distinct ids"));
}

/// Orders with ties in `created_at`, and then copies of some of their ids.
fn orders() -> Folder {
    let folder = Folder::new();
    let script = r#"{ "$0" generate documents --count 30000
        "$0" generate documents --count 3000 --id-last; } >orders.ndjson"#;
    folder.shell(script).succeeds();
    folder
}

#[test]
fn an_audit_and_a_sorted_export_do_not_depend_on_their_memory() {
    let folder = orders();
    for sort in ["created_at", "status:desc,total", "id"] {
        let run = |command: &[&str], memory: &str| {
            folder.run(&[command, &["orders.ndjson", "--sort", sort, "--memory", memory]].concat())
        };
        let audit = |memory| run(&["audit", "--json"], memory).ends(1, &[]).json();
        assert_eq!(audit("1GB")["documents"], 33_000);
        assert_eq!(audit("10kB"), audit("1GB"));

        // Paging orders the same documents without the sorter.
        let page = run_page(&folder, sort);
        for memory in ["10kB", "2MB", "1GB"] {
            let exported = run(&["export"], memory).succeeds();
            assert!(
                exported.text().lines().collect::<Vec<_>>().join(",") == page,
                "{sort}, {memory}"
            );
        }
    }
}

/// The text of all hits, from one page.
fn run_page(folder: &Folder, sort: &str) -> String {
    let page = folder.run(&["page", "orders.ndjson", "--sort", sort, "--size", "40000"]).succeeds();
    page.text()
        .strip_prefix(r#"{"hits":["#)
        .unwrap()
        .rsplit_once(r#"],"next""#)
        .unwrap()
        .0
        .to_owned()
}

#[test]
fn a_sort_whose_temporary_file_fails_is_a_clear_error() {
    let (folder, advice) = (orders(), ["cannot use a temporary file in absent", "--temp-dir"]);
    for command in ["audit", "export"] {
        let flags = ["--sort", "id", "--memory", "10kB", "--temp-dir", "absent"];
        folder.run(&[&[command, "orders.ndjson"], &flags[..]].concat()).ends(2, &advice);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn documents_far_larger_than_the_memory_are_sorted_within_it() {
    let pipeline = r#""$0" generate documents --count 300000 --bytes 1000 |
        capped export --sort total --memory 32MB | wc -l"#;
    assert_eq!(crate::limits::capped(&Folder::new(), 200, pipeline).succeeds().text(), "300000\n");
}
