//! The extension module `tiebreak._native`. It converts values and calls the library.
//!
//! `json` writes Python values in the form whose rules the library knows, and `ids` reads whole
//! columns, from Python or from Arrow. `stamper`, `keys` and `report` work on those. `paging` hands
//! the search protocol's requests to the package's Python code, which sends them.

mod errors;
mod ids;
mod json;
mod keys;
mod paging;
mod report;
mod stamper;
mod threads;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<keys::Keys>()?;
    module.add_class::<paging::Conversation>()?;
    module.add_class::<paging::Scan>()?;
    module.add_class::<paging::Session>()?;
    module.add_class::<stamper::Stamper>()?;
    module.add_function(wrap_pyfunction!(report::report, module)?)
}
