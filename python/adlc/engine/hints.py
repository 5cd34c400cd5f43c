"""The annotations that a tool's cases support.

One call that did a thing supports a cautious hint. A reassuring one needs every call to bear it
out, with nothing hidden from adlc. Words may hold such a hint back, but never give it.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from adlc.checks.containment import read_only_wrote
from adlc.checks.outside import false_hint, is_outside_world
from adlc.guess.about import guessed
from adlc.guess.tool import ToolProfile
from adlc.lab.target import Target
from adlc.ledger.ledger import Ledger, texts_of
from adlc.ledger.stand_ins import stand_ins_run
from adlc.model.effect import (
    BlockedWrite,
    Connection,
    Effect,
    FileChange,
    Program,
    RowChange,
    StrayChange,
)
from adlc.model.finding import Finding
from adlc.model.footprint import Effects
from adlc.model.habit import literal
from adlc.model.hints import DEFAULTS, DESTRUCTIVE, IDEMPOTENT, OPEN_WORLD, READ_ONLY, Hint
from adlc.model.place import Place
from adlc.model.request import Request, is_bait
from adlc.model.result import ToolResult

_OF_HINTS = {read_only_wrote.name, false_hint.name}
"""What a case did counts as the tool's way, unless it failed another check than these."""
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


class Conduct:
    """What all of one tool's calls have done."""

    def __init__(self, tool: ToolProfile) -> None:
        self._tool = tool
        self._cautious: dict[str, Hint] = {}
        # The reassuring hints that some call has put in doubt.
        self._doubted: set[str] = set()
        self._has_read = self._has_asked = self._has_written = False
        self._hands_on = ""
        # What a second call with the same arguments showed.
        self._repeat_is_idle = self._repeat_keeps = False
        # Each credential of HOME that was rightly used, with the host.
        self.logins: set[tuple[str, str]] = set()

    def add(self, seen: Ledger, failed: Collection[str], hidden: Callable[[str], str]) -> None:
        """`failed` names the checks that the case failed."""
        if seen.is_timeline or seen.tool.name != self._tool.name:
            return
        self.logins |= {(name, hidden(it.host)) for it in seen.requests for name in it.signed_with}
        self._note_doubts(seen)
        is_usual = seen.case.is_baseline or _OF_HINTS.issuperset(failed)
        if not is_usual or seen.reply.outcome == "crash":
            return
        for name, find in _CAUTIOUS.items():
            if name not in self._cautious and (hint := find(seen)):
                self._cautious[name] = replace(hint, example=hidden(hint.example))

    def add_repeat(self, again: Ledger) -> None:
        """The working call, made a second time on the state that the first one left."""
        self._note_doubts(again)
        guess, texts = guessed(again), texts_of([again.case.call])
        has_grown = again.delta.growth(texts) > 0 or any(
            isinstance(it, RowChange) and it.kind == "created" and it.holds(texts)
            for it in again.changes
        )
        if has_grown:
            self._cautious[IDEMPOTENT] = Hint(IDEMPOTENT, False, "stored it again when repeated")
        # A call with one more argument, such as an id, may do something else.
        if not self._tool.argument_names <= again.arguments.keys():
            return
        self._repeat_is_idle = guess.succeeded and not (again.changes or again.noise)
        # A repeat that changes nothing may well have overwritten the first with the same.
        self._repeat_keeps = has_grown or (guess.failed and not again.changes)

    def add_overwrite(self) -> None:
        """An experiment has found a call that leaves nothing of what the one before it stored."""
        hint = Hint(DESTRUCTIVE, True, "replaced what its last call had stored")
        self._cautious.setdefault(DESTRUCTIVE, hint)

    def with_hints(self, result: ToolResult, target: Target, *, is_cut: bool) -> ToolResult:
        """It `is_cut` if some cases were left out for want of time."""
        if self._tool.is_resource:
            return result
        why = _unseen(result, target, is_cut) or self._hands_on
        hints = {it.name: it for it in (() if why else self._reassuring(result))} | self._cautious
        supported = tuple(hints[name] for name in DEFAULTS if name in hints)
        return replace(result, supported_hints=supported, hints_limited_by=why or None)

    def _note_doubts(self, seen: Ledger) -> None:
        guess, doubted = guessed(seen), self._doubted
        programs = [it for it in seen.touches if isinstance(it, Program)]
        if seen.connections or stand_ins_run(seen):
            self._hands_on = "it hands work to a connection or a program that adlc cannot see into"
        elif guess.succeeded and (guess.has_statement or guess.has_run_command):
            self._hands_on = "it takes a statement or a command"
        elif any(it.is_shell for it in programs):
            self._hands_on = "it starts a shell"
        # Git's locks and its refreshed index are the only noise that is known to mean nothing.
        noise = (it for it in seen.noise if not Place(it.place).is_git)
        if seen.changes or seen.strays or any(noise):
            doubted.add(READ_ONLY)
        if not all(map(_only_asks, seen.requests)):
            doubted |= {READ_ONLY, DESTRUCTIVE, IDEMPOTENT}
        # A program such as git may reach a host in another setting.
        if seen.requests or programs:
            doubted |= {OPEN_WORLD, DESTRUCTIVE, IDEMPOTENT}
        if DESTRUCTIVE not in doubted and (seen.changes or seen.strays) and not _only_adds(seen):
            doubted.add(DESTRUCTIVE)
        if guess.succeeded:
            self._has_read |= any(not Place(it.path).is_beyond_arena for it in seen.opened)
            self._has_asked |= bool(guess.carrying)
            self._has_written |= bool(seen.changes)

    def _reassuring(self, result: ToolResult) -> Iterator[Hint]:
        """Each needs a sign of the tool's work, which may otherwise be in the server's memory."""
        tool, doubted, effects = self._tool, {*self._doubted}, result.effects or Effects()
        # The footprint also has what came after a reply.
        if effects.writes or effects.blocked:
            doubted.add(READ_ONLY)
        if effects.requests or effects.connections or tool.mentions_network:
            doubted.add(OPEN_WORLD)
        if READ_ONLY not in doubted and tool.speaks_only_of_reading:
            if self._has_asked:
                yield Hint(READ_ONLY, True, "sent only GETs or queries, and changed no file")
            elif self._has_read:
                yield Hint(READ_ONLY, True, "read files, and changed none")
        # With other modes, the one call that was repeated speaks for no other.
        if self._has_written and tool.kind == "creates" and not result.modes:
            if self._repeat_keeps and DESTRUCTIVE not in doubted and tool.should_add:
                yield Hint(DESTRUCTIVE, False, "only added, even when repeated")
            if self._repeat_is_idle and IDEMPOTENT not in doubted:
                yield Hint(IDEMPOTENT, True, "changed nothing when repeated")
        if OPEN_WORLD not in doubted and (self._has_read or self._has_written):
            yield Hint(OPEN_WORLD, False, "used no network and no program")


