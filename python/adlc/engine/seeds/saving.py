"""Tools that edit in memory, and the tool that saves what they did."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from adlc.engine.executor import Executor, Reuse
from adlc.engine.placeholders import renumbered, steps_referred_to
from adlc.engine.seeds.seed import Seed
from adlc.mcp.reading import worked
from adlc.model.case import ArenaCase
from adlc.model.errors import ProbeError
from adlc.model.step import Call


def is_saver(executor: Executor, seed: Seed) -> bool:
    """It must change nothing when it is repeated, or every call before it would seem to."""
    if not (seed.tool.saves and seed.changes_state):
        return False
    with suppress(ProbeError):
        twice = ArenaCase((*seed.case.steps, seed.case.call))
        again = executor.run(twice, Reuse.EXACT)
        return worked(again.reply) and not again.changes and bool(again.outcomes[-2].changes)
    return False


def saver_after(setup: Sequence[Seed], chain: Sequence[Seed]) -> Call | None:
    """The last call of a saver's `chain`, fitted to another setup that has what it needs."""
    *needed, saver = chain
    tools, call = [seed.tool.name for seed in setup], saver.case.call
    if any(seed.tool.name not in tools for seed in needed):
        return None
    moved = {at: tools.index(needed[at].tool.name) for at in steps_referred_to(call.arguments)}
    return replace(call, arguments=renumbered(call.arguments, moved.__getitem__))


def saved(case: ArenaCase, saver: Call) -> ArenaCase:
    """The file is saved before the call and after it, so that its change is the call's own."""
    return replace(case, steps=(*case.steps[:-1], saver, replace(case.call, saved_by=saver)))
