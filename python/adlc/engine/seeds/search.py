"""The search for one tool's working call, led by its error replies."""

import heapq
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from adlc.checks.check import built_in
from adlc.checks.observation import Observation
from adlc.engine import advice
from adlc.engine.executor import Executor, Reuse
from adlc.engine.judge import failures
from adlc.engine.seeds.answers import AnswerSearch, is_content
from adlc.engine.seeds.builder import Builder
from adlc.engine.seeds.knowledge import Knowledge
from adlc.engine.seeds.remote import with_sound_route
from adlc.engine.seeds.repairs import Complaint, Repair
from adlc.engine.seeds.seed import UNCHANGED, Seed
from adlc.engine.seeds.twins import owed_change
from adlc.mcp.reading import LOST, claims_change, complaint_in, returned_values, worked
from adlc.model.answer import Answer
from adlc.model.case import ArenaCase
from adlc.model.effect import RowChange
from adlc.model.errors import ProbeError
from adlc.model.oracle import Expects
from adlc.model.pointer import key_of, strings
from adlc.model.step import Call
from adlc.model.text import printable
from adlc.strategies.routes import is_named_like_path
from adlc.strategies.tool import ToolProfile

MAX_CALLS = 400
"""For one tool, over all setups. Each whole second of waiting counts as `_SECOND` more."""
_SECOND = 40
_MAX_RESTARTS = 2
_JOINED = 4
"""In a setup this long, calls may well be at odds with each other."""
_PROGRESS = 2
"""How much cheaper repairs become once a call has drawn a complaint not heard before."""
_IDLE_COST = 3
"""An idle success mostly wants another setup, not other arguments."""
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


