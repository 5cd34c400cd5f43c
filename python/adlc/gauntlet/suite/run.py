"""One run from the clean suite to the rulings, which are told as soon as they are known.

Last checks may withdraw an escape. The suite meets all survivors together, to find a test that
depends on one through a cache. It also runs in a second copy with every suggested test pasted in,
and those run under other hash seeds. A run that is cut short has not had these checks.
"""

import itertools
from collections.abc import Iterable, Sequence, Set
from operator import methodcaller

from adlc.gauntlet.suite import switches
from adlc.gauntlet.suite.clean import refuse_unfit, run_clean
from adlc.gauntlet.suite.defendant import Defendant, Tests
from adlc.gauntlet.suite.driver import PytestDriver
from adlc.gauntlet.suite.events import Events
from adlc.gauntlet.suite.imports import Importer
from adlc.gauntlet.suite.isolation import Isolation, Work
from adlc.gauntlet.suite.job import Job
from adlc.gauntlet.suite.plan import Plan
from adlc.gauntlet.suite.rulings import Rulings
from adlc.gauntlet.suite.tasks import Tasks, errand
from adlc.gauntlet.suite.trials import Caught, Pasted, Trials
from adlc.gauntlet.suite.usage import UsageRecorder
from adlc.gauntlet.suite.witness import Witness
from adlc.model.text import counted

_SEARCHES = 3
_SCREENED_TOGETHER, _FEW = 100, 25
_UNFIT = "a test that showed it did not hold when it was pasted, or in another folder"


