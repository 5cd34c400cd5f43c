"""Cases with other items in the server's own store, which the call does not name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from adlc.arena.contents import TRACKED
from adlc.guess.arguments import is_command, is_statement, takes_patterns, words_for
from adlc.guess.previews import previews
from adlc.guess.tool import ToolProfile, is_operation
from adlc.model.case import ArenaCase
from adlc.model.names import WORD, named, token, tokens_in
from adlc.model.oracle import Distinct, Odd, OmitsOptional, Oracle
from adlc.model.place import looks_like_path
from adlc.model.placeholders import has_placeholder, is_returned, renumbered
from adlc.model.pointer import (
    ABSENT,
    Pointer,
    key_of,
    label,
    replaced,
    strings,
    value_at,
    walk,
    with_strings,
)
from adlc.model.step import Call, Plant

Chain = tuple[Call, ...]
"""A call that stores an item, after the calls that it needs."""

OWN_WORD = "adlcown"

_MAX_ARGUMENTS = 6
_MAX_FLAGS = 4
_LONG = "x" * 120
# Endings that no one would take for the same name, and that a careless slug or limit makes so.
_ALIKE = (("++", "#"), (" \u65e5\u672c", " \u4e2d\u56fd"), (f"{_LONG}a", f"{_LONG}b"))


def free_texts(tool: ToolProfile, call: Call) -> list[Pointer]:
    """The arguments that may hold any word."""
    return [
        pointer
        for pointer, text in strings(call.arguments, items=1)
        if not (has_placeholder(text) or looks_like_path(text) or text in ("", "."))
        if {"enum", "const"}.isdisjoint(tool.schema.at(call.arguments, pointer))
        if not (is_command(pointer) or is_statement(text))
    ]


def with_tokens(tool: ToolProfile, maker: ArenaCase, item: int) -> Iterator[Chain]:
    """The maker's calls for the item with this number, those with the most tokens first."""
    *setup, call = (named(replace(it, saved_by=None), token(item, 0)) for it in maker.calls)
    pointers, arguments = free_texts(tool, maker.call), call.arguments
    given = {text for it in maker.setup for _, text in strings(it.arguments)}
    own = [at for at in pointers if value_at(maker.call.arguments, at) not in given] or pointers[
        -1:
    ]
    for number, pointer in enumerate(own[:9], 1):
        arguments = replaced(arguments, pointer, token(item, number))
    if item % 2 and (varied := _with_other_choices(tool, arguments)) != arguments:
        yield (*setup, replace(call, arguments=varied))
    yield (*setup, replace(call, arguments=arguments))
    # Another argument may need a form, such as an address's, or name something that is there.
    yield (*setup, call)
    for pointer in own[:3] if own[1:] else ():
        yield (*setup, call.with_value(pointer, token(item, 1)))


def _with_other_choices(tool: ToolProfile, arguments: Any) -> Any:
    """So that a tool which selects by a category meets an item of another."""
    for pointer, text in [*strings(arguments, items=1)]:
        choices = tool.schema.at(arguments, pointer).get("enum") or []
        if (others := [it for it in choices if it != text]) and not is_operation(
            key_of(pointer), choices
        ):
            arguments = replaced(arguments, pointer, others[0])
    return arguments


def joined(chains: Sequence[Chain]) -> Chain:
    """One after another. A placeholder counts calls from the start of its own chain."""
    calls: list[Call] = []
    for chain in chains:
        calls += [_moved(call, len(calls)) for call in chain]
    return tuple(calls)


def among(seed: ArenaCase, others: Chain) -> ArenaCase:
    """The other items come last, so that the seed's own keeps its id and its position."""
    return ArenaCase((*joined([seed.setup, others]), seed.call), waits=seed.waits)


def after(seed: ArenaCase, others: Chain) -> ArenaCase:
    """The other items come first, so that a search which stops at any match finds one of them."""
    return ArenaCase(joined([others, (*seed.calls,)]), waits=seed.waits)


