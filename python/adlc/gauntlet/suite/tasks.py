"""What a fork of the collected suite can be asked to do."""

import gc
import os
import re
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from adlc.gauntlet.suite import switches
from adlc.gauntlet.suite.candidates import Candidates
from adlc.gauntlet.suite.clean import CleanSuite
from adlc.gauntlet.suite.defendant import Defendant, Tests, arm
from adlc.gauntlet.suite.driver import PytestDriver
from adlc.gauntlet.suite.forks import Channel, Task
from adlc.gauntlet.suite.fresh import run_fresh, run_tests
from adlc.gauntlet.suite.imports import Importer
from adlc.gauntlet.suite.isolation import Errand
from adlc.gauntlet.suite.job import FreshRun, Job
from adlc.gauntlet.suite.module_state import ModuleState
from adlc.gauntlet.suite.player import Player
from adlc.gauntlet.suite.usage import UsageRecorder
from adlc.gauntlet.suite.witness import Search

Numbers = Sequence[int]
# About what two forks cost.
_SCREENING = 0.03
_processor = time.process_time


def errand(method: Callable[..., Any], *arguments: Any) -> Errand:
    """A method of `Tasks`, to be called in a fork with these arguments and then a channel."""
    return partial(_bound, method, arguments)


def _bound(method: Callable[..., Any], arguments: tuple[Any, ...], tasks: "Tasks") -> Task:
    return partial(method, tasks, *arguments)


