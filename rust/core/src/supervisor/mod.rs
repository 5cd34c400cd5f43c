//! A seccomp listener that decides where a process tree connects, and sees what files it touches.
//!
//! It needs no privilege, no namespace and no `pidfd_getfd`. Like confinement it guards against
//! bugs, not against code that races it. Once its listener is closed, every filtered call fails.

mod address;
mod caller;
mod copies;
mod files;
mod filter;
mod listener;
mod located;
mod sockets;
mod syscalls;
mod touches;

use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;

pub use address::Address;
pub use copies::Copies;
pub use files::FileRules;
use files::Files;
pub use filter::{Watched, filter_calls};
use listener::{Listener, Reply};
use sockets::Sockets;
pub use sockets::{Attempt, Protocol, Verdict};
pub use syscalls::Act;
pub use touches::{Touch, Touches};

/// Answers the filtered calls until no process is left that could make one.
///
/// `decide` is asked about every address, and `permits` about the changes that `Touches` names.
pub fn supervise(
    listener: BorrowedFd,
    rules: FileRules,
    decide: impl FnMut(&Attempt) -> Verdict,
    permits: impl FnMut(&Path) -> bool,
) -> io::Result<()> {
    let listener = Listener::new(listener);
    let mut sockets = Sockets::new(&listener, decide);
    let mut files = Files::new(&listener, rules, permits);
    while let Some(call) = listener.next()? {
        let reply = match syscalls::syscall(call.number) {
            Some(syscall) => files.answer(syscall, &call),
            None => sockets.answer(&call),
        };
        listener.reply(&call, reply.unwrap_or_else(Reply::from));
    }
    Ok(())
}
