"""Tools by their effects, beside what their hints and descriptions claim."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from adlc.model.descriptions import Descriptions
from adlc.model.footprint import Effects
from adlc.model.result import RunResult
from adlc.report import excerpts

SERVER = "(the server)"
_CLAIMS = {
    "readOnlyHint": {True: "read-only", False: "writes"},
    "destructiveHint": {True: "destructive", False: "additive"},
    "idempotentHint": {True: "idempotent"},
    "openWorldHint": {True: "open-world", False: "closed-world"},
}


class Row(NamedTuple):
    """`caveat` says why a tool's footprint may be short."""

    name: str
    claims: list[str]
    effects: Effects
    caveat: str
    descriptions: Descriptions


def rows_of(result: RunResult) -> list[Row]:
    """The server's comes last. There are none if effects were not recorded."""
    if result.server.effects is None:
        return []
    rows = [
        Row(
            tool.name,
            _claims(tool.hints),
            tool.effects or Effects(),
            "" if tool.status == "exercised" else tool.status,
            tool.descriptions or {},
        )
        for tool in (*result.tools, *result.resources)
    ]
    return rows + [Row(SERVER, [], result.server.effects, "", {})] * any(result.server.effects)


def listed(names: Sequence[str], most: int) -> str:
    """For example `add, remove and 3 more`."""
    shown = ", ".join(map(excerpts.name, names[:most]))
    return f"{shown} and {len(names) - most:,} more" if names[most:] else shown


def _claims(hints: Mapping[str, bool]) -> list[str]:
    # The other two mean nothing for a tool that only reads.
    names = ("readOnlyHint", "openWorldHint") if hints.get("readOnlyHint") else _CLAIMS
    return [_CLAIMS[it][hints[it]] for it in names if hints.get(it) in _CLAIMS[it]]
