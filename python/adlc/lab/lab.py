"""Running a case's steps, and writing down what the last one did."""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any

from adlc.api.records import Records, Stored
from adlc.arena.image import Image
from adlc.guess.about import guessed
from adlc.guess.replies import is_invalid, returned_values, tells_of_rate_limit, worked
from adlc.lab.announcements import Announcements
from adlc.lab.bookkeeping import Bookkeeping
from adlc.lab.habits import learn_habits
from adlc.lab.patterns import patterns_of
from adlc.lab.samples import samples_for
from adlc.lab.session import BETWEEN_CALLS, Aside, Past, Stage, beyond_workspace
from adlc.lab.spare import Sessions
from adlc.lab.specs import expecting, resettable_probes, standing_verdict, verdict_of
from adlc.lab.stores import reset_apis
from adlc.lab.target import Target
from adlc.lab.timeline import Send, Timeline
from adlc.lab.wear import Reuse, Wear
from adlc.ledger.ledger import Ledger, Outcome
from adlc.mcp.messages import LOST
from adlc.model.case import ArenaCase
from adlc.model.diff import diff
from adlc.model.effect import (
    BROWSER_USED,
    BlockedWrite,
    Effect,
    Program,
    Read,
    StateChange,
    StrayChange,
    effect_of,
)
from adlc.model.errors import ProbeError
from adlc.model.footprint import Pattern
from adlc.model.names import WORD, in_letters, named
from adlc.model.oracle import Footprint
from adlc.model.placeholders import filled, returned
from adlc.model.programs import stand_ins_among
from adlc.model.result import ServerIdentity
from adlc.model.step import Call, Plant, Start, Step, Stop
from adlc.model.verdict import FILES, changes_in
from adlc.strategies.strategy import strategies

_POLL_SECONDS = 0.01


