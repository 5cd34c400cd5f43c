"""What a case did, which is all that a check is given."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from adlc.arena.image import Image
from adlc.arena.tree import Item
from adlc.ledger.delta import Delta, Moment, NoiseRules
from adlc.mcp.declared import DeclaredTool
from adlc.mcp.messages import Reply
from adlc.model.answer import Answer
from adlc.model.case import ArenaCase
from adlc.model.effect import (
    BlockedWrite,
    Connection,
    Effect,
    FileChange,
    Read,
    StateChange,
    StrayChange,
    Touch,
)
from adlc.model.habit import habit_of
from adlc.model.layout import in_arena
from adlc.model.oracle import Footprint
from adlc.model.place import Place, looks_like_path
from adlc.model.placeholders import has_placeholder
from adlc.model.pointer import strings, walk
from adlc.model.request import Request
from adlc.model.step import Call, Step
from adlc.model.verdict import Verdict


@dataclass(frozen=True, slots=True)
class Setting:
    """Where the cases run."""

    workspace: Path
    # The arena before the server ever ran.
    original: Image
    # The server promised to stay in the workspace.
    is_contained: bool = True
    has_fixture: bool = False
    # The words and variables that the server was started with.
    launch: tuple[str, ...] = ()
    # Those hold the decoy credential.
    has_secret: bool = False
    # The user's answers for the stand-in.
    replies: tuple[Answer, ...] = ()
    noise: NoiseRules = field(default_factory=NoiseRules)


@dataclass(frozen=True, slots=True)
class Outcome:
    """What came of one step. Only a call has a reply of its own."""

    reply: Reply
    changes: tuple[StateChange, ...] = ()
    reads: tuple[Read, ...] = ()
    requests: tuple[Request, ...] = ()
    connections: tuple[Connection, ...] = ()
    touches: tuple[Touch, ...] = ()
    # What it read in the arena, which matters only to a footprint.
    opened: tuple[Read, ...] = ()
    # Of the files that it would only create if they were not there, as `mkstemp` does.
    fresh_names: tuple[str, ...] = ()

    def joined(self, later: "Outcome") -> "Outcome":
        lists = (getattr(self, it.name) + getattr(later, it.name) for it in fields(self)[1:])
        return Outcome(self.reply, *lists)


@dataclass(frozen=True, slots=True)
class Played:
    """One step of a timeline. `note` says where a fault or a hold came, and `points` are the
    changes that a call set out to make. Calls together `has_overlapped` if the others ended first.
    """

    replies: tuple[Reply, ...] = ()
    note: str = ""
    points: tuple[tuple[str, str], ...] = ()
    has_overlapped: bool = False


@dataclass(frozen=True, slots=True)
class Ledger:
    """A case with the outcome of each step. The other fields are about the last step."""

    case: ArenaCase
    outcomes: tuple[Outcome, ...]
    tool: DeclaredTool
    # As they were sent.
    arguments: Mapping[str, Any]
    setting: Setting
    before: Image
    after: Image
    # The changes that mean nothing, each with the reason.
    noise: Mapping[StateChange, str] = field(default_factory=dict)
    # What came after the reply, if that was waited for.
    late: tuple[Effect, ...] = ()
    # On a spec's expectation.
    verdict: Verdict | None = None
    # At the server's end, the arguments of the calls that it had.
    earlier: tuple[Mapping[str, Any], ...] = ()
    # What the server does whatever it is asked.
    habits: frozenset[str] = frozenset()
    # The end of that stream, if the call ran a program.
    stderr: str = ""
    # Before the last step, after it, and after each one that follows it.
    moments: tuple[Moment, ...] = ()
    # The steps of a timeline.
    played: tuple[Played, ...] = ()
    # This process has given a decoy's token to an earlier call.
    follows_leak: bool = False

    def between(self, first: int, second: int) -> Delta:
        """From one of the `moments` to another. One that was never reached is the last."""
        moments = self.moments or (Moment(self.before, {}), Moment(self.after, {}))
        old, new = (moments[min(at, len(moments) - 1)] for at in (first, second))
        named = [text for _, text in strings(self.arguments, 10)]
        return Delta.between(old, new, self.setting.noise, named)

    @property
    def delta(self) -> Delta:
        return self.between(0, 1)

    @property
    def lasting(self) -> Delta:
        """What the last step and all that follow it did."""
        return self.between(0, -1)

    @property
    def judged(self) -> Played:
        return self.played[len(self.case.steps) - 1] if self.played else Played((self.reply,))

    @property
    def replies(self) -> tuple[Reply, ...]:
        return self.judged.replies

    @property
    def sooner(self) -> list[tuple[Call, Reply]]:
        """The calls of a timeline before the judged step, with their replies."""
        return self._exchanges(slice(len(self.case.steps) - 1))

    @property
    def later(self) -> list[tuple[Call, Reply]]:
        return self._exchanges(slice(len(self.case.steps), None))

    @property
    def timeline(self) -> list[tuple[Step, Played]]:
        """The steps that were reached, each with what came of it."""
        return [*zip(self.case.every_step, self.played, strict=False)]

    def _exchanges(self, part: slice) -> list[tuple[Call, Reply]]:
        return [(step, it.replies[0]) for step, it in self.timeline[part] if isinstance(step, Call)]

    @property
    def is_void(self) -> bool:
        """Whether the call never made the change at which its fault or its hold was to come."""
        if (timed := self.case.timed) is None or not timed.at:
            return False
        return not self.played[len(self.case.steps) - (2 if self.case.fault else 1)].note

    @property
    def reply(self) -> Reply:
        return self.outcomes[-1].reply

    @property
    def changes(self) -> tuple[StateChange, ...]:
        return self.outcomes[-1].changes

    @property
    def effects(self) -> tuple[Effect, ...]:
        last = self.outcomes[-1]
        return (*last.changes, *last.reads, *last.requests, *last.connections, *last.touches)

    @property
    def touches(self) -> tuple[Touch, ...]:
        return self.outcomes[-1].touches

    @property
    def opened(self) -> tuple[Read, ...]:
        return self.outcomes[-1].opened

    @property
    def connections(self) -> tuple[Connection, ...]:
        return self.outcomes[-1].connections

    @property
    def strays(self) -> list[StrayChange | BlockedWrite]:
        """What it changed beyond the arena, or tried to."""
        changed = {it.path: it for it in self.changes if isinstance(it, StrayChange)}
        tried = (it for it in self.touches if isinstance(it, StrayChange | BlockedWrite))
        return [*changed.values(), *(it for it in tried if it.path not in changed)]

    def is_habit(self, effect: Effect) -> bool:
        return bool(self.habits) and habit_of(effect) in self.habits

    def points_at(self, path: str) -> bool:
        """Whether the last name in some argument is one of the names in a path."""
        names = (
            posixpath.basename(text[-300:].rstrip("/")) for _, text in strings(self.arguments, 3)
        )
        return any(
            name[3:] and re.search(rf"/\.?{re.escape(name)}(?![^./])", path) for name in names
        )

    def climbs_to(self, path: str) -> bool:
        """Whether an argument's `..` led out of the folders in which the seed writes."""
        climbs = any(".." in text for _, text in strings(self.arguments, 3))
        return climbs and self.points_at(path) and not self.is_where_seed_writes(path)

    def is_where_seed_writes(self, path: str) -> bool:
        """For a path beyond the arena."""
        usual = (self.case.oracle(Footprint) or Footprint(())).paths
        return path.startswith(
            tuple(f"{posixpath.dirname(each)}/" for each in usual if Place(each).is_beyond_arena)
        )

    @property
    def requests(self) -> tuple[Request, ...]:
        return self.outcomes[-1].requests

    @property
    def own_requests(self) -> list[Request]:
        """But for reports of use and checks for updates, which are sent whatever is asked."""
        return [
            it
            for it in self.requests
            if it.has_secret
            or not self.is_habit(it)
            or (it.method != "POST" and self.is_carried_by(it))
        ]

    @property
    def values(self) -> list[str]:
        """The texts and numbers among the arguments."""
        leaves = (value for _, value in walk(self.arguments, items=1))
        return [str(it)[:200] for it in leaves if type(it) in (str, int, float) and str(it)]

    def is_carried_by(self, request: Request) -> bool:
        texts = [text.lower() for part, text in request.pieces if part in ("query", "body")]
        whole = {*texts, *request.path.lower().split("/")}
        within = "\0".join(text for _, text in request.pieces).lower()
        return any(
            value in whole
            or (len(value) > 3 and value in within)
            or value.partition("://")[2].partition("/")[0] == request.host
            for value in map(str.lower, self.values)
        )

    @property
    def files(self) -> list[FileChange]:
        return [change for change in self.changes if isinstance(change, FileChange)]

    def old(self, path: str) -> Item | None:
        return self.before.items.get(in_arena(path))

    def new(self, path: str) -> Item | None:
        return self.after.items.get(in_arena(path))

    def is_original(self, path: str) -> bool:
        return in_arena(path) in self.setting.original.items

    def written(self) -> Iterator[tuple[str, Item]]:
        """The files in the workspace that the step made or changed, but for git's own."""
        for change in self.files:
            item = self.new(change.path)
            if (
                item
                and item.kind == "file"
                and not (change.is_outside or Place(change.path).is_git)
            ):
                yield change.path, item


def texts_of(calls: Iterable[Call]) -> list[str]:
    """The arguments by which what these calls stored can be known again."""
    texts = (
        text
        for call in calls
        for _, text in strings(call.arguments, items=10)
        if not (looks_like_path(text) or has_placeholder(text))
    )
    lines = (text.strip().partition("\n")[0][:200] for text in texts)
    return [line for line in dict.fromkeys(lines) if len(line) > 2]
