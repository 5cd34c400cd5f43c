//! Which of a tree's files are worth keeping.

use super::space_for;
use crate::tree::{Listing, Node, join};
use crate::{Entry, Kind, Snapshot};

/// Folders that a package manager or a build fills, and can fill again.
const DEPENDENCIES: [&[u8]; 8] = [
    b"node_modules",
    b"bower_components",
    b".venv",
    b"site-packages",
    b"__pycache__",
    b".tox",
    b".nox",
    b".next",
];
/// The file by which any other folder declares itself a cache, as Cargo's `target` does.
const CACHE_TAG: &[u8] = b"CACHEDIR.TAG";

/// The start of `path` that is a dependency folder in `tree`, if there is one.
pub fn dependency_folder<'p>(tree: &Snapshot, path: &'p [u8]) -> Option<&'p [u8]> {
    let (mut listing, mut end) = (&tree.listings[0], 0);
    for name in path.split(|&byte| byte == b'/') {
        end += name.len();
        listing = tree.inside(listing.find(name)?)?;
        if holds_dependencies(name, listing) {
            return Some(&path[..end]);
        }
        end += 1;
    }
    None
}

/// The size from which on files must be left out, for the rest to fit in `room`.
pub fn size_limit(trees: &[&Snapshot], room: u64) -> u64 {
    let mut sizes = Vec::new();
    for tree in trees {
        for_each_own(tree, |_, entry| sizes.extend(entry.digest.map(|_| entry.size)));
    }
    if sizes.iter().map(|size| space_for(*size)).sum::<u64>() <= room {
        return u64::MAX;
    }
    sizes.sort_unstable();
    let mut total = 0;
    let first_too_many = sizes.into_iter().find(|size| {
        total += space_for(*size);
        total > room
    });
    first_too_many.expect("together they are too large")
}

/// The paths of the links that lie in no dependency folder.
pub fn own_links(tree: &Snapshot) -> Vec<Vec<u8>> {
    let mut links = Vec::new();
    let is_link = |node: &Node| node.kind == Kind::Symlink;
    if tree.listings.iter().any(|listing| listing.nodes.iter().any(is_link)) {
        for_each_own(tree, |path, entry| links.extend(entry.target.map(|_| path.to_vec())));
    }
    links
}

/// Visits everything but folders, and what lies in dependency folders.
pub(super) fn for_each_own<'a>(tree: &'a Snapshot, mut visit: impl FnMut(&[u8], Entry<'a>)) {
    let mut folders = vec![(Vec::new(), &tree.listings[0])];
    while let Some((mut path, listing)) = folders.pop() {
        let length = path.len();
        for node in &listing.nodes {
            path.truncate(length);
            join(&mut path, listing.name(node));
            match tree.inside(node) {
                Some(inner) if holds_dependencies(listing.name(node), inner) => {}
                Some(inner) => folders.push((path.clone(), inner)),
                None => visit(&path, listing.entry(node)),
            }
        }
    }
}

fn holds_dependencies(name: &[u8], listing: &Listing) -> bool {
    DEPENDENCIES.contains(&name) || listing.find(CACHE_TAG).is_some()
}
