"""The search for answers that a tool accepts, so that it goes on to its later requests."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from adlc.checks.observation import Observation
from adlc.engine.seeds.objections import corrected
from adlc.mcp.reading import LOST, worked
from adlc.model.answer import Answer, route_of
from adlc.model.case import ArenaCase
from adlc.model.pointer import words
from adlc.model.request import Request
from adlc.sandbox.network.bodies import usual_body
from adlc.strategies.neighbours import WORD

_MAX_CALLS = 40
_LATEST = 3


class AnswerSearch:
    """For one tool. `run` makes a call."""

    def __init__(self, run: Callable[[ArenaCase], Observation]) -> None:
        self._run = run
        self._left = _MAX_CALLS
        self._heard: set[object] = set()

    def improve(self, seen: Observation) -> Observation:
        """The same call with the best answers that can be found. Each new complaint is followed."""
        best = seen
        if _is_content(seen) or (gist := _gist(seen)) in self._heard:
            return best
        self._heard.add(gist)
        for request, body in _candidates(seen):
            if self._left <= 0 or _is_content(best):
                break
            self._left -= 1
            answer = Answer(request.method, route_of(request, seen.values), body=body)
            others = (a for a in seen.case.call.answers if not a.fits(request))
            tried = self._run(seen.case.with_answers([answer, *others]))
            if tried.reply.outcome in LOST:
                self._left -= _MAX_CALLS // 4
            best = max(best, self.improve(tried), key=_progress)
        return best


def _is_content(seen: Observation) -> bool:
    """A tool that looks before it writes may rightly find nothing to do in an empty answer."""
    owes_write = seen.tool.writes and not seen.changes and not _has_written(seen)
    return not seen.requests or (worked(seen.reply) and not owes_write)


def _has_written(seen: Observation) -> bool:
    return any(request.may_write for request in seen.carrying)


def _progress(seen: Observation) -> tuple[bool, bool, bool, int]:
    is_alive = seen.reply.outcome not in LOST
    return is_alive, _has_written(seen), worked(seen.reply), len(set(seen.requests))


def _gist(seen: Observation) -> object:
    return seen.reply.text[:3_000], frozenset(it.method + it.path for it in seen.requests)


def _candidates(seen: Observation) -> Iterator[tuple[Request, Any]]:
    """What the complaint asks for, and then other shapes. The last request is the likeliest."""
    latest = list(dict.fromkeys(reversed(seen.requests)))[:_LATEST]
    for request in latest:
        given = next((a.body for a in seen.case.call.answers if a.fits(request)), None)
        usual = usual_body(request)
        names = _names(request, seen)
        body = json.loads(json.dumps(usual if given is None else given))
        for better in corrected(body, seen.reply.text, request.host, names):
            yield request, better
        if given is None and not request.graphql:
            shown = {k: v for k, v in seen.arguments.items() if isinstance(v, str | int)}
            item = {"id": "1", "name": WORD, "title": WORD, **shown}
            lists = [name for name, value in usual.items() if value == []]
            plurals = [name for name in names if name.endswith("s")]
            yield request, {**item, **usual, **{name: [item] for name in (*lists, *plurals)}}
            yield request, [item]
            singles = ("data", "result", *(name.removesuffix("s") for name in names))
            yield request, {**item, **usual, **dict.fromkeys(singles, item)}
            yield request, []


def _names(request: Request, seen: Observation) -> list[str]:
    """What the fields of its answer may be called: the words of its route, and the tool's."""
    last = [word for segment in request.path.split("/")[-3:] for word in words(segment)]
    named = (w for w in (*reversed(last), *words(seen.tool.name)[1:]) if w.isalpha() and w != WORD)
    return list(dict.fromkeys(named))[:6]
