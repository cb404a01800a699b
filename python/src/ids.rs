//! Reading ids: one Python value, an iterable of them, or an Arrow array or stream.
//!
//! A [`Column`] is read in rounds. Each round is a list of [`Block`]s, which threads can turn into
//! identities without the GIL.

use std::borrow::Cow;

use arrow_array::{Array, ArrayReader, ArrayRef, cast::AsArray};
use arrow_schema::DataType;
use pyo3::{
    exceptions::PyTypeError,
    prelude::*,
    types::{PyByteArray, PyBytes, PyIterator, PyMapping, PyString, PyTuple},
};
use pyo3_arrow::input::AnyArray;
use tiebreak::key::{IdError, composite_identity, identity_of_json};

use crate::{errors, json::Json};

/// Few enough for a block's ids and keys to stay in a core's cache.
const BLOCK_ROWS: usize = 2048;
const BLOCKS_IN_A_ROUND: usize = 64;

/// The identity of a string, an integer, or a tuple of those.
pub fn identity<'a>(id: &'a Bound<'_, PyAny>, row: Option<usize>) -> PyResult<Cow<'a, str>> {
    if let Ok(text) = id.cast::<PyString>()
        && let Ok(text) = text.to_str()
        && !text.is_empty()
    {
        return Ok(text.into());
    }
    match id.cast::<PyTuple>() {
        Ok(parts) if parts.is_empty() => Err(errors::bad_id(IdError::Empty, row)),
        Ok(parts) => {
            let parts = parts.iter().map(|part| identity_of_part(&part, row));
            Ok(composite_identity(&parts.collect::<PyResult<Vec<_>>>()?).into())
        }
        Err(_) => identity_of_part(id, row).map(Cow::Owned),
    }
}

fn identity_of_part(id: &Bound<'_, PyAny>, row: Option<usize>) -> PyResult<String> {
    let mut json = Json::new();
    json.push(id)?;
    match (identity_of_json(&String::from_utf8_lossy(&json.text)), json.unknown_type) {
        (Ok(identity), _) => Ok(identity.into_owned()),
        (Err(_), Some(name)) => Err(errors::bad_id(format_args!("is of the type {name}"), row)),
        (Err(cause), None) => Err(errors::bad_id(cause, row)),
    }
}

pub struct Column<'py> {
    py: Python<'py>,
    source: Source<'py>,
    /// The rows read so far.
    rows: usize,
}

enum Source<'py> {
    Values(Bound<'py, PyIterator>),
    Arrow(Box<dyn ArrayReader + Send>),
}

impl<'py> Column<'py> {
    pub fn new(ids: &Bound<'py, PyAny>) -> PyResult<Self> {
        // These can be iterated, but whoever passes one does not mean its letters or names as ids.
        let is_one_value = ids.is_instance_of::<PyString>()
            || ids.is_instance_of::<PyBytes>()
            || ids.is_instance_of::<PyByteArray>()
            || ids.cast::<PyMapping>().is_ok();
        let source = if ids.hasattr("__arrow_c_array__")? || ids.hasattr("__arrow_c_stream__")? {
            Source::Arrow(ids.extract::<AnyArray>()?.into_reader()?)
        } else if is_one_value {
            return Err(PyTypeError::new_err(format!(
                "expected a list or an Arrow array of ids, and got one {}",
                ids.get_type().name()?
            )));
        } else {
            Source::Values(ids.try_iter()?)
        };
        Ok(Self { py: ids.py(), source, rows: 0 })
    }

    /// None after the last.
    pub fn next_round(&mut self) -> PyResult<Option<Vec<Block>>> {
        self.py.check_signals()?;
        let mut blocks = Vec::new();
        while blocks.len() < BLOCKS_IN_A_ROUND {
            match &mut self.source {
                Source::Values(values) => {
                    let block = Block::of_values(values, self.rows)?;
                    if block.len() == 0 {
                        break;
                    }
                    self.rows += block.len();
                    blocks.push(block);
                }
                Source::Arrow(reader) => {
                    let Some(array) = self.py.detach(|| reader.next()) else { break };
                    let array = array.map_err(errors::other)?;
                    for start in (0..array.len()).step_by(BLOCK_ROWS) {
                        let slice = array.slice(start, BLOCK_ROWS.min(array.len() - start));
                        blocks.push(Block { first_row: self.rows + start, ids: Ids::Arrow(slice) });
                    }
                    self.rows += array.len();
                }
            }
        }
        Ok((!blocks.is_empty()).then_some(blocks))
    }
}