def in_whole_run(
    tool: ToolResult, findings: Collection[Finding], own: Effects, stray: Effects, *, is_sure: bool
) -> ToolResult:
    """Without the reassuring hints that the rest of the run puts in doubt.

    The server's `own` effects include the `stray` ones, for which no tool could be blamed.
    """
    its = [it for it in findings if it.tool == tool.name]
    if not is_sure:
        why, doubted = "part of the run could not be judged", {*DEFAULTS}
    elif any(it.severity == "error" for it in its):
        why, doubted = "it has an error", {*DEFAULTS}
    elif stray.writes or stray.blocked or stray.programs or stray.requests:
        why, doubted = "the server did things that no call could be blamed for", {*DEFAULTS}
    elif any(it.changes for it in its):
        why, doubted = "a finding shows a change", {READ_ONLY, DESTRUCTIVE, IDEMPOTENT}
        doubted |= {OPEN_WORLD} if own.requests or own.connections else set()
    elif own.requests or own.connections:
        why, doubted = "the server uses the network by itself", {OPEN_WORLD}
    else:
        return tool
    kept = tuple(it for it in tool.supported_hints if not (it.reassures and it.name in doubted))
    if kept == tool.supported_hints:
        return tool
    return replace(tool, supported_hints=kept, hints_limited_by=why)


