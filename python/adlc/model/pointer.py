"""Addressing one argument, at any depth."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

Pointer = tuple[str | int, ...]

ABSENT: Any = object()
"""Stands for an argument that is left out."""

KEY = "{key}"
"""As the last step of a pointer, the first key of a map rather than a value in it."""


def walk(value: Any, items: int, at: Pointer = ()) -> Iterator[tuple[Pointer, Any]]:
    """Every value below `value`, parents first, with the first `items` of each array."""
    children: Any = ()
    if isinstance(value, dict):
        children = value.items()
    elif isinstance(value, list):
        children = enumerate(value[:items])
    for step, child in children:
        yield (*at, step), child
        yield from walk(child, items, (*at, step))


def strings(value: Any, items: int = 10_000) -> Iterator[tuple[Pointer, str]]:
    return ((pointer, leaf) for pointer, leaf in walk(value, items) if isinstance(leaf, str))


def value_at(value: Any, pointer: Pointer) -> Any:
    for step in pointer:
        try:
            value = next(iter(value)) if step == KEY else value[step]
        except (LookupError, TypeError, StopIteration):
            return ABSENT
    return value


def replaced(value: Any, pointer: Pointer, new: Any) -> Any:
    """A copy with `new` at `pointer`. What did not change is shared with the original."""
    step, rest = pointer[0], pointer[1:]
    changed = value.copy()
    if rest:
        changed[step] = replaced(value[step], rest, new)
    elif step == KEY:
        changed = {new if at == 0 else key: value[key] for at, key in enumerate(value)}
    elif new is ABSENT:
        del changed[step]
    else:
        changed[step] = new
    return changed


def with_strings(value: Any, change: Callable[[str], Any], *, keys: bool = False) -> Any:
    """A copy with `change` applied to every string, and with `keys` to those too."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {
            change(key) if keys else key: with_strings(item, change, keys=keys)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [with_strings(item, change, keys=keys) for item in value]
    return value


def label(pointer: Pointer) -> str:
    """`edits[0].newText`."""
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in pointer).removeprefix(".")


def key_of(pointer: Pointer) -> str:
    """The name of the argument, or of the array that it is in."""
    return next((step for step in reversed(pointer) if isinstance(step, str) and step != KEY), "")


def words(text: str) -> list[str]:
    """The words of a name or a sentence, in lower case: `repoPath` has `repo` and `path`."""
    return [*(_words_of_name(text) if len(text) < 100 else _words(text))]


def _words(text: str) -> tuple[str, ...]:
    return tuple(map(str.lower, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+\d*|\d+", text)))


_words_of_name = lru_cache(4096)(_words)