class Tasks:
    """Every worker has this. Defendants are given by their numbers."""

    def __init__(
        self,
        job: Job,
        driver: PytestDriver,
        importer: Importer,
        clean: CleanSuite,
        defendants: Sequence[Defendant],
    ) -> None:
        self._job, self._driver, self._importer, self._clean = job, driver, importer, clean
        self._defendants = defendants
        self._armed: list[Defendant] = []
        self._environment = dict(os.environ)
        self._slowest = max(it.clock for it in clean.times), max(it.net for it in clean.times)

    def test(self, numbers: Numbers, tests: Tests, patience: float, channel: Channel) -> None:
        """`patience` is the share of their time limits that they get."""
        self._arm(numbers)
        items = [self._driver.items[test] for test in tests]
        run_tests(self._driver, items, lambda at: self._limit(tests[at], patience), channel)

    def screen(self, numbers: Numbers, channel: Channel) -> None:
        """Try many in one fork, and send each with the test that catches it, or with None.

        An earlier one may have left anything behind. So a test has caught a defendant only if it
        then passes without the sabotage, twice the first time, and fails with it again.
        """
        driver = self._driver

        def fails(armed: Numbers, test: int) -> bool:
            self._arm(armed)
            allowed = 0.02 + self._clean.warm_up + 3 * self._clean.times[test].processor
            signal.setitimer(signal.ITIMER_PROF, allowed)
            return driver.fails(driver.items[test])

        driver.refused.listen()
        steady: set[int] = set()
        for number in numbers:
            began, catcher = _processor(), None
            channel.limit(0.5 + 10 * self._clean.warm_up, step=number)
            # What caught one is likely to catch its neighbour.
            for test in sorted(self._defendants[number].tests, key=lambda it: it not in steady):
                if self._clean.times[test].is_slow or _processor() > began + _SCREENING:
                    break
                if fails([number], test):
                    passes = 1 if test in steady else 2
                    if any(fails([], test) for _ in range(passes)) or driver.refused.paths():
                        return
                    steady.add(test)
                    catcher = test if fails([number], test) else None
                    break
            channel.send((number, catcher))
            if driver.processor_seconds > 3 * _SCREENING:
                # A fixture that the tests share is being made again and again.
                channel.send((numbers[-1], None))
                return

    def paste(
        self, numbers: Numbers, source: str, file: str, then: Tests, channel: Channel
    ) -> None:
        """Run a suggested test, and `then` others. To be skipped is to fail, with a doubt."""
        self._arm(numbers)
        items = [self._driver.paste(source, file), *(self._driver.items[test] for test in then)]
        run_tests(self._driver, items, lambda _: (self._patience(), 0), channel)
        if not self._driver.passed and not self._driver.failures:
            channel.send(["skipped"])

    def confirm(self, numbers: Numbers, source: str, file: str, channel: Channel) -> None:
        """Send None if a suggested test passes, then each that fails it between two passes."""
        driver = self._driver
        item = driver.paste(source, file)

        def fails(armed: Numbers) -> bool:
            self._arm(armed)
            channel.limit(self._patience())
            return driver.fails(item)

        if fails([]) or not driver.passed:
            return
        channel.send(None)
        for number in numbers:
            failed = fails([number])
            if fails([]) or driver.refused.paths():
                return
            if failed:
                channel.send(number)

    def paste_all(self, pasted: Sequence[tuple[str, str]], channel: Channel) -> None:
        """Run the suite with each source at the end of its file, and send those that fail."""
        driver = self._driver
        ends = {str(item.path): at for at, item in enumerate(driver.items)}
        places = [(ends.get(file, len(driver.items)), n) for n, (_, file) in enumerate(pasted)]
        for at, number in sorted([*places, *((at, -1) for at in range(len(driver.items)))]):
            channel.limit(self._patience())
            if number < 0:
                driver.fails(driver.items[at])
            elif driver.fails(driver.paste(*pasted[number])):
                channel.send(number)

    def sweep(self, numbers: Numbers, start: int, channel: Channel) -> None:
        """Run the suite from `start` against all at once, and send each test that fails."""
        self._arm(numbers)
        driver = self._driver
        for at in driver.run(driver.items[start:], hasty=True, goes_on=True):
            if driver.failures:
                channel.send(start + at - 1)
                driver.failures.clear()
            seconds, processor = self._limit(start + at)
            channel.limit(seconds, processor=processor, step=start + at)
        if driver.failures:
            channel.send(start + at)

    def reach(self, test: int, channel: Channel) -> None:
        """Run one test with no cache filled, and send the traits and sites of each function."""
        recorder = UsageRecorder(self._job.folders.tmp)
        switches.use(recorder.reached)
        for interceptor in self._importer.interceptors.values():
            interceptor.handler = recorder.watch
        for _ in self._driver.run([self._driver.items[test]], hasty=True):
            channel.limit(self._patience())
        recorder.now_called_by(test)
        if not self._driver.failures:
            channel.send({name: set(usage.callers) for name, usage in recorder.usage.items()})

    def searching(self, numbers: Numbers, rejected: frozenset[str], is_wary: bool) -> Task:
        """The tests are parsed before the fork, so that a worker does that once."""
        survivors = [self._defendants[number] for number in numbers]
        functions = {name: it.function for name, it in self._importer.interceptors.items()}
        named = frozenset(re.findall(r"\w+", " ".join(map(str, self._job.targets))))
        candidates = Candidates(survivors, functions, self._clean, self._driver.items, named)
        candidates.read_tests()
        return partial(self._search, survivors, candidates, rejected, is_wary)

    def _search(
        self,
        survivors: Sequence[Defendant],
        candidates: Candidates,
        rejected: frozenset[str],
        is_wary: bool,
        channel: Channel,
    ) -> None:
        """If it `is_wary`, a witness must also hold in the state that the suite leaves behind."""
        gc.freeze()
        first, later = ModuleState(self._importer.loaded()), None
        if is_wary:
            for _ in self._driver.run(self._driver.items, hasty=True, goes_on=True):
                channel.limit(self._patience())
            later = ModuleState(self._importer.loaded())
            first.restore()
        player = Player(survivors[0].interceptor, self._importer, self._driver, first, later)
        try:
            Search(survivors, player, rejected, channel).run(candidates, self._job.folders.tmp)
        except Exception as error:
            # One odd function must not cost the rulings on all the others.
            channel.send(f"{type(error).__name__}: {error}")

    def reimport(self, number: int | None, wanted: Mapping[str, Any], channel: Channel) -> None:
        """`wanted` are fields of a `FreshRun`."""
        run_fresh(
            self._job, self._fresh_run(number, wanted), channel, (self._importer, self._driver)
        )

    def restart(
        self, number: int | None, wanted: Mapping[str, Any], seed: int | None, channel: Channel
    ) -> None:
        """As `reimport`, in a new interpreter, which may have another hash seed."""
        fresh = replace(self._fresh_run(number, wanted), descriptor=channel.descriptor, processor=0)
        job = replace(self._job, fresh_run=fresh)
        os.set_inheritable(channel.descriptor, True)
        os.chdir(job.folder)
        signal.setitimer(signal.ITIMER_PROF, 0)
        variables = {"TMPDIR": os.environ["TMPDIR"]} | (
            {"PYTHONHASHSEED": str(seed)} if seed else {}
        )
        command = job.command(variables["TMPDIR"])
        os.execve(command[0], command, self._environment | variables)

    def _fresh_run(self, number: int | None, wanted: Mapping[str, Any]) -> FreshRun:
        processor = 0 if self._job.timeout else 1 + 12 * self._slowest[1]
        fresh = FreshRun(
            seconds=self._patience(),
            processor=processor,
            startup=5 * self._driver.startup,
            **wanted,
        )
        if number is None:
            return fresh
        function, sabotage = self._defendants[number].function, self._defendants[number].sabotage
        traits = frozenset(self._clean.usage[function.name].traits)
        return replace(fresh, sabotage=(function, traits, sabotage.edit or sabotage.slug))

    def _arm(self, numbers: Numbers) -> None:
        for defendant in self._armed:
            defendant.interceptor.handler = None
        self._armed = [self._defendants[number] for number in numbers]
        arm((it.interceptor, it.sabotage) for it in self._armed)

    def _limit(self, test: int, patience: float = 1) -> tuple[float, float]:
        """Processor time ends a busy loop, however loaded the machine. The clock ends a wait."""
        if self._job.timeout:
            return self._job.timeout, 0
        taken, warm_up = self._clean.times[test], self._clean.warm_up
        has_handler = any(it.sabotage.arm for it in self._armed)
        seconds = 4 + 10 * taken.clock + 3 * warm_up
        processor = 0.1 + 10 * (taken.processor if has_handler else taken.net) + 3 * warm_up
        return patience * seconds, patience * processor

    def _patience(self) -> float:
        return self._job.timeout or 10 + 10 * self._slowest[0]
