"""Playing the steps of a case that are more than one call after another."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

from adlc.arena.tree import Item, Tree
from adlc.guess.replies import returned_values
from adlc.lab.session import Session, Stage
from adlc.lab.traps import FullDisk, Hold, Kill, Swap, Trap
from adlc.ledger.ledger import Ledger, Played
from adlc.mcp.messages import LOST, Reply
from adlc.model.case import ArenaCase
from adlc.model.errors import ProbeError, ServerError
from adlc.model.placeholders import filled, returned
from adlc.model.step import Call, Fault, Restart, Together

MAX_HOLD_SECONDS = 2.0
DAMAGE = b'\n{"cut short'

_POLL_SECONDS = 0.002
_IDLE_SECONDS = 0.03

Send = Callable[[str, Mapping[str, Any]], Reply]


class Caller(Protocol):
    def __call__(self, case: ArenaCase, stage: Stage, *, send: Send) -> Ledger: ...


class Timeline:
    """One run of `case`, from the `stage` after its lead. `call` observes what `send` does."""

    def __init__(
        self, case: ArenaCase, stage: Stage, session: Session, call: Caller, settle: float
    ) -> None:
        self._settle = settle
        self._case, self._stage, self._session, self._call = case, stage, session, call
        self._played = [Played((outcome.reply,)) for outcome in stage.outcomes]
        self._marks = [session.state.mark()]
        self._fault: Fault | None = None
        self._has_restarted = False

    def play(self) -> Ledger:
        """It ends early if its fault finds nothing to befall, or if the server is lost."""
        case, session, judged = self._case, self._session, None
        for number, step in enumerate(case.every_step):
            if number < len(self._stage.outcomes):
                continue
            if isinstance(step, Fault):
                self._set(step)
            elif isinstance(step, Restart):
                self._played.append(Played(note=self._restart()))
            elif isinstance(step, Call | Together) and not (session.is_lost and judged):
                if number == len(case.steps) - 1:
                    self._marks = [session.state.mark()]
                seen = self._make(step, number)
                judged = seen if number == len(case.steps) - 1 else judged
                if judged is seen and case.fault and case.timed and not self._played[-2].note:
                    self._marks.append(session.state.mark())
                    break
            else:
                break
            self._marks.append(session.state.mark())
        if judged is None:
            raise ProbeError("its steps cannot be played in that order")
        moments = session.state.moments(self._marks)
        return replace(judged, case=case, played=tuple(self._played), moments=moments)

    def _set(self, fault: Fault) -> None:
        self._fault, note = fault, ""
        if fault.kind == "corrupt":
            self._fault = None
            note = self._restart(partial(self._damage, fault.path))
        self._played.append(Played(note=note))

    def _damage(self, path: str) -> None:
        state = self._session.state
        root = state.arena._site.path
        if (real := state.real_path(path)) is None:
            raise ProbeError(f"there is no store {path} to damage")
        with Tree(root) as tree:
            name = os.path.relpath(real, root)
            tree.put(
                name, Item.file(tree.read(name).rstrip() + DAMAGE, real.lstat().st_mode & 0o777)
            )

    def _restart(self, meanwhile: Callable[[], object] = str) -> str:
        """Why it did not start again, if it did not."""
        self._has_restarted = True
        try:
            self._session.start_again(meanwhile)
        except ServerError as error:
            return f"it did not start again: {error}"
        return ""

    def _make(self, step: Call | Together, number: int) -> Ledger:
        self._replies: tuple[Reply, ...] = ()
        self._trap, self._has_overlapped = self._trap_for(None), False
        fault, self._fault = self._fault, None
        if self._session.is_lost and self._played and not self._has_restarted:
            raise ProbeError(f"step {number} ended in a crash or a hang")
        send = (
            partial(self._together, step)
            if isinstance(step, Together)
            else partial(self._one, fault)
        )
        seen = self._call(ArenaCase((step,)), self._stage, send=send)
        sprung, points = self._trap.sprung, self._trap.points
        if fault:
            self._played[-1] = Played(note=sprung and f"at {sprung}")
        note = f"the first paused at {sprung}" if sprung and not fault else ""
        self._played.append(Played(self._replies, note, tuple(points), self._has_overlapped))
        calls = sum(isinstance(each, Call) for each in self._case.every_step[:number])
        handed = returned_values(seen.reply) if isinstance(step, Call) else {}
        values = {returned(calls, name): handed[name] for name in handed}
        records = dict(self._session.sent.records.stored)
        self._stage = self._stage._replace(values={**self._stage.values, **values}, records=records)
        return seen

    def _one(self, fault: Fault | None, name: str, arguments: Mapping[str, Any]) -> Reply:
        session = self._session
        if session.is_lost:
            self._replies = (Reply("error", "the server does not run"),)
            return self._replies[0]
        self._trap = trap = self._trap_for(fault)
        try:
            with session.state.touched.gating(trap):
                self._replies = (session.server.client.call(name, arguments),)
                self._linger()
                if isinstance(trap, Kill) and trap.sprung:
                    # Nothing may get past the trap before all of it is dead.
                    session.server.kill()
                    self._replies = (Reply("crash"),)
        finally:
            if isinstance(trap, Swap):
                trap.undo()
        return self._replies[0]

    def _trap_for(self, fault: Fault | None) -> Trap:
        state, process = self._session.state, self._session.server.process
        naming, at = state.touched.name_of_store, (fault and fault.at) or 0
        if fault is None or process is None:
            return Trap(0, naming)
        if fault.kind == "swap":
            return Swap(at, naming, state.arena.workspace, fault.path)
        return Kill(at, naming, process.kill) if fault.kind == "kill" else FullDisk(at, naming)

    def _together(self, step: Together, *_: object) -> Reply:
        session, values = self._session, self._stage.values
        client, began = session.server.client, time.monotonic()
        batch, (first, *rest) = client.batch(), step.calls
        self._trap = hold = Hold(step.at or 0, session.state.touched.name_of_store)
        with session.state.touched.gating(hold):
            try:
                batch.send(first.tool, filled(first.arguments, values))
                while step.at and not (hold.sprung or batch.wait(_POLL_SECONDS)):
                    if time.monotonic() > began + client.timeout:
                        break
                if not hold.sprung:
                    hold.disarm()
                for call in rest:
                    batch.send(call.tool, filled(call.arguments, values))
                if hold.sprung:
                    self._keep_holding(hold, partial(batch.wait, first=1), time.monotonic() - began)
            finally:
                hold.is_released = True
        self._replies = batch.replies(client.timeout * len(step.calls))
        self._linger()
        return next((it for it in self._replies if it.outcome in LOST), self._replies[0])

    def _keep_holding(self, hold: Hold, have_ended: Callable[[float], bool], lead: float) -> None:
        """Until the others end, or wait as they should. The first took `lead` to get here."""
        process, began = self._session.server.process, time.monotonic()
        last_busy, patience = began, _IDLE_SECONDS + 1.5 * lead
        while (now := time.monotonic()) < began + MAX_HOLD_SECONDS:
            if have_ended(_POLL_SECONDS):
                self._has_overlapped = True
                return
            last_busy = now if process and process.is_busy() else max(last_busy, hold.last_asked)
            if now > last_busy + patience:
                return

    def _linger(self) -> None:
        time.sleep(self._settle if self._case.waits else 0)
