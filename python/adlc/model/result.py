"""The result of one run of `adlc test`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from adlc.model.checks import CHECKS
from adlc.model.fields import Fields, Place
from adlc.model.finding import Finding
from adlc.model.text import counted
from adlc.model.verdict import Status

ToolStatus = Literal["exercised", "untested", "skipped", "inconclusive"]


@dataclass(frozen=True, slots=True)
class ServerIdentity:
    name: str
    version: str
    protocol: str


@dataclass(frozen=True, slots=True)
class ToolResult:
    """How far one tool was tested.

    `strategies` counts its cases by strategy. Unless it was exercised, `reason` says why not,
    and `spec` may hold adlc's best attempt, to paste and correct.
    """

    name: str
    status: ToolStatus
    strategies: Mapping[str, int] = field(default_factory=dict, hash=False)
    reason: str | None = None
    spec: Mapping[str, Any] | None = field(default=None, hash=False)

    @property
    def cases(self) -> int:
        return sum(self.strategies.values())


@dataclass(frozen=True, slots=True, kw_only=True)
class RunResult:
    """Everything that a report shows.

    `ignored` lists changes that were seen and let be, `unseen` what adlc could not see or try,
    and `doubts` what it saw but could not judge. `shard` is `(K, N)` for one part of a run.
    """

    server: ServerIdentity
    confinement: str
    tools: tuple[ToolResult, ...]
    findings: tuple[Finding, ...] = ()
    ignored: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    strict: bool = False
    shard: tuple[int, int] | None = None

    @property
    def cases(self) -> int:
        return sum(tool.cases for tool in self.tools)

    def having(self, status: ToolStatus) -> tuple[ToolResult, ...]:
        return tuple(tool for tool in self.tools if tool.status == status)

    @property
    def status(self) -> Status:
        if any(finding.fails(strict=self.strict) for finding in self.findings):
            return "fail"
        # With more shards than tools some have nothing to do; the merged result decides.
        is_idle_shard = self.shard is not None and len(self.having("skipped")) == len(self.tools)
        is_empty = not self.having("exercised") and not is_idle_shard
        return "inconclusive" if is_empty or self.doubts or self.having("inconclusive") else "pass"

    @property
    def summary(self) -> str:
        """For example "38 of 46 tools exercised, 1 finding, 8 untested"."""
        accepted = sum(finding.accepted is not None for finding in self.findings)
        parts = [
            f"{len(self.having('exercised'))} of {counted(len(self.tools), 'tool')} exercised",
            counted(len(self.findings) - accepted, "finding"),
        ]
        others: tuple[ToolStatus, ...] = ("untested", "skipped", "inconclusive")
        counts: dict[str, int] = {"accepted": accepted, **{s: len(self.having(s)) for s in others}}
        return ", ".join(parts + [f"{n} {label}" for label, n in counts.items() if n])

    def groups(self) -> list[tuple[Finding, ...]]:
        """Open findings that share a check and a strategy, errors first."""
        groups: dict[tuple[str, str, str], list[Finding]] = {}
        for finding in self.findings:
            if finding.accepted is None:
                key = (finding.severity, finding.check, finding.strategy)
                groups.setdefault(key, []).append(finding)
        order = list(CHECKS)
        keys = sorted(groups, key=lambda key: (key[0], order.index(key[1]), key[2]))
        return [tuple(groups[key]) for key in keys]

    def to_json(self) -> dict[str, Any]:
        return {
            "format": 1,
            "status": self.status,
            "summary": self.summary,
            "server": asdict(self.server),
            "confinement": self.confinement,
            "strict": self.strict,
            "shard": self.shard and list(self.shard),
            "cases": self.cases,
            "tools": [{**asdict(tool), "cases": tool.cases} for tool in self.tools],
            "findings": [finding.to_json() for finding in self.findings],
            "ignored": list(self.ignored),
            "unseen": list(self.unseen),
            "doubts": list(self.doubts),
        }

    @classmethod
    def from_json(cls, value: object, place: Place) -> "RunResult":
        derived = ("format", "status", "summary", "cases")
        fields = Fields(value, place, (*derived, *cls.__dataclass_fields__))
        fields.check_format(1)
        return cls(
            server=fields.get("server", ServerIdentity),
            confinement=fields.get("confinement", str),
            tools=fields.get("tools", tuple[ToolResult, ...]),
            findings=tuple(Finding.from_json(*item) for item in fields.each("findings")),
            ignored=fields.get("ignored", tuple[str, ...], ()),
            unseen=fields.get("unseen", tuple[str, ...], ()),
            doubts=fields.get("doubts", tuple[str, ...], ()),
            strict=fields.get("strict", bool, False),
            shard=fields.get("shard", tuple[int, int], None),
        )
