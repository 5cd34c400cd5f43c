"""Cut a program down to the steps that a test needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from adlc.gauntlet.suite.baseline import Baseline
from adlc.gauntlet.suite.defendant import Defendant
from adlc.gauntlet.suite.observe import OPAQUE, Seen, passes
from adlc.gauntlet.suite.player import Failure, Player
from adlc.gauntlet.suite.program import Step, step
from adlc.gauntlet.suite.suggestion import inlined


@dataclass(frozen=True, slots=True)
class Trial:
    """A test before it is written: steps, and what each came to. Only the last is asserted."""

    steps: Sequence[Step]
    seen: Sequence[Seen]

    @property
    def last(self) -> int:
        return sum(each.role != "finally" for each in self.steps) - 1

    def holds(self, player: Player) -> bool:
        return passes(self.seen, player.seen(self.steps), self.last)

    def failure(self, player: Player, defendant: Defendant) -> Failure | None:
        return player.failure(defendant, self.steps, self.seen, at=self.last)


def shrunk(base: Baseline, failed: int, player: Player, defendant: Defendant) -> Trial | None:
    """`failed` is the first step of `base` that the sabotage alters."""
    last = _worth_asserting(base, failed)
    ending = [each for each in base.steps if each.role == "finally"]
    # What the program goes on to close, the test must close too.
    bound = {f"{name}.close()" for each in base.steps[:last] for name in each.binds}
    closing = (each.source for each in base.steps[last + 1 :] if each.role == "plain")
    ending += (step(it, "finally") for it in closing if it.removeprefix("await ") in bound)
    errors = {
        each: seen.raised for each, seen in zip(base.steps, base.seen, strict=True) if seen.raised
    }
    wanted = base.seen[last]

    def attempt(steps: Sequence[Step]) -> Trial | None:
        used = {name for each in (*steps, *ending) for name in each.reads}
        kept = [each for each in steps if not each.is_import or used.intersection(each.binds)]
        trial = Trial([*kept, *ending], player.seen([*kept, *ending]) or [])
        if not trial.seen or any(
            seen.raised and seen.raised != (wanted.raised if at == trial.last else errors.get(each))
            for at, (each, seen) in enumerate(zip(trial.steps, trial.seen, strict=True))
        ):
            return None
        if trial.seen[trial.last].value is OPAQUE and wanted.value is not OPAQUE:
            return None
        return trial if trial.failure(player, defendant) else None

    plain = [each for at, each in enumerate(base.steps[:last]) if at not in base.facts]
    best = attempt([*plain, base.steps[last]]) or attempt(base.steps[: last + 1])
    # What a program that is started would do without a step cannot be seen.
    if not best or base.has_started:
        return best
    size = max(1, best.last // 2)
    while True:
        before, end = best.last, best.last
        while end > 0:
            steps, start = best.steps[: best.last + 1], max(0, end - size)
            end = min(end, best.last)
            if _may_go(steps, start, end):
                staying = [each for each in steps[start:end] if each.is_import or each.is_patch]
                best = attempt([*steps[:start], *staying, *steps[end:]]) or best
            end = start
        if size == 1 and best.last == before:
            break
        size = max(1, size // 2)
    while shorter := next(filter(None, map(attempt, inlined(best.steps[: best.last + 1]))), None):
        best = shorter
    return best


def _may_go(steps: Sequence[Step], start: int, end: int) -> bool:
    """Not if a later step would lose a variable, and find one of the test file's in its place."""
    going = [each for each in steps[start:end] if not (each.is_import or each.is_patch)]
    lost = {name for each in going for name in each.binds}
    lost -= {name for each in steps[:start] for name in each.binds}
    for each in steps[end:]:
        if lost.intersection(each.reads):
            return False
        lost.difference_update(each.binds)
    return bool(going)


def _worth_asserting(base: Baseline, failed: int) -> int:
    """A step that merely works makes a test with no assertion, so go on to one with a value."""
    seen, culprit = base.seen[failed], base.steps[failed]
    if seen.raised or seen.warned or seen.value not in (OPAQUE, None) or failed in base.facts:
        return failed
    names = {*culprit.binds} or {*culprit.reads}
    for at in range(failed + 1, len(base.steps)):
        each, value = base.steps[at], base.seen[at].value
        if value not in (OPAQUE, None) and each.role == "plain" and names.intersection(each.reads):
            return failed if seen.value is None and at not in base.facts else at
    return failed
