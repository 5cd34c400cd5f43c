"""What a fork of the collected suite can be asked to do."""

import atexit
import gc
import os
import re
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from adlc.gauntlet.credentials import credentials_around
from adlc.gauntlet.suite import listings, switches
from adlc.gauntlet.suite.candidates import Candidates
from adlc.gauntlet.suite.clean import CleanSuite
from adlc.gauntlet.suite.defendant import Defendant, Tests, arm
from adlc.gauntlet.suite.driver import PytestDriver
from adlc.gauntlet.suite.fence import Fence, audit, look_of
from adlc.gauntlet.suite.forks import Channel, Task
from adlc.gauntlet.suite.fresh import run_fresh, run_tests
from adlc.gauntlet.suite.imports import Importer
from adlc.gauntlet.suite.isolation import Errand
from adlc.gauntlet.suite.job import FreshRun, Job
from adlc.gauntlet.suite.player import Player
from adlc.gauntlet.suite.usage import UsageRecorder
from adlc.gauntlet.suite.witness import Search

Numbers = Sequence[int]
# About what a fork costs.
_SCREENING = 0.015
_FEWEST_SCREENED = 3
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
        # The tests that pass again and again here, the latest highest, and one that just has.
        self._steady: dict[int, int] = {}
        self._passed: int | None = None
        self._environment = dict(os.environ)
        code = " ".join(map(" ".join, [*importer.lines.values(), ["__new__", "__dict__"]]))
        self._private = frozenset(re.findall(r"\b_\w*", code))
        self._credentials = credentials_around(Path(job.folders.root))
        self._slowest = max(it.clock for it in clean.times), max(it.net for it in clean.times)

    def test(self, numbers: Numbers, tests: Tests, patience: float, channel: Channel) -> None:
        """`patience` is the share of their time limits that they get."""
        self._arm(numbers)
        items = [self._driver.items[test] for test in tests]
        run_tests(self._driver, items, lambda at: self._limit(tests[at], patience), channel)

    def screen(self, orders: Mapping[int, Tests], channel: Channel) -> None:
        """Try many in one fork, each on its first few tests. Send it with its catcher, or None."""
        self._driver.refused.listen()
        for number, tests in orders.items():
            began, catcher = _processor(), None
            # What caught one is likely to catch its neighbour.
            for at, test in enumerate(sorted(tests, key=lambda it: -self._steady.get(it, 0))):
                if at >= _FEWEST_SCREENED and _processor() > began + _SCREENING:
                    break
                follows_a_pass = self._passed == test
                if self._fails([number], test, channel, number):
                    if follows_a_pass or self._catches(number, test, channel, number):
                        catcher = test
                    break
            if self._driver.refused.paths():
                return
            channel.send((number, catcher))
            if catcher is not None and self._fails([], catcher, channel, number):
                # It has left something behind, or the test fails every second time.
                channel.send((number, None))
                return

    def together(self, numbers: Numbers, tests: Tests, channel: Channel) -> None:
        """Run tests against several at once, up to a failure.

        It sends each with a test that catches it, and each that another has kept from a test.
        """
        self._driver.refused.listen()
        self._arm(numbers, on := switches.Met())
        for at, test in enumerate(tests):
            on.sites = set()
            expected = [it for it in self._armed if test in it.tests]
            seconds, processor = self._limit(test)
            channel.limit(seconds, processor=processor, step=at)
            if self._driver.fails(self._driver.items[test]):
                for it in expected:
                    if (
                        self._catches(it.number, test, channel, at)
                        and not self._driver.refused.paths()
                    ):
                        channel.send((it.number, test, True))
                return
            for it in expected if numbers[1:] else ():
                if it.sabotage.trigger not in on.sites:
                    channel.send((it.number, test, False))
        channel.limit(self._patience(), step=len(tests))

    def _catches(self, number: int, test: int, channel: Channel, step: int) -> bool:
        """An earlier run may have left anything behind, so the failure must follow a pass."""
        passes = (self._passed != test) + (test not in self._steady)
        if any(self._fails([], test, channel, step) for _ in range(passes)):
            return False
        self._steady[test] = len(self._steady) + max(self._steady.values(), default=1)
        return self._fails([number], test, channel, step)

    def _fails(self, armed: Numbers, test: int, channel: Channel, step: int) -> bool:
        self._arm(armed)
        seconds, processor = self._limit(test, 0.2)
        channel.limit(seconds, processor=processor and processor + self._clean.warm_up, step=step)
        failed = self._driver.fails(self._driver.items[test])
        self._passed = None if armed or failed else test
        return failed

    def paste(self, number: int, source: str, file: str, channel: Channel) -> None:
        """Run a suggested test. To be skipped is to fail, with a doubt."""
        self._arm([number])
        items = [self._driver.paste(source, file)]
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

    def opened_at_import(self, channel: Channel) -> None:
        """Import the targets anew, and send each path that they look at or may save to."""
        names = [it.__name__ for it in self._importer.loaded()]
        self._importer.forget()
        audit(lambda event, args: channel.send(path) if (path := look_of(event, args)) else None)
        vars(atexit)["register"] = lambda *_, **__: channel.send("at exit")
        for name in names:
            with suppress(Exception):
                __import__(name)

    def searching(self, numbers: Numbers, rejected: frozenset[str], holds_data: bool) -> Task:
        """The tests are parsed before the fork, so that a worker does that once."""
        survivors = [self._defendants[number] for number in numbers]
        functions = {name: it.function for name, it in self._importer.interceptors.items()}
        private = self._private - {*re.findall(r"\w+", " ".join(map(str, self._job.targets)))}
        candidates = Candidates(survivors, functions, self._clean, self._driver.items, private)
        candidates.read_tests()

        def search(channel: Channel) -> None:
            gc.freeze()
            fence = Fence(os.environ["TMPDIR"], holds_data)
            listings.shuffle_for_good()
            player = Player(survivors[0].interceptor, self._importer, self._driver, fence)
            seeker = Search(survivors, player, rejected, channel)
            try:
                seeker.run(candidates, self._job.folders.tmp, self._credentials)
            except Exception as error:
                # One odd function must not cost the rulings on all the others.
                channel.send(f"{type(error).__name__}: {error}")

        return search

    def reimport(self, number: int | None, wanted: Mapping[str, Any], channel: Channel) -> None:
        """`wanted` are fields of a `FreshRun`."""
        run_fresh(
            self._job, self._fresh_run(number, wanted), channel, (self._importer, self._driver)
        )

    def restart(
        self, number: int | None, wanted: Mapping[str, Any], seed: int | None, channel: Channel
    ) -> None:
        """As `reimport`, in a new interpreter. With a hash `seed`, it is in another folder too."""
        fresh = replace(self._fresh_run(number, wanted), descriptor=channel.descriptor, processor=0)
        job = replace(self._job, fresh_run=fresh)
        variables = self._environment | {"TMPDIR": (folder := os.environ["TMPDIR"])}
        if seed:
            job, variables = job.moved(folder, variables | {"PYTHONHASHSEED": str(seed)})
        os.set_inheritable(channel.descriptor, True)
        os.chdir(job.folder)
        signal.setitimer(signal.ITIMER_PROF, 0)
        command = job.command(folder)
        os.execve(command[0], command, variables)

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

    def _arm(self, numbers: Numbers, on: switches.Met | None = None) -> None:
        for defendant in self._armed:
            defendant.interceptor.handler = None
        self._armed = [self._defendants[number] for number in numbers]
        arm(((it.interceptor, it.sabotage) for it in self._armed), on)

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
