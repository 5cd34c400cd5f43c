"""Deleting what a server left behind, however awkward, without ever following a link."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW | os.O_CLOEXEC


@dataclass(frozen=True, slots=True)
class _Level:
    name: str
    identity: os.stat_result
    folders: list[str]


def remove(path: str | os.PathLike[str]) -> None:
    """Delete the entry or tree at `path`, if there is one. A link is deleted, not its target.

    Links among the ancestors of `path` are the caller's to rule out. Failure raises `OSError`.
    """
    # A trailing slash would make the kernel follow a link.
    name = os.fspath(path).rstrip("/")
    if os.path.basename(name) in ("", ".", ".."):
        raise ValueError(f"{os.fspath(path)!r} does not name an entry of a folder")
    try:
        is_folder = stat.S_ISDIR(os.lstat(name).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return
    if is_folder:
        _empty(name)
    with suppress(FileNotFoundError):
        (os.rmdir if is_folder else os.unlink)(name)


def _empty(path: str) -> None:
    """Walk with one descriptor and no recursion, so that neither depth nor length is a limit."""
    here = _open(path, None)
    try:
        trail = [_strip(path, here)]
        while len(trail) > 1 or trail[0].folders:
            if trail[-1].folders:
                name = trail[-1].folders.pop()
                with suppress(FileNotFoundError):
                    here, above = _open(name, here), here
                    os.close(above)
                    trail.append(_strip(name, here))
                continue
            name = trail.pop().name
            here, below = os.open("..", _FOLDER, dir_fd=here), here
            os.close(below)
            if not os.path.samestat(os.fstat(here), trail[-1].identity):
                raise OSError(f"a folder in {path} was moved while it was being deleted")
            with suppress(FileNotFoundError):
                os.rmdir(name, dir_fd=here)
    finally:
        os.close(here)


def _open(name: str, parent: int | None) -> int:
    try:
        return os.open(name, _FOLDER, dir_fd=parent)
    except PermissionError:
        _unlock(name, parent)
        return os.open(name, _FOLDER, dir_fd=parent)


def _unlock(name: str, parent: int | None) -> None:
    if not hasattr(os, "O_PATH"):
        os.chmod(name, 0o700, dir_fd=parent, follow_symlinks=False)
        return
    # Linux's chmod follows links, so pin the folder first and name it by its descriptor.
    pinned = os.open(name, _FOLDER | os.O_PATH, dir_fd=parent)
    try:
        os.chmod(f"/proc/self/fd/{pinned}", 0o700)
    finally:
        os.close(pinned)


def _strip(name: str, folder: int) -> _Level:
    """Delete everything in `folder` but its folders, and list those."""
    identity = os.fstat(folder)
    if identity.st_mode & 0o700 != 0o700:
        os.fchmod(folder, 0o700)
    with os.scandir(folder) as listing:
        entries = [(entry.name, entry.is_dir(follow_symlinks=False)) for entry in listing]
    for entry, is_folder in entries:
        if not is_folder:
            with suppress(FileNotFoundError):
                os.unlink(entry, dir_fd=folder)
    return _Level(name, identity, [entry for entry, is_folder in entries if is_folder])
