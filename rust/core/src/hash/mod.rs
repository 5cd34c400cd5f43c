//! Content hashes. Nothing outside this module knows about CPU features.
//!
//! One SHA-256 stream is bound by latency, so a `Pool` hashes several files at once.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod kernel;
mod lanes;
mod pool;
#[cfg(target_arch = "x86_64")]
mod rounds;
#[cfg(target_arch = "x86_64")]
mod sha_ni;
#[cfg(test)]
mod tests;

pub use kernel::Kernel;
pub(crate) use pool::{Feed, Filled, Pool};

pub type Digest = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Algorithm {
    Sha256,
    Blake3,
}

impl Algorithm {
    pub const ALL: [Self; 2] = [Self::Sha256, Self::Blake3];

    pub fn name(self) -> &'static str {
        ["sha256", "blake3"][self as usize]
    }
}
