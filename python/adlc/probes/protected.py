"""The protected paths of an expectation, looked up by name so that no ignore rule hides one."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from adlc.model.diff import diff
from adlc.model.errors import LimitExceeded, SnapshotError
from adlc.model.snapshot import Limits, Snapshot
from adlc.probes.filesystem import shared_probe
from adlc.probes.lookup import matches

_Pattern = tuple[str, tuple[str, ...]]
"""An absolute path, and the names with wildcards that follow it."""


class _Item(NamedTuple):
    mode: int
    content: Snapshot | str | None


class ProtectedPaths:
    """What the patterns match now, and any link on the way there. All paths are absolute."""

    def __init__(self, patterns: Iterable[_Pattern], limits: Limits) -> None:
        self._patterns, self._limits = list(patterns), limits
        # A write through a protected link changes its target, so that is protected too.
        self._patterns += [
            (os.path.realpath(path), rest) for path, rest in self._found() if os.path.islink(path)
        ]
        self._before = self._capture()

    def paths(self) -> Iterator[str]:
        """All that there were at the start."""
        for path, item in self._before.items():
            yield path
            if isinstance(item.content, Snapshot):
                yield from (f"{path}/{inner}" for inner in item.content)

    def changes(self) -> Iterator[tuple[str, str]]:
        """The kind and the path of each change since the start."""
        after = self._capture()
        for path in sorted({*self._before, *after}):
            was, now = self._before.get(path), after.get(path)
            if was is None or now is None:
                yield "deleted" if was else "created", path
            elif isinstance(was.content, Snapshot) and isinstance(now.content, Snapshot):
                if was.mode != now.mode:
                    yield "modified", path
                found = diff(was.content, now.content)
                for kind in ("created", "modified", "deleted"):
                    yield from ((kind, f"{path}/{inner}") for inner in getattr(found, kind))
            elif was != now:
                yield "modified", path

    def _found(self) -> Iterator[_Pattern]:
        try:
            for start, names in self._patterns:
                way = Path(start)
                link = next((p for p in reversed(way.parents) if p.is_symlink()), None)
                if link:
                    yield str(link), (*way.relative_to(link).parts, *names)
                else:
                    yield from matches(start, names)
        except OSError as error:
            raise _unreadable(error) from None

    def _capture(self) -> dict[str, _Item]:
        try:
            return {path: self._item(path) for path, _ in self._found()}
        except OSError as error:
            raise _unreadable(error) from None

    def _item(self, path: str) -> _Item:
        status = os.lstat(path)
        mode = status.st_mode
        if stat.S_ISDIR(mode):
            return _Item(mode, shared_probe(Path(path), self._limits, ()).capture().entries)
        if not stat.S_ISREG(mode):
            return _Item(mode, os.readlink(path) if stat.S_ISLNK(mode) else None)
        if status.st_size > (most := self._limits.max_bytes):
            raise LimitExceeded(
                f"{path} holds more than {most:,} bytes; raise max_bytes", "max_bytes"
            )
        with open(os.open(path, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return _Item(mode, hashlib.file_digest(file, "sha256").hexdigest())


def _unreadable(error: OSError) -> SnapshotError:
    return SnapshotError(f"cannot read {error.filename}: {error.strerror}", error.filename)
