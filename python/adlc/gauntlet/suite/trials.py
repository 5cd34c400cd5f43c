"""Run tests against defendants, and believe a failure only if the sabotage caused it.

Many defendants meet their likeliest tests in one fork, where a catch counts only if the test passes
without the sabotage just before and just after. The rest face every test that reaches them. If
those are slow, edits of different lines share a run, in which one can undo another.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pytest

from adlc.gauntlet.suite.clean import CleanSuite
from adlc.gauntlet.suite.defendant import Defendant, Tests
from adlc.gauntlet.suite.forks import TaskReport
from adlc.gauntlet.suite.isolation import Errand, Work
from adlc.gauntlet.suite.job import Job
from adlc.gauntlet.suite.tasks import Tasks, errand
from adlc.gauntlet.suite.witness import Witness


@dataclass(frozen=True, slots=True)
class FailedTest:
    """`at` is its place among the tests that ran. With a `doubt` it proves nothing."""

    name: str
    at: int
    how: str = "failed"
    doubt: str | None = None


Pasted = tuple[tuple[str, str], ...]
Caught = dict[Defendant, FailedTest]
_WORTH_SHARING = 0.02


class Trials:
    def __init__(self, job: Job, items: Sequence[pytest.Item], clean: CleanSuite) -> None:
        self._job, self._clean = job, clean
        # How often each test has caught a function's sabotage, or a line's.
        self._catches: Counter[tuple[str, int]] = Counter()
        # Those that must not share a fork, as when they have hung or killed one.
        self.unruly: set[Defendant] = set()
        self._names = [item.nodeid for item in items]
        self._paths = [str(item.path) for item in items]
        self._files = {item.path for item in items if isinstance(item, pytest.Function)}
        self._texts: dict[Path, str] = {}
        # The runs of tests that have passed, as a tree.
        self._passed: dict[int, Any] = {}
        self._passed_anew: dict[tuple[frozenset[str], bool], int] = {}
        self._need_restart: set[frozenset[str]] = set()

    def screened(self, defendants: Sequence[Defendant]) -> Work[Caught]:
        """Those that one of their likeliest tests plainly catches."""
        left = {it.number: it for it in defendants if it.tests and it not in self.unruly}
        caught: Caught = {}
        while left:
            report = yield errand(Tasks.screen, {n: self._likeliest(it) for n, it in left.items()})
            if report.changed_copy:
                break
            verdicts = dict(report.messages)
            caught |= self._caught(left, verdicts)
            if report.ending != "done" and report.step in left:
                self.unruly.add(left[report.step])
            done = {report.step, next(iter(left)), *verdicts}
            left = {number: it for number, it in left.items() if number not in done}
        return caught

    def batches(self, defendants: Sequence[Defendant]) -> list[list[Defendant]]:
        """Edits whose tests take long share a run, one to a line.

        A fault in a whole function that survives has a witness, as a rule, so it must run alone.
        """
        shared: dict[int, list[Defendant]] = {}
        alone, edits = [], Counter[str]()
        for it in sorted(defendants, key=lambda it: -len(it.tests)):
            if it.sabotage.remembers:
                self.unruly.add(it)
            seconds = sum(self._clean.times[test].net for test in it.tests)
            if seconds < _WORTH_SHARING or it.sabotage.arm or it in self.unruly:
                alone.append([it])
            else:
                edits[it.sabotage.trigger] += 1
                shared.setdefault(edits[it.sabotage.trigger], []).append(it)
        return [*alone, *shared.values()]

    def together(self, batch: Sequence[Defendant], tests: Tests = ()) -> Work[Caught]:
        """Those that do not survive their tests, or those of them that are among `tests`."""
        caught: Caught = {}
        left = {it.number: it for it in batch}
        # The tests that each must face in a run of its own, since another kept it from them.
        owed: dict[Defendant, Tests] = dict.fromkeys(batch, ())
        tests = every = tests or tuple(dict.fromkeys(chain(*map(self._likeliest, batch))))
        while tests := _among(tests, left.values()):
            if len(batch) == 1 and batch[0] in self.unruly:
                owed[batch[0]] = tests
                break
            report = yield errand(Tasks.together, list(left), tests)
            for number, test, is_caught in report.messages:
                owed[left[number]] += (test,) * (not is_caught)
            tests = tests[max(report.step, 0) :]
            plain = {n: test for n, test, is_caught in report.messages if is_caught}
            caught |= (found := self._caught(left, {} if report.changed_copy else plain))
            left = {number: it for number, it in left.items() if it not in found}
            if tests and not found:
                # It hung, or it took more than that test, or more than one of them.
                rest, again = [*left.values()], every if report.ending == "done" else tests
                self.unruly.update([] if rest[1:] else rest)
                halves = rest[::2], rest[1::2]
                for more in (yield [self.together(half, again) for half in halves]):
                    caught |= more
                break
        own = [it for it in batch if it not in caught]
        failures = yield [self.failure(it, owed[it]) for it in own]
        return caught | {it: failure for it, failure in zip(own, failures, strict=True) if failure}

    def _caught(self, left: Mapping[int, Defendant], tests: Mapping[int, int | None]) -> Caught:
        caught = {left[number]: test for number, test in tests.items() if test is not None}
        for it, test in caught.items():
            self._catches.update([(it.sabotage.trigger, test), (it.function.name, test)])
        return {it: FailedTest(self._names[test], 0) for it, test in caught.items()}

    def _likeliest(self, it: Defendant) -> Tests:
        if it.sabotage.remembers:
            # What it does to one test depends on those before.
            return tuple(sorted(it.tests))
        keys = it.sabotage.trigger, it.function.name
        return tuple(sorted(it.tests, key=lambda test: [-self._catches[k, test] for k in keys]))

    def failure(self, defendant: Defendant, tests: Tests) -> Work[FailedTest | None]:
        """How it failed, if it did not survive."""
        failure, is_sound = yield from self._controlled(defendant, tests)
        if not is_sound:
            # Such tests need others before them.
            failure, _ = yield from self._controlled(defendant, tuple(range(max(tests) + 1)))
        return failure

    def apart_from_import(self, defendant: Defendant) -> Tests:
        """Its tests, unless `failure_from_import` would run just those again."""
        files = self._files_for(defendant) if defendant.importers else ()
        return () if all(self._paths[it] in files for it in defendant.tests) else defendant.tests

    def failure_from_import(self, defendant: Defendant) -> Work[FailedTest | None]:
        """In a fork, unless the project cannot be imported twice in one process."""
        files = self._files_for(defendant)
        wanted = {"files": files, "only_files_change": bool(files)}
        for restarts in (False, True)[files in self._need_restart :]:
            failure = _fresh_failure((yield _anew(defendant.number, wanted, restarts)))
            count = failure.at + 1 if failure else sys.maxsize
            if failure and count > self._passed_anew.get((files, restarts), -1):
                control = _fresh_failure((yield _anew(None, wanted | {"count": count}, restarts)))
                if control:
                    self._need_restart.add(files)
                    continue
            self._passed_anew[files, restarts] = max(
                count, self._passed_anew.get((files, restarts), 0)
            )
            return failure
        doubt = "the suite fails when it is run again with no sabotage"
        return failure and replace(failure, doubt=doubt)

    def confirmed(self, witness: Witness, defendants: Sequence[Defendant]) -> Work[list[Defendant]]:
        """Those on which pytest sees its test fail. None, unless it passes on the original."""
        numbers, pasted = [it.number for it in defendants], (witness.test, witness.file)
        if not (sure := (yield errand(Tasks.confirm, numbers, *pasted)).messages):
            return []
        # A cache, or a call at import time, hides the sabotage from a second run.
        others = [it for it in defendants if it.number not in sure]
        verdicts = yield [self._fails_on(witness, defendant) for defendant in others]
        return [it for it in defendants if it not in others or verdicts[others.index(it)]]

    def bystanders(self, survivors: Sequence[Defendant]) -> Work[dict[Defendant, Tests]]:
        """A test can depend on a call that it never makes, through a cache that another filled.

        One run of the suite against all the survivors finds any such test. Run alone, it then shows
        what it depends on. Gives each survivor's tests again, if they are now more.
        """
        count = len(self._names)
        survivors = [it for it in survivors if 0 < len(it.tests) < count]
        suspects, start = [], 0 if survivors else count
        while start < count:
            report = yield errand(Tasks.sweep, [it.number for it in survivors], start)
            start = count if report.ending == "done" else max(report.step, start) + 1
            suspects += [*report.messages, *([] if report.ending == "done" else [start - 1])]
        reports = yield [_asking(errand(Tasks.reach, test)) for test in suspects]
        reached = {test: report.messages for test, report in zip(suspects, reports, strict=True)}
        more = {}
        for it in survivors:
            name, trigger = it.function.name, it.sabotage.trigger
            needing = {
                n for n, met in reached.items() if not met or trigger in met[0].get(name, ())
            }
            if needing - {*it.tests}:
                more[it] = tuple(sorted({*it.tests, *needing}))
        return more

    def misplaced(self, pasted: Pasted, usual: Set[object] | None = None) -> Work[set[str]]:
        """The tests that fail, or make another fail, when all are pasted in another folder.

        The `usual` failures there are not their fault.
        """
        failed = yield from self._elsewhere({"pasted": pasted}, 1)
        unfit = {pasted[at][0] for at in failed if isinstance(at, int)}
        if broken := {it for it in failed if isinstance(it, str)}:
            usual = (yield from self._elsewhere({"pasted": ()}, 1)) if usual is None else usual
            if broken - usual and not pasted[1:]:
                return {pasted[0][0]}
            halves = pasted[: len(pasted) // 2], pasted[len(pasted) // 2 :]
            unfit.update(*(yield [self.misplaced(it, usual) for it in halves if broken - usual]))
        return unfit

    def fragile(self, pasted: Pasted, seed: int) -> Work[set[str]]:
        """The tests that fail on the original under another hash seed."""
        wanted = {"pasted": pasted, "files": frozenset(file for _, file in pasted), "count": 0}
        failed = (yield from self._elsewhere(wanted, seed)) if pasted else set()
        return {pasted[at][0] for at in failed if isinstance(at, int)}

    def _elsewhere(self, wanted: Mapping[str, Any], seed: int) -> Work[set[object]]:
        report = yield errand(Tasks.restart, None, wanted, seed)
        stopped = [] if report.ending == "done" else [report.step if report.step >= 0 else ""]
        return {*report.messages, *stopped}

    def _fails_on(self, witness: Witness, defendant: Defendant) -> Work[bool]:
        report = yield errand(Tasks.paste, defendant.number, witness.test, witness.file)
        if (failure := _failure(report, ())) or not defendant.importers:
            return bool(failure and failure.how == "failed" and not failure.doubt)
        files = self._files_for(defendant)
        wanted = {
            "files": frozenset([witness.file]),
            "pasted": ((witness.test, witness.file),),
            "only_files_change": bool(files),
            "count": 0,
        }
        restarts = files in self._need_restart
        return bool((yield _anew(defendant.number, wanted, restarts)).messages)

    def _controlled(
        self, defendant: Defendant, tests: Tests
    ) -> Work[tuple[FailedTest | None, bool]]:
        """Its failure, and whether those tests pass with no sabotage."""
        if not tests:
            return None, True
        names = [self._names[test] for test in tests]
        failure = _failure((yield errand(Tasks.test, [defendant.number], tests, 1)), names)
        needed = tests[: max(failure.at, 0) + 1] if failure else tests
        # A test that needs most of its time anyway has not hung.
        patience = 0.5 if failure and failure.how == "timed out" else 1
        if failure and (patience < 1 or not self._have_passed(needed)):
            control = _failure((yield errand(Tasks.test, (), needed, patience)), names)
            if control:
                doubt = f"{control.name} fails when it is run again with no sabotage"
                return replace(failure, doubt=doubt), False
        # Unless another defendant may yet spoil a real path.
        if not self._job.writes_outside:
            branch = self._passed
            for test in needed:
                branch = branch.setdefault(test, {})
        return failure, True

    def _have_passed(self, tests: Tests) -> bool:
        branch: Any = self._passed
        return all((branch := branch.get(test)) is not None for test in tests)

    def _files_for(self, defendant: Defendant) -> frozenset[str]:
        """The test files whose own bodies make the calls, or none if others depend on them."""
        if not defendant.importers <= self._files:
            return frozenset()
        self._texts = self._texts or {it: it.read_text(errors="replace") for it in self._files}
        others = [text for path, text in self._texts.items() if path not in defendant.importers]
        stems = "|".join(re.escape(path.stem) for path in defendant.importers)
        if any(re.search(rf"(?m)^\s*(from|import) .*\b({stems})\b", text) for text in others):
            return frozenset()
        return frozenset(map(str, defendant.importers))


def _among(tests: Tests, defendants: Iterable[Defendant]) -> Tests:
    return tuple(filter({test for it in defendants for test in it.tests}.__contains__, tests))


def _asking(task: Errand) -> Work[TaskReport]:
    report: TaskReport = yield task
    return report


def _anew(number: int | None, wanted: Mapping[str, Any], restarts: bool) -> Errand:
    if restarts:
        return errand(Tasks.restart, number, wanted, None)
    return errand(Tasks.reimport, number, wanted)


def _fresh_failure(report: TaskReport) -> FailedTest | None:
    names, *rest = report.messages or [[]]
    return _failure(replace(report, messages=rest), names)


def _failure(report: TaskReport, names: Sequence[str]) -> FailedTest | None:
    at = report.step
    failure = FailedTest(names[at] if 0 <= at < len(names) else "(collection)", at)
    if report.ending != "done":
        how = "timed out" if report.ending == "timed out" else "killed its worker"
        return replace(failure, how=how)
    if report.messages and (refused := report.messages[0]):
        return replace(failure, doubt=f"adlc stopped it from changing {refused[0]}")
    return failure if report.messages else None
