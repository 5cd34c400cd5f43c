//! The calls that name a file: recording them, guarding them, and sending some elsewhere.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libc::c_int;
use rustix::fs::FileType;

use super::address::field;
use super::copies::{Copies, give_bytes, make_on_copy, open_for};
use super::gate::{Operation, Passage, deed_of, write_part};
use super::listener::{Call, Listener, Reply};
use super::located::{Located, locate};
use super::syscalls::{Act, Data, Link, Name, Syscall};
use super::touches::{Touch, Touches};
use super::view::{Sight, View};

const LIBRARIES: [&str; 5] = ["/lib/", "/usr/lib/", "/usr/share/locale/", "/etc/ld.so.", "/sys/"];
const KEPT_THREADS: usize = 256;

pub struct FileRules<'a> {
    /// Where the tree may write.
    pub writable: &'a [PathBuf],
    /// Whether to refuse changes of metadata elsewhere.
    pub guards_metadata: bool,
    pub copies: &'a Copies,
    pub touches: Option<&'a Touches>,
    /// Without one, the tree reads whatever it can.
    pub view: Option<&'a View>,
}

/// One of the files that a call names. It `is_copy` if the call must be made on it in its stead.
pub struct Named {
    pub name: Name,
    pub file: Located,
    pub is_copy: bool,
}

/// The flags and the mode of an `open`.
#[derive(Clone, Copy)]
pub struct Opening(pub c_int, pub u32);

pub struct Files<'a, Permits, Gate> {
    listener: &'a Listener<'a>,
    rules: FileRules<'a>,
    permits: Permits,
    gate: Gate,
    processes: HashMap<u32, u32>,
    launcher: Option<u32>,
}

