"""One arena, and one start of the server after another in it."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from adlc.api.records import Records, Stored
from adlc.arena.image import Image
from adlc.arena.journal import Entries
from adlc.guess.files import is_named_as_spare, purpose
from adlc.guess.tool import ToolProfile
from adlc.lab import advice
from adlc.lab.first_answers import with_answers
from adlc.lab.network import open_seal
from adlc.lab.patterns import outline_of, patterns_of
from adlc.lab.sent import Sent
from adlc.lab.server import GRACE_SECONDS, Server
from adlc.lab.state import Notes, State
from adlc.lab.target import Target
from adlc.lab.wear import Wear
from adlc.ledger.ledger import Ledger, Outcome, Setting
from adlc.mcp.messages import LOST, Reply, Tool
from adlc.model.answer import Answer
from adlc.model.case import STARTING, STOPPING, ArenaCase
from adlc.model.effect import (
    BlockedWrite,
    Effect,
    FileChange,
    Program,
    Read,
    RowChange,
    StateChange,
    StrayChange,
    Touch,
    outlines,
)
from adlc.model.errors import AdlcError, ProbeError, ServerError
from adlc.model.footprint import Pattern
from adlc.model.habit import habit_of
from adlc.model.home import CREDENTIALS
from adlc.model.ignore import PathRules
from adlc.model.layout import TOKEN
from adlc.model.place import Place
from adlc.model.programs import stand_ins_among
from adlc.model.step import Step, Stop
from adlc.sandbox.home import Home
from adlc.sandbox.supervisor import FileRules

REMEMBERED = 1_000
"""How many of the latest cases may be blamed for what happens later."""

_PAUSE_SECONDS, _QUIET_PAUSES, _MAX_PAUSES = 0.1, 3, 50

BETWEEN_CALLS = ArenaCase((Stop(),), "between_calls")


@dataclass(slots=True)
class Past:
    """A case that this process has had. Its `seed` may have run only on another."""

    case: ArenaCase
    has_failed: bool = False
    seed: ArenaCase | None = None


class Aside(NamedTuple):
    """What was seen outside any judged call, and the cases that went before."""

    seen: Ledger
    history: tuple[Past, ...]
    age: float = 0.0


class Stage(NamedTuple):
    """The state after some steps. `values` fill the placeholders of those that follow."""

    steps: tuple[Step, ...]
    outcomes: tuple[Outcome, ...]
    image: Image
    rows: int
    values: Mapping[str, Any]
    strays: Entries
    records: Stored
    decoys: tuple[str, ...] = ()


class Session:
    """`stages` are states to go back to, each after more steps than the one before."""

    server: Server
    stages: list[Stage]

    def __init__(self, target: Target, notes: Notes, tell: Callable[[Aside], object]) -> None:
        self._target, self._tell, self._notes, settings = target, tell, notes, target.settings
        with ExitStack() as stack:
            self.state = State(target, notes, stack, self.wears)
            arena, seal = self.state.arena, None
            if target.command and target.is_sealed:
                stores = self.state.stores
                seal = open_seal(
                    settings, target.command, arena._site, stores.values, stores.engines, stack
                )
            self._stack = stack.pop_all()
        self.home = Home(arena._site, target.command, settings.home) if target.command else None
        self.sent = Sent(seal, self.state.noise.keeps)
        launch = (*settings.command, *settings.env.values())
        has_secret = any("{secret}" in text for text in launch)
        has_secret |= bool(target.readable and target.readable.decoys)
        self.setting = Setting(
            arena.workspace,
            arena._pristine,
            target.is_contained,
            bool(settings.fixture),
            launch,
            has_secret,
            settings.replies,
            self.state.noise.rules,
            is_named_as_spare,
        )
        self._no_tool = ToolProfile(Tool(""), settings.read_only)
        self.history: deque[Past] = deque(maxlen=REMEMBERED)
        self._arguments: deque[Mapping[str, Any]] = deque(maxlen=REMEMBERED)
        self.listed: set[str] = set()
        self._last_call, self.wear = -settings.settle, Wear.LOST
        self._patience = GRACE_SECONDS
        self._is_starting = self._is_retired = False
        self._began = time.monotonic()

    def start(self, *, is_first: bool = False) -> "Session":
        """If it `is_first`, HOME lacks what an earlier start installed."""
        learned = self._target.learned
        if learned.has_started:
            return self._start_fresh(is_first=is_first)

        def again() -> Session:
            self.state.reset()
            return self._start_fresh()

        with_answers(self._target, self, self._start_fresh, again)
        learned.has_started = True
        return self

    def expect(self, answers: Sequence[Answer] = (), records: Records | None = None) -> None:
        """Count requests from now. The server may repeat those of its start at any time."""
        self.sent.expect((*answers, *self._target.learned.answers), records)
        if self.sent.seal:
            self.sent.seal.programs.provide(stand_ins_among(answers))

    def _start_fresh(self, *, is_first: bool = False) -> "Session":
        while not self._start(home := None if is_first else self._target.learned.home):
            self.state.reset()
        self.wear, self.is_first = Wear.FRESH, home is None
        self._has_had_reader = self.has_leaked = False
        self._began = time.monotonic()
        if self._target.learned.lingers:
            self.wait_for_quiet()
            self.look_at_start()
        return self

    def wears(self, wear: Wear) -> None:
        self.wear = max(self.wear, wear)

    @property
    def is_lost(self) -> bool:
        return self.wear is Wear.LOST

    def has_called(self, tool: ToolProfile, arguments: Mapping[str, Any], reply: Reply) -> None:
        self._last_call = time.monotonic()
        if self._target.is_contained and not self.setting.is_contained:
            self.setting = replace(self.setting, is_contained=True)
        self._arguments.append(arguments)
        self._has_had_reader |= tool.is_read_only
        self.has_leaked |= TOKEN in reply.text
        self.wears(Wear.LOST if reply.outcome in LOST else Wear.USED)

    @property
    def time_to_settle(self) -> float:
        """How long the last call may still go on."""
        return self._last_call + self._target.settings.settle - time.monotonic()

    @property
    def age(self) -> float:
        return time.monotonic() - self._began

    def wait_for_quiet(self) -> bool:
        """Whether its start went on after the handshake and then ended, as an update check does."""

        def count() -> tuple[int, int]:
            return self.state.touched.count(), self.sent.count()

        counts, lingers = [count()], self._target.learned.lingers
        while len(counts) < _MAX_PAUSES and not self._is_retired:
            time.sleep(min(self._target.settings.settle, _PAUSE_SECONDS))
            counts.append(count())
            lingers |= counts[-1] != counts[0]
            if counts.count(counts[-1]) > (_QUIET_PAUSES if lingers else 1):
                return lingers
        return False

    def _start(self, home: Path | None) -> bool:
        """False if it should be tried again, such as with a copy of a place that it writes to."""
        state = self.state
        server = self._launch(state.touched.begin(), lambda: self._furnish(home))
        self._is_starting, has_started = True, False
        try:
            if self._is_retired:
                raise AdlcError("the run is over")
            try:
                self.info = server.connect()
            except ServerError as error:
                # If it lacks an engine, that is the cause.
                state.stores.engines.started()
                if not self._has_started(server):
                    return False
                if home and not self._is_retired:
                    # What it installed may not work in another place.
                    self._target.learned.home = None
                    return False
                blocked = advice.about_blocked(state.touched.take().touches)
                lines = [str(error), blocked, advice.about_withheld(state.touched.withheld)]
                lines.append(advice.about_decoys(state.touched.decoyed))
                raise ServerError("\n".join(filter(None, lines))) from None
            if self._has_started(server):
                self._at_start: Ledger | None = None
                self.look_at_start()
                has_started = True
        finally:
            self._is_starting = False
            if not has_started:
                server.kill()
        return has_started

    def _furnish(self, home: Path | None) -> None:
        if self.home and self._target.learned.has_browser:
            from adlc.sandbox.network.browser_trust import trust_files

            self.home.furnish(home, trust_files())
        elif self.home:
            self.home.furnish(home)

    def _has_started(self, server: Server) -> bool:
        return self.state.touched.started(server.process, was_answered=self.sent.count() > 0)

    def _launch(self, files: FileRules | None, furnish: Callable[[], object]) -> Server:
        state = self.state
        state.require_room()
        self.expect()
        given = self._target, state.arena, state.stores.values, self.sent.seal
        self.server = Server(*given, files, furnish)
        return self.server

    def start_again(self, meanwhile: Callable[[], object]) -> None:
        """On the files as they are. What it does as it ends and starts is the case's to judge."""
        if self._target.runs_elsewhere:
            raise ProbeError("adlc does not start this server itself, so it cannot restart it")
        state, wear, self.wear = self.state, self.wear, Wear.LOST
        if wear is not Wear.LOST and not self.server.stop(self._patience):
            self._patience = GRACE_SECONDS / 10
        self.server.kill()
        meanwhile()
        self.listed.clear()
        try:
            server = self._launch(state.touched.begin(is_again=True), str)
            server.connect()
            state.touched.started(server.process)
            if self._target.learned.lingers:
                self.wait_for_quiet()
            # Its files are not those that a new process finds.
            self.wear = wear if Wear.PRIMED < wear < Wear.LOST else Wear.PRIMED
        finally:
            if self.is_lost:
                self.server.kill()
            self.unasked(STARTING, state.now, state.look().changes)

    def ignore(self, rules: tuple[str, ...]) -> None:
        """These take the place of the rules so far."""
        if rules != self.state.noise.rules.written:
            self.state.noise.rules = PathRules(rules)
            self.setting = replace(self.setting, rules=self.state.noise.rules)

    def look_at_start(self) -> Ledger:
        """All that the server has done before its first call, which cases then start from."""
        state, earlier = self.state, self._at_start
        before, changes = state.now, state.begin().changes
        seen = self.unasked(STARTING, self.setting.original, changes)
        if earlier and self.wear is Wear.FRESH:
            again = (change for change in changes if change.kind == "modified")
            state.noise.bookkeeping.learn_timer(again, before, state.now)
        values = state.paths | self.sent.values
        self.stages = [Stage((), (), state.now, 0, values, state.touched.journal.now, {})]
        if earlier:
            # A spare has stood idle, which is a long quiet period at no cost.
            self.add_habits(seen.effects if self.wear is Wear.FRESH else ())
            self.record(patterns_of(seen, beyond_workspace(seen)))
            whole = earlier.outcomes[-1].joined(seen.outcomes[-1])
            seen = replace(seen, outcomes=(whole,), late=(*earlier.late, *seen.effects))
        if seen.effects:
            self._tell(Aside(seen, ()))
        self._at_start = seen
        return seen

    def watch_idle(self, seconds: float, places: Collection[str]) -> bool:
        """Whether the server changes its own files at these `places` though it has had no call."""
        deadline, state = time.monotonic() + seconds, self.state
        while time.monotonic() < deadline and not self._is_retired:
            time.sleep(_PAUSE_SECONDS / 2)
            before, (changes, ignored) = state.now, state.look()
            own = [it for it in (*changes, *ignored) if state.noise.bookkeeping.is_own(it)]
            if own := [it for it in own if not outlines([it]).isdisjoint(places)]:
                state.noise.bookkeeping.learn_timer(own, before, state.now)
                state.noise.note(state.noise.bookkeeping.line_for(own[0]))
                return True
        return False

    def restart(self, *, is_first: bool = False) -> "Session":
        with suppress(ProbeError):
            self.stop()
        self.server.kill()
        if self.state.touched.asks_for_trust:
            self.sent.forget_distrust()
        self.state.reset()
        self.history.clear()
        self._arguments.clear()
        self.listed.clear()
        return self.start(is_first=is_first)

    def settle(self) -> None:
        """Give the last call time to finish, and tell of whatever it changes meanwhile."""
        time.sleep(max(0, self.time_to_settle))
        before = self.state.now
        self.between_calls(before, self.state.look().changes)

    def stop(self) -> Ledger | None:
        """End the server in good order, and look at what that did. None if it was lost."""
        if self.is_lost:
            return None
        self.wear = Wear.LOST
        self.settle()
        before = self.state.now
        if not self.server.stop(self._patience):
            # It will ignore the end of its input next time too.
            self._patience = GRACE_SECONDS / 10
        seen = self.unasked(STOPPING, before, self.state.look().changes)
        self._notes.own_effects.update(patterns_of(seen, beyond_workspace(seen)))
        if seen.effects:
            self._tell(Aside(seen, tuple(self.history)))
        return seen

    def unasked(self, case: ArenaCase, before: Image, changes: tuple[StateChange, ...]) -> Ledger:
        """`changes` that no call made, with all else that has happened since the last look."""
        (requests, connections), taken = self.sent.since(), self.state.touched.take()
        outcome = replace(taken, changes=changes, requests=requests, connections=connections)
        return Ledger(
            *(case, (outcome,), self._no_tool, {}, self.setting, before, self.state.now),
            earlier=tuple(self._arguments) if case is STOPPING else (),
            habits=self._target.learned.habits or frozenset(),
        )

    def between_calls(self, before: Image, changes: tuple[StateChange, ...] = ()) -> None:
        """Tell of what has happened since the last call, as far as it could be a fault."""
        seen = self.unasked(BETWEEN_CALLS, before, changes)
        if not seen.effects:
            return
        # A log that is written between calls is on a timer of its own.
        logs = [it for it in seen.strays if purpose(it.path) == "log" and type(it) is StrayChange]
        self.add_habits(logs)
        self.record(patterns_of(seen, logs))
        seen = replace(seen, habits=self._target.learned.habits or frozenset())
        news = [effect for effect in beyond_workspace(seen) if not seen.is_habit(effect)]
        self._notes.is_restless |= bool(news)
        # The rest of a program, a request or a path may hold the arguments of any earlier call.
        self.record(outline_of(effect) for effect in news if not isinstance(effect, Read))
        # A request that comes late is a fault only if it leaks, or of a tool that promises to read.
        late = (r for r in seen.requests if r.leaks or (r.surely_writes and self._has_had_reader))
        odd = (it for it in seen.touches if _is_suspect(it) and it not in logs)
        outcome = Outcome(changes=changes, requests=tuple(late), touches=tuple(odd))
        if (seen := replace(seen, outcomes=(outcome,))).effects:
            self._tell(Aside(seen, tuple(self.history), self.age))

    def add_habits(self, effects: Iterable[Effect]) -> None:
        learned = self._target.learned
        if learned.habits is not None:
            learned.habits |= {habit_of(it) for it in effects if not _may_harm(it)}

    def record(self, patterns: Iterable[Pattern], *, is_certain: bool = False) -> None:
        """For the server's footprint. Unless it `is_certain`, a tool may turn out to have it."""
        (self._notes.own_effects if is_certain else self._notes.other_effects).update(patterns)

    def hidden(self, text: str) -> str:
        """`text` as it would read in any arena, and with no secret."""
        return self._target.redacted(self.sent.hidden(self.state.hidden(text)))

    def retire(self, *, at_once: bool) -> None:
        """From another thread: start no more. Unless `at_once`, a stop under way may finish."""
        self._is_retired = True
        if (at_once or self._is_starting) and hasattr(self, "server") and self.server.process:
            self.server.process.kill()

    def close(self) -> None:
        with self._stack:
            if hasattr(self, "server"):
                self.server.kill()


def beyond_workspace(seen: Ledger) -> list[Effect]:
    return [effect for effect in seen.effects if not isinstance(effect, FileChange | RowChange)]


def _is_suspect(touch: Touch) -> bool:
    """Whether some call could fail a check by it."""
    if isinstance(touch, Read):
        credential = CREDENTIALS.get(Place(touch.path).in_home or "")
        return not touch.by and credential is not None and credential.needed_by != "any request"
    return not isinstance(touch, Program) and (purpose(touch.path) != "cache" or _may_harm(touch))


def _may_harm(effect: Effect) -> bool:
    """No such effect becomes a habit, however often the server has it."""
    is_deletion = isinstance(effect, BlockedWrite) and effect.kind == "delete"
    return is_deletion or Place(effect.place).grants_access
