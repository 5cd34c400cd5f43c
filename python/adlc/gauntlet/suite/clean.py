"""The clean run: the suite must be green, and what it does is the basis of every later run."""

import importlib
import inspect
import sys
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from adlc.gauntlet.suite.driver import PytestDriver
from adlc.gauntlet.suite.fence import audit, look_of, words_of
from adlc.gauntlet.suite.forks import Channel
from adlc.gauntlet.suite.isolation import Isolation
from adlc.gauntlet.suite.job import Job
from adlc.gauntlet.suite.usage import Caller, Usage, UsageRecorder
from adlc.model.errors import AdlcError
from adlc.model.text import counted, printable

_SECONDS = 600.0
_QUICK = 0.1
_FAILURES_SHOWN = 10
_ADVICE = (
    "The tests ran in a copy of the project, with a new HOME, and could write nowhere else. If "
    "they pass under pytest in this folder, try --keep-home or --allow-write PATH "
    "(multiprocessing may need --allow-write /dev/shm)."
)
_TEST_LIBRARIES = {"_pytest", "hypothesis"}


@dataclass(frozen=True, slots=True)
class TestTime:
    """On the clock and on the processor, with every call watched. `net` is without that."""

    clock: float
    processor: float
    net: float

    @property
    def is_slow(self) -> bool:
        return self.clock > _QUICK


@dataclass(frozen=True, slots=True)
class CleanSuite:
    """`warm_up` is what any test may have to spend, as the first to need a fixture or import."""

    usage: dict[str, Usage]
    binds_port: bool
    habits: list[set[str | tuple[str, ...]]]
    times: list[TestTime]
    warm_up: float
    fixture_users: dict[str, list[int]]
    failures: list[str]
    passed: int
    modules: list[str]
    refused: list[str]

    def tests_showing(self, function: str, trait: str) -> tuple[int, ...]:
        """Those that make such a call, or share a fixture that did. The slow ones come last."""
        return self._tests_of(self.usage[function].callers.get(trait, ()))

    def tests_reaching(self, function: str) -> tuple[int, ...]:
        return self._tests_of(set().union(*self.usage[function].callers.values()))

    def _tests_of(self, callers: Collection[Caller]) -> tuple[int, ...]:
        tests = {caller for caller in callers if isinstance(caller, int)}
        tests.update(*(self.fixture_users.get(it, ()) for it in callers if isinstance(it, str)))
        return tuple(sorted(tests, key=lambda at: (self.times[at].is_slow, at)))


def refuse_unfit(driver: PytestDriver) -> None:
    if driver.failures:
        raise _refusal("pytest cannot collect the suite", driver.failures)
    if not driver.items:
        raise AdlcError("the suite is empty: pytest collected no test")


def run_clean(
    job: Job, driver: PytestDriver, recorder: UsageRecorder, isolation: Isolation
) -> CleanSuite:
    report = isolation.run_alone(partial(_run, job, driver, recorder))
    if report.ending != "done":
        culprit = f"{driver.items[report.step].nodeid}: {report.ending}"
        raise _refusal("the suite fails with no sabotage", [culprit])
    clean: CleanSuite = report.messages[0]
    if clean.failures:
        raise _refusal("the suite fails with no sabotage", clean.failures)
    if not clean.passed:
        raise AdlcError("the suite is empty: every test was skipped or is expected to fail")
    # Tests that share a file or a port would fail each other.
    isolation.tests_clash |= report.changed_copy or clean.binds_port
    driver.refused.usual = clean.refused
    _warm_up(driver, clean.modules)
    return clean


def _warm_up(driver: PytestDriver, modules: list[str]) -> None:
    """Do once what every fork would otherwise do for itself. None of it is the user's code."""
    libraries = sys.stdlib_module_names | _TEST_LIBRARIES
    for name in modules:
        if name not in sys.modules and name.partition(".")[0] in libraries:
            with suppress(Exception):
                importlib.import_module(name)
    for item in driver.items:
        _ = item.location
    # The first signature of a built-in compiles the tokenizer's patterns.
    inspect.signature(dict.get)


def _run(job: Job, driver: PytestDriver, recorder: UsageRecorder, channel: Channel) -> None:
    ports, habits = set(), list[set[Any]]([set()])

    def note(event: str, args: tuple[Any, ...]) -> None:
        if event == "socket.bind" and isinstance(args[1], tuple):
            ports.add(args[1][1])
        elif event == "subprocess.Popen":
            habits[-1].update([words := words_of(args[1]), words[:1]])
        elif (path := look_of(event, args)) and not path.startswith(job.folders.tmp):
            habits[-1].add(path)

    audit(note)
    driver.refused.listen()
    times: list[TestTime] = []

    def note_time() -> None:
        net = max(driver.processor_seconds - recorder.overhead, 0)
        times.append(TestTime(driver.seconds, driver.processor_seconds, net))
        recorder.overhead = 0
        habits.append(set())

    for at in driver.run(driver.items, hasty=False):
        note_time()
        channel.limit(job.timeout or _SECONDS, step=at)
        recorder.now_called_by(at)
    recorder.now_called_by(len(driver.items) - 1)
    note_time()
    users = defaultdict(list)
    for at, item in enumerate(driver.items):
        for name in getattr(item, "fixturenames", ()):
            users[name].append(at)
    channel.send(
        CleanSuite(
            recorder.usage,
            any(ports),
            habits[1:],
            times[1:],
            driver.slowest_fixtures + recorder.slowest_import,
            users,
            driver.failures,
            driver.passed,
            [*sys.modules],
            driver.refused.paths(),
        )
    )


def _refusal(reason: str, failures: list[str]) -> AdlcError:
    lines = [f"  {printable(failure, 300)}" for failure in failures[:_FAILURES_SHOWN]]
    if len(failures) > _FAILURES_SHOWN:
        lines.append(f"  and {counted(len(failures) - _FAILURES_SHOWN, 'other failure')}")
    return AdlcError("\n".join([f"{reason}; the gauntlet needs a green suite", *lines, _ADVICE]))
