"""The search for one tool's working call, led by its error replies."""

import heapq
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count

from adlc.engine.checks import Subject, suspicions
from adlc.engine.nature import Nature
from adlc.engine.observation import Observation
from adlc.engine.replies import LOST, complaint_in, returned_values, worked
from adlc.engine.seeds.builder import Builder
from adlc.engine.seeds.knowledge import Knowledge
from adlc.engine.seeds.repairs import Complaint, Repair
from adlc.engine.seeds.seed import Seed
from adlc.engine.session import Session
from adlc.model.errors import ProbeError
from adlc.model.layout import in_workspace
from adlc.model.pointer import key_of
from adlc.model.text import printable
from adlc.model.trial import Call, Trial

UNCHANGED = "it replied with success, but no change was seen"
_PROGRESS = 2
"""How much cheaper repairs become once a call has drawn a complaint not heard before."""
_IDLE_COST = 3
"""An idle success mostly wants another setup, not other arguments."""
_PATIENCE = 14
"""How many calls in a row may bring nothing new."""
_MAX_LOSSES = 2
_JOINED = 4
"""In a setup this long, calls may well be at odds with each other."""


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


class Search:
    """Remembers, from one setup to the next, the best attempt and whatever was odd."""

    def __init__(self, session: Session, nature: Nature) -> None:
        self._session, self._nature = session, nature
        self._oddities: dict[str, Trial] = {}
        self._best = Seed(nature, Trial(Call(nature.name, {})), "no call could be made")
        self._best_score = (-1, -1)
        self._losses = 0
        self._has_waited = self._is_late = False

    @property
    def best(self) -> Seed:
        return replace(self._best, oddities=tuple(self._oddities.values()))

    def attempt(self, trial: Trial, progress: int = 0) -> tuple[Seed, str]:
        """Make one call. Returns it as a seed, and the server's complaint."""
        try:
            seen = self._observe(trial)
        except ProbeError as error:
            self._losses += 1
            return Seed(self._nature, trial, str(error)), ""
        text = self._session.hidden(complaint_in(seen.reply)[:4_000])
        failure = None
        if not worked(seen.reply):
            self._losses += seen.reply.outcome in LOST
            failure = f"no call worked; the nearest got: {printable(' '.join(text.split()), 300)}"
            for suspicion in suspicions(seen, Subject(self._nature, self._session.launcher)):
                self._oddities.setdefault(suspicion.check, trial)
        elif self._nature.writes and not seen.changes:
            failure = UNCHANGED
        created = (c.path for c in seen.changes if c.kind == "created" and c.probe == "fs")
        seed = Seed(
            self._nature,
            trial,
            failure,
            bool(seen.changes),
            any(change.probe != "fs" for change in seen.changes),
            tuple(filter(None, map(in_workspace, created))),
            returned_values(seen.reply, seen.reply.text),
            self._is_late,
        )
        score = ({None: 2, UNCHANGED: 1}.get(failure, 0), 0 if worked(seen.reply) else progress)
        if score > self._best_score or not failure:
            self._best, self._best_score = seed, score
        return seed, "" if failure == UNCHANGED else text

    def run(self, setup: Sequence[Seed], known: Knowledge, budget: int) -> bool:
        """Try up to `budget` calls after `setup`. True if one worked."""
        calls = tuple(seed.trial.call for seed in setup)
        builder = Builder(self._nature, known.after(setup))
        self._recover(calls)
        order = count()
        queue = [
            _Step(rank, next(order), Repair(0, (), arguments))
            for rank, arguments in enumerate(builder.starts())
        ]
        tried: set[str] = set()
        heard: set[object] = set()
        patience = _PATIENCE
        while queue and min(budget, patience) > 0 and self._losses < _MAX_LOSSES:
            step = heapq.heappop(queue)
            arguments = step.repair.arguments
            if (key := json.dumps(arguments, sort_keys=True)) in tried:
                continue
            tried.add(key)
            trial = Trial(Call(self._nature.name, arguments), setup=calls)
            seed, text = self.attempt(trial, len(setup) + step.depth)
            if not seed.failure:
                return True
            budget -= _IDLE_COST if seed.failure == UNCHANGED else 1
            patience -= 1
            complaint = Complaint(text[:2_000], arguments)
            if complaint.gist not in heard and not step.did_harm(complaint):
                heard.add(complaint.gist)
                patience = _PATIENCE
                for repair in complaint.repairs(builder):
                    cost = repair.cost - _PROGRESS * step.depth
                    following = _Step(cost, next(order), repair, step.depth + 1, complaint)
                    heapq.heappush(queue, following)
        return False

    def _recover(self, setup: tuple[Call, ...]) -> None:
        """A setup that fails now, but works on a fresh process, shows that the server remembers."""
        with suppress(ProbeError):
            if not self._session.prepare(setup).is_sound and len(setup) < _JOINED:
                self._session.treat_as_stateful(True)
                self._session.treat_as_stateful(self._session.prepare(setup).is_sound)

    def _observe(self, trial: Trial) -> Observation:
        seen = self._session.run(trial, waits="after_success" if self._is_late else None)
        if self._nature.writes and worked(seen.reply) and not (seen.changes or self._has_waited):
            self._has_waited = True
            seen = self._session.run(trial, waits="always")
            self._is_late = bool(seen.changes)
        return seen
