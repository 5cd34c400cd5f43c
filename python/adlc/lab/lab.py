"""Running a case's steps, and observing the last."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum, auto
from itertools import groupby
from typing import Any, Self

from adlc.guess.replies import is_invalid, returned_values, worked
from adlc.lab.announcements import Announcements
from adlc.lab.habits import learn_habits
from adlc.lab.samples import samples_for
from adlc.lab.session import NO_REPLY, Aside, Past, Session, Stage
from adlc.lab.spare import Sessions
from adlc.lab.specs import expecting, resettable_probes, standing_verdict, verdict_of
from adlc.lab.state import Notes
from adlc.lab.stores import reset_apis
from adlc.lab.target import Target
from adlc.lab.timeline import Send, Timeline
from adlc.ledger.ledger import Ledger, Outcome
from adlc.ledger.patterns import patterns_of
from adlc.mcp.messages import LOST
from adlc.model.case import ArenaCase
from adlc.model.diff import diff
from adlc.model.effect import (
    BlockedWrite,
    Effect,
    FileChange,
    RowChange,
    StateChange,
    StrayChange,
    effect_of,
)
from adlc.model.errors import ProbeError
from adlc.model.habit import habit_of
from adlc.model.layout import TOKEN
from adlc.model.names import WORD, in_letters, named
from adlc.model.placeholders import filled, returned
from adlc.model.request import Request
from adlc.model.step import Call, Plant, Start, Step, Stop
from adlc.model.verdict import FILES, changes_in

_POLL_SECONDS = 0.01


class Reuse(Enum):
    """How a case gets the state that it starts from, the cheapest first."""

    RESTORE = auto()
    """Files are put back under the running server, but for those that it holds open."""
    GO_ON = auto()
    """The server remembers, so the setup is made anew too, and everything gets a new name."""
    EXACT = auto()
    """Every file is put back, by a restart if need be."""
    RESTART = auto()
    """No process has a second call that succeeds."""


_REMEMBERING = (Reuse.GO_ON, Reuse.RESTART)


class Lab:
    """Starts the server. Use it in a `with` block."""

    def __init__(self, target: Target) -> None:
        self.target, self.notes = target, Notes()
        self.sessions = Sessions(target, self.notes)
        try:
            self.tools = Announcements(self.session)
        except BaseException:
            self.sessions.close()
            raise
        self._settle = target.settings.settle
        self._quiet: set[str] = set()
        self._is_spent = self._is_distrusted = False
        self._renamings = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.sessions.close()

    @property
    def session(self) -> Session:
        return self.sessions.current

    @property
    def is_fresh(self) -> bool:
        """Whether the next case is the first that its process gets."""
        return self._is_spent or self.session.is_lost or not self.session.is_used

    def afresh(self) -> None:
        """Give the next case a process that has had no call."""
        self._is_spent |= self.session.is_used

    def leave_nothing(self) -> None:
        """`afresh`, if what comes next could depend on what this process has had so far."""
        if self.session.may_remember or self.session.state.has_drifted:
            self.afresh()

    def distrust(self) -> None:
        """Nothing that the last case did may be left for the next."""
        self._is_distrusted = True

    def learn(self) -> None:
        """The server's habits, unless they are known. It must have had no call."""
        if self.target.learned.habits is None:
            with self._restarting_on_failure():
                learn_habits(self.target, self.session)

    def run(self, case: ArenaCase, reuse: Reuse = Reuse.RESTORE) -> Ledger:
        """Raises `ProbeError` if what the case did could not be seen whole."""
        self.learn()
        self.tools.listen(self.session)
        if own := resettable_probes(case, self.session.state):
            del self.session.stages[1:]
            reset_apis(own)
        sent = case
        if reuse is Reuse.GO_ON and not self.is_fresh:
            self._renamings += 1
            steps = (self._renamed(step) for step in case.steps)
            sent = replace(case, steps=tuple(steps))
            del self.session.stages[1:]
        may_drift = reuse in (Reuse.RESTORE, Reuse.GO_ON) and not self._is_distrusted
        self._is_distrusted = False
        lead = (*samples_for(sent, self.session.stages[0].image.items), *sent.lead)
        with self._restarting_on_failure():
            seen = self._last_step(sent, self.prepare(lead, may_drift=may_drift))
            while self._asks_for_copy(seen):
                self.session.is_lost = True
                seen = self._last_step(sent, self.prepare(lead))
        is_idle = case.is_baseline and seen.tool.writes and worked(seen.reply) and not seen.effects
        if is_idle or (case.call.saved_by and seen.changes):
            # The server's memory cannot be put back, but the setup can make a new thing to edit.
            del self.session.stages[1:]
        self._is_spent |= reuse is Reuse.RESTART and (
            seen.reply.outcome == "ok" or case.is_timeline
        )
        # A plain call that works and changes nothing has presumably changed the server's memory.
        is_unseen = (
            case.is_baseline
            and seen.tool.writes is not False
            and not (seen.changes or seen.requests or seen.has_sent or seen.has_run_command)
        )
        self.session.may_remember |= reuse in _REMEMBERING or (is_unseen and worked(seen.reply))
        return replace(seen, case=case) if sent is not case else seen

    def prepare(self, steps: tuple[Step, ...], *, may_drift: bool = True) -> Stage:
        """Bring the arena to the state after `steps`, by way of the nearest stage."""
        if self._is_spent or self.session.is_lost:
            self._renew()
        session, stages, state = self.session, self.session.stages, self.session.state
        is_there = (
            top := stages[-1]
        ).image is state.now and top.strays is state.touched.journal.now
        if is_there and (top.steps, top.rows) == (steps, state.rows):
            return top
        while stages[1:] and (steps[: len(top.steps)], state.rows) != (top.steps, top.rows):
            del stages[-1]
            top = stages[-1]
        late, holds = None, session.server.holds
        if state.put_back_strays(top.strays, holds, may_drift=may_drift):
            late = state.put_back(top.image, top.rows, holds, may_drift=may_drift)
        session.between_calls(top.image, late or ())
        if late != ():
            self._renew()
        stages = self.session.stages
        for kind, run in groupby(steps[len(stages[-1].steps) :], _kind_of):
            advance = self._called if kind == "call" else self._planted
            stages.append(advance(stages[-1], tuple(run)))  # type: ignore[arg-type]
        self.session.state.watch(stages[-1].decoys)
        return stages[-1]

    def _asks_for_copy(self, seen: Ledger) -> bool:
        """For a place where the server, by its own choice, was stopped from writing."""
        blocked = [it for each in seen.outcomes for it in each.touches if type(it) is BlockedWrite]
        if not blocked or not seen.tool.name:
            return False
        start = self.target.command and self.target.command.cwd
        named = {os.path.join(start, value) for value in seen.values} if start else ()
        own = (it.real for it in blocked if it.real not in named and not seen.climbs_to(it.path))
        return self.session.state.touched.asks_for_copy(own)

    def _renew(self) -> None:
        self.tools.listen(self.session)
        self.sessions.renew()
        self.session.state.watch(())
        self._is_spent, self._renamings = False, 0

    def _renamed(self, step: Step) -> Step:
        return named(step, WORD + in_letters(self._renamings)) if isinstance(step, Call) else step

    def _planted(self, stage: Stage, plants: Sequence[Plant]) -> Stage:
        # A sample is no step of the case.
        state = self.session.state
        outcomes = tuple(Outcome(NO_REPLY) for plant in plants if plant.kind != "sample")
        decoys, others = state.plant(plants)
        self.session.between_calls(stage.image, others)
        steps, outcomes = (*stage.steps, *plants), stage.outcomes + outcomes
        return self._stage(steps, outcomes, stage.values, (*stage.decoys, *decoys))

    def _called(self, stage: Stage, calls: Sequence[Call]) -> Stage:
        session = self.session
        for call in calls:
            seen = self._call(ArenaCase((*stage.steps, call)), stage, is_setup=True)
            if session.is_lost:
                raise ProbeError(f"the setup call to {call.tool} ended in a {seen.reply.outcome}")
            if any(change.is_outside for change in seen.changes):
                self.sessions.asides.append(Aside(seen, (*session.history, Past(seen.case))))
            number, handed = len(seen.case.setup), returned_values(seen.reply)
            values = {**stage.values, **{returned(number, name): handed[name] for name in handed}}
            stage = self._stage(seen.case.steps, seen.outcomes, values, stage.decoys)
            # What the server does only once will not be seen in this tool's own cases.
            others = (it for it in seen.effects if not isinstance(it, FileChange | RowChange))
            session.record(it for it in patterns_of(seen, others) if it.shape[1] == it.text)
        return stage

    def _stage(
        self,
        steps: tuple[Step, ...],
        outcomes: tuple[Outcome, ...],
        values: Mapping[str, Any],
        decoys: tuple[str, ...],
    ) -> Stage:
        state = self.session.state
        strays = state.touched.journal.now
        return Stage(steps, outcomes, state.now, state.rows, values, strays, decoys)

    def _last_step(self, case: ArenaCase, stage: Stage) -> Ledger:
        session = self.session
        if isinstance(case.steps[-1], Start):
            if not session.is_first:
                session.restart(is_first=True)
            time.sleep(self._settle if case.waits else 0)
            return replace(session.look_at_start(), case=case)
        if isinstance(case.steps[-1], Stop):
            seen = session.stop()
            assert seen is not None
            return replace(seen, case=case)
        session.ignore(self.target.settings.ignored_in(case.call.tool))
        session.history.append(Past(case, has_failed=case.is_timeline))
        before = expecting(case, session.state, self.target.settings.limits)
        if case.is_timeline:
            seen = Timeline(case, stage, session, self._call).play()
        else:
            seen = self._call(case, stage)
        if before is None:
            return seen
        verdict = verdict_of(before, seen, session.state.noise.rules)
        return replace(seen, verdict=standing_verdict(case, verdict, self.target))

    def _call(
        self, case: ArenaCase, stage: Stage, *, is_setup: bool = False, send: Send | None = None
    ) -> Ledger:
        session, state, name = self.session, self.session.state, case.call.tool
        tool, before, mark = self.tools.profile(name, session), state.now, state.mark()
        arguments = filled(case.call.arguments, stage.values, keys=True)
        session.arguments.append(arguments)
        state.forget_reads()
        session.between_calls(before)
        session.sent.expect(
            [replace(a, headers=filled(a.headers, stage.values)) for a in case.call.answers]
        )
        reply = (send or session.server.client.call)(name, arguments)
        reads, opened = state.reads()
        if (saver := case.call.saved_by) and reply.outcome not in LOST and not is_invalid(reply):
            ending = session.server.client.call(saver.tool, filled(saver.arguments, stage.values))
            reply = ending if ending.outcome in LOST else reply
        session.last_call, session.is_used = time.monotonic(), True
        session.is_lost |= reply.outcome in LOST
        session.has_had_reader |= tool.is_read_only
        if reply.outcome == "crash":
            reply = replace(reply, text=session.server.last_words() or reply.text)
        early, prompt, taken = None, len(session.sent.so_far()[0]), state.touched.take()
        late: tuple[Effect, ...] = ()
        if case.waits == "always" or (case.waits and reply.outcome == "ok"):
            early, strays = state.arena._look(), state.touched.journal.peek()
            state.forget_reads()
            time.sleep(self._settle)
            reads += state.reads()[0]
            more = state.touched.take()
            late, taken = more.touches, taken._replace(touches=taken.touches + more.touches)
        changes, ignored = state.look()
        requests, connections = session.sent.so_far()
        if early:
            after_reply = changes_in(diff(early, state.now.snapshot), FILES)
            late += (*map(effect_of, after_reply), *requests[prompt:])
            is_still = strays == state.touched.journal.now
            late += () if is_still else tuple(c for c in changes if type(c) is StrayChange)
        has_acted = changes or connections or any(map(self._is_news, requests))
        is_idle = not has_acted and worked(reply)
        if is_setup and is_idle and tool.writes is not False:
            changes = self._awaited(name)
        session.has_hidden_state |= bool(saver or (is_idle and (tool.writes or tool.opens)))
        # A read through mmap shows only as an open. So does a write, and so does a careful
        # server that opens a file, sees where it is, and refuses.
        if opened and not reads and worked(reply) and not changes:
            written = {change.path for change in ignored}
            reads = tuple(read for read in opened if read.path not in written)
        outcomes = (*stage.outcomes, Outcome(reply, changes, reads, requests, connections, *taken))
        follows_leak = session.has_leaked
        session.has_leaked |= TOKEN in reply.text
        return Ledger(
            *(case, outcomes, tool, arguments, session.setting, before, state.now, ignored, late),
            habits=self.target.learned.habits or frozenset(),
            stderr=session.server.last_words,
            moments=state.moments([mark, state.mark()]),
            follows_leak=follows_leak,
        )

    def _is_news(self, request: Request) -> bool:
        return request.has_secret or habit_of(request) not in (self.target.learned.habits or ())

    def _awaited(self, tool: str) -> tuple[StateChange, ...]:
        """A setup call may write after its reply. One that did not is not waited for again."""
        while tool not in self._quiet:
            time.sleep(_POLL_SECONDS)
            if changes := self.session.state.look().changes:
                return changes
            if time.monotonic() > self.session.last_call + self._settle:
                self._quiet.add(tool)
        return ()

    @contextmanager
    def _restarting_on_failure(self) -> Iterator[None]:
        """A state that could not be seen whole must not be the start of another case."""
        try:
            yield
        except (ProbeError, OSError) as error:
            self.session.is_lost = True
            self.session.state.require_room()
            raise ProbeError(self.session.state.hidden(str(error))) from error


def _kind_of(step: Step) -> str:
    """Samples are planted first, so that a decoy can be like one."""
    return "call" if not isinstance(step, Plant) else "sample" if step.kind == "sample" else "plant"
