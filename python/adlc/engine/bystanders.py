"""Finding by experiment which calls store an item, so that every tool can meet some."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any

from adlc.guess.about import guessed
from adlc.guess.seeds.seed import Seed
from adlc.lab.lab import Lab
from adlc.lab.wear import Reuse, Wear
from adlc.ledger.alterations import alterations
from adlc.ledger.delta import holding
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase
from adlc.model.errors import ProbeError
from adlc.model.names import named, token, tokens_in
from adlc.model.pointer import strings
from adlc.strategies import bystanders
from adlc.strategies.bystanders import Chain, joined, with_tokens
from adlc.strategies.siblings import own_siblings, siblings

MAX_COLLECTIONS = 4
_MAX_MAKERS = 12
_MAX_EDITED = 4
_MAX_ON_NEW_PROCESSES = 3


@dataclass(frozen=True, slots=True)
class Bystanders:
    # These calls put two items in each collection of the server's own.
    calls: Chain = ()
    # By tool, two chains that each store an item and keep the other's.
    pairs: dict[str, tuple[Chain, Chain]] = field(default_factory=dict)
    # The server does not read its store anew for each call, so it would keep them.
    are_remembered: bool = False
    # Each stores an item, and then has another tool edit it, as by marking it done.
    edited: tuple[Chain, ...] = ()
    # One call stores an item, and the other removes it.
    removal: Chain = ()


def find_bystanders(lab: Lab, seeds: Sequence[Seed], remembers: bool) -> Bystanders:
    """A tool creates if its tokens stay in a file that it was not given. Its name is not asked."""
    writers = [it for it in seeds if it.changes_state and not (it.failure or it.case.call.saved_by)]
    writers.sort(key=lambda it: (it.tool.kind != "creates", len(it.case.steps), it.tool.name))
    chains: list[Chain] = []
    pairs, collections, numbers = {}, set[tuple[str, str]](), count()
    for seed in [it for it in writers if bystanders.free_texts(it.tool, it.case.call)][
        :_MAX_MAKERS
    ]:
        firsts, seconds = ([*with_tokens(seed.tool, seed.case, next(numbers))] for _ in range(2))
        # The second item may have one more way to be made, with other choices.
        firsts[:0] = firsts[: len(seconds) - len(firsts)]
        for first, second in dict.fromkeys(zip(firsts, seconds, strict=True)):
            if not (seen := _run(lab, seed, joined([first, second]))) or not (own := _stores(seen)):
                continue
            is_adding = _has_stored(seen, first)
            if is_adding:
                pairs[seed.tool.name] = first, second
            # One that replaces what it stored last may be a setting, or else has lost an item.
            if (is_adding or seed.tool.should_add) and not own <= collections:
                collections |= own
                chains += [first, second] if is_adding else [first]
            break
        if len(chains) >= 2 * MAX_COLLECTIONS:
            lab.notes.unseen["harm to items beyond the first few collections of the server's"] = (
                None
            )
            break
    editors = (it for it in writers if pairs.keys() & {call.tool for call in it.case.setup})
    edited, removal = _later_states(lab, editors, numbers)
    if remembers:
        lab.wears(Wear.PRIMED)
    return Bystanders(joined(chains), pairs, remembers and bool(chains), edited, removal)


def _later_states(
    lab: Lab, editors: Iterable[Seed], numbers: Iterator[int]
) -> tuple[tuple[Chain, ...], Chain]:
    """The chains that edit an item, and one that removes it."""
    edited: list[Chain] = []
    removal: Chain = ()
    for seed in islice(editors, _MAX_MAKERS):
        word = token(next(numbers), 0)
        chain = tuple(named(call, word) for call in seed.case.calls)
        if (seen := _run(lab, seed, chain)) is None:
            continue
        deeds = {it.how for it in alterations(seen)}
        if "changed" in deeds and seen.has_kept([word]):
            edited.append(chain)
        elif "deleted" in deeds and len(chain) == 2:
            removal = removal or chain
    return tuple(edited[:_MAX_EDITED]), removal


def bystander_cases(
    lab: Lab, seed: Seed, sent: Mapping[str, Any], found: Bystanders, *, is_costly: bool
) -> Iterator[ArenaCase]:
    """`sent` are the seed's arguments with their ids.

    If each case `is_costly`, it takes a start of the server, and only the likeliest are made.
    """
    tool, plain = seed.tool, seed.awaited(seed.plain)
    if tool.is_resource or plain.call.saved_by:
        return
    if found.calls or seed.changes_state:
        yield from bystanders.other_item(plain, found.calls)
    if seed.failure or not seed.changes_state or tool.is_read_only:
        return
    yield from _limited(lab, _among_telling_items(lab, seed, found), is_costly)
    yield from _limited(lab, bystanders.second_item(tool, plain, sent, found.calls), is_costly)


def _among_telling_items(lab: Lab, seed: Seed, found: Bystanders) -> Iterator[ArenaCase]:
    """Those that are much like the call's own come first."""
    tool, plain = seed.tool, seed.awaited(seed.plain)
    if found.pairs.keys() & {call.tool for call in plain.setup}:
        yield from siblings(plain, found.calls, lab.tools.profile)
    if pair := found.pairs.get(tool.name):
        yield from bystanders.alike_names(tool, *pair)
        yield from own_siblings(plain, tool)
    yield from bystanders.after_a_gap(plain, found.calls, found.removal)
    yield from bystanders.among_other_states(plain, found.calls, found.edited)
    yield from bystanders.among_awkward_items(plain, found.calls)
    if not lab.target.settings.fixture:
        yield from bystanders.beside_unsaved_work(plain)


def _limited(lab: Lab, cases: Iterator[ArenaCase], is_costly: bool) -> Iterator[ArenaCase]:
    yield from islice(cases, _MAX_ON_NEW_PROCESSES if is_costly else None)
    if next(cases, None):
        note = "some cases among other items: each such case needs a restart of the server"
        lab.notes.unseen[note] = None


def _run(lab: Lab, seed: Seed, calls: Chain) -> Ledger | None:
    with suppress(ProbeError):
        seen = lab.run(seed.awaited(ArenaCase(calls)), Reuse.EXACT)
        return seen if guessed(seen).succeeded else None
    return None


def _stores(seen: Ledger) -> set[tuple[str, str]]:
    """The collections that gained the last call's tokens. Files in one folder are one."""
    tokens = [*tokens_in(str(seen.case.call.arguments))]
    given, found = [text for _, text in strings(seen.arguments)], set()
    for fact in holding(seen.delta.added, tokens):
        # A file that the call is given is like any other, unless it is a store of records.
        if fact.record or not any(text.endswith(fact.path) for text in given):
            is_new = seen.around[0].item(fact.path) is None
            found.add((fact.file.rpartition("/")[0], "") if is_new else (fact.file, fact.part))
    found |= {(it.probe, it.table) for it in seen.outcomes[-1].rows if it.holds(tokens)}
    if not found:
        return found
    # One list may hold several kinds of record, such as nodes and edges.
    made = (it for it in alterations(seen) if it.record and it.how == "created")
    return found | {(it.path, " ".join(it.new)) for it in made if tokens_in(str(it.new))}


def _has_stored(seen: Ledger, first: Chain) -> bool:
    """Whether the tokens of the first item were there before the last call, and still are."""
    tokens = [text for _, text in strings(first[-1].arguments) if tokens_in(text)]
    return not seen.delta.lost(tokens) and seen.has_kept(tokens)
