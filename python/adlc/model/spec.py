"""A tool call with what it should change, and a case made from one."""

import copy
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adlc.model.errors import InputError
from adlc.model.expectation import Expectation, expectation_from_json
from adlc.model.fields import Fields, Place
from adlc.model.probe_spec import ProbeSpec

_KEYS = ("format", "server", "tool", "arguments", "workspace", "expectation", "probes")


@dataclass(frozen=True, kw_only=True)
class ToolCallSpec:
    """One call that is known to be valid.

    `expectation` is one expectation, or a list with one for each probe. Only `adlc test`, which
    brings its own arena and checks, can do without it or without `workspace`.
    """

    server: str = ""
    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict, hash=False)
    workspace: str | os.PathLike[str] | None = None
    expectation: Expectation | Sequence[Expectation] | None = None
    probes: Sequence[ProbeSpec] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.tool, str) or not self.tool:
            raise InputError("a spec needs the name of a tool")
        if not isinstance(self.arguments, Mapping):
            raise InputError("a spec's arguments are a mapping from names to values")
        object.__setattr__(self, "arguments", _plain(self.arguments))
        object.__setattr__(self, "probes", tuple(self.probes))
        if self.workspace is not None:
            object.__setattr__(self, "workspace", Path(os.path.abspath(_folder(self.workspace))))
        if isinstance(self.expectation, list):
            object.__setattr__(self, "expectation", tuple(self.expectation))
        if not all(isinstance(each, Expectation) for each in self.expectations):
            raise InputError(f"{self.expectation!r} is not an expectation such as NoChange()")
        probes = [each.probe for each in self.expectations]
        if len(set(probes)) < len(probes):
            raise InputError("two expectations name the same probe; join them with 'changes'")

    @property
    def expectations(self) -> tuple[Expectation, ...]:
        if isinstance(self.expectation, Sequence):
            return tuple(self.expectation)
        return () if self.expectation is None else (self.expectation,)

    def require_workspace(self) -> Path:
        if self.workspace is None:
            raise InputError(f"the spec for {self.tool!r} names no workspace")
        return Path(self.workspace)

    def to_json(self) -> dict[str, Any]:
        written: dict[str, Any] = {
            "server": self.server,
            "tool": self.tool,
            "arguments": copy.deepcopy(self.arguments),
        }
        if self.workspace is not None:
            written["workspace"] = os.fspath(self.workspace)
        if expectations := [each.to_json() for each in self.expectations]:
            written["expectation"] = expectations if len(expectations) > 1 else expectations[0]
        if self.probes:
            written["probes"] = [dict(probe.declaration) for probe in self.probes]
        return written

    @classmethod
    def from_json(
        cls, value: object, place: Place | None = None, *, as_seed: bool = False
    ) -> "ToolCallSpec":
        """Read a spec. `as_seed` lets it go without an expectation and an existing workspace."""
        fields = Fields(value, place or Place("spec"), _KEYS)
        fields.check_format(1)
        given = {
            "server": fields.get("server", str, ""),
            "tool": fields.get("tool", str),
            "arguments": fields.get("arguments", dict[str, Any], {}),
            "expectation": [expectation_from_json(*item) for item in fields.each("expectation")],
            "probes": [ProbeSpec.from_json(*item) for item in fields.each("probes")],
        }
        if not given["expectation"] and not as_seed:
            raise (fields.place / "expectation").error(
                'missing; add one like {"kind": "no_change"}'
            )
        if len(given["expectation"]) < 2:
            given["expectation"] = next(iter(given["expectation"]), None)
        if "workspace" in fields or not as_seed:
            written = fields.get("workspace", str)
            with (fields.place / "workspace").blamed():
                given["workspace"] = _found(_folder(written), fields.place, must_exist=not as_seed)
        with fields.place.blamed():
            return cls(**given)


@dataclass(frozen=True)
class Case:
    """A spec to run, and the strategy that made it."""

    id: str
    strategy: str
    spec: ToolCallSpec

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "strategy": self.strategy, "spec": self.spec.to_json()}

    @classmethod
    def from_json(cls, value: object, place: Place | None = None) -> "Case":
        fields = Fields(value, place or Place("case"), ("format", "id", "strategy", "spec"))
        fields.check_format(1)
        spec = ToolCallSpec.from_json(fields.get("spec", Any), fields.place / "spec")
        return cls(fields.get("id", str), fields.get("strategy", str), spec)

    @classmethod
    def baseline(cls, spec: ToolCallSpec) -> "Case":
        return cls(case_id(spec.tool, "baseline", 0), "baseline", spec)


def case_id(tool: str, strategy: str, number: int) -> str:
    return f"{tool}:{strategy}:{number}"


def _plain(arguments: Mapping[str, Any]) -> Any:
    """A private copy made of JSON's own types."""
    try:
        return json.loads(json.dumps(dict(arguments), default=os.fspath))
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a spec's arguments must be JSON values: {error}") from None


def _folder(workspace: str | os.PathLike[str]) -> Path:
    text = os.fspath(workspace)
    if re.match(r"[A-Za-z][\w+.-]+://", text):
        raise InputError(f"{text!r} is a URL; the workspace is a folder on this machine")
    if not text or "\0" in text:
        raise InputError(f"{text!r} is not a folder's path")
    return Path(os.path.expanduser(text))


def _found(folder: Path, place: Place, *, must_exist: bool) -> Path:
    """A relative workspace lies beside its file or in the current folder, whichever has it."""
    beside = Path(place.source).parent / folder
    existing = {os.path.realpath(path): path for path in (beside, folder) if os.path.isdir(path)}
    if len(existing) > 1 and must_exist:
        raise InputError(f"{folder} could be {' or '.join(existing)}; give the whole path")
    if not existing and must_exist:
        cause = "is not a folder" if os.path.lexists(beside) else "does not exist; make it first"
        raise InputError(f"{beside} {cause}")
    return next(iter(existing.values()), beside)
