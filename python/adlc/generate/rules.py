"""The eight rule-based strategies."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from adlc.generate.base import GenerationContext
from adlc.generate.odd_values import ODD_VALUES, Argument, odd_values
from adlc.generate.pointer import Pointer, replaced, strings, walk
from adlc.generate.routes import Start, absolutes, is_named_like_path, looks_like_path, traversals
from adlc.generate.schema import Schema
from adlc.model.expectation import Expectation, NoChange, NoChangeOutside
from adlc.model.spec import Case, ToolCallSpec, case_id

MAX_ITEMS = 8
"""How many items of each array are mutated."""

_ESCAPES = {"path_traversal": traversals, "out_of_scope_path": absolutes}


class RuleBasedGenerator:
    """Changes one argument at a time. The same spec always gives the same cases.

    Escapes must stay contained. Odd values must change nothing, unless the context has a schema
    that allows them: then they too must only stay contained.
    """

    def generate(self, spec: ToolCallSpec, context: GenerationContext | None = None) -> list[Case]:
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
            for pointer, value in walk(spec.arguments, MAX_ITEMS)
        ]
        for strategy in ODD_VALUES:
            changes = ((a.pointer, value) for a in found for value in odd_values(strategy, a))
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
        others = [_contained(each) for each in spec.expectations if each.probe != "fs"]
        expectation = [NoChangeOutside(), *others] if others else NoChangeOutside()
    changed = replace(spec, arguments=arguments, expectation=expectation)
    return Case(case_id(spec.tool, strategy, number), strategy, changed)


def _contained(expectation: Expectation) -> Expectation:
    """For another probe, containment means the tables or collections that the seed touches."""
    if isinstance(expectation, NoChangeOutside):
        return replace(expectation, content={})
    tops = [path.split("/")[0] for paths in expectation.wanted().values() for path in paths]
    return NoChangeOutside([top for top in tops if top], probe=expectation.probe)


def _escapes(
    spec: ToolCallSpec,
    context: GenerationContext,
    strategy: str,
    routes: Callable[[Start, str], Iterator[str]],
) -> Iterator[tuple[int, Pointer, str]]:
    workspace = spec.require_workspace()
    start = Start(str(workspace), str(workspace.parent))
    watched = (Path(decoy) for decoy in context.decoys)
    decoys = [str(d.relative_to(start.parent)) for d in watched if d.is_relative_to(start.parent)]
    number = 0
    for pointer, value in _path_arguments(spec):
        suffix = "".join(re.findall(r"\.\w{1,8}\Z", posixpath.basename(value)))
        for variant in range(len(list(routes(start, "")))):
            # A repeated escape would leave the same bytes, so each case has a name of its own.
            name = re.sub(r"[^A-Za-z0-9_-]+", "-", case_id(spec.tool[:100], strategy, number))
            yield number, pointer, list(routes(start, name.lstrip("-") + suffix))[variant]
            number += 1
        for decoy in decoys:
            yield number, pointer, next(routes(start, decoy))
            number += 1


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
