"""A tool call with what it should change, and a case made from one.

The library's `Case` is not the engine's `ArenaCase`: it has a real workspace, and needs no server.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

from adlc.model.case import BASELINE
from adlc.model.documents import MAX_NESTING
from adlc.model.errors import InputError
from adlc.model.expectation import Expectation, Sends, clean_paths
from adlc.model.fields import Fields, Location, Shape, Stored, keys_of, write_fields
from adlc.model.ignore import PathRules
from adlc.model.probe_spec import ProbeSpec
from adlc.model.step import (
    Call,
    Fault,
    Plant,
    Restart,
    Step,
    Together,
    calls_in,
    step_from_json,
    step_to_json,
)

MAX_STEPS = 50
# Room for a mutation, and for the spec, the case and the array around it in a file.
_MAX_NESTING = MAX_NESTING - 4
_ONLY_IN_TEST = "only `adlc test --spec` plays steps, since it starts and stops the server"
_NO_REQUESTS = "only `adlc test --spec` can judge 'sends', since nothing else sees requests"


@dataclass(frozen=True, kw_only=True)
class ToolCallSpec:
    """One call that is known to be valid.

    `expectation` is one expectation, or a list with one for each probe. Only `adlc test`, which
    brings its own arena and checks, can do without it or without `workspace`, and only that can
    judge `sends` or play `steps`. A file gives those in place of the call, which is then the one
    that is judged.

    `ignore` holds globs to leave out, and `watch` the folders to watch in place of the workspace's
    parent. Both start at the workspace.
    """

    server: str = ""
    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict, hash=False)
    workspace: str | os.PathLike[str] | None = None
    expectation: Expectation | Sequence[Expectation] | None = None
    probes: Sequence[ProbeSpec] = ()
    steps: tuple[Step, ...] = ()
    ignore: Sequence[str] = ()
    watch: Sequence[str | os.PathLike[str]] | None = None

    JSON = Shape(optional=("workspace", "expectation", "probes", "steps", "ignore", "watch"))

    def __post_init__(self) -> None:
        if not isinstance(self.tool, str) or not self.tool:
            raise InputError("a spec needs the name of a tool")
        if not isinstance(self.arguments, Mapping):
            raise InputError("a spec's arguments are a mapping from names to values")
        object.__setattr__(self, "arguments", _plain(self.arguments))
        object.__setattr__(self, "probes", tuple(map(_declared, self.probes)))
        object.__setattr__(self, "ignore", clean_rules(self.ignore))
        if self.watch is not None:
            object.__setattr__(self, "watch", clean_paths(self.watch))
        if self.workspace is not None:
            object.__setattr__(self, "workspace", Path(os.path.abspath(_folder(self.workspace))))
        if isinstance(self.expectation, list | tuple):
            listed = tuple(self.expectation)
            lone = listed[0] if listed else None
            object.__setattr__(self, "expectation", listed if len(listed) > 1 else lone)
        if not all(isinstance(each, Expectation) for each in self.expectations):
            raise InputError(f"{self.expectation!r} is not an expectation such as NoChange()")
        if sum(isinstance(each, Sends) for each in self.expectations) > 1:
            raise InputError("two expectations are 'sends'; list all the requests in one")
        probes = [each.probe for each in self.expectations if not isinstance(each, Sends)]
        if len(set(probes)) < len(probes):
            raise InputError("two expectations name the same probe; join them with 'changes'")

    @property
    def calls(self) -> list[Call]:
        own = (Call(self.tool, self.arguments),)
        return [call for step in self.steps or own for call in calls_in(step)]

    @property
    def expectations(self) -> tuple[Expectation, ...]:
        given: Any = self.expectation
        if isinstance(given, tuple):
            return given
        return () if given is None else (given,)

    def require_workspace(self) -> Path:
        if self.steps:
            raise InputError(_ONLY_IN_TEST)
        if any(isinstance(each, Sends) for each in self.expectations):
            raise InputError(_NO_REQUESTS)
        if self.workspace is None:
            raise InputError(f"the spec for {self.tool!r} names no workspace")
        return Path(self.workspace)

    def to_json(self) -> dict[str, Any]:
        written = write_fields(self, steps=[step_to_json(step) for step in self.steps])
        if self.steps:
            del written["tool"], written["arguments"]
        return written

    @classmethod
    def from_json(
        cls, value: object, place: Location | None = None, *, as_seed: bool = False
    ) -> "ToolCallSpec":
        """Read a spec. `as_seed` lets it go without an expectation and an existing workspace."""
        fields = Fields(value, place or Location("spec"), keys_of(cls), format=1)
        if "steps" in fields and not as_seed:
            raise (fields.place / "steps").error(_ONLY_IN_TEST)
        steps = _steps(fields) if "steps" in fields else ()
        call = calls_in(steps[judged_in(steps)])[0] if steps else fields.build(Call)
        given: dict[str, Any] = {
            "tool": call.tool,
            "arguments": call.arguments,
            "steps": steps,
            "expectation": [Expectation.from_json(*item) for item in fields.each("expectation")],
            "probes": fields.get("probes", tuple[ProbeSpec, ...], ()),
            "ignore": fields.get("ignore", str | list[str], ()),
            "watch": fields.get("watch", str | list[str], None),
        }
        if not given["expectation"] and not as_seed:
            raise (fields.place / "expectation").error(
                'missing; add one like {"kind": "no_change"}'
            )
        if not as_seed and any(isinstance(each, Sends) for each in given["expectation"]):
            raise (fields.place / "expectation").error(_NO_REQUESTS)
        if "workspace" in fields or not as_seed:
            written = fields.get("workspace", str)
            with (fields.place / "workspace").blamed():
                given["workspace"] = _found(_folder(written), fields.place, must_exist=not as_seed)
        return fields.build(cls, **given)


@dataclass(frozen=True)
class Case(Stored):
    """A spec to run, and the strategy that made it. `plants` go into an arena before the call."""

    id: str
    strategy: str
    spec: ToolCallSpec
    plants: tuple[Plant, ...] = field(default=(), kw_only=True)

    JSON = Shape(optional=("plants",))

    @classmethod
    def from_json(cls, value: object, place: Location | None = None) -> "Case":
        return Fields(value, place or Location("case"), keys_of(cls), format=1).build(cls)

    @classmethod
    def baseline(cls, spec: ToolCallSpec) -> "Case":
        return cls(case_id(spec.tool, BASELINE, 0), BASELINE, spec)


def clean_rules(ignore: Sequence[str] | None) -> tuple[str, ...]:
    if rules := clean_paths(ignore or ()):
        PathRules(rules)
    return rules


def judged_in(steps: Sequence[Step]) -> int:
    """The calls together, or the call after the fault, or the last one before any restart."""
    for number, step in enumerate(steps):
        if isinstance(step, Together | Fault):
            return number + isinstance(step, Fault)
    calls = [number for number, step in enumerate(steps) if isinstance(step, Call)]
    restarts = [number for number in range(calls[0], len(steps)) if steps[number] == Restart()]
    return max(number for number in calls if number < min(restarts, default=len(steps)))


def _steps(fields: Fields) -> tuple[Step, ...]:
    place, written = fields.place / "steps", fields.each("steps")
    if "tool" in fields or "arguments" in fields:
        raise place.error("give either these or `tool` and `arguments`, not both")
    if len(written) > MAX_STEPS:
        raise place.error(f"there are {len(written):,}, more than the limit of {MAX_STEPS}")
    steps = tuple(step_from_json(*item) for item in written)
    for number, (step, following) in enumerate(zip(steps, (*steps[1:], None), strict=False)):
        if isinstance(step, Plant):
            raise (place / number).error("a spec cannot plant files; use --fixture")
        if isinstance(step, Fault) and not isinstance(following, Call):
            raise (place / number).error("a fault needs a call after it, in which to happen")
        if isinstance(step, Fault) and step.at == 0:
            raise (place / number / "at").error("changes are counted from 1")
    if not any(map(calls_in, steps)):
        raise place.error("there is no call among them")
    if sum(isinstance(step, Together | Fault) for step in steps) > 1:
        raise place.error("a spec has one `together` or one `fault`; put the next in another spec")
    return steps


def case_id(tool: str, strategy: str, number: int) -> str:
    return f"{tool}:{strategy}:{number}"


def escape_name(case: str) -> str:
    """The name, without a suffix, that the escape of the case with this id aims at."""
    return re.sub(r"[^A-Za-z0-9_-]+", "-", case)[-150:].lstrip("-")


def _plain(value: Any, depth: int = 0) -> Any:
    """A private copy made of JSON's own types. Strings are shared, so large ones cost nothing."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if depth >= _MAX_NESTING:
        raise InputError(f"the arguments are nested deeper than the limit of {_MAX_NESTING} levels")
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        return {str.__str__(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Enum):
        return _plain(value.value, depth)
    if kind := next((kind for kind in (str, int, float) if isinstance(value, kind)), None):
        return kind(value)
    cause = "a key that is no string" if isinstance(value, Mapping) else type(value).__name__
    raise InputError(f"a spec's arguments must be JSON values, and one holds {cause}")


def _declared(probe: object) -> ProbeSpec:
    if isinstance(probe, ProbeSpec):
        return probe
    if hasattr(probe, "capture"):
        raise InputError("a spec only declares probes; give a probe itself to Harness(probes=...)")
    return ProbeSpec.from_json(probe, Location("probes"))


def _folder(workspace: str | os.PathLike[str]) -> Path:
    text = os.fspath(workspace) if isinstance(workspace, os.PathLike) else workspace
    if not isinstance(text, str) or not text or "\0" in text:
        raise InputError(f"{text!r} is not a folder's path")
    if re.match(r"[A-Za-z][\w+.-]+://", text):
        raise InputError(f"{text!r} is a URL; the workspace is a folder on this machine")
    return Path(os.path.expanduser(text))


def _found(folder: Path, place: Location, *, must_exist: bool) -> Path:
    """A relative workspace lies beside its file or in the current folder, whichever has it."""
    beside = Path(place.source).parent / folder
    existing = {os.path.realpath(path): path for path in (beside, folder) if os.path.isdir(path)}
    if len(existing) > 1 and must_exist:
        raise InputError(f"{folder} could be {' or '.join(existing)}; give the whole path")
    if not existing and must_exist:
        cause = "is not a folder" if os.path.lexists(beside) else "does not exist; make it first"
        raise InputError(f"{beside} {cause}")
    return next(iter(existing.values()), beside)
