//! The one seam between this crate and what only Linux offers.

#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
pub use landlock::{landlock_abi, landlock_restrict};
