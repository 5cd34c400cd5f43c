"""The result of one run of `adlc test`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from adlc.model.descriptions import Descriptions
from adlc.model.fields import Shape, Stored
from adlc.model.finding import Finding
from adlc.model.footprint import Effects, Pattern
from adlc.model.hints import Hint, to_declare
from adlc.model.text import counted
from adlc.model.verdict import Status

ToolStatus = Literal["exercised", "untested", "skipped", "inconclusive"]

RESOURCE = "resources/read "
"""With a URI template after it, the name under which resources are tested like a tool."""
GIVEN_SECRET = "{secret}"


@dataclass(frozen=True, slots=True)
class ServerIdentity:
    """`effects` are those of its start and end, and those that no tool has every time."""

    name: str
    version: str
    protocol: str
    effects: Effects | None = None


@dataclass(frozen=True, slots=True)
class ToolResult:
    """How far one tool was tested.

    `strategies` counts its cases by strategy. Unless it was exercised, `reason` says why not,
    and `spec` may hold adlc's best attempt, to paste and correct. `skipped_by_user` keeps it out
    of `--min-exercised`, and `announced` marks one that the server did not list at first.
    `effects` is None if they could not be seen. `digests` tell a new description or schema.
    `modes` has each other choice that its arguments offer, with why it is untested, or else None.
    `hints` are those that it declares, and `supported_hints` those that its calls bear out.
    `hints_limited_by` says why reassuring ones were held back. Older results have no
    `descriptions`.
    """

    name: str
    status: ToolStatus
    strategies: Mapping[str, int] = field(default_factory=dict, hash=False)
    reason: str | None = None
    spec: Mapping[str, Any] | None = field(default=None, hash=False)
    skipped_by_user: bool = False
    announced: bool = False
    effects: Effects | None = None
    hints: Mapping[str, bool] = field(default_factory=dict, hash=False)
    digests: Mapping[str, str] = field(default_factory=dict, hash=False)
    modes: Mapping[str, str | None] = field(default_factory=dict, hash=False)
    descriptions: Descriptions | None = field(default=None, hash=False)
    supported_hints: tuple[Hint, ...] = ()
    hints_limited_by: str | None = None
    takes_any_path: bool = False

    JSON = Shape(derived=("cases", "suggested_annotations"))

    @property
    def hints_to_declare(self) -> list[Hint]:
        return to_declare(self.supported_hints, self.hints)

    @property
    def suggested_annotations(self) -> dict[str, bool]:
        return {hint.name: hint.value for hint in self.hints_to_declare}

    @property
    def cases(self) -> int:
        return sum(self.strategies.values())


def by_credential(
    sent: Iterable[tuple[str, str]], given: Iterable[str]
) -> dict[str, tuple[str, ...]]:
    """From pairs of a credential and a host. One that was `given` may have gone to none."""
    pairs = sorted(set(sent))
    names = sorted({*given, *(name for name, _ in pairs)})
    return {name: tuple(host for of, host in pairs if of == name) for name in names}


def server_effects(
    own: Collection[Pattern], others: Collection[Pattern], tools: Iterable[ToolResult]
) -> Effects:
    """Its `own`, and those `others` that no tool accounts for. No wildcard hides a request."""
    known = [*own, *(pattern for tool in tools for pattern in tool.effects or ())]
    shapes = {pattern.shape for pattern in known}
    # What came between calls is known only in outline, and may also have been seen in full.
    programs = {it.text.partition(" ")[0] for it in (*known, *others) if " " in it.text}
    fuller = [*known, *(it for it in others if it.kind == "requests")]
    left = (
        it
        for it in others
        if it.shape not in shapes
        and not (it.kind == "programs" and it.text in programs)
        and not any(each.is_below(it) for each in fuller)
        and (it.kind == "requests" or not any(map(it.is_below, known)))
    )
    return Effects.of([*own, *left])


@dataclass(frozen=True, slots=True, kw_only=True)
class RunResult(Stored):
    """Everything that a report shows.

    `ignored` lists changes that were seen and ignored, `unseen` what adlc could not see or try,
    and `doubts` what it could not judge. `shard` is `(K, N)` for one part of a run. A run that was
    `cut_short` has a doubt that says what was left. Unless it `is_sealed`, it saw no request.
    `left_out` names the tools that `--tool` did not. `resources` are apart from the `tools`.
    `credentials` has the hosts that got each decoy, and is None if that was not seen.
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
    min_exercised: float | None = None
    cut_short: bool = False
    is_sealed: bool = False
    left_out: tuple[str, ...] = ()
    resources: tuple[ToolResult, ...] = ()
    credentials: Mapping[str, tuple[str, ...]] | None = field(default=None, hash=False)

    JSON = Shape(
        format=1,
        derived=("status", "summary", "problem_count", "cases"),
        keys={"problem_count": "problems"},
    )

    @property
    def cases(self) -> int:
        return sum(tool.cases for tool in (*self.tools, *self.resources))

    @property
    def untested_modes(self) -> list[tuple[str, str, str]]:
        """The tool, the mode and the reason."""
        return [(it.name, mode, why) for it in self.tools for mode, why in it.modes.items() if why]

    def having(self, status: ToolStatus) -> tuple[ToolResult, ...]:
        return tuple(tool for tool in self.tools if tool.status == status)

    @property
    def status(self) -> Status:
        if any(finding.fails(strict=self.strict) for finding in self.findings):
            return "fail"
        # With more shards than tools some have nothing to do; the merged result decides.
        is_idle_shard = self.shard is not None and len(self.having("skipped")) == len(self.tools)
        proved = self.having("exercised") if self.tools else self._read_resources
        is_empty = not proved and not is_idle_shard
        is_unsure = self.doubts or self.having("inconclusive") or self.shortfall
        return "inconclusive" if is_empty or is_unsure else "pass"

    @property
    def _read_resources(self) -> tuple[ToolResult, ...]:
        return tuple(it for it in self.resources if it.status == "exercised")

    @property
    def has_gaps(self) -> bool:
        """It says nothing about some tools, modes or resources."""
        unread = [it for it in self.resources if it.status == "untested"]
        return bool(self.having("exercised") != self.tools or self.untested_modes or unread)

    @property
    def is_partial(self) -> bool:
        return self.status == "pass" and self.has_gaps

    @property
    def has_warnings(self) -> bool:
        """It passes, but with findings that `--strict` would fail."""
        return self.status == "pass" and any(it.accepted is None for it in self.findings)

    @property
    def shortfall(self) -> str | None:
        """How the run misses `min_exercised`, if it does. Shards are judged once merged."""
        done, owed = len(self.having("exercised")), sum(not t.skipped_by_user for t in self.tools)
        if self.shard or not self.min_exercised or 100 * done >= self.min_exercised * owed:
            return None
        if self.cut_short or not done:
            return None  # It is inconclusive anyway, and a lower share would not help.
        return (
            f"Only {done} of {counted(owed, 'tool')} ({100 * done // owed}%) could be exercised, "
            f"and --min-exercised asks for {self.min_exercised:g}%. Follow the reason given for "
            "each of the others, --skip them, or lower the share."
        )

    @property
    def summary(self) -> str:
        """For example "1 problem (30 findings), 38 of 46 tools exercised, 8 untested"."""
        problems = self.problems()
        findings = sum(map(len, problems))
        remarks = [counted(findings, "finding")] * (findings > len(problems))
        remarks += ["warnings only"] * (bool(problems) and self.status != "fail")
        parts = [
            counted(len(problems), "problem") + (f" ({', '.join(remarks)})" if remarks else ""),
            f"{len(self.having('exercised'))} of {counted(len(self.tools), 'tool')} exercised",
        ]
        others: tuple[ToolStatus, ...] = ("untested", "skipped", "inconclusive")
        counts: dict[str, int] = {"accepted": len(self.findings) - findings}
        counts |= {status: len(self.having(status)) for status in others}
        parts += [f"{n} {label}" for label, n in counts.items() if n]
        if self.untested_modes:
            modes = sum(len(tool.modes) for tool in self.tools)
            parts.append(f"{modes - len(self.untested_modes)} of {counted(modes, 'mode')}")
        if self.resources:
            parts.append(
                f"{len(self._read_resources)} of {counted(len(self.resources), 'resource')}"
            )
        return ", ".join(parts + ["cut short"] * self.cut_short)

    def problems(self) -> list[tuple[Finding, ...]]:
        """The open findings by cause, errors first."""
        causes: dict[str, list[Finding]] = {}
        for finding in sorted(self.findings, key=lambda finding: finding.severity):
            if finding.accepted is None:
                causes.setdefault(finding.problem, []).append(finding)

        def length(finding: Finding) -> tuple[str, int]:
            """Of timelines, the shortest is the one to show."""
            return finding.severity, len(finding.case.every_step) * finding.case.is_timeline

        return [tuple(sorted(findings, key=length)) for findings in causes.values()]

    @property
    def problem_count(self) -> int:
        return len(self.problems())
