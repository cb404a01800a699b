//! The collision report on a column of ids.

use pyo3::prelude::*;
use tiebreak::{Analyser, Builtin};

use crate::{errors, ids::Column, threads::in_pool};

/// The report as JSON text.
#[pyfunction]
pub fn report(
    ids: &Bound<'_, PyAny>,
    hashers: Vec<String>,
    examples: usize,
    project: Option<u64>,
) -> PyResult<String> {
    let mut analyser = Analyser::default().examples(examples).project(project);
    for name in hashers {
        analyser = match name.parse() {
            Ok(layout) => analyser.layout(layout),
            Err(_) => analyser.hasher(name.parse::<Builtin>().map_err(errors::bad_option)?),
        };
    }
    let (mut column, mut blocks) = (Column::new(ids)?, Vec::new());
    while let Some(round) = column.next_round()? {
        blocks.extend(round);
    }
    in_pool(ids.py(), || {
        let mut failure = None;
        let identities = blocks.into_iter().map_while(|block| {
            let owned = block.with_identities(|ids| ids.iter().map(|&id| id.to_owned()).collect());
            owned.map_err(|error| failure = Some(error)).ok()
        });
        let report = analyser.analyse_ids(identities.flat_map(Vec::<String>::into_iter));
        match failure {
            Some(error) => Err(error),
            None => serde_json::to_string(&report.map_err(errors::other)?).map_err(errors::other),
        }
    })?
}
