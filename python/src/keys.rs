//! The keys of a whole column, as an Arrow table.

use std::sync::Arc;

use arrow_array::{Array, ArrayIterator, ArrayRef, Int64Array, StructArray};
use arrow_schema::{DataType, Field, FieldRef};
use pyo3::{
    exceptions::PyIndexError,
    prelude::*,
    types::{PyCapsule, PyDict, PyTuple},
};
use pyo3_arrow::ffi::{to_array_pycapsules, to_schema_pycapsule, to_stream_pycapsule};
use rayon::prelude::*;
use tiebreak::Scheme;

use crate::{
    ids::{Block, Column},
    threads::in_pool,
};

/// The keys of a column of ids: an Arrow table with an int64 column for each field of the key.
///
/// Give it to `pyarrow.table`, `polars.DataFrame` or anything else that takes Arrow data; nothing
/// is copied. It is also a sequence of keys, each as `key` returns it.
#[pyclass(frozen, sequence, module = "tiebreak")]
pub struct Keys {
    columns: Vec<(String, Int64Array)>,
}

impl Keys {
    pub fn of_column(scheme: &Scheme, ids: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut columns = [Vec::new(), Vec::new()];
        let mut column = Column::new(ids)?;
        while let Some(blocks) = column.next_round()? {
            in_pool(ids.py(), || append_keys(scheme, &blocks, &mut columns))??;
        }
        let names = scheme.key_fields().iter().cloned();
        Ok(Self { columns: names.zip(columns.map(Int64Array::from)).collect() })
    }

    fn table(&self) -> (FieldRef, ArrayRef) {
        let columns = self.columns.iter().map(|(name, values)| {
            let field = Field::new(name, DataType::Int64, false);
            (Arc::new(field), Arc::new(values.clone()) as ArrayRef)
        });
        let table = StructArray::from(columns.collect::<Vec<_>>());
        (Field::new("", table.data_type().clone(), false).into(), Arc::new(table))
    }
}

/// Each thread writes the keys of its blocks straight to their place in the columns.
fn append_keys(scheme: &Scheme, blocks: &[Block], columns: &mut [Vec<i64>; 2]) -> PyResult<()> {
    let start = columns[0].len();
    let end = start + blocks.iter().map(Block::len).sum::<usize>();
    let mut unassigned = columns.each_mut().map(|column| {
        if start == 0 {
            // Memory that comes zeroed is first touched by the threads, and so on all cores.
            *column = vec![0; end];
        }
        column.resize(end, 0);
        &mut column[start..]
    });
    let mut jobs = Vec::with_capacity(blocks.len());
    for block in blocks {
        let places = unassigned.each_mut().map(|rest| rest.split_off_mut(..block.len()));
        jobs.push((block, places.map(Option::unwrap_or_default)));
    }
    let failure = jobs.into_par_iter().find_map_first(|(block, [firsts, seconds])| {
        let fill = |ids: &[&str]| {
            for ((key, first), second) in scheme.keys(ids).iter().zip(firsts).zip(seconds) {
                (*first, *second) = (key.first(), key.second().unwrap_or_default());
            }
        };
        block.with_identities(fill).err()
    });
    failure.map_or(Ok(()), Err)
}

#[pymethods]
impl Keys {
    fn __len__(&self) -> usize {
        self.columns[0].1.len()
    }

    fn __getitem__<'py>(&self, py: Python<'py>, row: isize) -> PyResult<Bound<'py, PyTuple>> {
        let rows = self.__len__();
        let row = if row < 0 { rows.checked_add_signed(row) } else { Some(row.unsigned_abs()) };
        let row =
            row.filter(|&row| row < rows).ok_or_else(|| PyIndexError::new_err("no such row"))?;
        PyTuple::new(py, self.columns.iter().map(|(_, values)| values.value(row)))
    }

    fn __iter__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let (builtins, rows) = (this.py().import("builtins")?, this.get().__len__());
        let rows = builtins.call_method1("range", (rows,))?;
        builtins.call_method1("map", (this.getattr("__getitem__")?, rows))
    }

    fn __repr__(&self) -> String {
        let names: Vec<_> = self.columns.iter().map(|(name, _)| name.as_str()).collect();
        format!("<tiebreak.Keys: {} rows of {}>", self.__len__(), names.join(", "))
    }

    /// The columns as lists of integers, by their names.
    fn to_pydict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let columns = PyDict::new(py);
        for (name, values) in &self.columns {
            columns.set_item(name, &values.values()[..])?;
        }
        Ok(columns)
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        Ok(to_schema_pycapsule(py, self.table().0.as_ref())?)
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyCapsule>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let (field, table) = self.table();
        Ok(to_array_pycapsules(py, field, &table, requested_schema)?)
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyCapsule>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let (field, table) = self.table();
        let stream = Box::new(ArrayIterator::new([Ok(table)], field));
        Ok(to_stream_pycapsule(py, stream, requested_schema)?)
    }
}
