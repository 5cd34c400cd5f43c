"""The seeds of a run: the user's where there are any that work, else adlc's own, else a model's.

One task finds them all, since any may be another's setup. Every shard repeats it, and so finds the
same.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from adlc.engine.seeds.seeder import Seeder
from adlc.guess.seeds.seed import Seed
from adlc.lab.specs import case_of
from adlc.llm.proposals import STRATEGY, Proposals
from adlc.llm.question import Arguments
from adlc.model.case import ArenaCase
from adlc.model.oracle import Expects, Owes
from adlc.model.spec import ToolCallSpec


def gather(
    seeder: Seeder,
    specs: Sequence[ToolCallSpec],
    tools: Sequence[str],
    own: Collection[str],
    proposals: Proposals | None,
) -> Iterator[list[Seed]]:
    """The seeds of each of `own`, as soon as they are known.

    Every shard searches for all the `tools`, so that all find the same seeds.
    """
    given: dict[str, list[Seed]] = {}
    for spec in (spec for spec in specs if spec.tool in tools and not spec.steps):
        given.setdefault(spec.tool, []).append(seeder.adopt(case_of(spec)))
    served = {name for name, seeds in given.items() if any(not seed.failure for seed in seeds)}
    last: dict[str, list[Seed]] = {name: [] for name in given}
    for seed in seeder.find([name for name in tools if name not in served]):
        seed = _from_steps(seeder, seed, specs) if seed.failure else seed
        if seed.tool.name in given or (seed.failure and proposals):
            last[seed.tool.name] = [seed]
        elif seed.tool.name in own:
            yield [_with_proposals(seed, proposals)]
    # These may need a setup, and now every tool that could give one has been tried.
    for name in (name for name in last if name in own):
        seeds = [replace(_after_setup(seeder, seed), is_given=True) for seed in given.get(name, ())]
        seeds += last[name] if all(seed.failure for seed in seeds) else ()
        if proposals and all(seed.failure for seed in seeds):
            seeds[-1:] = _proposed_seed(seeder, seeds[-1], proposals)
        yield [_with_proposals(seed, proposals) for seed in seeds]


def _after_setup(seeder: Seeder, seed: Seed) -> Seed:
    """A spec that expects nothing to happen may be meant to be refused."""
    wants_setup = seed.case.oracle(Owes) or not seed.case.oracle(Expects)
    return seeder.adopt(seed.case) if seed.failure and wants_setup else seed


def _from_steps(seeder: Seeder, nearest: Seed, specs: Sequence[ToolCallSpec]) -> Seed:
    """The judged call of a spec's steps after the calls before it, if that works."""
    for case in (case_of(it) for it in specs if it.steps and it.tool == nearest.tool.name):
        if not (seed := seeder.adopt(ArenaCase((*case.setup, case.call)))).failure:
            return replace(seed, oddities=nearest.oddities)
    return nearest


def _proposed_seed(seeder: Seeder, nearest: Seed, proposals: Proposals) -> list[Seed]:
    """`nearest`, and the first proposal that works, if any does."""
    for arguments in _ask(nearest, proposals):
        case = replace(nearest.case.with_arguments(arguments), oracles=())
        if not (seed := seeder.adopt(case)).failure:
            return [nearest, seed]
        # A call that failed may still have done harm, and the examination repeats these.
        nearest = replace(nearest, oddities=(*nearest.oddities, replace(case, strategy=STRATEGY)))
    return [nearest]


def _with_proposals(seed: Seed, proposals: Proposals | None) -> Seed:
    if proposals is None or seed.failure:
        return seed
    return replace(seed, proposals=tuple(_ask(seed, proposals)))


def _ask(seed: Seed, proposals: Proposals) -> list[Arguments]:
    return proposals.ask(seed.tool.declared, seed.case, seed.failure, seed.known.files)
