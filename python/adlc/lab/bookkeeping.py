"""What a server writes in the workspace unasked, or on every call alike.

A change is known by its mark: its place and its shape, such as one more line. So a store that has
a counter in it still shows every other change. A file that was there before the server has none.
"""

import shlex
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from adlc.arena.image import Image
from adlc.guess.files import purpose
from adlc.ledger.facts import changed_facts
from adlc.model.effect import Effect, FileChange, RowChange, StateChange
from adlc.model.home import TOKEN_START
from adlc.model.ignore import as_rule
from adlc.model.layout import TOKEN, in_arena
from adlc.model.place import Place, steady
from adlc.model.records import is_empty_store
from adlc.model.secret import SECRET
from adlc.probes.sqlite import is_database

_ANY, _MADE = "any", "made"
_TELLTALES = tuple(text.encode() for text in (SECRET, TOKEN, TOKEN_START))


class Mark(NamedTuple):
    """`rule` is the one that ignores it for good."""

    rule: str
    shape: Hashable

    @property
    def only_makes_store(self) -> bool:
        """Then its rule would hide the user's data, which goes into that store."""
        return self.shape == _MADE


class Bookkeeping:
    """`marks` are those that have been learned, in any process of the run."""

    def __init__(self, original: Image, marks: set[Mark]) -> None:
        self._original, self.marks = original, marks

    def marks_of(self, changes: Iterable[Effect], before: Image, after: Image) -> set[Mark]:
        return {mark for it in changes if (mark := self._mark(it, before, after))}

    def learn_timer(self, changes: Iterable[Effect], before: Image, after: Image) -> None:
        """A timer may be caught at any point of a write. In a store, only its part counts."""
        for mark in self.marks_of(changes, before, after):
            is_in_store = ":" in mark.rule or isinstance(mark.shape, int) or mark.only_makes_store
            self.marks.add(mark if is_in_store else mark._replace(shape=_ANY))

    def learn_control(self, changes: Iterable[Effect], before: Image, after: Image) -> None:
        """From a call to no tool. The log that it starts is added to by later calls."""
        for mark in self.marks_of(changes, before, after):
            self.marks.add(mark._replace(shape=_ANY) if purpose(mark.rule) else mark)

    def reason(self, change: Effect, before: Image, after: Image) -> str | None:
        """Why it is ignored, if it is bookkeeping."""
        if not self.marks or (mark := self._mark(change, before, after)) is None:
            return None
        whole = Mark(_rule_for(change.place), _ANY)
        if mark.only_makes_store and mark in self.marks:
            return _made(mark.rule)
        return next((_listed(it.rule) for it in (whole, mark) if it in self.marks), None)

    def line_for_first_use(self, change: StateChange, after: Image) -> str:
        path = change.probe if isinstance(change, RowChange) else change.path
        file = after.items.get(in_arena(path))
        return _made(_rule_for(path)) if file and _is_store(file.data) else self.line_for(change)

    def line_for(self, change: Effect) -> str:
        """For the report. A folder of the server's own stands for what it holds."""
        path = change.probe if isinstance(change, RowChange) else change.path
        top = path.partition("/")[0]
        return _listed(_rule_for(path if in_arena(top) in self._original.items else top))

    def is_own(self, change: Effect) -> bool:
        """Whether it is in the workspace, in a file that the server itself made."""
        if isinstance(change, RowChange):
            return change.is_in_workspace and in_arena(change.probe) not in self._original.items
        is_inside = isinstance(change, FileChange) and not change.is_outside
        is_original = in_arena(change.path) in self._original.items
        return is_inside and not is_original and not Place(change.path).is_git

    def _mark(self, change: Effect, before: Image, after: Image) -> Mark | None:
        if not self.is_own(change):
            return None
        if isinstance(change, RowChange):
            table, slash, _ = change.path.partition("/")
            is_made = change.kind == "created" and not slash
            return Mark(f"{change.probe}:{table}", _MADE if is_made else (change.kind, slash))
        rule = _rule_for(change.path)
        old, new = (image.items.get(in_arena(change.path)) for image in (before, after))
        was, now = old.data if old else b"", new.data if new else b""
        if any(now.count(telltale) > was.count(telltale) for telltale in _TELLTALES):
            return None
        if purpose(change.path) and not change.path.endswith(".json"):
            return Mark(rule, change.kind)
        if not old and _is_store(now):
            return Mark(rule, _MADE)
        if b"\0" in was + now:
            # No change within such a file can be told from another.
            return None if old else Mark(rule, len(now))
        if now.startswith(was) and now.endswith(b"\n") and not change.path.endswith(".json"):
            return Mark(rule, (change.kind, now.count(b"\n", len(was))))
        added, removed = changed_facts(change.path, {"": was}, {"": now})
        parts = {fact.record.partition("/")[0] for fact in (*added, *removed)}
        if change.kind == "modified" and change.path.endswith(".json") and len(parts) == 1:
            rule = f"{rule}:{as_rule(parts.pop())}".removesuffix(":")
        return Mark(rule, (change.kind, added.total(), removed.total()))


def _is_store(data: bytes) -> bool:
    """As it is made at first use. A database's rows are judged apart from its file."""
    return is_database(data) or bool(data.strip() and is_empty_store(data))


def _made(rule: str) -> str:
    return f"the making of {rule}, by whichever call comes first"


def _listed(rule: str) -> str:
    return f"{rule}, the server's bookkeeping. To ignore it always: --ignore {shlex.quote(rule)}"


def _rule_for(path: str) -> str:
    """With `*` for a date or a number in its name."""
    return steady(as_rule(path))
