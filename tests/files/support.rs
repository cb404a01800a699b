//! What the tests share. None of it uses the library, so it can judge the library.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Output},
};

use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_tiebreak");

/// A scratch folder in which the command runs.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, content);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command.current_dir(&self.0).args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.pipe("", arguments)
    }

    pub fn pipe(&self, input: impl AsRef<[u8]>, arguments: &[&str]) -> Run {
        let mut command = assert_cmd::Command::from_std(self.command(arguments));
        command.write_stdin(input.as_ref()).output().unwrap().into()
    }

    /// Runs a script in which `$0` is the command.
    pub fn shell(&self, script: &str) -> Run {
        let mut shell = Command::new("bash");
        shell.current_dir(&self.0).args(["-c", script, PROGRAM]).output().unwrap().into()
    }
}

/// Stamps one file to stdout.
pub fn stamp(name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> Run {
    Folder::with(name, content).run(&[&["stamp", name], flags].concat())
}

pub struct Run {
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        Self { code: status.code(), stdout, stderr: String::from_utf8(stderr).unwrap() }
    }
}

impl Run {
    /// Asserts the exit code, and that stderr has each of these in it.
    #[track_caller]
    pub fn ends(self, code: i32, saying: &[&str]) -> Self {
        assert!(
            self.code == Some(code) && saying.iter().all(|words| self.stderr.contains(words)),
            "wanted exit {code} and {saying:?}, got {:?} and:\n{}",
            self.code,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.ends(0, &[])
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.stdout).unwrap()
    }
}

/// The default key of an identity.
pub fn key(identity: &str) -> [i64; 2] {
    let hex: String = Sha256::digest(identity).iter().map(|byte| format!("{byte:02x}")).collect();
    [&hex[..13], &hex[13..26]].map(|digits| i64::from_str_radix(digits, 16).unwrap())
}

/// A template marks each place where stamping adds something: `«id»` for the members of a JSON key,
/// `«,id»` for the cells of a table with that delimiter, and `«=text»` for fixed text.
pub struct Template<'a>(pub &'a str);

impl Template<'_> {
    pub fn input(&self) -> String {
        self.fill(|_| String::new())
    }

    pub fn output(&self) -> String {
        self.fill(|mark| match mark.split_at_checked(1) {
            Some(("=", text)) => text.to_owned(),
            Some((delimiter @ ("," | ";" | "\t" | "|"), id)) => {
                key(id).map(|value| format!("{delimiter}{value}")).concat()
            }
            _ => format!(r#","tiebreak":{},"tiebreak2":{}"#, key(mark)[0], key(mark)[1]),
        })
    }

    /// Asserts that stamping adds just what is marked, and that stamping again adds nothing.
    #[track_caller]
    pub fn holds(&self, name: &str, flags: &[&str]) -> Run {
        let output = self.output();
        assert_eq!(stamp(name, &output, flags).succeeds().text(), output, "stamped twice");
        let run = stamp(name, self.input(), flags).succeeds();
        assert_eq!(run.text(), output);
        run
    }

    fn fill(&self, added: impl Fn(&str) -> String) -> String {
        let piece = |piece: &str| match piece.split_once('«') {
            Some((text, mark)) => text.to_owned() + &added(mark),
            None => piece.to_owned(),
        };
        self.0.split('»').map(piece).collect()
    }
}

/// The template of `count` lines of NDJSON, with the ids `0` and onwards.
pub fn numbered(count: usize) -> String {
    (0..count).map(|n| format!("{{\"id\":\"{n}\",\"n\":{n}«{n}»}}\n")).collect()
}

pub fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(text: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(text.as_ref(), 1).unwrap()
}

/// The row of a hasher in the JSON of a report.
pub fn row<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["hashers"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap()
}
