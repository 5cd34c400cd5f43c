"""What the engine tells reporters while it runs."""

from dataclasses import dataclass

from adlc.model.finding import Finding
from adlc.model.result import RunResult, ServerIdentity, ToolResult
from adlc.model.verdict import Completion


@dataclass(frozen=True, slots=True)
class Started:
    """The server is up. `tools` are those that this run will report on."""

    server: ServerIdentity
    confinement: str
    tools: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Caution:
    """What the user should know before any call is made."""

    text: str


@dataclass(frozen=True, slots=True)
class Working:
    """What the engine is busy with, such as "finding a working call"."""

    activity: str
    tool: str | None = None


@dataclass(frozen=True, slots=True)
class CaseJudged:
    tool: str
    completion: Completion


@dataclass(frozen=True, slots=True)
class Found:
    """`is_new_problem` unless an open finding with the same cause came before it."""

    finding: Finding
    is_new_problem: bool


@dataclass(frozen=True, slots=True)
class ToolFinished:
    result: ToolResult


@dataclass(frozen=True, slots=True)
class Finished:
    """Always the last event."""

    result: RunResult


Event = Started | Caution | Working | CaseJudged | Found | ToolFinished | Finished
