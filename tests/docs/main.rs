//! Runs the `console` blocks of the README and the manual, and compares what they print.
//!
//! A page is one bash session in a scratch folder that has the sample data. A line that starts with
//! `$ ` is a command, which goes on after a backslash or in lines that start with `> `. The other
//! lines are its stdout and stderr, in which `...` stands for any text.

#![cfg(all(feature = "cli", unix))]

mod languages;

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::{self, Command, Stdio},
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const CLUSTER: &str = "http://localhost:9200/";
const MONGODB: &str = "mongodb://localhost/shop";

/// Separates one command's output from its exit code, and that from the next output.
const MARK: char = '\u{1e}';

#[derive(Default)]
struct Example {
    command: String,
    output: String,
}

/// Says what could not run, past the test harness's capture. In CI that is a failure.
fn skip(what: &str) {
    assert!(env::var("CI").as_deref() != Ok("true"), "CI may not skip {what}");
    io::stderr().write_all(format!("SKIPPED: {what}\n").as_bytes()).unwrap();
}

fn pages() -> Vec<PathBuf> {
    let folders = ["docs", "docs/guides", "docs/reference"];
    let manual = folders.iter().flat_map(|name| fs::read_dir(Path::new(ROOT).join(name)).unwrap());
    let manual = manual.map(|entry| entry.unwrap().path());
    let manual = manual.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    manual.chain([Path::new(ROOT).join("README.md")]).collect()
}

fn examples(page: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    for line in blocks.flat_map(|block| block.split_inclusive('\n')) {
        if let Some(command) = line.strip_prefix("$ ") {
            examples.push(Example { command: command.to_owned(), ..Example::default() });
            continue;
        }
        let example = examples.last_mut().expect("a console block starts with a command");
        match line.strip_prefix("> ") {
            Some(more) if example.output.is_empty() => example.command += more,
            _ if example.command.ends_with("\\\n") => example.command += line,
            _ => example.output += line,
        }
    }
    examples
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("...") else { return pattern == text };
    let Some(mut text) = text.strip_prefix(start) else { return false };
    let (middle, end) = rest.rsplit_once("...").unwrap_or(("", rest));
    for piece in middle.split("...") {
        let Some((_, after)) = text.split_once(piece) else { return false };
        text = after;
    }
    text.ends_with(end)
}

/// The addresses in the manual, and those of the test servers, with names that no other run has.
struct Servers {
    prefix: String,
    cluster: Option<String>,
    mongodb: Option<String>,
}

impl Servers {
    fn new(page: usize) -> Self {
        let first = |name| Some(env::var(name).ok()?.split_whitespace().next()?.to_owned());
        let base = |name| first(name).map(|url| url.trim_end_matches('/').to_owned());
        Self {
            prefix: format!("docs{}p{page}-", process::id()),
            cluster: base("TIEBREAK_TEST_URLS"),
            mongodb: base("TIEBREAK_TEST_MONGODB").filter(|_| cfg!(feature = "mongodb")),
        }
    }

    fn can_run(&self, command: &str) -> bool {
        (self.cluster.is_some() || !command.contains(CLUSTER))
            && (self.mongodb.is_some() || !command.contains(MONGODB))
            && (!command.contains("jq ") || Command::new("jq").arg("--version").output().is_ok())
    }

    fn live(&self, command: &str) -> String {
        let [cluster, mongodb] =
            [&self.cluster, &self.mongodb].map(|url| url.as_deref().unwrap_or(""));
        command
            .replace(&format!("{CLUSTER}_"), &format!("{cluster}/_"))
            .replace(CLUSTER, &format!("{cluster}/{}", self.prefix))
            .replace(MONGODB, &format!("{mongodb}/{}shop", self.prefix))
    }

    fn as_documented(&self, output: &str) -> String {
        let servers =
            [(&self.cluster, "http://localhost:9200"), (&self.mongodb, "mongodb://localhost")];
        let live = servers.into_iter().filter_map(|(url, shown)| Some((url.as_ref()?, shown)));
        live.fold(output.replace(&self.prefix, ""), |text, (url, shown)| text.replace(url, shown))
    }
}

