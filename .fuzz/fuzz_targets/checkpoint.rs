//! Whatever has happened to its checkpoint, a resumed export writes every document once, or else
//! fails and succeeds when it is run again.

#![no_main]

use std::{
    fs,
    path::Path,
    sync::{LazyLock, OnceLock},
};

use serde_json::{Map, Value};
use tiebreak::{
    Input,
    export::{Destination, Event, Export},
    paging::{FileSource, FileView},
};

const DOCUMENTS: &str = r#"{"id":1,"n":5} {"id":2,"n":4} {"id":3,"n":3} {"id":4,"n":2} {"id":5}"#;

/// A real export: its two files as they were after the first batch, and its whole output.
struct Recorded {
    source: FileSource,
    checkpoint: Map<String, Value>,
    partial: Vec<u8>,
    output: Vec<u8>,
}

static RECORDED: LazyLock<Recorded> = LazyLock::new(|| {
    let view = FileView::new("orders", "n".parse().unwrap());
    let source = view.open(Input::reader("orders", DOCUMENTS.as_bytes())).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("output");
    let read = |extension| fs::read(path.with_added_extension(extension)).unwrap();
    let first = OnceLock::new();
    let export = Export::default().batch_size(2).on_event(|event| {
        if let Event::Written(_) = event {
            first.get_or_init(|| (read("checkpoint"), read("partial")));
        }
    });
    export.walk(&source, Destination::Resumable(&path)).unwrap();
    let (checkpoint, partial) = first.get().cloned().unwrap();
    let checkpoint = serde_json::from_slice(&checkpoint).unwrap();
    Recorded { source, checkpoint, partial, output: fs::read(&path).unwrap() }
});

/// Each line of `edits` chooses a member by its first byte, and the rest is that member's new text.
fn edited_checkpoint(edits: &[u8]) -> String {
    let members = RECORDED.checkpoint.iter();
    let mut members: Vec<_> = members.map(|(name, value)| (name, value.to_string())).collect();
    for line in edits.split(|&byte| byte == b'\n') {
        if let [choice, text @ ..] = line {
            let chosen = usize::from(*choice) % members.len();
            members[chosen].1 = String::from_utf8_lossy(text).into_owned();
        }
    }
    let members: Vec<_> = members.iter().map(|(name, text)| format!("\"{name}\":{text}")).collect();
    format!("{{{}}}", members.join(","))
}

fn resume(path: &Path) -> Option<u64> {
    let export = Export::default().batch_size(2);
    Some(export.walk(&RECORDED.source, Destination::Resumable(path)).ok()?.documents)
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let checkpoint = match data {
        [0, whole @ ..] => whole.to_vec(),
        edits => edited_checkpoint(edits).into_bytes(),
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("output");
    fs::write(path.with_added_extension("checkpoint"), checkpoint).unwrap();
    fs::write(path.with_added_extension("partial"), &RECORDED.partial).unwrap();

    assert_eq!(resume(&path).or_else(|| resume(&path)), Some(5));
    assert_eq!(fs::read(&path).unwrap(), RECORDED.output);
});
