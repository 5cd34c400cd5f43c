//! Linux's cheaper system calls. Each has a fallback, since a kernel or a sandbox may refuse it.

use std::ffi::CStr;
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};

use rustix::fs::{FileType, Mode, OFlags, RawDir, ResolveFlags};
use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};

pub use super::landlock::{landlock_abi, landlock_restrict};

/// Lists directories through one buffer, with no allocation for an entry.
#[derive(Default)]
pub struct Lister {
    buffer: Vec<u8>,
}

impl Lister {
    pub fn list<E>(
        &mut self,
        folder: BorrowedFd<'_>,
        failed: impl Fn(Errno) -> E,
        mut visit: impl FnMut(&CStr, FileType) -> Result<(), E>,
    ) -> Result<(), E> {
        self.buffer.reserve(32 << 10);
        let mut entries = RawDir::new(folder, self.buffer.spare_capacity_mut());
        while let Some(entry) = entries.next() {
            let entry = entry.map_err(&failed)?;
            visit(entry.file_name(), entry.file_type())?;
        }
        Ok(())
    }
}

/// Opens a directory several levels down in one call, following no link on the way.
///
/// After `None` the caller goes a level at a time, which also finds the level that is at fault.
pub fn open_beneath(base: BorrowedFd<'_>, names: &[&[u8]]) -> Option<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
    rustix::fs::openat2(base, names.join(&b'/'), flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
        .ok()
}

/// The clock that dates files, in seconds and nanoseconds. No later write gets an earlier time.
pub fn file_clock() -> (i64, i64) {
    let now = clock_gettime(ClockId::RealtimeCoarse);
    (now.tv_sec, now.tv_nsec)
}

/// What tells this run of the system from every other.
pub fn boot_id() -> Option<Vec<u8>> {
    std::fs::read("/proc/sys/kernel/random/boot_id").ok()
}

/// Whether the file's ctime moves on any write by a process that has yet to open it.
///
/// On tmpfs a write through a new mapping leaves it, and an overlay grants a lease on a mapped file.
pub fn dates_every_write(fd: BorrowedFd<'_>) -> bool {
    rustix::fs::fstatfs(fd).is_ok_and(|it| it.f_type == libc::EXT4_SUPER_MAGIC)
}

/// Whether surely no process has the file open or mapped for writing: only then is a lease granted.
pub fn has_no_writer(fd: BorrowedFd<'_>) -> bool {
    const F_SETSIG: i32 = 10;
    // SAFETY: these commands take no pointer, and `fd` is open.
    let set = |command, value: i32| unsafe { libc::fcntl(fd.as_raw_fd(), command, value) == 0 };
    // Whoever opens the file meanwhile signals us, by default with the fatal SIGIO.
    set(F_SETSIG, libc::SIGURG)
        && set(libc::F_SETLEASE, libc::F_RDLCK)
        && set(libc::F_SETLEASE, libc::F_UNLCK)
}

/// Closes each run of consecutive descriptors with one call.
pub fn close_all(descriptors: &mut Vec<OwnedFd>) {
    descriptors.sort_unstable_by_key(AsRawFd::as_raw_fd);
    while let Some(last) = descriptors.last().map(AsRawFd::as_raw_fd) {
        let downwards = descriptors.iter().rev().zip((0..=last).rev());
        let length = downwards.take_while(|(fd, number)| fd.as_raw_fd() == *number).count();
        let run = descriptors.drain(descriptors.len() - length..);
        // SAFETY: `run` owns every descriptor in the range, and gives them up if they are closed.
        if length > 1 && unsafe { close_range(last as u32 + 1 - length as u32, last as u32, 0) } {
            run.for_each(|fd| _ = fd.into_raw_fd());
        }
    }
}

/// Gives the calling thread a descriptor table that holds only `keep` and the standard streams.
///
/// Threads that share a table fight over its lock, and their descriptors form no runs.
///
/// # Safety
///
/// From now on the thread must use no other descriptor that it did not open, and hand none over.
pub unsafe fn own_descriptor_table(keep: BorrowedFd<'_>) -> bool {
    let keep = keep.as_raw_fd() as u32;
    // SAFETY: the set is initialised before it is read. The ranges are closed only in this
    // thread's copy of the table, where the caller has promised not to use them.
    unsafe {
        // A signal handler may write to a descriptor, so it must run on another thread.
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&mut signals);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
        let owned = close_range(keep.max(2) + 1, u32::MAX, libc::CLOSE_RANGE_UNSHARE);
        if owned && keep > 3 {
            close_range(3, keep - 1, 0);
        }
        owned
    }
}

/// # Safety
///
/// Nothing may use the descriptors afterwards.
unsafe fn close_range(first: u32, last: u32, flags: u32) -> bool {
    // SAFETY: the call takes no pointer, and the caller answers for the descriptors.
    unsafe { libc::syscall(libc::SYS_close_range, first, last, flags) == 0 }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn a_file_has_a_writer_just_while_it_is_open_for_writing() {
        let written = tempfile::NamedTempFile::new().unwrap();
        let read = std::fs::File::open(written.path()).unwrap();
        assert!(!has_no_writer(read.as_fd()));
        let _path = written.into_temp_path();
        // Another test's thread may hold a copy of the descriptor for a moment.
        assert!((0..1000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(1));
            has_no_writer(read.as_fd())
        }));
    }

    #[test]
    fn closing_in_runs_closes_those_given_and_no_others() {
        let (mut readers, mut given, mut kept) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..3 {
            let (reader, writer) = std::io::pipe().unwrap();
            given.extend((0..4).map(|_| OwnedFd::from(writer.try_clone().unwrap())));
            kept.push(writer);
            readers.push(reader);
        }
        close_all(&mut given);
        for (reader, mut writer) in readers.into_iter().zip(kept) {
            writer.write_all(b"open").unwrap();
            drop(writer);
            assert_eq!(std::io::read_to_string(reader).unwrap(), "open");
        }
    }

    #[test]
    fn a_thread_with_its_own_table_keeps_one_descriptor_and_harms_none() {
        let (mut reader, mut writer) = std::io::pipe().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                // SAFETY: this thread uses only the descriptor that it keeps.
                unsafe { own_descriptor_table(writer.as_fd()) };
                (&writer).write_all(b"a").unwrap();
            });
        });
        writer.write_all(b"b").unwrap();
        let mut both = [0; 2];
        reader.read_exact(&mut both).unwrap();
        assert_eq!(&both, b"ab");
    }
}
