//! Confines a process's writes, reads and signals with Landlock.

use std::io;
use std::path::PathBuf;

use landlock::{
    ABI, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    Scope,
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
/// With `readable`, they read files only beneath those and these. Unless they `may_signal`, from
/// version 6 they can signal only each other. Anyone else can still signal them.
pub fn landlock_restrict(
    writable: &[PathBuf],
    readable: Option<&[PathBuf]>,
    may_signal: bool,
) -> io::Result<()> {
    let reads = if readable.is_some() { AccessFs::ReadFile.into() } else { BitFlags::EMPTY };
    // Version 3 completes the rights to write. Later ones govern the network and ioctls.
    let all = AccessFs::from_write(ABI::V3) | reads;
    let mut rules = Ruleset::default()
        .handle_access(all)
        .and_then(|rules| if may_signal { Ok(rules) } else { rules.scope(Scope::Signal) })
        .and_then(Ruleset::create)
        .map_err(io::Error::other)?;
    let open = |path| rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
    for path in writable {
        let named = |errno| io::Error::other(format!("cannot open {}: {errno}", path.display()));
        let fd = open(path).map_err(named)?;
        let is_dir = FileType::from_raw_mode(rustix::fs::fstat(&fd)?.st_mode).is_dir();
        let rights = if is_dir { all } else { all & AccessFs::from_file(ABI::V3) };
        rules = rules.add_rule(PathBeneath::new(fd, rights)).map_err(io::Error::other)?;
    }
    // What has gone since it was listed needs no rule.
    for fd in readable.unwrap_or_default().iter().filter_map(|path| open(path).ok()) {
        rules = rules.add_rule(PathBeneath::new(fd, reads)).map_err(io::Error::other)?;
    }
    match rules.restrict_self().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => {
            Err(io::Error::other("this kernel does not enforce Landlock"))
        }
        RulesetStatus::PartiallyEnforced | RulesetStatus::FullyEnforced => Ok(()),
    }
}
