"""Run tests against defendants, and believe a failure only if the sabotage caused it."""

import os
import signal
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pytest

from adlc.gauntlet.suite.clean import CleanSuite
from adlc.gauntlet.suite.driver import PytestDriver
from adlc.gauntlet.suite.forks import Channel, TaskReport
from adlc.gauntlet.suite.interceptor import Interceptor, stacked
from adlc.gauntlet.suite.isolation import Isolation
from adlc.gauntlet.suite.job import FreshRun, Job
from adlc.gauntlet.suite.sabotage import Sabotage

Tests = tuple[int, ...]
Limit = Callable[[int], tuple[float, float]]


@dataclass(frozen=True, slots=True, eq=False)
class SuiteDefendant:
    """`tests` are those that make a call which the sabotage alters."""

    interceptor: Interceptor
    sabotage: Sabotage
    tests: Tests


@dataclass(frozen=True, slots=True)
class FailedTest:
    """The test that failed, or -1 before any ran. With a `doubt` it proves nothing."""

    test: int
    how: str = "failed"
    doubt: str | None = None


def run_tests(
    driver: PytestDriver, items: Sequence[pytest.Item], limit: Limit, channel: Channel
) -> None:
    """Within a task: stop at the first failure, and send the paths that were refused."""
    driver.refused.listen()
    for at in driver.run(items, hasty=True):
        seconds, processor = limit(at)
        channel.limit(seconds, processor=processor, step=at)
    if driver.failures:
        channel.send(driver.refused.paths())


