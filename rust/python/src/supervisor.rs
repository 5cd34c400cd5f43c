//! The supervisor, with a Python function to decide on addresses.

use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use adlc_core::supervisor::{self, Address, Attempt, Protocol, Verdict, Watched};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

const EACCES: i32 = 13;

#[pyfunction]
pub fn filter_calls(line: RawFd, network: bool, metadata: bool) -> PyResult<()> {
    // SAFETY: the caller keeps `line` open until this returns.
    let line = unsafe { BorrowedFd::borrow_raw(line) };
    Ok(supervisor::filter_calls(Watched { network, metadata }, line)?)
}

#[pyfunction]
pub fn supervise(
    py: Python,
    listener: RawFd,
    writable: Vec<PathBuf>,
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
    Ok(py.detach(|| supervisor::supervise(listener, &writable, ask))?)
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
