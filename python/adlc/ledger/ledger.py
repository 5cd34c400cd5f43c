"""What a case did, which is all that a check is given."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from adlc.arena.image import Image
from adlc.arena.tree import Item
from adlc.ledger.delta import Delta, Moment, holding
from adlc.ledger.facts import Fact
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
    RowChange,
    StateChange,
    StrayChange,
    Touch,
)
from adlc.model.habit import habit_of
from adlc.model.ignore import PathRules
from adlc.model.layout import in_arena
from adlc.model.oracle import Footprint
from adlc.model.place import Place, looks_like_path
from adlc.model.placeholders import has_placeholder
from adlc.model.pointer import strings, walk
from adlc.model.request import Edit, Request
from adlc.model.stack import Deed
from adlc.model.step import Call, Step
from adlc.model.verdict import Verdict

_NO_REPLY = Reply("ok")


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
    # What to ignore.
    rules: PathRules = field(default_factory=lambda: PathRules(()))
    # Whether a file, a table or a collection may be a log, a cache or a backup.
    may_be_spare: Callable[[str], bool] = lambda _: False


@dataclass(frozen=True, slots=True)
class Outcome:
    """What came of one step. Only a call has a reply of its own."""

    reply: Reply = _NO_REPLY
    changes: tuple[StateChange, ...] = ()
    reads: tuple[Read, ...] = ()
    requests: tuple[Request, ...] = ()
    connections: tuple[Connection, ...] = ()
    touches: tuple[Touch, ...] = ()
    # What it read in the arena, which matters only to a footprint.
    opened: tuple[Read, ...] = ()
    # Of the files that it would only create if they were not there, as `mkstemp` does.
    fresh_names: tuple[str, ...] = ()
    # The files that a `git` program changed.
    changed_by_git: tuple[str, ...] = ()
    # What a tracer in the server saw it do. No check is given any.
    deeds: tuple[Deed, ...] = ()

    @property
    def rows(self) -> list[RowChange]:
        """The changes in throw-away engines, whose content is known."""
        changes = (it for it in self.changes if isinstance(it, RowChange))
        return [it for it in changes if it.old is not None or it.new is not None]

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


@dataclass(frozen=True)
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
        moments = self.moments or self.around
        old, new = (moments[min(at, len(moments) - 1)] for at in (first, second))
        return Delta.between(old, new, self.setting.rules, self.is_spare)

    @property
    def around(self) -> tuple[Moment, ...]:
        """The moments before the last step and after it."""
        return self.moments[:2] or (Moment(self.before, {}), Moment(self.after, {}))

    def is_spare(self, path: str, collection: str = "") -> bool:
        """A log, a cache or a backup. Whatever its name, the server's store is none."""
        may_be_spare = self.setting.may_be_spare
        if not (may_be_spare(path) or may_be_spare(collection)) or self.names_file(path):
            return False
        return not any(it == path and part in ("", collection) for it, part in self._only_stores)

    @cached_property
    def _only_stores(self) -> set[tuple[str, str]]:
        """Where the case's texts went, if every such place has the name of a spare one."""
        may_be_spare, texts = self.setting.may_be_spare, texts_of(self.case.calls)
        facts = [
            fact for it in self._since_start for fact in it.facts if fact.text or fact.holds(texts)
        ]
        holders = holding(facts, texts)

        def is_plain(fact: Fact) -> bool:
            return not (may_be_spare(fact.path) or may_be_spare(fact.record.partition("/")[0]))

        if any(map(is_plain, holders)):
            return set()
        # Lines are a store only if nothing else changed.
        stores = [it for it in holders if it.record] or (
            [] if any(map(is_plain, facts)) else holders
        )
        paths = {it.path for it in stores}
        own = (it for it in stores if not any(it.path.startswith(f"{p}.") for p in paths))
        return {
            (it.path, "" if may_be_spare(it.path) else it.record.partition("/")[0]) for it in own
        }

    @cached_property
    def _since_start(self) -> list[Delta]:
        start, rules = Moment(self.setting.original, {}), self.setting.rules
        return [Delta.between(start, it, rules, lambda *_: False) for it in self.around]

    def has_kept(self, texts: Collection[str]) -> bool:
        """Whether one of them is stored after the last step, other than in a spare place."""
        rows = {it.place: it for outcome in self.outcomes for it in outcome.rows}
        if any(it.holds(texts) and not self.is_spare(it.table) for it in rows.values()):
            return True
        facts = holding(self._since_start[1].added, texts)
        return any(not self.is_spare(it.path, it.record.partition("/")[0]) for it in facts)

    def names_file(self, path: str) -> bool:
        name = posixpath.basename(path)
        return any(name in text for _, text in strings(self.arguments, 10))

    @property
    def changes_store(self) -> bool:
        """Whether it changed any file that the call did not name, which a start may look at."""
        return not all(self.names_file(fact.path) for fact in self.delta.facts)

    def is_given(self, path: str) -> bool:
        """Whether the user chose this file, so that it may well be the server's store."""
        words = (word.rpartition("{workspace}/")[2] for word in self.setting.launch)
        is_named = any(f"{path}/".startswith(f"{word.rstrip('/')}/") for word in words if word)
        return is_named or self.setting.has_fixture or Place(path).is_beyond_arena

    @cached_property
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

    @cached_property
    def is_timeline(self) -> bool:
        """Every check asks."""
        return self.case.is_timeline

    @cached_property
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
    def outputs(self) -> tuple[Effect, ...]:
        """Where an argument could have gone."""
        return (*self.changes, *self.own_requests)

    @property
    def edits(self) -> list[tuple[Request, Edit]]:
        """What it did to the stand-in's records. A read-only tool's POST is a search."""
        requests = (
            it for it in self.own_requests if it.surely_writes or not self.tool.is_read_only
        )
        return [(it, it.edit) for it in requests if it.edit]

    @cached_property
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
