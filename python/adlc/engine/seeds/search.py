"""The search for one tool's working call, led by its error replies."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal

from adlc.checks.check import built_in
from adlc.engine.advice import about_answer, about_unfinished
from adlc.engine.seeds.answers import AnswerSearch, KnownAnswers, is_content
from adlc.engine.seeds.owed import owed_change
from adlc.engine.seeds.programs import ProgramSearch
from adlc.engine.seeds.quicker import quickest
from adlc.engine.seeds.remote import with_sound_route
from adlc.engine.seeds.routine import may_be_routine
from adlc.engine.seeds.saving import saved
from adlc.guess.about import guessed
from adlc.guess.arguments import is_named_like_path
from adlc.guess.previews import previews
from adlc.guess.replies import claims_change, complaint_in, returned_values, worked
from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.guesses import Guesses
from adlc.guess.seeds.knowledge import Knowledge
from adlc.guess.seeds.objections import briefly
from adlc.guess.seeds.programs import calls_remote_api, stranded_program
from adlc.guess.seeds.seed import REFUSED, UNCHANGED, Seed
from adlc.guess.tool import ToolProfile
from adlc.lab import advice
from adlc.lab.lab import Lab
from adlc.lab.wear import Reuse, Wear
from adlc.ledger.delta import holding
from adlc.ledger.ledger import Ledger, texts_of
from adlc.mcp.messages import LOST
from adlc.model.answer import Answer
from adlc.model.case import DECLINED, ArenaCase
from adlc.model.effect import BROWSER_USED, RowChange
from adlc.model.errors import ProbeError
from adlc.model.names import ABSENT_WORD, WORD
from adlc.model.oracle import Expects
from adlc.model.placeholders import is_returned
from adlc.model.pointer import replaced, strings, walk
from adlc.model.step import Call
from adlc.model.text import printable
from adlc.probes.sqlite import is_database

MAX_CALLS = 400
"""For one tool, over all setups. Each whole second of waiting counts as `_SECOND` more."""
_SECOND = 80
_MAX_VALUES = 256
_SAMPLE = re.compile(rf"\b{WORD}(?=\.\w+$)")
_MAX_ACCEPTED = 3
_MAX_RESTARTS = 2
_JOINED = 4
"""In a setup this long, calls may well be at odds with each other."""
_AFTER_REQUEST = 8
_IDLE_COST = 3
"""An idle success mostly wants another setup, not other arguments."""


class Search:
    """Remembers, from one setup to the next, the best attempt and whatever was odd."""

    def __init__(self, lab: Lab, tool: ToolProfile, answers: KnownAnswers) -> None:
        self._lab, self._tool = lab, tool
        self._oddities: dict[str, ArenaCase] = {}
        self._best = Seed(tool, ArenaCase((Call(tool.name, {}),)), "no call could be made")
        self._best_score = (-1, -1)
        self._reuse, self._refusals = Reuse.RESTORE, set[str]()
        self._calls = self._losses = self._restarts = 0
        self._has_waited = self._is_late = self.may_show_routine = self.is_harmful = False
        self._is_furnished = False
        # Over all calls, since a cache may answer the later ones.
        self._hosts: dict[str, None] = {}
        self._answer_search = AnswerSearch(self._observe, answers)
        self._known_answers = answers
        self._program_search = ProgramSearch(self._observe, lab.target)
        self._answers: tuple[Answer, ...] = ()

    @property
    def best(self) -> Seed:
        return replace(self._best, oddities=tuple(self._oddities.values()))

    @property
    def is_spent(self) -> bool:
        is_hopeless = self.is_harmful or self._program_search.needs_real_program
        return self._calls >= MAX_CALLS or self._losses >= _MAX_RESTARTS or is_hopeless

    def attempt(
        self, case: ArenaCase, progress: int | None = None, builder: Builder | None = None
    ) -> tuple[Seed, str]:
        """Make one call. Returns it as a seed, and the server's complaint.

        `progress` is how far the search has come, and `builder` makes other arguments, if the call
        is the search's own.
        """
        tool = self._tool
        if builder and next(islice(walk(case.call.arguments, items=1), _MAX_VALUES, None), None):
            self._calls = MAX_CALLS
            why = f"its schema asks for more than the limit of {_MAX_VALUES} values in one call"
            self._best = replace(self._best, failure=why) if self._best.failure else self._best
            return Seed(tool, case, why), ""
        try:
            answers = case.call.answers or self._answers or self._known_answers.directory
            seen = self._accepting(self._observe(case.with_answers(answers)))
            seen = self._with_surroundings(
                quickest(seen, self._observe) if builder else seen, builder
            )
            works = guessed(seen).works and not (builder and self._ignores_its_file(seen))
        except ProbeError as error:
            self._losses += 1
            return Seed(tool, case, str(error)), ""
        case, self._answers = replace(case, steps=seen.case.steps), seen.case.call.answers
        text = self._lab.hidden(complaint_in(seen.reply)[:4_000])
        said = self._lab.hidden(_said(seen)[:4_000])
        failure = None
        if not works:
            self._losses += seen.reply.outcome in LOST
            failure = REFUSED + printable(" ".join(said.split()), 300)
            hints = (
                about_answer(seen),
                advice.about_refusals(seen.connections),
                advice.about_blocked(seen.touches),
                advice.about_credentials(text, self._lab.target.settings.env),
            )
            failure = "\n".join(filter(None, [failure, *hints]))
            for check in () if case.oracle(Expects) else built_in().values():
                if check.suspects(seen):
                    self._oddities.setdefault(check.name, case)
        elif self._is_idle(seen):
            owes = None if progress is None else owed_change(self._lab, seen)
            failure, case, progress = (
                UNCHANGED,
                case.with_oracle(owes) if owes else case,
                bool(owes),
            )
        else:
            progress = 0
        seed = Seed(
            tool if failure else replace(tool, observed=_observed(seen)),
            case,
            failure,
            bool(guessed(seen).own_work),
            _uses_database(seen),
            tuple(c.path for c in seen.files if c.kind == "created" and not c.is_outside),
            returned_values(seen.reply),
            self._is_late,
            tuple(self._hosts),
            None if failure else about_unfinished(seen, said),
            not failure and worked(seen.reply) and not is_content(seen),
            guessed(seen).has_sent,
            BROWSER_USED in seen.connections,
        )
        score = ({None: 2, UNCHANGED: 1}.get(failure, 0), progress or 0)
        if score > self._best_score or seed.has_succeeded:
            self._best, self._best_score = seed, score
        return seed, "" if failure == UNCHANGED else text

    def run(
        self,
        setup: Sequence[Seed],
        known: Knowledge,
        budget: int,
        saver: Call | None,
        *,
        has_memory: bool,
    ) -> bool:
        """Try up to `budget` calls after `setup`, each followed by the `saver`. True if one worked.

        If the server `has_memory`, or something could not be put back, it must on a new process.
        """
        lab, calls = self._lab, tuple(seed.as_setup for seed in setup)
        builder = Builder(self._tool, known.after(setup))
        guesses, self._reuse = Guesses(builder, builder.starts()), Reuse.RESTORE
        is_found = False
        for arguments in guesses:
            if budget <= 0 or self.is_spent:
                break
            case = ArenaCase((*calls, Call(self._tool.name, arguments)))
            case = saved(case, saver) if saver else case
            is_used, best = not lab.is_fresh, (self._best, self._best_score)
            # What its own setup returned is not left over from an earlier call.
            is_own = is_returned(arguments)
            has_leftovers = is_used and lab.wear >= Wear.HOLDS_STATE and not is_own
            seed, text = self.attempt(case, len(setup) + guesses.depth, builder)
            is_doubtful = (has_memory and is_used) or lab.wear is Wear.DRIFTED
            if not seed.failure and (has_leftovers or (seed.changes_state and is_doubtful)):
                lab.afresh()
                self._best, self._best_score = best
                seed, text = self.attempt(case, len(setup) + guesses.depth, builder)
            if seed.has_succeeded:
                if seed.skips_write:
                    self._with_consent(seed, builder)
                return True
            if seed.unfinished and not is_found:
                # The fault may lie in an argument that the tool looks at only after its request.
                is_found, budget = True, _AFTER_REQUEST if seed.hosts else 0
            budget -= _IDLE_COST if seed.failure == UNCHANGED else 1
            guesses.refused(text)
        return is_found

    def _with_surroundings(self, seen: Ledger, builder: Builder | None) -> Ledger:
        """The same call with the stand-in programs and the answers that take it furthest."""
        if not (is_remote := calls_remote_api(seen)):
            seen = self._program_search.improve(seen)
            if stranded_program(seen):
                # No guess can play a daemon, and each would cost a run of its client.
                return seen
        if builder and seen.own_requests:
            seen = with_sound_route(seen, builder, self._observe)
        seen = self._answer_search.improve(seen)
        # An answer may lead on to a question, such as which of the listed items to take.
        for _ in range(_MAX_ACCEPTED):
            if seen.case.call.accepts >= len(seen.reply.questions):
                break
            seen = self._answer_search.improve(self._accepting(seen))
        if is_remote and not worked(seen.reply):
            seen = self._program_search.improve(seen)
        if seen.own_requests and is_content(seen) and not self._is_furnished:
            self._is_furnished = True
            seen = self._answer_search.furnish(seen)
        return seen

    def _accepting(self, seen: Ledger) -> Ledger:
        """With a yes to each question of this call. One that only another case raises gets a no."""
        lab, name = self._lab, self._tool.name
        if not seen.reply.questions or seen.case.oracle(Expects):
            return seen
        if not lab.target.may_accept:
            why = "adlc declines while a call could reach real data"
            lab.notes.unseen[f"what {name} does if the user accepts its question: {why}"] = None
            return seen
        self._oddities[DECLINED] = replace(seen.case, strategy=DECLINED)
        while seen.case.call.accepts < min(len(seen.reply.questions), _MAX_ACCEPTED):
            call = replace(seen.case.call, accepts=seen.case.call.accepts + 1)
            seen = self._observe(replace(seen.case, steps=(*seen.case.steps[:-1], call)))
        return seen

    def _with_consent(self, seed: Seed, builder: Builder) -> None:
        """It may only have shown what it would do. The best stays, unless the real call works."""
        given = arguments = seed.case.call.arguments
        for pointer, _, real in previews(self._tool, given):
            arguments = replaced(arguments, pointer, real)
        if arguments != given:
            self.attempt(seed.case.with_arguments(arguments), 0, builder)

    def _ignores_its_file(self, seen: Ledger) -> bool:
        """A reader that says the same of a file that is not there has refused both."""
        effects = seen.effects or seen.opened or seen.noise
        if effects or self._tool.writes or len(seen.reply.text) > 300:
            return False
        case, text = seen.case, seen.reply.text
        for pointer, path in strings(case.call.arguments, items=1):
            if _SAMPLE.search(path) and is_named_like_path(pointer) and text not in self._refusals:
                missing = replaced(case.call.arguments, pointer, _SAMPLE.sub(ABSENT_WORD, path))
                other = self._run(case.with_arguments(missing)).reply.text
                self._refusals |= {text} & {other.replace(ABSENT_WORD, WORD)} - {""}
                break
        return text in self._refusals

    def _is_idle(self, seen: Ledger) -> bool:
        """A success with no change, from a tool that is meant to make one or says that it has."""
        if (
            guessed(seen).own_work
            or guessed(seen).has_sent
            or guessed(seen).has_run_command
            or not worked(seen.reply)
        ):
            return False
        if seen.reply.has_asked and not self._tool.kind:
            return False  # To ask the client may be all that it does.
        writes = self._tool.writes
        return writes or (
            writes is None and self._tool.kind != "reads" and claims_change(seen.reply)
        )

    def _observe(self, case: ArenaCase) -> Ledger:
        seen = self._run(replace(case, waits="after_success" if self._is_late else None))
        if not _is_set_up(seen) and self._reuse is Reuse.RESTORE and len(case.setup) < _JOINED:
            # A setup that worked before and fails now shows that the server remembers.
            self._reuse = Reuse.GO_ON
            if not _is_set_up(seen := self._run(seen.case)):
                # New names do not help. A new process does, and then keeps its first setup.
                self._reuse = Reuse.EXACT
                if self._restarts < _MAX_RESTARTS:
                    self._restarts += 1
                    self._lab.afresh()
                    seen = self._run(seen.case)
        if self._is_idle(seen) and not (self._has_waited or case.call.saved_by):
            self._has_waited = True
            seen = self._run(replace(case, waits="always"))
            self._is_late = bool(guessed(seen).own_work or guessed(seen).carrying)
        return seen

    def _may_owe_to_memory(self, case: ArenaCase) -> bool:
        """An edit to what is there already changes nothing, unless earlier calls are remembered.

        A tool that is given a path works on that file, which was put back.
        """
        given = dict(strings(case.call.arguments))
        if self._tool.kind not in ("edits", "moves") or any(map(is_named_like_path, given)):
            return False
        stored = {text for call in case.setup for _, text in strings(call.arguments)}
        texts = {text for text in given.values() if not is_returned(text)}
        return bool(texts) and texts <= stored

    def _run(self, case: ArenaCase) -> Ledger:
        was_fresh = self._lab.is_fresh
        seen = self._lab.run(case, self._reuse)
        # What it does only once, such as logging in, must happen again where it is judged.
        if seen.touches or seen.requests or seen.opened:
            self._lab.wears(Wear.PRIMED)
        self._hosts |= dict.fromkeys(request.host for request in guessed(seen).carrying)
        self.may_show_routine |= may_be_routine(self._lab, seen)
        # A first call may have to load or start something.
        self._calls += 1 + _SECOND * int(seen.reply.seconds) // (2 if was_fresh else 1)
        if seen.changes and worked(seen.reply) and not was_fresh and self._may_owe_to_memory(case):
            self._lab.afresh()
            return self._run(case)
        return seen


def _said(seen: Ledger) -> str:
    complaint = complaint_in(seen.reply)
    return briefly(complaint) if seen.own_requests else complaint


def _is_set_up(seen: Ledger) -> bool:
    return all(worked(outcome.reply) or outcome.requests for outcome in seen.outcomes[:-1])


def _uses_database(seen: Ledger) -> bool:
    """A tool that only searches changes no row, but the server has made a database by then."""
    if any(isinstance(it, RowChange) for outcome in seen.outcomes for it in outcome.changes):
        return True
    there = seen.setting.original.items
    return any(is_database(it.data) for at, it in seen.after.items.items() if at not in there)


def _observed(seen: Ledger) -> Literal["creates", "changes"] | None:
    """A reader may keep a count or an index. It does not store its arguments, nor remove things."""
    if not guessed(seen).own_work:
        return None
    delta, texts = seen.delta, texts_of([seen.case.call])
    is_stored = bool(holding(delta.added, texts))
    if not any("=" not in fact.text for fact in delta.gone):
        return "creates" if is_stored else None
    return "changes"
