//! The store of old contents. Digests are in hex.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use adlc_core::{Digest, store};
use pyo3::prelude::*;

use crate::entry::{from_hex, hex};
use crate::tree::Tree;

#[pyfunction]
pub fn measure(py: Python<'_>, path: PathBuf) -> PyResult<(u64, String)> {
    let (size, digest) = py.detach(|| store::measure(&path))?;
    Ok((size, hex(&digest)))
}

#[pyfunction]
pub fn digest(bytes: &[u8]) -> String {
    hex(blake3::hash(bytes).as_bytes())
}

#[pyfunction]
pub fn space_for(size: u64) -> u64 {
    store::space_for(size)
}

#[pyfunction]
pub fn size_limit(trees: Vec<Bound<'_, Tree>>, room: u64) -> u64 {
    store::size_limit(&trees.iter().map(|it| &it.get().0).collect::<Vec<_>>(), room)
}

#[pyclass(frozen, module = "adlc._native")]
pub struct Store(store::Store);

#[pymethods]
impl Store {
    #[new]
    fn new(folder: PathBuf) -> Self {
        Self(store::Store::new(folder))
    }

    fn path(&self, digest: &str) -> PyResult<OsString> {
        Ok(self.0.path(&from_hex(digest)?).into())
    }

    fn has(&self, digest: &str, size: u64) -> PyResult<bool> {
        Ok(self.0.has(&from_hex(digest)?, size))
    }

    fn touch(&self, digest: &str) -> PyResult<bool> {
        Ok(self.0.touch(&from_hex(digest)?).is_ok())
    }

    fn add(&self, py: Python<'_>, source: PathBuf, digest: &str, size: u64) -> PyResult<bool> {
        let digest = from_hex(digest)?;
        Ok(py.detach(|| self.0.add(&source, &digest, size))?)
    }

    fn keep(
        &self,
        py: Python<'_>,
        root: PathBuf,
        tree: &Tree,
        changed: Vec<OsString>,
        limits: (u64, u64),
    ) -> (u64, Option<String>) {
        let (old_limit, limit) = limits;
        let changed: HashSet<Vec<u8>> = changed.into_iter().map(OsString::into_vec).collect();
        let wanted =
            |path: &[u8], size| size < limit && (size >= old_limit || changed.contains(path));
        let kept = py.detach(|| self.0.keep(&root, &tree.0, wanted));
        (kept.added, kept.failure.map(|it| it.to_string()))
    }

    fn trim(&self, bound: u64, trees: Vec<Bound<'_, Tree>>, others: Vec<String>) -> PyResult<u64> {
        let others = others.iter().map(|it| from_hex(it)).collect::<PyResult<Vec<Digest>>>()?;
        let trees: Vec<_> = trees.iter().map(|it| &it.get().0).collect();
        Ok(self.0.trim(bound, &trees, &others)?)
    }
}
