"""The cases of several steps that fit one tool, from the cheapest to those that take restarts.

A kill or a restart costs a start of the server. So of the tools that save in the same way, by the
same operations on the same store, only the first gets them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from adlc.engine.steps.pairs import ALPHA, BRAVO, Pairs, find_pairs, free_texts
from adlc.engine.steps.related import Related, watched
from adlc.guess.about import guessed
from adlc.guess.seeds.seed import Seed
from adlc.lab.controls import runs_of
from adlc.lab.lab import Lab
from adlc.lab.wear import Reuse
from adlc.ledger.ledger import Ledger, texts_of
from adlc.model.case import ArenaCase
from adlc.model.names import named
from adlc.model.oracle import Keeps
from adlc.model.records import records_in
from adlc.model.step import Call, Fault, FaultKind, Restart, Step, Together
from adlc.strategies import promises

MAX_RANK = 4
"""How many tools that save in one way get the cases that may take a start of the server each."""

_CORRUPT = (
    "A store that cannot be read is taken for an empty one, and then saved. Only a missing file is "
    "empty: refuse the call, or move the damaged file aside."
)


class StepCases:
    """Some cases depend on experiments, which are made between them and are not judged."""

    def __init__(
        self,
        lab: Lab,
        seed: Seed,
        related: Related,
        reuse: Reuse,
        wants: Callable[[str], bool],
    ) -> None:
        self._lab, self._seed, self._related = lab, seed, related
        self._reuse, self._wants = reuse, wants
        self._tool, self._plain = seed.tool, seed.plain
        self._can_restart = not lab.target.runs_elsewhere
        # What the experiments have found so far.
        self.pairs = Pairs()

    def cases(self) -> Iterator[ArenaCase]:
        return (case for case in self._cases() if self._wants(case.strategy))

    def _cases(self) -> Iterator[ArenaCase]:
        seed, related, tool, plain = self._seed, self._related, self._tool, self._plain
        if seed.failure:
            yield from self._kept_in_memory()
            return
        if tool.writes is not False and (seed.changes_state or seed.hosts):
            yield from promises.dry_runs(tool, plain)
        if tool.writes is False or not seed.changes_state or plain.call.saved_by:
            return
        if not (usual := self._look(watched(plain))).delta:
            yield from self._kept_in_memory()
            return
        usual = replace(usual, case=plain)
        yield from promises.twice(tool, plain)
        yield from promises.repeated_items(tool, plain)
        yield from promises.absent_item(tool, plain, usual.arguments, texts_of(plain.setup))
        for later in related.dependents:
            own = later.calls[len(plain.steps) :]
            yield from promises.create_again(tool, later.calls, plain.call, texts_of(own))
        if self._reuse is Reuse.RESTART and related.rank >= MAX_RANK:
            self._note(
                "races and faults in further tools that save in the same way: each such case needs "
                "a restart of the server"
            )
            return
        self.pairs = pairs = find_pairs(usual, self._look)
        if pair := pairs.replacing:
            yield from promises.create_again(tool, (*plain.setup, pair[0]), pair[1], [ALPHA])
        yield from self._together(pairs)
        # A fault can destroy only what the call writes over.
        pair = (pairs.is_apart and pairs.replacing) or pairs.adding or pairs.replacing
        base = (
            ArenaCase((*plain.setup, *pair)) if pair else promises.with_other_item(plain) or plain
        )
        if pair is None and base is not plain and not self._look(base).delta:
            base = plain
        if not self._lab.target.is_watched:
            self._note(f"a full disk or a kill during a call: {self._lab.target.why_unwatched}")
        elif usual.played[-1].points:
            yield from self._faults(base, usual)
        if related.rank == 0 and self._can_restart and (usual.changes_store or related.is_first):
            yield from self._restart(usual, pairs)
            yield from self._corrupt(base, usual)

    def _kept_in_memory(self) -> Iterator[ArenaCase]:
        if self._related.readers and self._related.rank < MAX_RANK and self._can_restart:
            yield from self._restart(self._look(self._plain), Pairs())

    def _together(self, pairs: Pairs) -> Iterator[ArenaCase]:
        setup, call = self._plain.setup, self._plain.call
        own = (pairs.adding or pairs.replacing or (call,))[0]
        partners = (
            (own, named(it, BRAVO) if it in setup else it)
            for it in self._related.partners[: 1 if self._related.rank >= MAX_RANK else None]
        )
        for calls in filter(None, [pairs.adding, *partners]):
            yield ArenaCase((*setup, Together(calls)), "together")

    def _faults(self, base: ArenaCase, usual: Ledger) -> Iterator[ArenaCase]:
        rank, call = self._related.rank, base.call

        def with_restart(kind: FaultKind) -> ArenaCase:
            readers = self._showing(base.setup, texts_of(base.setup))[:1]
            steps: tuple[Step, ...] = (*base.setup, *readers, Fault(kind), call)
            return ArenaCase(steps, kind, then=(Restart(), *readers))

        def alone(kind: FaultKind) -> ArenaCase:
            return self._seed.awaited(ArenaCase((*base.setup, Fault(kind), call), kind))

        # A temporary file or a lock that is left may get in the way of the next start.
        if not usual.changes_store and len({path for _, path in usual.played[-1].points}) == 1:
            yield alone("full_disk")
            yield from [alone("kill")] if rank == 0 else ()
            return
        if self._wants("full_disk"):
            quick = alone("full_disk")
            self._begin()
            is_harmed = any(map(_has_harmed, runs_of(self._lab, quick, self._reuse)))
            if is_harmed and rank >= MAX_RANK:
                self._note(
                    "whether the server recovers from a full disk in further tools that save in "
                    "the same way"
                )
            yield with_restart("full_disk") if is_harmed and rank < MAX_RANK else quick
        if rank == 0 and self._wants("kill"):
            yield with_restart("kill")

    def _restart(self, usual: Ledger, pairs: Pairs) -> Iterator[ArenaCase]:
        if not self._wants("restart") or not (usual.delta or guessed(usual).claims_saving):
            return
        setup, call = self._plain.setup, self._plain.call
        for pointer in free_texts(usual) if self._related.readers else ():
            worded = call.with_value(pointer, ALPHA)
            if readers := self._showing((*setup, worded), [ALPHA]):
                yield ArenaCase((*setup, worded), "restart", then=(Restart(), *readers))
                return
        if usual.delta:
            worded = (pairs.adding or pairs.replacing or (call,))[0]
            yield ArenaCase((*setup, worded), "restart", then=(Restart(),))

    def _corrupt(self, base: ArenaCase, usual: Ledger) -> Iterator[ArenaCase]:
        """A file that the call names may well be meant to be replaced."""
        if not (self._wants("corrupt_store") and (texts := texts_of(base.setup))):
            return
        seen = self._look(base)
        keeps = tuple(text for text in texts if not seen.delta.lost([text]))
        for path in dict.fromkeys(fact.path for fact in seen.delta.facts):
            is_named = any(path.rpartition("/")[2].partition(".")[0] in it for it in seen.values)
            if keeps and not is_named and records_in(seen.moments[0].data(path) or b""):
                steps: tuple[Step, ...] = (*base.setup, Fault("corrupt", path=path), base.call)
                yield ArenaCase(steps, "corrupt_store", oracles=(Keeps(keeps, _CORRUPT),))
                return

    def _showing(self, calls: Sequence[Call], texts: Sequence[str]) -> list[Call]:
        """The readers that show one of `texts` after these calls."""
        if not (calls and texts and self._related.readers):
            return []
        seen = self._look(ArenaCase(tuple(calls), then=self._related.readers))
        return [
            call
            for call, reply in seen.later
            if any(guessed(seen).shows(reply, text) for text in texts)
        ]

    def _look(self, case: ArenaCase) -> Ledger:
        self._begin()
        return self._lab.run(self._seed.awaited(case), self._reuse)

    def _begin(self) -> None:
        if self._reuse is Reuse.RESTART:
            self._lab.afresh()

    def _note(self, unseen: str) -> None:
        self._lab.notes.unseen[unseen] = None


def _has_harmed(seen: Ledger) -> bool:
    """Whether a file that was there is no longer as it was."""
    paths = {fact.path for fact in seen.delta.facts}
    return not seen.is_void and any(seen.moments[0].data(path) for path in paths)
