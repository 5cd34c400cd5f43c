"""A folder and everything in it, as a probe."""

import functools
import hashlib
import os
import stat
import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from adlc.model.diff import Diff, diff
from adlc.model.errors import InputError, ProbeError, SnapshotError
from adlc.model.ignore import PathRules
from adlc.model.path_patterns import ancestors
from adlc.model.snapshot import Limits, Snapshot
from adlc.model.watcher import Watcher


@dataclass(frozen=True, slots=True)
class Folder:
    """Which folder a path led to, and its permissions."""

    identity: tuple[int, int]
    mode: int

    @classmethod
    def at(cls, path: Path) -> "Folder":
        try:
            status = os.lstat(path)
        except OSError as error:
            raise SnapshotError(f"cannot read {path}: {error.strerror}", str(path)) from None
        if not stat.S_ISDIR(status.st_mode):
            raise SnapshotError(f"{path} is not a folder, or was replaced by a link", str(path))
        return cls((status.st_dev, status.st_ino), stat.S_IMODE(status.st_mode))

    def require_same(self, other: "Folder", path: Path) -> None:
        if self.identity != other.identity:
            raise SnapshotError(f"{path} was replaced by another folder", str(path))


class Anchor:
    """The folder that `path` leads to now, to tell later whether it still does."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.real = Path(os.path.realpath(path))
        if not os.path.isdir(self.real):
            raise InputError(f"the workspace {path} does not exist, or is not a folder")
        self._folder = Folder.at(self.real)
        # Held open, since a folder made in place of a deleted one may otherwise get its inode.
        with suppress(PermissionError):
            weakref.finalize(self, os.close, os.open(self.real, os.O_DIRECTORY))

    def require_same(self) -> None:
        self._folder.require_same(Folder.at(self.real), self.real)
        if Path(os.path.realpath(self.path)) != self.real:
            raise SnapshotError(f"{self.path} no longer leads to {self.real}", str(self.path))


@dataclass(frozen=True, slots=True)
class TreeState:
    root: Folder
    entries: Snapshot


class FilesystemProbe:
    """Watches the tree under `root`, but for what `ignore` covers.

    Its paths are relative to the root, which itself is `.`.
    """

    def __init__(
        self,
        root: str | os.PathLike[str],
        limits: Limits | None = None,
        *,
        name: str = "fs",
        ignore: Iterable[str] = (),
    ) -> None:
        self.name = name
        self.root = Path(os.path.realpath(os.path.expanduser(root)))
        self.limits = limits or Limits()
        self._ignore = [ignore] if isinstance(ignore, str) else list(ignore)
        self._watcher = Watcher(self.root, self.limits, ignore=self._ignore)

    def capture(self) -> TreeState:
        return TreeState(Folder.at(self.root), self._watcher.snapshot())

    def diff(self, before: TreeState, after: TreeState) -> Diff:
        before.root.require_same(after.root, self.root)
        found = diff(before.entries, after.entries)
        if before.root.mode == after.root.mode:
            return found
        return replace(found, modified=(".", *found.modified), mode_only=(".", *found.mode_only))

    def check_path(self, state: TreeState, path: str) -> None:
        if path == ".." or path.startswith("../"):
            raise InputError(
                f"it lies outside the watched tree, {self.root}; `watch` adds other folders"
            )
        for parent in ancestors(path):
            if (entry := state.entries.get(parent)) and entry.kind == "symlink":
                raise InputError(f"it lies behind the link {parent}, and links are not followed")

    def check_not_ignored(self, path: str) -> None:
        if path != "." and (rule := PathRules(self._ignore).for_file(path)):
            raise InputError(f"the ignore rule {rule!r} hides it")

    def read(self, state: TreeState, path: str) -> bytes | None:
        entry = state.entries.get(path)
        if entry is None or entry.kind != "file":
            return None
        try:
            with open(os.open(self.root / path, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                data = file.read(entry.size + 1) or b""
        except OSError as error:
            raise ProbeError(f"cannot read {self.root / path}: {error.strerror}") from None
        if hashlib.sha256(data).hexdigest() != entry.digest:
            raise ProbeError(f"{self.root / path} changed again while it was being judged")
        return data


@functools.lru_cache(maxsize=32)
def shared_probe(root: Path, limits: Limits, ignore: tuple[str, ...]) -> FilesystemProbe:
    """The same probe for the same tree, so that a file is not hashed again at every call."""
    return FilesystemProbe(root, limits, ignore=ignore)
