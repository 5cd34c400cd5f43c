use crate::limits::Budget;
use crate::tree::{Listing, join};
use crate::{Algorithm, Error, Kind, Limit, Limits, Snapshot};
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};
use sha2::Digest as _;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::path::Path;

pub struct Options {
    pub limits: Limits,
    pub algorithm: Algorithm,
    pub threads: Option<std::num::NonZeroUsize>,
}

pub fn snapshot(
    root: &Path,
    o: &Options,
    _stop: &mut dyn FnMut() -> bool,
) -> Result<Snapshot, Error> {
    let mut tries = 0;
    loop {
        let fd = fs::open(root, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
            .map_err(|e| Error::Unreadable { path: vec![], source: e.into() })?;
        let mut all = vec![];
        match visit(fd, &[], 1, o, &Budget::new(o.limits), &mut all) {
            Err(Error::Unstable { .. }) if tries < 3 => tries += 1,
            r => return r.map(|_| Snapshot::new(o.algorithm, all)),
        }
    }
}

fn visit(
    fd: OwnedFd,
    at: &[u8],
    depth: u64,
    o: &Options,
    b: &Budget,
    all: &mut Vec<Listing>,
) -> Result<u32, Error> {
    let id = all.len();
    all.push(Listing::default());
    let mut l = Listing::default();
    let bad = |p: &[u8], e: rustix::io::Errno| {
        if e == rustix::io::Errno::NOENT {
            Error::Unstable { path: p.to_vec() }
        } else {
            Error::Unreadable { path: p.to_vec(), source: e.into() }
        }
    };
    let mut names = vec![];
    for e in fs::Dir::read_from(&fd).map_err(|e| bad(at, e))? {
        let n = e.map_err(|e| bad(at, e))?.file_name().to_bytes().to_vec();
        if n != b"." && n != b".." {
            names.push(n)
        }
    }
    names.sort();
    for n in names {
        let mut p = at.to_vec();
        join(&mut p, &n);
        let charge = |k, a| b.charge(k, a).map_err(|limit| Error::Limit { limit, path: p.clone() });
        charge(Limit::Depth, depth)?;
        let st = fs::statat(&fd, &n[..], AtFlags::SYMLINK_NOFOLLOW).map_err(|e| bad(&p, e))?;
        let kind = match FileType::from_raw_mode(st.st_mode) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Dir,
            FileType::Symlink => Kind::Symlink,
            _ => Kind::Other,
        };
        charge(if kind == Kind::Dir { Limit::Folders } else { Limit::Files }, 1)?;
        let mut node = *l.push(&n, kind).unwrap();
        node.mode = st.st_mode as u16 & 0o7777;
        let open = || {
            fs::openat(
                &fd,
                &n[..],
                OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC,
                Mode::empty(),
            )
            .map_err(|e| bad(&p, e))
        };
        match kind {
            Kind::Dir => node.link = visit(open()?, &p, depth + 1, o, b, all)?,
            Kind::Other => node.special = (st.st_mode >> 12) as u8,
            Kind::Symlink => {
                let t = fs::readlinkat(&fd, &n[..], vec![]).map_err(|e| bad(&p, e))?;
                node.size = t.as_bytes().len() as u64;
                node.link = l.store(t.as_bytes()).unwrap();
            }
            Kind::File => {
                node.size = st.st_size as u64;
                charge(Limit::Bytes, node.size)?;
                let mut data = Vec::with_capacity(node.size as usize + 1);
                std::fs::File::from(open()?)
                    .take(node.size + 1)
                    .read_to_end(&mut data)
                    .map_err(|source| Error::Unreadable { path: p.clone(), source })?;
                if data.len() as u64 != node.size {
                    return Err(Error::Unstable { path: p });
                }
                node.digest = match o.algorithm {
                    Algorithm::Sha256 => sha2::Sha256::digest(&data).into(),
                    Algorithm::Blake3 => blake3::hash(&data).into(),
                };
            }
        }
        *l.nodes.last_mut().unwrap() = node;
    }
    all[id] = l;
    Ok(id as u32)
}
