"""The values by which an argument can be followed into a request, a file or a row."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from adlc.api.records import TWIN_IDS, TWIN_NAME
from adlc.guess import arrival as guess
from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.examples import is_harmless
from adlc.mcp.schema import Node, Schema
from adlc.model.case import ArenaCase
from adlc.model.names import MARK, NUMBER, WORD
from adlc.model.oracle import AddsEntry, Arrives, Clears, Form, Oracle
from adlc.model.pointer import Pointer, key_of, label, replaced, value_at, with_strings

END, SECOND = "adlcend", "adlcsecond"
LONG_NUMBER = str(2**53 + 1)
"""The least that a float cannot hold."""
EAST, WEST = "2031-03-17", "2010-03-17"
"""The server's time zone was behind Greenwich on the one day, and will be ahead on the other."""

PRICE = 19.99
"""A hundred times this is a little less than 1999."""
MARKUP = f"1. [{MARK}]({END})"
"""An item of a numbered list, which holds a link."""

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LONG = 5_000
_MAX_OTHERS = 14


def text_values(builder: Builder, arguments: Any, pointer: Pointer) -> list[str]:
    """The first are the easiest to know again. The last are for a filter, which may leave out."""
    value, node = value_at(arguments, pointer), builder.tool.schema.at(arguments, pointer)
    if choices := node.get("enum"):
        return [it for it in choices if isinstance(it, str)][:_MAX_OTHERS]
    options = [it for it in builder.options(pointer, node) if isinstance(it, str)][:3]
    named = [*filter(is_harmless, guess.choices_in(node.get("description", "")))][:4]
    values = (_marked(value), value, *named, *options, SECOND, TWIN_NAME, TWIN_IDS[0], WORD, ".*")
    return [it for it in dict.fromkeys(values) if "{workspace}" not in it][:_MAX_OTHERS]


def _marked(value: str) -> str:
    if _DATE.match(value):
        return _DATE.sub(EAST, value)
    if re.fullmatch(r"[\da-f-]{32,}", value):
        return f"{value[:-4]}{NUMBER}"
    if value.startswith("https://"):
        return f"{value.rstrip('/')}/{MARK}"
    return value.replace(WORD, MARK) if WORD in value else MARK


def sign_of(value: str) -> str | None:
    """A part of it that nothing else would hold."""
    return next((it for it in (MARK, SECOND, EAST, str(NUMBER)) if it in value), None)


def exact_values(
    base: ArenaCase, builder: Builder, pointer: Pointer, *, is_whole: bool
) -> Iterator[ArenaCase]:
    """The value at `pointer` has arrived. If it `is_whole`, it was all that some field held."""
    arguments = base.call.arguments
    value, node = value_at(arguments, pointer), builder.tool.schema.at(arguments, pointer)
    for form, other in _forms(value, node, key_of(pointer), is_whole=is_whole):
        if _allows(node, other):
            changed = replaced(arguments, pointer, other)
            yield _case(base, pointer, changed, form, Arrives(pointer, form))
    if 0 in pointer and isinstance(value, str) and MARK in value:
        at = pointer[: len(pointer) - pointer[::-1].index(0) - 1]
        first = value_at(arguments, (*at, 0))
        items = [first, with_strings(first, lambda text: text.replace(MARK, SECOND))]
        if _allows(builder.tool.schema.at(arguments, at), items):
            changed = replaced(arguments, at, items)
            yield _case(base, at, changed, "second_entry", Arrives(at, "second_entry"))


def _forms(value: Any, node: Node, key: str, *, is_whole: bool) -> Iterator[tuple[Form, Any]]:
    if not isinstance(value, str):
        if node["type"] == "number" and is_whole and not guess.is_count(key):
            yield from (("fraction", it) for it in (value + 0.25, PRICE))
    elif _DATE.fullmatch(value):
        yield from (("calendar_date", day) for day in (EAST, WEST))
    elif _DATE.match(value):
        yield "zoned_time", f"{EAST}T10:30:00+02:00"
    elif "enum" not in node:
        yield "long_number", LONG_NUMBER
        if value == MARK and is_whole:
            yield "markup", MARKUP
            yield "foreign_text", f"{MARK}\u00eb\u65e5\u672c\U0001f600{END}"
            if not guess.tells_of_limit(node.get("description", "")):
                length = min(_LONG, node.get("maxLength", _LONG)) - len(MARK + END)
                yield "long_text", MARK + "x" * length + END


def emptied(base: ArenaCase, builder: Builder, pointer: Pointer) -> Iterator[ArenaCase]:
    """The call that stores a value, and then the same call with 0, false, "" or []."""
    arguments = base.call.arguments
    at = pointer[:-1] if pointer[-1] == 0 else pointer
    value, node = value_at(arguments, at), builder.tool.schema.at(arguments, at)
    empty = 0 if isinstance(value, float) else type(value)()
    # A default of that kind is the tool's way to say that nothing was given.
    is_for_nothing = node.get("default") == empty or not guess.may_be_empty(key_of(at), empty)
    changed = replaced(arguments, at, empty)
    if _allows(node, empty) and not is_for_nothing:
        twice = replace(base, steps=(*base.steps, base.call))
        yield _case(twice, at, changed, "empty_value", Clears(at))


def first_page(base: ArenaCase, builder: Builder, pointer: Pointer) -> Iterator[ArenaCase]:
    """For the number of a page, where the schema counts them from 1."""
    node = builder.tool.schema.at(base.call.arguments, pointer)
    if guess.is_page(key_of(pointer)) and node.get("minimum", node.get("default")) == 1:
        changed = replaced(base.call.arguments, pointer, 1)
        yield _case(base, pointer, changed, "first_page", Arrives(pointer, "first_page"))


def added_to(base: ArenaCase, pointer: Pointer) -> Iterator[ArenaCase]:
    """The call that adds an entry to a record's list, and then one that adds another.

    It is only for a tool that reads the record first. Otherwise the API may be the one that adds.
    """
    if pointer[-1] == 0 and value_at(base.call.arguments, pointer) == MARK:
        twice = replace(base, steps=(*base.steps, base.call))
        changed = replaced(base.call.arguments, pointer, SECOND)
        yield _case(twice, pointer[:-1], changed, "added_entry", AddsEntry())


def _allows(node: Node, value: Any) -> bool:
    """The whole call is not asked about, since it may hold placeholders."""
    return not Schema(node).forbids(value)


def _case(base: ArenaCase, at: Pointer, arguments: Any, strategy: str, oracle: Oracle) -> ArenaCase:
    case = base.with_arguments(arguments)
    return replace(case, strategy=strategy, argument=label(at), oracles=(oracle,))
