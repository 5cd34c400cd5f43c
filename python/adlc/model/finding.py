"""A confirmed fault in a server."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from adlc.model.checks import CHECKS, Severity, advice_for
from adlc.model.fields import Fields, Place, spelled
from adlc.model.trial import Trial
from adlc.model.verdict import Change

_KEYS = ("id", "check", "severity", "detail", "reply", "changes", "advice", "replay", "accepted")


def finding_id(check: str, trial: Trial) -> str:
    """The same in every run, for the same check, tool, argument and strategy."""
    key = json.dumps([check, trial.call.tool, trial.argument, trial.strategy])
    return f"{check}-{hashlib.sha256(key.encode()).hexdigest()[:10]}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """The simplest trial that fails a check.

    `detail` says what was seen, and may have several lines. Paths in `changes` are relative to
    the arena. `replay` is the command that repeats it. `accepted` is the reason that the user
    gave for living with it; such a finding fails nothing.
    """

    check: str
    severity: Severity
    trial: Trial
    detail: str
    reply: str
    changes: tuple[Change, ...] = ()
    replay: str | None = None
    accepted: str | None = None

    @property
    def id(self) -> str:
        return finding_id(self.check, self.trial)

    @property
    def tool(self) -> str:
        return self.trial.call.tool

    @property
    def argument(self) -> str | None:
        return self.trial.argument

    @property
    def strategy(self) -> str:
        return self.trial.strategy

    @property
    def meaning(self) -> str:
        return CHECKS[self.check].meaning

    @property
    def advice(self) -> str:
        return advice_for(self.check, self.strategy)

    def fails(self, *, strict: bool) -> bool:
        return self.accepted is None and (strict or self.severity == "error")

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "check": self.check,
            "severity": self.severity,
            **self.trial.to_json(),
            "detail": self.detail,
            "reply": self.reply,
            "changes": [{"kind": c.kind, "path": c.path, "probe": c.probe} for c in self.changes],
            "advice": self.advice,
            "replay": self.replay,
            "accepted": self.accepted,
        }

    @classmethod
    def from_json(cls, value: object, place: Place) -> "Finding":
        fields = Fields(value, place, (*_KEYS, *Trial.KEYS))
        check = fields.get("check", str)
        with (place / "check").blamed():
            check = spelled(check, CHECKS, "check")
        return cls(
            check=check,
            severity=fields.get("severity", Severity),
            trial=Trial.from_fields(fields),
            detail=fields.get("detail", str, ""),
            reply=fields.get("reply", str, ""),
            changes=fields.get("changes", tuple[Change, ...], ()),
            replay=fields.get("replay", str, None),
            accepted=fields.get("accepted", str, None),
        )
