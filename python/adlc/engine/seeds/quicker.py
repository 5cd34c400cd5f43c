"""Making a slow working call quick, where an optional argument says how long it takes."""

from collections.abc import Callable

from adlc.guess.about import guessed
from adlc.guess.arguments import is_wait
from adlc.guess.seeds import satisfying
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase

SLOW_SECONDS = 1.0


def quickest(seen: Ledger, run: Callable[[ArenaCase], Ledger]) -> Ledger:
    """The same call with the shortest wait, if that does as well in under half the time."""
    if seen.reply.seconds < SLOW_SECONDS:
        return seen
    schema, given = seen.tool.schema, seen.case.call.arguments
    nodes = {key: schema.at(given, (key,)) for key in schema.at(given, ()).get("properties", {})}
    short = {
        key: allowed[0]
        for key, node in nodes.items()
        if is_wait(key, seen.tool.name) and node["type"] in ("number", "integer")
        if (allowed := satisfying.short_waits(node))
    }
    if not short:
        return seen
    again = run(seen.case.with_arguments({**given, **short}))
    is_as_good = guessed(again).succeeded or not guessed(seen).succeeded
    return again if is_as_good and again.reply.seconds < seen.reply.seconds / 2 else seen
