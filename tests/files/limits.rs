//! The stated limits, under a cap on memory and processor time.

#![cfg(target_os = "linux")]

use tiebreak::input::MAX_NESTING;

use crate::support::{Folder, Run, Template, gzip, stamp, zstd};

/// Runs a pipeline in which `capped` is the command, with this much memory to write to.
pub fn capped(folder: &Folder, megabytes: u32, pipeline: &str) -> Run {
    let limit = megabytes * 1024;
    // Threads and the allocator otherwise reserve memory by the machine's size.
    let settings = "RAYON_NUM_THREADS=2 MIMALLOC_ARENA_RESERVE=32MiB";
    folder.shell(&format!(
        r#"capped() (ulimit -d {limit} -t 120; {settings} exec "$0" "$@"); {pipeline}"#
    ))
}

#[test]
fn an_endless_record_is_refused() {
    for (start, filler, flags) in [
        (r#"{"id":1,"a":""#, "x", ""),
        (r#"[{"id":1},{"a":""#, "x", ""),
        (r#"{\n"id":1,"a":"#, "\\n", ""),
        ("{\"index\":{\"_id\":1}}\\n{\"a\":\"", "x", ""),
        ("id,n\\n1,\"", "\\n", "--format csv"),
        ("id,n\\n1", ",", "--format csv"),
        ("", "x", "--format ids --rejects bad"),
    ] {
        let endless = format!("(printf '{start}'; tr '\\0' '{filler}' </dev/zero)");
        let run = capped(&Folder::new(), 700, &format!("{endless} | capped stamp {flags}"));
        run.ends(2, &["stdin, line", "longer than the limit"]);
    }
}

#[test]
fn an_archive_that_expands_to_one_huge_line_is_refused() {
    let megabyte = vec![b'x'; 1 << 20];
    for compress in [|text: &[u8]| gzip(text), |text: &[u8]| zstd(text)] {
        let bomb = [compress(b"{\"id\":\""), compress(&megabyte).repeat(2000)].concat();
        capped(&Folder::with("bomb", bomb), 700, "capped report bomb")
            .ends(2, &["bomb, line 1", "longer than the limit"]);
    }
}

#[test]
fn without_the_check_memory_does_not_grow() {
    let line = format!("{{\"id\":1,\"a\":\"{}\"}}\n", "x".repeat(1000));
    let folder = Folder::with("big", zstd(line.repeat(1000)).repeat(500));
    capped(&folder, 200, "capped stamp big --no-check >/dev/null").ends(0, &["500,000 stamped"]);
}

#[test]
fn an_array_is_streamed() {
    let elements = format!(",{{\"id\":1,\"a\":\"{}\"}}", "x".repeat(1000)).repeat(1000);
    let array = [zstd("[{\"id\":0}"), zstd(elements).repeat(300), zstd("]")].concat();
    capped(&Folder::with("big", array), 200, "capped stamp big --no-check >/dev/null")
        .ends(0, &["300,001 stamped"]);
}

#[test]
fn a_record_of_100_megabytes_is_stamped() {
    let text = "x".repeat(100 << 20);
    let lines = format!("{{\"id\":1«1»}}\n{{\"a\":\"{text}\",\"id\":2«2»}}\n{{\"id\":3«3»}}\n");
    let folder = Folder::with("in", Template(&lines).input());
    let run = capped(&folder, 1000, "capped stamp in").succeeds();
    assert!(run.text() == Template(&lines).output());
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let nested = |depth: usize| {
        format!("{{\"id\":1,\"a\":{}{}«1»}}\n", "[".repeat(depth - 1), "]".repeat(depth - 1))
    };
    Template(&nested(MAX_NESTING)).holds("a.ndjson", &[]);
    for depth in [MAX_NESTING + 1, 1_000_000] {
        stamp("a.ndjson", Template(&nested(depth)).input(), &[]).ends(2, &["line 1", "1024 deep"]);
    }
}
