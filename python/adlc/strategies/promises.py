"""The cases that hold a tool to what it promises about its store. Each has one judged call."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from adlc.guess.arguments import is_forced, is_named_like_path, words_for
from adlc.guess.previews import previews
from adlc.guess.tool import ToolProfile, singular
from adlc.model.case import ArenaCase
from adlc.model.names import ABSENT_WORD, OTHER, WORD, named
from adlc.model.oracle import Keeps, NamesNothing, Oracle, Previews, Repeats, Twice
from adlc.model.placeholders import is_returned
from adlc.model.pointer import Pointer, key_of, label, replaced, strings, value_at, walk, words
from adlc.model.step import Call
from adlc.strategies.strategy import Argument, Kind, Variation, strategy

ABSENT_NUMBER = 987_654

_AGAIN = (
    "The tool does not look for the name before it stores. Refuse a name that is taken, or say in "
    "the description that it overwrites."
)
_ABSENT = (
    "The search's result for a missing item, such as -1, is used as if it were found. Reply with "
    "an error."
)


def dry_runs(tool: ToolProfile, seed: ArenaCase) -> Iterator[ArenaCase]:
    for pointer, asking, real in previews(tool, seed.call.arguments):
        with_real = replaced(seed.call.arguments, pointer, real)
        case = seed.with_arguments(replaced(with_real, pointer, asking))
        yield _as(case, "dry_run", pointer, Previews(pointer, real))


def twice(tool: ToolProfile, seed: ArenaCase) -> Iterator[ArenaCase]:
    if tool.is_idempotent:
        yield _as(ArenaCase((*seed.steps, seed.call)), "twice", (), Twice())


def repeated_items(tool: ToolProfile, seed: ArenaCase) -> Iterator[ArenaCase]:
    for pointer, value in walk(seed.call.arguments, items=1):
        is_single = isinstance(value, list) and len(value) == 1
        if is_single and tool.schema.at(seed.call.arguments, pointer).get("maxItems") != 1:
            case = seed.with_arguments(replaced(seed.call.arguments, pointer, value * 2))
            yield _as(case, "repeated_item", pointer, Repeats(pointer))


def create_again(
    tool: ToolProfile, before: Sequence[Call], call: Call, texts: Sequence[str]
) -> Iterator[ArenaCase]:
    """The calls `before` have made the thing that `call` makes, and put `texts` in it."""
    if texts and (tool.only_adds or (tool.makes_new_things and not is_forced(call.arguments))):
        yield _as(ArenaCase((*before, call)), "create_again", (), Keeps(tuple(texts), _AGAIN))


def with_other_item(seed: ArenaCase) -> ArenaCase | None:
    """After a longer setup, the other item could rightly go with its parent."""
    if len(seed.setup) != 1 or (other := named(seed.setup[0], OTHER)) == seed.setup[0]:
        return None
    return ArenaCase((*seed.setup, other, seed.call))


def absent_item(
    tool: ToolProfile, seed: ArenaCase, sent: Mapping[str, Any], stored: Sequence[str]
) -> Iterator[ArenaCase]:
    """`sent` are the seed's arguments with their ids, and `stored` is what its setup stored."""
    makes_one = tool.kind == "creates" or words_for("copying", tool.verb)
    pointers = [] if makes_one else _references(tool, seed)
    if not pointers and tool.kind == "deletes":
        pointers = [at for at, _ in strings(seed.call.arguments, 1) if is_named_like_path(at)][-1:]
    arguments, made_up = seed.call.arguments, []
    for pointer in pointers:
        given = value_at(arguments if is_named_like_path(pointer) else sent, pointer)
        made_up.append(_like(given))
        arguments = replaced(arguments, pointer, made_up[-1])
    if pointers:
        case = (with_other_item(seed) or seed).with_arguments(arguments)
        oracles = NamesNothing(tuple(map(str, made_up))), Keeps((*stored, OTHER), _ABSENT)
        yield _as(case, "absent_item", pointers[0], *oracles)


@strategy(Kind.CONTENT, likely=0)
def failing_last_item(argument: Argument) -> Iterator[Variation]:
    """The seed's item, and then one that names nothing, or is empty."""
    items = argument.value
    if argument.tool.writes is False or not (isinstance(items, list) and items):
        return
    if len(items) == argument.node.get("maxItems"):
        return
    holder = {"item": items[-1]}
    pointers = [at for at, _ in strings(holder, 1)]
    enums = [
        at
        for at in pointers
        if "enum"
        in argument.tool.schema.at(argument.sent, (*argument.pointer, len(items) - 1, *at[1:]))
    ]
    for text in (ABSENT_WORD, ""):
        bad = holder
        for pointer in (at for at in pointers if at not in enums):
            bad = replaced(bad, pointer, text)
        if bad != holder:
            yield Variation([*items, bad["item"]])
    yield Variation([*items, items[-1]])


def _references(tool: ToolProfile, seed: ArenaCase) -> list[Pointer]:
    """The arguments that name what the setup made."""
    given = {(key_of(at), text) for call in seed.setup for at, text in strings(call.arguments)}
    found = []
    for pointer, value in walk(seed.call.arguments, items=1):
        key = singular(["", *words(key_of(pointer))][-1])
        # A word of the tool's own name may as well stand for a place, such as a range of cells.
        is_name = words_for("item", key) or (value == WORD and key in tool.nouns)
        is_known = value in (text for _, text in given) or is_returned(value)
        is_id = type(value) in (int, str) and key == "id" and bool(seed.setup)
        if (
            type(value) in (int, str)
            and is_name
            and (is_known or is_id)
            and not is_named_like_path(pointer)
        ):
            found.append(pointer)
    return found


def _like(value: Any) -> Any:
    """Another of the same form."""
    if isinstance(value, int) or str(value).isdecimal():
        return type(value)(ABSENT_NUMBER)
    if WORD in value or not re.search(r"\d", value):
        folder, name = posixpath.split(value)
        return posixpath.join(folder, ABSENT_WORD + posixpath.splitext(name)[1])
    if re.fullmatch(r"[\da-f-]{8,}", value):
        uuid = "00000000-0000-4000-8000-000000000000"
        return uuid if len(value) == len(uuid) else re.sub(r"\w", "0", value)
    return re.sub(r"[\da-f]{8,}|\d+", lambda it: "9" * max(len(it[0]), 6), value)


def _as(case: ArenaCase, name: str, pointer: Pointer, *oracles: Oracle) -> ArenaCase:
    return replace(case, strategy=name, argument=label(pointer) or None, oracles=oracles)
