//! Rules that name paths.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[pyclass(frozen, module = "adlc._native")]
pub struct Globs(adlc_core::Globs);

#[pymethods]
impl Globs {
    #[new]
    fn new(rules: Vec<String>) -> PyResult<Self> {
        adlc_core::Globs::new(&rules).map(Self).map_err(|e| PyValueError::new_err(e.to_string()))
    }

    fn covering(&self, path: &[u8]) -> Vec<usize> {
        self.0.covering(path)
    }
}
