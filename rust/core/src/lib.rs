//! Walks, hashes, stores and compares directory trees, and supervises processes.
//! There is no Python in this crate.

mod diff;
mod error;
mod format;
mod globs;
mod hash;
mod limits;
pub mod os;
pub mod store;
#[cfg(target_os = "linux")]
pub mod supervisor;
mod tree;
mod walk;

pub use diff::{Diff, diff, diff_of_any};
pub use error::Error;
pub use globs::Globs;
pub use hash::{Algorithm, Digest, Kernel};
pub use limits::{Limit, Limits};
pub use tree::{Entry, Kind, Snapshot};
pub use walk::{Memory, Options, snapshot, snapshot_with};

/// Property tests see the same cases on every run, unless `PROPTEST_CASES` asks for a long search.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};

    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
