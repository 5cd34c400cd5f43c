"""The cases in which the call is the seed's own, and the API fails."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from adlc.model.answer import Answer, route_of
from adlc.model.case import ArenaCase
from adlc.model.oracle import ApiFails
from adlc.model.request import DROPPED, Request
from adlc.strategies.tool import ToolProfile


def api_failures(
    seed: ArenaCase, tool: ToolProfile, requests: Sequence[Request]
) -> Iterator[ArenaCase]:
    """`requests` carry the seed's arguments. Of a tool that writes, only the write fails.

    Clients retry a server's error after a wait, so only a write gets one, and only once.
    """
    writes = [each for each in requests if each.may_write and tool.writes is not False][-1:]
    failures: list[tuple[str, int, int | None]] = [("api_refuses", 403, None)]
    failures += [("api_fails_once", 500, 1), ("api_hangs_up", DROPPED, 1)] * bool(writes)
    for strategy, status, times in failures if (failing := writes or requests) else ():
        answers = (Answer(it.method, route_of(it, ()), status, times=times) for it in failing)
        case = seed.with_answers([*dict.fromkeys(answers), *seed.call.answers])
        yield replace(case, strategy=strategy, oracles=(ApiFails(str(failing[-1])),))