class SuiteRun:
    def __init__(
        self, job: Job, driver: PytestDriver, recorder: UsageRecorder, importer: Importer
    ) -> None:
        self._events = Events(job.events)
        refuse_unfit(driver)
        self._plan = plan = Plan(job, driver.items, importer)
        self._job, self._driver, self._recorder, self._importer = job, driver, recorder, importer
        self._rulings = Rulings(job, plan.functions, importer.lines)
        self._survivors: dict[Defendant, Witness | None] = {}
        self._caught: set[Defendant] = set()
        self._reasons: dict[int, str] = {}

    def judge(self) -> None:
        job, driver, plan, importer = self._job, self._driver, self._plan, self._importer
        if not plan.chosen:
            why = "this shard has no function" if plan.changed else "no function has changed"
            self._events.planned(plan.digest, [], [why], [])
            return
        self._events.doing(f"Running the clean suite: {counted(len(driver.items), 'test')}")
        isolation = Isolation(job)
        clean = run_clean(job, driver, self._recorder, isolation)
        switches.use({})
        for interceptor in importer.interceptors.values():
            interceptor.handler = None
        self._defendants = plan.defendants(clean)
        self._trials = Trials(job, driver.items, clean)

        self._tests_clash = isolation.tests_clash
        self._trials.unruly.update(self._defendants if self._tests_clash else ())
        unreached = [it for it in plan.chosen if it.name not in clean.usage]
        reached = (it for it in plan.chosen if it not in unreached)
        awaited = (it for it in reached if "awaitable" in clean.usage[it.name].traits)
        untried = [self._rulings.of_untried(it, "awaitable") for it in awaited]
        untried += [self._rulings.of_untried(it, "unreached") for it in unreached]
        # What was asked for by name and never tried must not pass on the strength of the rest.
        idle = [
            str(target)
            for target, functions in plan.named.items()
            if not any(function.name in clean.usage for function in functions)
        ]
        self._events.planned(
            plan.digest,
            [it.id for it in self._defendants] + [it.id for it in untried],
            [f"no test reaches {it.name}" for it in unreached if it.name not in idle],
            [f"no test reaches {name}, which you named" for name in idle],
        )
        for ruling in untried:
            self._events.ruled(ruling)
        isolation.run(self._all(), Tasks(job, driver, importer, clean, self._defendants))

    def _all(self) -> Work[None]:
        self._events.doing("Trying sabotage")
        self._holds_data = any((yield errand(Tasks.opened_at_import)).messages)
        functions = [_spread(some) for some in _by_function(self._defendants)]
        # Every function is reached before any is finished, in case the run is cut short.
        yield [self._screen(first) for first, _ in functions]
        yield [self._screen(rest) for _, rest in functions]
        left = [it for it in self._defendants if it not in self._caught]
        batches = self._trials.batches(left)
        shared = [batch for batch in batches if batch[1:]]
        waiting = {it.function.name for batch in shared for it in batch}
        alone = {batch[0] for batch in batches if not batch[1:]}

        def finish(is_waiting: bool) -> Work[None]:
            yield [self._together(batch) for batch in shared if is_waiting]
            chosen = (it for it in left if (it.function.name in waiting) == is_waiting)
            yield [self._function(some, alone) for some in _by_function(chosen)]

        yield [finish(False), finish(True)]
        self._events.doing("Checking the escapes once more")
        self._survivors = {
            it: self._survivors[it] for it in self._defendants if it in self._survivors
        }
        _, unfit = yield [self._with_bystanders(), self._unfit()]
        for it, found in self._survivors.items():
            if found and found.test in unfit:
                self._survivors[it], self._reasons[it.number] = None, _UNFIT
        self._rulings.forget_names()
        self._rule(self._survivors)

    def _screen(self, defendants: Sequence[Defendant]) -> Work[None]:
        for at in range(0, len(defendants), _SCREENED_TOGETHER):
            self._convict((yield from self._trials.screened(defendants[at:][:_SCREENED_TOGETHER])))

    def _together(self, batch: Sequence[Defendant]) -> Work[None]:
        tried = [it for it in batch if self._trials.apart_from_import(it)]
        self._convict((yield from self._trials.together(tried)))

    def _function(self, defendants: Sequence[Defendant], alone: Set[Defendant]) -> Work[None]:
        yield [self._together([it]) for it in defendants if it in alone]
        yield [
            self._survives(it, None) for it in defendants if it.importers and it not in self._caught
        ]
        found = yield from self._witnesses([it for it in defendants if it not in self._caught])
        # In a run that they shared, another's sabotage may have hidden one's own.
        shared = (it for it, witness in found.items() if witness and it not in alone)
        yield [self._survives(it, self._trials.apart_from_import(it)) for it in shared]
        found = {it: witness for it, witness in found.items() if it not in self._caught}
        self._survivors |= found
        self._rule(found)

    def _convict(self, caught: Caught) -> None:
        self._caught.update(caught)
        for defendant, failure in caught.items():
            self._events.ruled(self._rulings.of_failure(defendant, failure))

    def _survives(self, defendant: Defendant, tests: Tests | None) -> Work[None]:
        """Against `tests`, or else with the sabotage there from the first import."""
        if tests is None:
            failure = yield from self._trials.failure_from_import(defendant)
        else:
            failure = yield from self._trials.failure(defendant, tests)
        self._convict({defendant: failure} if failure else {})

    def _witnesses(self, survivors: Sequence[Defendant]) -> Work[dict[Defendant, Witness | None]]:
        """Each test has been run by pytest both ways."""
        found: dict[Defendant, Witness | None] = dict.fromkeys(survivors)
        left, rejected, refuted = [it.number for it in survivors], frozenset[str](), set[int]()
        for _ in range(_SEARCHES):
            search = methodcaller("searching", left, rejected, self._holds_data)
            sent = (yield search).messages if left else []
            offers = [it for it in sent if isinstance(it, Witness)]
            if sent and isinstance(sent[-1], dict):
                self._reasons |= sent[-1]
            elif len(offers) < len(sent):
                name = survivors[0].function.name
                self._events.doubted(f"adlc failed to look for witnesses in {name}: {sent[-1]}")
            accused = [[self._defendants[number] for number in it.sentences] for it in offers]
            proven = yield [*map(self._trials.confirmed, offers, accused)]
            found |= {it: offer for offer, some in zip(offers, proven, strict=True) for it in some}
            left = [it.number for some in accused for it in some if not found[it]]
            rejected |= {offer.test for offer in offers}
            refuted.update(left)
        self._reasons |= dict.fromkeys(refuted, _UNFIT)
        return found

    def _with_bystanders(self) -> Work[None]:
        more = yield from self._trials.bystanders(list(self._survivors))
        # A test may reach a line only with the files that an earlier one has left.
        escapes = (it for it, found in self._survivors.items() if found and self._tests_clash)
        more |= dict.fromkeys(escapes, tuple(range(len(self._driver.items))))
        yield [self._survives(defendant, tests) for defendant, tests in more.items()]
        self._survivors = {
            d: found for d, found in self._survivors.items() if d not in self._caught
        }

    def _unfit(self) -> Work[set[str]]:
        """The suggested tests that depend on other tests, on a folder or on the order of a set."""
        escapes = {it: witness for it, witness in self._survivors.items() if witness}
        pasted = _pasted(escapes.values())
        ordered = _pasted(w for it, w in escapes.items() if it.sabotage.trigger == "ordered")
        # Two texts in a set come in the same order under every other seed.
        texts = tuple(it for it in ordered if '"' in it[0])
        seeds = [self._trials.fragile(texts if seed > 2 else pasted, seed) for seed in range(2, 7)]
        return set().union(*(yield [self._trials.misplaced(pasted), *seeds] if pasted else []))

    def _rule(self, survivors: dict[Defendant, Witness | None]) -> None:
        """Escapes that have the same test are folded into the first."""
        firsts: dict[tuple[str, str], Defendant] = {}
        for defendant, witness in sorted(survivors.items(), key=lambda pair: not pair[0].tests):
            first = (
                firsts.setdefault((witness.test, witness.file), defendant) if witness else defendant
            )
            found = witness or self._reasons.get(defendant.number, "the search for one broke off")
            self._events.ruled(self._rulings.of_survivor(defendant, found, first))


def _by_function(defendants: Iterable[Defendant]) -> list[list[Defendant]]:
    return [list(some) for _, some in itertools.groupby(defendants, lambda it: it.interceptor)]


def _spread(defendants: list[Defendant]) -> tuple[list[Defendant], list[Defendant]]:
    """One from each function that is nested in theirs, or all if they are few. Then the rest."""
    scopes = {
        it.sabotage.edit and it.sabotage.edit.scope: it for it in defendants[::-1] if it.tests
    }
    first = defendants if len(defendants) <= _FEW else [*scopes.values()][::-1]
    return first, [it for it in defendants if it not in first]


def _pasted(witnesses: Iterable[Witness]) -> Pasted:
    return tuple(dict.fromkeys((it.test, it.file) for it in witnesses))