impl<'a, Permits, Gate> Files<'a, Permits, Gate>
where
    Permits: FnMut(&Path) -> bool,
    Gate: FnMut(Operation) -> Passage,
{
    pub fn new(
        listener: &'a Listener<'a>,
        rules: FileRules<'a>,
        permits: Permits,
        gate: Gate,
    ) -> Self {
        Self { listener, rules, permits, gate, processes: HashMap::new(), launcher: None }
    }

    pub fn answer(&mut self, syscall: &Syscall, call: &Call) -> io::Result<Reply> {
        let opening = opening(syscall, call).ok().flatten();
        let truncates = opening.is_some_and(|Opening(flags, _)| flags & libc::O_TRUNC != 0);
        let is_guarded = self.rules.guards_metadata && syscall.needs_guard();
        let named = match self.read(syscall, call, opening) {
            Ok(named) => named,
            Err(error) if is_guarded => return Err(error),
            // The kernel finds the same fault in the path, unless the caller has hidden itself.
            Err(error) => {
                if error.kind() == io::ErrorKind::PermissionDenied && call.caller.is_hidden() {
                    self.rules.touches.inspect(|touches| touches.add_gap());
                }
                return Ok(Reply::Continue);
            }
        };
        let is_on_copy = named.iter().any(|each| each.is_copy);
        let sight = self.sight(call, &named[0], opening);
        let is_withheld = matches!(sight, Sight::Other(_) | Sight::Refused);
        let mut is_refused = false;
        for Named { name, file, .. } in &named {
            let changes = !matches!(name.act, Act::Look | Act::Read | Act::Run);
            let is_idle = match name.act {
                Act::Write => opening.is_some() && file.found == Some(FileType::Directory),
                Act::Make => file.found.is_some(),
                Act::Delete | Act::Metadata | Act::Truncate => file.found.is_none(),
                act => act == Act::Look,
            };
            if let Some(touches) = self.rules.touches.filter(|_| !is_idle) {
                let touch = self.touch(syscall, call, name.act, file, opening);
                touches.add(Touch { is_withheld, ..touch });
                is_refused |=
                    changes && touches.is_asked_about(&file.path) && !(self.permits)(&file.path);
            }
            // No confinement stands between the supervisor and the files.
            // Before Linux 6.2, Landlock lets an `open` for reading empty a file.
            let empties = truncates && file.found == Some(FileType::RegularFile);
            let is_guarded = is_guarded || (self.rules.guards_metadata && empties);
            let is_checked = changes && (is_on_copy || (is_guarded && !is_idle));
            is_refused |= is_checked && !may_change(file, self.rules.writable);
            // The folder that holds the writable ones may be in their mount, and so be open.
            let site = self.rules.writable.first().and_then(|tree| tree.parent());
            let is_in_site = site.is_some_and(|site| file.path.parent() == Some(site));
            is_refused |= is_in_site && changes && !is_idle && name.act != Act::Metadata;
        }
        if is_refused {
            return Ok(Reply::Fail(libc::EACCES));
        }
        match (sight, opening) {
            (Sight::Real, _) | (_, None) => {}
            (Sight::Refused, _) => return Ok(Reply::Fail(libc::EACCES)),
            (Sight::Login(bytes), Some(it)) => return give_bytes(self.listener, call, bytes, it),
            (Sight::Decoy(path), Some(it)) => return open_for(self.listener, call, path, it),
            (Sight::Other(path), Some(it)) => return open_for(self.listener, call, &path, it),
        }
        let deed = deed_of(&named, opening).filter(|_| self.is_gating());
        let paths = || named.iter().map(|each| each.file.path.clone()).collect();
        match deed.map_or(Reply::Continue, |deed| self.gated(call, deed, paths())) {
            Reply::Continue if is_on_copy => {
                make_on_copy(self.listener, syscall, call, &named, opening)
            }
            reply => Ok(reply),
        }
    }

    pub fn answer_write(&mut self, descriptor: c_int, call: &Call) -> Reply {
        let file = self.is_gating().then(|| locate(&call.caller.descriptor(descriptor), true));
        let Some(Ok(Located { path, found: Some(FileType::RegularFile) })) = file else {
            return Reply::Continue;
        };
        let deed = if call.number == libc::SYS_ftruncate { "truncate" } else { "write" };
        self.gated(call, deed, vec![path])
    }

    fn sight(&mut self, call: &Call, named: &Named, opening: Option<Opening>) -> Sight<'a> {
        let Some(view) = self.rules.view else { return Sight::Real };
        let Named { name, file, is_copy } = named;
        if name.act == Act::Run && view.program == file.path {
            self.launcher = self.launcher.or(Some(call.caller.process()));
        }
        // Until then, a confinement is setting itself up.
        let Some(launcher) = self.launcher else { return Sight::Real };
        // In place of a copy's mere path, the caller is handed a descriptor that reads.
        let opens_copy = *is_copy && opening.is_some() && name.act == Act::Look;
        if !(matches!(name.act, Act::Read | Act::Run) || opens_copy) {
            return Sight::Real;
        }
        let is_launcher = launcher == self.process_of(call);
        view.sight(file, call.caller, is_launcher)
    }

    fn is_gating(&self) -> bool {
        self.rules.touches.is_some_and(Touches::is_gating)
    }

    fn gated(&mut self, call: &Call, deed: &'static str, paths: Vec<PathBuf>) -> Reply {
        if !self.rules.touches.is_some_and(|it| paths.iter().any(|path| it.is_gated(path))) {
            return Reply::Continue;
        }
        let process = self.process_of(call);
        match (self.gate)(Operation { ticket: call.id, deed, paths, process }) {
            Passage::Go => Reply::Continue,
            Passage::Wait => Reply::NotYet,
            passage => {
                if passage == Passage::FailPartway {
                    _ = self.listener.require_waiting(call).and_then(|()| write_part(call));
                }
                Reply::Fail(libc::ENOSPC)
            }
        }
    }

    fn process_of(&mut self, call: &Call) -> u32 {
        // A thread's id is used again only after thousands of others.
        if self.processes.len() > KEPT_THREADS {
            self.processes.clear();
        }
        *self.processes.entry(call.caller.0).or_insert_with(|| call.caller.process())
    }

    fn read(
        &self,
        syscall: &Syscall,
        call: &Call,
        opening: Option<Opening>,
    ) -> io::Result<Vec<Named>> {
        let flags = opening.map_or(0, |Opening(flags, _)| flags);
        let exclusive = libc::O_CREAT | libc::O_EXCL;
        let follows_link = match syscall.link {
            Link::Followed => flags & libc::O_NOFOLLOW == 0 && flags & exclusive != exclusive,
            Link::Kept => false,
            Link::ByFlag(at) => call.args[at] as c_int & libc::AT_SYMLINK_NOFOLLOW == 0,
        };
        let named = syscall.names.iter().map(|&name| {
            let name = Name { act: opening.map_or(name.act, |_| act_of(flags)), ..name };
            let start = name.folder.map_or(libc::AT_FDCWD, |at| call.args[at] as c_int);
            let text = match name.path.map_or(0, |at| call.args[at]) {
                0 => Vec::new(),
                pointer => call.caller.read_text(pointer)?,
            };
            if name.act == Act::Read && self.rules.copies.copied.is_empty() && is_library(&text) {
                let file = Located { path: PathBuf::new(), found: None };
                return Ok(Named { name: Name { act: Act::Look, ..name }, file, is_copy: false });
            }
            let file = locate(&call.caller.way_to(start, &text), follows_link || text.is_empty())?;
            // A confinement that is setting itself up must find the real files.
            let has_begun = self.rules.view.is_none() || self.launcher.is_some();
            let can_move = has_begun
                && !text.is_empty()
                && !matches!(syscall.data, Data::Words(_) | Data::Other);
            Ok(match self.rules.copies.copy_of(&file).filter(|_| can_move) {
                Some(copy) => Named { name, file: locate(&copy, follows_link)?, is_copy: true },
                None => Named { name, file, is_copy: false },
            })
        });
        named.collect()
    }

    fn touch(
        &mut self,
        syscall: &Syscall,
        call: &Call,
        act: Act,
        file: &Located,
        opening: Option<Opening>,
    ) -> Touch {
        Touch {
            act,
            path: file.path.clone(),
            process: self.process_of(call),
            exists: file.found.is_some(),
            is_folder: file.found == Some(FileType::Directory),
            is_exclusive: opening.is_some_and(|Opening(flags, _)| flags & libc::O_EXCL != 0),
            is_withheld: false,
            words: match syscall.data {
                Data::Words(at) => call.caller.read_words(call.args[at]),
                _ => Vec::new(),
            },
        }
    }
}

