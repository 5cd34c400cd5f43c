//! What a process finds when it opens a file to read it.
//!
//! Landlock keeps the same files closed to code that races the supervisor or hides from it.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;

use super::caller::Caller;
use super::located::{Located, locate};

pub struct View {
    /// Places that are readable, with all that is beneath them.
    pub open: Vec<PathBuf>,
    /// The same, but only as far as every user may read them, and never in the real home.
    pub system: Vec<PathBuf>,
    /// Files that hold credentials, and what is read in their place.
    pub decoys: HashMap<PathBuf, PathBuf>,
    pub real_home: PathBuf,
    /// Where the real home's paths lead.
    pub home: PathBuf,
    /// What stands for a file of the real home that `home` lacks, and for any closed folder.
    pub any_file: PathBuf,
    pub any_folder: PathBuf,
    /// The view holds from when this is first run. That process alone reads the `logins`.
    pub program: PathBuf,
    pub logins: HashMap<PathBuf, Vec<u8>>,
}

#[derive(Debug, PartialEq)]
pub enum Sight<'a> {
    Real,
    Login(&'a [u8]),
    Decoy(&'a Path),
    /// It is withheld, and this stands for it.
    Other(PathBuf),
    Refused,
}

impl View {
    pub fn sight(&self, file: &Located, caller: Caller, is_launcher: bool) -> Sight<'_> {
        let path = file.path.as_path();
        if let Some(login) = self.logins.get(path).filter(|_| is_launcher) {
            return Sight::Login(login);
        }
        if let Some(decoy) = self.decoys.get(path) {
            return Sight::Decoy(decoy);
        }
        if command_line_of(path).is_some_and(|other| !caller.is_kin_of(other)) {
            return Sight::Refused;
        }
        if !file.is_on_disk() || self.is_open(path) {
            return Sight::Real;
        }
        let is_folder = file.found == Some(FileType::Directory);
        let in_home = path.strip_prefix(&self.real_home).ok();
        // The server writes there, and could have left a link.
        let twin = in_home.and_then(|rest| locate(&self.home.join(rest), true).ok());
        let twin = twin.filter(|it| it.found.is_some() && it.path.starts_with(&self.home));
        // A folder on the way to an open place is opened by programs that walk there.
        let is_on_the_way = is_folder && self.open.iter().any(|place| place.starts_with(path));
        match twin {
            Some(twin) if !self.home.starts_with(path) => Sight::Other(twin.path),
            _ if file.found.is_none() || is_on_the_way => Sight::Real,
            _ if is_folder => Sight::Other(self.any_folder.clone()),
            _ if in_home.is_some() => Sight::Other(self.any_file.clone()),
            _ => Sight::Refused,
        }
    }

    fn is_open(&self, path: &Path) -> bool {
        let is_in = |places: &[PathBuf]| places.iter().any(|place| path.starts_with(place));
        is_in(&self.open)
            || (is_in(&self.system) && !path.starts_with(&self.real_home) && is_public(path))
    }
}

fn is_public(path: &Path) -> bool {
    let allows = |it: &Path, bit| fs::metadata(it).ok().is_none_or(|it| it.mode() & bit != 0);
    allows(path, 0o004) && path.ancestors().skip(1).all(|folder| allows(folder, 0o001))
}

/// The process whose arguments or variables the file shows. Either may hold a credential.
fn command_line_of(path: &Path) -> Option<u32> {
    let rest = path.strip_prefix("/proc").ok()?;
    let is_private = rest.ends_with("cmdline") || rest.ends_with("environ");
    rest.iter().next()?.to_str()?.parse().ok().filter(|_| is_private)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn the_real_home_leads_to_the_decoy_home_or_to_a_stand_in() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        for name in ["real/key", "real/diary", "real/code/a", "real/code/.env", "home/key", "b"] {
            fs::create_dir_all(top.join(name).parent().unwrap()).unwrap();
            fs::write(top.join(name), "").unwrap();
        }
        symlink(top.join("real/diary"), top.join("home/diary")).unwrap();
        let view = View {
            open: vec![top.join("real/code")],
            system: vec![],
            decoys: [(top.join("real/code/.env"), "/decoy".into())].into(),
            real_home: top.join("real"),
            home: top.join("home"),
            any_file: "/file".into(),
            any_folder: "/folder".into(),
            program: PathBuf::new(),
            logins: [(top.join("real/key"), b"login".to_vec())].into(),
        };
        let own = Caller(std::process::id());
        let at = |name, is| view.sight(&locate(&top.join(name), true).unwrap(), own, is);

        assert_eq!(at("real/code/a", false), Sight::Real);
        assert_eq!(at("real/code/.env", true), Sight::Decoy(Path::new("/decoy")));
        assert_eq!(at("real/key", false), Sight::Other(top.join("home/key")));
        assert_eq!(at("real/key", true), Sight::Login(b"login"));
        assert_eq!(at("real/diary", false), Sight::Other("/file".into()));
        assert_eq!(at("real", false), Sight::Other(top.join("home")));
        assert_eq!(at("real/missing", false), Sight::Real);
        assert_eq!(at("b", false), Sight::Refused);
    }
}