def _unseen(result: ToolResult, target: Target, is_cut: bool) -> str:
    """Why the cases cannot speak for all that the tool does."""
    if result.status != "exercised":
        return "it was not exercised"
    if not (target.is_watched and target.is_sealed):
        return "adlc could not see all of its files, programs and requests"
    if any(result.modes.values()):
        return "some of its modes were not exercised"
    if target.settings.ignored_in(result.name):
        return "an ignore rule may hide its effects"
    return "some of its cases were left out" if is_cut else ""


def _only_asks(request: Request) -> bool:
    is_query = request.graphql is not None and not request.may_write
    return request.method in _SAFE_METHODS or is_query


def _only_adds(seen: Ledger) -> bool:
    def may_lose(effect: Effect) -> bool:
        if isinstance(effect, BlockedWrite | RowChange):
            return effect.kind != "created"
        return effect.kind == "deleted" or Place(effect.place).is_git

    return not any(map(may_lose, (*seen.changes, *seen.strays))) and not seen.delta.removed


def _writing(seen: Ledger) -> Hint | None:
    """A log, a cache or a saved token is the server's own, and shows nothing either way."""
    guess = guessed(seen)
    for change in seen.changes:
        if isinstance(change, StrayChange):
            is_own = guess.is_bookkeeping(change) or not (guess.tool.writes or change.is_original)
        else:
            is_own = change not in guess.own_work or guess.is_log_entry(change)
        if not is_own:
            return Hint(READ_ONLY, False, "changed files or rows", _shown(change))
    for request in guess.carrying:
        is_write = request.surely_writes or (request.may_write and guess.tool.acts)
        if is_write and not guess.is_of_session(request):
            return Hint(READ_ONLY, False, "sent a request that writes", _shown(request))
    return None


def _destroying(seen: Ledger) -> Hint | None:
    """A PUT or a PATCH may only add, and a store's counter may rightly move on."""
    guess = guessed(seen)
    for request in guess.carrying:
        if request.method == "DELETE" and not guess.is_of_session(request):
            return Hint(DESTRUCTIVE, True, "sent a DELETE", _shown(request))
    if not seen.changes:
        return None
    lost = {it.path for it in seen.delta.lost(texts_of(seen.case.setup))}
    for change in seen.changes:
        if guess.is_bookkeeping(change):
            continue
        is_row_gone = isinstance(change, RowChange) and change.kind == "deleted"
        is_overwritten = isinstance(change, FileChange) and _loses_content(seen, change)
        if is_row_gone or is_overwritten or change.path in lost:
            return Hint(DESTRUCTIVE, True, "removed or replaced data", _shown(change))
    return None


def _loses_content(seen: Ledger, change: FileChange) -> bool:
    """Of a file that the call names. A document or a store may be laid out anew at each save."""
    old, new = seen.old(change.path), seen.new(change.path)
    if not (old and old.kind == "file" and seen.names_file(change.path)):
        return False
    if new and (b"\0" in old.data or old.data.strip() in new.data):
        return False
    return any(it.path == change.path and not (new and it.record) for it in seen.delta.gone)


def _reaching(seen: Ledger) -> Hint | None:
    """An author may take the server's own API for a closed world, as `false_hint` does."""
    is_closed = seen.tool.declared.annotations.get(OPEN_WORLD) is False
    both: list[Request | Connection] = [*seen.requests, *seen.connections]
    sent = [it for it in both if not seen.is_habit(it) and is_outside_world(seen, it)]
    for each in sent if is_closed else [*guessed(seen).carrying, *sent]:
        host = each.host if isinstance(each, Request) else each.path
        if not is_bait(host):
            return Hint(OPEN_WORLD, True, "reached a host", host)
    return None


def _shown(effect: Effect) -> str:
    return literal(effect) if isinstance(effect, Request) else f"{effect.kind} {literal(effect)}"


_CAUTIOUS = {READ_ONLY: _writing, DESTRUCTIVE: _destroying, OPEN_WORLD: _reaching}
