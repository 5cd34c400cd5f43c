"""Play a program on the original, and add a step for each fact that a test could assert."""

import asyncio
import builtins
import copy
import inspect
import itertools
import os
import re
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import FunctionType
from typing import Any

from adlc.gauntlet.suite.borrowed import INSTANCE
from adlc.gauntlet.suite.facts import facts_of, is_literal
from adlc.gauntlet.suite.observe import OPAQUE, Playing, Seen, drained
from adlc.gauntlet.suite.program import Program, Setting, Step, step
from adlc.gauntlet.suite.recipes import Named
from adlc.gauntlet.suite.script import literal
from adlc.gauntlet.suite.values import kind_of

Parameters = dict[str, list[Any]]
"""Each with values that it could take."""
_FITTING: Parameters = {
    "bool": [True, False],
    "int": [1, 2, 0],
    "float": [1.5],
    "str": ["x"],
    "bytes": [b"x"],
}
_FITTING |= {"list": [[1], ["x"]], "dict": [{"x": 1}]}
_MOST_FILES = 12
SHOWN_OF_ENDLESS = 5
_LONGEST_STREAM = 3000
_FACTS = 30
_MISUSE = {"TypeError", "AttributeError", "NameError", "AssertionError"}
_FUNCTION_NAMES = {"f", "fn", "func", "function", "method", "wrapped"}
_DECORATING = step("wrapped = decorator(lambda *args, **kwargs: (args, kwargs))")


@dataclass(slots=True)
class Baseline:
    """`steps` are those of `program` that made sense, and the `facts` among them.

    `seen` is what each came to. `marks` are the sites and traits that it showed, and `shown` has
    them by step.
    """

    program: Program
    steps: list[Step] = field(default_factory=list)
    facts: set[int] = field(default_factory=set)
    seen: list[Seen] = field(default_factory=list)
    marks: set[str] = field(default_factory=set)
    shown: dict[Step, set[str]] = field(default_factory=dict)
    is_checked: bool = False
    # What a run costs beside its steps, in the search's units of effort.
    weight: int = 0
    has_started: bool = False

    def add(self, each: Step, seen: Seen) -> None:
        self.steps.append(each)
        self.seen.append(seen)


class Explorer:
    """It learns from the tests' own programs: the errors that they expect, and what takes what."""

    def __init__(self) -> None:
        self.parameters: dict[str, Parameters] = {}
        self._expected: set[tuple[Named, Step | None]] = set()

    async def explore(
        self, program: Program, marks: set[str], wanted: Set[str] | None, playing: Playing
    ) -> Baseline:
        """`marks` fills as the code runs. Facts are sought once it has one that is `wanted`."""
        found, is_own = Baseline(program), program.is_own
        steps, last = program.split()
        kept: list[Step] = []
        variables: dict[str, None] = {}

        def add_facts(name: str, value: Any, depth: int = 3) -> None:
            if wanted is None or not (wanted.isdisjoint(found.marks) and wanted.isdisjoint(marks)):
                for source, fact in itertools.islice(
                    facts_of(name, value, playing.folder, depth), _FACTS
                ):
                    found.facts.add(len(found.steps))
                    found.add(
                        step(source),
                        Seen(copy.deepcopy(fact) if kind_of(fact) == "items" else fact),
                    )

        for each in steps:
            found.marks |= marks
            marks.clear()
            seen = await playing.play(each)
            if marks:
                found.shown.setdefault(each, set()).update(marks)
            if is_own:
                self._learn(each, seen, playing)
            if seen.raised and not self._makes_sense(each, seen):
                if each.is_patch:
                    break
                continue
            kept.append(each)
            # A hash is any number. Of a long dict, a part is asserted if that will do.
            is_hash = each.source.startswith("hash(") and "==" not in each.source
            seen = seen if is_literal(seen.value) and not is_hash else seen._replace(value=OPAQUE)
            if seen.raised or seen.value is not OPAQUE or each.is_import or is_hash:
                found.add(each, seen)
            elif each.is_expression and _is_decorator(playing.last):
                kept[-1:] = step(f"decorator = {each.source}"), _DECORATING
                playing.names["decorator"] = playing.last
                found.add(kept[-2], seen)
                found.add(_DECORATING, await playing.play(_DECORATING))
                variables["wrapped"] = None
            elif each.is_expression:
                source, value = await _finished(each.source, playing.last, program.setting)
                found.add(step(f"result = {source}"), seen)
                add_facts("result", value)
            else:
                found.add(each, seen)
                for name in each.binds:
                    value = playing.names.get(name, type)
                    if name not in (INSTANCE, "_") and not isinstance(value, type):
                        if is_lasting := kind_of(value) in ("items", "object"):
                            variables[name] = None
                        is_passing = sum(name in it.binds for it in steps) > 1
                        if each.calls and (is_passing or not is_lasting):
                            add_facts(name, value)
        for name in (*variables, *program.setting.parameters):
            if name in playing.names:
                add_facts(name, playing.names[name], 3 if is_own else 2)
        for name, value in _surroundings(playing):
            add_facts(name, value)
        for each in last:
            found.add(each, await playing.play(each))
        found.marks |= marks
        is_faithful = program.is_faithful and kept == steps[: len(kept)]
        found.program = replace(program, steps=(*kept, *last), is_faithful=is_faithful)
        return found

    def _makes_sense(self, each: Step, seen: Seen) -> bool:
        """An accidental error shows only that the step is nonsense, unless the tests expect it."""
        return seen.is_deliberate or not self._expected.isdisjoint(
            {(seen.raised, each), (seen.raised, None)}
        )

    def _learn(self, each: Step, seen: Seen, playing: Playing) -> None:
        if seen.raised and seen.is_inside:
            self._expected.add((seen.raised, each if seen.raised.qualname in _MISUSE else None))
        for callee in each.callees.keys() - self.parameters.keys() - vars(builtins).keys():
            self.parameters[callee] = {}
            with suppress(Exception):
                self.parameters[callee] = _parameters(eval(callee, playing.names))