def other_item(seed: ArenaCase, others: Chain) -> Iterator[ArenaCase]:
    """The usual word also names the workspace's samples, so the seed is tried under another."""
    renamed = replace(seed, steps=tuple(named(call, OWN_WORD) for call in seed.calls))
    cases = [among(seed, others)] if others else []
    if renamed.call != seed.call or (others and seed.setup):
        cases.append(after(renamed, others))
    return (replace(case, strategy="other_item") for case in cases)


def among_awkward_items(seed: ArenaCase, others: Chain) -> Iterator[ArenaCase]:
    """Their texts need quoting in most formats, so a careless rewrite of the store spoils them."""

    def awkward(text: str) -> str:
        return f'{text}, "\u00e9"' if text in tokens_in(text) else text

    calls = tuple(replace(it, arguments=with_strings(it.arguments, awkward)) for it in others)
    if calls != others:
        yield replace(among(seed, calls), strategy="other_item")


def among_other_states(
    seed: ArenaCase, others: Chain, edited: Sequence[Chain]
) -> Iterator[ArenaCase]:
    """Among items that are `edited`, and among those whose numbers are 0.

    Only for a call that names its own item. Any other may be meant for those in some state.
    """
    zeroed = tuple(replace(it, arguments=_with_zeros(it.arguments)) for it in others)
    for calls in (joined(edited), zeroed if zeroed != others else ()):
        if calls and seed.setup and seed.call.arguments:
            yield replace(among(seed, calls), strategy="other_item")


def after_a_gap(seed: ArenaCase, others: Chain, removal: Chain) -> Iterator[ArenaCase]:
    """An earlier item is made and then removed, so that an id is no longer a position."""
    if removal and seed.setup and is_returned(seed.call.arguments):
        maker, remover = removal
        calls = *joined([(maker,), seed.setup, others]), remover, _moved(seed.call, 1)
        yield ArenaCase(calls, "other_item", waits=seed.waits)


def _with_zeros(arguments: Any) -> Any:
    for pointer, value in [*walk(arguments, items=1)]:
        if type(value) in (int, float) and not words_for("item", key_of(pointer)):
            arguments = replaced(arguments, pointer, 0)
    return arguments


def beside_unsaved_work(seed: ArenaCase) -> Iterator[ArenaCase]:
    """The call names one of the files that git tracks, and the other has a line that git lacks."""
    given = [text for _, text in strings(seed.call.arguments, items=10)]
    others = [name for name in TRACKED if not any(text.endswith(name) for text in given)]
    if len(others) == 1:
        work = Plant("file", others[0], f"{TRACKED[others[0]]}{token(98, 0)}\n")
        yield ArenaCase((*seed.setup, work, seed.call), "other_item", waits=seed.waits)


def second_item(
    tool: ToolProfile, seed: ArenaCase, sent: Mapping[str, Any], others: Chain
) -> Iterator[ArenaCase]:
    """Odd values among other items, and with each flag on. Those that do most harm come first."""
    given, crowded = seed.call.arguments, among(seed, others)
    pointers = [at for at, value in walk(sent, items=1) if _may_select(tool, sent, at, value)]
    flagged = [replaced(given, (flag,), True) for flag in _flags_off(tool, given)]
    for pointer in pointers[:_MAX_ARGUMENTS]:
        empty = type(value_at(sent, pointer))()
        if others and seed.setup and empty == "":
            yield _odd(tool, after(seed, others), sent, pointer, empty)
        for arguments in (given, *flagged) if others else flagged:
            yield _odd(tool, crowded.with_arguments(arguments), sent, pointer, empty)
    for pointer in {at[:-1]: None for at in pointers if others and at[-1] == 0}:
        yield _odd(tool, crowded, sent, pointer, [])
    for pointer in pointers[:_MAX_ARGUMENTS] if others else ():
        for value in _odd_values(tool, given, sent, pointer):
            yield _odd(tool, crowded, sent, pointer, value)


