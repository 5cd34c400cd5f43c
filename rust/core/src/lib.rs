//! Walks, hashes, stores and compares directory trees. There is no Python in this crate.

mod diff;
mod error;
mod format;
mod hash;
mod limits;
pub mod os;
mod tree;
mod walk;

pub use diff::{Diff, diff};
pub use error::Error;
pub use hash::{Algorithm, Digest};
pub use limits::{Limit, Limits};
pub use tree::{Entry, Kind, Snapshot};
pub use walk::{Options, snapshot};
