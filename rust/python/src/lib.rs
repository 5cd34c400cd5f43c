//! `adlc._native`: a thin binding. Docstrings and messages live on the Python side.

// On Windows the library is empty, so that adlc installs and can point to its container.
#![cfg(unix)]

mod entry;
mod globs;
mod store;
#[cfg(target_os = "linux")]
mod supervisor;
mod tree;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::path::PathBuf;

    use adlc_core::os;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::entry::Entry;
    #[pymodule_export]
    use crate::globs::Globs;
    #[pymodule_export]
    use crate::store::{Store, digest, measure, size_limit, space_for};
    #[cfg(target_os = "linux")]
    #[pymodule_export]
    use crate::supervisor::{Touches, filter_calls, supervise};
    #[pymodule_export]
    use crate::tree::{Failure, Memory, Tree, kernels, walk};

    #[pyfunction]
    fn without_comments(mut text: String) -> PyResult<String> {
        json_strip_comments::strip(&mut text)?;
        Ok(text)
    }

    #[pyfunction]
    fn landlock_abi() -> u32 {
        os::landlock_abi()
    }

    #[pyfunction]
    #[pyo3(signature = (writable, readable = None, may_signal = false))]
    fn landlock_restrict(
        writable: Vec<PathBuf>,
        readable: Option<Vec<PathBuf>>,
        may_signal: bool,
    ) -> PyResult<()> {
        Ok(os::landlock_restrict(&writable, readable.as_deref(), may_signal)?)
    }
}
