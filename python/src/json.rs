//! Python values as JSON text, so that the library's one set of rules decides what is an id.

use pyo3::{
    intern,
    prelude::*,
    sync::PyOnceLock,
    types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple, PyType},
};

/// Deeper mappings are written as empty, so that the stack cannot overflow.
const MOST_DEPTH: usize = 64;

/// JSON text that is exact wherever it could hold an id. Arrays cannot, and are written as empty.
pub struct Json {
    pub text: Vec<u8>,
    /// The type of the last value that has no JSON form, and was written as an empty object.
    pub unknown_type: Option<String>,
    /// The addresses of the mappings under way. One that contains itself is written as empty there.
    open_mappings: Vec<usize>,
}

impl Json {
    pub fn new() -> Self {
        Self { text: Vec::with_capacity(128), unknown_type: None, open_mappings: Vec::new() }
    }

    /// An object of those of the members `names` that `mapping` has.
    pub fn push_members(
        &mut self,
        mapping: &Bound<'_, PyDict>,
        names: &[Py<PyString>],
    ) -> PyResult<()> {
        self.text.push(b'{');
        for name in names {
            if let Some(value) = mapping.get_item(name)? {
                self.push_member(name.bind(mapping.py()), &value)?;
            }
        }
        self.text.push(b'}');
        Ok(())
    }

    pub fn push(&mut self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        static UUID: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let py = value.py();
        if let Ok(text) = value.cast::<PyString>() {
            self.push_string(text);
        } else if let Ok(flag) = value.cast::<PyBool>() {
            self.push_text(if flag.is_true() { "true" } else { "false" });
        } else if value.is_none() {
            self.push_text("null");
        } else if let Ok(number) = value.cast::<PyFloat>() {
            // NaN, which is how pandas says that a value is missing, becomes null.
            self.push_text(&serde_json::Value::from(number.value()).to_string());
        } else if let Ok(integer) = value.extract::<i64>() {
            self.push_text(itoa::Buffer::new().format(integer));
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            self.push_text("[]");
        } else if let Ok(mapping) = value.cast::<PyMapping>() {
            self.push_mapping(mapping)?;
        } else if let Ok(large) = value.call_method0(intern!(py, "__index__")) {
            self.push_text(large.cast::<PyInt>()?.str()?.to_str()?);
        } else if value.is_instance(UUID.import(py, "uuid", "UUID")?)? {
            // The search clients send a UUID as this text.
            self.push_string(&value.str()?);
        } else {
            self.unknown_type = Some(value.get_type().name()?.to_string());
            self.push_text("{}");
        }
        Ok(())
    }

    fn push_mapping(&mut self, mapping: &Bound<'_, PyMapping>) -> PyResult<()> {
        self.text.push(b'{');
        let address = mapping.as_ptr().addr();
        if self.open_mappings.len() < MOST_DEPTH && !self.open_mappings.contains(&address) {
            self.open_mappings.push(address);
            for item in mapping.items()? {
                let (name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
                let name = name.cast::<PyString>().cloned().or_else(|_| name.str())?;
                self.push_member(&name, &value)?;
            }
            self.open_mappings.pop();
        }
        self.text.push(b'}');
        Ok(())
    }

    fn push_member(
        &mut self,
        name: &Bound<'_, PyString>,
        value: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        if self.text.last() != Some(&b'{') {
            self.text.push(b',');
        }
        self.push_string(name);
        self.text.push(b':');
        self.push(value)
    }

    fn push_string(&mut self, text: &Bound<'_, PyString>) {
        match text.to_str() {
            Ok(text) => serde_json::to_writer(&mut self.text, text).expect("a Vec takes any text"),
            // Only half of a surrogate pair keeps a Python string from being UTF-8.
            Err(_) => self.push_text(r#""\ud800""#),
        }
    }

    fn push_text(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }
}
