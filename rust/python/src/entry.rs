//! One entry of a snapshot, copied out for Python.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use adlc_core::{Digest, Kind};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[pyclass(frozen, eq, hash, module = "adlc._native")]
#[derive(PartialEq, Eq, Hash)]
pub struct Entry {
    kind: Kind,
    #[pyo3(get)]
    size: u64,
    #[pyo3(get)]
    mode: u16,
    digest: Option<Digest>,
    #[pyo3(get)]
    target: Option<OsString>,
}

#[pymethods]
impl Entry {
    #[new]
    fn new(
        kind: &str,
        mode: u16,
        size: u64,
        digest: Option<&str>,
        target: Option<OsString>,
    ) -> PyResult<Self> {
        let kind = Kind::ALL.into_iter().find(|it| it.name() == kind);
        let kind = kind.ok_or_else(|| PyValueError::new_err("unknown kind of entry"))?;
        Ok(Self { kind, size, mode, digest: digest.map(from_hex).transpose()?, target })
    }

    #[getter]
    fn kind(&self) -> &'static str {
        self.kind.name()
    }

    #[getter]
    fn digest(&self) -> Option<String> {
        self.digest.as_ref().map(hex)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!(
            "Entry(kind='{}', size={}, mode={:#o}, digest={}, target={})",
            self.kind(),
            self.size,
            self.mode,
            self.digest().into_pyobject(py)?.repr()?,
            self.target.as_ref().into_pyobject(py)?.repr()?,
        ))
    }
}

impl From<adlc_core::Entry<'_>> for Entry {
    fn from(entry: adlc_core::Entry<'_>) -> Self {
        Self {
            kind: entry.kind,
            size: entry.size,
            mode: entry.mode,
            digest: entry.digest.copied(),
            target: entry.target.map(|target| OsStr::from_bytes(target).to_owned()),
        }
    }
}

pub fn hex(digest: &Digest) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    digest.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

pub fn from_hex(text: &str) -> PyResult<Digest> {
    let digest = blake3::Hash::from_hex(text).map_err(|it| PyValueError::new_err(it.to_string()));
    digest.map(Into::into)
}
