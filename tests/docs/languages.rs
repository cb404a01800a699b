//! The programs in Java, Python and Node that the first guide quotes.

use std::{
    env, fs,
    path::Path,
    process::{self, Command},
};

use serde_json::{Value, json};

use crate::{ROOT, skip};

const GUIDE: &str = "docs/guides/fix-an-application.md";

/// Where Debian's `libgoogle-gson-java` puts it.
const GSON: &str = "/usr/share/java/gson.jar";

/// Each program's language in the guide, its file, and the command that runs it.
const PROGRAMS: [(&str, &str, &[&str]); 3] = [
    ("java", "examples/languages/java/Orders.java", &["java", "-cp", GSON]),
    ("python", "examples/languages/python/orders.py", &["python3"]),
    ("js", "examples/languages/node/orders.mjs", &["node"]),
];

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn stdout_of(command: &mut Command) -> String {
    let output = command.current_dir(ROOT).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn is_installed(runner: &[&str]) -> bool {
    Command::new(runner[0]).arg("--version").output().is_ok()
        && (!runner.contains(&GSON) || Path::new(GSON).exists())
}

/// An index that is deleted however the test ends.
struct Index(String);

impl Drop for Index {
    fn drop(&mut self) {
        let _ = Command::new("curl").args(["-s", "-X", "DELETE", &self.0]).output();
    }
}

#[test]
fn the_guide_quotes_each_program_as_it_is() {
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let guide = read(GUIDE);
    for (language, file, _) in PROGRAMS {
        let (program, fence) = (unindented(&read(file)), format!("```{language}\n"));
        assert!(guide.contains(&fence), "the guide has no {language}");
        for rest in guide.split(&fence).skip(1) {
            let snippet = rest.split("```").next().unwrap();
            assert!(program.contains(&unindented(snippet)), "{file} lacks:\n{snippet}");
        }
    }
}

#[test]
fn each_program_prints_every_match_once_and_in_order() {
    let servers = env::var("TIEBREAK_TEST_URLS").unwrap_or_default();
    if servers.trim().is_empty() {
        return skip("the programs in other languages, which need a server");
    }
    // More than a page of orders have no date. Their sort value does not survive a double.
    let undated = (0..120).map(|n| json!({"id": format!("undated-{n}"), "gift": false}));
    let sample = read("datasets/orders.ndjson");
    let dated = sample.lines().map(|line| serde_json::from_str(line).unwrap());
    let mut orders: Vec<Value> = dated.chain(undated).collect();
    let input = tempfile::NamedTempFile::new().unwrap();
    fs::write(&input, json!(orders).to_string()).unwrap();

    let enricher = tiebreak::Enricher::for_id("id").unwrap();
    orders.retain(|order| order["gift"] == false);
    orders.iter_mut().for_each(|order| _ = enricher.stamp_value(order).unwrap());
    orders.sort_by_key(|order| {
        let newest_first = std::cmp::Reverse(order["created_at"].as_str().map(str::to_owned));
        (newest_first, order["tiebreak"].as_u64(), order["tiebreak2"].as_u64())
    });
    let expected: Vec<_> = orders.iter().map(|order| order["id"].as_str().unwrap()).collect();

    for server in servers.split_whitespace() {
        let index = Index(format!("{}/languages{}", server.trim_end_matches('/'), process::id()));
        let mut load = Command::new(env!("CARGO_BIN_EXE_tiebreak"));
        stdout_of(load.arg("load").arg(input.path()).args(["--to", &index.0]));
        for (_, file, runner) in PROGRAMS {
            if !is_installed(runner) {
                skip(&format!("{file}, which needs {}", runner.join(" ")));
                continue;
            }
            let ids = stdout_of(Command::new(runner[0]).args(&runner[1..]).args([file, &index.0]));
            assert_eq!(ids.lines().collect::<Vec<_>>(), expected, "{file} on {server}");
        }
    }
}
