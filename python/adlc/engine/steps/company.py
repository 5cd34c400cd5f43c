"""What the cases of one tool need to know of the other tools."""

import posixpath
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from adlc.checks.observation import Observation
from adlc.engine.executor import Executor, Reuse
from adlc.engine.seeds.seed import UNCHANGED, Seed
from adlc.model.case import ArenaCase
from adlc.model.errors import ProbeError
from adlc.model.pointer import words
from adlc.model.records import masked
from adlc.model.step import Call, Fault
from adlc.strategies.neighbours import named

_MARK = "adlcfirst"
_MOST = 2
_MAX_READERS = 6
_OF_THE_PROCESS = frozenset(
    "recent history session sessions stats usage log logs current active status cache".split()
)


@dataclass(frozen=True, slots=True)
class Company:
    """`rank` counts the tools before this one that save in just the same way.

    The server `remembers` if it does not read its store anew for each call. `readers` may show
    what the seed stores, `partners` change the same files, and `dependents` build on it.
    """

    rank: int = 0
    remembers: bool = False
    readers: tuple[Call, ...] = ()
    partners: tuple[Call, ...] = ()
    dependents: tuple[ArenaCase, ...] = ()


def companies(
    executor: Executor, seeds: Sequence[Seed], chosen: Collection[str]
) -> dict[str, Company]:
    """By tool. Every shard has all the `seeds`, and so comes to the same ranks."""
    seeds = sorted(
        seeds, key=lambda it: (it.tool.kind != "creates", len(it.case.steps), it.tool.name)
    )
    writers = [
        it for it in seeds if not it.failure and it.changes_state and it.tool.writes is not False
    ]
    files: dict[str, set[str]] = {}
    ways: dict[str, object] = {}
    remembers = False
    for number, seed in enumerate(writers):
        with suppress(ProbeError):
            mark = _MARK + str(number).translate(str.maketrans("0123456789", "abcdefghij"))
            first = _watched(executor, seed, [named(call, mark) for call in seed.case.calls])
            second = _watched(executor, seed, seed.case.calls)
            remembers |= _has_remembered(first, second)
            shown = first if first.delta else second
            files[seed.tool.name] = {it.file.replace(mark, "") for it in shown.delta.facts}
            ways[seed.tool.name] = _way_of(shown, mark)
    executor.session.may_remember |= remembers
    ranks, found = Counter[object](), {}
    for seed in (it for it in seeds if it.tool.name in chosen):
        name, calls = seed.tool.name, seed.case.calls
        if name not in ways and seed.failure != UNCHANGED:
            continue
        others = [it for it in writers if it is not seed]
        sharing = (it for it in others if files.get(it.tool.name, set()) & files.get(name, set()))
        found[name] = Company(
            ranks[ways.get(name)],
            remembers,
            tuple(it.case.call for it in _readers(seed, seeds)),
            tuple(it.case.call for it in sharing if _starts(seed.case.setup, it.case.setup))[
                :_MOST
            ],
            tuple(it.plain for it in others if _starts(it.case.setup, calls))[:_MOST],
        )
        ranks[ways.get(name)] += 1
    return found


def watched(case: ArenaCase) -> ArenaCase:
    """With a fault that never comes, so that the call's changes are counted."""
    return replace(case, steps=(*case.steps[:-1], Fault("kill", 0), case.call), oracles=())


def _watched(executor: Executor, seed: Seed, calls: Sequence[Call]) -> Observation:
    case = ArenaCase(tuple(calls), waits="after_success" if seed.is_late else None)
    return executor.run(watched(case), Reuse.EXACT)


def _has_remembered(first: Observation, second: Observation) -> bool:
    """The files were put back between the two, so only memory can carry anything over."""
    one, other = first.delta, second.delta
    kept = (second.moments[1].data(path) or b"" for path in {it.path for it in other.facts})
    is_carried = any(_MARK.encode() in data for data in kept)
    return is_carried or (first.works and (not second.works or bool(one) > bool(other)))


def _way_of(seen: Observation, mark: str) -> object:
    """A store of the server's own goes by its name, and any other file by its type."""

    def kind(path: str) -> str:
        name = posixpath.basename(path)
        is_named = mark in path or any(name in value for value in seen.values)
        return posixpath.splitext(name)[1] if is_named else masked(path)

    return tuple(deed for deed, _ in seen.judged.points), frozenset(
        kind(it.path) for it in seen.delta.facts
    )


def _readers(seed: Seed, seeds: Sequence[Seed]) -> list[Seed]:
    """Not those that tell of the running process, which a restart rightly empties."""
    fitting = [
        it
        for it in seeds
        if it.tool.writes is False
        and not (it.failure or it.hosts)
        and _starts(seed.case.calls, it.case.setup)
        and _OF_THE_PROCESS.isdisjoint(words(it.tool.name))
    ]
    return sorted(fitting, key=lambda it: not it.tool.nouns & seed.tool.nouns)[:_MAX_READERS]


def _starts(calls: Sequence[Call], start: Sequence[Call]) -> bool:
    return tuple(calls[: len(start)]) == tuple(start)
