//! The calls that name an address.
//!
//! To connect a caller elsewhere, a socket that is already connected is put in the place of its
//! own. So its memory stays as it was, and `getpeername` can show the address that it asked for.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use libc::c_int;
use rustix::io::Errno;
use rustix::net::RecvFlags;

use super::address::{Address, encoded, field, loopback};
use super::listener::{Call, Listener, Reply};
use super::located::locate;

const MAX_ADDRESS: usize = size_of::<libc::sockaddr_storage>();
const MAX_DATAGRAM: usize = 1 << 16;
const KEPT_DATAGRAM_SOCKETS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Tcp,
    Udp,
    Unix,
}

/// A call that connects, or that sends one datagram. A path has been resolved.
pub struct Attempt {
    pub protocol: Protocol,
    pub is_v6: bool,
    pub address: Address,
    pub connects: bool,
}

pub enum Verdict {
    Allow,
    Refuse(c_int),
    /// For a call that connects: the caller gets this socket in place of its own.
    HandOver(OwnedFd),
    /// For a datagram: it goes to this port on 127.0.0.1.
    Redirect(u16),
}

pub struct Sockets<'a, Decide> {
    listener: &'a Listener<'a>,
    decide: Decide,
    /// By inode, where each socket that was handed over is believed to lead.
    peers: HashMap<u64, SocketAddr>,
    /// Resolvers check where a reply came from, so `recvfrom` is made for them on these copies.
    datagram_sockets: VecDeque<(u64, OwnedFd)>,
}

impl<'a, Decide: FnMut(&Attempt) -> Verdict> Sockets<'a, Decide> {
    pub fn new(listener: &'a Listener<'a>, decide: Decide) -> Self {
        Self { listener, decide, peers: HashMap::new(), datagram_sockets: VecDeque::new() }
    }

    pub fn answer(&mut self, call: &Call) -> io::Result<Reply> {
        let [_, second, third, fourth, fifth, sixth] = call.args;
        match call.number {
            libc::SYS_connect => self.address(call, second, third, None),
            libc::SYS_sendto => self.address(call, fifth, sixth, Some(fourth)),
            libc::SYS_sendmsg => self.messages(call, 1, third),
            libc::SYS_sendmmsg => self.messages(call, third as u32, fourth),
            libc::SYS_getpeername => match self.peer(call) {
                Some((_, peer)) => self.show(call, peer, second, third).map(|()| Reply::Return(0)),
                None => Ok(Reply::Continue),
            },
            libc::SYS_recvfrom => self.receive(call),
            _ => Ok(Reply::Fail(libc::ENOSYS)),
        }
    }

    fn messages(&mut self, call: &Call, count: u32, flags: u64) -> io::Result<Reply> {
        for number in 0..u64::from(count.min(libc::UIO_MAXIOV as u32)) {
            let at = call.args[1].wrapping_add(number * size_of::<libc::mmsghdr>() as u64);
            // A header starts with the address and its length.
            let header = call.caller.read(at, 12)?;
            let name = field(&header, 0).map_or(0, u64::from_ne_bytes);
            let length = field(&header, 8).map_or(0, u32::from_ne_bytes);
            if name != 0 && length != 0 {
                match self.address(call, name, length.into(), Some(flags))? {
                    Reply::Continue => {}
                    refusal => return Ok(refusal),
                }
            }
        }
        Ok(Reply::Continue)
    }

    /// `sending` holds the flags of a call that sends.
    fn address(
        &mut self,
        call: &Call,
        at: u64,
        length: u64,
        sending: Option<u64>,
    ) -> io::Result<Reply> {
        let Some((protocol, is_v6)) = kind_of_socket(call)? else { return Ok(Reply::Continue) };
        match (protocol, sending) {
            // Fast Open connects with no `connect`. Otherwise TCP ignores the address.
            (Protocol::Tcp, Some(flags)) if flags as c_int & libc::MSG_FASTOPEN != 0 => {
                return Ok(Reply::Fail(libc::EOPNOTSUPP));
            }
            (Protocol::Tcp, Some(_)) => return Ok(Reply::Continue),
            (Protocol::Tcp, None) if self.peer(call).is_some() => return Err(Errno::ISCONN.into()),
            _ => {}
        }
        let bytes = call.caller.read(at, (length as u32 as usize).min(MAX_ADDRESS))?;
        let address = match (Address::parse(&bytes), protocol) {
            (Some(Address::Unspecified), _) if sending.is_none() => return Ok(Reply::Continue),
            (Some(Address::Path(path)), Protocol::Unix) => {
                let way = call.caller.way_to(libc::AT_FDCWD, path.as_os_str().as_bytes());
                let socket = locate(&way, true)?;
                Address::Path(socket.found.and(Some(socket.path)).ok_or(Errno::NOENT)?)
            }
            (Some(address @ Address::Abstract(_)), Protocol::Unix)
            | (Some(address @ Address::Internet(_)), Protocol::Tcp | Protocol::Udp) => address,
            _ => return Ok(Reply::Fail(libc::EINVAL)),
        };
        let attempt = Attempt { protocol, is_v6, address, connects: sending.is_none() };
        match ((self.decide)(&attempt), attempt.address) {
            (Verdict::Allow, _) => Ok(Reply::Continue),
            (Verdict::Refuse(errno), _) => Ok(Reply::Fail(errno)),
            (Verdict::HandOver(socket), Address::Internet(peer)) if attempt.connects => {
                self.hand_over(call, socket, peer, protocol)
            }
            (Verdict::Redirect(port), Address::Internet(asked)) if !attempt.connects => {
                let new = encoded(loopback(asked, port));
                self.write(call, at, &new[..new.len().min(bytes.len())])?;
                Ok(Reply::Continue)
            }
            _ => Ok(Reply::Fail(libc::EINVAL)),
        }
    }

