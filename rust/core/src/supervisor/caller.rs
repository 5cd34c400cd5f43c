//! Looking at a thread that waits in a call, through /proc.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use libc::c_int;
use rustix::fs::{Mode, OFlags};

/// Names that would otherwise lead to the listener's own files, and their place in /proc/PID.
const OWN_NAMES: [(&str, &str); 6] = [
    ("/proc/self/", ""),
    ("/proc/thread-self/", ""),
    ("/dev/fd/", "fd/"),
    ("/dev/stdin", "fd/0"),
    ("/dev/stdout", "fd/1"),
    ("/dev/stderr", "fd/2"),
];

#[derive(Clone, Copy)]
pub struct Caller(pub u32);

impl Caller {
    pub fn read(self, at: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        File::open(self.entry("mem"))?.read_exact_at(&mut bytes, at).map_err(fault)?;
        Ok(bytes)
    }

    pub fn read_text(self, at: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        let count = File::open(self.entry("mem"))?.read_at(&mut bytes, at).map_err(fault)?;
        bytes.truncate(bytes[..count].iter().position(|&byte| byte == 0).unwrap_or(count));
        Ok(bytes)
    }

    pub fn write(self, at: u64, bytes: &[u8]) -> io::Result<()> {
        File::options().write(true).open(self.entry("mem"))?.write_all_at(bytes, at).map_err(fault)
    }

    /// The link that leads to an open file, or to the working folder for `AT_FDCWD`.
    pub fn descriptor(self, number: c_int) -> PathBuf {
        match number {
            libc::AT_FDCWD => self.entry("cwd"),
            _ => self.entry(&format!("fd/{number}")),
        }
    }

    pub fn inode(self, number: c_int) -> io::Result<u64> {
        Ok(fs::metadata(self.descriptor(number))?.ino())
    }

    /// Such as `O_NONBLOCK` and `O_CLOEXEC`.
    pub fn flags(self, number: c_int) -> io::Result<c_int> {
        let about = fs::read_to_string(self.entry(&format!("fdinfo/{number}")))?;
        let octal = about.lines().find_map(|line| line.strip_prefix("flags:")).unwrap_or("");
        c_int::from_str_radix(octal.trim(), 8).map_err(io::Error::other)
    }

    /// Where `name` leads from the folder `start`, as the kernel resolves it for the caller.
    pub fn resolve(self, start: c_int, name: &[u8], follows_link: bool) -> io::Result<PathBuf> {
        if name.is_empty() {
            return fs::read_link(self.descriptor(start));
        }
        let own = OWN_NAMES.iter().chain(&[("/", "root/")]).find_map(|(own, place)| {
            let mut path = self.entry(place).into_os_string();
            path.push(OsStr::from_bytes(name.strip_prefix(own.as_bytes())?));
            Some(PathBuf::from(path))
        });
        let path = own.unwrap_or_else(|| self.descriptor(start).join(OsStr::from_bytes(name)));
        let link = if follows_link { OFlags::empty() } else { OFlags::NOFOLLOW };
        let found = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | link, Mode::empty())?;
        fs::read_link(Path::new("/proc/self/fd").join(found.as_raw_fd().to_string()))
    }

    fn entry(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }
}

fn fault(_: io::Error) -> io::Error {
    io::Error::from_raw_os_error(libc::EFAULT)
}
