"""From what differs between two looks to changes. A SQLite file's changes are its rows'."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from adlc.arena.image import Image
from adlc.arena.journal import Journal
from adlc.arena.tree import Item
from adlc.model.diff import Diff
from adlc.model.effect import RowChange, StateChange, StrayChange, effect_of
from adlc.model.errors import ProbeError
from adlc.model.layout import in_workspace
from adlc.model.place import JOURNALS, SIDE_FILES, Place
from adlc.model.records import is_empty_store
from adlc.model.secret import credentials_in
from adlc.model.verdict import FILES, changes_in
from adlc.probes.sqlite import SqliteProbe, is_database

_KEPT_STATES = 4
_SMALLEST_PAGE = 512

_Side = Callable[[str], Item | None]


class Changes:
    """Databases are read from a copy in `scratch`: opening the real one could change it."""

    def __init__(self, scratch: Path) -> None:
        self._copy = scratch / "copy.db"
        self._states: dict[tuple[bytes | None, ...], Any] = {}

    def in_arena(
        self, change: Diff, before: Image, after: Image
    ) -> Iterator[tuple[StateChange, str | None]]:
        """Each with the database whose pages are all that it changed, if there is one."""
        old, new = before.items.get, after.items.get
        rows: dict[str, Diff | None] = {}
        for each in changes_in(change, FILES):
            database = _database_of(each.path, old, new)
            name = in_workspace(database) or ""
            if database not in rows:
                rows[database] = self._changed_rows(database, old, new) if name else None
                for row in changes_in(rows[database] or Diff(), name):
                    yield RowChange(row.kind, row.path, name, is_in_workspace=True), None
            was, now = old(each.path), new(each.path)
            is_only_pages = each.path != database or _is_whole_pages(was, now)
            if rows[database] is None or not is_only_pages:
                yield effect_of(each), None
            elif not rows[database]:
                yield effect_of(each), name

    def in_journal(self, journal: Journal) -> Iterator[tuple[str, StrayChange]]:
        """Those since the last look, each with its path in the journal."""
        before, paths = journal.now, journal.look()

        def old(path: str) -> Item | None:
            return journal.item(before, path)

        def new(path: str) -> Item | None:
            return journal.item(journal.now, path)

        for path in dict.fromkeys(_database_of(path, old, new) for path in paths):
            was, now = old(path), new(path)
            rows = self._changed_rows(path, old, new) if was and now else None
            if rows or (rows is None and was != now):
                yield (
                    path,
                    StrayChange(
                        "modified" if was and now else "created" if now else "deleted",
                        path,
                        is_folder=now is not None and now.kind == "dir",
                        is_empty=bool(now and (is_empty_store(now.data) or is_database(now.data))),
                        credentials=tuple(sorted(_credentials(now) - _credentials(was))),
                    ),
                )

    def _changed_rows(self, path: str, old: _Side, new: _Side) -> Diff | None:
        """None unless it is a database that can be read on both sides."""
        before, after = ([side(path + it) for it in ("", *JOURNALS)] for side in (old, new))
        mains = [parts[0].data for parts in (before, after) if parts[0]]
        if not any(mains) or not all(is_database(data) for data in mains if data):
            return None
        # A reader makes and removes the files beside it, which then hold nothing.
        if [it.data if it else b"" for it in before] == [it.data if it else b"" for it in after]:
            return Diff()
        probe = SqliteProbe(self._copy)
        try:
            return probe.diff(self._state(probe, before), self._state(probe, after))
        except ProbeError:
            return None

    def _state(self, probe: SqliteProbe, parts: Sequence[Item | None]) -> Any:
        key = tuple(part.data if part else None for part in parts)
        if key not in self._states:
            for suffix, data in zip_longest(("", *SIDE_FILES), key):
                copy = Path(f"{self._copy}{suffix}")
                copy.unlink(missing_ok=True)
                if data is not None:
                    copy.write_bytes(data)
            self._states[key] = probe.capture()
        self._states[key] = state = self._states.pop(key)
        if len(self._states) > _KEPT_STATES:
            del self._states[next(iter(self._states))]
        return state


def _database_of(path: str, *sides: _Side) -> str:
    def is_sqlite(owner: str) -> bool:
        # A database that is still empty may have its first rows in a side file.
        items = filter(None, (side(owner) for side in sides))
        return any(it.kind == "file" and (not it.data or is_database(it.data)) for it in items)

    return Place(path).database(is_sqlite)


def _is_whole_pages(was: Item | None, now: Item | None) -> bool:
    """SQLite overlooks bytes after the last page."""
    return bool(was and now and was.mode == now.mode and len(now.data) % _SMALLEST_PAGE == 0)


def _credentials(item: Item | None) -> set[str]:
    return set(credentials_in(item.data.decode("latin-1"))) if item else set()
