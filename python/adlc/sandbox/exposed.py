"""A watch on the real files that a server is pointed at, where confinement cannot guard them."""

import os
import re
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from adlc.model.place import SIDE_FILES
from adlc.model.text import printable
from adlc.sandbox.caches import all_caches
from adlc.sandbox.command import Command
from adlc.sandbox.confinement import Confinement

MAX_ENTRIES = 20_000
MAX_SHOWN = 20

# Large and easy to make again, so they get what is left of the limit.
_LAST = ("node_modules", ".venv", "venv", "target", ".git")
# What adlc, and a pytest that runs it, write while the server runs.
_OWN = re.compile(r"adlc-[0-9a-f]{8}|\.adlc-[0-9a-f]+\.tmp|__pycache__|\.pytest_cache")


class _Status(NamedTuple):
    mode: int
    owner: tuple[int, int]
    identity: tuple[int, int]
    size: int
    written: int


@dataclass
class _Look:
    """A path that was looked for and not found has the status None."""

    statuses: dict[str, _Status | None] = field(default_factory=dict)
    listed: set[str] = field(default_factory=set)
    is_cut: bool = False


class ExposedFolders:
    """Make it before the server starts, and show `warning` then.

    `spared` are files and folders that may change: reports, findings and what probes watch.
    """

    def __init__(
        self,
        command: Command | None,
        confinement: Confinement,
        spared: Iterable[str | os.PathLike[str]] = (),
    ) -> None:
        self.warning: str | None = None
        self._roots: list[str] = []
        if command is None or not command.real_paths:
            return
        roots = sorted({os.path.realpath(path) for path in command.real_paths})
        if (exposure := confinement.exposure(roots)) is None:
            return
        self._roots, self._exposure = roots, exposure
        own = (os.path.realpath(path) for path in (*spared, all_caches()))
        self._spared = {path + suffix for path in own for suffix in ("", *SIDE_FILES)}
        self._spared_in = _names_by_folder(self._spared)
        self._outputs = {status.identity for status in map(_status, (1, 2)) if status}
        self._last = self._look()
        self.warning = self._warning()

    def changes(self) -> list[str]:
        """What happened since the last call, or since the start. Each change is told once."""
        if not self._roots:
            return []
        before, after = self._last, self._look()
        self._last = after
        told = list(self._compare(before, after))
        if len(told) > MAX_SHOWN:
            told[MAX_SHOWN:] = [f"{len(told) - MAX_SHOWN:,} more changes were made to real files"]
        return [printable(sentence) for sentence in told]

    def _warning(self) -> str:
        text = (
            f"The server is pointed at {', '.join(self._roots)}, and {self._exposure.risk}. "
            "Such a change fails the run, and is not undone. Use {workspace} with --fixture, "
            "or install bubblewrap."
        )
        if self._last.is_cut:
            text += f" Only the {MAX_ENTRIES:,} entries nearest the top are watched."
        return printable(text)

    def _look(self) -> _Look:
        """Breadth first, so that a deep folder cannot use up the limit. Links are not followed."""
        look = _Look()
        first, last = deque[str](), deque[str]()

        def note(path: str) -> None:
            if path not in look.statuses and path not in self._spared:
                status = look.statuses[path] = _status(path)
                if status and stat.S_ISDIR(status.mode):
                    # A container has the reports' folder mounted twice, once inside the project.
                    names = self._spared_in.get(status.identity, ())
                    self._spared.update(os.path.join(path, name) for name in names)
                    (last if set(_LAST) & set(path.split("/")) else first).append(path)

        for root in self._roots:
            if not any(root.startswith(f"{path}/") for path in self._spared):
                note(root)
        while first or last:
            folder = (first or last).popleft()
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if len(look.statuses) >= MAX_ENTRIES:
                        look.is_cut = True
                        return look
                    if not _OWN.fullmatch(entry.name):
                        note(entry.path)
                look.listed.add(folder)
        return look

    def _compare(self, before: _Look, after: _Look) -> Iterator[str]:
        told_of: set[str] = set()
        for path in sorted(before.statuses.keys() | after.statuses.keys()):
            folder = os.path.dirname(path)
            old = before.statuses.get(path)
            new = after.statuses[path] if path in after.statuses else _status(path)
            if old == new:
                continue
            if old and new:
                was, now = before.statuses.get(folder), after.statuses.get(folder)
                has_new_entries = bool(was and now and was.written != now.written)
                yield from self._differences(path, old, new, has_new_entries)
            elif not self._exposure.can_write:
                continue
            elif folder in told_of:
                told_of.add(path)
            elif old and _is_gone(path):
                told_of.add(path)
                yield f"{path} was deleted"
            elif new and (folder in before.listed or path in before.statuses):
                if not any(spared.startswith(f"{path}/") for spared in self._spared):
                    told_of.add(path)
                    yield f"{path} was created"
            elif new and folder not in before.statuses and not before.is_cut:
                yield f"{path} was created"

    def _differences(
        self, path: str, old: _Status, new: _Status, has_new_entries: bool
    ) -> Iterator[str]:
        is_file = not stat.S_ISDIR(new.mode)
        is_rewritten = is_file and (old.size, old.written) != (new.size, new.written)
        if not self._exposure.can_write:
            # The server can replace nothing, so someone else did. The inode may have been reused.
            if old.identity != new.identity or (is_rewritten and has_new_entries):
                return
            if self._exposure.can_truncate and old.size and not new.size:
                yield f"{path} was emptied"
        elif (is_rewritten or old.identity != new.identity) and new.identity not in self._outputs:
            yield f"{path} was modified"
        if (was := stat.S_IMODE(old.mode)) != (now := stat.S_IMODE(new.mode)):
            yield f"{path} went from mode {was:o} to {now:o}"
        if old.owner != new.owner:
            yield "{} went from owner {}:{} to {}:{}".format(path, *old.owner, *new.owner)


def _names_by_folder(paths: Iterable[str]) -> dict[tuple[int, int], list[str]]:
    """By the identity of their folder, for those whose folder exists."""
    names: dict[tuple[int, int], list[str]] = {}
    for folder, name in map(os.path.split, paths):
        if status := _status(folder):
            names.setdefault(status.identity, []).append(name)
    return names


def _status(file: str | int) -> _Status | None:
    try:
        it = os.fstat(file) if isinstance(file, int) else os.lstat(file)
    except OSError:
        return None
    return _Status(
        it.st_mode, (it.st_uid, it.st_gid), (it.st_dev, it.st_ino), it.st_size, it.st_mtime_ns
    )


def _is_gone(path: str) -> bool:
    """Not merely hidden by its folder's new mode."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
