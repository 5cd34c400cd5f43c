"""Kinds of value, and small ways to get each one wrong."""

import copy
import itertools
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cache
from types import AsyncGeneratorType, FunctionType, GeneratorType, MemberDescriptorType, ModuleType
from typing import Any, Literal, TypeVar

T = TypeVar("T")
Kind = Literal["none", "bool", "int", "real", "text", "items", "stream", "choice", "object"]
_MOST_STATE = 400
_SIMPLE = (int, float, str, bytes)
own_packages: set[str] = set()
"""Those of the targets, even if they are installed."""


def kind_of(value: object) -> Kind:
    cls: type = type(value)
    return _kind(cls)


@cache
def _kind(cls: type) -> Kind:
    if cls is type(None):
        return "none"
    if issubclass(cls, Enum):
        return "choice"
    if issubclass(cls, int):
        return "bool" if cls is bool else "int"
    if issubclass(cls, float | Decimal | Fraction):
        return "real"
    if issubclass(cls, str | bytes | bytearray):
        return "text"
    if cls in (list, tuple, set, frozenset) or (issubclass(cls, dict) and is_standard(cls)):
        return "items"
    lazy = cls in (GeneratorType, AsyncGeneratorType, map, filter, zip, enumerate, reversed)
    builtin = cls.__module__ == "builtins" and cls.__name__.endswith("iterator")
    return "stream" if lazy or builtin or cls.__module__ == "itertools" else "object"


def is_standard(cls: type) -> bool:
    return str(cls.__module__).partition(".")[0] in sys.stdlib_module_names


@cache
def is_foreign(module: str) -> bool:
    """Whether it is an installed library's, whose insides are no promise of the project's."""
    is_own = str(module).partition(".")[0] in own_packages
    return not is_own and "-packages/" in repr(sys.modules.get(module))


def in_turn(rows: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each, then the second of each, and so on."""
    return (it for turn in itertools.zip_longest(*rows) for it in turn if it is not None)


def attributes(value: Any) -> dict[str, Any]:
    """An object's stored state, read without running any of its code."""
    cls: type = type(value)
    if isinstance(value, tuple):
        return dict(zip(getattr(cls, "_fields", ()), value, strict=False))
    found = {}
    for name, slot in _slots(cls):
        with suppress(AttributeError):
            found[name] = slot.__get__(value)
    with suppress(AttributeError, TypeError):
        found.update(object.__getattribute__(value, "__dict__"))
    return {name: item for name, item in found.items() if name[:2] != "__"}


@cache
def _slots(cls: type) -> list[tuple[str, MemberDescriptorType]]:
    members = (pair for base in reversed(cls.__mro__) for pair in vars(base).items())
    return [(name, slot) for name, slot in members if isinstance(slot, MemberDescriptorType)]


def state_of(value: Any) -> list[object]:
    """What it holds, to compare with what it holds later. None of its code is run."""
    state: list[object] = []
    queue, seen = [value], set()
    for item in itertools.islice(queue, _MOST_STATE):
        kind = kind_of(item)
        if type(item) in (*_SIMPLE, bytearray):
            state.append(copy.copy(item))
        elif kind not in ("items", "object") or is_foreign(type(item).__module__):
            state.append(id(item))
        elif id(item) not in seen and not isinstance(item, type | ModuleType | FunctionType):
            seen.add(id(item))
            held = item if kind == "items" else attributes(item)
            parts = itertools.chain(held, held.values()) if isinstance(held, dict) else held
            state.append(len(held))
            queue += itertools.islice(parts, _MOST_STATE)
    return state


def is_large(value: Any) -> bool:
    return len(state_of(value)) > _MOST_STATE // 2


def spoiled(value: Any) -> Any:
    """A wrong answer that could pass for a right one."""
    match kind_of(value):
        case "bool":
            return not value
        case "int" | "real":
            return value + 1
        case "text" if not value:
            return "?" if isinstance(value, str) else b"?"
        case "items" if not value:
            return {None: None} if isinstance(value, dict) else type(value)([None])
        case "text" | "items":
            return without_last(value)
        case "stream":
            return _restreamed(value, last=True, instead=(None,))
        case "choice":
            members = list(value.__class__)
            return members[members.index(value) - 1] if value in members else None
        case "none":
            return 0
    return None


def emptied(value: Any) -> Any:
    match kind_of(value):
        case "stream":
            return _restreamed(value, skip=sys.maxsize)
        case "text":
            return value[:0]
        case "items":
            return keeping(value, slice(0))
    return value - value


def without_first(value: Any) -> Any:
    if kind_of(value) == "stream":
        return _restreamed(value, skip=1)
    return keeping(value, slice(1, None))


def without_last(value: Any) -> Any:
    if kind_of(value) == "stream":
        return _restreamed(value, last=True)
    return keeping(value, slice(-1))


def with_items_spoiled(value: Any) -> Any:
    """The right number of items, and the right keys, but each value wrong."""
    if kind_of(value) == "stream":
        return _restreamed(value, change=spoiled)
    if isinstance(value, dict):
        changed = value.copy()
        for key, item in value.items():
            changed[key] = spoiled(item)
        return changed
    return type(value)(map(spoiled, value))


def with_part_spoiled(value: Any, part: str) -> Any:
    """A copy with one key, position or attribute wrong."""
    if isinstance(value, dict):
        changed = value.copy()
        changed[part] = spoiled(value[part])
        return changed
    if type(value) is tuple:
        at = int(part)
        return (*value[:at], spoiled(value[at]), *value[at + 1 :])
    wrong = spoiled(attributes(value)[part])
    if isinstance(value, tuple):
        return value._replace(**{part: wrong})  # type: ignore[attr-defined]
    changed = copy.copy(value)
    if changed is not value:
        object.__setattr__(changed, part, wrong)
    return changed


def keeping(value: Any, part: slice) -> Any:
    if isinstance(value, dict):
        kept = value.copy()
        for key in set(value).difference(list(value)[part]):
            del kept[key]
        return kept
    if isinstance(value, set | frozenset):
        return type(value)(sorted(value, key=repr)[part])
    return value[part]


def _restreamed(
    stream: Any,
    *,
    skip: int = 0,
    last: bool = False,
    change: Callable[[Any], Any] = lambda item: item,
    instead: tuple[None, ...] = (),
) -> Any:
    """Drop `skip` items, and the `last`; `instead` stands in for a stream that was empty."""

    def plain() -> Iterator[Any]:
        held: list[Any] = []
        for item in () if skip == sys.maxsize else itertools.islice(stream, skip, None):
            held.append(change(item))
            if len(held) > last:
                yield held.pop(0)
        yield from () if held else instead

    async def asynchronous() -> AsyncIterator[Any]:
        held: list[Any] = []
        seen = 0
        if skip == sys.maxsize:
            return
        async for item in stream:
            seen += 1
            if seen > skip:
                held.append(change(item))
            if len(held) > last:
                yield held.pop(0)
        for item in () if held else instead:
            yield item

    return asynchronous() if isinstance(stream, AsyncGeneratorType) else plain()
