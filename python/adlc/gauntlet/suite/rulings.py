"""Put what became of a defendant into words."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from adlc.gauntlet.suite.defendant import Defendant
from adlc.gauntlet.suite.job import Job
from adlc.gauntlet.suite.program import CLASS_NAME, TEST_NAME
from adlc.gauntlet.suite.targets import Function
from adlc.gauntlet.suite.traits import INPUT_CLASSES
from adlc.gauntlet.suite.trials import FailedTest
from adlc.gauntlet.suite.witness import Witness
from adlc.model.gauntlet import Excerpt, Gap, MutationClass, Ruling

_AROUND = 3
_MOST_LINES = 12
_UNTRIED = {
    "unreached": "no test reaches {}, so no sabotage of it could be caught",
    "awaitable": "{} returns an awaitable, whose result cannot be sabotaged; "
    "make it `async def`, or name the function that it calls",
}


class Rulings:
    """`lines` are those of each source file."""

    def __init__(
        self, job: Job, functions: Sequence[Function], lines: Mapping[str, list[str]]
    ) -> None:
        self._job, self._lines = job, lines
        self._namesakes = Counter(name for it in functions for name in {*_spellings(it)})
        self.forget_names()

    def of_failure(self, defendant: Defendant, failure: FailedTest) -> Ruling:
        fault = f"{defendant.function.qualname} {defendant.sabotage.description}"
        if failure.doubt:
            return self._ruling(defendant, outcome="inconclusive", note=f"{fault}; {failure.doubt}")
        edited = self._excerpt(defendant, 0) if defendant.sabotage.edit else None
        note = None if failure.how == "failed" else f"{fault}; the test {failure.how}"
        return self._ruling(
            defendant, outcome="caught", caught_by=(failure.name,), note=note, excerpt=edited
        )

    def of_survivor(self, defendant: Defendant, witness: Witness | str, first: Defendant) -> Ruling:
        """In place of a `witness`, why there is none. `first` is the one that has the same test."""
        sabotage = defendant.sabotage
        fault = f"{defendant.function.qualname} {sabotage.description}"
        gap: Gap = "unchecked" if isinstance(witness, Witness) and witness.is_own else "other_input"
        if defendant.tests or defendant.importers:
            fault += ", and the tests still pass"
        elif sabotage.arm:
            fault += ", and no test makes such a call"
            gap = "input_class" if sabotage.trigger in INPUT_CLASSES else "unreached"
        else:
            fault, gap = f"{fault}, and no test runs that line", "unreached"
        ruling = self._ruling(
            defendant, outcome="inconclusive", excerpt=self._excerpt(defendant, _AROUND)
        )
        if isinstance(witness, str):
            return replace(ruling, unproven=True, note=f"{fault}; no witness: {witness}")
        file = self._job.shown(witness.file) if witness.file else None
        return replace(
            ruling,
            outcome="escaped",
            witness=witness.sentences[defendant.number],
            test=self._named(witness, first),
            note=fault,
            gap=gap,
            test_file=file,
            folded_into=None if first is defendant else first.id,
        )

    def of_untried(self, function: Function, slug: str) -> Ruling:
        return Ruling(
            id=f"{function.name}:{slug}",
            mutation_class=MutationClass.DOES_NOTHING,
            target=function.name,
            outcome="inconclusive",
            note=_UNTRIED[slug].format(function.qualname),
            location=f"{self._job.shown(function.path)}:{function.line}",
        )

    def _ruling(self, defendant: Defendant, **rest: Any) -> Ruling:
        function, edit = defendant.function, defendant.sabotage.edit
        return Ruling(
            id=defendant.id,
            mutation_class=defendant.sabotage.mutation_class,
            target=function.name,
            location=f"{self._job.shown(function.path)}:{(edit or function).line}",
            **rest,
        )

    def _excerpt(self, defendant: Defendant, around: int) -> Excerpt:
        function, edit = defendant.function, defendant.sabotage.edit
        first, last = function.line, function.line + _MOST_LINES - 1
        if edit:
            first, last = edit.span[0] - around, edit.span[2] + around
        first, last = max(first, function.lines[0]), min(last, function.lines[-1])
        lines = tuple(self._lines[function.path][first - 1 : last])
        if edit:
            return Excerpt(first, lines, edit.line, edit.span, edit.instead)
        return Excerpt(first, lines, function.line)

    def forget_names(self) -> None:
        self._names: dict[tuple[str, str], str] = {}

    def _named(self, witness: Witness, defendant: Defendant) -> str:
        """In one file, a second test of the same name would hide the first."""
        function = defendant.function
        # Shards do not know of each other's names.
        own = min(_spellings(function), key=self._namesakes.__getitem__)
        said = re.sub(f"^{_words(function.short_name)}_", "of_", _words(witness.checks))
        stem = f"test_{own}_{re.sub('^of_(?=is_|works$)', '', said)}"
        if (key := (witness.test, witness.file)) not in self._names:
            text = Path(witness.file).read_text(errors="replace") if witness.file else ""
            taken = {*self._names.values(), *re.findall(r"\w+", text)}
            names = (stem + f"_{n}" * (n > 1) for n in count(1))
            self._names[key] = next(it for it in names if not taken & {it, _of_class(it)})
        name = self._names[key]
        return witness.test.replace(TEST_NAME, name).replace(CLASS_NAME, _of_class(name))


def _spellings(function: Function) -> list[str]:
    """From the shortest to the fullest."""
    return [*map(_words, (function.short_name, function.qualname, function.name))]


def _of_class(name: str) -> str:
    # An underscore stays before a number, or `is_1_2` and `is_12` would be one class.
    return re.sub(r"_(?=\D)", "", name.title())


def _words(text: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", text).lower().strip("_")
