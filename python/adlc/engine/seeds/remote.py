"""Arguments that were taken for paths on this machine, and name something behind an API."""

from collections.abc import Mapping
from typing import Any

from adlc.checks.observation import Observation
from adlc.model.pointer import replaced, strings
from adlc.strategies.neighbours import WORD


def without_local_paths(seen: Observation) -> Mapping[str, Any] | None:
    """The arguments with a plain name for each of the workspace's that was sent as it is."""
    arguments = given = seen.case.call.arguments
    workspace = str(seen.setting.workspace)
    if not seen.changes and any(workspace in text for it in seen.requests for _, text in it.pieces):
        for pointer, text in strings(given):
            if text.startswith("{workspace}"):
                name = text.removeprefix("{workspace}").lstrip("/")
                arguments = replaced(arguments, pointer, name or WORD)
    return None if arguments is given else arguments
