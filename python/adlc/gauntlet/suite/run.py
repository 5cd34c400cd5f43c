"""One run from the clean suite to the rulings."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from adlc.gauntlet.suite.clean import CleanSuite, run_clean
from adlc.gauntlet.suite.driver import PytestDriver
from adlc.gauntlet.suite.imports import functions_of
from adlc.gauntlet.suite.interceptor import Interceptor
from adlc.gauntlet.suite.isolation import Isolation
from adlc.gauntlet.suite.job import Job
from adlc.gauntlet.suite.runner import DefendantRunner, FailedTest, SuiteDefendant
from adlc.gauntlet.suite.sabotage import catalog
from adlc.gauntlet.suite.targets import Function
from adlc.gauntlet.suite.usage import IMPORT, UsageRecorder
from adlc.gauntlet.suite.witness import (
    MOST_WITNESSES,
    Baseline,
    Witness,
    find_witnesses,
    observe_original,
    relevant,
)
from adlc.model.errors import InputError
from adlc.model.gauntlet import GauntletResult, MutationClass, Ruling
from adlc.model.text import counted

_MOST_ENTRIES = 4


class SuiteRun:
    def __init__(
        self,
        job: Job,
        driver: PytestDriver,
        recorder: UsageRecorder,
        interceptors: dict[str, Interceptor],
    ) -> None:
        self._job, self._driver, self._interceptors = job, driver, interceptors
        loaded = [interceptor.function for interceptor in interceptors.values()]
        # A suite that cannot be collected says more than a module that cannot be found.
        targets = () if driver.failures else job.targets
        files = {Path(self._relative(str(item.path))) for item in driver.items}
        for target in targets:
            if any(map(target.is_tests_at, files)):
                raise InputError(f"{target} holds tests; put pytest's arguments after `--`")
        self._targets = {target: functions_of(target, loaded) for target in targets}
        named = {f.name: f for functions in self._targets.values() for f in functions}
        self._functions = list(named.values())
        # Tests may import a module that collection did not. Its interceptors must be these.
        for function in self._functions:
            interceptors.setdefault(function.name, Interceptor(function)).handler = recorder.watch
        self._say(f"Running the clean suite: {counted(len(driver.items), 'test')}")
        self._isolation = Isolation(job)
        self._clean: CleanSuite = run_clean(job, driver, recorder, self._isolation)
        for interceptor in interceptors.values():
            interceptor.handler = None
        self._runner = DefendantRunner(job, driver, self._clean, self._isolation)

    def judge(self) -> GauntletResult:
        clean, runner = self._clean, self._runner
        reached = [function for function in self._functions if function.name in clean.usage]
        defendants = [
            SuiteDefendant(
                self._interceptors[f.name], sabotage, clean.tests_showing(f.name, sabotage.trigger)
            )
            for f in reached
            for sabotage in catalog(f, clean.usage[f.name].traits)
        ]
        self._say(f"Trying {counted(len(defendants), 'defendant')}")
        failures = runner.try_each({defendant: defendant.tests for defendant in defendants})
        failures |= runner.try_from_import(
            [d for d in defendants if d not in failures and self._acts_at_import(d)]
        )
        survivors = [defendant for defendant in defendants if defendant not in failures]
        self._say(f"Looking for witnesses against {counted(len(survivors), 'survivor')}")
        witnesses = self._witnesses(survivors)
        failures |= runner.try_with_bystanders(list(witnesses))
        rulings = [self._rule(d, failures.get(d), witnesses.get(d)) for d in defendants]
        rulings += [
            self._rule_awaitable(f) for f in reached if "awaitable" in clean.usage[f.name].traits
        ]
        unreached = [function for function in self._functions if function.name not in clean.usage]
        rulings += map(self._rule_unreached, unreached)
        # What was asked for by name and never tried must not pass on the strength of the rest.
        untried = [
            str(target)
            for target, functions in self._targets.items()
            if not any(function.name in clean.usage for function in functions)
        ]
        return GauntletResult(
            prosecutor="tests",
            rulings=tuple(rulings),
            notes=tuple(f"no test reaches {f.name}" for f in unreached if f.name not in untried),
            doubts=tuple(f"no test reaches {name}, which you named" for name in untried),
        )

    def _acts_at_import(self, defendant: SuiteDefendant) -> bool:
        callers = self._clean.usage[defendant.interceptor.function.name].callers
        return IMPORT in callers.get(defendant.sabotage.trigger, ())

    def _witnesses(self, survivors: Sequence[SuiteDefendant]) -> dict[SuiteDefendant, Witness]:
        """For each survivor that has one, a witness whose test has been run both ways."""
        run = self._isolation.run
        baselines: dict[Interceptor, list[Baseline]] = {
            defendant.interceptor: [] for defendant in survivors
        }
        routes = [
            (interceptor, entry)
            for interceptor in baselines
            for entry in self._entries(interceptor.function)
        ]
        usage = self._clean.usage
        reports = run(
            [partial(observe_original, s, entry, usage[entry.name]) for s, entry in routes]
        )
        for (interceptor, _), report in zip(routes, reports, strict=True):
            baselines[interceptor] += report.messages
        inputs = {
            d: some for d in survivors if (some := relevant(d.sabotage, baselines[d.interceptor]))
        }
        reports = run(
            [partial(find_witnesses, d.interceptor, d.sabotage, inputs[d]) for d in inputs]
        )
        offers = {d: report.messages for d, report in zip(inputs, reports, strict=True)}
        found: dict[SuiteDefendant, Witness] = {}
        for turn in range(MOST_WITNESSES):
            tried = {d: some[turn] for d, some in offers.items() if d not in found and some[turn:]}
            verdicts = self._runner.confirm([(d, witness.test) for d, witness in tried.items()])
            found |= {d: tried[d] for d, holds in zip(tried, verdicts, strict=True) if holds}
        fragile = self._depending_on_hashes(found)
        return {d: found[d] for d in survivors if d in found and d not in fragile}

    def _entries(self, function: Function) -> list[Function]:
        """A private function's sabotage matters only if it shows through a public one."""
        entries = self._clean.usage[function.name].entries
        if not function.is_private or None in entries:
            return [function]
        return [self._interceptors[name].function for name in entries if name][:_MOST_ENTRIES]

    def _depending_on_hashes(self, found: Mapping[SuiteDefendant, Witness]) -> set[SuiteDefendant]:
        """A set's order is no behaviour to pin down."""
        suspects = [
            (defendant, witness.test)
            for defendant, witness in found.items()
            if defendant.sabotage.trigger == "ordered"
            or defendant.interceptor.function.hashes
            or "({" in witness.test
        ]
        ordered = any(defendant.sabotage.trigger == "ordered" for defendant, _ in suspects)
        return self._runner.fragile(suspects, range(1, 7 if ordered else 3))

    def _rule(
        self, defendant: SuiteDefendant, failure: FailedTest | None, witness: Witness | None
    ) -> Ruling:
        function, sabotage, items = (
            defendant.interceptor.function,
            defendant.sabotage,
            self._driver.items,
        )
        ruling = partial(self._ruling, function, sabotage.slug, sabotage.mutation_class)
        fault = f"{function.qualname} {sabotage.description}"
        if failure and failure.doubt:
            return ruling(outcome="inconclusive", note=f"{fault}; {failure.doubt}")
        if failure:
            name = items[failure.test].nodeid if failure.test >= 0 else "(collection)"
            note = None if failure.how == "failed" else f"{fault}; the test {failure.how}"
            return ruling(outcome="caught", caught_by=(name,), note=note)
        if defendant.tests or self._acts_at_import(defendant):
            fault += ", and the tests still pass"
        else:
            fault += ", and no test makes such a call"
        if not witness:
            note = f"{fault}; no witness was found"
            return ruling(outcome="inconclusive", note=note)
        home = items[self._runner.home(defendant)]
        place = self._relative(str(home.path)) if hasattr(home, "originalname") else "a test file"
        note = f"{fault}; paste the test into {place}"
        return ruling(outcome="escaped", witness=witness.text, test=witness.test, note=note)

    def _rule_unreached(self, function: Function) -> Ruling:
        note = f"no test reaches {function.qualname}, so no sabotage of it could be caught"
        ruling = partial(self._ruling, function, "unreached", MutationClass.DOES_NOTHING)
        return ruling(outcome="inconclusive", note=note)

    def _rule_awaitable(self, function: Function) -> Ruling:
        note = (
            f"{function.qualname} returns an awaitable, whose result cannot be sabotaged; "
            "make it `async def`, or name the function that it calls"
        )
        ruling = partial(self._ruling, function, "awaitable", MutationClass.DOES_NOTHING)
        return ruling(outcome="inconclusive", note=note)

    def _ruling(self, function: Function, slug: str, cls: MutationClass, **rest: Any) -> Ruling:
        return Ruling(
            id=f"{function.name}:{slug}",
            mutation_class=cls,
            target=function.name,
            location=f"{self._relative(function.path)}:{function.line}",
            **rest,
        )

    def _relative(self, path: str) -> str:
        """As the user would name it, whether `path` is in the copy or not."""
        real, folder = (p.removeprefix(self._job.folders.root) for p in (path, self._job.folder))
        return os.path.relpath(real, folder) if Path(real).is_relative_to(folder) else real

    def _say(self, text: str) -> None:
        if self._job.progress is not None:
            os.write(self._job.progress, f"{text}\n".encode())
