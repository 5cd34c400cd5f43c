"""The cases in which the call is the seed's own, and the API fails."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from adlc.api.bodies import FAILED, usual_body
from adlc.api.shapes import unmarked
from adlc.guess.arguments import words_for
from adlc.guess.tool import ToolProfile
from adlc.model.answer import Answer, body_given, route_of
from adlc.model.case import ArenaCase
from adlc.model.oracle import ApiFails, NoContent
from adlc.model.pointer import replaced, walk, words
from adlc.model.request import DROPPED, Request

_GRAPHQL_ERROR = {"data": None, "errors": [{"message": FAILED}]}


def api_failures(
    seed: ArenaCase, tool: ToolProfile, requests: Sequence[Request]
) -> Iterator[ArenaCase]:
    """`requests` carry the seed's arguments. Of a tool that writes, only the write fails."""
    writes = [each for each in requests if each.may_write and tool.writes is not False][-1:]
    if not (failing := writes or requests):
        return
    # A tool that answers yes or no may rightly take any failure for a no.
    is_question = not writes and words_for("question", tool.name)
    for strategy, failure in _failures(failing[-1]):
        answers = (replace(failure, method=it.method, route=route_of(it, ())) for it in failing)
        case = seed.with_answers([*dict.fromkeys(answers), *seed.call.answers])
        must_tell = not is_question and failure.status != 404
        yield replace(case, strategy=strategy, oracles=(ApiFails(must_tell),))


def no_content(seed: ArenaCase, requests: Sequence[Request]) -> Iterator[ArenaCase]:
    for request in [it for it in requests if it.method == "DELETE"][-1:]:
        empty = Answer("DELETE", route_of(request, ()), 204, "")
        case = seed.with_answers([empty, *seed.call.answers])
        yield replace(case, strategy="no_content", oracles=(NoContent(),))


def flagged_failure(
    seed: ArenaCase, request: Request, flag: str, *, value: bool = False
) -> ArenaCase:
    """The answer to `request` is the usual one, but for its `flag` and an error."""
    given = body_given(seed.call.answers, request)
    usual = unmarked(usual_body(request) if given is None else given)
    body = {**(usual if isinstance(usual, dict) else {}), flag: value, "error": FAILED}
    case = seed.with_answers(
        [Answer(request.method, route_of(request, ()), body=body), *seed.call.answers]
    )
    return replace(case, strategy="api_says_no", oracles=(ApiFails(must_tell=True),))


def _with_errors_in_data(request: Request) -> Iterator[Any]:
    """A mutation that asks for a list such as `userErrors` is told of its failure there."""
    usual = unmarked(usual_body(request))
    for at, value in walk(usual, items=0) if request.surely_writes else ():
        if len(at) == 3 and value == [] and words(str(at[-1]))[-1:] == ["errors"]:
            yield replaced(usual, at, [{"message": FAILED, "field": None}])


def _failures(request: Request) -> Iterator[tuple[str, Answer]]:
    yield from (("api_refuses", Answer(status=status)) for status in (403, 401, 404))
    if request.graphql:
        yield "api_refuses", Answer(body=_GRAPHQL_ERROR)
        yield from (("api_refuses", Answer(body=it)) for it in _with_errors_in_data(request))
    # Clients try these again after a wait, so each happens only once.
    for status in (500, 502) if request.method == "POST" and request.may_write else (500,):
        yield "api_fails_once", Answer(status=status, headers={"retry-after": "0"}, times=1)
    yield "api_hangs_up", Answer(status=DROPPED, times=1)
