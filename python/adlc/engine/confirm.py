"""Making a failure happen again, and shrinking it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from adlc.engine.judge import Suspect, finding_of, judge
from adlc.engine.shrink import fewest, fewest_steps, shrink
from adlc.lab.lab import Lab
from adlc.lab.wear import Reuse
from adlc.mcp.messages import LOST
from adlc.model.case import WRITTEN, ArenaCase
from adlc.model.errors import ProbeError
from adlc.model.finding import Finding
from adlc.model.oracle import Control, Expects, Works
from adlc.model.placeholders import renumbered
from adlc.model.step import Call, Start, Step

_MAX_EARLIER = 300


class Confirmer:
    """Repeats the failure that `first` shows. Each method gives None if it does not come back."""

    def __init__(self, lab: Lab, first: Finding, reuse: Reuse = Reuse.RESTORE) -> None:
        self._lab, self._first = lab, first
        self._check = lab.target.checks[first.check]
        self._reuse = Reuse.EXACT if reuse is Reuse.RESTORE else reuse
        is_patient = self._check.waits or isinstance(first.case.steps[-1], Start)
        self._case = replace(first.case, waits="always") if is_patient else first.case
        self._was_lost = False

    def alone(self) -> Finding | None:
        """On a process that has had no other call."""
        if found := self._shrunk_first():
            return found
        self._lab.afresh()
        found = self.again()
        if found and found.case.is_timeline:
            return self._fewest_steps(found)
        if found and found.case.steps != self._case.steps and self._reuse is not Reuse.RESTART:
            self._lab.afresh()
            if not self._attempt(found.case):
                # It shrank too far, since the server remembered the larger tries.
                self._reuse = Reuse.RESTART
                return self.alone()
        return found

    def _shrunk_first(self) -> Finding | None:
        """If it can be shrunk on the process at hand, only the result needs a new one."""
        if self._lab.is_fresh or self.server_remembers or not self._check.shrinkable:
            return None
        if not (found := self.again()):
            return None
        if found.case.is_timeline:
            found = self._shorter(found)
        self._lab.afresh()
        return self._attempt(found.case)

    @property
    def server_remembers(self) -> bool:
        """Whether only a fresh process can show what such a case does alone."""
        return self._reuse is not Reuse.EXACT

    def once_quiet(self) -> Finding | None:
        """On the process at hand, when it has had the time to write all that it owes."""
        if not self._lab.is_fresh:
            with suppress(ProbeError):
                self._lab.settle()
        return self._attempt(self._case)

    def again(self) -> Finding | None:
        """On the process that is at hand."""
        case = self._case
        if case.fault and case.strategy != WRITTEN:
            # Calls that only read back are seldom needed to show the loss.
            readers = [step for step in case.then if isinstance(step, Call)]
            bare = replace(case.without(readers), then=case.then[:1])
            if readers and (found := self._attempt(bare)):
                return found
        simplest = [self._attempt(case)]
        is_simple = case.call.tool and not (case.waits or case.is_timeline)
        if simplest[0] and self._check.shrinkable and is_simple:

            def fails(simpler: ArenaCase) -> bool:
                simplest.extend(filter(None, [found := self._attempt(simpler)]))
                return found is not None

            schema = self._lab.tools.profile(case.call.tool).schema
            shrink(case, schema, fails, is_costly=self._was_lost or self._reuse is Reuse.RESTART)
        return simplest[-1]

    def _fewest_steps(self, found: Finding) -> Finding:
        if (shorter := self._shorter(found)) is found or self.server_remembers:
            return shorter
        self._lab.afresh()
        return self._attempt(shorter.case) or found

    def _shorter(self, found: Finding) -> Finding:
        """A spec's expectation is about all of its steps, so then they stay."""
        kept = [found]

        def fails(shorter: ArenaCase) -> bool:
            if self.server_remembers:
                self._lab.afresh()
            kept.extend(filter(None, [again := self._attempt(shorter)]))
            return again is not None

        if not found.case.oracle(Expects):
            fewest_steps(found.case, fails)
        return kept[-1]

    def after_earlier(self, suspect: Suspect) -> Finding | None:
        """With those of the calls before it that the server must remember."""
        history, case = list(suspect.history), self._case
        if case.call.tool and history:
            # As it was sent, since it may have had other names.
            case = replace(case, steps=history.pop().case.steps)
        earlier = [past.case for past in history if not past.has_failed][-_MAX_EARLIER:]
        found: list[Finding] = []

        def suffice(cases: Sequence[ArenaCase]) -> bool:
            self._lab.afresh()
            found.extend(filter(None, [again := self._attempt(_after(cases, case))]))
            return again is not None

        if earlier and suffice(earlier):
            fewest(earlier, suffice)
        self._lab.afresh()
        return found[-1] if found else None

    def _attempt(self, case: ArenaCase) -> Finding | None:
        with suppress(ProbeError):
            seen, found, _ = judge(self._lab, case, self._reuse, [self._check])
            self._was_lost |= seen.reply.outcome in LOST
            for failure in found:
                finding = finding_of(self._lab, failure, self._first.seed)
                # What the user accepted is no stand-in for what goes beyond it.
                is_open = finding.accepted is None or self._first.accepted is not None
                # Nor is a warning for an error.
                if is_open and finding.severity <= self._first.severity:
                    return replace(finding, cause=self._first.cause)
        return None


def _after(earlier: Sequence[ArenaCase], case: ArenaCase) -> ArenaCase:
    """`case` with the calls of the `earlier` ones in front. A setup that they share runs once."""
    steps: list[Step] = []
    setup, offset = None, 0
    for each in (*earlier, case):
        if each.setup != setup:
            offset = len(steps)
            steps += [_moved(call, offset) for call in each.setup]
        setup, last = each.setup, each.steps[-1]
        steps += each.plants if each is case else ()
        steps.append(_moved(last, offset) if isinstance(last, Call) else last)
    oracles = (
        replace(each, arguments=_shifted(each.arguments, offset))
        if isinstance(each, Control | Works)
        else each
        for each in case.oracles
    )
    return replace(case, steps=tuple(steps), oracles=tuple(oracles))


def _moved(call: Call, offset: int) -> Call:
    saver = call.saved_by and _moved(call.saved_by, offset)
    return replace(call, arguments=_shifted(call.arguments, offset), saved_by=saver)


def _shifted(arguments: Any, offset: int) -> Any:
    return renumbered(arguments, lambda step, _: step + offset)
