//! Making a call on the copy of a file, for a caller that named the real one.
//!
//! A mount would be simpler, but takes a namespace. The supervisor is not confined, so it resolves
//! every link first, and changes only files in the run's private folder.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, MemfdFlags, Mode, OFlags, ResolveFlags};

use super::files::{Named, Opening};
use super::listener::{Call, Listener, Reply};
use super::located::Located;
use super::syscalls::{Data, Syscall};

/// The copy of `/a/b` is `root/a/b`. Of the `copied` and the `kept`, the nearest decides.
#[derive(Default)]
pub struct Copies {
    pub root: PathBuf,
    pub copied: Vec<PathBuf>,
    pub kept: Vec<PathBuf>,
    /// Where new files of /dev/shm go, for a tree that has no /dev/shm of its own.
    pub shared_memory: Option<PathBuf>,
}

impl Copies {
    pub(super) fn copy_of(&self, file: &Located) -> Option<PathBuf> {
        let path = file.path.as_path();
        if let (Some(own), Ok(rest)) = (&self.shared_memory, path.strip_prefix("/dev/shm")) {
            return file.found.is_none().then(|| own.join(rest));
        }
        let nearest = |places: &[PathBuf]| {
            places.iter().filter(|it| path.starts_with(it)).map(|it| it.as_os_str().len()).max()
        };
        let is_copied = Some(nearest(&self.copied)?) >= nearest(&self.kept);
        path.strip_prefix("/").ok().filter(|_| is_copied).map(|rest| self.root.join(rest))
    }
}

/// Answers an `open` with the file at `path`, which has no link in it.
pub(super) fn open_for(
    listener: &Listener,
    call: &Call,
    path: &Path,
    Opening(flags, mode): Opening,
) -> io::Result<Reply> {
    let asked = OFlags::from_bits_retain(flags as u32);
    // A pipe must not stop the supervisor, and a descriptor with `O_PATH` cannot be handed over.
    let used = (asked | OFlags::CLOEXEC | OFlags::NONBLOCK) - OFlags::PATH;
    let creates = used.contains(OFlags::CREATE) || used.contains(OFlags::TMPFILE);
    let mode = Mode::from_bits_truncate(if creates { mode & 0o7777 } else { 0 });
    let file = rustix::fs::openat2(CWD, path, used, mode, ResolveFlags::NO_SYMLINKS)?;
    rustix::fs::fcntl_setfl(&file, asked)?;
    Ok(Reply::Return(listener.give(call, None, file.as_fd(), flags)?.into()))
}

/// Answers an `open` with a file that has no path, and so no other reader.
pub(super) fn give_bytes(
    listener: &Listener,
    call: &Call,
    bytes: &[u8],
    Opening(flags, _): Opening,
) -> io::Result<Reply> {
    let file = File::from(rustix::fs::memfd_create("adlc", MemfdFlags::CLOEXEC)?);
    file.write_all_at(bytes, 0)?;
    Ok(Reply::Return(listener.give(call, None, file.as_fd(), flags)?.into()))
}

pub(super) fn make_on_copy(
    listener: &Listener,
    syscall: &Syscall,
    call: &Call,
    named: &[Named],
    opening: Option<Opening>,
) -> io::Result<Reply> {
    if let Some(opening) = opening {
        return open_for(listener, call, &named[0].file.path, opening);
    }
    let mut args = call.args;
    let paths = named.iter().map(|each| CString::new(each.file.path.as_os_str().as_bytes()));
    let paths = paths.collect::<Result<Vec<_>, _>>()?;
    for (each, path) in named.iter().zip(&paths) {
        // Each is absolute, so the kernel ignores the folder's descriptor.
        args[each.name.path.ok_or(io::ErrorKind::InvalidInput)?] = path.as_ptr() as u64;
    }
    if syscall.number == libc::SYS_linkat {
        args[4] = 0;
    }
    let (at, mut data) = match syscall.data {
        Data::Text(at) => (Some(at), [call.caller.read_text(args[at])?, vec![0]].concat()),
        Data::In(at, size) if args[at] != 0 => (Some(at), call.caller.read(args[at], size)?),
        Data::Out(at, size) => (Some(at), vec![0; size]),
        Data::OutSized(at) => {
            args[at + 1] = args[at + 1].min(libc::PATH_MAX as u64);
            (Some(at), vec![0; args[at + 1] as usize])
        }
        _ => (None, Vec::new()),
    };
    at.inspect(|&at| args[at] = data.as_mut_ptr() as u64);
    let [a, b, c, d, e, f] = args;
    // SAFETY: by the table in `syscalls`, every pointer among the arguments is now null, or leads
    // to `paths` or to `data`, which has the size that the call uses. Both outlive the call.
    let result = unsafe { libc::syscall(syscall.number, a, b, c, d, e, f) };
    if result < 0 {
        return Err(io::Error::last_os_error());
    }
    if let Data::Out(at, _) | Data::OutSized(at) = syscall.data {
        data.truncate(if result > 0 { result as usize } else { data.len() });
        listener.require_waiting(call)?;
        call.caller.write(call.args[at], &data)?;
    }
    Ok(Reply::Return(result))
}
