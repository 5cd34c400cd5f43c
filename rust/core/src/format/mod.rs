//! The snapshot file. Numbers are little-endian, and a tree has exactly one encoding.
//!
//! | part | bytes |
//! |---|---|
//! | header | `ADLCSNAP`, the format (u16), the algorithm (u8: 0 SHA-256, 1 BLAKE3) |
//! | rules, in format 2 | a count (u32), then each in byte order: its length (u32) and its UTF-8 |
//! | the root's listing | a count (u32), then that many entries in the byte order of their names |
//! | checksum | BLAKE3 of all before it (32 bytes), which is the snapshot's digest |
//!
//! An entry is its kind (u8), mode (u16), name's length (u16) and name, and then:
//!
//! | kind | followed by |
//! |---|---|
//! | 0, file | size (u64), digest (32 bytes) |
//! | 1, dir | its own listing |
//! | 2, symlink | the target's length (u32), the target |
//! | 3, other | the type bits of `st_mode` (u8, `st_mode >> 12`) |

use crate::tree::{Listing, Node};
use crate::{Algorithm, Digest, Error, Kind, Snapshot};

const MAGIC: &[u8; 8] = b"ADLCSNAP";
/// Format 2 adds ignore rules. A snapshot with none stays format 1, and keeps its digest.
const FORMAT: u16 = 2;
/// Names are stored once, so a small file of very deep folders could stand for terabytes of paths.
const MAX_PATH_BYTES: u64 = 2 << 30;

impl Snapshot {
    /// How many bytes `check_header` needs.
    pub const HEADER_LEN: usize = MAGIC.len() + 3;

    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.check_paths()?;
        let mut bytes = Vec::new();
        encode(self, |part| bytes.extend_from_slice(part));
        bytes.extend_from_slice(self.digest());
        Ok(bytes)
    }

    /// Refuses a file of another kind by its first bytes, before the rest is read.
    pub fn check_header(bytes: &[u8]) -> Result<(), Error> {
        Reader(bytes).header().map(drop)
    }

    /// Takes time and memory in proportion to `bytes`, whatever they claim.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader(bytes);
        let (format, algorithm) = reader.header()?;
        let (body, digest) = reader.0.split_last_chunk::<32>().ok_or_else(cut_short)?;
        if blake3::hash(&bytes[..bytes.len() - digest.len()]) != *digest {
            return Err(damaged("its checksum does not match"));
        }
        let mut reader = Reader(body);
        let ignore = if format == 1 { Vec::new() } else { reader.rules()? };
        let snapshot = Self::new(algorithm, ignore, reader.listings()?);
        snapshot.check_paths().map(|()| snapshot)
    }

    fn check_paths(&self) -> Result<(), Error> {
        let mut total = 0u64;
        self.for_each(|path, _| total = total.saturating_add(path.len() as u64));
        if total > MAX_PATH_BYTES {
            return Err(Error::Format("its paths add up to more than 2 GiB".into()));
        }
        Ok(())
    }
}

/// The tree's digest is the file's checksum, computed without making the file.
pub(crate) fn digest(snapshot: &Snapshot) -> Digest {
    let mut hasher = blake3::Hasher::new();
    encode(snapshot, |part| {
        hasher.update(part);
    });
    hasher.finalize().into()
}

