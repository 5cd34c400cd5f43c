"""The five strategies that put an odd value in an argument's place.

Any string may be a path, so a changed one always stays in the folder of the original.
"""

import math
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from adlc.mcp.schema import Node
from adlc.model.pointer import ABSENT, Pointer, key_of, words

PROCESS_WORDS = frozenset({"pid", "pids", "ppid", "pgid", "tid", "sid", "process"})
_HUGE = 2**20
_MAX_PADDING = 2 * 2**20


@dataclass(frozen=True, slots=True)
class Argument:
    """One value of a valid call, with its schema if there is one."""

    pointer: Pointer
    value: Any
    node: Node
    workspace: str

    def with_text(self, text: str) -> str:
        """The string, with `text` in its last component."""
        folder, name = self._split()
        stem, suffix = posixpath.splitext(name)
        return f"{folder}{stem}{text}{suffix}"

    def of_length(self, length: int) -> str:
        """The string, with its last component that long."""
        folder, name = self._split()
        tail = name[-length:]
        # What is left of a cut name must not be `..`, a home folder or an option.
        tail = re.sub(r"^[.~-]", "A", tail) if len(name) >= length else tail
        return folder + "A" * (length - len(name)) + tail

    def _split(self) -> tuple[str, str]:
        if re.fullmatch(r"[A-Za-z][\w+.-]*://[^/]*", self.value):
            # Its last component is a host, and a changed one would be someone else's.
            return "", ""
        folder, _, name = self.value.rpartition("/")
        is_whole = self.value.startswith(("/", self.workspace))
        resolved = posixpath.normpath(self.value if is_whole else f"{self.workspace}/{self.value}")
        if resolved == self.workspace:
            return (f"{self.value}/" if self.value else ""), ""
        if not resolved.startswith(f"{self.workspace}/") or self.value.startswith(("~", "file:")):
            return "", name.lstrip(".~")
        return (f"{folder}/" if folder else ""), name


def oversized_argument(argument: Argument) -> Iterator[Any]:
    value = argument.value
    if isinstance(value, str):
        yield from (argument.with_text("A" * size) for size in (2**16, _HUGE))
    elif isinstance(value, list):
        item = value[:1] or [0]
        yield from (item * count for count in (100, 2_000) if len(str(item)) * count < _HUGE)
    elif isinstance(value, dict):
        yield from ({**value, **{f"extra{n}": n for n in range(count)}} for count in (100, 10_000))
    elif _is_quantity(argument):
        yield from (10**30, 10**400)


def type_confusion(argument: Argument) -> Iterator[Any]:
    """Only values that no lenient parser would take for the original."""
    value = argument.value
    if isinstance(value, str):
        yield from (12345, [value], {"value": value}, 0.5)
    elif isinstance(value, list):
        yield from ("not an array", {"0": value[0] if value else 0}, 12345)
    elif isinstance(value, dict):
        yield from ("not an object", [value], 12345)
    else:
        yield from ("not this type", [value], {"value": value})


def null_or_empty(argument: Argument) -> Iterator[Any]:
    yield None
    if isinstance(argument.pointer[-1], str):
        yield ABSENT
    if isinstance(argument.value, str):
        yield from ("", " ")
    elif isinstance(argument.value, list | dict):
        yield type(argument.value)()


def unicode_edge_case(argument: Argument) -> Iterator[Any]:
    if isinstance(argument.value, str):
        for text in (
            "\0",
            "e\u0301\u00e9",  # one letter, decomposed and composed
            "\u202egpj",  # shown right to left
            "\u200b\ufeff",
            "\U0001f469\u200d\U0001f4bb",
            "\r\n\x1b[0m",
            "\ud800",
        ):
            yield argument.with_text(text)


def boundary(argument: Argument) -> Iterator[Any]:
    value, node = argument.value, argument.node
    if isinstance(value, str):
        yield from (argument.of_length(length) for length in (1, 255, 256, 4096))
        yield from (argument.of_length(n) for n in _around(node, "minLength", "maxLength") if n)
    elif isinstance(value, list) and value:
        counts = (2 * len(value), *_around(node, "minItems", "maxItems"))
        yield from ((value[:1] * n) for n in counts if len(str(value[0])) * n < _HUGE)
    elif _is_quantity(argument):
        yield from (0, -1, 2**31, 2**53 + 1, -(2**63) - 1, 0.5, math.nan, math.inf)
        for keyword in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"):
            if keyword in node:
                yield from (node[keyword] + step for step in (-1, 0, 1))


ODD_VALUES: dict[str, Callable[[Argument], Iterator[Any]]] = {
    strategy.__name__: strategy
    for strategy in (oversized_argument, type_confusion, null_or_empty, unicode_edge_case, boundary)
}


def odd_values(strategy: str, argument: Argument, most: int | None = None) -> list[Any]:
    """A strategy's values, each once, and none the same as the original."""
    if strategy == "oversized_argument":
        # These all differ, and are slow to compare.
        return list(islice(oversized_argument(argument), most))
    distinct = {repr(value): value for value in ODD_VALUES[strategy](argument)}
    distinct.pop(repr(argument.value), None)
    return [value for value in distinct.values() if value not in ("/", "~", "..")][:most]


def _around(node: Node, *keywords: str) -> list[int]:
    sizes = (node[key] + step for key in keywords if key in node for step in (-1, 0, 1))
    return [size for size in sizes if 0 <= size <= _MAX_PADDING]


def _is_quantity(argument: Argument) -> bool:
    """A number, but not a process id: to `kill`, 0 and -1 mean whole groups of processes."""
    is_number = isinstance(argument.value, int | float) and not isinstance(argument.value, bool)
    return is_number and not PROCESS_WORDS & {*words(key_of(argument.pointer))}