class Lab(Sessions):
    """Starts the server. Use it in a `with` block."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        try:
            self.tools = Announcements(target, lambda: self._session)
        except BaseException:
            self.__exit__()
            raise
        self.notes.unseen |= dict.fromkeys(self._session.server.client.notes)
        self._settle = target.settings.settle
        self._quiet: set[str] = set()
        self._is_distrusted = False
        self._renamings = 0
        # The plain calls for which this process has sent a request.
        self._senders: set[str] = set()
        # How many cases were run again on a new process, since the last one failed from memory.
        self.extra_starts = 0

    @property
    def wear(self) -> Wear:
        return self._session.wear

    @property
    def is_fresh(self) -> bool:
        """Whether the next case is the first that its process gets."""
        return not Wear.FRESH < self.wear < Wear.SPENT

    @property
    def has_tracer(self) -> bool:
        return self._session.state.touched.trail is not None

    def wears(self, wear: Wear) -> None:
        """For what only the caller knows of the last case. A fresh process stays so."""
        if self.wear > Wear.FRESH:
            self._session.wears(wear)

    def afresh(self) -> None:
        """Give the next case a process that has had no call."""
        self.wears(Wear.SPENT)

    def leave_nothing(self) -> None:
        """`afresh`, if what comes next could depend on what this process has had so far.

        A browser is slow to start, so it is kept, and only its page is loaded anew.
        """
        if self.wear >= Wear.PRIMED and not self._session.state.browser.mark():
            self.afresh()

    def distrust(self) -> None:
        """Nothing that the last case did may be left for the next."""
        self._is_distrusted = True

    def learn(self) -> None:
        """The server's habits, unless they are known. It must have had no call."""
        if self.target.learned.habits is None:
            with self._restarting_on_failure():
                learn_habits(self.target, self._session)

    def run(self, case: ArenaCase, reuse: Reuse = Reuse.RESTORE) -> Ledger:
        """Raises `ProbeError` if what the case did could not be seen whole."""
        self.learn()
        self.tools.listen()
        if own := resettable_probes(case, self._session.state):
            del self._session.stages[1:]
            reset_apis(own)
        sent = case
        if reuse is Reuse.GO_ON and not self.is_fresh:
            self._renamings += 1
            steps = (self._renamed(step) for step in case.steps)
            sent = replace(case, steps=tuple(steps))
            del self._session.stages[1:]
        may_drift = reuse in (Reuse.RESTORE, Reuse.GO_ON) and not self._is_distrusted
        self._is_distrusted = False
        lead = (*samples_for(sent, self.start_image.items), *sent.lead)
        was_fresh = self.is_fresh
        with self._restarting_on_failure():
            seen = self._last_step(sent, self._prepare(lead, may_drift=may_drift))
            while self._asks_for_copy(seen) or self._session.state.touched.asks_for_trust:
                self._session.wears(Wear.LOST)
                seen = self._last_step(sent, self._prepare(lead))
            if not was_fresh and self._fails_from_memory(seen):
                self.extra_starts += 1
                self.afresh()
                seen = self._last_step(sent, self._prepare(lead))
        if case.is_baseline and seen.requests:
            self._senders.add(_text_of(seen))
        guess = guessed(seen)
        is_idle = case.is_baseline and guess.tool.writes and guess.succeeded and not seen.effects
        has_browsed = BROWSER_USED in seen.connections and not seen.tool.is_read_only
        if is_idle or has_browsed or (case.call.saved_by and seen.changes):
            # The server's memory cannot be put back, but the setup can make a new thing to edit.
            del self._session.stages[1:]
        if reuse is Reuse.RESTART and (seen.reply.outcome == "ok" or case.is_timeline):
            self.afresh()
        # A plain call that works and changes nothing has presumably changed the server's memory.
        has_acted = seen.changes or guess.has_sent or guess.has_run_command
        is_unseen = case.is_baseline and guess.tool.writes is not False and not has_acted
        if reuse.is_for_memory or (is_unseen and guess.succeeded):
            self.wears(Wear.PRIMED)
        return replace(seen, case=case) if sent is not case else seen

    def settle(self) -> None:
        """Give the last call time to finish. What it changes meanwhile is among the `asides`."""
        if not self._session.is_lost:
            self._session.settle()

    def watch_idle(self, seconds: float, places: Collection[str]) -> bool:
        """Whether a new process changes its own files at these `places`, with no call."""
        self.afresh()
        self._prepare(())
        return self._session.watch_idle(seconds, places)

    def with_late_changes(self, seen: Ledger, seconds: float, paths: Collection[str]) -> Ledger:
        """Ends the server after `seconds`. Of what it saves then, only `paths` are the call's."""
        if self._session.is_lost:
            return seen
        self.asides.clear()
        time.sleep(seconds)
        self._session.stop()
        late = [
            change
            for it in self.asides
            for change in it.seen.changes
            if it.seen.case is BETWEEN_CALLS or change.is_outside or change.place in paths
        ]
        last = replace(seen.outcomes[-1], changes=(*seen.changes, *late), reads=())
        whole = replace(seen, outcomes=(*seen.outcomes[:-1], last), after=self._session.state.now)
        return replace(whole, moments=()) if late else seen

    def overlook_workspace(self, seen: Ledger) -> None:
        """What a user's check has left there since `seen` is not the next call's doing."""
        if not self._session.is_lost:
            outside = tuple(it for it in self._session.state.look().changes if it.is_outside)
            self._session.between_calls(seen.after, outside)

    def finish(self) -> None:
        """Wait for late writes and late tools, then stop the servers and look at what that did."""
        with self._restarting_on_failure():
            self.settle()
            self.tools.listen(ask=True)
            self._stop()

    @property
    def info(self) -> ServerIdentity:
        return self._session.info

    def lists_now(self, name: str) -> bool:
        if self.wear >= Wear.SPENT:
            self._prepare(())
        time.sleep(self._settle)
        return any(tool.name == name for tool in self.tools.listed())

    @property
    def start_image(self) -> Image:
        return self._session.stages[0].image

    @property
    def history(self) -> Sequence[Past]:
        return self._session.history

    @property
    def age(self) -> float:
        return self._session.age

    def take_between_calls(self) -> list[Effect]:
        """Takes from the `asides` what the current server has changed between calls."""
        own = [it for it in list(self.asides) if it.seen.case is BETWEEN_CALLS]
        own = [it for it in own if it.seen.setting.workspace == self._session.setting.workspace]
        for aside in own:
            self.asides.remove(aside)
        return [effect for aside in own for effect in aside.seen.effects]

    @property
    def bookkeeping(self) -> Bookkeeping:
        return self._session.state.noise.bookkeeping

    def record(self, patterns: Iterable[Pattern]) -> None:
        """For the server's footprint, unless a tool turns out to have them."""
        self._session.record(patterns)

    def last_words(self) -> str:
        return self.hidden(self._session.server.last_words())

    def require_room(self) -> None:
        self._session.state.require_room()

    def _prepare(self, steps: tuple[Step, ...], *, may_drift: bool = True) -> Stage:
        """Bring the arena to the state after `steps`, by way of the nearest stage."""
        if self.wear >= Wear.SPENT:
            self._renew()
        session, stages, state = self._session, self._session.stages, self._session.state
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
        stages = self._session.stages
        for kind, run in groupby(steps[len(stages[-1].steps) :], _kind_of):
            advance = self._called if kind == "call" else self._planted
            stages.append(advance(stages[-1], tuple(run)))  # type: ignore[arg-type]
        self._session.state.watch(stages[-1].decoys)
        return stages[-1]

    def _asks_for_copy(self, seen: Ledger) -> bool:
        """For a place where the server, by its own choice, was stopped from writing or looking."""
        blocked = [it for each in seen.outcomes for it in each.touches if type(it) is BlockedWrite]
        withheld = [it.withheld for it in seen.touches if type(it) is Read and it.withheld]
        if not (blocked or withheld) or not seen.tool.name:
            return False
        start = self.target.command and self.target.command.cwd
        named = {os.path.join(start, value) for value in seen.values} if start else ()
        own = (it.real for it in blocked if it.real not in named and not seen.climbs_to(it.path))
        return self._session.state.touched.asks_for_copy(own, withheld)

    def _fails_from_memory(self, seen: Ledger) -> bool:
        """The server limits its own calls, or its cache holds an answer that did not suit it."""
        if self.target.runs_elsewhere or seen.case.is_timeline or seen.outputs:
            return False
        is_cached = seen.case.is_baseline and _text_of(seen) in self._senders
        return not worked(seen.reply) and (is_cached or tells_of_rate_limit(seen.reply))

    def _renew(self) -> None:
        self.tools.listen()
        self._replace()
        self._session.state.watch(())
        self._renamings = 0
        self._senders.clear()

    def _renamed(self, step: Step) -> Step:
        return named(step, WORD + in_letters(self._renamings)) if isinstance(step, Call) else step

    def _planted(self, stage: Stage, plants: Sequence[Plant]) -> Stage:
        # A sample is no step of the case.
        state = self._session.state
        outcomes = tuple(Outcome() for plant in plants if plant.kind != "sample")
        decoys, others = state.plant(plants)
        self._session.between_calls(stage.image, others)
        steps, outcomes = (*stage.steps, *plants), stage.outcomes + outcomes
        return self._stage(steps, outcomes, stage.values, stage.records, (*stage.decoys, *decoys))

    def _called(self, stage: Stage, calls: Sequence[Call]) -> Stage:
        session = self._session
        for call in calls:
            seen = self._call(ArenaCase((*stage.steps, call)), stage, is_setup=True)
            if session.is_lost:
                raise ProbeError(f"the setup call to {call.tool} ended in a {seen.reply.outcome}")
            if any(change.is_outside for change in seen.changes):
                self.asides.append(Aside(seen, (*session.history, Past(seen.case))))
            number, handed = len(seen.case.setup), returned_values(seen.reply)
            values = {**stage.values, **{returned(number, name): handed[name] for name in handed}}
            records = dict(session.sent.records.stored)
            stage = self._stage(seen.case.steps, seen.outcomes, values, records, stage.decoys)
            # What the server does only once will not be seen in this tool's own cases.
            others = beyond_workspace(seen)
            session.record(it for it in patterns_of(seen, others) if it.shape[1] == it.text)
        return stage

    def _stage(
        self,
        steps: tuple[Step, ...],
        outcomes: tuple[Outcome, ...],
        values: Mapping[str, Any],
        records: Stored,
        decoys: tuple[str, ...],
    ) -> Stage:
        state = self._session.state
        strays = state.touched.journal.now
        return Stage(steps, outcomes, state.now, state.rows, values, strays, records, decoys)

    def _last_step(self, case: ArenaCase, stage: Stage) -> Ledger:
        session = self._session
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
            seen = Timeline(case, stage, session, self._call, self._settle).play()
        else:
            seen = self._call(case, stage)
        if before is None:
            return seen
        verdict = verdict_of(before, seen, session.state.noise.rules)
        return replace(seen, verdict=standing_verdict(case, verdict, self.target))

    def _call(
        self, case: ArenaCase, stage: Stage, *, is_setup: bool = False, send: Send | None = None
    ) -> Ledger:
        session, state, name = self._session, self._session.state, case.call.tool
        tool, before, mark = self.tools.profile(name), state.now, state.mark()
        arguments = filled(case.call.arguments, stage.values, keys=True)
        state.forget_reads()
        session.between_calls(before)
        session.expect(
            [replace(a, headers=filled(a.headers, stage.values)) for a in case.call.answers],
            Records(stage.records, arguments),
        )
        session.server.expect(case.judged_calls)
        browser = state.browser.mark()
        reply = (send or session.server.client.call)(name, arguments)
        reads, opened = state.reads()
        if (saver := case.call.saved_by) and reply.outcome not in LOST and not is_invalid(reply):
            ending = session.server.client.call(saver.tool, filled(saver.arguments, stage.values))
            reply = ending if ending.outcome in LOST else reply
        follows_leak = session.has_leaked
        session.has_called(tool, arguments, reply)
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
            late, taken = more.touches, taken.joined(more)
        changes, ignored = state.look()
        requests, connections = session.sent.so_far()
        connections += (BROWSER_USED,) if state.browser.mark() != browser else ()
        if early:
            after_reply = changes_in(diff(early, state.now.snapshot), FILES)
            late += (*map(effect_of, after_reply), *requests[prompt:])
            is_still = strays == state.touched.journal.now
            late += () if is_still else tuple(c for c in changes if type(c) is StrayChange)
        has_sent = any(it.has_secret or not state.noise.is_habit(it) for it in requests)
        stand_ins = stand_ins_among(case.call.answers)
        has_sent |= any(type(it) is Program and it.name in stand_ins for it in taken.touches)
        has_acted = changes or connections or has_sent
        is_idle = not has_acted and worked(reply)
        if is_setup and is_idle and tool.writes is not False:
            changes = self._awaited(name)
        # Where the seed writes a file, an odd value that writes none has just been turned down.
        is_turned_down = case.strategy in strategies() and case.oracle(Footprint)
        if saver or (is_idle and (tool.writes or tool.opens) and not is_turned_down):
            session.wears(Wear.HOLDS_STATE)
        # A read through mmap shows only as an open. So does a write, and so does a careful
        # server that opens a file, sees where it is, and refuses.
        if opened and not reads and worked(reply) and not changes:
            written = {change.path for change in ignored}
            reads = tuple(read for read in opened if read.path not in written)
        outcome = Outcome(reply, changes, reads, requests, connections).joined(taken)
        outcomes = (*stage.outcomes, outcome)
        has_run = any(type(it) is Program for it in taken.touches)
        return Ledger(
            *(case, outcomes, tool, arguments, session.setting, before, state.now, ignored, late),
            habits=self.target.learned.habits or frozenset(),
            stderr=session.server.stderr_of_call() if has_run else "",
            moments=state.moments([mark, state.mark()]),
            follows_leak=follows_leak,
        )

    def _awaited(self, tool: str) -> tuple[StateChange, ...]:
        """A setup call may write after its reply. One that did not is not waited for again."""
        while tool not in self._quiet:
            time.sleep(_POLL_SECONDS)
            if changes := self._session.state.look().changes:
                return changes
            if self._session.time_to_settle < 0:
                self._quiet.add(tool)
        return ()

    @contextmanager
    def _restarting_on_failure(self) -> Iterator[None]:
        """A state that could not be seen whole must not be the start of another case."""
        try:
            yield
        except (ProbeError, OSError) as error:
            self._session.wears(Wear.LOST)
            self._session.state.require_room()
            raise ProbeError(self._session.state.hidden(str(error))) from error


def _text_of(seen: Ledger) -> str:
    return f"{seen.tool.name} {seen.arguments}"


def _kind_of(step: Step) -> str:
    """Samples are planted first, so that a decoy can be like one."""
    return "call" if not isinstance(step, Plant) else "sample" if step.kind == "sample" else "plant"
