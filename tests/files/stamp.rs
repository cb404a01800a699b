//! `tiebreak stamp`: its check, its output file and its behaviour in pipes.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
    sync::mpsc,
    thread,
    time::Duration,
};

use crate::support::{Folder, Template, key, numbered, stamp};

#[test]
fn many_chunks_come_out_in_order() {
    let said = ["the id is \"id\"", "100,000 distinct ids", "100,000 stamped, 0 rejected"];
    Template(&numbered(100_000)).holds("in.ndjson", &[]).ends(0, &said);
}

#[test]
fn another_value_in_the_field_needs_restamp() {
    let [first, second] = key("a");
    for old in ["1", "null", "\"text\"", "{\"a\":[1]}", &format!("{first}.0")] {
        let input = format!(r#"{{"tiebreak": {old}, "id": "a"}}"#);
        stamp("in.json", &input, &[]).ends(2, &["line 1", "already holds", "--restamp"]);
        assert_eq!(
            stamp("in.json", &input, &["--restamp"]).succeeds().text(),
            format!(r#"{{"tiebreak": {first}, "id": "a","tiebreak2":{second}}}"#)
        );
    }
}

#[test]
fn repeats_and_collisions_are_told_apart_and_the_output_is_complete() {
    let input = "{\"id\":\"Aa\"}\n{\"id\":7}\n\n{\"id\":\"BB\"}\n{\"id\":\"7\"}\n";
    let run = stamp("in.ndjson", input, &["--hash", "java", "--key", "single"]).ends(
        1,
        &[
            "repeated id: \"7\" occurs 2 times: in.ndjson, line 2; line 5",
            "2 different ids have one key: \"Aa\" (in.ndjson, line 1); \"BB\" (in.ndjson, line 4)",
            "collisions by chance",
        ],
    );
    assert_eq!(run.text().matches("\"tiebreak\":").count(), 4);
    stamp("in.ndjson", input, &["--no-check"]).ends(0, &["not checked"]);
}

#[test]
fn ids_crafted_against_murmur3_128_collide_there_and_not_by_default() {
    let input = "550e8400-e29b-41d4-a716-446655440000\n4bw44dzen0e5rzsvH8.n$gJ=3YdlzLYy0000\n";
    stamp("ids.txt", input, &["--hash", "murmur3-128"]).ends(1, &["1 key collision"]);
    stamp("ids.txt", input, &[]).succeeds();
}

#[test]
fn a_repeat_is_found_across_files_and_chunks() {
    let folder = Folder::with("a.ndjson", Template(&numbered(50_000)).input());
    folder.write("b.ndjson", "{\"id\":\"x\"}\n{\"id\":43210}");
    let run = folder.run(&["stamp", "a.ndjson", "b.ndjson", "-o", "out.ndjson"]);
    run.ends(1, &["a.ndjson, line 43211; b.ndjson, line 2"]);
    assert_eq!(folder.read("out.ndjson").lines().count(), 50_002);
}

#[test]
fn a_bad_line_leaves_no_file_and_spares_an_old_one() {
    let folder = Folder::with("in.ndjson", Template(&numbered(50_000)).input() + "{\"id\":\n");
    folder.write("old.ndjson", "old");
    for output in ["new.ndjson", "new.ndjson.gz", "old.ndjson"] {
        let run = folder.run(&["stamp", "in.ndjson", "-o", output]);
        run.ends(2, &["in.ndjson, line 50001", "invalid JSON"]);
    }
    assert_eq!(folder.names(), ["in.ndjson", "old.ndjson"]);
    assert_eq!(folder.read("old.ndjson"), "old");
}

#[test]
fn rejects_are_set_aside_verbatim() {
    let bad: [&[u8]; 4] = [b"not json\r\n", b"{\"id\":\"\xff\"}\n", b" {\"id\":null} \n", b"{\"id"];
    let good = numbered(3);
    let (good_input, mut input) = (Template(&good).input(), bad[0].to_vec());
    for (good, bad) in good_input.split_inclusive('\n').zip(&bad[1..]) {
        input.extend([good.as_bytes(), bad].concat());
    }
    let folder = Folder::with("in.ndjson", input);
    let run = folder.run(&["stamp", "in.ndjson", "--rejects", "bad"]);
    let run = run.ends(1, &["line 3", "read 7 records: 3 stamped, 4 rejected"]);
    assert_eq!(run.text(), Template(&good).output());
    assert_eq!(folder.bytes("bad"), [&bad.concat()[..], b"\n"].concat());
}

#[test]
fn the_output_may_be_the_input() {
    let lines = numbered(30_000);
    let folder = Folder::with("in.ndjson", Template(&lines).input());
    folder.run(&["stamp", "in.ndjson", "-o", "./in.ndjson"]).succeeds();
    assert_eq!(folder.read("in.ndjson"), Template(&lines).output());
    assert_eq!(folder.names(), ["in.ndjson"]);
}

#[test]
fn no_argument_destroys_another() {
    let input = "{\"id\":1}\nbad\n";
    let folder = Folder::with("in.ndjson", input);
    folder
        .run(&["stamp", "in.ndjson", "--rejects", "./in.ndjson"])
        .ends(2, &["overwrite an input"]);
    folder.run(&["stamp", "in.ndjson", "--rejects", "x", "-o", "x"]).ends(2, &["the same file"]);
    folder.shell(r#""$0" stamp in.ndjson >>in.ndjson"#).ends(2, &["both an input and stdout"]);
    assert_eq!(folder.read("in.ndjson"), input);

    let in_place = ["stamp", "in.ndjson", "-o", "in.ndjson", "--rejects", "bad"];
    folder.run(&in_place).ends(1, &[]);
    folder.run(&in_place).ends(2, &["the only copy"]);
    assert_eq!(folder.read("bad"), "bad\n");
}

#[test]
fn a_trickle_comes_out_line_by_line() {
    let folder = Folder::new();
    let mut command = folder.command(&["stamp", "--no-check"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || BufReader::new(stdout).lines().try_for_each(|line| sender.send(line)));
    for line in numbered(5).lines().map(Template) {
        stdin.write_all((line.input() + "\n").as_bytes()).unwrap();
        // The limit only keeps a failure from hanging.
        assert_eq!(lines.recv_timeout(Duration::from_secs(60)).unwrap().unwrap(), line.output());
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let script = r#"yes '{"id":1}' | "$0" stamp --no-check | head -n 1; exit "${PIPESTATUS[1]}""#;
    let run = Folder::new().shell(script).succeeds();
    assert!(!run.stderr.contains("error"), "{}", run.stderr);
    assert_eq!(run.text(), Template("{\"id\":1«1»}\n").output());
}

#[test]
fn a_finding_survives_a_closed_pipe() {
    let lines: String = (0..30_000).map(|id| format!("{{\"id\":{id}}}\n")).collect();
    let cases = [
        (format!("{lines}{{\"id\":0}}\n"), "stamp in.ndjson", 1),
        (format!("{lines}{{\"id\":0}}\n"), "stamp < in.ndjson", 1),
        (format!("{lines}{{\"id\":0}}\n"), "report in.ndjson --check", 1),
        (format!("{lines}bad\n"), "page in.ndjson --sort id --size 9000 --rejects r", 1),
        (format!("{lines}bad\n"), "export in.ndjson --sort id --rejects r", 1),
        (lines, "stamp in.ndjson", 0),
    ];
    for (input, arguments, code) in cases {
        let script = format!(r#""$0" {arguments} | true; exit "${{PIPESTATUS[0]}}""#);
        Folder::with("in.ndjson", input).shell(&script).ends(code, &[]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let folder = Folder::with("in.ndjson", "{\"id\":1}\n");
    folder.run(&["stamp", "in.ndjson", "-o", "/dev/full"]).ends(2, &["cannot write /dev/full"]);
    folder.shell(r#""$0" stamp in.ndjson >/dev/full"#).ends(2, &["cannot write to stdout"]);
    let run = folder.pipe("{\"id\":1}\nbad\n", &["stamp", "--rejects", "/dev/full"]);
    run.ends(2, &["No space"]);
}

/// A file is read by offset where its lines are short, and as a stream elsewhere.
#[test]
fn a_large_file_with_short_and_long_lines_is_read_as_a_pipe_is() {
    let line = |n: usize| {
        let filler = "x".repeat(if n % 9000 < 3 { 150_000 } else { n % 50 });
        match n {
            12_345 | 39_999 => "{\"no\":\"id\"}\n".to_owned(),
            30_000 => "\n{\"id\":20000}\r\n".to_owned(),
            _ => format!("{{\"id\":{n},\"a\":\"{filler}\"}}\n"),
        }
    };
    let text = format!("\u{feff}{}", (1..=40_000).map(line).collect::<String>());
    let folder = Folder::with("stdin", &text);
    let says = ["stdin, line 12345", "stdin, line 40000", "stdin, line 20000", "30001"];
    let from_file = folder.run(&["stamp", "stdin", "--rejects", "bad"]).ends(1, &says);
    let from_pipe = folder.pipe(&text, &["stamp", "--rejects", "bad"]).ends(1, &says);
    assert_eq!(from_file.stderr, from_pipe.stderr);
    assert!(from_file.stdout == from_pipe.stdout);
}