class DefendantRunner:
    def __init__(
        self, job: Job, driver: PytestDriver, clean: CleanSuite, isolation: Isolation
    ) -> None:
        self._job, self._driver, self._clean = job, driver, clean
        self._run = isolation.run
        self._environment = dict(os.environ)
        # Any test may be the first to need a slow fixture or import.
        self._slowest = [max(column) for column in zip(*clean.seconds, strict=True)]

    def try_each(self, plans: Mapping[SuiteDefendant, Tests]) -> dict[SuiteDefendant, FailedTest]:
        """How each defendant that did not survive its tests failed."""
        failures, unsound = self._controlled(plans)
        # Such tests need others before them.
        again = {defendant: tuple(range(plans[defendant][-1] + 1)) for defendant in unsound}
        late, unsound = self._controlled(again)
        return failures | late | unsound

    def try_from_import(
        self, defendants: Sequence[SuiteDefendant]
    ) -> dict[SuiteDefendant, FailedTest]:
        """Run the whole suite in a fresh interpreter, with the sabotage there from the start."""
        everything = tuple(range(len(self._driver.items)))

        def run(fresh_runs: Iterable[FreshRun]) -> list[FailedTest | None]:
            reports = self._run([partial(self._afresh, fresh_run, {}) for fresh_run in fresh_runs])
            return [_failure(report, everything) for report in reports]

        def sabotaged(defendant: SuiteDefendant) -> FreshRun:
            function = defendant.interceptor.function
            traits = frozenset(self._clean.usage[function.name].traits)
            return replace(self._fresh_run(), sabotage=(function, traits, defendant.sabotage.slug))

        results = run(map(sabotaged, defendants))
        failures = {d: failure for d, failure in zip(defendants, results, strict=True) if failure}
        if failures and all(results):
            count = max(failure.test for failure in failures.values()) + 1
            if any(run([replace(self._fresh_run(), count=count)])):
                doubt = "the suite fails when it is run again with no sabotage"
                return {d: replace(failure, doubt=doubt) for d, failure in failures.items()}
        return failures

    def try_with_bystanders(
        self, defendants: Sequence[SuiteDefendant]
    ) -> dict[SuiteDefendant, FailedTest]:
        """A test can depend on a call that it never makes, through a cache that another filled.

        One run of the suite against all the defendants at once finds any such test.
        """
        count = len(self._driver.items)
        defendants = [defendant for defendant in defendants if 0 < len(defendant.tests) < count]
        if not defendants:
            return {}

        def sweep(channel: Channel) -> None:
            self._arm(defendants)
            failures = self._driver.failures
            for at in self._driver.run(self._driver.items, hasty=False):
                if failures:
                    channel.send(at - 1)
                    failures.clear()
                seconds, processor = self._limit(at)
                channel.limit(seconds, processor=processor, step=at)
            if failures:
                channel.send(at)

        (report,) = self._run([sweep])
        suspects = {*report.messages, *([] if report.ending == "done" else [max(report.step, 0)])}
        return self.try_each(
            {d: tuple(sorted({*d.tests, *suspects})) for d in defendants if suspects - {*d.tests}}
        )

    def confirm(self, pasted: Sequence[tuple[SuiteDefendant, str]]) -> list[bool]:
        """Whether each test, run by pytest, passes on the original and fails on the sabotage."""

        def run(
            armed: Sequence[SuiteDefendant], source: str, beside: int, channel: Channel
        ) -> None:
            self._arm(armed)
            item = self._driver.paste(source, beside)
            run_tests(self._driver, [item], lambda _: (self._patience(), 0), channel)
            if not self._driver.passed and not self._driver.failures:
                channel.send(["skipped"])

        tasks = [
            partial(run, armed, source, self.home(defendant))
            for defendant, source in pasted
            for armed in ([], [defendant])
        ]
        failures = [_failure(report, (0,)) for report in self._run(tasks)]
        return [
            original is None and sabotaged == FailedTest(0)
            for original, sabotaged in zip(failures[::2], failures[1::2], strict=True)
        ]

    def fragile(
        self, pasted: Sequence[tuple[SuiteDefendant, str]], seeds: range
    ) -> set[SuiteDefendant]:
        """Those whose test fails on the original under another hash seed."""
        if not pasted:
            return set()
        fresh_run = replace(
            self._fresh_run(), pasted=tuple((test, self.home(d)) for d, test in pasted)
        )
        tasks = [partial(self._afresh, fresh_run, {"PYTHONHASHSEED": str(seed)}) for seed in seeds]
        return {pasted[at][0] for report in self._run(tasks) for at in report.messages}

    def home(self, defendant: SuiteDefendant) -> int:
        """A test in the file where a new test of this function belongs."""
        items = self._driver.items
        reaching = self._clean.tests_showing(defendant.interceptor.function.name, "called")
        places = [at for at in reaching if isinstance(items[at], pytest.Function)]
        places = places or [at for at, i in enumerate(items) if isinstance(i, pytest.Function)]
        files = [items[at].path for at in places]
        return places[files.index(max(dict.fromkeys(files), key=files.count))] if places else 0

    def _controlled(
        self, plans: Mapping[SuiteDefendant, Tests]
    ) -> tuple[dict[SuiteDefendant, FailedTest], dict[SuiteDefendant, FailedTest]]:
        """The failures that count, and those of tests that fail with no sabotage too."""
        plans = {defendant: tests for defendant, tests in plans.items() if tests}
        results = self._run_plans([([d], tests) for d, tests in plans.items()])
        failures = {d: failure for d, failure in zip(plans, results, strict=True) if failure}
        # A survivor has shown that its tests can pass in that order.
        proven = {tests for defendant, tests in plans.items() if defendant not in failures}
        if self._job.writes_outside:
            # But another defendant may since have spoiled a real path.
            proven.clear()
        reach: dict[Tests, int] = {}
        for defendant, failure in failures.items():
            if (tests := plans[defendant]) not in proven:
                reach[tests] = max(reach.get(tests, tests[0]), failure.test)
        prefixes = {tests: tests[: tests.index(last) + 1] for tests, last in reach.items()}
        distinct = list(dict.fromkeys(prefixes.values()))
        controls = dict(zip(distinct, self._run_plans([([], p) for p in distinct]), strict=True))
        unsound = {}
        for defendant, failure in list(failures.items()):
            control = controls.get(prefixes.get(plans[defendant], ()))
            if control and control.test <= failure.test:
                name = self._driver.items[control.test].nodeid
                doubt = f"{name} fails when it is run again with no sabotage"
                unsound[defendant] = replace(failures.pop(defendant), doubt=doubt)
        return failures, unsound

    def _run_plans(
        self, plans: Sequence[tuple[Sequence[SuiteDefendant], Tests]]
    ) -> list[FailedTest | None]:
        def run(defendants: Sequence[SuiteDefendant], tests: Tests, channel: Channel) -> None:
            self._arm(defendants)
            items = [self._driver.items[test] for test in tests]
            run_tests(self._driver, items, lambda at: self._limit(tests[at]), channel)

        tasks = [partial(run, *plan) for plan in plans]
        reports = self._run(tasks)
        return [_failure(report, plan[1]) for report, plan in zip(reports, plans, strict=True)]

    def _arm(self, defendants: Iterable[SuiteDefendant]) -> None:
        for defendant in defendants:
            interceptor, handler = defendant.interceptor, defendant.sabotage.arm()
            interceptor.handler = (
                stacked(handler, interceptor.handler) if interceptor.handler else handler
            )

    def _limit(self, test: int) -> tuple[float, float]:
        """Processor time ends a busy loop, however loaded the machine. The clock ends a wait."""
        if self._job.timeout:
            return self._job.timeout, 0
        seconds, processor = self._clean.seconds[test]
        return 4 + 10 * seconds + 3 * self._slowest[0], 0.5 + 10 * processor + 2 * self._slowest[1]

    def _patience(self) -> float:
        return self._job.timeout or 10 + 10 * self._slowest[0]

    def _fresh_run(self) -> FreshRun:
        return FreshRun(seconds=self._patience(), startup=5 * self._driver.startup)

    def _afresh(self, fresh_run: FreshRun, variables: dict[str, str], channel: Channel) -> None:
        job = replace(self._job, fresh_run=replace(fresh_run, descriptor=channel.descriptor))
        os.set_inheritable(channel.descriptor, True)
        os.chdir(job.folder)
        signal.setitimer(signal.ITIMER_PROF, 0)
        command = job.command(os.environ["TMPDIR"])
        os.execve(
            command[0], command, self._environment | {"TMPDIR": os.environ["TMPDIR"]} | variables
        )


def _failure(report: TaskReport, tests: Tests) -> FailedTest | None:
    test = tests[report.step] if 0 <= report.step < len(tests) else -1
    if report.ending != "done":
        return FailedTest(
            test, "timed out" if report.ending == "timed out" else "killed its worker"
        )
    if not report.messages:
        return None
    if refused := report.messages[0]:
        return FailedTest(test, doubt=f"adlc stopped it from changing {refused[0]}")
    return FailedTest(test)
