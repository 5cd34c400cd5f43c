"""Intervals as they are shown and exported. Nothing in one is left to redact."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from adlc.guard.choosing import with_undoers
from adlc.guard.store import Store
from adlc.history.diffs import Diff, Differ
from adlc.history.known import KnownCredentials
from adlc.history.redacting import Redaction
from adlc.model.errors import InputError
from adlc.model.history import WHY_LEFT, Call, Interval, PathChange
from adlc.model.place import Place


@dataclass(frozen=True, slots=True)
class ShownCall:
    agent: str
    server: str | None
    tool: str
    arguments: Any
    began: float
    is_error: bool
    breaches: list[str]
    doubts: list[str]
    effects: list[str]


@dataclass(frozen=True, slots=True)
class ShownChange:
    path: str
    kind: str
    is_folder: bool
    # One of git's own files, which broke no rule.
    is_git: bool
    breach: str
    # Why undo leaves it.
    left: str
    # None unless diffs were asked for, and for git's own files.
    diff: Diff | None


@dataclass(frozen=True, slots=True)
class ShownInterval:
    id: int
    kind: str
    began: float
    ended: float
    status: str | None
    calls: list[ShownCall]
    # Breaches come first.
    changes: list[ShownChange]
    # How many more there are than were asked for, beside git's own.
    more_changes: int
    notes: list[str]
    undoes: int | None
    undone_by: int | None


@dataclass(slots=True)
class History:
    root: str
    # Oldest first.
    intervals: list[ShownInterval] = field(default_factory=list)
    # How many came before those, and how many of them failed.
    earlier: int = 0
    earlier_failed: int = 0


def read_history(
    store: Store,
    *,
    id: int | None = None,
    last: int | None = None,
    most_changes: int | None = None,
    with_diffs: bool = False,
) -> History:
    """The one with that `id`, or the `last` few, or all. It takes no lock, and writes nothing."""
    history, known = History(store.root), KnownCredentials(store)
    chosen: list[tuple[Interval, int | None]] = []
    known.learn_from_checkout()
    for interval, undoer in with_undoers(store.intervals()):
        known.learn_from(interval)
        if interval.id == id or (id is None and (last is None or len(chosen) < last)):
            chosen.append((interval, undoer))
        elif id is None:
            history.earlier += 1
            history.earlier_failed += interval.status == "fail"
    if id is not None and not chosen:
        raise InputError(f"{id} is not in the history, or no longer; see `adlc history`")
    redaction = known.redaction()
    differ = Differ(store, redaction, known.kinds) if with_diffs else None
    # The newest have the first claim on the differ's budget.
    history.intervals = [_shown(*it, most_changes, redaction, differ) for it in chosen][::-1]
    return history


def _shown(
    interval: Interval,
    undoer: int | None,
    most_changes: int | None,
    redaction: Redaction,
    differ: Differ | None,
) -> ShownInterval:
    changes = [it for it in interval.changes if not it.is_noise]
    own = sorted((it for it in changes if not _is_git(it)), key=lambda it: not it.breach)
    shown = [
        ShownChange(
            path=redaction.path(it.path),
            kind=it.kind,
            is_folder=all(each is None or each.kind == "dir" for each in (it.before, it.after)),
            is_git=_is_git(it),
            breach=it.breach,
            left=WHY_LEFT.get(it.left, ""),
            diff=differ.diff(it) if differ and not _is_git(it) else None,
        )
        for it in (*own[:most_changes], *filter(_is_git, changes))
    ]
    return ShownInterval(
        id=interval.id,
        kind=interval.kind,
        began=interval.began,
        ended=interval.ended,
        status=interval.status,
        calls=[_shown_call(it, redaction) for it in interval.calls],
        changes=shown,
        more_changes=len(changes) - len(shown),
        notes=[*map(redaction.path, interval.notes)],
        undoes=interval.undoes,
        undone_by=undoer,
    )


def _is_git(change: PathChange) -> bool:
    return not change.breach and Place(change.path).is_git


def _shown_call(call: Call, redaction: Redaction) -> ShownCall:
    def each(texts: Iterable[str]) -> list[str]:
        return [*map(redaction.command, texts)]

    return ShownCall(
        agent=redaction.path(call.agent),
        server=call.server and redaction.path(call.server),
        tool=redaction.path(call.tool),
        arguments=redaction.arguments(call.arguments),
        began=call.began,
        is_error=call.is_error,
        breaches=each(call.breaches),
        doubts=each(call.doubts),
        effects=each(call.effects),
    )
