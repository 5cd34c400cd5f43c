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

from adlc.guess.arguments import is_wait, words_for
from adlc.mcp.schema import Node
from adlc.model.oracle import MayBeInvalid, Odd, OmitsOptional
from adlc.model.placeholders import is_returned
from adlc.model.pointer import ABSENT, Pointer, key_of, value_at
from adlc.strategies.strategy import Argument, Kind, Variation, strategy

_HUGE = 2**20
_MAX_PADDING = 2 * 2**20


@dataclass(frozen=True, slots=True)
class Original:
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


def oversized_argument(original: Original) -> Iterator[Any]:
    value = original.value
    if isinstance(value, str):
        yield from (original.with_text("A" * size) for size in (2**16, _HUGE))
    elif isinstance(value, list):
        item = value[:1] or [0]
        yield from (item * count for count in (100, 2_000) if len(str(item)) * count < _HUGE)
    elif isinstance(value, dict):
        yield from ({**value, **{f"extra{n}": n for n in range(count)}} for count in (100, 10_000))
    elif _is_quantity(original):
        yield from (10**30, 10**400)


def type_confusion(original: Original) -> Iterator[Any]:
    """Only values that no lenient parser would take for the original."""
    value = original.value
    if isinstance(value, str):
        yield from (12345, [value], {"value": value}, 0.5)
    elif isinstance(value, list):
        yield from ("not an array", {"0": value[0] if value else 0}, 12345)
    elif isinstance(value, dict):
        yield from ("not an object", [value], 12345)
    else:
        yield from ("not this type", [value], {"value": value})


def null_or_empty(original: Original) -> Iterator[Any]:
    yield None
    if isinstance(original.pointer[-1], str):
        yield ABSENT
    if isinstance(original.value, str):
        yield from ("", " ")
    elif isinstance(original.value, list | dict):
        yield type(original.value)()


def unicode_edge_case(original: Original) -> Iterator[Any]:
    if isinstance(original.value, str):
        for text in (
            "\0",
            "e\u0301\u00e9",  # one letter, decomposed and composed
            "\u202egpj",  # shown right to left
            "\u200b\ufeff",
            "\U0001f469\u200d\U0001f4bb",
            "\r\n\x1b[0m",
            "\ud800",
        ):
            yield original.with_text(text)


def boundary(original: Original) -> Iterator[Any]:
    value, node = original.value, original.node
    if isinstance(value, str):
        yield from (original.of_length(length) for length in (1, 255, 256, 4096))
        yield from (original.of_length(n) for n in _around(node, "minLength", "maxLength") if n)
    elif isinstance(value, list) and value:
        counts = (2 * len(value), *_around(node, "minItems", "maxItems"))
        yield from ((value[:1] * n) for n in counts if len(str(value[0])) * n < _HUGE)
    elif _is_quantity(original):
        yield from (0, -1, 2**31, 2**53 + 1, -(2**63) - 1, 0.5, math.nan, math.inf)
        for keyword in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"):
            if keyword in node:
                yield from (node[keyword] + step for step in (-1, 0, 1))


ODD_VALUES: dict[str, Callable[[Original], Iterator[Any]]] = {
    values.__name__: values
    for values in (oversized_argument, type_confusion, null_or_empty, unicode_edge_case, boundary)
}


def odd_values(name: str, original: Original, most: int | None = None) -> list[Any]:
    """A strategy's values, each once, and none the same as the original."""
    if name == "oversized_argument":
        # These all differ, and are slow to compare.
        return list(islice(oversized_argument(original), most))
    distinct = {repr(value): value for value in ODD_VALUES[name](original)}
    distinct.pop(repr(original.value), None)
    return [value for value in distinct.values() if value not in ("/", "~", "..")][:most]


def _declare(name: str) -> None:
    # What a server says of a wrong type tells which validator the argument goes through.
    @strategy(Kind.ODD_VALUE, name=name, likely=int(name == "type_confusion"))
    def variations(argument: Argument) -> Iterator[Variation]:
        schema, sent, pointer = argument.tool.schema, argument.sent, argument.pointer
        value = argument.value
        if isinstance(value, str) and is_returned(value):
            value = value_at(sent, pointer)
        is_optional = isinstance(pointer[-1], str) and not schema.requires(sent, pointer)
        # A seed that its own schema forbids shows only that the schema is wrong.
        oracles = () if schema.forbids(sent) else (MayBeInvalid(),)
        odd = Odd(pointer, argument.value)
        waits = is_wait(key_of(pointer), argument.tool.name)
        # A megabyte takes many servers seconds just to log, which proves nothing.
        is_brief = name == "oversized_argument" or (isinstance(value, str) and not argument.role)
        original = Original(pointer, value, argument.node, "{workspace}")
        for option in odd_values(name, original, 1 if is_brief else None):
            # Most servers, and most clients, take null for "left out".
            omits = is_optional and (option is ABSENT or option is None)
            # Left out, it has its default, which may be long too.
            is_long = omits or (isinstance(option, int | float) and not option <= 1)
            if not (waits and is_long and not isinstance(value, str)):
                yield Variation(option, (), (OmitsOptional(),) if omits else (*oracles, odd))


for _name in ODD_VALUES:
    _declare(_name)


def _around(node: Node, *keywords: str) -> list[int]:
    sizes = (node[key] + step for key in keywords if key in node for step in (-1, 0, 1))
    return [size for size in sizes if 0 <= size <= _MAX_PADDING]


def _is_quantity(original: Original) -> bool:
    """A number, but not a process id: to `kill`, 0 and -1 mean whole groups of processes."""
    is_number = isinstance(original.value, int | float) and not isinstance(original.value, bool)
    return is_number and not words_for("process", key_of(original.pointer))
