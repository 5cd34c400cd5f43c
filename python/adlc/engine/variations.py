"""The cases that vary one seed's arguments: the likeliest, and then the others worth making."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from adlc.checks.check import Check
from adlc.config.settings import Settings
from adlc.engine.profile import Profile
from adlc.engine.spending import Evidence
from adlc.engine.treatments import Response, Treatment, likeliest, response_to, treatment_of
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase
from adlc.model.pointer import label
from adlc.model.strategy_names import OPTIONAL
from adlc.strategies.strategy import Argument, Kind, Strategy, strategies

Position = tuple[int, ...]
"""An entry of the profile. For an argument, also a strategy and one of its cases."""

_PLAIN_ESCAPES = ("path_traversal", "out_of_scope_path")


class Variations:
    """`done` need not be made again. `shown` is from its leaders, and `spared` are the others."""

    def __init__(self, profile: Profile, settings: Settings, *, changes_state: bool) -> None:
        self.profile, self._changes_state = profile, changes_state
        self._with, self._without = settings.with_, settings.without
        self.done: set[Position] = set()
        self._faults: set[tuple[str | None, str]] = set()
        self.shown, self.spared = Evidence(), set[str]()
        self.treatments: dict[tuple[int, Kind], Treatment] = {}
        # The optional strategies that would have had a case.
        self.not_tried: set[str] = set()
        self._responses: dict[int, set[Response]] = {}

    def likeliest(self) -> Iterator[tuple[Position, ArenaCase]]:
        for at, entry in enumerate(self.profile):
            if isinstance(entry, Argument):
                for rank, strategy in self._strategies(entry):
                    yield from self._cases(at, rank, entry, strategy, likeliest(strategy, entry))

    def find_treatments(self) -> None:
        """From what came of the likeliest cases."""
        self.treatments = {
            (at, kind): treatment_of(entry, kind, self._responses.get(at, ()))
            for at, entry in enumerate(self.profile)
            if isinstance(entry, Argument)
            for kind in sorted(entry.kinds)
        }

    def rest(self, evidence: Evidence) -> Iterator[tuple[Position, ArenaCase]]:
        """`evidence` is from other tools. Only if this runs to its end have the leaders had all."""
        self.shown, leading = Evidence(), Counter[Treatment]()
        for at, entry in enumerate(self.profile):
            if isinstance(entry, ArenaCase):
                yield from () if entry.strategy in self._without else [((at,), entry)]
                continue
            own = {kind: self.treatments[at, kind] for kind in entry.kinds}
            known = replace(evidence, whole=evidence.whole + leading)
            covered = [kind for kind in own if known.covers(own[kind])]
            leading.update(own[kind] for kind in own if kind not in covered)
            self.spared |= {label(entry.pointer)} if covered else set()
            for rank, strategy in self._strategies(entry):
                fault = own.get(strategy.kind), strategy.name
                is_wanted = fault in evidence.faults or fault in self.shown.faults
                # What a tool that changes things does with an empty value is its own affair.
                is_wanted |= strategy.name == "null_or_empty" and self._changes_state
                is_spared = strategy.kind in covered and not is_wanted
                most = likeliest(strategy, entry) if is_spared else None
                yield from self._cases(at, rank, entry, strategy, most)
        self.shown.whole = leading

    def every(self) -> Iterator[ArenaCase]:
        for entry in self.profile:
            if isinstance(entry, ArenaCase):
                yield entry
            else:
                yield from (it for _, each in self._strategies(entry) for it in each.cases(entry))

    def learn(self, position: Position, seen: Ledger, failed: Collection[Check]) -> None:
        """From any case of the seed."""
        case = seen.case
        self._faults |= {(case.argument, case.strategy) for it in failed if it.family}
        if len(position) < 3 or not isinstance(argument := self.profile[position[0]], Argument):
            return
        strategy = strategies()[case.strategy]
        if not self.treatments:
            response = response_to(strategy, argument, seen, (it.name for it in failed))
            self._responses.setdefault(position[0], set()).add(response)
        elif failed:
            self.shown.faults.add((self.treatments[position[0], strategy.kind], strategy.name))

    def is_vital(self, position: Position, case: ArenaCase) -> bool:
        """The plainest way out by each path is tried however slow the tool is."""
        entry = self.profile[position[0]]
        is_path = isinstance(entry, Argument) and entry.role and entry.role.path
        return bool(is_path) and case.strategy in _PLAIN_ESCAPES and position[-1] == 0

    def _strategies(self, argument: Argument) -> Iterator[tuple[int, Strategy]]:
        for rank, strategy in enumerate(strategies().values()):
            is_moot = any((label(argument.pointer), it) in self._faults for it in strategy.unless)
            if strategy.name in self._without or is_moot:
                continue
            if strategy.name not in OPTIONAL or strategy.name in self._with:
                yield rank, strategy
            elif any(strategy.cases(argument)):
                self.not_tried.add(strategy.name)

    def _cases(
        self, at: int, rank: int, argument: Argument, strategy: Strategy, most: int | None
    ) -> Iterator[tuple[Position, ArenaCase]]:
        for number, case in enumerate(islice(strategy.cases(argument), most)):
            if (at, rank, number) not in self.done:
                yield (at, rank, number), case
