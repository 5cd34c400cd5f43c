//! Content hashes.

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
