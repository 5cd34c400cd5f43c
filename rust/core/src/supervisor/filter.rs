//! The kernel's side: which calls wait for the listener, and which fail at once.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::sync::mpsc;
use std::thread;

use libc::{c_int, c_long, sock_filter};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use super::gate;
use super::syscalls::{self, Data};

/// What the listener is asked about.
#[derive(Clone, Copy)]
pub struct Watched {
    pub network: bool,
    pub metadata: bool,
    /// Every call that opens, changes or runs a file.
    pub files: bool,
    /// Also those that ask for a file's status, which only copies need.
    pub looks: bool,
}

const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(all(target_arch = "aarch64", target_endian = "little")) {
    Some(0xC000_00B7)
} else {
    None
};
/// Calls of the x32 ABI have numbers from here up.
const X32: u32 = 0x4000_0000;
const ALLOW: sock_filter = statement(libc::BPF_RET, libc::SECCOMP_RET_ALLOW);
const NOTIFY: sock_filter = statement(libc::BPF_RET, libc::SECCOMP_RET_USER_NOTIF);

/// Filters the calling thread and all that it starts, for good. The listener is sent over `line`.
pub fn filter_calls(watched: Watched, line: BorrowedFd) -> io::Result<()> {
    let architecture = ARCHITECTURE.ok_or(io::Error::from_raw_os_error(libc::ENOSYS))?;
    let (made, listener) = mpsc::channel::<OwnedFd>();
    thread::scope(|scope| {
        // Sending is one of the filtered calls, so a thread from before the filter does it.
        let sender = scope.spawn(move || listener.recv().map_or(Ok(()), |it| send(&it, line)));
        let installed = install(&program(architecture, watched)).map(|it| made.send(it));
        drop(made);
        installed.and(sender.join().expect("sending does not panic"))
    })
}

fn send(listener: &OwnedFd, line: BorrowedFd) -> io::Result<()> {
    let (mut space, sent) =
        ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [listener.as_fd()]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&sent));
    sendmsg(line, &[IoSlice::new(b"L")], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

fn install(program: &[sock_filter]) -> io::Result<OwnedFd> {
    let header =
        libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the kernel only reads `header` and `program`, which outlive the call.
    let listener = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize);
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &header)
    };
    if listener < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as c_int) })
}

fn program(architecture: u32, watched: Watched) -> Vec<sock_filter> {
    let missing = fail(libc::ENOSYS);
    let mut code = vec![load(4), jump(libc::BPF_JEQ, architecture, 1, 0), missing];
    code.extend([load(0), jump(libc::BPF_JGE, X32, 0, 1), missing]);
    let mut on = |number: c_long, block: &[sock_filter]| {
        code.push(jump(libc::BPF_JEQ, number as u32, 0, block.len() as u8));
        code.extend(block);
    };
    // A ring makes calls that no filter sees. Runtimes do without one.
    on(libc::SYS_io_uring_setup, &[missing]);
    if watched.network {
        on(libc::SYS_socket, &only_plain_sockets());
        for number in [libc::SYS_connect, libc::SYS_sendmsg, libc::SYS_sendmmsg] {
            on(number, &[NOTIFY]);
        }
        on(libc::SYS_getpeername, &[NOTIFY]);
        on(libc::SYS_sendto, &notify_unless_null(4));
        on(libc::SYS_recvfrom, &notify_unless_null(4));
    }
    if watched.metadata {
        on(libc::SYS_kill, &[NOTIFY]);
    }
    if watched.files {
        // A process that is not dumpable would be closed to the listener, so that seems to succeed.
        let dumpable = jump(libc::BPF_JEQ, libc::PR_SET_DUMPABLE as u32, 0, 1);
        on(libc::SYS_prctl, &[load_argument(0, 0), dumpable, fail(0), ALLOW]);
    }
    for syscall in syscalls::all() {
        let is_watched = if syscall.only_looks() { watched.looks } else { watched.files };
        let is_watched = is_watched || (watched.metadata && syscall.needs_guard());
        match syscall.data {
            _ if is_watched && syscall.number == libc::SYS_ioctl => {
                on(syscall.number, &notify_if_among(1, &syscalls::CHANGING_REQUESTS));
            }
            _ if is_watched => on(syscall.number, &[NOTIFY]),
            Data::OpenFlags(at) if watched.metadata => {
                on(syscall.number, &notify_if_it_empties_unasked(at as u32));
            }
            Data::OpenHow if watched.metadata => on(syscall.number, &[NOTIFY]),
            _ => {}
        }
    }
    for (number, argument) in gate::WRITES.into_iter().filter(|_| watched.files) {
        // The standard streams carry the server's messages, and stay in the kernel.
        on(number, &[load_argument(argument, 0), jump(libc::BPF_JGT, 2, 0, 1), NOTIFY, ALLOW]);
    }
    code.push(ALLOW);
    code
}