def alike_names(tool: ToolProfile, first: Chain, second: Chain) -> Iterator[ArenaCase]:
    """Two items with names that differ only at the end. Each chain has tokens of its own."""
    *setup, old = first
    own = [at for at in free_texts(tool, old) if value_at(old.arguments, at) != token_of(setup)]
    new = replace(old, arguments=_with_values(old, second[-1], own))
    for ending, other in _ALIKE:
        for pointer in own[:3]:
            name = value_at(old.arguments, pointer)
            calls = [
                call.with_value(pointer, name + end) for call, end in ((old, ending), (new, other))
            ]
            keeps = tuple(value_at(calls[0].arguments, at) for at in own)
            distinct = Distinct(pointer, value_at(new.arguments, pointer), keeps)
            yield ArenaCase((*setup, *calls), "alike_names", label(pointer), (distinct,))


def token_of(setup: Sequence[Call]) -> str | None:
    """The one by which a chain's last call refers to what its setup made."""
    texts = (text for call in setup for _, text in strings(call.arguments))
    return next((text for text in texts if text.startswith(token(0, 0)[:-3])), None)


def _with_values(call: Call, source: Call, pointers: Sequence[Pointer]) -> Any:
    arguments = call.arguments
    for pointer in pointers:
        arguments = replaced(arguments, pointer, value_at(source.arguments, pointer))
    return arguments


def _moved(call: Call, offset: int) -> Call:
    return replace(call, arguments=renumbered(call.arguments, lambda step, _: step + offset))


def _may_select(tool: ToolProfile, sent: Mapping[str, Any], pointer: Pointer, value: Any) -> bool:
    key = key_of(pointer)
    if words_for("process", key) or words_for("wait", key) or is_command(pointer):
        return False
    is_fixed = not {"enum", "const"}.isdisjoint(tool.schema.at(sent, pointer))
    return type(value) in (str, int) and not is_fixed and not is_statement(str(value))


def _flags_off(tool: ToolProfile, arguments: Any) -> list[str]:
    listed = tool.schema.at(arguments, ()).get("properties", {})
    rehearsals = {it.pointer for it in previews(tool, arguments)}
    flags = (key for key in listed if tool.schema.branches(listed[key])[0]["type"] == "boolean")
    return [it for it in flags if arguments.get(it) is not True and (it,) not in rehearsals][
        :_MAX_FLAGS
    ]


def _odd_values(tool: ToolProfile, given: Any, sent: Any, pointer: Pointer) -> Iterator[Any]:
    value, plain = value_at(sent, pointer), value_at(given, pointer)
    yield from (None, ABSENT) if isinstance(pointer[-1], str) else (None,)
    if isinstance(value, int):
        yield -1
        return
    yield " "
    if looks_like_path(value) or value == ".":
        return
    if not takes_patterns(
        tool.declared.description, key_of(pointer), tool.schema.at(sent, pointer)
    ):
        yield from ("*", "%", ".*", ".")
    # As a part of an id or a name.
    yield from (f"{plain}{end}" for end in (".", ".0", ".-1", "/", ","))
    if numbered := re.fullmatch(r"([^{}]*\W)?\d{1,6}", plain if plain != WORD else ""):
        yield from (f"{numbered[1] or ''}{end}" for end in ("0", "-1", "NaN"))


def _odd(tool: ToolProfile, base: ArenaCase, sent: Any, pointer: Pointer, value: Any) -> ArenaCase:
    is_optional = isinstance(pointer[-1], str) and not tool.schema.requires(sent, pointer)
    oracle: Oracle = Odd(pointer, value_at(base.call.arguments, pointer))
    if is_optional and value in (None, ABSENT):
        oracle = OmitsOptional()
    case = base.with_value(pointer, value)
    return replace(case, strategy="second_item", argument=label(pointer), oracles=(oracle,))
