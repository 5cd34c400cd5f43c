"""The queue of arguments to try, which each complaint adds repairs to."""

import heapq
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.repairs import Complaint, Repair
from adlc.model.pointer import Pointer, key_of

_PROGRESS = 2
"""How much cheaper repairs become once a call has drawn a complaint not heard before."""
_PATIENCE = 14
"""How many calls in a row may bring nothing new."""


@dataclass(frozen=True, order=True)
class _Step:
    cost: float
    order: int
    repair: Repair = field(compare=False)
    depth: int = 0
    cause: Complaint | None = None

    def did_harm(self, complaint: Complaint) -> bool:
        """The server now objects to what was changed, and did not before."""
        pointer = self.repair.pointer
        if self.cause is None or self.cause.names(key_of(pointer)) or pointer in self.cause.blamed:
            return False
        return any(blamed[: len(pointer)] == pointer for blamed in complaint.blamed)


class Guesses:
    """The likeliest first, and each once. What is at `kept` is never replaced."""

    def __init__(
        self, builder: Builder, starts: Iterable[dict[str, Any]], kept: Pointer = ()
    ) -> None:
        self._builder, self._kept, self._order = builder, kept, count()
        self._queue = [
            _Step(rank, next(self._order), Repair(0, (), arguments))
            for rank, arguments in enumerate(starts)
        ]
        self._heard: set[object] = set()
        self._patience = _PATIENCE

    def __iter__(self) -> Iterator[dict[str, Any]]:
        tried: set[str] = set()
        while self._queue and self._patience > 0:
            self._step = heapq.heappop(self._queue)
            if (key := json.dumps(self._step.repair.arguments, sort_keys=True)) not in tried:
                tried.add(key)
                yield self._step.repair.arguments

    @property
    def depth(self) -> int:
        """How many repairs led to the last guess."""
        return self._step.depth

    def refused(self, text: str) -> None:
        """The last guess got this error, or with no text, did nothing."""
        step, complaint = self._step, Complaint(text[:2_000], self._step.repair.arguments)
        self._patience -= 1
        if complaint.gist in self._heard or step.did_harm(complaint):
            return
        self._heard.add(complaint.gist)
        self._patience = _PATIENCE
        for repair in complaint.repairs(self._builder):
            if repair.pointer != self._kept[: len(repair.pointer)]:
                # Of several arguments with the value that it quotes, the newest is the likeliest.
                is_same = (
                    repair.pointer == step.repair.pointer and repair.pointer in complaint.blamed
                )
                cost = repair.cost - _PROGRESS * step.depth - is_same
                following = _Step(cost, next(self._order), repair, step.depth + 1, complaint)
                heapq.heappush(self._queue, following)