/// What is wrong with a page's examples.
fn faults(page: &Path, servers: &Servers) -> Vec<String> {
    let mut examples = examples(&fs::read_to_string(page).unwrap());
    if let Some(first) = examples.iter().position(|example| !servers.can_run(&example.command)) {
        skip(&format!("the examples of {} that need a server or jq", page.display()));
        examples.truncate(first);
    }
    let mut script = "exec 2>&1\n".to_owned();
    for example in &examples {
        script += &servers.live(&example.command);
        script += &format!("code=$?; printf '{MARK}%s{MARK}' $code; (exit $code)\n");
    }
    if examples.iter().any(|example| example.command.contains(CLUSTER)) {
        script += &servers.live(&format!("curl -s -X DELETE '{CLUSTER}*'\n"));
    }

    let folder = tempfile::tempdir().unwrap();
    let sample = "datasets/orders.ndjson";
    fs::create_dir(folder.path().join("datasets")).unwrap();
    fs::copy(Path::new(ROOT).join(sample), folder.path().join(sample)).unwrap();
    let program = Path::new(env!("CARGO_BIN_EXE_tiebreak")).parent().unwrap();
    let output = Command::new("bash")
        .args(["-c", &script])
        .current_dir(&folder)
        .env("PATH", format!("{}:{}", program.display(), env::var("PATH").unwrap()))
        .stdin(Stdio::null())
        .output();
    let output = servers.as_documented(str::from_utf8(&output.unwrap().stdout).unwrap());

    let mut parts = output.split(MARK);
    let fault = |Example { command, output: expected }: Example| {
        let (printed, code) = (parts.next().unwrap_or(""), parts.next().unwrap_or("none"));
        let ended_as_shown = matches!(code, "0" | "1") || expected.contains("error");
        (!ended_as_shown || !matches(expected.trim_end(), printed.trim_end())).then(|| {
            format!(
                "{}: $ {command}shows:\n{expected}printed, exit {code}:\n{printed}",
                page.display()
            )
        })
    };
    examples.into_iter().filter_map(fault).collect()
}

/// Whether a link's file exists, and has the heading that the link names.
fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    if anchor.is_empty() {
        return target.exists();
    }
    let text = fs::read_to_string(target).unwrap_or_default();
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "") == anchor
    })
}

#[test]
fn the_commands_print_what_the_manual_shows() {
    let pages = pages().into_iter().enumerate();
    let faults: Vec<_> = pages.flat_map(|(n, page)| faults(&page, &Servers::new(n))).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_wrong_example_is_caught() {
    let page = tempfile::NamedTempFile::new().unwrap();
    let examples = "$ echo a b c\na...c\n$ echo a\nb\n$ echo a b\n...a\n$ tiebreak absent\n...\n";
    fs::write(&page, format!("```console\n{examples}```")).unwrap();
    assert_eq!(faults(page.path(), &Servers::new(0)).len(), 3);
}

#[test]
fn every_page_with_rust_is_a_doctest_and_every_link_leads_somewhere() {
    let doctests = fs::read_to_string(Path::new(ROOT).join("src/manual.rs")).unwrap();
    let mut broken = Vec::new();
    for page in pages() {
        let (text, name) = (fs::read_to_string(&page).unwrap(), page.strip_prefix(ROOT).unwrap());
        let is_listed = doctests.contains(&format!("\"../{}\"", name.display()));
        assert!(is_listed || !text.contains("```rust"), "src/manual.rs lacks {name:?}");
        let prose = text.split("```").step_by(2);
        for link in prose.flat_map(|prose| prose.split("](").skip(1)) {
            let link = link.split(')').next().unwrap();
            if !link.contains("://") && !leads_somewhere(&page, link) {
                broken.push(format!("{name:?} links to {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn a_link_to_a_missing_file_or_heading_is_caught() {
    let page = Path::new(ROOT).join("docs/reference/formats.md");
    for link in ["#cursor", "../key-format.md", "formats.md#the-scheme-in-_metatiebreak"] {
        assert!(leads_somewhere(&page, link), "{link}");
    }
    for link in ["#absent", "absent.md", "absent.md#cursor"] {
        assert!(!leads_somewhere(&page, link), "{link}");
    }
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    for page in pages().iter().filter(|page| !page.ends_with("README.md")) {
        let name = page.strip_prefix(ROOT).unwrap().display();
        assert!(readme.contains(&format!("]({name})")), "the README does not link to {name}");
    }
}
