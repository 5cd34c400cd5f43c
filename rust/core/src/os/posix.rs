//! The plain ways, for systems other than Linux.

use std::ffi::CStr;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::PathBuf;

use rustix::fs::{Dir, FileType};
use rustix::io::Errno;

pub fn landlock_abi() -> u32 {
    0
}

pub fn landlock_restrict(
    _writable: &[PathBuf],
    _readable: Option<&[PathBuf]>,
    _may_signal: bool,
) -> io::Result<()> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "Landlock needs Linux"))
}

#[derive(Default)]
pub struct Lister {}

impl Lister {
    pub fn list<E>(
        &mut self,
        folder: BorrowedFd<'_>,
        failed: impl Fn(Errno) -> E,
        mut visit: impl FnMut(&CStr, FileType) -> Result<(), E>,
    ) -> Result<(), E> {
        for entry in Dir::read_from(folder).map_err(&failed)? {
            let entry = entry.map_err(&failed)?;
            visit(entry.file_name(), entry.file_type())?;
        }
        Ok(())
    }
}

pub fn open_beneath(_base: BorrowedFd<'_>, _names: &[&[u8]]) -> Option<OwnedFd> {
    None
}

pub fn file_clock() -> (i64, i64) {
    (0, 0)
}

pub fn boot_id() -> Option<Vec<u8>> {
    None
}

pub fn dates_every_write(_fd: BorrowedFd<'_>) -> bool {
    false
}

pub fn has_no_writer(_fd: BorrowedFd<'_>) -> bool {
    false
}

pub fn close_all(descriptors: &mut Vec<OwnedFd>) {
    descriptors.clear();
}

/// # Safety
///
/// As on Linux, though here it does nothing.
pub unsafe fn own_descriptor_table(_keep: BorrowedFd<'_>) -> bool {
    false
}