fn encode(snapshot: &Snapshot, mut emit: impl FnMut(&[u8])) {
    const PART: usize = 16 << 10;
    let count = |listing: &Listing| (listing.nodes.len() as u32).to_le_bytes();
    let root = &snapshot.listings[0];
    let mut out = Vec::with_capacity(PART + 512);
    out.extend(MAGIC);
    let rules = snapshot.ignore();
    out.extend(if rules.is_empty() { 1 } else { FORMAT }.to_le_bytes());
    out.push(snapshot.algorithm() as u8);
    if !rules.is_empty() {
        out.extend((rules.len() as u32).to_le_bytes());
    }
    for rule in rules {
        out.extend((rule.len() as u32).to_le_bytes());
        out.extend(rule.as_bytes());
    }
    out.extend(count(root));
    snapshot.descend(root, &mut Vec::new(), |_, listing, node| {
        out.push(node.kind as u8);
        out.extend(node.mode.to_le_bytes());
        out.extend(node.name_len.to_le_bytes());
        out.extend_from_slice(listing.name(node));
        match node.kind {
            Kind::File => {
                out.extend(node.size.to_le_bytes());
                out.extend_from_slice(&node.digest);
            }
            Kind::Dir => out.extend(count(&snapshot.listings[node.link as usize])),
            Kind::Symlink => {
                out.extend((node.size as u32).to_le_bytes());
                out.extend_from_slice(listing.entry(node).target.unwrap_or_default());
            }
            Kind::Other => out.push(node.special),
        }
        // Whole powers of two let BLAKE3 use all of its SIMD lanes.
        if out.len() >= PART {
            emit(&out[..PART]);
            out.drain(..PART);
        }
    });
    emit(&out);
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn header(&mut self) -> Result<(u16, Algorithm), Error> {
        if self.take(MAGIC.len()).ok() != Some(MAGIC) {
            return Err(Error::Format("it is not an adlc snapshot".into()));
        }
        let format = u16::from_le_bytes(self.array()?);
        if !(1..=FORMAT).contains(&format) {
            return Err(Error::Format(format!(
                "it has format {format} and this adlc reads formats 1 to {FORMAT}; upgrade adlc"
            )));
        }
        Ok((format, self.one_of(&Algorithm::ALL, "an unknown algorithm")?))
    }

    fn rules(&mut self) -> Result<Vec<String>, Error> {
        let mut rules: Vec<String> = Vec::new();
        for _ in 0..self.count()? {
            let length = self.count()?;
            let rule = str::from_utf8(self.take(length as usize)?).ok();
            let rule = rule.filter(|rule| rules.last().is_none_or(|last| last.as_str() < *rule));
            rules.push(
                rule.ok_or_else(|| damaged("its rules are out of order, or no text"))?.into(),
            );
        }
        if rules.is_empty() { Err(damaged("it has no rules")) } else { Ok(rules) }
    }

    fn listings(&mut self) -> Result<Vec<Listing>, Error> {
        let mut listings = vec![Listing::default()];
        // Each open directory, with the number of its entries that are still to come.
        let mut open = vec![(0, self.count()?)];
        while let Some((index, left)) = open.last_mut() {
            let Some(fewer) = left.checked_sub(1) else {
                listings[*index].nodes.shrink_to_fit();
                open.pop();
                continue;
            };
            *left = fewer;
            let next = listings.len();
            let node = self.node(&mut listings[*index])?;
            if node.kind == Kind::Dir {
                node.link = next.try_into().map_err(|_| too_large())?;
                listings.push(Listing::default());
                open.push((next, self.count()?));
            }
        }
        if self.0.is_empty() { Ok(listings) } else { Err(damaged("bytes follow its last entry")) }
    }

    fn node<'l>(&mut self, listing: &'l mut Listing) -> Result<&'l mut Node, Error> {
        let kind = self.one_of(&Kind::ALL, "an unknown kind of entry")?;
        let mode = u16::from_le_bytes(self.array()?);
        let length = u16::from_le_bytes(self.array()?);
        let name = self.take(length.into())?;
        if matches!(name, b"" | b"." | b"..") || name.iter().any(|byte| b"/\0".contains(byte)) {
            return Err(damaged("it holds an impossible name"));
        }
        if listing.nodes.last().is_some_and(|last| listing.name(last) >= name) {
            return Err(damaged("its names are out of order"));
        }
        if mode > 0o7777 {
            return Err(damaged("it holds an impossible mode"));
        }
        let (mut size, mut digest, mut link, mut special) = Default::default();
        match kind {
            Kind::File => (size, digest) = (u64::from_le_bytes(self.array()?), self.array()?),
            Kind::Dir => {}
            Kind::Symlink => {
                let length = self.count()?;
                link = listing.store(self.take(length as usize)?).ok_or_else(too_large)?;
                size = length.into();
            }
            Kind::Other => [special] = self.array()?,
        }
        let node = listing.push(name, kind).ok_or_else(too_large)?;
        *node = Node { digest, size, link, mode, special, ..*node };
        Ok(node)
    }

    fn one_of<T: Copy>(&mut self, choices: &[T], otherwise: &str) -> Result<T, Error> {
        let [code] = self.array()?;
        let choice = choices.get(usize::from(code)).copied();
        choice.ok_or_else(|| damaged(&format!("it holds {otherwise}")))
    }

    fn count(&mut self) -> Result<u32, Error> {
        self.array().map(u32::from_le_bytes)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        self.take(N)?.try_into().map_err(|_| cut_short())
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Error> {
        self.0.split_off(..length).ok_or_else(cut_short)
    }
}

fn damaged(why: &str) -> Error {
    Error::Format(format!("it is damaged: {why}"))
}

fn cut_short() -> Error {
    damaged("it ends too soon")
}

fn too_large() -> Error {
    Error::Format("a folder in it has more than 4 GiB of names".into())
}

#[cfg(test)]
mod tests;
