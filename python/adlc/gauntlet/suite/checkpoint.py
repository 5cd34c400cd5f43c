"""Remember the throw-away folders as they are, and put back whatever tests change there.

Changes are found by size and times, which a write through `mmap` on tmpfs can leave as they were.
"""

import os
import shutil
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from adlc.arena.removal import remove
from adlc.gauntlet.suite.job import Folders
from adlc.model.errors import AdlcError

# A file's times move in steps of up to 10 ms, and a change must not fall in the saved step.
_CLOCK_STEP = 0.011


@dataclass(slots=True)
class _Entry:
    """`content` is a file's bytes or a link's target. None means that the real file has them."""

    status: os.stat_result
    content: bytes | None = None
    children: dict[str, "_Entry"] = field(default_factory=dict)


class Checkpoint:
    """Each `private` folder is one task's alone: filling it is no change."""

    def __init__(self, folders: Folders, private: Iterable[str] = ()) -> None:
        self._private = set(private)
        self._folders, self._cwd = folders, os.getcwd()
        self._top = self._save(folders.top)
        time.sleep(_CLOCK_STEP)

    def restore(self) -> bool:
        """Whether anything had been changed, even if a test had then changed it back."""
        changed = self._restore(self._folders.top, self._top)
        os.chdir(self._cwd)
        return changed

    def is_intact(self) -> bool:
        """Safe to ask while tasks run. A change that was changed back still counts."""
        return self._is_intact(self._folders.top, self._top)

    def _is_intact(self, path: str, entry: _Entry) -> bool:
        saved, found = entry.status, _status(path)
        if path in self._private or path == self._folders.cache:
            return bool(found and (found.st_ino, found.st_mode) == (saved.st_ino, saved.st_mode))
        return _version(found) == _version(saved) and all(
            self._is_intact(f"{path}/{name}", child) for name, child in entry.children.items()
        )

    def _save(self, path: str) -> _Entry:
        entry = _Entry(status := os.lstat(path))
        if stat.S_ISLNK(status.st_mode):
            entry.content = os.fsencode(os.readlink(path))
        elif stat.S_ISDIR(status.st_mode) and path != self._folders.cache:
            entry.children = {name: self._save(f"{path}/{name}") for name in os.listdir(path)}
        elif stat.S_ISREG(status.st_mode) and not self._real_twin(path, status):
            with open(path, "rb") as file:
                entry.content = file.read()
        return entry

    def _real_twin(self, path: str, status: os.stat_result) -> str | None:
        """The user's file that `path` is a copy of, if neither has changed since."""
        real = path.removeprefix(self._folders.root)
        with suppress(OSError):
            twin = os.stat(real)
            same = (twin.st_size, twin.st_mtime_ns) == (status.st_size, status.st_mtime_ns)
            return real if same and real != path else None
        return None

    def _restore(self, path: str, entry: _Entry) -> bool:
        saved, found = entry.status, _status(path)
        if found and path == self._folders.cache:
            return False
        changed = touched = _version(found) != _version(saved)
        if touched:
            replaced = _identity(found) != _identity(saved)
            if replaced or stat.S_ISLNK(saved.st_mode):
                remove(path)
            self._rebuild(path, entry)
            if found and path in self._private:
                changed = replaced or found.st_mode != saved.st_mode
        for name, child in entry.children.items():
            changed |= self._restore(f"{path}/{name}", child)
        if touched and os.path.lexists(path):
            if not stat.S_ISLNK(saved.st_mode):
                os.chmod(path, stat.S_IMODE(saved.st_mode))
            # With its old time back, the next change shows however soon it comes.
            os.utime(path, ns=(saved.st_atime_ns, saved.st_mtime_ns), follow_symlinks=False)
            entry.status = os.lstat(path)
        return changed

    def _rebuild(self, path: str, entry: _Entry) -> None:
        """In place where it can be, since the suite may have opened it at import."""
        mode = entry.status.st_mode
        if os.path.lexists(path):
            os.chmod(path, 0o700)
        if stat.S_ISDIR(mode):
            os.makedirs(path, exist_ok=True)
            for name in set(os.listdir(path)) - entry.children.keys():
                remove(f"{path}/{name}")
        elif stat.S_ISLNK(mode):
            os.symlink(entry.content or b"", path)
        elif entry.content is not None:
            with open(path, "wb") as file:
                file.write(entry.content)
        elif stat.S_ISREG(mode):
            if not (twin := self._real_twin(path, entry.status)):
                real = path.removeprefix(self._folders.root)
                raise AdlcError(f"{real} was changed during the run; run the gauntlet again")
            shutil.copyfile(twin, path)


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None


def _identity(status: os.stat_result | None) -> object:
    return status and (status.st_ino, stat.S_IFMT(status.st_mode))


def _version(status: os.stat_result | None) -> object:
    return status and (
        *(status.st_ino, status.st_mode, status.st_size),
        *(status.st_mtime_ns, status.st_ctime_ns),
    )