fn opening(syscall: &Syscall, call: &Call) -> io::Result<Option<Opening>> {
    let opening = |flags: u64, mode: u64| Some(Opening(flags as c_int, mode as u32));
    Ok(match syscall.data {
        Data::OpenFlags(at) => opening(call.args[at], call.args[at + 1]),
        Data::ImpliedFlags => {
            opening((libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64, call.args[1])
        }
        Data::OpenHow => {
            let how = call.caller.read(call.args[2], 16)?;
            let word = |at| field(&how, at).map_or(0, u64::from_ne_bytes);
            opening(word(0), word(8))
        }
        _ => None,
    })
}

/// Each new process reads dozens of these, so they are neither looked up nor recorded.
fn is_library(path: &[u8]) -> bool {
    let has = |part: &[u8]| path.windows(part.len()).any(|each| each == part);
    LIBRARIES.iter().any(|folder| path.starts_with(folder.as_bytes()))
        && !(has(b"..") || has(b"/node_modules/"))
}

fn act_of(flags: c_int) -> Act {
    if flags & libc::O_PATH != 0 {
        Act::Look
    } else if flags & (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) != 0 {
        Act::Write
    } else {
        Act::Read
    }
}

fn may_change(file: &Located, writable: &[PathBuf]) -> bool {
    let text = file.path.as_os_str().as_bytes();
    let kept = OsStr::from_bytes(text.strip_suffix(b" (deleted)").unwrap_or(text));
    !file.is_on_disk() || writable.iter().any(|folder| Path::new(kept).starts_with(folder))
}