def _parameters(callee: Any) -> Parameters:
    found = inspect.signature(callee).parameters
    return {name: _fitting(it) for name, it in found.items() if name not in ("self", "cls")}


def _fitting(parameter: inspect.Parameter) -> list[Any]:
    types = str(parameter.annotation)
    if parameter.annotation is parameter.empty:
        default = parameter.default
        types = "int str" if default is None or default is parameter.empty else str(type(default))
    # Not the types of what a collection holds.
    outer = re.sub(r"(?<!optional)(?<!union)\[.*\]", "", types.lower())
    return [value for word in re.findall(r"\w+", outer) for value in _FITTING.get(word, ())]


def _is_decorator(value: object) -> bool:
    if type(value) is not FunctionType or hasattr(value, "__wrapped__"):
        return False
    code = value.__code__
    return code.co_argcount == 1 and code.co_varnames[0] in _FUNCTION_NAMES


async def _finished(source: str, value: Any, setting: Setting) -> tuple[str, Any]:
    """Awaited and drained, with the source that does so."""
    if inspect.isasyncgen(value):
        source, value = f"all_items({source})", drained(value)
    if inspect.iscoroutine(value) and setting.is_async:
        source, value = f"await {source}", await value
    elif inspect.iscoroutine(value):
        source, value = f"asyncio.run({source})", asyncio.run(value)
    if kind_of(value) != "stream":
        return source, value
    try:
        items = list(itertools.islice(value, _LONGEST_STREAM))
    except Exception:
        items = []
    if len(items) < _LONGEST_STREAM:
        return f"list({source})", items
    return f"list(itertools.islice({source}, {SHOWN_OF_ENDLESS}))", items[:SHOWN_OF_ENDLESS]


def _surroundings(playing: Playing) -> Iterator[tuple[str, Any]]:
    if printed := playing.printed.getvalue():
        yield "capsys.readouterr().out", printed
    if "tmp_path" in playing.names:
        files: list[Path] = []
        for parent, folders, names in os.walk(playing.folder):
            # A hidden folder is a tool's own, as git's is.
            folders[:] = sorted(name for name in folders if name[0] != ".")
            files += (Path(parent, name) for name in sorted(names))
        for path in files[:_MOST_FILES]:
            if path.is_file() and path.stat().st_size <= 4096:
                name = literal(os.path.relpath(path, playing.folder))
                yield f"(tmp_path / {name}).read_bytes()", path.read_bytes()
        yield "sorted(os.listdir(tmp_path))", sorted(os.listdir(playing.folder))
