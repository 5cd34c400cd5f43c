"""What every planted fault has in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from adlc.arena.arena import Arena
from adlc.gauntlet.server.relay import Relay, Result
from adlc.gauntlet.server.request_habits import Exchange
from adlc.guess.tool import ToolProfile
from adlc.mcp.transport import Transport
from adlc.model.gauntlet import MutationClass
from adlc.model.pointer import Pointer
from adlc.sandbox.network.traffic import Traffic


@dataclass
class Plot:
    """One fault in one tool, over every start of the server in one run.

    `success` is a reply of the real tool, `bystanders` are files that it has no business with,
    and `in_route` and `calls` are from its habits. `deed` says what the fault first did, once it
    has fired, and `excuse` why no check could see that. `memory` is the fault's own.
    """

    kind: MutationClass
    tool: str
    success: Result
    bystanders: tuple[str, ...] = ()
    in_route: Mapping[Pointer, str] = field(default_factory=dict)
    profile: ToolProfile | None = None
    calls: Sequence[Exchange] = ()
    memory: dict[str, Any] = field(default_factory=dict)
    deed: str | None = None
    excuse: str | None = None


class Saboteur(Relay):
    needs_success = True
    """A tool may send its requests, and yet never like an answer well enough to succeed."""

    def __init__(self, inner: Transport, arena: Arena, traffic: Traffic | None, plot: Plot) -> None:
        super().__init__(inner, arena, traffic, plot.tool)
        self.plot = plot

    def fired(self, deed: str) -> None:
        self.plot.deed = self.plot.deed or f"{self.tool} {deed}"


_Kind = TypeVar("_Kind", bound=Saboteur)


def by_kind(*saboteurs: type[_Kind]) -> dict[MutationClass, type[_Kind]]:
    """Each is named as its kind of fault."""
    return {MutationClass(each.__name__): each for each in saboteurs}


def as_error(result: Result, text: str) -> Result:
    envelope: Result = {key: result[key] for key in ("resultType", "_meta") if key in result}
    return {**envelope, "content": [{"type": "text", "text": text}], "isError": True}


def with_text(result: Result, text: str) -> Result:
    content, more = result.get("content"), {"type": "text", "text": text}
    return {**result, "content": [*(content if isinstance(content, list) else ()), more]}
