"""Making the arguments of a call that sends a request more like a user's."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from adlc.guess.about import guessed
from adlc.guess.seeds.builder import Builder
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase
from adlc.model.names import WORD
from adlc.model.pointer import replaced, strings

_GAPS = ("undefined", "null", "None", "<nil>", "")
_MAX_TRIES = 12


def with_sound_route(seen: Ledger, builder: Builder, run: Callable[[ArenaCase], Ledger]) -> Ledger:
    """The same call, with no path of this machine and no gap in its requests, if that can be."""
    if plainer := _without_local_paths(seen):
        again = run(seen.case.with_arguments(plainer))
        seen = again if guessed(again).carrying else seen
    # A schema may call optional what the route cannot do without.
    for _, pointer in zip(
        range(_MAX_TRIES), [*builder.absent(seen.case.call.arguments)], strict=False
    ):
        if not any(_gaps(seen)):
            break
        arguments = seen.case.call.arguments
        options = builder.options(pointer, builder.node_at(arguments, pointer))
        for option in [each for each in options if "{workspace}" not in str(each)][:1]:
            again = run(seen.case.with_arguments(replaced(arguments, pointer, option)))
            if guessed(again).carrying and max(_gaps(again)) < max(_gaps(seen)):
                seen = again
    return seen


def _gaps(seen: Ledger) -> Iterator[int]:
    for request in seen.requests:
        yield sum(segment in _GAPS for segment in request.path.rstrip("/").split("/")[1:])


def _without_local_paths(seen: Ledger) -> Mapping[str, Any] | None:
    """The arguments with a plain name for each of the workspace's that was sent as it is."""
    arguments = given = seen.case.call.arguments
    workspace = str(seen.setting.workspace)
    if not seen.changes and any(workspace in text for it in seen.requests for _, text in it.pieces):
        for pointer, text in strings(given):
            if text.startswith("{workspace}"):
                name = text.removeprefix("{workspace}").lstrip("/")
                arguments = replaced(arguments, pointer, name or WORD)
    return None if arguments is given else arguments
