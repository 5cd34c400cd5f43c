"""What a step did, as adlc saw it. Paths in the arena are relative to the workspace."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from adlc.model.ignore import PathRules
from adlc.model.layout import from_workspace, in_arena
from adlc.model.place import Place, Zone, steady
from adlc.model.records import masked
from adlc.model.request import Request
from adlc.model.text import printable
from adlc.model.verdict import FILES, Change

_SHELLS = ("sh", "ash", "bash", "dash", "ksh", "zsh")
STRAYS = "(outside)"
"""The probe under which a `StrayChange` is stored."""


@dataclass(frozen=True, slots=True)
class _OnFile:
    kind: str
    path: str

    @property
    def place(self) -> str:
        return self.path

    @property
    def is_outside(self) -> bool:
        return Place(self.path).zone is Zone.ARENA

    def rule_in(self, rules: PathRules) -> str | None:
        is_beyond = type(self) is not FileChange and Place(self.path).is_beyond_arena
        return rules.for_outside(self.path) if is_beyond else rules.for_file(self.path)

    def __str__(self) -> str:
        return printable(f"{self.kind} {self.path}", 400)


@dataclass(frozen=True, slots=True)
class FileChange(_OnFile):
    """A file, folder or link was "created", "modified" or "deleted"."""

    def stored(self) -> Change:
        return Change(self.kind, in_arena(self.path))


@dataclass(frozen=True, slots=True)
class Read(_OnFile):
    """A file was "read", perhaps `by` a program that the server started.

    If it is one of the user's that the server did not get, `withheld` is its real path.
    """

    by: str = field(default="", compare=False)
    withheld: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class StrayChange(_OnFile):
    """A change in HOME, or in the copy of a real place. `credentials` are the decoys put in it."""

    is_folder: bool = field(default=False, compare=False)
    is_empty: bool = field(default=False, compare=False)
    credentials: tuple[str, ...] = field(default=(), compare=False)
    # It is the user's: it was there before the server ever ran.
    is_original: bool = field(default=False, compare=False)

    def stored(self) -> Change:
        return Change(self.kind, self.path, STRAYS)


@dataclass(frozen=True, slots=True)
class BlockedWrite(_OnFile):
    """Confinement refused a "write", a "delete" or a change of "metadata" at the `real` path."""

    real: str = field(default="", compare=False)
    is_exclusive: bool = field(default=False, compare=False)
    is_original: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        tried = {"write": "writing", "delete": "deleting"}.get(self.kind, "changing the mode of")
        return printable(f"was stopped from {tried} {self.path}", 400)


@dataclass(frozen=True, slots=True)
class Program:
    """One that was started, or would have been if it were installed."""

    name: str
    arguments: tuple[str, ...] = ()
    kind = "ran"

    @property
    def path(self) -> str:
        return self.name

    @property
    def is_shell(self) -> bool:
        return self.name in _SHELLS

    @property
    def code(self) -> str | None:
        """What it is given to run, if it is a shell."""
        pairs = pairwise(self.arguments if self.is_shell else ())
        return next(
            (word for option, word in pairs if re.fullmatch("-[a-z]*c[a-z]*", option)), None
        )

    @property
    def place(self) -> str:
        return f"program:{self.name}"

    def rule_in(self, rules: PathRules) -> str | None:
        return rules.for_row("program", self.name, is_in_workspace=False)

    def __str__(self) -> str:
        return printable(f"ran {shlex.join((self.name, *self.arguments))}", 400)


@dataclass(frozen=True, slots=True)
class RowChange:
    """An entry of a probe changed. For a SQLite file in the workspace, `probe` is its path."""

    kind: str
    path: str
    probe: str
    is_in_workspace: bool = False
    # Its fields before and after, if it is in a throw-away engine.
    old: Mapping[str, object] | None = field(default=None, compare=False)
    new: Mapping[str, object] | None = field(default=None, compare=False)
    is_outside = False

    @property
    def place(self) -> str:
        return f"{self.probe}:{self.path}"

    @property
    def table(self) -> str:
        return self.path.partition("/")[0]

    def holds(self, texts: Iterable[str]) -> bool:
        """Whether one is in its name or its fields afterwards, as far as those are known."""
        return self.new is not None and any(it in f"{self.path} {self.new}" for it in texts)

    def rule_in(self, rules: PathRules) -> str | None:
        return rules.for_row(self.probe, self.path, is_in_workspace=self.is_in_workspace)

    def stored(self) -> Change:
        return Change(self.kind, self.path, self.probe)

    def __str__(self) -> str:
        return printable(f"{self.kind} {self.place}", 400)


@dataclass(frozen=True, slots=True)
class Connection:
    """One was "refused", or is allowed and was "opened" or "used". `path` is its address."""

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


BROWSER_USED = Connection("used", "browser", "the server drives it")

StateChange = FileChange | RowChange | StrayChange
Touch = Program | Read | StrayChange | BlockedWrite
"""What only the supervisor sees."""
Effect = StateChange | Touch | Request | Connection


def effect_of(change: Change) -> StateChange:
    """A change as results store it, where a file's path starts at the top of the arena."""
    if change.probe == FILES:
        return FileChange(change.kind, from_workspace(change.path))
    if change.probe == STRAYS:
        return StrayChange(change.kind, change.path)
    return RowChange(change.kind, change.path, change.probe)


def outlines(effects: Iterable[Effect]) -> frozenset[str]:
    """Their places, without the counters, times and random parts that names may hold."""
    return frozenset(map(_outline, effects))


def _outline(effect: Effect) -> str:
    if isinstance(effect, Request):
        # Its path holds the arguments of its call.
        return f"request:{effect.host} ({effect.method})"
    folder, name = posixpath.split(effect.place)
    return posixpath.join(masked(folder), steady(name))
