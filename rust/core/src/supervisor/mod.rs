//! A seccomp listener that decides where a process tree connects, and whose metadata it changes.
//!
//! It needs no privilege, no namespace and no `pidfd_getfd`. Like confinement it guards against
//! bugs, not against code that races it. Once its listener is closed, every filtered call fails.

mod address;
mod caller;
mod filter;
mod listener;
mod metadata;
mod sockets;

use std::io;
use std::os::fd::BorrowedFd;
use std::path::PathBuf;

pub use address::Address;
pub use filter::{Watched, filter_calls};
use listener::{Listener, Reply};
use sockets::Sockets;
pub use sockets::{Attempt, Protocol, Verdict};

/// Answers the filtered calls until no process is left that could make one.
///
/// Metadata may change beneath `writable`, and `decide` is asked about every address.
pub fn supervise(
    listener: BorrowedFd,
    writable: &[PathBuf],
    decide: impl FnMut(&Attempt) -> Verdict,
) -> io::Result<()> {
    let listener = Listener::new(listener);
    let mut sockets = Sockets::new(&listener, decide);
    while let Some(call) = listener.next()? {
        let reply = match metadata::syscall(call.number) {
            Some(syscall) => metadata::answer(syscall, &call, writable),
            None => sockets.answer(&call),
        };
        listener.reply(&call, reply.unwrap_or_else(Reply::from));
    }
    Ok(())
}
