//! A snapshot that stays in Rust, and the walk that makes one.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use adlc_core::{Algorithm, Error, Globs, Kernel, Limits, Options, Snapshot, store};
use pyo3::exceptions::{PyException, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList};

use crate::entry::{Entry, hex};

pyo3::create_exception!(adlc._native, Failure, PyException, "Arguments: cause, detail, path.");

fn failure(error: Error) -> PyErr {
    let text = error.to_string();
    let (cause, detail, path) = match error {
        Error::Limit { limit, path } => ("limit", limit.name().to_owned(), path),
        Error::Unreadable { path, .. } | Error::Unstable { path } => ("entry", text, path),
        _ => ("input", text, Vec::new()),
    };
    Failure::new_err((cause, detail, OsString::from_vec(path)))
}

/// The names of the SHA-256 kernels that this CPU can run, quickest first.
#[pyfunction]
pub fn kernels() -> Vec<&'static str> {
    Kernel::NAMES.into_iter().filter_map(Kernel::named).map(Kernel::name).collect()
}

/// Chosen under the GIL, which keeps out both a fork and a change to the environment.
fn kernel() -> PyResult<&'static Kernel> {
    const VARIABLE: &str = "ADLC_SHA256_KERNEL";
    let Some(name) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) else {
        return Ok(Kernel::best());
    };
    Kernel::named(&name.to_string_lossy().to_lowercase()).ok_or_else(|| {
        let detail = format!("{VARIABLE} is {name:?}, but this CPU runs: {}", kernels().join(", "));
        Failure::new_err(("input", detail, ""))
    })
}

#[pyclass(frozen, module = "adlc._native")]
#[derive(Default)]
pub struct Memory(Mutex<adlc_core::Memory>);

#[pymethods]
impl Memory {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    #[staticmethod]
    fn load(bytes: &[u8]) -> Self {
        Self(adlc_core::Memory::load(bytes).unwrap_or_default().into())
    }

    fn save(&self) -> Vec<u8> {
        self.lock().save()
    }

    #[getter]
    fn unsaved(&self) -> u64 {
        self.lock().unsaved()
    }

    fn __len__(&self) -> usize {
        self.lock().len()
    }
}

impl Memory {
    /// Only under the GIL, so that no fork inherits it locked.
    fn lock(&self) -> MutexGuard<'_, adlc_core::Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pyfunction]
pub fn walk(
    py: Python<'_>,
    root: &[u8],
    limits: (u64, u64, u64),
    algorithm: &str,
    threads: Option<NonZeroUsize>,
    ignore: Vec<String>,
    memory: Option<&Memory>,
) -> PyResult<Tree> {
    let (max_files, max_bytes, max_depth) = limits;
    let algorithm = Algorithm::ALL.into_iter().find(|known| known.name() == algorithm);
    let options = Options {
        limits: Limits { max_files, max_bytes, max_depth },
        algorithm: algorithm.ok_or_else(|| PyValueError::new_err("unknown algorithm"))?,
        kernel: kernel()?,
        threads,
        ignore: Globs::new(&ignore).map_err(failure)?,
    };
    // A walk on another thread meanwhile finds it empty, and reads every file.
    let mut taken = memory.map(|memory| std::mem::take(&mut *memory.lock()));
    let mut signalled = None;
    let result = py.detach(|| {
        let root = Path::new(OsStr::from_bytes(root));
        adlc_core::snapshot_with(root, &options, taken.as_mut(), &mut || {
            signalled = signalled.take().or_else(|| Python::attach(|py| py.check_signals()).err());
            signalled.is_some()
        })
    });
    if let (Some(memory), Some(taken)) = (memory, taken) {
        *memory.lock() = taken;
    }
    match signalled {
        Some(raised) => Err(raised),
        None => result.map(Tree).map_err(failure),
    }
}

#[pyclass(frozen, module = "adlc._native")]
pub struct Tree(pub Snapshot);

#[pymethods]
impl Tree {
    #[classattr]
    const HEADER_LEN: usize = Snapshot::HEADER_LEN;

    #[staticmethod]
    fn check_header(bytes: &[u8]) -> PyResult<()> {
        Snapshot::check_header(bytes).map_err(failure)
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| Snapshot::from_bytes(bytes)).map(Self).map_err(failure)
    }

    #[staticmethod]
    fn empty() -> Self {
        Self(Snapshot::empty(Algorithm::Blake3))
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.long(py, || self.0.to_bytes()).map_err(failure)
    }

    #[getter]
    fn algorithm(&self) -> &'static str {
        self.0.algorithm().name()
    }

    #[getter]
    fn ignore(&self) -> Vec<String> {
        self.0.ignore().into()
    }

    #[getter]
    fn digest(&self, py: Python<'_>) -> String {
        hex(self.long(py, || self.0.digest()))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn get(&self, path: &[u8]) -> Option<Entry> {
        self.0.get(path).map(Entry::from)
    }

    /// Every path, depth first.
    fn paths<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let mut paths = Vec::with_capacity(self.0.len());
        self.0.for_each(|path, _| {
            let Ok(path) = OsStr::from_bytes(path).into_pyobject(py);
            paths.push(path);
        });
        PyList::new(py, paths)
    }

    /// A packed row for each of `paths`: kind (1 byte), mode (2), size (8), digest (32).
    fn rows<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        let mut rows = Vec::with_capacity(self.0.len() * 43);
        self.0.for_each(|_, entry| {
            rows.push(entry.kind as u8);
            rows.extend(entry.mode.to_le_bytes());
            rows.extend(entry.size.to_le_bytes());
            rows.extend(entry.digest.unwrap_or(&[0; 32]));
        });
        PyBytes::new(py, &rows)
    }

    /// The created, modified, deleted and mode-only paths.
    fn diff(&self, py: Python<'_>, after: &Self) -> PyResult<[Vec<OsString>; 4]> {
        let diff = self.long(py, || adlc_core::diff(&self.0, &after.0)).map_err(failure)?;
        Ok([diff.created, diff.modified, diff.deleted, diff.mode_only]
            .map(|paths| paths.into_iter().map(OsString::from_vec).collect()))
    }

    fn differing(&self, after: &Self) -> Vec<OsString> {
        let diff = adlc_core::diff_of_any(&self.0, &after.0);
        [diff.created, diff.modified, diff.deleted]
            .into_iter()
            .flatten()
            .map(OsString::from_vec)
            .collect()
    }

    fn dependency_folder(&self, path: &[u8]) -> Option<OsString> {
        store::dependency_folder(&self.0, path).map(|folder| OsString::from_vec(folder.into()))
    }

    fn own_links(&self) -> Vec<OsString> {
        store::own_links(&self.0).into_iter().map(OsString::from_vec).collect()
    }
}

impl Tree {
    /// Releases the GIL only for a large tree: winning it back can take longer than the work.
    fn long<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
        if self.0.len() < 10_000 { work() } else { py.detach(work) }
    }
}
