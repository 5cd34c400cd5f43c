//! The calls that name a file, and which of their arguments mean what.

use libc::c_long;

use Act::*;
use Data::*;
use Link::*;

/// What a call does to one of the files that it names.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Act {
    /// Asks for its status. This is never recorded.
    Look,
    Read,
    Run,
    /// Writes, or puts something in its place.
    Write,
    /// Fails if something is there already.
    Make,
    Delete,
    /// Its mode, owner, times, attributes or links. Landlock governs only the last.
    Metadata,
    Truncate,
}

/// The arguments that hold a folder's descriptor and a path from there.
#[derive(Clone, Copy)]
pub struct Name {
    pub folder: Option<usize>,
    pub path: Option<usize>,
    pub act: Act,
}

/// What happens to a link at the end of a path.
#[derive(Clone, Copy)]
pub enum Link {
    Followed,
    Kept,
    /// Followed unless this argument has `AT_SYMLINK_NOFOLLOW`.
    ByFlag(usize),
}

/// What else a call points to.
#[derive(Clone, Copy)]
pub enum Data {
    Nothing,
    /// The flags of `open` are in this argument, and the mode in the next.
    OpenFlags(usize),
    /// `creat`.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    ImpliedFlags,
    /// An `open_how`.
    OpenHow,
    Words(usize),
    Text(usize),
    /// An argument, and how many bytes the kernel reads or fills there.
    In(usize, usize),
    Out(usize, usize),
    /// The same, with the size in the next argument.
    OutSized(usize),
    Other,
}

pub struct Syscall {
    pub number: c_long,
    pub names: &'static [Name],
    pub link: Link,
    pub data: Data,
}

impl Syscall {
    pub fn only_looks(&self) -> bool {
        self.names[0].act == Look
    }

    /// Whether Landlock lets it through. It covers `truncate` only from Linux 6.2.
    pub fn needs_guard(&self) -> bool {
        matches!(self.names, [Name { act: Metadata | Truncate, .. }])
    }
}

pub fn syscall(number: c_long) -> Option<&'static Syscall> {
    all().find(|syscall| syscall.number == number)
}

pub fn all() -> impl Iterator<Item = &'static Syscall> {
    EVERYWHERE.iter().chain(OLDER)
}

const fn call(number: c_long, names: &'static [Name], link: Link, data: Data) -> Syscall {
    Syscall { number, names, link, data }
}

const fn path(argument: usize, act: Act) -> Name {
    Name { folder: None, path: Some(argument), act }
}

const fn at(argument: usize, act: Act) -> Name {
    Name { folder: Some(argument), path: Some(argument + 1), act }
}

/// The only requests of `ioctl` that are filtered. They change a file that is open for reading:
/// its flags (two sizes), its extended flags, its generation (two ways), verity and encryption.
pub const CHANGING_REQUESTS: [u32; 7] =
    [0x4008_6602, 0x4004_6602, 0x401c_5820, 0x4008_7602, 0x4008_6604, 0x4080_6685, 0x800c_6613];

const DESCRIPTOR: Name = Name { folder: Some(0), path: None, act: Metadata };
const STAT: usize = size_of::<libc::stat>();
const STATX: usize = 256;
const TIMES: usize = size_of::<[libc::timespec; 2]>();
// The libc crate lacks these on some machines.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

