//! Reads regular files for the hash pool, and notices those that change meanwhile.
//!
//! No file is mapped: one that the program under test truncated would kill us with SIGBUS.

use std::ffi::CStr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use rustix::fs::{FileType, Mode, OFlags, Stat};
use rustix::io::{Errno, retry_on_intr};

use super::descriptors::Ration;
use super::memory::{Version, Vetter};
use super::parts::{Harvest, Late};
use super::place::Place;
use crate::hash::{Feed, Filled};
use crate::{Digest, Error};

/// A file that was measured, then put aside for whichever thread has room.
pub struct Deferred {
    pub place: Arc<Place>,
    pub name: Box<CStr>,
    pub part: u32,
    pub index: usize,
    pub stamp: Stamp,
}

/// What shows that a file has been written to, short of reading it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    pub mode: u16,
    pub modified: (i64, i64),
}

impl From<Stat> for Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn from(stat: Stat) -> Self {
        let modified = (stat.st_mtime as i64, stat.st_mtime_nsec as i64);
        Self { size: stat.st_size as u64, mode: stat.st_mode as u16 & 0o7777, modified }
    }
}

/// Where a digest belongs.
pub enum Target {
    /// A node in one of this thread's own parts.
    Own {
        slot: usize,
        index: usize,
    },
    Deferred(Box<Deferred>),
}

pub struct Job {
    /// `None` once it has all been read.
    fd: Option<OwnedFd>,
    stamp: Stamp,
    left: u64,
    target: Target,
    /// Set if its digest may be kept.
    version: Option<Box<Version>>,
}

/// Opens what was listed as a regular file. The flags make it harmless if it is one no longer.
pub fn open(
    folder: BorrowedFd<'_>,
    place: &Place,
    name: &CStr,
) -> Result<(OwnedFd, Version), Error> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let failed = |errno| place.failed(name.to_bytes(), errno);
    let fd =
        retry_on_intr(|| rustix::fs::openat(folder, name, flags, Mode::empty())).map_err(failed)?;
    let stat = rustix::fs::fstat(&fd).map_err(failed)?;
    if !FileType::from_raw_mode(stat.st_mode).is_file() {
        return Err(place.unstable(name.to_bytes()));
    }
    Ok((fd, stat.into()))
}

pub struct Reader {
    pub harvest: Harvest,
    pub ration: Ration,
    /// How many of its jobs still hold a descriptor.
    pub open: usize,
    /// How many of its jobs were deferred files.
    pub deferred: usize,
    vetter: Option<Vetter>,
}

impl Reader {
    pub fn new(ration: Ration, vetter: Option<Vetter>) -> Self {
        Self { harvest: Harvest::default(), ration, open: 0, deferred: 0, vetter }
    }

    pub fn job(&mut self, fd: OwnedFd, version: Version, target: Target) -> Job {
        let stamp = version.stamp;
        let is_kept = self.vetter.as_mut().is_some_and(|it| it.may_keep(fd.as_fd(), &version));
        self.open += 1;
        self.deferred += usize::from(matches!(target, Target::Deferred(_)));
        Job {
            fd: Some(fd),
            stamp,
            left: stamp.size,
            target,
            version: is_kept.then(|| version.into()),
        }
    }

    fn locate<'a>(&'a self, target: &'a Target) -> (&'a Place, &'a [u8]) {
        match target {
            Target::Own { slot, index } => {
                let part = &self.harvest.parts[*slot];
                (&part.place, part.listing.name(&part.listing.nodes[*index]))
            }
            Target::Deferred(file) => (&file.place, file.name.to_bytes()),
        }
    }
}

impl Feed for Reader {
    type Job = Job;
    type Error = Error;

    fn fill(&mut self, job: &mut Job, buffer: &mut [u8]) -> Result<Filled, Error> {
        let filled = read(job, buffer);
        let Ok(Some(filled)) = filled else {
            let (place, name) = self.locate(&job.target);
            return Err(
                filled.map_or_else(|errno| place.failed(name, errno), |_| place.unstable(name))
            );
        };
        if filled.last {
            self.open -= 1;
            self.ration.close(job.fd.take());
        }
        Ok(filled)
    }

    fn finish(&mut self, job: Job, digest: Digest) {
        self.harvest.learned.extend(job.version.map(|version| (*version, digest)));
        match job.target {
            Target::Own { slot, index } => {
                self.harvest.parts[slot].listing.nodes[index].digest = digest
            }
            Target::Deferred(file) => {
                self.deferred -= 1;
                self.harvest.late.push(Late { part: file.part, index: file.index, digest });
            }
        }
    }
}

/// Reads the next chunk, or gives `None` if the file is not as it was when it was opened.
fn read(job: &mut Job, buffer: &mut [u8]) -> Result<Option<Filled>, Errno> {
    let fd = job.fd.as_ref().expect("a job is not read past its end");
    let length = job.left.min(buffer.len() as u64 - 1) as usize;
    let (first, last) = (job.left == job.stamp.size, job.left == length as u64);
    // Asking for one byte too many shows growth, and spares a last read that would return nothing.
    let buffer = &mut buffer[..length + usize::from(last)];
    let mut got = 0;
    loop {
        let more = retry_on_intr(|| rustix::io::read(fd, &mut buffer[got..]))?;
        got += more;
        if more == 0 || got >= length {
            break;
        }
    }
    job.left -= length as u64;
    // Between two reads a writer could have left half old and half new.
    let torn = last && !first && Stamp::from(rustix::fs::fstat(fd)?) != job.stamp;
    Ok((got == length && !torn).then_some(Filled { length, last }))
}
