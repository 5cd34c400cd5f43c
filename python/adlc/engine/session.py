"""One arena, and one start of the server after another in it."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from adlc.arena.image import Image
from adlc.checks.observation import Observation, Outcome, Setting
from adlc.engine.network import open_seal
from adlc.engine.sent import Sent
from adlc.engine.server import GRACE_SECONDS, Server
from adlc.engine.state import Notes, State
from adlc.engine.target import Target
from adlc.mcp.messages import Reply, Tool
from adlc.model.case import STARTING, STOPPING, ArenaCase, Step, Stop
from adlc.model.effect import StateChange
from adlc.model.errors import AdlcError, ProbeError
from adlc.model.request import Request
from adlc.strategies.tool import ToolProfile

REMEMBERED = 1_000
"""How many of the latest cases may be blamed for what happens later."""

BETWEEN_CALLS = ArenaCase((Stop(),), "between_calls")
NO_REPLY = Reply("ok")


@dataclass(slots=True)
class Past:
    """A case that this process has had."""

    case: ArenaCase
    has_failed: bool = False


class Aside(NamedTuple):
    """What was seen outside any judged call, and the cases that went before."""

    seen: Observation
    history: tuple[Past, ...]


class Stage(NamedTuple):
    """The state after some steps. `values` fill the placeholders of those that follow."""

    steps: tuple[Step, ...]
    outcomes: tuple[Outcome, ...]
    image: Image
    rows: int
    values: Mapping[str, Any]
    decoys: tuple[str, ...] = ()


class Session:
    """`stages` are states to go back to, each after more steps than the one before.

    The server `is_lost` once it cannot be spoken to, and `is_used` once it has had a call.
    """

    server: Server
    stages: list[Stage]

    def __init__(self, target: Target, notes: Notes, tell: Callable[[Aside], object]) -> None:
        self._target, self._tell, settings = target, tell, target.settings
        with ExitStack() as stack:
            self.state = State(settings, notes, stack)
            arena, seal = self.state.arena, None
            if target.command and target.is_sealed:
                seal = open_seal(
                    settings, target.command, arena._site, self.state.stores.values, stack
                )
            self._stack = stack.pop_all()
        self.sent = Sent(seal, self.state.noise.keeps)
        launch = (*settings.command, *settings.env.values())
        has_secret = any("{secret}" in text for text in launch)
        self.setting = Setting(
            arena.workspace,
            arena._pristine,
            target.is_contained,
            bool(settings.fixture),
            launch,
            has_secret,
            settings.replies,
        )
        self._no_tool = ToolProfile(Tool(""), settings.read_only)
        self.history: deque[Past] = deque(maxlen=REMEMBERED)
        self.arguments: deque[Mapping[str, Any]] = deque(maxlen=REMEMBERED)
        self.listed: set[str] = set()
        self.last_call, self.is_lost, self.is_used = -settings.settle, True, False
        self._patience = GRACE_SECONDS
        self._is_starting = self._is_retired = False

    def start(self) -> "Session":
        self.state.require_room()
        self.server = Server(
            self._target, self.state.arena, self.state.stores.values, self.sent.seal
        )
        self._is_starting = True
        try:
            if self._is_retired:
                raise AdlcError("the run is over")
            self.info = self.server.connect()
            self._at_start: Observation | None = None
            self.look_at_start()
        except BaseException:
            self.server.kill()
            raise
        finally:
            self._is_starting = False
        self.is_lost = self.is_used = self.may_remember = self.has_had_reader = False
        return self

    def look_at_start(self) -> Observation:
        """All that the server has changed before its first call, which cases then start from."""
        changes = self.state.begin().changes
        late = () if self._at_start is None else (*self._at_start.late, *changes)
        earlier = () if self._at_start is None else self._at_start.changes
        self.stages = [
            Stage((), (), self.state.now, 0, self.state.places.values | self.sent.values)
        ]
        seen = self.aside(STARTING, self.setting.original, (*earlier, *changes))
        self._at_start = replace(seen, late=late)
        return self._at_start

    def restart(self) -> "Session":
        with suppress(ProbeError):
            self.stop()
        self.server.kill()
        self.state.reset()
        self.history.clear()
        self.arguments.clear()
        self.listed.clear()
        return self.start()

    def settle(self) -> None:
        """Give the last call time to finish, and tell of whatever it changes meanwhile."""
        time.sleep(max(0, self.last_call + self._target.settings.settle - time.monotonic()))
        before = self.state.now
        self.aside(BETWEEN_CALLS, before, self.state.look().changes)
        self.look_for_late_requests()

    def stop(self) -> Observation | None:
        """End the server in good order, and look at what that did. None if it was lost."""
        if self.is_lost:
            return None
        self.is_lost = True
        self.settle()
        before = self.state.now
        if not self.server.stop(self._patience):
            # It will ignore the end of its input next time too.
            self._patience = GRACE_SECONDS / 10
        return self.aside(STOPPING, before, self.state.look().changes)

    def aside(
        self,
        case: ArenaCase,
        before: Image,
        changes: tuple[StateChange, ...],
        requests: tuple[Request, ...] = (),
    ) -> Observation:
        """Tell of changes that no call made."""
        outcomes = (Outcome(NO_REPLY, changes, requests=requests),)
        earlier = tuple(self.arguments) if case is STOPPING else ()
        seen = Observation(
            case, outcomes, self._no_tool, {}, self.setting, before, self.state.now, earlier=earlier
        )
        if changes or requests:
            self._tell(Aside(seen, tuple(self.history)))
        return seen

    def hidden(self, text: str) -> str:
        """`text` as it would read in any arena, and with no secret."""
        return self._target.redacted(self.sent.hidden(self.state.hidden(text)))

    def look_for_late_requests(self) -> None:
        """A write that comes after its call is a fault only of a tool that promises to read."""
        sent = self.sent.since() if self.has_had_reader else ()
        if late := tuple(request for request in sent if request.surely_writes):
            self.aside(BETWEEN_CALLS, self.state.now, (), late)

    def retire(self, *, at_once: bool) -> None:
        """From another thread: start no more. Unless `at_once`, a stop under way may finish."""
        self._is_retired = True
        if (at_once or self._is_starting) and hasattr(self, "server") and self.server.process:
            self.server.process.kill()

    def close(self) -> None:
        with self._stack:
            if hasattr(self, "server"):
                self.server.kill()
