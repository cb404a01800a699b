//! Hashes and keys against answers that other implementations computed.

use serde_json::{Value, json};
use tiebreak::{
    Builtin, Enricher, Hasher, Key, Layout, Scheme, SchemeError, input::RecordError, key::IdError,
};

use crate::support::{Folder, key, stamp};

fn vectors(text: &str) -> impl Iterator<Item = Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap())
}

fn hash_vectors() -> Vec<Value> {
    vectors(include_str!("../data/hash-vectors.ndjson")).collect()
}

#[test]
fn every_portable_hasher_gives_the_reference_values() {
    let vectors = hash_vectors();
    assert_eq!(vectors.len(), 151);
    for vector in &vectors {
        let id = vector["id"].as_str().unwrap();
        for hasher in Builtin::ALL.into_iter().filter(Hasher::is_portable) {
            let expected = match &vector[hasher.name()] {
                Value::String(hex) => hex[..hasher.bits() as usize / 4].to_owned(),
                number => number.to_string(),
            };
            assert_eq!(hasher.display(id), expected, "{} of {id:?}", hasher.name());
        }
        let expected = json!([vector["tiebreak"], vector["tiebreak2"]]);
        assert_eq!(json!(Scheme::default().key(id).values()), expected);
    }
}

#[test]
fn the_fast_paths_agree_with_the_crates_at_every_length() {
    let text: String = "aé東😀-0".chars().cycle().take(200).collect();
    let ascii = "0123456789".repeat(20);
    let prefixes = (1..200).flat_map(|end| [text.get(..end), ascii.get(..end)]).flatten();
    for id in prefixes {
        assert_eq!(Scheme::default().key(id).values(), key(id));
        let murmur = murmur3::murmur3_32(&mut id.as_bytes(), 0).unwrap();
        assert_eq!(Builtin::Murmur3_32.hash(id) as u32, murmur);
        let step = |hash: u32, unit| hash.wrapping_mul(31).wrapping_add(u32::from(unit));
        assert_eq!(Builtin::Java.hash(id) as u32, id.encode_utf16().fold(0, step));
    }
}

#[test]
fn a_batch_gives_the_hashes_of_its_ids() {
    let text: String = "aé東-0😀".chars().cycle().take(120).collect();
    let ids: Vec<&str> = (0..text.len()).filter_map(|end| text.get(..end)).collect();
    for hasher in Builtin::ALL {
        for ids in [&ids[..0], &ids[..1], &ids[..33], &ids[..]] {
            let mut hashes = vec![u128::MAX; ids.len()];
            hasher.hash_batch(ids, &mut hashes);
            assert!(hashes.into_iter().eq(ids.iter().map(|id| hasher.hash(id))), "{hasher}");
        }
    }
    for ids in [&ids[..64], &ids[..]] {
        let keys = Scheme::default().keys(ids);
        assert!(keys.iter().map(|key| key.values().to_vec()).eq(ids.iter().map(|id| key(id))));
    }
}

/// The values are from `fxhash::hash64`, version 0.2.1.
#[test]
#[cfg(target_endian = "little")]
fn fx_is_the_hash_of_the_fxhash_crate() {
    let hashes = ["order-1", "Zürich 12345678901", "abcd"].map(|id| Builtin::Fx.display(id));
    assert_eq!(hashes, ["e8c8de29bd548533", "f9275480babff2e1", "65fab557a3117e21"]);
}

