//! Old contents, each in a file that its BLAKE3 digest names.
//!
//! A content gets its name only once it is whole and has that digest. One process at a time may
//! write to a store.

mod choice;
mod trim;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{Mode, OFlags};

pub use self::choice::{dependency_folder, own_links, size_limit};
use crate::{Digest, Snapshot};

/// Fewer files than this are not worth another thread.
const WORTH_A_THREAD: usize = 200;
const DRAFT: &str = "draft";

pub struct Store {
    folder: PathBuf,
}

/// What came of keeping a tree's files.
#[derive(Default)]
pub struct Kept {
    /// The space that the store has grown by.
    pub added: u64,
    /// Why some could not be written.
    pub failure: Option<io::Error>,
}

/// The space that a file takes on a disk, with its name.
pub fn space_for(size: u64) -> u64 {
    size.next_multiple_of(4096) + 128
}

/// The size and the digest of a regular file.
pub fn measure(path: &Path) -> io::Result<(u64, Digest)> {
    copy(&mut open(path)?, &mut io::sink(), u64::MAX)
}

impl Store {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn path(&self, digest: &Digest) -> PathBuf {
        let name = blake3::Hash::from_bytes(*digest).to_hex();
        self.folder.join("contents").join(&name[..1]).join(name.as_str())
    }

    /// The size tells a content from what a power cut left of it.
    pub fn has(&self, digest: &Digest, size: u64) -> bool {
        fs::metadata(self.path(digest)).is_ok_and(|it| it.len() == size)
    }

    /// Makes a content the newest, if it is there.
    pub fn touch(&self, digest: &Digest) -> io::Result<()> {
        File::open(self.path(digest))?.set_modified(SystemTime::now())
    }

    /// Copies a file in. False if it cannot be opened, or no longer has this digest.
    pub fn add(&self, source: &Path, digest: &Digest, size: u64) -> io::Result<bool> {
        let Ok(mut source) = open(source) else { return Ok(false) };
        let path = self.path(digest);
        let draft = path.with_extension(DRAFT);
        let written = create(&draft).and_then(|mut file| copy(&mut source, &mut file, size + 1));
        let named = match written {
            Ok(found) if found == (size, *digest) => fs::rename(&draft, path).map(|()| true),
            other => other.map(|_| false),
        };
        if !matches!(named, Ok(true)) {
            _ = fs::remove_file(draft);
        }
        named
    }

    /// Adds the files of `tree` that are `wanted`, by path and size, but for dependencies.
    ///
    /// The small ones go first, and it stops short of filling the disk.
    pub fn keep(&self, root: &Path, tree: &Snapshot, wanted: impl Fn(&[u8], u64) -> bool) -> Kept {
        let mut files = Vec::new();
        choice::for_each_own(tree, |path, entry| {
            if let Some(digest) = entry.digest.filter(|_| wanted(path, entry.size)) {
                files.push((entry.size, digest, root.join(OsStr::from_bytes(path))));
            }
        });
        files.sort_unstable_by_key(|(size, digest, _)| (*size, *digest));
        files.dedup_by_key(|(_, digest, _)| *digest);
        let cores = || std::thread::available_parallelism().map_or(1, |it| it.get().min(8));
        let threads = if files.len() < WORTH_A_THREAD { 1 } else { cores() };
        let room = self.room_on_disk() / threads as u64;
        // Each thread has folders of its own to write in.
        let share = |number: usize| {
            let own = files.iter().filter(|it| usize::from(it.1[0] >> 4) % threads == number);
            let mut added = 0;
            let mut missing = own.filter(|(size, digest, _)| !self.has(digest, *size));
            let outcome = missing.try_for_each(|(size, digest, path)| {
                if added + space_for(*size) > room {
                    return Err(io::Error::new(io::ErrorKind::StorageFull, "the disk is too full"));
                }
                added += if self.add(path, digest, *size)? { space_for(*size) } else { 0 };
                Ok(())
            });
            Kept { added, failure: outcome.err() }
        };
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|n| scope.spawn(move || share(n))).collect();
            others.into_iter().fold(share(0), |all, thread| {
                let more = thread.join().expect("keeping does not panic");
                Kept { added: all.added + more.added, failure: all.failure.or(more.failure) }
            })
        })
    }

    /// A twentieth of the disk, or 1 GiB if that is less, is left for the user's own work.
    fn room_on_disk(&self) -> u64 {
        rustix::fs::statvfs(&self.folder).map_or(u64::MAX, |disk| {
            let spared = (disk.f_blocks.saturating_mul(disk.f_frsize) / 20).min(1 << 30);
            disk.f_bavail.saturating_mul(disk.f_frsize).saturating_sub(spared)
        })
    }
}

/// The flags make it harmless if the path is no longer a regular file.
fn open(path: &Path) -> io::Result<File> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

fn create(path: &Path) -> io::Result<File> {
    let attempt = || File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
    attempt().or_else(|_| {
        let folder = path.parent().expect("a content lies in a folder");
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        attempt()
    })
}

/// Copies at most `most` bytes, and gives their number and their digest.
fn copy(source: &mut File, sink: &mut impl Write, most: u64) -> io::Result<(u64, Digest)> {
    const CHUNK: u64 = 256 << 10;
    let (mut source, mut hasher) = (source.take(most), blake3::Hasher::new());
    let mut chunk = Vec::with_capacity(most.min(CHUNK) as usize);
    loop {
        chunk.clear();
        let length = source.by_ref().take(CHUNK).read_to_end(&mut chunk)?;
        hasher.update(&chunk);
        sink.write_all(&chunk)?;
        if (length as u64) < CHUNK {
            return Ok((hasher.count(), hasher.finalize().into()));
        }
    }
}
