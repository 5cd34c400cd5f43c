//! The one seam between this crate and what only Linux offers.
//!
//! `--cfg adlc_posix` builds the other side on Linux too, so that it can be tested there.

#[cfg(all(target_os = "linux", not(adlc_posix)))]
mod landlock;
#[cfg(all(target_os = "linux", not(adlc_posix)))]
#[path = "linux.rs"]
mod platform;
#[cfg(not(all(target_os = "linux", not(adlc_posix))))]
#[path = "posix.rs"]
mod platform;

pub(crate) use platform::{
    Lister, boot_id, close_all, dates_every_write, file_clock, has_no_writer, open_beneath,
    own_descriptor_table,
};
pub use platform::{landlock_abi, landlock_restrict};
