"""What the cases of one tool need to know of the other tools."""

import posixpath
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from adlc.engine.seeds.memory import marked
from adlc.guess.arguments import words_for
from adlc.guess.seeds.seed import UNCHANGED, Seed
from adlc.lab.lab import Lab
from adlc.lab.wear import Reuse, Wear
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase
from adlc.model.errors import ProbeError
from adlc.model.names import in_letters
from adlc.model.records import masked
from adlc.model.step import Call, Fault

_MOST = 2
_MAX_READERS = 6


@dataclass(frozen=True, slots=True)
class Related:
    """`rank` counts the tools before this one that save in just the same way.

    The server `remembers` if it does not read its store anew for each call. `readers` may show
    what the seed stores, `partners` change the same files, and `dependents` build on it.
    """

    rank: int = 0
    remembers: bool = False
    readers: tuple[Call, ...] = ()
    partners: tuple[Call, ...] = ()
    dependents: tuple[ArenaCase, ...] = ()
    # No tool before this one saves anything.
    is_first: bool = True


def related_tools(
    lab: Lab, seeds: Sequence[Seed], chosen: Collection[str], remembers: bool
) -> dict[str, Related]:
    """By tool. Every shard has all the `seeds`, and so comes to the same ranks."""
    seeds = sorted(
        seeds, key=lambda it: (it.tool.kind != "creates", len(it.case.steps), it.tool.name)
    )
    writers = [
        it
        for it in seeds
        if it.changes_state and it.tool.writes is not False
        if not (it.failure or it.case.call.saved_by)
    ]
    files: dict[str, set[str]] = {}
    ways: dict[str, object] = {}
    for number, seed in enumerate(writers):
        case = seed.awaited(seed.plain)
        if remembers:
            case = marked(case, in_letters(number))
        with suppress(ProbeError):
            seen = lab.run(watched(case), Reuse.EXACT)
            files[seed.tool.name] = {fact.file for fact in seen.delta.facts}
            ways[seed.tool.name] = _way_of(seen)
    if remembers:
        lab.wears(Wear.PRIMED)
    ranks, found = Counter[object](), dict[str, Related]()
    for seed in (it for it in seeds if it.tool.name in chosen):
        name, calls = seed.tool.name, seed.case.calls
        if name not in ways and seed.failure != UNCHANGED:
            continue
        others = [it for it in writers if it is not seed]
        sharing = (it for it in others if files.get(it.tool.name, set()) & files.get(name, set()))
        found[name] = Related(
            ranks[ways.get(name)],
            remembers,
            tuple(it.case.call for it in _readers(seed, seeds)),
            tuple(it.case.call for it in sharing if _starts(seed.case.setup, it.case.setup))[
                :_MOST
            ],
            tuple(it.plain for it in others if _starts(it.case.setup, calls))[:_MOST],
            is_first=not any(map(files.get, found)),
        )
        ranks[ways.get(name)] += 1
    return found


def watched(case: ArenaCase) -> ArenaCase:
    """With a fault that never comes, so that the call's changes are counted."""
    return replace(case, steps=(*case.steps[:-1], Fault("kill", 0), case.call), oracles=())


def _way_of(seen: Ledger) -> object:
    """A store of the server's own goes by its name, and any other file by its type."""

    def kind(path: str) -> str:
        name = posixpath.basename(path)
        is_named = any(name in value or value in name for value in seen.values if value[3:])
        return posixpath.splitext(name)[1] if is_named else masked(path)

    return tuple(deed for deed, _ in seen.judged.points), frozenset(
        kind(it.path) for it in seen.delta.facts
    )


def _readers(seed: Seed, seeds: Sequence[Seed]) -> list[Seed]:
    """Not those that tell of the running process, which a restart rightly empties."""
    fitting = [
        it
        for it in seeds
        if not (it.tool.writes or it.changes_state)
        and not (it.failure or it.sends or words_for("this run", it.tool.name))
        and _starts(seed.case.calls, it.case.setup)
    ]
    return sorted(fitting, key=lambda it: not it.tool.nouns & seed.tool.nouns)[:_MAX_READERS]


def _starts(calls: Sequence[Call], start: Sequence[Call]) -> bool:
    return tuple(calls[: len(start)]) == tuple(start)
