//! Receiving the calls that wait, and answering them.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use libc::{c_int, c_long};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::caller::Caller;

const SET_FLAGS: libc::Ioctl = 0x4008_2104;
const SYNC_WAKE_UP: libc::c_ulong = 1;
const MOMENT: Timespec = Timespec { tv_sec: 0, tv_nsec: 1_000_000 };

pub enum Next {
    Call(Call),
    Nothing,
    /// Every filtered process has ended.
    End,
}

pub struct Call {
    pub id: u64,
    pub caller: Caller,
    pub number: c_long,
    pub args: [u64; 6],
}

#[derive(Debug, PartialEq)]
pub enum Reply {
    /// The kernel makes the call.
    Continue,
    Return(i64),
    Fail(c_int),
    /// The caller goes on waiting.
    NotYet,
}

impl From<io::Error> for Reply {
    fn from(error: io::Error) -> Self {
        Self::Fail(error.raw_os_error().unwrap_or(libc::EACCES))
    }
}

pub struct Listener<'a>(BorrowedFd<'a>);

impl<'a> Listener<'a> {
    pub fn new(listener: BorrowedFd<'a>) -> Self {
        // From Linux 6.6, caller and listener can take turns on one processor, which is quicker.
        // SAFETY: this request takes its flags by value.
        unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS, SYNC_WAKE_UP) };
        Self(listener)
    }

    /// Waits for a call, and unless it `is_patient` only for a moment.
    pub fn next(&self, is_patient: bool) -> io::Result<Next> {
        loop {
            let mut watched = [PollFd::new(&self.0, PollFlags::IN)];
            let limit = (!is_patient).then_some(&MOMENT);
            if rustix::io::retry_on_intr(|| poll(&mut watched, limit))? == 0 {
                return Ok(Next::Nothing);
            }
            if watched[0].revents().intersects(PollFlags::HUP | PollFlags::NVAL) {
                return Ok(Next::End);
            }
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut it = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            // SAFETY: this request fills a `seccomp_notif`.
            match unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut it) } {
                Ok(_) => {
                    let (number, args) = (it.data.nr.into(), it.data.args);
                    return Ok(Next::Call(Call {
                        id: it.id,
                        caller: Caller(it.pid),
                        number,
                        args,
                    }));
                }
                // The caller was killed or interrupted meanwhile.
                Err(error) if error.raw_os_error() == Some(libc::ENOENT) => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Whether the call is done with.
    pub fn reply(&self, call: &Call, reply: Reply) -> bool {
        let (val, error, flags) = match reply {
            Reply::NotYet => return false,
            Reply::Continue => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Reply::Return(value) => (value, 0, 0),
            Reply::Fail(errno) => (0, -errno, 0),
        };
        let mut response = libc::seccomp_notif_resp { id: call.id, val, error, flags };
        // SAFETY: this request reads a `seccomp_notif_resp`. It fails only if the caller is gone.
        _ = unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
        true
    }

    /// Whether the caller still waits, and so its process id is still its own.
    pub fn require_waiting(&self, call: &Call) -> io::Result<()> {
        // SAFETY: this request reads a `u64`.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { call.id }) }.map(drop)
    }

    /// Gives the caller `file`, perhaps in the place of its descriptor `number`.
    pub fn give(
        &self,
        call: &Call,
        number: Option<c_int>,
        file: BorrowedFd,
        flags: c_int,
    ) -> io::Result<c_int> {
        let mut added = libc::seccomp_notif_addfd {
            id: call.id,
            flags: number.map_or(0, |_| libc::SECCOMP_ADDFD_FLAG_SETFD as u32),
            srcfd: file.as_raw_fd() as u32,
            newfd: number.unwrap_or(0) as u32,
            newfd_flags: (flags & libc::O_CLOEXEC) as u32,
        };
        // SAFETY: this request reads a `seccomp_notif_addfd`.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut added) }
    }

    /// # Safety
    ///
    /// `T` must be the type that `request` takes.
    unsafe fn control<T>(&self, request: libc::Ioctl, data: &mut T) -> io::Result<c_int> {
        loop {
            // SAFETY: `data` is valid for the whole call, and the caller vouches for its type.
            let result = unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut *data) };
            match io::Error::last_os_error() {
                _ if result >= 0 => return Ok(result),
                error if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
    }
}
