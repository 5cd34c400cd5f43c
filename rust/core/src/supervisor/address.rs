//! A `sockaddr`, as bytes and as a value.

use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Internet(SocketAddr),
    Path(PathBuf),
    /// A Unix socket's name that is not in the file system.
    Abstract(Vec<u8>),
    /// `AF_UNSPEC`, with which `connect` ends an association.
    Unspecified,
}

impl Address {
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let (family, rest) = bytes.split_first_chunk()?;
        let internet = |ip| Some(SocketAddr::new(ip, u16::from_be_bytes(*rest.first_chunk()?)));
        Some(match u16::from_ne_bytes(*family).into() {
            libc::AF_UNSPEC => Self::Unspecified,
            libc::AF_INET => Self::Internet(internet(IpAddr::from(field::<4>(bytes, 4)?))?),
            libc::AF_INET6 => Self::Internet(internet(IpAddr::from(field::<16>(bytes, 8)?))?),
            libc::AF_UNIX => match rest.split_first()? {
                (0, name) => Self::Abstract(name.to_vec()),
                _ => Self::Path(OsStr::from_bytes(rest.split(|&byte| byte == 0).next()?).into()),
            },
            _ => return None,
        })
    }
}

pub fn encoded(address: SocketAddr) -> Vec<u8> {
    let start =
        |family: i32| [(family as u16).to_ne_bytes(), address.port().to_be_bytes()].concat();
    match address.ip() {
        IpAddr::V4(ip) => [&start(libc::AF_INET), &ip.octets()[..], &[0; 8]].concat(),
        IpAddr::V6(ip) => [&start(libc::AF_INET6), &[0; 4][..], &ip.octets(), &[0; 4]].concat(),
    }
}

/// `port` on 127.0.0.1, spelled in the family of `like`.
pub fn loopback(like: SocketAddr, port: u16) -> SocketAddr {
    const MAPPED: Ipv6Addr = Ipv4Addr::LOCALHOST.to_ipv6_mapped();
    SocketAddr::new(if like.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { MAPPED.into() }, port)
}

pub fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn an_address_reads_back(ip: IpAddr, port: u16) {
            let address = SocketAddr::new(ip, port);
            prop_assert_eq!(Address::parse(&encoded(address)), Some(Address::Internet(address)));
        }

        #[test]
        fn any_bytes_are_read_or_refused(family in 0u16..12, rest: Vec<u8>) {
            let is_whole = match family.into() {
                libc::AF_UNSPEC => true,
                libc::AF_UNIX => !rest.is_empty(),
                libc::AF_INET => rest.len() >= 6,
                libc::AF_INET6 => rest.len() >= 22,
                _ => false,
            };
            let read = Address::parse(&[&family.to_ne_bytes()[..], &rest].concat());
            prop_assert_eq!(read.is_some(), is_whole);
        }
    }
}
