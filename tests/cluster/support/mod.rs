//! What the tests share. None of it uses the library, so it can judge the library.

mod proxy;
mod site;

use std::{
    env,
    io::{self, Write},
    net::TcpListener,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

pub use proxy::{Answer, Call, Proxy};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
pub use site::{Site, each_server, http};

/// A variable that `scripts/with-servers` sets. Without it the test is skipped, and says so.
pub fn provided(variable: &str) -> Option<String> {
    let value = env::var(variable).ok().filter(|value| !value.trim().is_empty());
    if value.is_none() {
        let test = thread::current().name().unwrap_or("a test").to_owned();
        let message = format!("{test} needs {variable}; run scripts/with-servers cargo test");
        assert!(env::var("CI").as_deref() != Ok("true"), "CI may not skip: {message}");
        // The test runner would swallow `eprintln!`.
        io::stderr().write_all(format!("SKIPPED: {message}\n").as_bytes()).unwrap();
    }
    value
}

/// The default key of an identity.
pub fn key(identity: &str) -> Value {
    let hex: String = Sha256::digest(identity).iter().map(|byte| format!("{byte:02x}")).collect();
    json!([&hex[..13], &hex[13..26]].map(|digits| i64::from_str_radix(digits, 16).unwrap()))
}

/// The key that a document has.
pub fn key_in(source: &Value) -> Value {
    json!([source["tiebreak"], source["tiebreak2"]])
}

/// A JSON object with the key of `identity` after its last member.
pub fn stamped(document: &str, identity: &str) -> String {
    let (key, open) = (key(identity), document.strip_suffix('}').unwrap());
    format!(r#"{open},"tiebreak":{},"tiebreak2":{}}}"#, key[0], key[1])
}

/// Lines of `{"id":"0","n":0}` and onwards.
pub fn numbered(count: usize) -> String {
    (0..count).map(|n| format!("{{\"id\":\"{n}\",\"n\":{n}}}\n")).collect()
}

/// The command, with nothing of this process's environment: no credentials, and no proxy.
pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tiebreak"));
    command.args(arguments).env_clear().env("TMPDIR", env!("CARGO_TARGET_TMPDIR"));
    // No test may read the AWS files of the person who runs it, or ask a real metadata service.
    command.env("HOME", env!("CARGO_TARGET_TMPDIR")).env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

pub fn tiebreak(arguments: &[&str]) -> Run {
    Run::of(command(arguments), "")
}

/// Runs `load` on `input`.
pub fn load(url: &str, input: &str, flags: &[&str]) -> Run {
    Run::of(command(&[&["load", "--to", url], flags].concat()), input)
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: Command, input: &str) -> Self {
        let output = assert_cmd::Command::from_std(command).write_stdin(input).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code(), stdout, stderr }
    }

    /// Asserts the exit code, and that stderr has this in it.
    #[track_caller]
    pub fn ends(self, code: i32, saying: &str) -> Self {
        assert!(
            self.code == Some(code) && self.stderr.contains(saying),
            "wanted {code}, {saying:?}: {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.ends(0, "")
    }
}

/// A process that does not outlive its test.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    pub fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Waits for something that is bound to happen. The limit only keeps a failure from hanging.
#[track_caller]
pub fn eventually<T>(mut happened: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = happened() {
            return result;
        }
        assert!(start.elapsed() < Duration::from_secs(600), "it never happened");
        thread::sleep(Duration::from_millis(50));
    }
}

/// A loopback port that was free a moment ago.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}
