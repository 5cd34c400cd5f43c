"""Which of a tool's failures are news. What the seed itself does wrong is reported once."""

import hashlib
import json
from collections.abc import Hashable, Iterable
from dataclasses import replace

from adlc.engine.judge import FailedCheck, Suspect, finding_of
from adlc.guess.seeds.seed import Seed
from adlc.lab.controls import timed_at
from adlc.lab.lab import Lab
from adlc.model.case import WRITTEN, ArenaCase
from adlc.model.effect import outlines
from adlc.model.finding import Acceptance, finding_id
from adlc.model.oracle import Expects, PlainRoute, Works
from adlc.model.step import step_to_json


class Suspects:
    """For one tool. `has_put_off` if the last case had a failure that must be met again later."""

    def __init__(self) -> None:
        self.has_put_off = False
        self._usual: dict[tuple[int, str], tuple[set[str], Acceptance | None]] = {}
        self._owners: dict[str, int] = {}
        self._causes: dict[tuple[int, str, str | None], str] = {}
        # Whether what was reported was accepted, and so can hide nothing that is not.
        self._reported: dict[Hashable, Acceptance | None] = {}

    def among(
        self,
        lab: Lab,
        found: Iterable[FailedCheck],
        seed: Seed,
        number: int,
        sets_usual: bool,
        may_wait: bool,
    ) -> list[Suspect]:
        """With `may_wait`, cases that come earlier in the plan are still to run."""
        self.has_put_off, new = False, []
        for failure in found:
            check, case = failure.check, failure.seen.case
            plain = finding_id(check.name, case)
            is_second = case.is_baseline and self._owners.setdefault(plain, number) != number
            mark = _digest(seed.case) if is_second else None
            if case.strategy == WRITTEN:
                mark = _digest(timed_at(case, None))
            identity = finding_id(check.name, case, mark)
            traits = check.differs_by(failure.failure)
            if (failure.failure.severity or check.severity) == "error":
                traits |= {"error"}  # The seed's warning stands for no error.
            entry = lab.target.settings.accept.get(identity)
            usual = None if case.is_baseline else self._usual.get((number, check.name))
            if sets_usual:
                self._usual[number, check.name] = traits, entry
            elif usual and traits <= usual[0] and _covers(usual[1], failure):
                continue
            keys: list[Hashable] = [identity]
            if check.once_for:
                keys.append((number, check.name, check.once_for(failure.seen, failure.failure)))
            if any(k in self._reported and _covers(self._reported[k], failure) for k in keys):
                self._reported.setdefault(keys[-1], entry)
            elif check.once_for and may_wait:
                # The first in the plan gives the id, whichever was run first.
                self.has_put_off = True
            else:
                self._reported |= dict.fromkeys(keys, entry if _covers(entry, failure) else None)
                new.append(self._suspect(lab, failure, seed, number, mark))
        return new

    def _suspect(
        self, lab: Lab, failure: FailedCheck, seed: Seed, number: int, mark: str | None
    ) -> Suspect:
        finding = finding_of(lab, failure, mark)
        case, key = finding.case, (number, failure.check.family, finding.argument)
        if failure.check.family:
            if case.oracle(PlainRoute):
                self._causes.setdefault(key, finding.cause)
            finding = replace(finding, cause=self._causes.get(key, finding.cause))
        if not seed.failure and not case.is_timeline:
            finding = replace(finding, case=case.with_oracle(Works(dict(seed.case.call.arguments))))
        history = tuple(lab.history)
        return Suspect(finding, outlines(failure.failure.effects), history, age=lab.age)


def _covers(entry: Acceptance | None, failure: FailedCheck) -> bool:
    """Whether a finding with this entry can stand for the failure too."""
    return entry is None or failure.is_covered_by(entry)


def _digest(case: ArenaCase) -> str:
    expects = case.oracle(Expects)
    asked = [*map(step_to_json, case.every_step)] if case.is_timeline else case.call.arguments
    written = json.dumps([asked, expects and expects.expectation], sort_keys=True)
    return hashlib.sha256(written.encode()).hexdigest()[:10]