/// Consecutive rows of a column.
pub struct Block {
    first_row: usize,
    ids: Ids,
}

enum Ids {
    /// Identities back to back, and where each ends.
    Checked {
        text: String,
        ends: Vec<usize>,
    },
    Arrow(ArrayRef),
}

impl Block {
    fn of_values(values: &mut Bound<'_, PyIterator>, first_row: usize) -> PyResult<Self> {
        let (mut text, mut ends) = (String::new(), Vec::with_capacity(BLOCK_ROWS));
        for value in values.take(BLOCK_ROWS) {
            text.push_str(&identity(&value?, Some(first_row + ends.len()))?);
            ends.push(text.len());
        }
        Ok(Self { first_row, ids: Ids::Checked { text, ends } })
    }

    pub fn len(&self) -> usize {
        match &self.ids {
            Ids::Checked { ends, .. } => ends.len(),
            Ids::Arrow(array) => array.len(),
        }
    }

    /// Gives the identity of each row to `work`. The columns of a table make a composite id.
    pub fn with_identities<T>(&self, work: impl FnOnce(&[&str]) -> T) -> PyResult<T> {
        let array = match &self.ids {
            Ids::Checked { text, ends } => {
                let starts = [0].iter().chain(ends);
                let ids: Vec<_> =
                    starts.zip(ends).map(|(&start, &end)| &text[start..end]).collect();
                return Ok(work(&ids));
            }
            Ids::Arrow(array) => array,
        };
        let columns = match array.as_struct_opt() {
            Some(table) if table.num_columns() > 0 => table.columns(),
            _ => std::slice::from_ref(array),
        };
        let columns = columns.iter().map(|column| self.as_text(column));
        let columns = columns.collect::<PyResult<Vec<_>>>()?;
        let parts: Vec<_> = columns.iter().map(strings).collect();
        let nulls: Vec<_> =
            columns.iter().chain([array]).filter_map(|column| column.logical_nulls()).collect();
        for row in 0..array.len() {
            if nulls.iter().any(|nulls| nulls.is_null(row)) {
                return Err(errors::bad_id(IdError::Null, Some(self.first_row + row)));
            }
            if parts.iter().any(|part| part[row].is_empty()) {
                return Err(errors::bad_id(IdError::Empty, Some(self.first_row + row)));
            }
        }
        if let [only] = &parts[..] {
            return Ok(work(only));
        }
        let join = |row: usize| {
            composite_identity(&parts.iter().map(|part| part[row]).collect::<Vec<_>>())
        };
        let joined: Vec<_> = (0..array.len()).map(join).collect();
        Ok(work(&joined.iter().map(String::as_str).collect::<Vec<_>>()))
    }

    /// Strings stay as they are, and integers become their digits.
    fn as_text(&self, column: &ArrayRef) -> PyResult<ArrayRef> {
        let values = match column.data_type() {
            DataType::Dictionary(_, values) => values,
            plain => plain,
        };
        if column.data_type().is_string() {
            Ok(column.clone())
        } else if values.is_string() || values.is_integer() || values.is_null() {
            arrow_cast::cast(column, &DataType::LargeUtf8).map_err(errors::other)
        } else {
            Err(errors::bad_id(format_args!("has the Arrow type {values}"), Some(self.first_row)))
        }
    }
}

/// The values of an array of any of the three string types. A null is empty.
fn strings(array: &ArrayRef) -> Vec<&str> {
    match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().iter().map(Option::unwrap_or_default).collect(),
        DataType::Utf8View => {
            array.as_string_view().iter().map(Option::unwrap_or_default).collect()
        }
        _ => array.as_string::<i64>().iter().map(Option::unwrap_or_default).collect(),
    }
}
