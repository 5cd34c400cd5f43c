"""Other runs for a check to compare a case with, and the runs that one case stands for."""

from collections.abc import Iterator
from dataclasses import replace

from adlc.guess.replies import worked
from adlc.lab.lab import Lab
from adlc.lab.wear import Reuse
from adlc.ledger.ledger import Ledger
from adlc.model.case import WRITTEN, ArenaCase
from adlc.model.step import Fault, Together

MAX_POINTS = 12
_MAX_HOLDS = 4
_MAX_FRESH = 2
_CHANCES = 5
"""How often calls are sent at once, with none held, to see a race again."""


class ControlRuns:
    """Each is run once. For a `case` that is confirmed on a fresh process, they get one too."""

    def __init__(self, lab: Lab, case: ArenaCase, reuse: Reuse) -> None:
        self._lab, self._remembers = lab, reuse.is_for_memory
        # Before any case of several steps, an experiment has shown whether the server remembers.
        self._are_fresh = lab.is_fresh and not case.is_timeline
        self._known: dict[tuple[ArenaCase, int], Ledger] = {}

    def __call__(self, case: ArenaCase, number: int) -> Ledger:
        if (case, number) not in self._known:
            # A second run can only take away from what the first shows.
            if self._remembers or (
                self._are_fresh and not number and len(self._known) < _MAX_FRESH
            ):
                self._lab.afresh()
            self._known[case, number] = self._lab.run(case, Reuse.EXACT)
            self._lab.distrust()
            if self._remembers:
                self._lab.afresh()
        return self._known[case, number]


def runs_of(lab: Lab, case: ArenaCase, reuse: Reuse) -> Iterator[Ledger]:
    """One, or if a step is to be tried at each change in turn, one for each change."""
    step = case.timed
    if step is None or step.at is not None:
        is_chance = isinstance(step, Together) and step.at == 0
        yield from (lab.run(case, reuse) for _ in range(_CHANCES if is_chance else 1))
        return
    is_together = isinstance(step, Together)
    is_race = not isinstance(step, Fault) or step.kind == "swap"
    # A kill before the first change leaves every file as it was.
    first = 2 if isinstance(step, Fault) and step.kind == "kill" and case.strategy != WRITTEN else 1
    for at in range(first, (_MAX_HOLDS if is_race else MAX_POINTS) + 1):
        was_fresh, timed = lab.is_fresh, timed_at(case, at)
        seen = lab.run(timed, reuse)
        if seen.is_void and not (was_fresh or worked(seen.reply)):
            # The last fault may have left the server unable to work.
            lab.afresh()
            seen = lab.run(timed, reuse)
        if not seen.is_void or at == first:
            yield seen
        if seen.is_void or (is_together and not seen.judged.has_overlapped):
            break
    else:
        if not is_race:
            lab.notes.unseen[f"faults past the first {MAX_POINTS} changes of a call"] = None
    # Between different tools, chance would decide which of them is blamed.
    is_one_tool = len({call.tool for call in case.judged_calls}) == 1
    if is_together and (is_one_tool or case.strategy == WRITTEN or (seen.is_void and at == 1)):
        yield lab.run(timed_at(case, 0), reuse)


def timed_at(case: ArenaCase, at: int | None) -> ArenaCase:
    timed = case.timed
    steps = (replace(timed, at=at) if timed and step is timed else step for step in case.steps)
    return replace(case, steps=tuple(steps))
