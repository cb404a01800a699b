//! A table that is accepted has, for the `csv` crate, the same rows, each with the key of its id.

#![no_main]

use tiebreak::{Enricher, Input};

/// The rows that have text in their own three cells.
fn rows(table: &[u8]) -> Vec<Vec<String>> {
    let reader = csv::ReaderBuilder::new().flexible(true).from_reader(table);
    let rows = reader.into_records().map(|row| row.unwrap().iter().map(str::to_owned).collect());
    let has_text = |cell: &String| !cell.trim_matches([' ', '\t', '\r', '\n']).is_empty();
    rows.filter(|row: &Vec<String>| row.iter().take(3).any(has_text)).collect()
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let (table, mut output) = ([b"a,id,b\n", body].concat(), Vec::new());
    let enricher = Enricher::default();
    if enricher.stamp_inputs(Input::reader("table.csv", &table[..]), &mut output, None).is_err() {
        return;
    }
    let mut expected = rows(&table);
    for row in &mut expected {
        let key = enricher.key(&row[1]);
        row.extend(key.values().iter().map(i64::to_string));
    }
    assert_eq!(rows(&output), expected);
});
