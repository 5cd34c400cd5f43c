//! Looking at a thread that waits in a call, through /proc.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use libc::c_int;

const MAX_WORDS: u64 = 256;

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
        self.read_short_text(at).map_or_else(|| self.read_any_text(at), Ok)
    }

    /// One call in place of three. A sandbox may forbid it.
    fn read_short_text(self, at: u64) -> Option<Vec<u8>> {
        let mut bytes = [0u8; 256];
        let iov_len = bytes.len();
        let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len };
        let theirs = libc::iovec { iov_base: at as *mut _, iov_len };
        // SAFETY: the kernel writes at most `iov_len` bytes to `bytes`, and checks `theirs` itself.
        let count = unsafe { libc::process_vm_readv(self.0 as _, &ours, 1, &theirs, 1, 0) };
        let read = &bytes[..usize::try_from(count).ok()?];
        Some(read[..read.iter().position(|&byte| byte == 0)?].to_vec())
    }

    fn read_any_text(self, at: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; libc::PATH_MAX as usize];
        let count = File::open(self.entry("mem"))?.read_at(&mut bytes, at).map_err(fault)?;
        bytes.truncate(bytes[..count].iter().position(|&byte| byte == 0).unwrap_or(count));
        Ok(bytes)
    }

    /// The start of a list such as a program's arguments, each cut as a path would be.
    pub fn read_words(self, at: u64) -> Vec<OsString> {
        let word = |number: u64| {
            let pointer = self.read(at.wrapping_add(8 * number), 8).ok()?.try_into().ok()?;
            self.read_text(u64::from_ne_bytes(pointer)).ok().map(OsString::from_vec)
        };
        (0..MAX_WORDS).map_while(word).collect()
    }

    /// Whether it has made itself undumpable, which closes its memory to the supervisor.
    pub fn is_hidden(self) -> bool {
        File::open(self.entry("mem")).is_err_and(|it| it.kind() == io::ErrorKind::PermissionDenied)
    }

    /// The id of the process that the thread belongs to.
    pub fn process(self) -> u32 {
        self.status("Tgid:").unwrap_or(self.0)
    }

    pub fn exists(self) -> bool {
        self.entry("").exists()
    }

    /// Whether the process that it knows as `other` is in its own tree.
    pub fn is_kin_of(self, other: u32) -> bool {
        let namespace = |it: Self| fs::read_link(it.entry("ns/pid")).ok();
        // In a namespace of its own, it knows no others.
        namespace(self) != namespace(Self(std::process::id()))
            || self.keeper() == Self(other).keeper()
    }

    /// Its ancestor that is the supervisor's own child.
    fn keeper(self) -> Option<u32> {
        match self.status("PPid:")? {
            parent if parent == std::process::id() => Some(self.process()),
            parent => Self(parent).keeper(),
        }
    }

    fn status(self, label: &str) -> Option<u32> {
        let about = fs::read(self.entry("status")).ok()?;
        let about = String::from_utf8_lossy(&about);
        about.lines().find_map(|line| line.strip_prefix(label)?.trim().parse().ok())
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
        Ok(self.about(number, "flags:", 8)? as c_int)
    }

    /// Where in an open file the next write goes.
    pub fn position(self, number: c_int) -> io::Result<u64> {
        self.about(number, "pos:", 10)
    }

    fn about(self, number: c_int, label: &str, radix: u32) -> io::Result<u64> {
        let about = fs::read_to_string(self.entry(&format!("fdinfo/{number}")))?;
        let digits = about.lines().find_map(|line| line.strip_prefix(label)).unwrap_or("");
        u64::from_str_radix(digits.trim(), radix).map_err(io::Error::other)
    }

    /// A path that leads the supervisor where `name` leads the caller from the folder `start`.
    pub fn way_to(self, start: c_int, name: &[u8]) -> PathBuf {
        if name.is_empty() {
            return self.descriptor(start);
        }
        let own = OWN_NAMES.iter().chain(&[("/", "root/")]).find_map(|(own, place)| {
            let mut path = self.entry(place).into_os_string();
            path.push(OsStr::from_bytes(name.strip_prefix(own.as_bytes())?));
            Some(PathBuf::from(path))
        });
        own.unwrap_or_else(|| self.descriptor(start).join(OsStr::from_bytes(name)))
    }

    fn entry(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }
}

fn fault(_: io::Error) -> io::Error {
    io::Error::from_raw_os_error(libc::EFAULT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_read_agrees_with_the_plain_one() {
        let own = Caller(std::process::id());
        for length in [0, 1, 255, 256, 4000] {
            let text = [vec![b'a'; length], vec![0]].concat();
            let at = text.as_ptr() as u64;
            assert_eq!(own.read_any_text(at).unwrap(), text[..length]);
            assert_eq!(own.read_short_text(at), (length < 256).then(|| text[..length].to_vec()));
        }
        assert!(own.read_text(8).is_err());
    }
}