class Search:
    """Remembers, from one setup to the next, the best attempt and whatever was odd."""

    def __init__(self, executor: Executor, tool: ToolProfile) -> None:
        self._executor, self._tool = executor, tool
        self._oddities: dict[str, ArenaCase] = {}
        self._best = Seed(tool, ArenaCase((Call(tool.name, {}),)), "no call could be made")
        self._best_score = (-1, -1)
        self._reuse = Reuse.RESTORE
        self._calls = self._losses = self._restarts = 0
        self._has_waited = self._is_late = False
        # Over all calls, since a cache may answer the later ones.
        self._hosts: dict[str, None] = {}
        self._answer_search, self._answers = AnswerSearch(self._observe), tuple[Answer, ...]()

    @property
    def best(self) -> Seed:
        return replace(self._best, oddities=tuple(self._oddities.values()))

    @property
    def is_spent(self) -> bool:
        return self._calls >= MAX_CALLS or self._losses >= _MAX_RESTARTS

    def attempt(
        self, case: ArenaCase, progress: int | None = None, builder: Builder | None = None
    ) -> tuple[Seed, str]:
        """Make one call. Returns it as a seed, and the server's complaint.

        `progress` is how far the search has come, and `builder` makes other arguments, if the call
        is the search's own.
        """
        tool = self._tool
        try:
            seen = self._observe(case.with_answers(case.call.answers or self._answers))
            if builder and seen.requests:
                seen = with_sound_route(seen, builder, self._observe)
            seen = self._answer_search.improve(seen)
        except ProbeError as error:
            self._losses += 1
            return Seed(tool, case, str(error)), ""
        case, self._answers = replace(case, steps=seen.case.steps), seen.case.call.answers
        text = self._executor.sessions.hidden(complaint_in(seen.reply)[:4_000])
        failure = None
        if not seen.works:
            self._losses += seen.reply.outcome in LOST
            failure = f"no call worked; the nearest got: {printable(' '.join(text.split()), 300)}"
            hints = (
                advice.about_answer(seen),
                advice.about_refusals(seen.connections),
                advice.about_blocked(seen.touches),
                advice.about_credentials(text, self._executor.target.settings.env),
            )
            failure = "\n".join(filter(None, [failure, *hints]))
            for found in () if case.oracle(Expects) else failures(seen, built_in().values()):
                self._oddities.setdefault(found.check.name, case)
        elif self._is_idle(seen):
            owes = None if progress is None else owed_change(self._executor, seen)
            failure, case, progress = (
                UNCHANGED,
                case.with_oracle(owes) if owes else case,
                bool(owes),
            )
        else:
            progress = 0
        seed = Seed(
            tool,
            case,
            failure,
            bool(seen.changes),
            any(isinstance(change, RowChange) for change in seen.changes),
            tuple(c.path for c in seen.files if c.kind == "created" and not c.is_outside),
            returned_values(seen.reply),
            self._is_late,
            tuple(self._hosts),
            not failure and not is_content(seen),
        )
        score = ({None: 2, UNCHANGED: 1}.get(failure, 0), progress or 0)
        if score > self._best_score or not failure:
            self._best, self._best_score = seed, score
        return seed, "" if failure == UNCHANGED else text

    def run(
        self, setup: Sequence[Seed], known: Knowledge, budget: int, *, has_memory: bool
    ) -> bool:
        """Try up to `budget` calls after `setup`. True if one worked.

        If the server `has_memory`, or files could not be put back, it must on a new process.
        """
        calls = tuple(seed.case.call for seed in setup)
        builder = Builder(self._tool, known.after(setup))
        self._reuse, order = Reuse.RESTORE, count()
        queue = [
            _Step(rank, next(order), Repair(0, (), arguments))
            for rank, arguments in enumerate(builder.starts())
        ]
        tried: set[str] = set()
        heard: set[object] = set()
        patience = _PATIENCE
        while queue and min(budget, patience) > 0 and not self.is_spent:
            step = heapq.heappop(queue)
            arguments = step.repair.arguments
            if (key := json.dumps(arguments, sort_keys=True)) in tried:
                continue
            tried.add(key)
            case = ArenaCase((*calls, Call(self._tool.name, arguments)))
            is_doubtful, best = (
                has_memory and not self._executor.is_fresh,
                (self._best, self._best_score),
            )
            seed, text = self.attempt(case, len(setup) + step.depth, builder)
            is_doubtful |= self._executor.session.state.has_drifted
            if not seed.failure and seed.changes_state and is_doubtful:
                self._executor.afresh()
                self._best, self._best_score = best
                seed, text = self.attempt(case, len(setup) + step.depth, builder)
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

    def _is_idle(self, seen: Observation) -> bool:
        """A success with no change, from a tool that is meant to make one or says that it has."""
        if seen.changes or seen.carrying or not worked(seen.reply):
            return False
        writes = self._tool.writes
        return writes or (
            writes is None and self._tool.kind != "reads" and claims_change(seen.reply)
        )

    def _observe(self, case: ArenaCase) -> Observation:
        seen = self._run(replace(case, waits="after_success" if self._is_late else None))
        if not _is_set_up(seen) and self._reuse is Reuse.RESTORE and len(case.setup) < _JOINED:
            # A setup that worked before and fails now shows that the server remembers.
            self._reuse = Reuse.GO_ON
            if not _is_set_up(seen := self._run(seen.case)):
                # New names do not help. A new process does, and then keeps its first setup.
                self._reuse = Reuse.EXACT
                if self._restarts < _MAX_RESTARTS:
                    self._restarts += 1
                    self._executor.afresh()
                    seen = self._run(seen.case)
        if self._is_idle(seen) and not self._has_waited:
            self._has_waited = True
            seen = self._run(replace(case, waits="always"))
            self._is_late = bool(seen.changes or seen.carrying)
        return seen

    def _may_owe_to_memory(self, case: ArenaCase) -> bool:
        """An edit to what is there already changes nothing, unless earlier calls are remembered.

        A tool that is given a path works on that file, which was put back.
        """
        given = dict(strings(case.call.arguments))
        if self._tool.kind not in ("edits", "moves") or any(map(is_named_like_path, given)):
            return False
        stored = {text for call in case.setup for _, text in strings(call.arguments)}
        texts = {text for text in given.values() if "{returned:" not in text}
        return bool(texts) and texts <= stored

    def _run(self, case: ArenaCase) -> Observation:
        was_fresh = self._executor.is_fresh
        seen = self._executor.run(case, self._reuse)
        # What it does only once, such as logging in, must happen again where it is judged.
        self._executor.session.may_remember |= bool(seen.touches or seen.requests or seen.opened)
        self._hosts |= dict.fromkeys(request.host for request in seen.carrying)
        self._calls += 1 + _SECOND * int(seen.reply.seconds)
        if seen.changes and worked(seen.reply) and not was_fresh and self._may_owe_to_memory(case):
            self._executor.afresh()
            return self._run(case)
        return seen


def _is_set_up(seen: Observation) -> bool:
    return all(worked(outcome.reply) or outcome.requests for outcome in seen.outcomes[:-1])
