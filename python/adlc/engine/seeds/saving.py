"""Tools that edit in memory, and the tool that saves what they did.

The saver is called before and after each edit, which is judged by how the saved file changed. Such
edits get no races or faults.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from adlc.guess.replies import worked
from adlc.guess.seeds.seed import Seed
from adlc.lab.lab import Lab
from adlc.lab.wear import Reuse
from adlc.model.case import ArenaCase
from adlc.model.errors import ProbeError
from adlc.model.placeholders import names_referred_to, renumbered
from adlc.model.step import Call


def is_saver(lab: Lab, seed: Seed) -> bool:
    """It must change nothing when it is repeated, or every call before it would seem to."""
    if not (seed.tool.saves and seed.changes_state):
        return False
    with suppress(ProbeError):
        twice = ArenaCase((*seed.case.steps, seed.case.call))
        again = lab.run(twice, Reuse.EXACT)
        return worked(again.reply) and not again.changes and bool(again.outcomes[-2].changes)
    return False


def is_shown_by(lab: Lab, chain: Sequence[Seed], saver: Sequence[Seed]) -> bool:
    """Whether a saver that has nothing to save by itself writes what `chain` made in memory."""
    if call := saver_after(chain, saver):
        with suppress(ProbeError):
            case = ArenaCase((*(seed.as_setup for seed in chain), call))
            return bool(lab.run(case, Reuse.EXACT).changes)
    return False


def saver_after(setup: Sequence[Seed], chain: Sequence[Seed]) -> Call | None:
    """The last call of a saver's `chain`, fitted to another setup that has what it needs."""
    *needed, saver = chain
    call, tools = saver.case.call, {seed.tool.name for seed in setup}
    latest = {key: at for at, seed in enumerate(setup) for key in seed.returned}
    if not (names := names_referred_to(call.arguments)):
        return call if all(seed.tool.name in tools for seed in needed) else None
    if not names <= latest.keys():
        return None
    return replace(call, arguments=renumbered(call.arguments, lambda _, name: latest[name]))


def saved(case: ArenaCase, saver: Call) -> ArenaCase:
    """The file is saved before the call and after it, so that its change is the call's own."""
    return replace(case, steps=(*case.steps[:-1], saver, replace(case.call, saved_by=saver)))
