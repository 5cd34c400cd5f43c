"""A confirmed fault in a server."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from adlc.model.case import ArenaCase
from adlc.model.effect import Effect, StateChange, effect_of
from adlc.model.fields import Fields, Location, Shape, keys_of, write_fields
from adlc.model.ignore import PathRules
from adlc.model.oracle import Expects
from adlc.model.stack import Frame
from adlc.model.verdict import Change

Severity = Literal["error", "warning"]
CHECK_NAME = re.compile(r"[a-z][a-z0-9_]{0,59}")


def finding_id(check: str, case: ArenaCase, seed: str | None = None) -> str:
    """The same in every run, for the same check, tool, argument and strategy."""
    key = [check, case.call.tool, case.argument, case.strategy, *filter(None, [seed])]
    return f"{check}-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:10]}"


@dataclass(frozen=True, slots=True)
class Acceptance:
    """The reason for living with a finding. It holds while that stays in `paths`.

    Without them, it holds while nothing is lost.
    """

    reason: str
    paths: tuple[str, ...] | None = None

    def covers(self, effects: Iterable[Effect], *, has_loss: bool) -> bool:
        rules = PathRules(self.paths or ())
        return not has_loss if self.paths is None else all(it.rule_in(rules) for it in effects)


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """The simplest case that fails a check.

    `detail` says what was seen, and may have several lines. `paths` are the places at fault. `sent`
    are the call's requests, and `meant` the one that a plain value gives. `touched` tells of
    its programs and blocked writes, and `records` of its changes within JSON stores. A timeline has
    `outcomes`: for each step that was played, what came of it and then each of its replies.
    Findings with one `cause` are one problem. `seed` tells it from a finding of the tool's earlier
    seeds that would have the same id. `replay` is the command that repeats it. `accepted` is the
    reason that the user gave for living with it; such a finding fails nothing. `stack` has the
    server's own frames at the effect that is at fault, the innermost first.
    """

    check: str
    severity: Severity
    case: ArenaCase
    meaning: str = ""
    detail: str = ""
    reply: str = ""
    advice: str = ""
    cause: str = ""
    changes: tuple[StateChange, ...] = ()
    meant: str = ""
    sent: tuple[str, ...] = ()
    touched: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    records: tuple[str, ...] = ()
    outcomes: tuple[tuple[str, ...], ...] = ()
    stack: tuple[Frame, ...] = ()
    seed: str | None = None
    replay: str | None = None
    accepted: str | None = None

    JSON = Shape(derived=("id",))

    @property
    def id(self) -> str:
        return finding_id(self.check, self.case, self.seed)

    @property
    def tool(self) -> str:
        """Empty for what the server did as it started or ended."""
        return self.case.call.tool

    @property
    def argument(self) -> str | None:
        return self.case.argument

    @property
    def strategy(self) -> str:
        return self.case.strategy

    @property
    def problem(self) -> str:
        """The cause, or for a stored finding that has none, the likeliest."""
        is_own = self.case.oracle(Expects) is not None
        return self.cause or (self.id if is_own else f"{self.check}:{self.strategy}")

    def fails(self, *, strict: bool) -> bool:
        return self.accepted is None and (strict or self.severity == "error")

    def to_json(self) -> dict[str, Any]:
        """The case's keys stand among the finding's own."""
        written = write_fields(self, changes=[change.stored() for change in self.changes])
        case: dict[str, Any] = written.pop("case")
        return {"id": self.id, "check": self.check, "severity": self.severity} | case | written

    @classmethod
    def from_json(cls, value: object, place: Location) -> "Finding":
        own = (key for key in keys_of(cls) if key != "case")
        fields = Fields(value, place, (*own, *ArenaCase.KEYS))
        if not CHECK_NAME.fullmatch(check := fields.get("check", str).lower()):
            raise (place / "check").error(f"{check[:100]!r} is not the name of a check")
        changes = tuple(map(effect_of, fields.get("changes", tuple[Change, ...], ())))
        return fields.build(cls, check=check, case=ArenaCase.from_fields(fields), changes=changes)
