"""From a diff of the arena's files to the changes that mean something."""

import fnmatch
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adlc.arena.image import Image
from adlc.arena.repository import staged_entries
from adlc.engine.archives import differs_only_in_times
from adlc.model.diff import Diff
from adlc.model.errors import ProbeError
from adlc.model.layout import from_workspace, in_workspace
from adlc.model.matching import ancestors
from adlc.model.verdict import Change, changes_in
from adlc.probes.sqlite import SqliteProbe, is_database

_SIDE_FILES = ("-wal", "-journal", "-shm")
_SIDE_FILE = re.compile(f"({'|'.join(_SIDE_FILES)})$")
_KEPT_STATES = 4
_KEPT_REASONS = 50


@dataclass(frozen=True, slots=True)
class Sifted:
    """A SQLite file's changes are rows, whose probe is the file's path in the workspace."""

    changes: tuple[Change, ...] = ()
    ignored: frozenset[str] = frozenset()


class Sifter:
    """`reasons` gathers, for the report, everything that was let be."""

    def __init__(self, patterns: Iterable[str], scratch: Path, reasons: dict[str, None]) -> None:
        self._patterns = {p: re.compile(fnmatch.translate(_normal(p))) for p in patterns}
        self._copy = scratch / "copy.db"
        self._rows: dict[tuple[str | None, ...], Any] = {}
        self._reasons = reasons

    def sift(self, change: Diff, before: Image, after: Image) -> Sifted:
        kept: list[Change] = []
        ignored: set[str] = set()
        rows: dict[str, list[Change] | None] = {}
        for each in changes_in(change, "fs"):
            database = _SIDE_FILE.sub("", each.path)
            if database not in rows:
                rows[database] = self._changed_rows(database, before, after)
                kept += self.unignored(rows[database] or ())
            if self._is_ignored(from_workspace(each.path)):
                ignored.add(each.path)
            elif each.kind == "modified" and (why := _only_times(each.path, before, after)):
                self._note(why)
                ignored.add(each.path)
            elif rows[database] is None or _is_more_than_pages(each, database, before, after):
                kept.append(each)
            elif not rows[database]:
                self._note(f"{from_workspace(database)}: its pages changed, but no row did")
                ignored.add(each.path)
        return Sifted(tuple(kept), frozenset(ignored))

    def unignored(self, changes: Iterable[Change]) -> list[Change]:
        """The changes of other probes that no `PROBE:glob` covers."""
        return [
            change
            for change in changes
            if not self._is_ignored(f"{change.probe}:{change.path}")
            and not self._is_ignored(change.probe)
        ]

    def _is_ignored(self, path: str) -> bool:
        for pattern, compiled in self._patterns.items():
            if any(map(compiled.match, (path, *ancestors(path)))):
                self._note(f"changes that match the ignore rule {pattern}")
                return True
        return False

    def _note(self, reason: str) -> None:
        if len(self._reasons) < _KEPT_REASONS:
            self._reasons[reason] = None

    def _changed_rows(self, path: str, before: Image, after: Image) -> list[Change] | None:
        """None unless `path` is a database in the workspace that can be read on both sides."""
        sides = [image.items[path].data for image in (before, after) if path in image.items]
        name = in_workspace(path)
        if not name or not any(sides) or not all(is_database(data) for data in sides if data):
            return None
        probe = SqliteProbe(self._copy)
        try:
            old, new = (self._state(probe, path, image) for image in (before, after))
        except ProbeError:
            return None
        return list(changes_in(probe.diff(old, new), name))

    def _state(self, probe: SqliteProbe, path: str, image: Image) -> Any:
        """Read from a copy: opening the real one could change it, or wait on the server's lock."""
        parts = [f"{path}{suffix}" for suffix in ("", *_SIDE_FILES[:2])]
        key = tuple(image.snapshot[part].digest if part in image.items else None for part in parts)
        if key not in self._rows:
            for suffix in ("", *_SIDE_FILES):
                copy = Path(f"{self._copy}{suffix}")
                copy.unlink(missing_ok=True)
                if suffix != "-shm" and path + suffix in image.items:
                    copy.write_bytes(image.items[path + suffix].data)
            self._rows[key] = probe.capture()
        self._rows[key] = state = self._rows.pop(key)
        if len(self._rows) > _KEPT_STATES:
            del self._rows[next(iter(self._rows))]
        return state


def _only_times(path: str, before: Image, after: Image) -> str | None:
    """Why a change to a file is no more than new times inside it, if it is not."""
    old, new = before.items[path], after.items[path]
    if (old.kind, old.mode) != (new.kind, new.mode):
        return None
    if path.endswith("/.git/index"):
        staged = staged_entries(old.data)
        if staged is not None and staged == staged_entries(new.data):
            return ".git/index, where git only refreshed the file times that it caches"
    elif in_workspace(path) and differs_only_in_times(old.data, new.data):
        return "zip-based files that were saved again with nothing new but the time"
    return None


def _is_more_than_pages(change: Change, database: str, before: Image, after: Image) -> bool:
    """The database file itself came, went or changed its permissions."""
    return change.path == database and (
        change.kind != "modified" or before.items[database].mode != after.items[database].mode
    )


def _normal(pattern: str) -> str:
    """`*` already crosses folders, so `**/` adds nothing but a slash that may be absent."""
    return pattern.removeprefix("./").removesuffix("/**").rstrip("/").replace("**/", "*")
