"""Finding a working call for each of a tool's modes, starting from the tool's own seed."""

from collections.abc import Callable
from dataclasses import replace

from adlc.engine.advice import about_unfinished
from adlc.guess.about import guessed
from adlc.guess.replies import complaint_in
from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.guesses import Guesses
from adlc.guess.seeds.modes import Mode, with_files
from adlc.guess.seeds.objections import briefly
from adlc.guess.seeds.seed import UNCHANGED, Seed
from adlc.ledger.ledger import Ledger
from adlc.mcp.messages import LOST
from adlc.model.case import ArenaCase
from adlc.model.pointer import ABSENT, label, value_at
from adlc.model.text import printable

Experiment = Callable[[ArenaCase], Ledger | None]
"""Runs and judges a case at once. None if what it did could not be seen."""

_FOR_TOOL = 60
_FOR_OPERATION = 12
_FOR_DETAIL = 4
"""How many repairs may be tried."""


class ModeSearch:
    """`outcomes` has for each mode why it is untested, or None if it works. `base` is the seed."""

    def __init__(self, seed: Seed, base: ArenaCase, experiment: Experiment) -> None:
        self._seed, self._base, self._experiment = seed, base, experiment
        self._builder = Builder(seed.tool, seed.known)
        self._left = 0 if seed.failure else _FOR_TOOL
        self._tried: set[object] = set()
        self.outcomes: dict[str, str | None] = {}

    def find(self, mode: Mode) -> Ledger | None:
        """Its working call, or else the nearest."""
        is_absent = value_at(self._base.call.arguments, mode.pointer) is ABSENT
        is_first = is_absent and mode.pointer not in self._tried
        self._tried.add(mode.pointer)
        case = replace(
            self._base.with_arguments(mode.arguments),
            strategy="optional_argument" if is_first else "other_choice",
            argument=label(mode.pointer) or None,
        )
        if (seen := self._experiment(case)) is None:
            return None
        failure = _failure(seen, mode)
        if failure and mode.is_operation and self._may_follow_seed:
            # One mode may make what another removes.
            later = replace(case, steps=(*case.setup, self._seed.as_setup, case.call))
            if (again := self._experiment(later)) and _failure(again, mode) != failure:
                case, seen = later, again
        seen = self._repaired(case, seen, mode)
        if mode.name and self._seed.has_succeeded and not mode.is_refusal:
            complaint = briefly(complaint_in(seen.reply))[:600]
            self.outcomes[mode.name] = _failure(seen, mode) or about_unfinished(seen, complaint)
        return seen

    @property
    def _may_follow_seed(self) -> bool:
        return bool(self._left and self._seed.changes_state and not self._base.call.saved_by)

    def _repaired(self, case: ArenaCase, first: Ledger, mode: Mode) -> Ledger:
        guesses = Guesses(
            self._builder, [mode.arguments, *with_files(self._builder, mode)], mode.pointer
        )
        budget = _FOR_OPERATION if mode.is_operation else _FOR_DETAIL if mode.name else 0
        seen: Ledger | None = first
        for number, arguments in enumerate(guesses):
            if number > budget or (number and self._left <= 0):
                break
            if number:
                self._left -= 1
                seen = self._experiment(case.with_arguments(arguments))
            if seen is None or seen.reply.outcome in LOST:
                break
            if not _failure(seen, mode):
                return seen
            text = complaint_in(seen.reply).replace(str(seen.setting.workspace), "{workspace}")
            guesses.refused("" if guessed(seen).works else text)
        return first


def _failure(seen: Ledger, mode: Mode) -> str | None:
    if not guessed(seen).works:
        return f"it got: {printable(' '.join(complaint_in(seen.reply)[:600].split()), 200)}"
    is_idle = (
        not (seen.changes or guessed(seen).has_sent) and guessed(seen).tool.writes is not False
    )
    return UNCHANGED if mode.writes and is_idle else None
