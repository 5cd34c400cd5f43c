//! The bounds on a walk, and the running totals that are held to them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Bounds everything but directories and, separately, directories.
    pub max_files: u64,
    /// Bounds the sum of the regular files' sizes.
    pub max_bytes: u64,
    /// Bounds the number of components in a path.
    pub max_depth: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Files,
    Folders,
    Bytes,
    Depth,
}

impl Limit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Files => "files",
            Self::Folders => "folders",
            Self::Bytes => "bytes",
            Self::Depth => "depth",
        }
    }
}

/// What all the threads of one walk have used so far. It changes with every file, so it has a
/// cache line to itself.
#[repr(align(128))]
pub(crate) struct Budget {
    limits: Limits,
    used: [AtomicU64; 3],
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self { limits, used: Default::default() }
    }

    /// Adds `amount` to a total. Depth has no total: there `amount` is the depth reached.
    pub fn charge(&self, limit: Limit, amount: u64) -> Result<(), Limit> {
        let (bound, before) = match limit {
            Limit::Depth => (self.limits.max_depth, 0),
            Limit::Bytes => (self.limits.max_bytes, self.add(limit, amount)),
            Limit::Files | Limit::Folders => (self.limits.max_files, self.add(limit, amount)),
        };
        match before.checked_add(amount) {
            Some(total) if total <= bound => Ok(()),
            _ => Err(limit),
        }
    }

    pub fn used(&self, limit: Limit) -> u64 {
        self.used[limit as usize].load(Relaxed)
    }

    fn add(&self, limit: Limit, amount: u64) -> u64 {
        self.used[limit as usize].fetch_add(amount, Relaxed)
    }
}
