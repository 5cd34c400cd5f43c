//! Where a path leads, whether or not something is there.

use std::fs;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;

const MAX_LINKS: u32 = 40;

/// A path with no link in it but perhaps the last. `found` is what is there.
#[derive(Debug, PartialEq)]
pub struct Located {
    pub path: PathBuf,
    pub found: Option<FileType>,
}

impl Located {
    /// Not a pipe, a socket or a file in memory, which a descriptor's link may lead to.
    pub fn is_on_disk(&self) -> bool {
        let text = self.path.as_os_str().as_encoded_bytes();
        text.starts_with(b"/") && !text.starts_with(b"/memfd:")
    }
}

pub fn locate(path: &Path, follows_link: bool) -> io::Result<Located> {
    step(path, follows_link, &mut { MAX_LINKS })
}

fn step(path: &Path, follows_link: bool, links_left: &mut u32) -> io::Result<Located> {
    let link = if follows_link { OFlags::empty() } else { OFlags::NOFOLLOW };
    match rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC | link, Mode::empty()) {
        Ok(file) => Ok(Located {
            path: fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()))?,
            found: Some(FileType::from_raw_mode(rustix::fs::fstat(&file)?.st_mode)),
        }),
        Err(Errno::NOENT) => {
            let above = path.parent().ok_or(Errno::NOENT)?;
            let mut whole = step(above, true, links_left)?.path;
            match path.file_name() {
                Some(name) => whole.push(name),
                None => _ = whole.pop(),
            }
            match fs::read_link(&whole) {
                // A file that is created through a dangling link lands at its target.
                Ok(target) if follows_link => {
                    *links_left = links_left.checked_sub(1).ok_or(Errno::LOOP)?;
                    step(&whole.with_file_name(target), true, links_left)
                }
                _ => Ok(Located { path: whole, found: None }),
            }
        }
        Err(errno) => Err(errno.into()),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_missing_path_is_found_where_it_would_be_created() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir(top.join("real")).unwrap();
        symlink("real", top.join("door")).unwrap();
        symlink("door/gone", top.join("dangling")).unwrap();
        symlink("none/../circle", top.join("circle")).unwrap();
        let at = |name: &str, follows| locate(&top.join(name), follows).unwrap();
        let missing = |name: &str| Located { path: top.join(name), found: None };

        assert_eq!(at("door/a/b", true), missing("real/a/b"));
        assert_eq!(at("door/a/../b", true), missing("real/b"));
        assert_eq!(at("dangling", true), missing("real/gone"));
        assert_eq!(at("none/../dangling/x", false), missing("real/gone/x"));
        assert_eq!(at("dangling", false).found, Some(FileType::Symlink));
        assert_eq!(at("door", true).found, Some(FileType::Directory));
        assert!(locate(&top.join("circle"), true).is_err());
    }
}
