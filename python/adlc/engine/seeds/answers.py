"""The search for answers that a tool accepts, so that it goes on to its later requests."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from adlc.api.bodies import usual_body
from adlc.api.oauth import is_sign_in
from adlc.api.operations import operation_of
from adlc.engine.seeds.quicker import SLOW_SECONDS
from adlc.guess.about import guessed
from adlc.guess.replies import worked
from adlc.guess.seeds.answers import LATEST, AnswerGuesses, Trial
from adlc.guess.seeds.directories import ASKS_FOR_ROUTES, directory_among, past_preamble
from adlc.guess.seeds.layouts import likely_names, with_items
from adlc.guess.seeds.objections import objections_in
from adlc.ledger.ledger import Ledger
from adlc.ledger.output import shows_records
from adlc.mcp.messages import LOST
from adlc.model.answer import Answer, body_given, route_of
from adlc.model.case import ArenaCase
from adlc.model.effect import BROWSER_USED
from adlc.model.step import Call

_REQUIRED = re.compile(r"\b(\w+)['\"`]? (?:is|are) required")
_FOR_TOOL = 60
_FOR_CALL = 40
_FOR_ITEMS = 10
_LOSS = 15
"""A hang or a crash costs as much as this many calls."""
_SECOND = 8
"""So does each whole second of waiting, as for a tool that polls."""


class KnownAnswers:
    """Those with which some tool has succeeded, the oldest first."""

    def __init__(self) -> None:
        self.answers: list[Answer] = []
        # The API's routes so far, if its client looks them up. Every call starts with them.
        self.directory: tuple[Answer, ...] = ()

    def learn(self, seen: Ledger) -> None:
        used = (it for it in seen.case.call.answers if any(map(it.fits, seen.own_requests)))
        self.answers += [it for it in used if it.is_success and it not in self.answers]

    def for_setup(self, seen: Ledger) -> ArenaCase:
        """Its case, with what is known for the calls of its setup that did not succeed."""
        steps = [*seen.case.steps]
        for number, (step, outcome) in enumerate(zip(steps[:-1], seen.outcomes, strict=False)):
            if isinstance(step, Call) and outcome.requests and not worked(outcome.reply):
                latest = {str(it): it for it in self.answers}.values()
                known = [it for it in latest if any(map(it.fits, outcome.requests))]
                steps[number] = replace(step, answers=tuple(dict.fromkeys((*known, *step.answers))))
        return replace(seen.case, steps=tuple(steps))


class AnswerSearch:
    """For one tool. `run` makes a call."""

    def __init__(
        self, run: Callable[[ArenaCase], Ledger], known: KnownAnswers, calls: int = _FOR_TOOL
    ) -> None:
        self._run, self._known, self._left = run, known, calls
        self._heard: set[object] = set()

    def furnish(self, seen: Ledger) -> Ledger:
        """The same call with the stand-in's records in its lists, if the tool then shows them."""
        answers = seen.case.call.answers
        if (shows_records(seen) and answers) or seen.reply.seconds > SLOW_SECONDS:
            return seen
        asked = past_preamble(seen.own_requests)
        own = (it for it in asked if it.method != ASKS_FOR_ROUTES and not is_sign_in(it))
        reads = (it for it in own if not (it.edit and guessed(seen).tool.writes))
        for request in [it for it in reads if operation_of(it, seen.values).id == ""][-LATEST:]:
            given = body_given(answers, request)
            body = usual_body(request) if given is None else given
            others = [it for it in answers if not it.fits(request)]
            names = likely_names(request, seen.tool.name)
            for each in with_items(body, seen.arguments, names, request):
                route = route_of(request, seen.values)
                answer = Answer(request.method, route, request.status, each)
                tried = self._run(seen.case.with_answers([answer, *others]))
                tried = AnswerSearch(self._run, self._known, _FOR_ITEMS).improve(tried)
                if is_content(tried) and shows_records(tried):
                    self._known.learn(tried)
                    return tried
        return seen

    def improve(self, seen: Ledger) -> Ledger:
        """The same call with the best answers that can be found. Each new complaint is followed.

        If none works, it is the call that came furthest.
        """
        if (case := self._known.for_setup(seen)).steps[:-1] != seen.case.steps[:-1]:
            seen = self._run(case)
        best = self._best_after(seen)
        self._known.directory = directory_among(best.case.call.answers) or self._known.directory
        return best

    def _best_after(self, seen: Ledger) -> Ledger:
        if is_content(seen) or _lacks_argument(seen):
            return seen
        tool, known = seen.tool.declared, self._known
        guesses = AnswerGuesses(tool, seen.arguments, seen.values, known.answers, self._heard)
        if not guesses.refused(first := _trial(seen)):
            return seen
        tried = {first: seen}
        for answers in islice(guesses, _FOR_CALL):
            if self._left <= 0:
                break
            again = self._run(seen.case.with_answers(answers))
            self._left -= _cost(again)
            if is_content(again):
                self._known.learn(again)
                return again
            if _lacks_argument(again) or _has_new_question(seen, again):
                return again
            if again.reply.outcome == "hang":
                # It says nothing to go on, and each further one costs a timeout.
                self._left -= _LOSS
                continue
            is_further = _progress(again) > max(map(_progress, tried.values()))
            if guesses.refused(trial := _trial(again)) or is_further:
                tried[trial] = again
        return tried[max(tried, key=lambda it: (_progress(tried[it]), _standing(it, tried[it])))]


def is_content(seen: Ledger) -> bool:
    """A tool that looks before it writes may rightly find nothing to do in an empty answer."""
    if BROWSER_USED in seen.connections:
        return True  # It gets the stand-in's pages.
    owes_write = guessed(seen).tool.acts and not seen.changes and not _has_written(seen)
    return not seen.own_requests or (worked(seen.reply) and not owes_write)


def _cost(seen: Ledger) -> int:
    """A client that waits and tries again is worth the time if it says what is wrong."""
    if seen.reply.outcome in LOST:
        return _LOSS
    is_telling = seen.reply.seconds >= 1 and objections_in(seen.reply.text)
    return 1 + (_SECOND // 4 if is_telling else _SECOND) * int(seen.reply.seconds)


def _lacks_argument(seen: Ledger) -> bool:
    """A tool may connect first, and only then miss one that its schema calls optional."""
    named = {*_REQUIRED.findall(seen.reply.text[:1_000])} & guessed(seen).tool.argument_names
    return bool(named - seen.arguments.keys()) and not guessed(seen).carrying


def _has_new_question(before: Ledger, after: Ledger) -> bool:
    """The next step is then the user's."""
    return len(after.reply.questions) > len(before.reply.questions)


def _trial(seen: Ledger) -> Trial:
    return Trial(seen.case.call.answers, seen.own_requests, seen.reply.text)


def _has_written(seen: Ledger) -> bool:
    return any(request.may_write for request in guessed(seen).carrying)


def _progress(seen: Ledger) -> tuple[bool, bool, bool, int]:
    is_alive = seen.reply.outcome not in LOST
    return is_alive, _has_written(seen), worked(seen.reply), len(set(guessed(seen).carrying))


def _standing(trial: Trial, seen: Ledger) -> tuple[int, ...]:
    """Of calls that succeed and never write, the plainest will do."""
    return () if worked(seen.reply) else trial.standing
