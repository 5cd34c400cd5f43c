"""From a trial that fails a check to the simplest that still does."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from adlc.mcp.schema import Schema
from adlc.model.pointer import ABSENT, label, replaced, walk
from adlc.model.trial import Call, Trial

_LONG_TEXT = 100
_LONG_ARRAY = 2
_MAX_TRIES = 60


def shrink(
    trial: Trial, schema: Schema, fails: Callable[[Trial], bool], *, is_costly: bool
) -> Trial:
    """With `is_costly`, each try means a restart, so only a huge value is worth it."""
    refused: set[str] = set()
    for _ in range(_MAX_TRIES // 5 if is_costly else _MAX_TRIES):
        steps = _smaller_values(trial) if is_costly else _simpler(trial, schema)
        name, simpler = next(((n, t) for n, t in steps if n not in refused), ("", None))
        if simpler is None:
            break
        if fails(simpler):
            trial = simpler
        else:
            refused.add(name)
    return trial


def _simpler(trial: Trial, schema: Schema) -> Iterator[tuple[str, Trial]]:
    """Each step has a name that outlasts the others, so that it is refused only once."""
    # A placeholder counts the steps of the setup, which must then stay where they are.
    if "{returned:" not in repr((trial.call, trial.setup, trial.claims)):
        for n, call in reversed(list(enumerate(trial.setup))):
            yield repr(call), replace(trial, setup=trial.setup[:n] + trial.setup[n + 1 :])
    for plant in trial.plants:
        # The claims describe a planted file, and mean nothing without it.
        if plant.kind != "file":
            yield str(plant), replace(trial, plants=tuple(p for p in trial.plants if p != plant))
    arguments = trial.call.arguments
    required = schema.at(arguments, ()).get("required", ())
    for key in arguments:
        if key not in required and not (trial.argument or "").startswith(key):
            yield key, _with(trial, replaced(arguments, (key,), ABSENT))
    yield from _smaller_values(trial)


def _smaller_values(trial: Trial) -> Iterator[tuple[str, Trial]]:
    arguments = trial.call.arguments
    for pointer, value in walk(arguments, items=1):
        if isinstance(value, str) and len(value) > _LONG_TEXT and "{parent}" not in value:
            for part in (64, 4):
                end = max(len(value) // part, _LONG_TEXT // 3)
                shorter = value[:end] + value[-end:]
                yield (
                    f"{label(pointer)} {part}",
                    _with(trial, replaced(arguments, pointer, shorter)),
                )
        elif isinstance(value, list) and len(value) > _LONG_ARRAY:
            shorter_list = value[: (len(value) + 1) // 2]
            yield label(pointer), _with(trial, replaced(arguments, pointer, shorter_list))


def _with(trial: Trial, arguments: dict[str, object]) -> Trial:
    return replace(trial, call=Call(trial.call.tool, arguments))
