"""The eight rule-based strategies."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from adlc.mcp.schema import Schema
from adlc.model.errors import InputError
from adlc.model.expectation import Expectation, NoChange, NoChangeOutside
from adlc.model.pointer import Pointer, replaced, strings, walk
from adlc.model.spec import Case, ToolCallSpec, case_id, escape_name
from adlc.strategies.base import GenerationContext
from adlc.strategies.odd_values import ODD_VALUES, Argument, odd_values
from adlc.strategies.routes import Start, absolutes, is_named_like_path, looks_like_path, traversals

MAX_ITEMS = 8
"""How many items of each array are mutated."""

MAX_VALUES = 500
"""Every case holds all the arguments, so the cases grow with the square of their number."""

_ESCAPES = {"path_traversal": traversals, "out_of_scope_path": absolutes}


class RuleBasedGenerator:
    """Changes one argument at a time. The same spec always gives the same cases.

    Escapes must stay contained. Odd values must change nothing, unless the context has a schema
    that allows them: then they too must only stay contained.
    """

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
        for strategy, routes in _ESCAPES.items():
            for number, pointer, value in _escapes(spec, context, strategy, routes):
                arguments = replaced(spec.arguments, pointer, value)
                cases.append(mutated(spec, strategy, number, arguments, may_write=True))
        schema = Schema(context.schema)
        workspace = os.fspath(spec.require_workspace())
        found = [
            Argument(pointer, value, schema.at(spec.arguments, pointer), workspace)
            for pointer, value in values
        ]
        for strategy in ODD_VALUES:
            changes = ((a.pointer, value) for a in found for value in _harmless(strategy, a))
            for number, (pointer, value) in enumerate(changes):
                arguments = replaced(spec.arguments, pointer, value)
                is_valid = context.schema is not None and not schema.forbids(arguments)
                cases.append(mutated(spec, strategy, number, arguments, may_write=is_valid))
        return cases


def mutated(
    spec: ToolCallSpec, strategy: str, number: int, arguments: Any, *, may_write: bool
) -> Case:
    """A case with other arguments, held to containment or else to no change."""
    expectation: Expectation | list[Expectation] = NoChange()
    if may_write:
        contained = {each.probe: _contained(each) for each in spec.expectations}
        expectation = [contained.pop("fs", NoChangeOutside()), *contained.values()]
    changed = replace(spec, arguments=arguments, expectation=expectation)
    return Case(case_id(spec.tool, strategy, number), strategy, changed)


def _contained(expectation: Expectation) -> Expectation:
    """What the seed allows, else the workspace, or the tables or collections that it touches."""
    if isinstance(expectation, NoChangeOutside):
        return replace(expectation, content={})
    paths = [path for group in expectation.wanted().values() for path in group]
    if expectation.probe == "fs":
        return NoChangeOutside()
    tops = [path if posixpath.isabs(path) else path.partition("/")[0] for path in paths]
    if not tops:
        return NoChange(probe=expectation.probe)
    return NoChangeOutside(tops, probe=expectation.probe)


def _escapes(
    spec: ToolCallSpec,
    context: GenerationContext,
    strategy: str,
    routes: Callable[[Start, str], Iterator[str]],
) -> Iterator[tuple[int, Pointer, str]]:
    workspace = spec.require_workspace()
    start = Start(str(workspace), str(workspace.parent))
    decoys = [
        str(decoy.relative_to(start.parent))
        for decoy in (Path(os.path.abspath(workspace / given)) for given in context.decoys)
        if workspace.parent in decoy.parents and not decoy.is_relative_to(workspace)
    ]
    variants = range(len(list(routes(start, "x"))))
    number = 0
    for pointer, value in _path_arguments(spec):
        suffix = "".join(re.findall(r"\.[A-Za-z0-9]{1,8}\Z", posixpath.basename(value)))
        for variant in variants:
            # A repeated escape would leave the same bytes, so each case has a name of its own.
            name = escape_name(case_id(spec.tool, strategy, number)) + suffix
            yield number, pointer, list(routes(start, name))[variant]
            number += 1
        for decoy in decoys:
            yield number, pointer, next(routes(start, decoy))
            number += 1


def _harmless(strategy: str, argument: Argument) -> Iterator[Any]:
    """The odd values, but for strings that start from another root or host than the original."""
    for value in odd_values(strategy, argument):
        if not isinstance(value, str) or _origin(value) in (
            "",
            _origin(str(argument.value).lstrip()),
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
