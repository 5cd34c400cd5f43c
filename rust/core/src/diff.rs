//! Compares two snapshots by merging their sorted listings.

use std::cmp::Ordering;

use crate::tree::{Listing, Node, join};
use crate::{Entry, Error, Kind, Snapshot};

/// Relative paths, a directory before its contents.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Diff {
    pub created: Vec<Vec<u8>>,
    pub modified: Vec<Vec<u8>>,
    pub deleted: Vec<Vec<u8>>,
    /// The part of `modified` where only the permission bits changed.
    pub mode_only: Vec<Vec<u8>>,
}

pub fn diff(before: &Snapshot, after: &Snapshot) -> Result<Diff, Error> {
    if before.algorithm() != after.algorithm() {
        return Err(Error::Algorithms(before.algorithm(), after.algorithm()));
    }
    if before.ignore() != after.ignore() {
        return Err(Error::Rules(before.ignore().into(), after.ignore().into()));
    }
    Ok(diff_of_any(before, after))
}

/// What only one of the two ignores counts as created or deleted.
pub fn diff_of_any(before: &Snapshot, after: &Snapshot) -> Diff {
    let mut diff = Diff::default();
    let mut path = Vec::new();
    let mut open = vec![(Cursor::at(&before.listings[0]), Cursor::at(&after.listings[0]), 0)];
    while let Some((old, new, length)) = open.last_mut() {
        path.truncate(*length);
        let order = match (old.name(), new.name()) {
            (Some(old), Some(new)) => old.cmp(new),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => {
                open.pop();
                continue;
            }
        };
        let (was, is) = (old.take_if(order.is_le()), new.take_if(order.is_ge()));
        let (old, new) = (old.listing, new.listing);
        match (was, is) {
            (Some(was), Some(is)) => {
                let (old_entry, new_entry) = (old.entry(was), new.entry(is));
                let same_but_mode =
                    was.special == is.special && old_entry == Entry { mode: was.mode, ..new_entry };
                let same = same_but_mode && was.mode == is.mode;
                if same && before.inside(was).is_none() {
                    continue;
                }
                join(&mut path, old.name(was));
                if !same {
                    diff.modified.push(path.clone());
                    diff.mode_only.extend(same_but_mode.then(|| path.clone()));
                }
                if let (Some(old), Some(new)) = (before.inside(was), after.inside(is)) {
                    // Most folders hold only files, and are stored exactly as they were before.
                    if old != new || old.nodes.iter().any(|node| node.kind == Kind::Dir) {
                        open.push((Cursor::at(old), Cursor::at(new), path.len()));
                    }
                    continue;
                }
            }
            (Some(was), None) => {
                join(&mut path, old.name(was));
                diff.deleted.push(path.clone());
            }
            (None, Some(is)) => {
                join(&mut path, new.name(is));
                diff.created.push(path.clone());
            }
            (None, None) => unreachable!("one side has a name"),
        }
        for (snapshot, node, paths) in
            [(before, was, &mut diff.deleted), (after, is, &mut diff.created)]
        {
            if let Some(inner) = node.and_then(|node| snapshot.inside(node)) {
                snapshot.descend(inner, &mut path, |path, _, _| paths.push(path.to_vec()));
            }
        }
    }
    diff
}

struct Cursor<'a> {
    listing: &'a Listing,
    rest: &'a [Node],
}

impl<'a> Cursor<'a> {
    fn at(listing: &'a Listing) -> Self {
        Self { listing, rest: &listing.nodes }
    }

    fn name(&self) -> Option<&'a [u8]> {
        self.rest.first().map(|node| self.listing.name(node))
    }

    fn take_if(&mut self, wanted: bool) -> Option<&'a Node> {
        wanted.then(|| self.rest.split_off_first())?
    }
}
