//! The real data sets, which `datasets/build-real` makes.

use std::{
    env,
    io::{self, Write},
    path::Path,
};

/// The path of one of the files. Without it the test is skipped and says so, or fails in CI.
pub fn real(name: &str) -> Option<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("datasets/real").join(name);
    if path.exists() {
        return Some(path.display().to_string());
    }
    let message = format!("a test needs {name}; run datasets/build-real");
    assert!(env::var("CI").as_deref() != Ok("true"), "CI may not skip: {message}");
    // The test runner would swallow `eprintln!`.
    io::stderr().write_all(format!("SKIPPED: {message}\n").as_bytes()).unwrap();
    None
}
