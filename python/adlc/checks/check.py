"""What a check is, and the registry of the built-in ones."""

import pkgutil
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Literal, NoReturn

from adlc.ledger.delta import Delta, holding
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase
from adlc.model.effect import Effect, outlines
from adlc.model.finding import Severity
from adlc.model.request import Request

_LISTED = 3
_MAX_RUNS = 8

Controls = Callable[[ArenaCase, int], Ledger]
"""Gives a run of another case. The same number gives the same run."""


@dataclass(frozen=True, slots=True)
class Failure:
    """A failed check that is not confirmed yet."""

    detail: str
    # Those at fault.
    effects: tuple[Effect, ...] = ()
    # These two take the place of the check's own.
    severity: Severity | None = None
    advice: str = ""
    # The request that a plain value gives.
    meant: str = ""


@dataclass(frozen=True, slots=True)
class Explained:
    """What looks like a fault is none. The report gives the reason."""

    reason: str


@dataclass(frozen=True, slots=True)
class NotJudged:
    """There is no telling. If it `is_grave`, the run is inconclusive."""

    reason: str
    is_grave: bool = False


Ruling = Failure | Explained | NotJudged | None


class NeedsControl(Exception):
    """A check asked for a control run where there can be none."""


def no_controls(case: ArenaCase, number: int) -> NoReturn:
    raise NeedsControl


def steady(controls: Controls, case: ArenaCase, got: Delta, texts: Collection[str]) -> Delta:
    """What every run of `case` changes alike, which leaves out whatever is random.

    It is run until `got` has all of that. A difference that shows none of `texts` may be chance
    among a few values, and takes more runs to believe.
    """
    alike = controls(case, 0).lasting
    for number in range(1, _MAX_RUNS):
        gap = alike.without(got)
        if not gap or (number > 1 and holding(gap.facts, texts)):
            break
        alike &= controls(case, number).lasting
    return alike


def about(effects: Iterable[Effect], **more: Any) -> Failure | None:
    """A failure that lists `effects`, if there are any."""
    effects = tuple(effects)
    rest = f" and {len(effects) - _LISTED} more" if effects[_LISTED:] else ""
    listed = ", ".join(map(str, effects[:_LISTED])) + rest
    return Failure(listed, effects, **more) if effects else None


Run = Callable[[Ledger, Controls], Ruling]
Key = Callable[[Ledger, Failure], Hashable]


def by_place(seen: Ledger, found: Failure) -> str:
    return ", ".join(sorted(outlines(found.effects))[:_LISTED]) or seen.tool.name


def places(found: Failure) -> set[str]:
    """A request's path holds the call's arguments, so it goes by its method."""
    return {it.method if isinstance(it, Request) else it.place for it in found.effects}


def by_strategy(seen: Ledger, found: Failure) -> str:
    """What one strategy finds in several tools is mostly in code that they share."""
    return seen.case.strategy if seen.case.argument else by_place(seen, found)


@dataclass(frozen=True, slots=True)
class Check:
    """All of a check's policy."""

    name: str
    severity: Severity
    meaning: str
    advice: str
    run: Run
    # Findings of one `family`, by default the check alone, with one `cause` are one problem.
    # With no `cause`, each is a problem of its own.
    cause: Key | None = by_strategy
    family: str = ""
    shrinkable: bool = True
    # Of the cases of one seed with the same value here, only the first is reported.
    once_for: Key | None = None
    # A case that fails as the seed does is the seed's fault, unless it has more of these.
    differs_by: Callable[[Failure], set[str]] = lambda _: set()
    judges_start_and_stop: bool = False
    judges: Literal["calls", "timelines", "both"] = "calls"
    # It is about what did not happen, so a failure counts only after the settle time.
    waits: bool = False
    # One fault may show again in later calls, so once it is found, those are no mystery.
    lingers: bool = False
    strategy_advises: bool = False
    # From 0 to 10, if it finds faults of security.
    security: float | None = None

    def judge(self, seen: Ledger, controls: Controls) -> Ruling:
        """None too for a kind of case that the check is not for."""
        is_its_kind = self.judges != ("calls" if seen.is_timeline else "timelines")
        applies = is_its_kind and (seen.tool.name or self.judges_start_and_stop)
        return self.run(seen, controls) if applies and not seen.is_void else None

    def suspects(self, seen: Ledger) -> bool:
        """Whether it fails, or would need a control run to tell."""
        try:
            return isinstance(self.judge(seen, no_controls), Failure)
        except NeedsControl:
            return True


_declared: list[Check] = []


def check(severity: Severity, meaning: str, advice: str, **policy: Any) -> Callable[[Run], Check]:
    """Declare a function in this package as a check of the same name."""

    def declare(run: Run) -> Check:
        _declared.append(Check(run.__name__, severity, meaning, advice, run, **policy))
        return _declared[-1]

    return declare


@cache
def built_in() -> dict[str, Check]:
    """Every check by name, errors first."""
    for module in pkgutil.iter_modules(import_module("adlc.checks").__path__):
        import_module(f"adlc.checks.{module.name}")
    ordered = sorted(_declared, key=lambda each: (each.severity, each.run.__module__))
    return {each.name: each for each in ordered}
