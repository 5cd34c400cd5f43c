//! Changes of mode, owner, times and attributes, which Landlock does not govern.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libc::{c_int, c_long};

use super::listener::{Call, Reply};

/// Which of a call's arguments say what file it changes.
#[derive(Clone, Copy)]
enum Names {
    Path,
    Link,
    Descriptor,
    /// A folder's descriptor and a path, and perhaps flags in this argument.
    At(Option<usize>),
}

pub struct Syscall {
    pub number: c_long,
    names: Names,
}

const fn call(number: c_long, names: Names) -> Syscall {
    Syscall { number, names }
}

// These are newer than the libc crate's tables, and have one number on every machine.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;

pub const SYSCALLS: &[Syscall] = &[
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_chmod, Names::Path),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_chown, Names::Path),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_lchown, Names::Link),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_utime, Names::Path),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_utimes, Names::Path),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_futimesat, Names::At(None)),
    call(libc::SYS_fchmod, Names::Descriptor),
    call(libc::SYS_fchmodat, Names::At(None)),
    call(FCHMODAT2, Names::At(Some(3))),
    call(libc::SYS_fchown, Names::Descriptor),
    call(libc::SYS_fchownat, Names::At(Some(4))),
    call(libc::SYS_utimensat, Names::At(Some(3))),
    call(libc::SYS_setxattr, Names::Path),
    call(libc::SYS_lsetxattr, Names::Link),
    call(libc::SYS_fsetxattr, Names::Descriptor),
    call(SETXATTRAT, Names::At(Some(2))),
    call(libc::SYS_removexattr, Names::Path),
    call(libc::SYS_lremovexattr, Names::Link),
    call(libc::SYS_fremovexattr, Names::Descriptor),
    call(REMOVEXATTRAT, Names::At(Some(2))),
    // Landlock covers this one only from Linux 6.2.
    call(libc::SYS_truncate, Names::Path),
];

pub fn syscall(number: c_long) -> Option<&'static Syscall> {
    SYSCALLS.iter().find(|syscall| syscall.number == number)
}

pub fn answer(syscall: &Syscall, call: &Call, writable: &[PathBuf]) -> io::Result<Reply> {
    let [first, second, ..] = call.args;
    let (start, name, follows_link) = match syscall.names {
        Names::Path => (libc::AT_FDCWD, first, true),
        Names::Link => (libc::AT_FDCWD, first, false),
        Names::Descriptor => (first as c_int, 0, true),
        Names::At(flags) => {
            let flags = flags.map_or(0, |at| call.args[at] as c_int);
            (first as c_int, second, flags & libc::AT_SYMLINK_NOFOLLOW == 0)
        }
    };
    let name = if name == 0 { Vec::new() } else { call.caller.read_text(name)? };
    let path = call.caller.resolve(start, &name, follows_link)?;
    Ok(if may_change(&path, writable) { Reply::Continue } else { Reply::Fail(libc::EACCES) })
}

fn may_change(path: &Path, writable: &[PathBuf]) -> bool {
    let text = path.as_os_str().as_bytes();
    let is_on_disk = text.starts_with(b"/") && !text.starts_with(b"/memfd:");
    let kept = std::ffi::OsStr::from_bytes(text.strip_suffix(b" (deleted)").unwrap_or(text));
    !is_on_disk || writable.iter().any(|folder| Path::new(kept).starts_with(folder))
}
