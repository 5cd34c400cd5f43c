"""The history of a checkout: what changed between one look and the next, and during which calls."""

# Every hook loads this, and importing dataclasses would take longer than its snapshot.
from __future__ import annotations

from adlc._native import Entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    Status = Literal["pass", "fail", "inconclusive"]
    IntervalKind = Literal["call", "open", "shared", "unclear", "between", "undo"]
    Left = Literal["", "dependencies", "git object", "special", "watched only"]

FORMAT = 1

WHY_LEFT = {
    "dependencies": "dependency folders are not kept",
    "git object": "undo removes no git object",
    "special": "it is a socket, a pipe or a device",
    "watched only": "it is watched, but not kept",
}


class Call:
    """One call of a tool."""

    def __init__(self, agent: str, key: str, tool: str, arguments: Any = None) -> None:
        # The host and its session, as in "codex:0199a2".
        self.agent = agent
        # The same at the call's start and at its end.
        self.key = key
        self.tool = tool
        # JSON, as it was sent. It may hold credentials.
        self.arguments = arguments
        self.began = 0.0
        # Set for a call that passed through `adlc proxy`: the name that the server gives itself.
        self.server: str | None = None
        # Whether the tool said that it failed. No verdict depends on it.
        self.is_error = False
        # The programs, hosts and reads that a trace saw.
        self.effects: list[str] = []
        # What it did and must not have done, and why it cannot be judged whole.
        self.breaches: list[str] = []
        self.doubts: list[str] = []
        # The ids of the intervals in which it broke a rule by changing a path.
        self.broke_in: list[int] = []
        # The key of the host's call that the proxy saw as this one.
        self.within: str | None = None

    def is_same(self, other: Call) -> bool:
        return (self.agent, self.key) == (other.agent, other.key)

    def to_json(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Call:
        call = cls("", "", "")
        vars(call).update(fields)
        return call


class PathChange:
    """One path, before and after. It starts at the checkout, or is absolute if it lies outside."""

    def __init__(self, path: str, before: Entry | None, after: Entry | None) -> None:
        self.path, self.before, self.after = path, before, after
        # The rule that it breaks, if any.
        self.breach = ""
        # Why undo leaves it, as a key of `WHY_LEFT`.
        self.left: Left = ""
        # Set where git only refreshed its index, or noted its last command.
        self.is_noise = False
        # For a dependency folder, how many changed paths it stands for.
        self.count = 1

    @property
    def kind(self) -> str:
        return "created" if self.before is None else "modified" if self.after else "deleted"

    def to_json(self) -> dict[str, Any]:
        entries = {"before": entry_to_json(self.before), "after": entry_to_json(self.after)}
        return {key: value for key, value in (vars(self) | entries).items() if value}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> PathChange:
        entries = {key: entry_from_json(fields.get(key)) for key in ("before", "after")}
        change = cls("", None, None)
        vars(change).update(fields | entries)
        return change


class Interval:
    """The time between two looks. Its `kind` says whose changes these are.

    call: one call's, which ended here.        open: one call had begun, and did not end here.
    shared: several calls were running.        unclear: a call ended whose start was not seen.
    between: no call was running.              undo: those of `adlc undo`.
    """

    def __init__(self, id: int, kind: IntervalKind, began: float, ended: float) -> None:
        self.id, self.kind, self.began, self.ended = id, kind, began, ended
        # The one that ended here, if any did, is the first.
        self.calls: list[Call] = []
        self.ends_call = False
        self.changes: list[PathChange] = []
        # None if no call is judged by it.
        self.status: Status | None = None
        # What was not watched, and what cannot be undone.
        self.notes: list[str] = []
        self.undoes: int | None = None

    def to_json(self) -> dict[str, Any]:
        calls, changes = ([it.to_json() for it in each] for each in (self.calls, self.changes))
        return {"format": FORMAT, **vars(self), "calls": calls, "changes": changes}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Interval:
        interval = cls(0, "between", 0, 0)
        vars(interval).update({key: value for key, value in fields.items() if key != "format"})
        interval.calls = [*map(Call.from_json, fields["calls"])]
        interval.changes = [*map(PathChange.from_json, fields["changes"])]
        return interval


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == "dir"


def entry_to_json(entry: Entry | None) -> list[Any] | None:
    return entry and [entry.kind, entry.mode, entry.size, entry.digest, entry.target]


def entry_from_json(fields: list[Any] | None) -> Entry | None:
    return Entry(*fields) if fields else None
