//! One thread's hashing: jobs go in, and digests come out in any order.

use std::cell::Cell;

use super::kernel::{Block, MAX_LANES};
use super::lanes::Lanes;
use super::{Algorithm, Digest, Kernel};

/// Room after a chunk for the padding. Being odd, it also spreads the lanes over the cache's sets.
pub(super) const SLACK_BLOCKS: usize = 3;
/// The buffer should stay in a core's second-level cache between the read and the hash.
pub(super) const BUFFER_BLOCKS: usize = MAX_LANES * ((32 << 10) / 64 + SLACK_BLOCKS);
pub(super) const MAX_CHUNK_BLOCKS: usize = (128 << 10) / 64;

thread_local! {
    /// Kept between snapshots: faulting in fresh pages would cost more than a small tree does.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// Where a pool's bytes come from and where its digests go.
pub trait Feed {
    type Job;
    type Error;

    /// Fills all of `buffer` but its last byte, or less if the job ends. The last byte is there
    /// so that one read can also find out whether more follows.
    fn fill(&mut self, job: &mut Self::Job, buffer: &mut [u8]) -> Result<Filled, Self::Error>;

    fn finish(&mut self, job: Self::Job, digest: Digest);
}

pub struct Filled {
    pub length: usize,
    pub last: bool,
}

pub struct Pool<J> {
    engine: Engine<J>,
    buffer: Vec<u8>,
}

enum Engine<J> {
    Sha256(Box<Lanes<J>>),
    /// BLAKE3 fills the vector lanes from a single file.
    Blake3(Box<blake3::Hasher>, Option<J>),
}

impl<J> Pool<J> {
    pub fn new(algorithm: Algorithm, kernel: &'static Kernel) -> Self {
        let engine = match algorithm {
            Algorithm::Sha256 => Engine::Sha256(Box::new(Lanes::new(kernel))),
            Algorithm::Blake3 => Engine::Blake3(Box::default(), None),
        };
        let spare = SPARE.try_with(Cell::take).ok().filter(|buffer| !buffer.is_empty());
        Self { engine, buffer: spare.unwrap_or_else(|| vec![0; (BUFFER_BLOCKS + 1) * 64]) }
    }

    pub fn is_empty(&self) -> bool {
        match &self.engine {
            Engine::Sha256(lanes) => lanes.len() == 0,
            Engine::Blake3(_, job) => job.is_none(),
        }
    }

    pub fn is_full(&self) -> bool {
        match &self.engine {
            Engine::Sha256(lanes) => lanes.is_full(),
            Engine::Blake3(_, job) => job.is_some(),
        }
    }

    /// Starts a job. The pool must not be full.
    pub fn add<F: Feed<Job = J>>(&mut self, job: J, feed: &mut F) -> Result<(), F::Error> {
        match &mut self.engine {
            Engine::Sha256(lanes) => lanes.add(job, aligned(&mut self.buffer), feed),
            Engine::Blake3(_, current) => {
                *current = Some(job);
                self.step(feed)
            }
        }
    }

    /// Does a fraction of a millisecond's work. The pool must not be empty.
    pub fn step<F: Feed<Job = J>>(&mut self, feed: &mut F) -> Result<(), F::Error> {
        let buffer = aligned(&mut self.buffer);
        match &mut self.engine {
            Engine::Sha256(lanes) => lanes.step(buffer, feed),
            Engine::Blake3(hasher, current) => {
                let bytes = &mut buffer.as_flattened_mut()[..=MAX_CHUNK_BLOCKS * 64];
                let filled = feed.fill(current.as_mut().expect("a job is running"), bytes)?;
                hasher.update(&bytes[..filled.length]);
                if let Some(job) = current.take_if(|_| filled.last) {
                    feed.finish(job, hasher.finalize().into());
                    hasher.reset();
                }
                Ok(())
            }
        }
    }
}

impl<J> Drop for Pool<J> {
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.buffer)));
    }
}

/// The buffer as blocks that each lie in one cache line.
fn aligned(buffer: &mut [u8]) -> &mut [Block] {
    let skip = buffer.as_ptr().addr().wrapping_neg() % 64;
    buffer[skip..].as_chunks_mut().0
}
