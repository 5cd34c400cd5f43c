//! Rules that name paths.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[pyclass(frozen, module = "adlc._native")]
pub struct Globs(adlc_core::Globs);

#[pymethods]
impl Globs {
    #[new]
    #[pyo3(signature = (rules, within_names = false))]
    fn new(rules: Vec<String>, within_names: bool) -> PyResult<Self> {
        let globs = adlc_core::Globs::reaching(&rules, within_names);
        globs.map(Self).map_err(|e| PyValueError::new_err(e.to_string()))
    }

    fn names(&self, path: &[u8]) -> bool {
        self.0.names(path)
    }

    fn covering(&self, path: &[u8]) -> Vec<usize> {
        self.0.covering(path)
    }
}
