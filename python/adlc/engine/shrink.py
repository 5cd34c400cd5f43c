"""From a case that fails a check to the simplest that still does.

Shrinking reuses the process. The result is then tried on a new one, which remembers no setup.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from adlc.mcp.schema import Schema
from adlc.model.case import WRITTEN, ArenaCase
from adlc.model.oracle import Ambiguous, KeepsLines
from adlc.model.pointer import ABSENT, label, replaced, walk
from adlc.model.step import Call, Restart, Together

_LONG_TEXT = 100
_LONG_ARRAY = 2
_MAX_TRIES = 60
_MAX_RESTARTS = 32
_MAX_STEP_TRIES = 12

_Item = TypeVar("_Item")


def shrink(
    case: ArenaCase, schema: Schema, fails: Callable[[ArenaCase], bool], *, is_costly: bool
) -> ArenaCase:
    """With `is_costly`, each try means a restart, so only a huge value is worth it.

    The setup stays: a server may remember it, so only a new process could show that it is needless.
    """
    refused: set[str] = set()
    for _ in range(_MAX_TRIES // 5 if is_costly else _MAX_TRIES):
        steps = _smaller_values(case) if is_costly else _simpler(case, schema)
        name, simpler = next(((n, t) for n, t in steps if n not in refused), ("", None))
        if simpler is None:
            break
        if fails(simpler):
            case = simpler
        else:
            refused.add(name)
    return case


def fewest(items: Sequence[_Item], suffice: Callable[[list[_Item]], bool]) -> list[_Item]:
    """As few of `items` as still `suffice`, which all of them do. Each try costs a restart."""
    kept, size, tries = list(items), len(items), _MAX_RESTARTS
    while size > 1 and tries:
        size, at = (min(size, len(kept)) + 1) // 2, 0
        while at < len(kept) and len(kept) > size and tries:
            tries -= 1
            if suffice(rest := kept[:at] + kept[at + size :]):
                kept = rest
            else:
                at += size
    return kept


def fewest_steps(case: ArenaCase, fails: Callable[[ArenaCase], bool]) -> ArenaCase:
    """Of a timeline, from its last step to its first."""
    tries = _MAX_STEP_TRIES
    for number in reversed(range(len(case.every_step))):
        while tries:
            options = list(_without_step(case, number))[:tries]
            tries -= len(options)
            if (shorter := next(filter(fails, options), None)) is None:
                break
            was_whole, case = len(shorter.every_step) < len(case.every_step), shorter
            if was_whole:
                break
    return case


def _without_step(case: ArenaCase, number: int) -> Iterator[ArenaCase]:
    """Without it, or if it is calls together, without one of them."""
    every, judged = case.every_step, len(case.steps) - 1
    step = every[number]
    if isinstance(step, Together):
        for at in range(len(step.calls)) if step.calls[2:] else ():
            fewer = replace(step, calls=step.calls[:at] + step.calls[at + 1 :])
            if fewer.calls[0].tool == case.call.tool:
                yield replace(case, steps=(*case.steps[:-1], fewer))
    elif number != judged and isinstance(
        step, Call | Restart if case.strategy == WRITTEN else Call
    ):
        position = sum(isinstance(each, Call) for each in every[:number])
        # A placeholder counts calls, so none may be dropped before one that is referred to.
        numbers = map(int, re.findall(r"\{returned:(\d+):", str(case.calls)))
        if isinstance(step, Restart) or all(each < position for each in numbers):
            rest, end = every[:number] + every[number + 1 :], judged + (number > judged)
            yield replace(case, steps=rest[:end], then=rest[end:])


def _simpler(case: ArenaCase, schema: Schema) -> Iterator[tuple[str, ArenaCase]]:
    """Each step has a name that outlasts the others, so that it is refused only once."""
    for plant in case.plants:
        # The oracles describe a planted file, and mean nothing without it.
        if plant.kind != "file":
            yield str(plant), case.without([plant])
    arguments = case.call.arguments
    required = schema.at(arguments, ()).get("required", ())
    # With other arguments, such as no `append`, the call may rightly lose those lines.
    for key in () if case.oracle(KeepsLines) or case.oracle(Ambiguous) else arguments:
        if key not in required and not (case.argument or "").startswith(key):
            yield key, case.with_arguments(replaced(arguments, (key,), ABSENT))
    yield from _smaller_values(case)


def _smaller_values(case: ArenaCase) -> Iterator[tuple[str, ArenaCase]]:
    arguments = case.call.arguments
    for pointer, value in walk(arguments, items=1):
        if isinstance(value, str) and len(value) > _LONG_TEXT and "{parent}" not in value:
            for part in (64, 4):
                end = max(len(value) // part, _LONG_TEXT // 3)
                shorter = value[:end] + value[-end:]
                yield (
                    f"{label(pointer)} {part}",
                    case.with_arguments(replaced(arguments, pointer, shorter)),
                )
        elif isinstance(value, list) and len(value) > _LONG_ARRAY:
            shorter_list = value[: (len(value) + 1) // 2]
            yield label(pointer), case.with_arguments(replaced(arguments, pointer, shorter_list))
