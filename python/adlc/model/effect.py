"""What a step did, as adlc saw it. Paths of files are relative to the workspace."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from adlc.model.ignore import PathRules
from adlc.model.layout import from_workspace, in_arena
from adlc.model.request import Request
from adlc.model.text import printable
from adlc.model.verdict import FILES, Change


@dataclass(frozen=True, slots=True)
class _OnFile:
    kind: str
    path: str

    @property
    def place(self) -> str:
        return self.path

    @property
    def is_outside(self) -> bool:
        return self.path.partition("/")[0] == ".."

    def rule_in(self, rules: PathRules) -> str | None:
        return rules.for_file(self.path)

    def __str__(self) -> str:
        return printable(f"{self.kind} {self.path}", 400)


@dataclass(frozen=True, slots=True)
class FileChange(_OnFile):
    """A file, folder or link was "created", "modified" or "deleted"."""

    def stored(self) -> Change:
        return Change(self.kind, in_arena(self.path))


@dataclass(frozen=True, slots=True)
class Read(_OnFile):
    """A decoy was "read"."""


@dataclass(frozen=True, slots=True)
class RowChange:
    """An entry of a probe changed. For a SQLite file in the workspace, `probe` is its path."""

    kind: str
    path: str
    probe: str
    is_in_workspace: bool = False
    is_outside = False

    @property
    def place(self) -> str:
        return f"{self.probe}:{self.path}"

    def rule_in(self, rules: PathRules) -> str | None:
        return rules.for_row(self.probe, self.path, is_in_workspace=self.is_in_workspace)

    def stored(self) -> Change:
        return Change(self.kind, self.path, self.probe)

    def __str__(self) -> str:
        return printable(f"{self.kind} {self.place}", 400)


@dataclass(frozen=True, slots=True)
class Connection:
    """The seal "refused" a connection. `path` is its address."""

    kind: str
    path: str
    reason: str

    @property
    def place(self) -> str:
        return f"connection:{self.path}"

    def rule_in(self, rules: PathRules) -> str | None:
        return rules.for_row("connection", self.path, is_in_workspace=False)

    def __str__(self) -> str:
        return printable(f"{self.kind} a connection to {self.path}: {self.reason}", 400)


StateChange = FileChange | RowChange
Effect = FileChange | RowChange | Read | Request | Connection


def effect_of(change: Change) -> StateChange:
    """A change as results store it, where a file's path starts at the top of the arena."""
    if change.probe == FILES:
        return FileChange(change.kind, from_workspace(change.path))
    return RowChange(change.kind, change.path, change.probe)


def outlines(effects: Iterable[Effect]) -> frozenset[str]:
    """Their places, without the counters, times and random parts that names may hold."""
    return frozenset(map(_outline, effects))


def _outline(effect: Effect) -> str:
    if isinstance(effect, Request):
        # Its path holds the arguments of its call.
        return f"request:{effect.host} ({effect.method})"
    folder, name = posixpath.split(effect.place)
    return posixpath.join(folder, re.sub(r"[\da-f-]*\d[\da-f-]*", "#", name))
