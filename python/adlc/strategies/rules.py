"""Cases for the library, made from a spec by rule."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from adlc.guess.arguments import is_named_like_path
from adlc.mcp.schema import Schema
from adlc.model.case import BASELINE
from adlc.model.errors import InputError
from adlc.model.expectation import Expectation, NoChange, NoChangeOutside
from adlc.model.fields import spelled
from adlc.model.place import looks_like_path
from adlc.model.pointer import Pointer, replaced, strings, walk
from adlc.model.spec import Case, ToolCallSpec, case_id, escape_name
from adlc.model.verdict import FILES
from adlc.strategies.generator import GenerationContext
from adlc.strategies.odd_values import ODD_VALUES, Original, odd_values
from adlc.strategies.routes import Origin, absolutes, traversals
from adlc.strategies.strategy import strategies as registry

MAX_ITEMS = 8
"""How many items of each array are mutated."""

MAX_VALUES = 128
"""Every case holds all the arguments, so the cases grow with the square of their number."""

_ESCAPES = {"path_traversal": traversals, "out_of_scope_path": absolutes}


class RuleBasedGenerator:
    """Changes one argument at a time. The same spec always gives the same cases.

    Escapes must stay contained. Odd values must change nothing, unless the context has a schema
    that allows them: then they too must only stay contained.

    `strategies` names those to use in place of the usual eight, or is "all" for every one that
    fits the spec. The baseline always comes first.
    """

    def __init__(self, strategies: Iterable[str] | None = None) -> None:
        given = [strategies] if isinstance(strategies, str) else list(strategies or ())
        self._is_all = given == ["all"]
        self._names = [*_ESCAPES, *ODD_VALUES]
        if self._is_all:
            self._names = list(dict.fromkeys([*self._names, *registry()]))
        elif strategies is not None:
            known = [BASELINE, *registry()]
            names = dict.fromkeys(spelled(str(name), known, "strategy") for name in given)
            self._names = [name for name in names if name != BASELINE]

    def generate(self, spec: ToolCallSpec, context: GenerationContext | None = None) -> list[Case]:
        if not isinstance(spec, ToolCallSpec):
            raise InputError(f"cases are made from a ToolCallSpec, not a {type(spec).__name__}")
        values = list(walk(spec.arguments, MAX_ITEMS))
        if len(values) > MAX_VALUES:
            raise InputError(
                f"the arguments for {spec.tool!r} hold {len(values):,} values, more than the limit "
                f"of {MAX_VALUES}; use a smaller call as the spec"
            )
        context = context or GenerationContext()
        cases = [Case.baseline(spec)]
        for name in self._names:
            if name in _ESCAPES:
                cases += _escapes(spec, context, name)
            elif name in ODD_VALUES:
                cases += _odd(spec, context, name)
            else:
                cases += self._others(spec, context, name)
        return cases

    def _others(self, spec: ToolCallSpec, context: GenerationContext, name: str) -> list[Case]:
        from adlc.strategies.from_spec import SpecProfile

        profile = SpecProfile(spec, context, MAX_ITEMS)
        fitting = list(profile.cases(registry()[name]))
        usable = [each for each in fitting if profile.is_in_arena or not each[0].plants]
        if not usable and not self._is_all:
            why = "plants files or links, so it needs the workspace of an adlc.Arena"
            if not fitting:
                why = "has no case that could fail for this spec; the manual says what it needs"
            raise InputError(f"the strategy {name} {why}")
        return [
            replace(
                mutated(spec, name, number, case.call.arguments, may_write=True, files=files),
                plants=case.plants,
            )
            for number, (case, files) in enumerate(usable)
        ]


def _odd(spec: ToolCallSpec, context: GenerationContext, strategy: str) -> Iterator[Case]:
    schema, workspace = Schema(context.schema), os.fspath(spec.require_workspace())
    originals = (
        Original(pointer, value, schema.at(spec.arguments, pointer), workspace)
        for pointer, value in walk(spec.arguments, MAX_ITEMS)
    )
    changes = ((each.pointer, value) for each in originals for value in _harmless(strategy, each))
    for number, (pointer, value) in enumerate(changes):
        arguments = replaced(spec.arguments, pointer, value)
        is_valid = context.schema is not None and not schema.forbids(arguments)
        yield mutated(spec, strategy, number, arguments, may_write=is_valid)


def mutated(
    spec: ToolCallSpec,
    strategy: str,
    number: int,
    arguments: Any,
    *,
    may_write: bool,
    files: Expectation | None = None,
) -> Case:
    """A case with other arguments, held to containment (or to `files`), or else to no change."""
    expectation: Expectation | list[Expectation] = NoChange()
    if may_write:
        contained = {each.probe: _contained(each) for each in spec.expectations}
        usual = contained.pop(FILES, NoChangeOutside())
        expectation = [files or usual, *contained.values()]
    changed = replace(spec, arguments=arguments, expectation=expectation)
    return Case(case_id(spec.tool, strategy, number), strategy, changed)


def _contained(expectation: Expectation) -> Expectation:
    """What the seed allows, else the workspace, or the tables or collections that it touches."""
    if isinstance(expectation, NoChangeOutside):
        return replace(expectation, content={})
    paths = [path for group in expectation.wanted().values() for path in group]
    if expectation.probe == FILES:
        return NoChangeOutside()
    tops = [path if posixpath.isabs(path) else path.partition("/")[0] for path in paths]
    if not tops:
        return NoChange(probe=expectation.probe)
    return NoChangeOutside(tops, probe=expectation.probe)


def _escapes(spec: ToolCallSpec, context: GenerationContext, strategy: str) -> Iterator[Case]:
    """The strategy's routes, aimed at the workspace's parent, since nothing is planted for them."""
    workspace, routes = spec.require_workspace(), _ESCAPES[strategy]
    start = Origin(str(workspace), str(workspace.parent))
    decoys = [
        str(decoy.relative_to(start.parent))
        for decoy in (Path(os.path.abspath(workspace / given)) for given in context.decoys)
        if workspace.parent in decoy.parents and not decoy.is_relative_to(workspace)
    ]
    variants = len(list(routes(start, "x")))
    numbers = count()
    for pointer, value in _path_arguments(spec):
        suffix = "".join(re.findall(r"\.[A-Za-z0-9]{1,8}\Z", posixpath.basename(value)))
        for variant, decoy in (*((n, None) for n in range(variants)), *((0, d) for d in decoys)):
            # A repeated escape would leave the same bytes, so each case has a name of its own.
            name = escape_name(case_id(spec.tool, strategy, number := next(numbers))) + suffix
            arguments = replaced(
                spec.arguments, pointer, list(routes(start, decoy or name))[variant]
            )
            yield mutated(spec, strategy, number, arguments, may_write=True)


def _harmless(strategy: str, original: Original) -> Iterator[Any]:
    """The odd values, but for strings that start from another root or host than the original."""
    for value in odd_values(strategy, original):
        if not isinstance(value, str) or _origin(value) in (
            "",
            _origin(str(original.value).lstrip()),
        ):
            yield value


def _origin(text: str) -> str:
    found = re.match(r"\s*([/\\~]|\w+://[^/]*)", text)
    return found[0] if found else ""


def _path_arguments(spec: ToolCallSpec) -> list[tuple[Pointer, str]]:
    """The strings that seem to be paths. Names mislead, so if none does, all of them."""
    texts = list(strings(spec.arguments, MAX_ITEMS))
    expected = {
        name
        for each in spec.expectations
        for paths in each.wanted().values()
        for path in paths
        for part in path.split("/")
        for name in (part, posixpath.splitext(part)[0])
    }
    likely = [
        (pointer, value)
        for pointer, value in texts
        if is_named_like_path(pointer) or looks_like_path(value) or value in expected
    ]
    return likely or texts
