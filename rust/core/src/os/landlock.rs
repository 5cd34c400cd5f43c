//! Confines a process's writes and signals with Landlock.

use std::io;
use std::path::PathBuf;

use landlock::{
    ABI, AccessFs, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::fs::{FileType, Mode, OFlags};

/// The version of Landlock that the kernel offers, or 0 for none.
pub fn landlock_abi() -> u32 {
    const ASK_VERSION: u32 = 1;
    let no_rules = std::ptr::null::<u8>();
    // SAFETY: with this flag the call reads no memory and creates nothing.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, no_rules, 0usize, ASK_VERSION) };
    version.try_into().unwrap_or(0)
}

/// Lets the calling thread, and all that it starts, write only beneath `writable`.
///
/// From version 6 they can also signal only each other. Anyone else can still signal them.
pub fn landlock_restrict(writable: &[PathBuf]) -> io::Result<()> {
    // Version 3 completes the rights to write. Later ones govern the network and ioctls.
    let writes = AccessFs::from_write(ABI::V3);
    let mut rules = Ruleset::default()
        .handle_access(writes)
        .and_then(|rules| rules.scope(Scope::Signal))
        .and_then(Ruleset::create)
        .map_err(io::Error::other)?;
    for path in writable {
        let named = |errno| io::Error::other(format!("cannot open {}: {errno}", path.display()));
        let fd =
            rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).map_err(named)?;
        let is_dir = FileType::from_raw_mode(rustix::fs::fstat(&fd)?.st_mode).is_dir();
        let rights = if is_dir { writes } else { writes & AccessFs::from_file(ABI::V3) };
        rules = rules.add_rule(PathBeneath::new(fd, rights)).map_err(io::Error::other)?;
    }
    match rules.restrict_self().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => {
            Err(io::Error::other("this kernel does not enforce Landlock"))
        }
        RulesetStatus::PartiallyEnforced | RulesetStatus::FullyEnforced => Ok(()),
    }
}
