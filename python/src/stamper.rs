//! Keys for ids and documents, under one scheme.

use pyo3::{
    prelude::*,
    types::{PyDict, PyMapping, PyString, PyTuple},
};
use tiebreak::{Builtin, Enricher, Key, Scheme, input::RecordError, key::IdError};

use crate::{errors, ids::identity, json::Json, keys::Keys};

/// The library's `Enricher`. `row` is only ever used in errors.
#[pyclass(frozen, module = "tiebreak._native")]
pub struct Stamper {
    enricher: Enricher,
    relevant_members: Vec<Py<PyString>>,
    #[pyo3(get)]
    key_fields: Vec<Py<PyString>>,
}

#[pymethods]
impl Stamper {
    #[new]
    fn new(
        py: Python<'_>,
        id_fields: Vec<String>,
        hash: &str,
        layout: &str,
        field: &str,
        restamp: bool,
    ) -> PyResult<Self> {
        let scheme = Scheme::builder()
            .ids(id_fields)
            .hasher(hash.parse::<Builtin>().map_err(errors::bad_option)?)
            .layout(layout.parse().map_err(errors::bad_option)?)
            .field(field);
        let enricher = Enricher::new(scheme.build().map_err(errors::bad_option)?).restamp(restamp);
        let intern = |name: &str| PyString::intern(py, name).unbind();
        Ok(Self {
            relevant_members: enricher.relevant_members().map(intern).collect(),
            key_fields: enricher.scheme().key_fields().iter().map(|name| intern(name)).collect(),
            enricher,
        })
    }

    fn key<'py>(&self, id: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(id.py(), self.enricher.key(&identity(id, None)?).values())
    }

    fn keys(&self, ids: &Bound<'_, PyAny>) -> PyResult<Keys> {
        Keys::of_column(self.enricher.scheme(), ids)
    }

    /// A copy of `document` with its key. The id is read from `members` if they are given.
    #[pyo3(signature = (document, row=None, members=None, /))]
    fn stamp<'py>(
        &self,
        document: &Bound<'py, PyAny>,
        row: Option<usize>,
        members: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let stamped = if let Ok(dict) = document.cast::<PyDict>() {
            dict.copy()?
        } else if let Ok(mapping) = document.cast::<PyMapping>() {
            let copy = PyDict::new(document.py());
            copy.update(mapping)?;
            copy
        } else {
            return Err(errors::from_record(&RecordError::NotAnObject, row));
        };
        let key = self.key_of(members.unwrap_or(&stamped), row)?;
        for (field, value) in self.key_fields.iter().zip(key.values()) {
            stamped.set_item(field, value)?;
        }
        Ok(stamped)
    }

    /// JSON text with its key. `id` is one that is kept outside the document.
    #[pyo3(signature = (document, row, id=None, /))]
    fn stamp_json(
        &self,
        document: &[u8],
        row: Option<usize>,
        id: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Vec<u8>> {
        let stamped = match id {
            Some(id) => self.enricher.stamp_json_with_id(document, &identity(id, row)?),
            None => self.enricher.stamp_json(document),
        };
        stamped.map_err(|error| errors::from_record(&error, row))
    }
}

impl Stamper {
    fn key_of(&self, document: &Bound<'_, PyDict>, row: Option<usize>) -> PyResult<Key> {
        let mut json = Json::new();
        json.push_members(document, &self.relevant_members)?;
        match (self.enricher.key_to_stamp(&json.text), json.unknown_type) {
            (Ok(key), _) => Ok(key),
            // This error lists the fields, so it needs them all.
            (Err(missing @ RecordError::MissingId { .. }), _) => {
                let mut whole = Json::new();
                whole.push(document)?;
                let error = self.enricher.key_to_stamp(&whole.text).err().unwrap_or(missing);
                Err(errors::from_record(&error, row))
            }
            (Err(RecordError::BadId { field, cause: IdError::Object }), Some(name)) => {
                Err(errors::bad_id(format_args!("field {field:?} is of the type {name}"), row))
            }
            (Err(error), _) => Err(errors::from_record(&error, row)),
        }
    }
}
