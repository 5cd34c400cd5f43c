//! A seccomp listener that decides where a process tree connects, and sees what files it touches.
//!
//! It needs no privilege, no namespace and no `pidfd_getfd`. Like confinement it guards against
//! bugs, not against code that races it. Once its listener is closed, every filtered call fails.

mod address;
mod caller;
mod copies;
mod files;
mod filter;
mod gate;
mod listener;
mod located;
mod signals;
mod sockets;
mod syscalls;
mod touches;
mod view;

use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;

pub use address::Address;
pub use copies::Copies;
pub use files::FileRules;
use files::Files;
pub use filter::{Watched, filter_calls};
pub use gate::{Operation, Passage};
use listener::{Listener, Next, Reply};
use sockets::Sockets;
pub use sockets::{Attempt, Protocol, Verdict};
pub use syscalls::Act;
pub use touches::{Touch, Touches};
pub use view::View;

/// Answers the filtered calls until no process is left that could make one.
///
/// `decide` is asked about every address, and `permits` and `gate` about what `Touches` names.
pub fn supervise(
    listener: BorrowedFd,
    rules: FileRules,
    decide: impl FnMut(&Attempt) -> Verdict,
    permits: impl FnMut(&Path) -> bool,
    gate: impl FnMut(Operation) -> Passage,
) -> io::Result<()> {
    let listener = Listener::new(listener);
    let mut sockets = Sockets::new(&listener, decide);
    let mut files = Files::new(&listener, rules, permits, gate);
    let mut waiting = Vec::new();
    loop {
        match listener.next(waiting.is_empty())? {
            Next::Call(call) => waiting.push(call),
            Next::Nothing => waiting.retain(|call| listener.require_waiting(call).is_ok()),
            Next::End => return Ok(()),
        }
        waiting.retain(|call| {
            let reply = match (syscalls::syscall(call.number), gate::written_descriptor(call)) {
                (Some(syscall), _) => files.answer(syscall, call),
                (None, Some(descriptor)) => Ok(files.answer_write(descriptor, call)),
                _ if call.number == libc::SYS_kill => Ok(signals::answer(call)),
                (None, None) => sockets.answer(call),
            };
            !listener.reply(call, reply.unwrap_or_else(Reply::from))
        });
    }
}
