//! Measuring a store, and bringing it within its bound.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

use rustc_hash::FxHashSet;

use super::{DRAFT, Store, choice, space_for};
use crate::{Digest, Snapshot};

/// A file that may go. They go in the order of these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    is_needed: bool,
    touched: SystemTime,
    path: PathBuf,
    space: u64,
}

impl Store {
    /// Removes drafts. Past `bound`, it removes the oldest files until there is room to spare, and
    /// the contents of `trees` and of `others` last. Files at the store's top stay.
    ///
    /// Gives the space that the store then takes.
    pub fn trim(&self, bound: u64, trees: &[&Snapshot], others: &[Digest]) -> io::Result<u64> {
        let mut needed: FxHashSet<Digest> = others.iter().copied().collect();
        for tree in trees {
            choice::for_each_own(tree, |_, entry| needed.extend(entry.digest));
        }
        let (mut used, mut candidates) = (space_for(1), Vec::new());
        let mut folders = vec![self.folder.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(&folder)? {
                let entry = entry?;
                let (path, metadata) = (entry.path(), entry.metadata()?);
                if path.extension().is_some_and(|it| it == DRAFT) {
                    fs::remove_file(path)?;
                    continue;
                }
                let space = space_for(metadata.len());
                used += space;
                if metadata.is_dir() {
                    folders.push(path);
                } else if folder != self.folder {
                    let digest = blake3::Hash::from_hex(entry.file_name().as_encoded_bytes());
                    let is_needed = digest.is_ok_and(|it| needed.contains(it.as_bytes()));
                    let touched = metadata.modified()?;
                    candidates.push(Candidate { is_needed, touched, path, space });
                }
            }
        }
        if used > bound {
            candidates.sort_unstable();
            for candidate in candidates {
                if used <= if candidate.is_needed { bound } else { bound / 8 * 7 } {
                    break;
                }
                fs::remove_file(candidate.path)?;
                used -= candidate.space;
            }
        }
        Ok(used)
    }
}
