//! A snapshot in memory: one sorted listing for each directory, so no path is stored whole.

use std::ffi::CStr;
use std::sync::OnceLock;

use crate::{Algorithm, Digest, format};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    File,
    Dir,
    Symlink,
    Other,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::File, Self::Dir, Self::Symlink, Self::Other];

    pub fn name(self) -> &'static str {
        ["file", "dir", "symlink", "other"][self as usize]
    }
}

/// What is known about one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub kind: Kind,
    /// Permission bits, with set-user-ID, set-group-ID and sticky.
    pub mode: u16,
    /// The length of a file or of a link's target, else 0.
    pub size: u64,
    pub digest: Option<&'a Digest>,
    pub target: Option<&'a [u8]>,
}

/// An entry as it is stored. Its name and link target lie in its listing's text.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Node {
    /// All zero unless it is a file.
    pub digest: Digest,
    pub size: u64,
    pub name_at: u32,
    /// A directory's listing in the snapshot, or the start of a link's target in the text.
    pub link: u32,
    pub name_len: u16,
    pub mode: u16,
    pub kind: Kind,
    /// For `Kind::Other`, the file type bits of `st_mode`: a FIFO is not a socket.
    pub special: u8,
}

/// The entries of one directory, in the byte order of their names.
#[derive(Default, PartialEq)]
pub(crate) struct Listing {
    pub nodes: Vec<Node>,
    pub text: Vec<u8>,
}

impl Listing {
    /// Appends a node, or returns `None` if the name or the listing has outgrown its offsets.
    pub fn push(&mut self, name: &[u8], kind: Kind) -> Option<&mut Node> {
        let name_len = name.len().try_into().ok()?;
        let name_at = self.store(name)?;
        let (digest, size, link, mode, special) = Default::default();
        self.nodes.push(Node { digest, size, name_at, link, name_len, mode, kind, special });
        self.nodes.last_mut()
    }

    /// Appends to the text and returns where. A NUL follows, so a name can go to the kernel as is.
    pub fn store(&mut self, bytes: &[u8]) -> Option<u32> {
        let at = self.text.len().try_into().ok()?;
        self.text.extend_from_slice(bytes);
        self.text.push(0);
        Some(at)
    }

    pub fn name(&self, node: &Node) -> &[u8] {
        node.name(&self.text)
    }

    pub fn find(&self, name: &[u8]) -> Option<&Node> {
        let index = self.nodes.binary_search_by(|node| self.name(node).cmp(name)).ok()?;
        Some(&self.nodes[index])
    }

    pub fn entry<'a>(&'a self, node: &'a Node) -> Entry<'a> {
        Entry {
            kind: node.kind,
            mode: node.mode,
            size: node.size,
            digest: (node.kind == Kind::File).then_some(&node.digest),
            target: (node.kind == Kind::Symlink)
                .then(|| &self.text[node.link as usize..][..node.size as usize]),
        }
    }
}

impl Node {
    pub fn c_name<'a>(&self, text: &'a [u8]) -> &'a CStr {
        CStr::from_bytes_until_nul(&text[self.name_at as usize..]).expect("a NUL follows a name")
    }

    pub fn name<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.name_at as usize..][..self.name_len.into()]
    }
}

/// A whole tree at one moment. The root is no entry.
pub struct Snapshot {
    algorithm: Algorithm,
    ignore: Vec<String>,
    /// The root's listing comes first.
    pub(crate) listings: Vec<Listing>,
    len: usize,
    digest: OnceLock<Digest>,
}

impl Snapshot {
    pub(crate) fn new(algorithm: Algorithm, ignore: Vec<String>, listings: Vec<Listing>) -> Self {
        let len = listings.iter().map(|listing| listing.nodes.len()).sum();
        Self { algorithm, ignore, listings, len, digest: OnceLock::new() }
    }

    pub fn empty(algorithm: Algorithm) -> Self {
        Self::new(algorithm, Vec::new(), vec![Listing::default()])
    }

    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// The rules for what it leaves out, sorted and each once.
    pub fn ignore(&self) -> &[String] {
        &self.ignore
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// One digest for the whole tree: equal exactly when the diff is empty.
    pub fn digest(&self) -> &Digest {
        self.digest.get_or_init(|| format::digest(self))
    }

    pub fn get(&self, path: &[u8]) -> Option<Entry<'_>> {
        let mut next = self.listings.first();
        let mut found = None;
        for name in path.split(|&byte| byte == b'/') {
            let listing = next?;
            let node = listing.find(name)?;
            next = self.inside(node);
            found = Some(listing.entry(node));
        }
        found
    }

    /// Calls `visit` with every path and entry: depth first, a directory before its contents.
    pub fn for_each<'a>(&'a self, mut visit: impl FnMut(&[u8], Entry<'a>)) {
        self.descend(&self.listings[0], &mut Vec::new(), |path, listing, node| {
            visit(path, listing.entry(node));
        });
    }

    pub(crate) fn inside(&self, node: &Node) -> Option<&Listing> {
        (node.kind == Kind::Dir).then(|| &self.listings[node.link as usize])
    }

    /// Visits everything beneath `top`, whose own path is `path`. Depth costs no stack.
    pub(crate) fn descend<'a>(
        &'a self,
        top: &'a Listing,
        path: &mut Vec<u8>,
        mut visit: impl FnMut(&[u8], &'a Listing, &'a Node),
    ) {
        let mut open = vec![(top, top.nodes.iter(), path.len())];
        while let Some((listing, nodes, length)) = open.last_mut() {
            path.truncate(*length);
            let Some(node) = nodes.next() else {
                open.pop();
                continue;
            };
            join(path, listing.name(node));
            visit(path, listing, node);
            if let Some(inner) = self.inside(node) {
                open.push((inner, inner.nodes.iter(), path.len()));
            }
        }
    }
}

/// Adds a component to a relative path.
pub(crate) fn join(path: &mut Vec<u8>, name: &[u8]) {
    if !path.is_empty() {
        path.push(b'/');
    }
    path.extend_from_slice(name);
}
