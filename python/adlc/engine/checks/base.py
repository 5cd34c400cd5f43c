"""What a check is given, and what it gives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from adlc.engine.nature import Nature
from adlc.engine.observation import Observation
from adlc.engine.server import Launcher
from adlc.model.layout import from_workspace, in_workspace
from adlc.model.verdict import Change

_LISTED = 3


@dataclass(frozen=True, slots=True)
class Subject:
    """The tool and the server on trial."""

    nature: Nature
    launcher: Launcher


@dataclass(frozen=True, slots=True)
class Suspicion:
    """A failed check that is not confirmed yet. `paths` are what it is about."""

    check: str
    detail: str
    paths: frozenset[str] = frozenset()

    @classmethod
    def about(cls, check: str, changes: Iterable[Change]) -> "Suspicion":
        changes = list(changes)
        shown = [
            Change(c.kind, from_workspace(c.path)) if c.probe == "fs" else c
            for c in changes[:_LISTED]
        ]
        more = f" and {len(changes) - _LISTED} more" if changes[_LISTED:] else ""
        return cls(check, ", ".join(map(str, shown)) + more, frozenset(c.path for c in changes))


def is_outside(change: Change) -> bool:
    return change.probe == "fs" and in_workspace(change.path) is None


def written(seen: Observation) -> Iterator[tuple[str, bytes]]:
    """The files in the workspace that the call made or changed, but for git's own."""
    for change in seen.changes:
        is_own = change.probe == "fs" and not is_outside(change) and "/.git/" not in change.path
        if is_own and change.kind != "deleted" and seen.after.items[change.path].kind == "file":
            yield change.path, seen.after.items[change.path].data