#[test]
fn a_key_is_written_and_read_as_its_values() {
    let scheme = Scheme::builder().hasher(Builtin::Java).layout(Layout::Single).build().unwrap();
    let single = scheme.key("order-1");
    assert_eq!((single.to_string(), json!(single)), ("-1207111310".into(), json!([-1207111310])));
    assert_eq!(serde_json::from_str::<Key>("[-1207111310]").unwrap(), single);
    for wrong in ["[]", "[1,2,3]", "[-1,2]", "[4503599627370496]", "[1,4503599627370496]", "7"] {
        assert!(serde_json::from_str::<Key>(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn the_hash_command_prints_the_reference_values() {
    let mut vectors = hash_vectors();
    vectors.retain(|vector| !vector["id"].as_str().unwrap().contains('\0'));
    let ids = vectors.iter().map(|vector| vector["id"].as_str().unwrap());
    let arguments: Vec<&str> = ["hash", "--json", "--"].into_iter().chain(ids).collect();
    let run = Folder::new().run(&arguments).succeeds();
    assert_eq!(run.text().lines().count(), vectors.len());
    for (mut printed, mut vector) in self::vectors(run.text()).zip(vectors) {
        assert!(printed.as_object_mut().unwrap().remove("fx").is_some());
        vector["sha256"] = vector["sha256"].as_str().unwrap()[..32].into();
        assert_eq!(printed, vector);
    }
}

fn error_name(error: &RecordError) -> &'static str {
    match error {
        RecordError::MissingId { .. } => "missing",
        RecordError::PresentTwice(_) => "present-twice",
        RecordError::InvalidUtf8 => "invalid-utf8",
        RecordError::BadId { cause, .. } => match cause {
            IdError::Null => "null",
            IdError::Empty => "empty",
            IdError::Boolean => "boolean",
            IdError::Array => "array",
            IdError::Object => "object",
            IdError::NotAnInteger => "not-an-integer",
            IdError::LoneSurrogate => "lone-surrogate",
            other => panic!("{other}"),
        },
        other => panic!("{other}"),
    }
}

#[test]
fn the_library_and_the_command_keep_key_format_1() {
    for vector in vectors(include_str!("../../docs/key-vectors.ndjson")) {
        let text = |name: &str| vector[name].as_str().unwrap();
        let ids = vector["ids"].as_array().unwrap().iter().map(|id| id.as_str().unwrap());
        let document = vector["document"].as_str().map_or_else(
            || {
                let hex = text("document_hex");
                let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
                (0..hex.len()).step_by(2).map(byte).collect()
            },
            Vec::from,
        );
        let scheme = Scheme::builder()
            .ids(ids.clone())
            .hasher(text("hash").parse::<Builtin>().unwrap())
            .layout(text("key").parse().unwrap())
            .field(text("field"));
        let enricher = Enricher::new(scheme.build().unwrap());
        let mut flags =
            vec!["--hash", text("hash"), "--key", text("key"), "--field", text("field")];
        flags.extend(ids.flat_map(|id| ["--id", id]));
        let run = stamp("in.ndjson", &document, &flags);

        match enricher.stamp_json(&document) {
            Ok(stamped) => {
                assert_eq!(str::from_utf8(&stamped).ok(), vector["stamped"].as_str(), "{vector}");
                assert_eq!(json!(enricher.key(text("identity")).values()), vector["values"]);
                assert_eq!(run.succeeds().stdout, stamped);
            }
            Err(error) => {
                assert_eq!(error_name(&error), vector["error"], "{vector}");
                run.ends(2, &["in.ndjson, line 1", &error.to_string()]);
            }
        }
    }
}

#[test]
fn schemes_that_would_break_the_promise_are_refused() {
    let error = |builder: tiebreak::key::SchemeBuilder| builder.build().unwrap_err();
    let single = || Scheme::builder().layout(Layout::Single);
    assert_eq!(error(single().hasher(Builtin::Fx)), SchemeError::NotPortable("fx".into()));
    assert_eq!(
        error(Scheme::builder().hasher(Builtin::Xxh64)),
        SchemeError::TooNarrow { hasher: "xxh64".into(), bits: 64 }
    );
    assert_eq!(error(single().field("id")), SchemeError::KeyOverwritesId("id".into()));
    assert_eq!(
        error(Scheme::builder().id("k2").field("k")),
        SchemeError::KeyOverwritesId("k2".into())
    );
    assert_eq!(error(single().field("a.b")), SchemeError::KeyFieldName("a.b".into()));
}
