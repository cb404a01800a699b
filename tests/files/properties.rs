//! The scanner and the splice against `serde_json`, and tables against the `csv` crate.

use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::Value;
use tiebreak::{Enricher, Format, Input, Inputs, input::RecordError};

use crate::support::key;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn string() -> impl Strategy<Value = String> {
    r#""([a-z{}\[\],: é東😀]|\\["\\/bfnrt]|\\u00[0-9a-fA-F]{2}|\\ud83d\\ude00|x{17}){0,6}""#
}

fn spaced(token: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    const SPACE: &str = "|||[ \t\r\n]{1,3}";
    (SPACE, token, SPACE).prop_map(|(before, token, after)| before + &token + &after)
}

fn member(
    name: impl Strategy<Value = String>,
    value: impl Strategy<Value = String>,
) -> impl Strategy<Value = String> {
    (spaced(name), spaced(value)).prop_map(|(name, value)| format!("{name}:{value}"))
}

/// JSON text, in which nested objects use the names that matter at the top.
fn value() -> impl Strategy<Value = String> {
    let scalar = r"true|false|null|-?(0|[1-9][0-9]{0,22})(\.[0-9]{1,3})?([eE][+-]?[0-9]{1,2})?";
    prop_oneof![string(), scalar].prop_recursive(4, 24, 4, |inner| {
        let name = prop_oneof![string(), r#""(id|tiebreak|tiebreak2)""#];
        prop_oneof![
            vec(spaced(inner.clone()), 0..4).prop_map(|items| format!("[{}]", items.join(","))),
            vec(member(name, inner), 0..4).prop_map(|members| format!("{{{}}}", members.join(","))),
        ]
    })
}

/// A document, and its identity.
fn document() -> impl Strategy<Value = (String, String)> {
    let name = string().prop_map(|name| name.replacen('"', "\"k", 1));
    let id = prop_oneof![string(), "-?[1-9][0-9]{0,30}"].prop_filter("empty", |id| id != "\"\"");
    (vec(member(name, value()), 0..5), id, any::<usize>()).prop_map(|(mut members, id, place)| {
        members.insert(place % (members.len() + 1), format!("\"id\": {id}"));
        (format!("{{{}}}", members.join(",")), serde_json::from_str(&id).unwrap_or(id))
    })
}

fn stamp_as(format: Format, input: &[u8]) -> Vec<u8> {
    let (inputs, mut output) = (Inputs::from(Input::reader("input", input)), Vec::new());
    Enricher::default().stamp_inputs(inputs.format(format), &mut output, None).unwrap();
    output
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn the_output_is_the_input_plus_the_key((document, identity) in document()) {
        let stamped = Enricher::default().stamp_json(document.as_bytes()).unwrap();
        let mut expected: Value = serde_json::from_str(&document).unwrap();
        [expected["tiebreak"], expected["tiebreak2"]] = key(&identity).map(Value::from);
        prop_assert_eq!(serde_json::from_slice::<Value>(&stamped).unwrap(), expected);

        let [first, second] = key(&identity);
        let added = format!(r#","tiebreak":{first},"tiebreak2":{second}"#);
        prop_assert_eq!(str::from_utf8(&stamped).unwrap().replacen(&added, "", 1), document);
        prop_assert_eq!(Enricher::default().stamp_json(&stamped).unwrap(), stamped);
    }

    #[test]
    fn damaged_json_is_refused_exactly_when_serde_json_refuses_it(
        (document, _) in document(),
        place in any::<usize>(),
        removed in 0..2_usize,
        inserted in vec(prop::sample::select(b"{}[]\",:\\ue0-+.\n\0\xc3\xff".as_slice()), 0..2),
    ) {
        let (at, mut damaged) = (place % document.len(), document.into_bytes());
        damaged.splice(at..at + removed, inserted);
        let is_valid = str::from_utf8(&damaged)
            .is_ok_and(|text| serde_json::from_str::<&serde_json::value::RawValue>(text).is_ok());
        let result = Enricher::default().stamp_json(&damaged);
        let is_refused = matches!(result, Err(RecordError::Syntax { .. } | RecordError::InvalidUtf8));
        prop_assert_eq!(is_refused, !is_valid, "{:?}", result);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_stream_stamps_each_document_as_a_single_call_does(documents in vec(document(), 2..6)) {
        let stamp = |text: &str| Enricher::default().stamp_json(text.as_bytes()).unwrap();
        for (format, start, separator, end, line_break) in [
            (Format::Json, "[", ",", "]", "\n"),
            (Format::Json, "", " ", "", "\n"),
            (Format::Ndjson, "", "\n", "", " "),
        ] {
            let texts = documents.iter().map(|(text, _)| text.replace('\n', line_break));
            let stamped = texts.clone().map(|text| String::from_utf8(stamp(&text)).unwrap());
            let join = |texts: Vec<String>| [start, &texts.join(separator), end].concat();
            let output = stamp_as(format, join(texts.collect()).as_bytes());
            prop_assert_eq!(String::from_utf8(output).unwrap(), join(stamped.collect()));
        }
    }

    #[test]
    fn the_csv_crate_reads_the_same_cells_and_two_more(
        rows in vec(("[a,;\"\r\n é]{0,9}", "[a,;\"\r\n é]{0,40}x", "[a,\"\r\n]{0,3}"), 1..20),
        delimiter in prop::sample::select(b",;\t".as_slice()),
        quotes_all in any::<bool>(),
    ) {
        let style = if quotes_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
        let mut writer =
            csv::WriterBuilder::new().delimiter(delimiter).quote_style(style).from_writer(Vec::new());
        writer.write_record(["a", "id", "b"]).unwrap();
        rows.iter().for_each(|row| writer.serialize(row).unwrap());
        let output = stamp_as(Format::Csv, &writer.into_inner().unwrap());

        let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(&output[..]);
        let read: Vec<(String, String, String, i64, i64)> =
            reader.deserialize().map(Result::unwrap).collect();
        let with_key = |(a, id, b): (_, String, _)| {
            let [first, second] = key(&id);
            (a, id, b, first, second)
        };
        prop_assert_eq!(read, rows.into_iter().map(with_key).collect::<Vec<_>>());
    }
}
