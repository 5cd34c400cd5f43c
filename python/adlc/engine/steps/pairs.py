"""Finding by experiment two calls of one tool that each store a word of their own."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from adlc.guess.arguments import is_named_like_path
from adlc.guess.replies import worked
from adlc.ledger.facts import changed_facts
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase
from adlc.model.placeholders import is_returned
from adlc.model.pointer import Pointer, strings, walk
from adlc.model.step import Call

# Of one length, so that one written over the other leaves nothing of it.
ALPHA, BRAVO = "adlcalpha", "adlcbravo"

_MAX_POINTERS = 5
_MAX_PLACES = 2

Look = Callable[[ArenaCase], Ledger]
Pair = tuple[Call, Call]


class Pairs(NamedTuple):
    """The second of `adding` keeps what the first stored, and that of `replacing` does not.

    `is_apart` if the two of `adding` write different files.
    """

    adding: Pair | None = None
    replacing: Pair | None = None
    is_apart: bool = False


def find_pairs(usual: Ledger, look: Look) -> Pairs:
    """`usual` is a run of the seed."""
    setup, call = usual.case.setup, usual.case.call
    adding = replacing = None
    is_apart = False
    for first, second in _candidates(usual):
        if adding and replacing:
            break
        seen = look(ArenaCase((*setup, first), then=(second,)))
        later = seen.between(1, 2)
        if seen.later and worked(seen.reply) and worked(seen.later[0][1]):
            if first == call and later and seen.delta:
                adding = adding or (first, second)
            elif seen.delta.growth([ALPHA]) > 0 and later.growth([BRAVO]) > 0:
                if later.lost([ALPHA]):
                    replacing = replacing or (first, second)
                elif not adding:
                    adding, files = (first, second), {fact.path for fact in later.facts}
                    is_apart = files.isdisjoint(fact.path for fact in seen.delta.facts)
    return Pairs(adding, replacing, is_apart)


def free_texts(usual: Ledger) -> list[Pointer]:
    schema, found = usual.tool.schema, []
    for pointer, text in strings(usual.case.call.arguments, items=1):
        is_fixed = not {"enum", "const"}.isdisjoint(schema.at(usual.arguments, pointer))
        if not (
            is_fixed or is_named_like_path(pointer) or is_returned(text) or "{workspace}" in text
        ):
            found.append(pointer)
    return found[:_MAX_POINTERS]


def _candidates(usual: Ledger) -> Iterator[Pair]:
    call, pointers = usual.case.call, free_texts(usual)
    found = dict(_other_lines(usual, pointers))
    for pointer in (each for each in pointers if each not in found):
        first, second = (call.with_value(pointer, word) for word in (ALPHA, BRAVO))
        for old, line in found.items():
            second = second.with_value(old, line)
        yield first, second
        for place, value in islice(_next_places(usual), _MAX_PLACES):
            if place != pointer:
                yield first, second.with_value(place, value)
    yield call, call


def _next_places(usual: Ledger) -> Iterator[tuple[Pointer, int | str]]:
    """For an edit of a document by a paragraph's number or a cell's name, the next one."""
    if any(_is_document(item.data) for _, item in usual.written()):
        for pointer, value in walk(usual.case.call.arguments, items=1):
            if type(value) is int:
                yield pointer, value + 1
            elif cell := re.fullmatch(r"([A-Z]{1,2})(\d{1,4})", str(value)):
                yield pointer, f"{cell[1]}{int(cell[2]) + 1}"


def _is_document(data: bytes) -> bool:
    return data.startswith(b"PK\3\4")


def _text_in(data: bytes) -> str:
    """Of an office document, its runs of text, with the likeliest to be prose last."""
    if not _is_document(data):
        return data.decode(errors="replace")
    facts, _ = changed_facts("", {}, {"": data})
    runs = (re.fullmatch(r"<(\w+:)?t\b[^>]*>([^<&]+)<.*", it.text) for it in facts.elements())
    return "\n".join(sorted((run[2] for run in runs if run), key=len))


def _other_lines(usual: Ledger, pointers: list[Pointer]) -> Iterator[tuple[Pointer, str]]:
    """For an argument that quotes the text which an edit replaces, another line of that file."""
    given = dict(strings(usual.case.call.arguments, items=1))
    for fact in (fact for fact in usual.delta.removed if fact.text and not fact.record):
        old, new = (_text_in(it.data(fact.path) or b"") for it in usual.moments[:2])
        lines = (line.strip() for line in reversed(old.splitlines()[:100]))
        other = next((it for it in lines if it and old.count(it) == new.count(it) == 1), None)
        for pointer in pointers if other else ():
            quoted = given[pointer]
            if other and quoted in fact.text and old.count(quoted) > new.count(quoted):
                yield pointer, other
