"""Traits of a call: short words for what it took and gave.

They decide which sabotage a function gets, which calls each one alters, and so which
tests could notice.
"""

import asyncio
import inspect
import itertools
import re
from functools import cache
from typing import Any

from adlc.gauntlet.suite.interceptor import ABSENT, Invocation
from adlc.gauntlet.suite.values import attributes, is_foreign, is_standard, kind_of

LONG_TEXT = 1024
MANY_ITEMS = 100
INPUT_CLASSES = {"zero", "negative", "empty", "accented", "long", "many"}
OF_REJECTED_CALLS = {"called", "raises", *INPUT_CLASSES}
_MOST_PARTS = 12

# Nobody owes a test with a name, a path or a mode that is 1 KB long.
_LABEL = re.compile(
    r"(^|_)(\w*name|key|\w*path|id|url|uri|file|dir|folder|root|kind|mode|word|label|prefix|suffix"
    r"|sep|separator|char|format|fmt|unit|code|locale|op|part|type|attr|field|version)$"
)


def of_arguments(call: Invocation) -> set[str]:
    traits = {"called"}
    names, given = call.function.parameters, call.given
    if names:
        traits |= _of_subject(names[0], call.subject)
    for name in names:
        value, default = given.get(name, ABSENT), call.defaults.get(name, ABSENT)
        if value is ABSENT:
            traits.add(f"omitted {name}")
            continue
        if type(value) is int:
            traits.add(f"whole {name}")
        if default is not ABSENT and not _same(value, default):
            traits.add(f"given {name}")
    for left, right in itertools.pairwise(names):
        a, b = given.get(left), given.get(right)
        if a is not None and b is not None and _family(a) is _family(b):
            traits.add(f"alike {left} {right}")
    return traits


def of_result(call: Invocation, result: Any) -> set[str]:
    kind = kind_of(result)
    if kind == "none" or result is NotImplemented:
        return {"nothing"} if result is None else set()
    traits = {"value", f"gives {kind}"}
    if kind == "object" and (inspect.iscoroutine(result) or isinstance(result, asyncio.Future)):
        traits.add("awaitable")
    if type(result) is type(call.subject) and kind != "bool":
        traits.add("like subject")
    if kind in ("int", "real"):
        traits.add("number")
    if kind == "int" and result > 0xFF:
        traits.add("wide")
        if result.bit_length() in (32, 64):
            traits.add("top bit")
    elif kind == "stream" or (kind in ("text", "items") and result):
        traits.add("filled")
        if kind != "text":
            traits.add("has items")
        if type(result) in (list, tuple) and len(result) > 1:
            traits.add("ordered")
    if kind in ("items", "object"):
        traits.update(f"part {part}" for part in _parts(call, result)[:_MOST_PARTS])
    return traits


def _of_subject(name: str, value: Any) -> set[str]:
    kind = kind_of(value)
    if kind in ("int", "real"):
        # Unlike `<`, `str` is safe on a decimal NaN.
        negative = value < 0 if kind == "int" else str(value)[0] == "-"
        return {"takes number", *(["negative"] if negative else [] if value else ["zero"])}
    if kind == "items":
        return {"takes items", *_of_length(len(value), MANY_ITEMS, "many")}
    if kind == "object" and value is not ABSENT:
        return {"takes object"}
    if kind != "text" or (isinstance(value, str) and _is_label(name)):
        return set()
    traits = {"takes text", *_of_length(len(value), LONG_TEXT, "long")}
    if isinstance(value, str):
        traits |= {"takes str"} if value.isascii() else {"takes str", "accented"}
    return traits


def _of_length(length: int, limit: int, beyond: str) -> list[str]:
    return ["sized", *([beyond] if length > limit else [] if length else ["empty"])]


def _parts(call: Invocation, result: Any) -> list[str]:
    """The fields of a record, as opposed to the items of a collection."""
    if isinstance(result, dict):
        return [c for c in call.function.constants if isinstance(c, str) and c in result]
    if type(result) is tuple:
        return [str(at) for at in range(len(result[:_MOST_PARTS])) if call.function.returns_tuple]
    if is_standard(type(result)) or any(result is given for given in call.args):
        return []
    fields = [n for n, it in attributes(result).items() if kind_of(it) not in ("none", "stream")]
    is_own = not is_foreign(type(result).__module__)
    return [n for n in fields if n[0] != "_" and (is_own or n in call.function.mentions)]


@cache
def _is_label(name: str) -> bool:
    return bool(_LABEL.search(name.lower()))


def _family(value: Any) -> type:
    return float if type(value) is int else type(value)


def _same(value: Any, default: Any) -> bool:
    simple = type(value) is type(default) and type(value) in (int, float, str, bytes)
    return value is default or (simple and value == default)