const EVERYWHERE: &[Syscall] = &[
    call(libc::SYS_openat, &[at(0, Read)], Followed, OpenFlags(2)),
    call(libc::SYS_openat2, &[at(0, Read)], Followed, OpenHow),
    call(libc::SYS_execve, &[path(0, Run)], Kept, Words(1)),
    call(libc::SYS_execveat, &[at(0, Run)], Kept, Words(2)),
    call(libc::SYS_mkdirat, &[at(0, Make)], Kept, Nothing),
    call(libc::SYS_mknodat, &[at(0, Make)], Kept, Other),
    call(libc::SYS_symlinkat, &[at(1, Make)], Kept, Text(0)),
    call(libc::SYS_linkat, &[at(0, Metadata), at(2, Make)], Kept, Nothing),
    call(libc::SYS_unlinkat, &[at(0, Delete)], Kept, Nothing),
    call(RENAMEAT, &[at(0, Delete), at(2, Write)], Kept, Nothing),
    call(libc::SYS_renameat2, &[at(0, Delete), at(2, Write)], Kept, Nothing),
    call(libc::SYS_truncate, &[path(0, Truncate)], Followed, Nothing),
    call(libc::SYS_fchmod, &[DESCRIPTOR], Followed, Other),
    call(libc::SYS_fchmodat, &[at(0, Metadata)], Followed, Nothing),
    call(FCHMODAT2, &[at(0, Metadata)], ByFlag(3), Nothing),
    call(libc::SYS_fchown, &[DESCRIPTOR], Followed, Other),
    call(libc::SYS_fchownat, &[at(0, Metadata)], ByFlag(4), Nothing),
    call(libc::SYS_utimensat, &[at(0, Metadata)], ByFlag(3), In(2, TIMES)),
    call(libc::SYS_setxattr, &[path(0, Metadata)], Followed, Other),
    call(libc::SYS_lsetxattr, &[path(0, Metadata)], Kept, Other),
    call(libc::SYS_fsetxattr, &[DESCRIPTOR], Followed, Other),
    call(SETXATTRAT, &[at(0, Metadata)], ByFlag(2), Other),
    call(libc::SYS_removexattr, &[path(0, Metadata)], Followed, Other),
    call(libc::SYS_lremovexattr, &[path(0, Metadata)], Kept, Other),
    call(libc::SYS_fremovexattr, &[DESCRIPTOR], Followed, Other),
    call(REMOVEXATTRAT, &[at(0, Metadata)], ByFlag(2), Other),
    call(FILE_SETATTR, &[at(0, Metadata)], ByFlag(4), Other),
    call(libc::SYS_ioctl, &[DESCRIPTOR], Followed, Other),
    call(libc::SYS_newfstatat, &[at(0, Look)], ByFlag(3), Out(2, STAT)),
    call(libc::SYS_statx, &[at(0, Look)], ByFlag(2), Out(4, STATX)),
    call(libc::SYS_faccessat, &[at(0, Look)], Followed, Nothing),
    call(libc::SYS_faccessat2, &[at(0, Look)], ByFlag(3), Nothing),
    call(libc::SYS_readlinkat, &[at(0, Look)], Kept, OutSized(2)),
];

#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[Syscall] = &[];
#[cfg(target_arch = "x86_64")]
const OLDER: &[Syscall] = &[
    call(libc::SYS_open, &[path(0, Read)], Followed, OpenFlags(1)),
    call(libc::SYS_creat, &[path(0, Read)], Followed, ImpliedFlags),
    call(libc::SYS_mkdir, &[path(0, Make)], Kept, Nothing),
    call(libc::SYS_mknod, &[path(0, Make)], Kept, Other),
    call(libc::SYS_symlink, &[path(1, Make)], Kept, Text(0)),
    call(libc::SYS_link, &[path(0, Metadata), path(1, Make)], Kept, Nothing),
    call(libc::SYS_unlink, &[path(0, Delete)], Kept, Nothing),
    call(libc::SYS_rmdir, &[path(0, Delete)], Kept, Nothing),
    call(libc::SYS_rename, &[path(0, Delete), path(1, Write)], Kept, Nothing),
    call(libc::SYS_chmod, &[path(0, Metadata)], Followed, Nothing),
    call(libc::SYS_chown, &[path(0, Metadata)], Followed, Nothing),
    call(libc::SYS_lchown, &[path(0, Metadata)], Kept, Nothing),
    call(libc::SYS_utime, &[path(0, Metadata)], Followed, In(1, size_of::<libc::utimbuf>())),
    call(libc::SYS_utimes, &[path(0, Metadata)], Followed, In(1, TIMES)),
    call(libc::SYS_futimesat, &[at(0, Metadata)], Followed, In(2, TIMES)),
    call(libc::SYS_stat, &[path(0, Look)], Followed, Out(1, STAT)),
    call(libc::SYS_lstat, &[path(0, Look)], Kept, Out(1, STAT)),
    call(libc::SYS_access, &[path(0, Look)], Followed, Nothing),
    call(libc::SYS_readlink, &[path(0, Look)], Kept, OutSized(1)),
];
