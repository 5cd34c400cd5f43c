"""The clean run: the suite must be green, and what it does is the basis of every trial."""

import importlib
import os
import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from adlc.gauntlet.suite.forks import Channel, run_all
from adlc.gauntlet.suite.guard import Footprint
from adlc.gauntlet.suite.job import Job
from adlc.gauntlet.suite.session import Session
from adlc.gauntlet.suite.survey import Survey, Usage
from adlc.model.errors import AdlcError
from adlc.model.text import counted, printable

_SECONDS = 600.0
_FAILURES_SHOWN = 10
_TEST_LIBRARIES = {"_pytest", "hypothesis"}


@dataclass(frozen=True, slots=True)
class CleanRun:
    """`seconds` has each test's time on the clock and on the processor."""

    usage: dict[str, Usage]
    footprint: Footprint
    seconds: list[tuple[float, float]]
    fixture_users: dict[str, list[int]]
    failures: list[str]
    passed: int
    modules: list[str]

    def tests_showing(self, function: str, trait: str) -> tuple[int, ...]:
        """Those that make such a call, or share a fixture that did."""
        tests: set[int] = set()
        for caller in self.usage[function].callers.get(trait, ()):
            tests.update(
                self.fixture_users.get(caller, ()) if isinstance(caller, str) else [caller]
            )
        return tuple(sorted(test for test in tests if test >= 0))


def run_clean(job: Job, session: Session, survey: Survey) -> CleanRun:
    if session.failures:
        raise _refusal("pytest cannot collect the suite", session.failures)
    if not session.items:
        raise AdlcError("the suite is empty: pytest collected no test")
    (report,) = run_all([partial(_run, job, session, survey)], 1, job.scratch)
    if report.ending != "done":
        culprit = f"{session.items[report.step].nodeid}: {report.ending}"
        raise _refusal("the suite fails with no sabotage", [culprit])
    clean: CleanRun = report.messages[0]
    if clean.failures:
        raise _refusal("the suite fails with no sabotage", clean.failures)
    if not clean.passed:
        raise AdlcError("the suite is empty: every test was skipped or is expected to fail")
    _warm_up(session, clean.modules)
    return clean


def _warm_up(session: Session, modules: list[str]) -> None:
    """Do once what every fork would otherwise do for itself. None of it is the user's code."""
    libraries = sys.stdlib_module_names | _TEST_LIBRARIES
    for name in modules:
        if name not in sys.modules and name.partition(".")[0] in libraries:
            with suppress(Exception):
                importlib.import_module(name)
    for item in session.items:
        _ = item.location


def _run(job: Job, session: Session, survey: Survey, channel: Channel) -> None:
    footprint = Footprint()
    footprint.learn(job.scratch)
    seconds = []
    for at in session.run(session.items, hasty=False):
        seconds.append((session.seconds, session.processor_seconds))
        channel.limit(job.timeout or _SECONDS, step=at)
        survey.callers = (at,)
    seconds = [*seconds[1:], (session.seconds, session.processor_seconds)]
    footprint.kept = set(filter(os.path.lexists, footprint.paths))
    users = defaultdict(list)
    for at, item in enumerate(session.items):
        for name in getattr(item, "fixturenames", ()):
            users[name].append(at)
    channel.send(
        CleanRun(
            survey.usage,
            footprint,
            seconds,
            users,
            session.failures,
            session.passed,
            [*sys.modules],
        )
    )


def _refusal(reason: str, failures: list[str]) -> AdlcError:
    lines = [f"  {printable(failure, 300)}" for failure in failures[:_FAILURES_SHOWN]]
    if len(failures) > _FAILURES_SHOWN:
        lines.append(f"  and {counted(len(failures) - _FAILURES_SHOWN, 'other failure')}")
    return AdlcError("\n".join([f"{reason}; the gauntlet needs a green suite", *lines]))