/// Unix, netlink, TCP and UDP. Other kinds have ways out of their own.
fn only_plain_sockets() -> Vec<sock_filter> {
    const TYPE_WITHOUT_FLAGS: u32 = 0xf;
    let then = |values: &[c_int], skip_if_any: bool, result: sock_filter| {
        let tests = values.iter().zip(1..).map(|(&value, place)| {
            let to_result = values.len() as u8 - place;
            let is_last = to_result == 0;
            let (equal, other) = (to_result + skip_if_any as u8, (is_last && !skip_if_any) as u8);
            jump(libc::BPF_JEQ, value as u32, equal, other)
        });
        tests.chain([result]).collect::<Vec<_>>()
    };
    [
        vec![load_argument(0, 0)],
        then(&[libc::AF_UNIX, libc::AF_NETLINK], false, ALLOW),
        then(&[libc::AF_INET, libc::AF_INET6], true, fail(libc::EAFNOSUPPORT)),
        vec![load_argument(1, 0), statement(libc::BPF_ALU | libc::BPF_AND, TYPE_WITHOUT_FLAGS)],
        then(&[libc::SOCK_STREAM, libc::SOCK_DGRAM], true, fail(libc::EPROTONOSUPPORT)),
        vec![load_argument(2, 0)],
        then(&[0, libc::IPPROTO_TCP, libc::IPPROTO_UDP], true, fail(libc::EPROTONOSUPPORT)),
        vec![ALLOW],
    ]
    .concat()
}

fn notify_if_among(argument: u32, values: &[u32]) -> Vec<sock_filter> {
    let tests = values.iter().flat_map(|&value| [jump(libc::BPF_JEQ, value, 0, 1), NOTIFY]);
    [load_argument(argument, 0)].into_iter().chain(tests).chain([ALLOW]).collect()
}

/// An `open` with `O_TRUNC` that does not ask to write.
fn notify_if_it_empties_unasked(flags: u32) -> [sock_filter; 5] {
    let mask = (libc::O_TRUNC | libc::O_WRONLY | libc::O_RDWR) as u32;
    [
        load_argument(flags, 0),
        statement(libc::BPF_ALU | libc::BPF_AND, mask),
        jump(libc::BPF_JEQ, libc::O_TRUNC as u32, 0, 1),
        NOTIFY,
        ALLOW,
    ]
}

/// `send` and `recv` are `sendto` and `recvfrom` with no address, and stay in the kernel.
fn notify_unless_null(argument: u32) -> [sock_filter; 6] {
    [
        load_argument(argument, 0),
        jump(libc::BPF_JEQ, 0, 0, 3),
        load_argument(argument, 1),
        jump(libc::BPF_JEQ, 0, 0, 1),
        ALLOW,
        NOTIFY,
    ]
}

const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

const fn jump(test: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: (libc::BPF_JMP | test) as u16, jt, jf, k }
}

/// A word of `seccomp_data`.
const fn load(offset: u32) -> sock_filter {
    statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset)
}

const fn load_argument(argument: u32, half: u32) -> sock_filter {
    load(16 + 8 * argument + 4 * half)
}

const fn fail(errno: c_int) -> sock_filter {
    statement(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32)
}
