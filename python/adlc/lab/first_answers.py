"""The search for answers with which a server starts, or lists its tools."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from adlc.api.shapes import unmarked
from adlc.guess.seeds.answers import AnswerGuesses, Trial
from adlc.lab.advice import about_relay, may_be_download
from adlc.lab.target import Target
from adlc.model.errors import ServerError
from adlc.model.request import Request

if TYPE_CHECKING:
    from adlc.lab.session import Session

MAX_RESTARTS = 12
_SHARE_FOR_DOWNLOADS = 1 / 8
"""Of the start's time limit. No guess can stand for a model or an index, and each costs a start."""

_Result = TypeVar("_Result")


def with_answers(
    target: Target, session: "Session", first: Callable[[], _Result], again: Callable[[], _Result]
) -> _Result:
    """Does `first`. While that fails after a request, it does `again` with other answers.

    Those that work are kept for the run. If none does, the error is of the try that came furthest.
    """
    learned, guesses = target.learned, AnswerGuesses()
    began, limit = time.monotonic(), target.settings.start_timeout
    errors: dict[Trial, ServerError] = {}

    def requests() -> tuple[Request, ...]:
        return session.sent.seal.traffic.sent()[0] if session.sent.seal else ()

    def is_worth_another(tries: int) -> bool:
        spent = time.monotonic() - began
        if session.server.has_stalled or about_relay(requests()):
            return False
        if all(map(may_be_download, requests())):
            return spent + spent / tries < limit * _SHARE_FOR_DOWNLOADS
        return spent < limit

    def refused(error: ServerError) -> None:
        sent = requests()
        # The user's replies go before any guess.
        free = [it for it in sent if not any(a.fits(it) for a in target.settings.replies)]
        trial = Trial(learned.answers, free, session.server.complaint if free else "")
        if guesses.refused(trial):
            errors[trial] = error

    try:
        return first()
    except ServerError as error:
        refused(error)
    before = learned.answers
    for tries, answers in enumerate(islice(guesses, MAX_RESTARTS), 1):
        if not is_worth_another(tries):
            break
        # Bystanders share a name, and a server may make a tool of each.
        learned.answers = tuple(replace(it, body=unmarked(it.body)) for it in answers)
        try:
            return again()
        except ServerError as error:
            refused(error)
    learned.answers = before
    raise errors[max(errors, key=lambda it: it.standing)]
