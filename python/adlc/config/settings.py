"""Everything that shapes a run of `adlc test`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from adlc.model.answer import Answer
from adlc.model.finding import Acceptance
from adlc.model.probe_spec import ProbeSpec
from adlc.model.snapshot import Limits
from adlc.model.spec import ToolCallSpec
from adlc.model.strategy_names import OF_STEPS

MIN_EXERCISED = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelSettings:
    """An OpenAI-compatible endpoint that proposes calls, and the file that keeps them."""

    url: str | None = None
    name: str | None = None
    saved: Path = Path(".adlc/proposals.json")


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The command line's options and a settings file, merged.

    `project` is the caller's folder, against which the command is resolved. `ignore` holds globs
    relative to the workspace, or `PROBE:glob`. `accept` is keyed by a finding's id. `jobs` of 0
    leaves their number to adlc. `findings` is where they are saved for replay, or None for
    nowhere. `notes` say how the settings were arrived at, for the report.
    """

    command: tuple[str, ...] = ()
    project: Path = field(default_factory=Path.cwd)
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    protocol: str | None = None

    seeds: tuple[ToolCallSpec, ...] = ()
    tools: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    with_: tuple[str, ...] = ()  # optional strategies to add
    without: tuple[str, ...] = ()  # strategies to leave out, even if added
    banned_tools: tuple[str, ...] = ()  # names or patterns with `*`, from a client's file
    allowed_tools: tuple[str, ...] | None = None  # the same; None allows all
    fixture: Path | None = None
    scratch: tuple[Path, ...] = ()
    home: Path | None = None
    allow_read: tuple[Path, ...] = ()
    postgres: str | None = None
    network: Literal["sealed", "open"] = "sealed"
    allow_hosts: tuple[str, ...] = ()
    download: tuple[str, ...] = ()
    replies: tuple[Answer, ...] = ()
    openapi: tuple[Path, ...] = ()
    probes: tuple[ProbeSpec, ...] = ()
    model: ModelSettings | None = None

    ignore: tuple[str, ...] = ()
    accept: Mapping[str, Acceptance] = field(default_factory=dict)
    plugins: tuple[Path, ...] = ()
    min_exercised: float | None = MIN_EXERCISED
    thorough: bool = False
    strict: bool = False
    read_only: bool = False
    contained: bool = False
    unconfined: bool = False

    limits: Limits = field(default_factory=Limits)
    timeout: float = 10.0
    start_timeout: float = 120.0
    settle: float = 0.25
    max_time: float | None = None

    jobs: int = 0
    shard: tuple[int, int] | None = None
    findings: Path | None = None
    notes: tuple[str, ...] = ()

    def ignored_in(self, tool: str) -> tuple[str, ...]:
        """A spec's `ignore` holds for the calls of its tool."""
        own = (rule for seed in self.seeds if seed.tool == tool for rule in seed.ignore)
        return tuple(dict.fromkeys([*self.ignore, *own]))

    @property
    def has_steps(self) -> bool:
        """Whether any case of several steps may be played."""
        return not set(OF_STEPS) <= set(self.without) or any(seed.steps for seed in self.seeds)
