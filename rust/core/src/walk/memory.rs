//! What a watcher remembers between snapshots: digests that are sure to hold while ctime does.
//!
//! A digest is kept only if, just before the file was read, nobody could write to it, its filesystem
//! moves ctime on every later write, and its ctime was already in the past.

use std::os::fd::BorrowedFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::{bytes_of, must_cast, pod_read_unaligned};
use rustc_hash::FxHashMap;
use rustix::fs::Stat;

use super::files::Stamp;
use crate::{Algorithm, Digest, os};

/// Opening a file takes about as long as hashing this many bytes.
const OPENING: u64 = 16 << 10;

/// One file, as it was at one time.
#[derive(Clone, Copy)]
pub struct Version {
    file: (u64, u64),
    changed: (i64, i64),
    pub stamp: Stamp,
}

impl From<Stat> for Version {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn from(stat: Stat) -> Self {
        let file = (stat.st_dev as u64, stat.st_ino as u64);
        Self {
            file,
            changed: (stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            stamp: stat.into(),
        }
    }
}

struct Known {
    changed: (i64, i64),
    stamp: Stamp,
    digest: Digest,
    is_used: AtomicBool,
}

#[derive(Default)]
pub struct Memory {
    algorithm: Option<Algorithm>,
    files: FxHashMap<(u64, u64), Known>,
    unsaved: u64,
}

/// A file's numbers and its digest, as they are saved.
type Row = [u64; 12];

impl Memory {
    /// How many files need not be read again.
    pub fn len(&self) -> usize {
        self.files.len()
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// How much reading it has learned to spare since it was last saved, in bytes.
    pub fn unsaved(&self) -> u64 {
        self.unsaved
    }

    /// For a later process. The bytes hold only until the system restarts: devices may then get
    /// other numbers, and a crash may have lost a write but not its time.
    pub fn save(&mut self) -> Vec<u8> {
        self.unsaved = 0;
        let mut bytes = Vec::with_capacity(self.files.len() * size_of::<Row>() + 33);
        for (&(device, inode), Known { changed, stamp, digest, .. }) in &self.files {
            let times = [changed.0, changed.1, stamp.modified.0, stamp.modified.1];
            bytes.extend_from_slice(bytes_of(&[device, inode, stamp.size, stamp.mode.into()]));
            bytes.extend_from_slice(bytes_of(&times));
            bytes.extend_from_slice(digest);
        }
        bytes.push(self.algorithm.map_or(u8::MAX, |it| it as u8));
        bytes.extend(seal(&bytes).unwrap_or_default());
        bytes
    }

    /// `None` unless `save` gave these very bytes since the system started.
    pub fn load(bytes: &[u8]) -> Option<Self> {
        let (body, _) = bytes.split_last_chunk().filter(|(body, it)| seal(body) == Some(**it))?;
        let (&algorithm, rows) = body.split_last()?;
        let files = rows.chunks_exact(size_of::<Row>()).map(|row| {
            let [device, inode, size, mode, times @ .., a, b, c, d]: Row = pod_read_unaligned(row);
            let [changed, modified] = must_cast::<_, [[i64; 2]; 2]>(times).map(Into::into);
            let stamp = Stamp { size, mode: mode as u16, modified };
            let digest = must_cast([a, b, c, d]);
            ((device, inode), Known { changed, stamp, digest, is_used: false.into() })
        });
        let algorithm = Algorithm::ALL.get(usize::from(algorithm)).copied();
        Some(Self { algorithm, files: files.collect(), unsaved: 0 })
    }

    pub(super) fn begin(&mut self, algorithm: Algorithm) {
        if self.algorithm.replace(algorithm) != Some(algorithm) {
            self.files.clear();
        }
    }

    pub(super) fn recall(&self, version: &Version) -> Option<&Digest> {
        let known = self.files.get(&version.file)?;
        (known.changed == version.changed && known.stamp == version.stamp).then(|| {
            known.is_used.store(true, Relaxed);
            &known.digest
        })
    }

    /// Keeps what the walk recalled or `learned`, and nothing else.
    pub(super) fn end(&mut self, learned: impl Iterator<Item = (Version, Digest)>) {
        self.files.retain(|_, known| std::mem::take(known.is_used.get_mut()));
        self.files.extend(learned.map(|(Version { file, changed, stamp }, digest)| {
            self.unsaved += stamp.size + OPENING;
            (file, Known { changed, stamp, digest, is_used: false.into() })
        }));
    }
}

/// A checksum that also depends on the layout of a row, and on this run of the system.
fn seal(bytes: &[u8]) -> Option<Digest> {
    let mut hasher = blake3::Hasher::new_derive_key("adlc watcher memory 1");
    Some(hasher.update(bytes).update(&os::boot_id()?).finalize().into())
}

/// Decides, for one thread of one walk, which digests may be kept.
pub struct Vetter {
    began: (i64, i64),
    /// The last device on which none may be.
    unfit: Option<u64>,
}

impl Vetter {
    pub fn new() -> Self {
        Self { began: os::file_clock(), unfit: None }
    }

    /// To be asked after the file is opened and measured, and before it is read.
    pub fn may_keep(&mut self, fd: BorrowedFd<'_>, version: &Version) -> bool {
        if self.unfit == Some(version.file.0) || !is_past(version.changed, self.began) {
            return false;
        }
        if !os::dates_every_write(fd) {
            self.unfit = Some(version.file.0);
            return false;
        }
        os::has_no_writer(fd)
    }
}

/// Whether any write from `now` on gets a later time. Small inodes hold only whole seconds.
fn is_past(changed: (i64, i64), now: (i64, i64)) -> bool {
    if changed.1 == 0 { changed.0 < now.0 } else { changed < now }
}

#[cfg(test)]
mod tests {
    use super::is_past;

    #[test]
    fn a_time_is_past_only_once_its_tick_is_over() {
        assert!(is_past((5, 10), (5, 11)) && is_past((5, 0), (6, 0)));
        assert!(
            !is_past((5, 10), (5, 10)) && !is_past((5, 0), (5, 999)) && !is_past((6, 1), (5, 9))
        );
    }
}
