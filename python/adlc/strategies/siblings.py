"""Cases with an item that is much like the seed's own, and that the call must tell from it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product

from adlc.guess.arguments import takes_patterns, words_for
from adlc.guess.tool import ToolProfile, singular
from adlc.model.case import ArenaCase
from adlc.model.names import SIBLING, WORD, in_letters, token
from adlc.model.placeholders import has_returned_id, is_returned, renumbered, steps_referred_to
from adlc.model.pointer import key_of, strings, value_at, walk
from adlc.model.step import Call
from adlc.strategies.bystanders import OWN_WORD, Chain, free_texts

_MOST = 3
_STEP = 3
_LONGER = (f"{{}}{token(SIBLING, 0)}", f"{token(SIBLING, 0)}{{}}")


def siblings(
    seed: ArenaCase, others: Chain, tool_named: Callable[[str], ToolProfile]
) -> Iterator[ArenaCase]:
    """They are made by the seed's own setup, and so have the same parent."""
    ids = [text for _, text in strings(seed.call.arguments, items=1) if has_returned_id(text)]
    if ids:
        step = max(steps_referred_to(ids))
        cases = _with_same_values(seed, step, tool_named(seed.setup[step].tool), others)
    elif seed.setup:
        cases = _with_longer_name(seed, *map(tool_named, (seed.setup[-1].tool, seed.call.tool)))
    else:
        return
    yield from (ArenaCase(calls, "other_item", waits=seed.waits) for calls in cases)


def _with_longer_name(seed: ArenaCase, maker: ToolProfile, tool: ToolProfile) -> Iterator[Chain]:
    """For an argument that repeats one of the setup's, and is not said to be a pattern."""
    made, given = seed.setup[-1], seed.call.arguments
    names = {
        (singular(key_of(at)), text)
        for at, text in strings(given, items=1)
        if not takes_patterns(tool.declared.description, key_of(at), tool.schema.at(given, at))
    }
    texts = {at: value_at(made.arguments, at) for at in free_texts(maker, made)}
    repeated = [at for at in texts if (singular(key_of(at)), texts[at]) in names]
    for pointer, form in product(repeated[:_MOST], _LONGER):
        sibling = made.with_value(pointer, form.format(texts[pointer]))
        for other in (at for at in texts if at not in repeated):
            sibling = sibling.with_value(other, texts[pointer] + token(SIBLING, 1))
        yield (*seed.setup, sibling, seed.call)


def own_siblings(seed: ArenaCase, tool: ToolProfile) -> Iterator[ArenaCase]:
    """For a tool that stores an item, and may set it anew: once it has stored a sibling too."""
    first, texts = seed.call, free_texts(tool, seed.call)
    for number, pointer in enumerate(texts):
        if value_at(first.arguments, pointer) == WORD:
            first = first.with_value(pointer, OWN_WORD + in_letters(number))
    numbers = [at for at, it in walk(first.arguments, items=1) if type(it) in (int, float)]
    if numbers:
        value = value_at(first.arguments, numbers[-1]) + _STEP
        again = first.with_value(numbers[-1], value)
    elif texts[1:]:
        again = first.with_value(texts.pop(), "adlcnew")
    else:
        return
    for pointer, form in product(texts[:_MOST], _LONGER):
        sibling = first.with_value(pointer, form.format(value_at(first.arguments, pointer)))
        yield ArenaCase((*seed.setup, first, sibling, again), "other_item", waits=seed.waits)


def _with_same_values(
    seed: ArenaCase, step: int, maker: ToolProfile, others: Chain
) -> Iterator[Chain]:
    """For a call that names the item of this `step` by its id. The sibling differs in one text."""
    setup, made, end = seed.setup, seed.setup[step], len(seed.setup)

    def to_sibling(call: Call) -> Call:
        moved = renumbered(call.arguments, lambda at, _: at if at < step else at - step + end)
        return replace(call, arguments=moved)

    later = [to_sibling(call) for call in setup[step + 1 :]]
    if not all(is_returned(call.arguments) for call in later):
        later = []
    for pointer in free_texts(maker, made)[:_MOST]:
        yield (*setup, made.with_value(pointer, token(SIBLING, 0)), *later, seed.call)
    for pointer in free_texts(maker, made)[:1]:
        yield _after_older(seed, step, made.with_value(pointer, token(SIBLING, 0)))
    if end == 1 and others and not is_returned(others) and (texts := free_texts(maker, made)):
        # Once the first item is gone, an id is no longer a position.
        second = made.with_value(texts[0], value_at(made.arguments, texts[0]) + "two")
        yield (made, second, *others, seed.call, to_sibling(seed.call))


def _after_older(seed: ArenaCase, step: int, sibling: Call) -> Chain:
    """The sibling comes first, and has another value for each number that the call sets."""
    for key, value in sibling.arguments.items():
        if (
            type(value) in (int, float)
            and key in seed.call.arguments
            and not words_for("item", key)
        ):
            sibling = sibling.with_value((key,), value + _STEP)
    later = (
        replace(call, arguments=renumbered(call.arguments, lambda at, _: at + (at >= step)))
        for call in seed.calls[step:]
    )
    return (*seed.setup[:step], sibling, *later)
