//! Letting whoever runs a test delay or fail what a process tree does to some files.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use libc::{c_int, c_long};

use super::files::{Named, Opening};
use super::listener::Call;
use super::syscalls::Act;

const MAX_PART: u64 = 1 << 20;

/// The calls that change an open file, and the argument that holds it.
pub const WRITES: [(c_long, u32); 9] = [
    (libc::SYS_write, 0),
    (libc::SYS_pwrite64, 0),
    (libc::SYS_writev, 0),
    (libc::SYS_pwritev, 0),
    (libc::SYS_pwritev2, 0),
    (libc::SYS_ftruncate, 0),
    (libc::SYS_fallocate, 0),
    (SENDFILE, 0),
    (libc::SYS_copy_file_range, 2),
];
// The libc crate lacks it on some machines.
const SENDFILE: c_long = if cfg!(target_arch = "x86_64") { 40 } else { 71 };

/// A call that has not been made yet. Its `ticket` stays the same while it waits.
pub struct Operation {
    pub ticket: u64,
    /// "open", "create", "truncate", "write", "rename" or "delete".
    pub deed: &'static str,
    /// Of two, the last is the one that gets new content.
    pub paths: Vec<PathBuf>,
    pub process: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Passage {
    Go,
    /// Ask again soon.
    Wait,
    /// The disk is full.
    Fail,
    /// It is full once a third of the bytes are written.
    FailPartway,
}

pub fn written_descriptor(call: &Call) -> Option<c_int> {
    let (_, at) = WRITES.iter().find(|(number, _)| *number == call.number)?;
    Some(call.args[*at as usize] as c_int)
}

pub(super) fn deed_of(named: &[Named], opening: Option<Opening>) -> Option<&'static str> {
    let last = named.last()?;
    let flags = opening.map(|Opening(flags, _)| flags);
    match (last.name.act, last.file.found.is_some(), flags) {
        (Act::Write, _, None) => Some("rename"),
        (Act::Write, false, Some(flags)) if flags & libc::O_CREAT != 0 => Some("create"),
        (Act::Write, true, Some(flags)) if flags & libc::O_TRUNC != 0 => Some("truncate"),
        (Act::Write | Act::Read, _, _) => Some("open"),
        (Act::Make, false, _) => Some("create"),
        (Act::Truncate, true, _) => Some("truncate"),
        (Act::Delete, true, _) => Some("delete"),
        _ => None,
    }
}

/// Only of a plain write, whose bytes lie in one piece.
pub(super) fn write_part(call: &Call) -> io::Result<()> {
    let (caller, [descriptor, bytes, length, offset, ..]) = (call.caller, call.args);
    let descriptor = descriptor as c_int;
    let position = match call.number {
        libc::SYS_write => caller.position(descriptor)?,
        libc::SYS_pwrite64 => offset,
        _ => return Ok(()),
    };
    let flags = caller.flags(descriptor)?;
    if flags & libc::O_ACCMODE == libc::O_RDONLY {
        return Ok(());
    }
    let part = caller.read(bytes, (length / 3).min(MAX_PART) as usize)?;
    let appends = flags & libc::O_APPEND != 0;
    let file = File::options().write(true).append(appends).open(caller.descriptor(descriptor))?;
    file.write_all_at(&part, position)
}