    fn hand_over(
        &mut self,
        call: &Call,
        socket: OwnedFd,
        peer: SocketAddr,
        protocol: Protocol,
    ) -> io::Result<Reply> {
        let number = call.args[0] as c_int;
        let (flags, inode) = (call.caller.flags(number)?, rustix::fs::fstat(&socket)?.st_ino);
        rustix::io::ioctl_fionbio(&socket, flags & libc::O_NONBLOCK != 0)?;
        self.listener.give(call, Some(number), socket.as_fd(), flags)?;
        self.peers.insert(inode, peer);
        if protocol == Protocol::Udp {
            self.datagram_sockets.truncate(KEPT_DATAGRAM_SOCKETS - 1);
            self.datagram_sockets.push_front((inode, socket));
        }
        Ok(Reply::Return(0))
    }

    fn receive(&self, call: &Call) -> io::Result<Reply> {
        let [number, buffer, length, flags, address, address_length] = call.args;
        let kept = self.peer(call).and_then(|(inode, peer)| {
            Some((&self.datagram_sockets.iter().find(|kept| kept.0 == inode)?.1, peer))
        });
        let Some((socket, peer)) = kept else { return Ok(Reply::Continue) };
        let mut data = vec![0; (length as usize).min(MAX_DATAGRAM)];
        let flags = RecvFlags::from_bits_retain(flags as u32) | RecvFlags::DONTWAIT;
        match rustix::net::recv(socket, &mut data[..], flags) {
            Ok((count, whole)) => {
                self.write(call, buffer, &data[..count])?;
                self.show(call, peer, address, address_length)?;
                Ok(Reply::Return(whole as i64))
            }
            Err(Errno::AGAIN) if call.caller.flags(number as c_int)? & libc::O_NONBLOCK == 0 => {
                Ok(Reply::Continue)
            }
            Err(errno) => Err(errno.into()),
        }
    }

    fn peer(&self, call: &Call) -> Option<(u64, SocketAddr)> {
        let inode = call.caller.inode(call.args[0] as c_int).ok()?;
        Some((inode, *self.peers.get(&inode)?))
    }

    /// Gives an address back as the kernel does: cut to the room that there is, with its length.
    fn show(&self, call: &Call, peer: SocketAddr, at: u64, length_at: u64) -> io::Result<()> {
        let bytes = encoded(peer);
        let room = field(&call.caller.read(length_at, 4)?, 0).map_or(0, u32::from_ne_bytes);
        self.write(call, at, &bytes[..bytes.len().min(room as usize)])?;
        self.write(call, length_at, &(bytes.len() as u32).to_ne_bytes())
    }

    fn write(&self, call: &Call, at: u64, bytes: &[u8]) -> io::Result<()> {
        self.listener.require_waiting(call)?;
        call.caller.write(at, bytes)
    }
}

/// Its protocol, and whether that is over IPv6. `None` for netlink, which speaks to the kernel.
fn kind_of_socket(call: &Call) -> io::Result<Option<(Protocol, bool)>> {
    let (link, mut name) = (call.caller.descriptor(call.args[0] as c_int), [0u8; 32]);
    let length = match rustix::fs::getxattr(link, "system.sockprotoname", &mut name[..]) {
        Err(Errno::NOENT) => Err(Errno::BADF),
        Err(Errno::OPNOTSUPP | Errno::NODATA) => Err(Errno::NOTSOCK),
        other => other,
    }?;
    let name = name[..length].strip_suffix(b"\0").unwrap_or(&name[..length]);
    let protocol = match name.strip_suffix(b"v6").unwrap_or(name) {
        b"TCP" => Protocol::Tcp,
        b"UDP" => Protocol::Udp,
        b"UNIX" | b"UNIX-STREAM" => Protocol::Unix,
        b"NETLINK" => return Ok(None),
        _ => return Err(Errno::ACCESS.into()),
    };
    Ok(Some((protocol, name.ends_with(b"v6"))))
}
