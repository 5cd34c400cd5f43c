//! The supervisor, with Python functions to decide on addresses and changes.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use adlc_core::supervisor::{
    self, Act, Address, Attempt, Copies, FileRules, Operation, Passage, Protocol, Verdict, View,
    Watched,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

const EACCES: i32 = 13;

type Touch = (&'static str, OsString, u32, bool, bool, bool, bool, Vec<OsString>);

#[pyclass(frozen, module = "adlc._native")]
#[derive(Default)]
pub struct Touches(supervisor::Touches);

#[pymethods]
impl Touches {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn take(&self) -> (Vec<Touch>, bool) {
        let (touches, has_gaps) = self.0.take();
        let plain = touches.into_iter().map(|it| {
            let act = match it.act {
                Act::Look | Act::Read => "read",
                Act::Run => "run",
                Act::Write | Act::Make | Act::Truncate => "write",
                Act::Delete => "delete",
                Act::Metadata => "metadata",
            };
            let supervisor::Touch { process, exists, is_folder, is_exclusive, is_withheld, .. } =
                it;
            (act, it.path.into(), process, exists, is_folder, is_exclusive, is_withheld, it.words)
        });
        (plain.collect(), has_gaps)
    }

    fn ask_about(&self, folders: Vec<PathBuf>) {
        self.0.ask_about(folders);
    }

    fn gate(&self, folders: Vec<PathBuf>) {
        self.0.gate(folders);
    }
}

#[pyfunction]
#[pyo3(signature = (line, network, metadata, files = false, looks = false))]
pub fn filter_calls(
    line: RawFd,
    network: bool,
    metadata: bool,
    files: bool,
    looks: bool,
) -> PyResult<()> {
    // SAFETY: the caller keeps `line` open until this returns.
    let line = unsafe { BorrowedFd::borrow_raw(line) };
    Ok(supervisor::filter_calls(Watched { network, metadata, files, looks }, line)?)
}

/// The attributes of `sandbox.supervisor.FileRules`.
#[derive(FromPyObject)]
pub struct GivenRules {
    writable: Vec<PathBuf>,
    touches: Option<Py<Touches>>,
    permits: Py<PyAny>,
    gate: Py<PyAny>,
    copy_root: PathBuf,
    copied: Vec<PathBuf>,
    kept: Vec<PathBuf>,
    shared_memory: Option<PathBuf>,
    view: Option<GivenView>,
}

/// The attributes of `sandbox.view.View`.
#[derive(FromPyObject)]
struct GivenView {
    open: Vec<PathBuf>,
    system: Vec<PathBuf>,
    decoys: HashMap<PathBuf, PathBuf>,
    real_home: PathBuf,
    home: PathBuf,
    any_file: PathBuf,
    any_folder: PathBuf,
    program: PathBuf,
    logins: HashMap<PathBuf, Vec<u8>>,
}

impl From<GivenView> for View {
    fn from(it: GivenView) -> Self {
        let GivenView { open, system, decoys, real_home, home, any_file, any_folder, .. } = it;
        let (program, logins) = (it.program, it.logins);
        Self { open, system, decoys, real_home, home, any_file, any_folder, program, logins }
    }
}

#[pyfunction]
pub fn supervise(
    py: Python,
    listener: RawFd,
    given: GivenRules,
    guards_metadata: bool,
    decide: Py<PyAny>,
) -> PyResult<()> {
    // SAFETY: the caller keeps `listener` open until this returns.
    let listener = unsafe { BorrowedFd::borrow_raw(listener) };
    let ask = |attempt: &Attempt| {
        Python::attach(|py| {
            verdict(decide.bind(py), attempt).unwrap_or_else(|error| {
                error.write_unraisable(py, None);
                Verdict::Refuse(EACCES)
            })
        })
    };
    let permits = |path: &Path| {
        Python::attach(|py| {
            let said = given.permits.bind(py).call1((path.as_os_str(),));
            said.and_then(|it| it.is_truthy()).unwrap_or_else(|error| {
                error.write_unraisable(py, None);
                false
            })
        })
    };
    let gate = |operation: Operation| {
        Python::attach(|py| {
            passage(given.gate.bind(py), operation).unwrap_or_else(|error| {
                error.write_unraisable(py, None);
                Passage::Go
            })
        })
    };
    let GivenRules { copy_root: root, copied, kept, shared_memory, .. } = given;
    let copies = &Copies { root, copied, kept, shared_memory };
    let view = given.view.map(View::from);
    let touches = given.touches.as_ref().map(|it| &it.get().0);
    let (writable, view) = (&given.writable, view.as_ref());
    let rules = FileRules { writable, guards_metadata, copies, touches, view };
    Ok(py.detach(|| supervisor::supervise(listener, rules, ask, permits, gate))?)
}

fn passage(gate: &Bound<PyAny>, it: Operation) -> PyResult<Passage> {
    let paths: Vec<OsString> = it.paths.into_iter().map(Into::into).collect();
    let said: String = gate.call1((it.ticket, it.deed, paths, it.process))?.extract()?;
    Ok(match said.as_str() {
        "go" => Passage::Go,
        "wait" => Passage::Wait,
        "fail" => Passage::Fail,
        "fail partway" => Passage::FailPartway,
        _ => return Err(PyValueError::new_err(said)),
    })
}

fn verdict(decide: &Bound<PyAny>, attempt: &Attempt) -> PyResult<Verdict> {
    let protocol = match attempt.protocol {
        Protocol::Tcp => "tcp",
        Protocol::Udp => "udp",
        Protocol::Unix => "unix",
    };
    let (host, port) = match &attempt.address {
        Address::Internet(address) => {
            (address.ip().to_canonical().to_string().into(), address.port())
        }
        Address::Path(path) => (path.clone().into_os_string(), 0),
        Address::Abstract(name) => {
            (std::ffi::OsStr::from_bytes(&[b"@", &name[..]].concat()).into(), 0)
        }
        Address::Unspecified => Default::default(),
    };
    let given = (protocol, attempt.is_v6, host, port, attempt.connects);
    let (action, number): (String, i32) = decide.call1(given)?.extract()?;
    Ok(match action.as_str() {
        "allow" => Verdict::Allow,
        "refuse" => Verdict::Refuse(number),
        // SAFETY: with this action, `decide` gives up an open descriptor.
        "hand over" => Verdict::HandOver(unsafe { OwnedFd::from_raw_fd(number) }),
        "redirect" => Verdict::Redirect(number.try_into()?),
        _ => return Err(PyValueError::new_err(action)),
    })
}
