"""Tracing a change that came late to the case that caused it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from adlc.engine.confirm import Confirmer
from adlc.engine.judge import FailedCheck, Suspect, finding_of, judge
from adlc.engine.shrink import fewest
from adlc.lab.lab import Lab
from adlc.model.case import STARTING, ArenaCase
from adlc.model.effect import FileChange, outlines
from adlc.model.errors import ProbeError
from adlc.model.finding import Finding, finding_id
from adlc.model.place import Place

_MAX_WAIT = 10.0
# How many of the cases before a late write are run again, at first and then at most.
_LATEST = (20, 250)


class LateWriteTracer:
    """Replays cases alone, to see which one makes the suspect's changes after it has replied.

    `known` holds the ids of the findings so far. `explained` gathers the outlines of the changes
    that were traced, and `findings` what is wrong with them.
    """

    def __init__(self, lab: Lab, suspect: Suspect, known: Collection[str]) -> None:
        self._lab, self._wanted, self._known = lab, suspect.outlines, known
        self._age = suspect.age
        self._history = [past.case for past in suspect.history]
        self._seeds = {it.seed.call.tool: it.seed for it in suspect.history if it.seed}
        self._seeds |= {it.call.tool: it for it in reversed(self._history) if it.is_baseline}
        self.explained: set[str] = set()
        self.findings: list[Finding] = []

    def run(self) -> bool:
        """Whether the changes were traced. A tool that is always late is blamed by its seed."""
        if not self._wanted:
            return False
        if self._is_timer():
            self.explained |= self._wanted
            return True
        self._alone([STARTING, *reversed(self._seeds.values())])
        tried: list[ArenaCase] = []
        for latest in (self._history[-count:] for count in _LATEST):
            if self._wanted <= self.explained or latest == tried:
                break
            if self._stirs(tried := latest):
                self._alone(fewest(latest, self._stirs)[:3])
                break
        self._lab.afresh()
        # All that happened between calls meanwhile was done on purpose.
        self._lab.take_between_calls()
        return self._wanted <= self.explained

    def _is_timer(self) -> bool:
        """What a process did unasked by some age, a new one does by that age too."""
        lab, bookkeeping = self._lab, self._lab.bookkeeping
        files = (FileChange("modified", place.partition(":")[0]) for place in self._wanted)
        if not all(bookkeeping.is_own(it) and not Place(it.path).is_beyond_arena for it in files):
            return False
        with suppress(ProbeError):
            return lab.watch_idle(min(self._age + 0.3, _MAX_WAIT), self._wanted)
        return False

    def _alone(self, cases: Sequence[ArenaCase]) -> None:
        lab = self._lab
        lab.afresh()
        suspects: list[tuple[Finding, frozenset[str]]] = []
        for case in cases:
            with suppress(ProbeError):
                seen, found, _ = judge(lab, replace(case, waits="always"))
                # A write that is only just late may beat the first look.
                prompt = outlines(seen.changes if case.call.tool else ())
                if late := outlines(seen.late) or prompt & self._wanted:
                    new = [finding_of(lab, each) for each in found]
                    suspects += [(each, late) for each in new if each.id not in self._known]
                    if all(each.id in self._known for each in new):
                        who = f"{case.call.tool} goes on writing after it has replied"
                        note = who if case.call.tool else "the server writes soon after its start"
                        lab.notes.ignored[note] = None
                        self.explained |= late
        for suspect, late in suspects:
            if finding := Confirmer(lab, suspect).alone():
                self.explained |= late | self._wanted
                self.findings.append(finding)

    def _stirs(self, cases: Sequence[ArenaCase]) -> bool:
        """Whether these, run in a row, bring the changes back where no call of theirs made them."""
        lab = self._lab
        lab.afresh()
        self._lab.take_between_calls()
        with suppress(ProbeError):
            for case in cases:
                new = (each for each in judge(lab, case).found if self._is_new(each))
                if any(outlines(each.failure.effects) & self._wanted for each in new):
                    return True
            lab.settle()
        return bool(outlines(lab.take_between_calls()) & self._wanted)

    def _is_new(self, failure: FailedCheck) -> bool:
        return finding_id(failure.check.name, failure.seen.case) not in self._known
