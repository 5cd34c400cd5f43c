//! The record of the files that a process tree touched and the programs that it started.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::syscalls::Act;

/// Between two calls of `take`, for reads and for the rest.
const MAX_TOUCHES: usize = 100_000;

/// An attempt, since the supervisor does not learn how a call ends.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Touch {
    pub act: Act,
    pub path: PathBuf,
    pub process: u32,
    /// The path led to something, and perhaps to a folder.
    pub exists: bool,
    pub is_folder: bool,
    /// It was opened with `O_EXCL`, as files with random names are.
    pub is_exclusive: bool,
    /// It is a file of the user's, which the process did not get to read.
    pub is_withheld: bool,
    /// A program's arguments.
    pub words: Vec<OsString>,
}

#[derive(Default)]
struct Record {
    /// In order, each once.
    touches: Vec<Touch>,
    known: HashSet<Touch>,
    counts: [usize; 2],
    has_gaps: bool,
    asked: Vec<PathBuf>,
    gated: Vec<PathBuf>,
}

/// Shared between the supervisor and whoever reads it.
#[derive(Default)]
pub struct Touches(Mutex<Record>);

impl Touches {
    /// Those since the last call, and whether some are missing.
    pub fn take(&self) -> (Vec<Touch>, bool) {
        let mut record = self.record();
        (record.known, record.counts) = Default::default();
        (std::mem::take(&mut record.touches), std::mem::take(&mut record.has_gaps))
    }

    /// From now on, each change beneath these folders needs permission.
    pub fn ask_about(&self, folders: Vec<PathBuf>) {
        self.record().asked = folders;
    }

    /// From now on, each opening and each change beneath these folders must pass the gate.
    pub fn gate(&self, folders: Vec<PathBuf>) {
        self.record().gated = folders;
    }

    pub(super) fn is_gating(&self) -> bool {
        !self.record().gated.is_empty()
    }

    pub(super) fn is_gated(&self, path: &Path) -> bool {
        self.record().gated.iter().any(|folder| path.starts_with(folder))
    }

    pub(super) fn is_asked_about(&self, path: &Path) -> bool {
        self.record().asked.iter().any(|folder| path.starts_with(folder))
    }

    pub(super) fn add(&self, touch: Touch) {
        let (mut record, share) = (self.record(), usize::from(touch.act == Act::Read));
        if record.counts[share] >= MAX_TOUCHES {
            record.has_gaps = true;
        } else if record.known.insert(touch.clone()) {
            record.counts[share] += 1;
            record.touches.push(touch);
        }
    }

    pub(super) fn add_gap(&self) {
        self.record().has_gaps = true;
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
