//! The generators: their promises of distinct ids and stable bytes, and the `generate` command.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use tiebreak::{
    Builtin, Hasher,
    datasets::{Documents, GenerateError, Generator, IdShape, Ids},
    key::composite_identity,
};

fn text(generator: &impl Generator, count: u64) -> String {
    let mut bytes = Vec::new();
    generator.write(count, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn parse(document: &str) -> Value {
    serde_json::from_str(document).unwrap_or_else(|error| panic!("{error}: {document}"))
}

/// The first and the last of a set, and a stride through all of it that lands on powers of two.
fn spread(ids: &Ids) -> HashSet<u64> {
    let capacity = ids.capacity();
    let stride = (capacity / 20_000).next_power_of_two();
    let ends = (0..30_000).chain(capacity - 10_000..capacity);
    ends.chain((0..capacity / stride).map(|step| step * stride)).collect()
}

#[test]
fn ids_are_distinct_and_need_no_escaping() {
    for shape in IdShape::ALL {
        let ids = Ids::new(shape).seed(u64::MAX);
        let mut seen = HashSet::new();
        for index in spread(&ids) {
            let id = ids.record(index);
            let awkward = |c: char| c.is_control() || "\"\\,\u{fffd}".contains(c);
            assert!(!id.is_empty() && !id.contains(awkward), "{shape:?}: {id:?}");
            assert!(seen.insert(id), "{shape:?} repeats an id at {index}");
        }
    }
}

#[test]
fn the_bytes_never_change() {
    let digest = |text: String| Builtin::Sha256.display(&text);
    let ids = IdShape::ALL.map(|shape| digest(text(&Ids::new(shape).seed(1), 5000)));
    let expected = [
        "23f90f8b2c3a4b5f3b5e156339994afd",
        "0b2ce2c7d6054faf2c25f569136f12ec",
        "2fe55b6002c29242ffd03d36274c4743",
        "b3a44cd8bcd67ace733fd4a9801e0e00",
        "6a0a78b50a74a3df6e26fd87ed250467",
        "6ef1c9daca28b49f8897aa71c39f9e14",
        "4a3a6e4a51467b886508d9c7eb15b362",
        "aec87f935cf6691d7c0b2dad981d07af",
        "397daf1889aa73724ea25f33e0eb4689",
        "a086319df4375fef26cb96b67d4d0887",
    ];
    assert_eq!(ids, expected);

    let documents = Documents::new(Ids::new(IdShape::Uuid4).seed(1));
    let sizes = [60, 150, 280, 20_000].map(|bytes| digest(text(&documents.bytes(bytes), 100)));
    let expected = [
        "0bfc6ba4ecd05cfa372d8a6fbcf0c937",
        "3aaeffbbbf788bdb8d1e582df34c7866",
        "e76c1f973eca5f4e9fd097edb5a67344",
        "76275e24850b99ae8881cbd194719158",
    ];
    assert_eq!(sizes, expected);
}

#[test]
fn the_seed_changes_all_but_the_counted_shapes() {
    for shape in IdShape::ALL {
        let counted = matches!(shape, IdShape::Counter | IdShape::Prefixed | IdShape::Composite);
        let same = text(&Ids::new(shape), 100) == text(&Ids::new(shape).seed(1), 100);
        assert_eq!(same, counted, "{shape:?}");
    }
}

#[test]
fn uuids_have_their_version_and_variant() {
    for (shape, version) in [(IdShape::Uuid4, '4'), (IdShape::Uuid7, '7')] {
        for id in Ids::new(shape).records().take(1000) {
            let groups: Vec<_> = id.split('-').collect();
            assert_eq!(
                groups.iter().map(|group| group.len()).collect::<Vec<_>>(),
                [8, 4, 4, 4, 12]
            );
            assert!(u128::from_str_radix(&groups.concat(), 16).is_ok(), "{id}");
            assert!(groups[2].starts_with(version), "{id}");
            assert!(groups[3].starts_with(['8', '9', 'a', 'b']), "{id}");
        }
    }
}

#[test]
fn time_ordered_ids_start_with_the_time() {
    // 2024-01-01T00:00:00Z is second 0x65920080 and millisecond 0x018cc251f400.
    assert!(Ids::new(IdShape::Uuid7).record(25).starts_with("018cc251-f402-"));
    let object_id = Ids::new(IdShape::ObjectId).record(2500);
    assert_eq!((&object_id[..8], object_id.len()), ("65920082", 24));
}

#[test]
fn composite_ids_are_the_identity_of_two_fields() {
    let id = Ids::new(IdShape::Composite).record(41_999);
    assert_eq!(id, composite_identity(&["1000", "42"]));
}

#[test]
fn crafted_ids_share_one_java_hash() {
    let ids = Ids::new(IdShape::JavaCollisions).seed(3);
    assert!(ids.capacity() >= 10_000_000);
    let hash = Builtin::Java.hash(&ids.record(0));
    for index in spread(&ids) {
        let id = ids.record(index);
        assert!(id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()), "{id}");
        assert_eq!(Builtin::Java.hash(&id), hash, "{id}");
    }
}

#[test]
fn a_count_past_the_capacity_is_refused_before_anything_is_written() {
    let ids = Ids::new(IdShape::JavaCollisions);
    let mut written = Vec::new();
    let result = Documents::new(ids).write(ids.capacity() + 1, &mut written);
    assert!(matches!(result, Err(GenerateError::TooMany { capacity: 14_348_907, .. })));
    assert!(written.is_empty());
}

#[test]
fn documents_are_json_with_the_id_first_or_last() {
    for (shape, bytes) in IdShape::ALL.into_iter().flat_map(|s| [0, 150, 280, 2000].map(|b| (s, b)))
    {
        let ids = Ids::new(shape);
        let documents = Documents::new(ids).bytes(bytes);
        for index in 0..50 {
            let id = ids.record(index);
            let id = if shape == IdShape::Counter { parse(&id) } else { id.into() };
            let (first, last) = (documents.record(index), documents.id_last(true).record(index));
            assert!(first.starts_with(&format!("{{\"id\":{id},")), "{first}");
            assert!(last.ends_with(&format!(",\"id\":{id}}}")), "{last}");
            assert_eq!(parse(&first), parse(&last));
        }
    }
}

#[test]
fn documents_are_about_the_size_asked_for() {
    for bytes in [60, 150, 280, 1000, 20_000] {
        let documents = Documents::new(Ids::new(IdShape::Prefixed)).bytes(bytes);
        let mean = text(&documents, 200).len() / 200;
        assert!(mean.abs_diff(bytes) <= 6, "{mean} bytes instead of {bytes}");
    }
}

#[test]
fn timestamps_follow_the_calendar() {
    let documents = Documents::new(Ids::new(IdShape::Counter));
    for (day, date) in [(31, "02-01"), (59, "02-29"), (60, "03-01"), (365, "12-31"), (366, "01-01")]
    {
        let created_at = &parse(&documents.record(day * 24 * 60 * 40))["created_at"];
        assert!(
            created_at.as_str().unwrap().starts_with(&format!("2024-{date}T00:0")),
            "{created_at}"
        );
    }
}

const SAMPLE: &str = include_str!("../../datasets/orders.ndjson");

#[test]
fn the_sample_is_the_generators_output() {
    assert!(SAMPLE == text(&Documents::new(Ids::new(IdShape::Prefixed)), 1000));
}

#[test]
fn the_sample_is_full_of_ties() {
    for (field, values) in [("created_at", 26), ("status", 4)] {
        let mut groups = HashMap::<_, u32>::new();
        for line in SAMPLE.lines() {
            *groups.entry(parse(line)[field].to_string()).or_default() += 1;
        }
        assert_eq!(groups.len(), values, "{field}");
        assert!(groups.values().all(|&size| size > 10), "{groups:?}");
    }
}

mod command {
    use std::{
        io::Read,
        process::{Command, Output, Stdio},
    };

    use super::*;

    fn generate(arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tiebreak"));
        command.arg("generate").args(arguments.split_whitespace());
        command
    }

    fn printed(arguments: &str) -> String {
        let Output { status, stdout, stderr } = generate(arguments).output().unwrap();
        assert!(status.success() && stderr.is_empty(), "{}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    #[test]
    fn prints_what_the_library_makes() {
        for shape in IdShape::ALL {
            let ids = printed(&format!("{} --count 20 --seed 9", shape.as_str()));
            assert_eq!(ids, text(&Ids::new(shape).seed(9), 20));
        }
        let documents = Documents::new(Ids::new(IdShape::Email).seed(9)).bytes(2000).id_last(true);
        let flags = "--count 20 --seed 9 --bytes 2kB --id-shape email --id-last";
        assert_eq!(printed(&format!("documents {flags}")), text(&documents, 20));
        assert_eq!(printed("documents --count 0"), "");
    }

    #[test]
    fn the_manual_is_true() {
        let manual = include_str!("../../docs/reference/datasets.md");
        for shape in IdShape::ALL {
            let row = format!("| `{}` | `{}` |", shape.as_str(), Ids::new(shape).record(0));
            assert!(manual.contains(&row), "{row}");
        }
    }

    #[test]
    fn mistakes_are_explained() {
        for (arguments, advice) in [
            ("uuid --count 1", "uuid4"),
            ("url --count 1 --id-last", "generate documents --id-shape url"),
            ("java-collisions --count 20000000", "14348907 distinct ids"),
            ("documents --count 1 --bytes 1TB", "the most is 100"),
        ] {
            let output = generate(arguments).output().unwrap();
            let message = String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.code(), Some(2), "{arguments}");
            assert!(message.contains(advice) && output.stdout.is_empty(), "{message}");
        }
    }

    #[test]
    fn a_closed_pipe_ends_quietly() {
        let mut command = generate("uuid4 --count 1000000000000");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}
