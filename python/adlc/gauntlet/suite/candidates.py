"""The programs that the tests themselves offer as witnesses against one function."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import pytest

from adlc.gauntlet.suite.borrowed import bodies_of, borrowed, is_bare, setting_of
from adlc.gauntlet.suite.clean import CleanSuite
from adlc.gauntlet.suite.defendant import Defendant
from adlc.gauntlet.suite.program import Program, Setting, Step, step
from adlc.gauntlet.suite.script import lines_of_call
from adlc.gauntlet.suite.targets import Function
from adlc.gauntlet.suite.usage import Sample
from adlc.gauntlet.suite.values import in_turn

_MOST_ENTRIES = 4
_CALLS_A_CALLER = 10
_TESTS_A_DEFENDANT = 10
_MOST_TESTS = 36
_SLOWEST = 1.0


class Candidates:
    """`private` are the names that no test may use."""

    def __init__(
        self,
        survivors: Sequence[Defendant],
        functions: Mapping[str, Function],
        clean: CleanSuite,
        items: Sequence[pytest.Item],
        private: frozenset[str],
    ) -> None:
        function = survivors[0].function
        self._clean, self._items, self._private = clean, items, private
        self._reaching = clean.tests_reaching(function.name)
        self._tests = self._chosen(survivors)
        callers = [functions[name] for name in clean.usage[function.name].entries if name]
        callers = [it for it in callers if it != function]
        callers = (callers or _mentioning(function, functions, clean))[:_MOST_ENTRIES]
        self._entries = [function, *callers]
        self.traits = clean.usage[function.name].traits
        self.constants = [*dict.fromkeys(it for entry in self._entries for it in entry.constants)]
        tests = [it for it in items if isinstance(it, pytest.Function)]
        files = [
            str(items[at].path) for at in self._reaching if isinstance(items[at], pytest.Function)
        ]
        [(file, _)] = Counter(files or [str(it.path) for it in tests] or [""]).most_common(1)
        styles = [setting_of(it) for it in tests if str(it.path) == file]
        self._home = Setting(file, is_unittest=any(it and it.is_unittest for it in styles))

    def read_tests(self) -> None:
        """Parse what `own` will need. It runs none of the user's code, and its results are kept."""
        for item in (self._items[at] for at in self._tests):
            for each in itertools.chain(*bodies_of(item)) if setting_of(item) else ():
                with suppress(SyntaxError):
                    _ = each.code, each.reads, each.binds, each.callees, each.private_names

    def allows(self, each: Step) -> bool:
        return each.private_names.isdisjoint(self._private)

    def own(self, scratch: str) -> Iterator[Program]:
        """The function's calls alone, then as each test makes them, then those of its callers."""
        function, *callers = self._entries
        yield from self._calls(function, self._samples(function))
        programs = ((it, at) for at in self._tests for it in borrowed(self._items[at], scratch))
        for it, at in sorted(programs, key=lambda pair: len(pair[0].steps)):
            steps = tuple(each for each in it.steps if each.is_patch or self.allows(each))
            yield replace(
                it, steps=steps, is_faithful=steps == it.steps, habits=self._clean.habits[at]
            )
        for caller in callers:
            samples = self._samples(caller)
            novel = {it.traits: it for it in samples[::-1] if "raises" not in it.traits}
            some = [*novel.values(), *samples[:: max(1, len(samples) // _CALLS_A_CALLER)]]
            yield from self._calls(caller, some)

    def _samples(self, function: Function) -> list[Sample]:
        samples = self._clean.usage[function.name].samples
        found = (samples[text] for text in sorted(samples, key=len))
        return [it for it in found if type(it.caller) is not int or is_bare(self._items[it.caller])]

    def _calls(self, entry: Function, samples: Iterable[Sample]) -> Iterator[Program]:
        for sample in samples:
            # It may not be fit to write down.
            with suppress(Exception):
                steps = tuple(map(step, lines_of_call(entry, sample.input)))
                if not self.allows(steps[-1]):
                    break
                yield self._placed(Program(steps, self._home), sample)

    def _placed(self, program: Program, sample: Sample) -> Program:
        """Beside the test that it is from, if it needs a name from its file or its decorators."""
        if not isinstance(at := sample.caller, int) or not (own := setting_of(self._items[at])):
            return program
        program = replace(program, habits=self._clean.habits[at])
        home = f"from {getattr(self._items[at], 'module', pytest).__name__} import "
        steps = tuple(each for each in program.steps if not each.source.startswith(home))
        if steps == program.steps and not own.decorators:
            return program
        return replace(program, steps=steps, setting=own)

    def _chosen(self, survivors: Sequence[Defendant]) -> list[int]:
        importers = {path for defendant in survivors for path in defendant.importers}
        beside = [at for at, item in enumerate(self._items) if item.path in importers]
        groups = dict.fromkeys([*(it.tests for it in survivors), self._reaching, tuple(beside)])
        return [*dict.fromkeys(in_turn(map(self._varied, groups)))][:_MOST_TESTS]

    def _varied(self, tests: Sequence[int]) -> list[int]:
        """A few, with as many different bodies as there are."""
        by_body: dict[object, list[int]] = {}
        for at in [at for at in tests if self._clean.times[at].clock < _SLOWEST] or tests[:2]:
            by_body.setdefault(getattr(self._items[at], "originalname", None), []).append(at)
        spread = [it[:: max(1, len(it) // _TESTS_A_DEFENDANT)] for it in by_body.values()]
        return [*in_turn(spread)][: max(_TESTS_A_DEFENDANT, len(by_body))]


def _mentioning(
    function: Function, functions: Mapping[str, Function], clean: CleanSuite
) -> list[Function]:
    """For a private function that is called from a closure: the public ones that lead to it."""
    names, found = {function.qualname.partition(".")[0]}, list[Function]()
    while function.is_private and not found:
        nearer = [it for it in functions.values() if it.mentions & names and it.name in clean.usage]
        found = [it for it in nearer if not it.is_private]
        if not (more := {it.qualname.partition(".")[0] for it in nearer} - names):
            break
        names |= more
    return found
