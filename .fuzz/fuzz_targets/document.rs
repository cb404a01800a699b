//! One document: the scanner, the id and the splice against `serde_json`.

#![no_main]

use serde_json::{Value, value::RawValue};
use tiebreak::{Enricher, input::RecordError};

libfuzzer_sys::fuzz_target!(|document: &[u8]| {
    let enricher = Enricher::for_id("a.b").unwrap().restamp(true);
    let is_json =
        str::from_utf8(document).is_ok_and(|text| serde_json::from_str::<&RawValue>(text).is_ok());
    let stamped = match enricher.stamp_json(document) {
        Ok(stamped) => stamped,
        Err(RecordError::Syntax { .. } | RecordError::InvalidUtf8) => return assert!(!is_json),
        Err(_) => return,
    };
    assert!(is_json);
    assert_eq!(enricher.stamp_json(&stamped).unwrap(), stamped);

    // A `Value` cannot hold all that JSON allows, such as 1e400.
    let Ok(mut expected) = serde_json::from_slice::<Value>(document) else { return };
    let key = enricher.key_of_json(document).unwrap();
    if let Some(id) = expected["a.b"].as_str().or(expected["a"]["b"].as_str()) {
        assert_eq!(key, enricher.key(id));
    }
    expected["tiebreak"] = key.first().into();
    expected["tiebreak2"] = key.second().into();
    assert_eq!(serde_json::from_slice::<Value>(&stamped).unwrap(), expected);
});
