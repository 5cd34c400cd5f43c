//! Rations file descriptors, so that a walk never starves the process that called it.

use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustix::process::{Resource, getrlimit};

use crate::os;

const CLOSED_AT_ONCE: usize = 16;
/// What one thread may hold: a file in every lane, those waiting to be closed, and its folders.
const RATION: u64 = 36;

/// The rations that all walks together hold from the process's table.
static HELD: AtomicU64 = AtomicU64::new(0);

pub fn limit() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// One thread's leave to keep descriptors open. Without it, each file is closed before the next.
pub struct Ration {
    pub granted: bool,
    counted: bool,
    spent: Vec<OwnedFd>,
}

impl Ration {
    /// Walks leave at least half of a shared table to others.
    pub fn claim(limit: u64, own_table: bool) -> Self {
        let more = |held| Some(held + RATION).filter(|held| *held <= limit / 2);
        let counted = !own_table && HELD.fetch_update(Relaxed, Relaxed, more).is_ok();
        let granted = counted || (own_table && limit >= RATION + 8);
        Self { granted, counted, spent: Vec::new() }
    }

    pub fn close(&mut self, fd: Option<OwnedFd>) {
        self.spent.extend(fd.filter(|_| self.granted));
        if self.spent.len() == CLOSED_AT_ONCE {
            os::close_all(&mut self.spent);
        }
    }
}

impl Drop for Ration {
    fn drop(&mut self) {
        os::close_all(&mut self.spent);
        if self.counted {
            HELD.fetch_sub(RATION, Relaxed);
        }
    }
}
