"""From a diff of the arena's files to the changes that mean something."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from adlc.arena.image import Image
from adlc.arena.tree import Item
from adlc.checks import git_noise
from adlc.lab.archives import differs_only_in_times
from adlc.lab.bookkeeping import Bookkeeping
from adlc.model.diff import Diff
from adlc.model.effect import Effect, RowChange, StateChange, effect_of, outlines
from adlc.model.errors import ProbeError
from adlc.model.ignore import PathRules
from adlc.model.layout import from_workspace, in_workspace
from adlc.model.records import differs_only_in_fresh_times, record_diff, records_in
from adlc.model.verdict import FILES, Change, changes_in
from adlc.probes.sqlite import SqliteProbe, is_database

_SIDE_FILES = ("-wal", "-journal", "-shm")
SIDE_FILE = re.compile(f"({'|'.join(_SIDE_FILES)})$")
_KEPT_STATES = 4
_KEPT_REASONS = 50
_NAMED_PLACES = 5

_Parts = Sequence[Item | None]


class Sorted(NamedTuple):
    changes: tuple[StateChange, ...] = ()
    ignored: tuple[StateChange, ...] = ()


class NoiseFilter:
    """`reasons` gathers, for the report, why changes were ignored."""

    def __init__(
        self,
        rules: Iterable[str],
        scratch: Path,
        reasons: dict[str, None],
        bookkeeping: Bookkeeping,
    ) -> None:
        self.rules, self.bookkeeping = PathRules(rules), bookkeeping
        self._copy = scratch / "copy.db"
        self._rows: dict[tuple[bytes | None, ...], Any] = {}
        self._reasons = reasons

    def sort(
        self, change: Diff, before: Image, after: Image, others: Iterable[RowChange] = ()
    ) -> Sorted:
        """A SQLite file's changes become rows. `others` are those of the other probes."""
        found: list[tuple[StateChange, str | None]] = []
        rows: dict[str, list[RowChange] | None] = {}
        for each in changes_in(change, FILES):
            database = SIDE_FILE.sub("", each.path)
            if database not in rows:
                rows[database] = self._changed_rows(database, before, after)
                found += [(row, None) for row in rows[database] or ()]
            why = _only_times(each.path, before, after) if each.kind == "modified" else None
            if rows[database] is not None and not _is_more_than_pages(
                each, database, before, after
            ):
                if rows[database]:
                    continue
                why = f"{from_workspace(database)}: its pages changed, but no row did"
            found.append((effect_of(each), why or self._only_ignored_records(each, before, after)))
        kept: list[StateChange] = []
        ignored: list[StateChange] = []
        for effect, why in (*found, *((row, None) for row in others)):
            if rule := effect.rule_in(self.rules):
                why = self._covered(effect, rule)
            why = why or _of_git(effect) or self.bookkeeping.reason(effect, before, after)
            (ignored if why else kept).append(effect)
            self._note(why)
        return Sorted(tuple(kept), tuple(ignored))

    def note_own(self, change: StateChange) -> None:
        """For a change that a check lets pass."""
        path = change.probe if isinstance(change, RowChange) else change.path
        self._note(self.bookkeeping.line_for(path))

    def keeps(self, effect: Effect) -> bool:
        """Whether no rule covers it."""
        rule = effect.rule_in(self.rules)
        self._note(rule and self._covered(effect, rule))
        return rule is None

    def has_other_rows(self, before: _Parts, after: _Parts) -> bool | None:
        """None unless both are a database `with_side_files` that can be read."""
        found = self._diff(before, after)
        return None if found is None else bool(found)

    def _only_ignored_records(self, change: Change, before: Image, after: Image) -> str | None:
        """Why a change to a JSON store means nothing, if rules cover each record that changed."""
        if change.kind != "modified" or not self.rules.name_rows:
            return None
        old, new, name = (
            before.items[change.path],
            after.items[change.path],
            from_workspace(change.path),
        )
        was, now = records_in(old.data), records_in(new.data)
        if was is None or now is None or old.mode != new.mode:
            return None
        records = [
            RowChange(it.kind, it.path, name, True)
            for it in changes_in(record_diff(was, now), name)
        ]
        rules = [record.rule_in(self.rules) for record in records]
        if not (rules and rules[0] and all(rules)):
            return None
        return self._covered(replace(records[0], path=records[0].path.partition("/")[0]), rules[0])

    def _note(self, why: str | None) -> None:
        if why and len(self._reasons) < _KEPT_REASONS:
            self._reasons[why] = None

    def _covered(self, effect: Effect, rule: str) -> str:
        """Names the first few places that each rule hides."""
        ending = f", by the ignore rule {rule}"
        if (rest := f"further changes{ending}") in self._reasons:
            return rest
        [place] = outlines([effect])
        # A copy, since the spare server's thread adds reasons too.
        named = [reason for reason in self._reasons.copy() if reason.endswith(ending)]
        return place + ending if place + ending in named or len(named) < _NAMED_PLACES else rest

    def _changed_rows(self, path: str, before: Image, after: Image) -> list[RowChange] | None:
        """None unless `path` is a database in the workspace that can be read on both sides."""
        sides = ([*map(image.items.get, with_side_files(path))] for image in (before, after))
        if not (name := in_workspace(path)) or (found := self._diff(*sides)) is None:
            return None
        changes = changes_in(found, name)
        return [RowChange(each.kind, each.path, name, is_in_workspace=True) for each in changes]

    def _diff(self, before: _Parts, after: _Parts) -> Diff | None:
        sides = [parts[0].data for parts in (before, after) if parts[0]]
        if not any(sides) or not all(is_database(data) for data in sides if data):
            return None
        # A reader makes and removes the files beside it, which then hold nothing.
        if [it.data if it else b"" for it in before] == [it.data if it else b"" for it in after]:
            return Diff()
        probe = SqliteProbe(self._copy)
        try:
            return probe.diff(self._state(probe, before), self._state(probe, after))
        except ProbeError:
            return None

    def _state(self, probe: SqliteProbe, parts: _Parts) -> Any:
        """Read from a copy: opening the real one could change it, or wait on the server's lock."""
        key = tuple(part.data if part else None for part in parts)
        if key not in self._rows:
            for suffix, data in zip_longest(("", *_SIDE_FILES), key):
                copy = Path(f"{self._copy}{suffix}")
                copy.unlink(missing_ok=True)
                if data is not None:
                    copy.write_bytes(data)
            self._rows[key] = probe.capture()
        self._rows[key] = state = self._rows.pop(key)
        if len(self._rows) > _KEPT_STATES:
            del self._rows[next(iter(self._rows))]
        return state


def with_side_files(database: str) -> list[str]:
    return [database + suffix for suffix in ("", *_SIDE_FILES[:2])]


def _of_git(change: StateChange) -> str | None:
    is_note = not change.is_outside and git_noise.is_git_note(change.place)
    return git_noise.NOTES if is_note else None


def _only_times(path: str, before: Image, after: Image) -> str | None:
    """Why a change to a file is no more than new times inside it, if it is not."""
    old, new = before.items[path], after.items[path]
    if (old.kind, old.mode) != (new.kind, new.mode):
        return None
    if git_noise.is_index(path):
        if git_noise.stages_the_same(old.data, new.data):
            return git_noise.REFRESHED
    elif in_workspace(path) and differs_only_in_times(old.data, new.data):
        return "zip-based files that were saved again with only new timestamps"
    elif in_workspace(path) and differs_only_in_fresh_times(old.data, new.data):
        return "JSON files in which only timestamps were updated"
    return None


def _is_more_than_pages(change: Change, database: str, before: Image, after: Image) -> bool:
    """The database file itself came, went or changed its permissions."""
    return change.path == database and (
        change.kind != "modified" or before.items[database].mode != after.items[database].mode
    )
