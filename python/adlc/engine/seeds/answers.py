"""The search for answers that a tool accepts, so that it goes on to its later requests."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from adlc.api.bodies import usual_body
from adlc.api.operations import operation_of
from adlc.guess.about import guessed
from adlc.guess.replies import worked
from adlc.guess.seeds.objections import corrected, shapes, with_items
from adlc.ledger.ledger import Ledger
from adlc.ledger.output import shows_records
from adlc.mcp.messages import LOST
from adlc.model.answer import Answer, route_of
from adlc.model.case import ArenaCase
from adlc.model.names import WORD
from adlc.model.pointer import words
from adlc.model.request import Request

_MAX_CALLS = 40
_FOR_ITEMS = 10
_LATEST = 3


class AnswerSearch:
    """For one tool. `run` makes a call."""

    def __init__(self, run: Callable[[ArenaCase], Ledger]) -> None:
        self._run = run
        self._left = _MAX_CALLS
        self._heard: set[object] = set()

    def furnish(self, seen: Ledger) -> Ledger:
        """The same call with the stand-in's records in its lists, if the tool then shows them."""
        if shows_records(seen) and seen.case.call.answers:
            return seen
        reads = (it for it in seen.own_requests if not (it.edit and guessed(seen).tool.writes))
        for request in [it for it in reads if operation_of(it, seen.values).id == ""][-_LATEST:]:
            given = next((a.body for a in seen.case.call.answers if a.fits(request)), None)
            body = usual_body(request) if given is None else given
            others = [a for a in seen.case.call.answers if not a.fits(request)]
            for each in with_items(body, seen.arguments, _names(request, seen), request):
                answer = Answer(request.method, route_of(request, seen.values), body=each)
                self._left, self._heard = _FOR_ITEMS, set()
                tried = self.improve(self._run(seen.case.with_answers([answer, *others])))
                if is_content(tried) and shows_records(tried):
                    return tried
        return seen

    def improve(self, seen: Ledger) -> Ledger:
        """The same call with the best answers that can be found. Each new complaint is followed."""
        best = seen
        if is_content(seen) or (gist := _gist(seen)) in self._heard:
            return best
        self._heard.add(gist)
        for request, body, status in _candidates(seen):
            if self._left <= 0 or is_content(best):
                break
            answer = Answer(request.method, route_of(request, seen.values), status, body)
            if (key := json.dumps(answer.to_json())) in self._heard:
                continue
            self._heard.add(key)
            self._left -= 1
            others = (a for a in seen.case.call.answers if not a.fits(request))
            tried = self._run(seen.case.with_answers([answer, *others]))
            if tried.reply.outcome in LOST:
                self._left -= _MAX_CALLS // 4
            best = max(best, self.improve(tried), key=_progress)
        return best


def is_content(seen: Ledger) -> bool:
    """A tool that looks before it writes may rightly find nothing to do in an empty answer."""
    owes_write = guessed(seen).tool.acts and not seen.changes and not _has_written(seen)
    return not seen.own_requests or (worked(seen.reply) and not owes_write)


def _has_written(seen: Ledger) -> bool:
    return any(request.may_write for request in guessed(seen).carrying)


def _progress(seen: Ledger) -> tuple[bool, bool, bool, int]:
    is_alive = seen.reply.outcome not in LOST
    return is_alive, _has_written(seen), worked(seen.reply), len(set(seen.requests))


def _gist(seen: Ledger) -> object:
    return seen.reply.text[:3_000], frozenset(it.method + it.path for it in seen.requests)


def _candidates(seen: Ledger) -> Iterator[tuple[Request, Any, int]]:
    """What the complaint asks for, and then other shapes. The last request is the likeliest."""
    for request in list(dict.fromkeys(reversed(seen.own_requests)))[:_LATEST]:
        given = next((a.body for a in seen.case.call.answers if a.fits(request)), None)
        body = json.loads(json.dumps(usual_body(request) if given is None else given))
        names = _names(request, seen)
        bodies = [*corrected(body, seen.reply.text, request.host, names)]
        if not request.graphql:
            bodies += shapes(body, seen.arguments, names, is_first=given is None)
        yield from ((request, each, request.status) for each in bodies if each != body)
        if re.search(r"\b200\b", seen.reply.text[:300]) and request.may_write:
            yield from ((request, body, status) for status in (201, 202, 204))


def _names(request: Request, seen: Ledger) -> list[str]:
    """What the fields of its answer may be called: the words of its route, and the tool's."""
    last = [word for segment in request.path.split("/")[-3:] for word in words(segment)]
    named = (w for w in (*reversed(last), *words(seen.tool.name)[1:]) if w.isalpha() and w != WORD)
    return list(dict.fromkeys(named))[:6]
