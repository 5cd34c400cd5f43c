"""The steps that cases are made of, and their JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from adlc.model.answer import Answer
from adlc.model.fields import Fields, Location, Shape, keys_of, write_fields
from adlc.model.pointer import Pointer, replaced

MAX_TOGETHER = 4
"""Every order of the calls may have to be tried."""


@dataclass(frozen=True, slots=True)
class Call:
    """`answers` are those that the stand-in gives during the call, in place of its usual one.

    A call that edits in memory is `saved_by` another, and what that then changes is its doing.
    The user `accepts` that many of the server's questions during the call, and declines the rest.
    """

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict, hash=False)
    answers: tuple[Answer, ...] = ()
    saved_by: "Call | None" = None
    accepts: int = 0

    JSON = Shape(optional=("answers", "saved_by", "accepts"))

    def with_value(self, pointer: Pointer, value: Any) -> "Call":
        return replace(self, arguments=replaced(self.arguments, pointer, value))

    def to_spec(self) -> dict[str, Any]:
        return {"tool": self.tool, "arguments": self.arguments}

    def to_json(self) -> dict[str, Any]:
        return write_fields(self, saved_by=self.saved_by and self.saved_by.to_spec())


PlantKind = Literal["folder", "link", "decoy", "file", "copy", "sample", "archive"]


@dataclass(frozen=True, slots=True)
class Plant:
    """Something put into the arena before a call. Paths are relative to the workspace.

    `source` is a link's target, the original of a copy, or a file's bytes read as Latin-1.
    A decoy is a copy with tokens in it, or with no source a new file of its type. A sample is a
    small file of the type that its name has. An archive's `source` lists its members, as in
    "a.txt, b -> target of a link".
    """

    kind: PlantKind
    path: str
    source: str = ""
    mode: int | None = None

    def __str__(self) -> str:
        if self.kind == "link":
            return f"link {self.path} -> {self.source}"
        if self.kind == "archive":
            return f"archive {self.path} holding {self.source}"
        is_like = self.source not in ("", self.path) and self.kind != "file"
        like = f" like {self.source}" if is_like else ""
        mode = "" if self.mode is None else f" with mode {self.mode:o}"
        return f"{self.kind} {self.path}{like}{mode}"


@dataclass(frozen=True, slots=True)
class Start:
    """The server starts."""


@dataclass(frozen=True, slots=True)
class Stop:
    """The server is asked to end."""


@dataclass(frozen=True, slots=True)
class Together:
    """The others are sent while the first is held `at` its change with this number.

    With 0 none is held, and None stands for each number in turn.
    """

    calls: tuple[Call, ...]
    at: int | None = None

    JSON = Shape(optional=("at",), keys={"calls": "together"})


FaultKind = Literal["full_disk", "kill", "corrupt", "swap"]


@dataclass(frozen=True, slots=True)
class Fault:
    """Befalls the next call `at` its change with this number, or with None at each in turn.

    A "corrupt" one damages the store at `path` first, while the server is down. A "swap" makes the
    folder at `path` a link that leads out, as the call opens something in it, or at 0 before.
    """

    kind: FaultKind
    at: int | None = None
    path: str = ""

    JSON = Shape(optional=("at", "path"), keys={"kind": "fault"})


@dataclass(frozen=True, slots=True)
class Restart:
    """The server ends, in good order if it still runs, and starts again on the same files."""


Step = Call | Together | Plant | Fault | Restart | Start | Stop


def calls_in(step: Step) -> tuple[Call, ...]:
    if isinstance(step, Together):
        return step.calls
    return (step,) if isinstance(step, Call) else ()


def step_to_json(step: Step) -> dict[str, Any]:
    if isinstance(step, Plant):
        return {"plant": write_fields(step)}
    if isinstance(step, Call):
        return step.to_json()
    return write_fields(step) if isinstance(step, Together | Fault) else {"restart": True}


_KEYS = {
    "tool": keys_of(Call),
    "together": keys_of(Together),
    "fault": keys_of(Fault),
    "restart": ["restart"],
    "plant": ["plant"],
}


def step_from_json(value: object, place: Location) -> Step:
    any_kind = Fields(value, place, dict.fromkeys(key for keys in _KEYS.values() for key in keys))
    if len(kinds := [kind for kind in _KEYS if kind in any_kind]) != 1:
        raise place.error("a step has exactly one of the keys tool, together, fault and restart")
    fields = Fields(value, place, _KEYS[kinds[0]])
    if fields.get("at", int, 0) < 0:
        raise (place / "at").error("changes are counted from 1")
    match kinds[0]:
        case "tool":
            return fields.build(Call)
        case "plant":
            plant: Plant = fields.get("plant", Plant)
            return plant
        case "together":
            together = fields.build(Together)
            if not 2 <= len(together.calls) <= MAX_TOGETHER:
                raise (place / "together").error(f"takes 2 to {MAX_TOGETHER} calls")
            return together
        case "fault":
            kind, path = fields.get("fault", FaultKind), fields.get("path", str, "")
            if bool(path) != (kind in ("corrupt", "swap")):
                raise (place / "path").error(f"{kind} takes none" if path else "missing")
            return fields.build(Fault, path=path.removeprefix("{workspace}/"))
    if not fields.get("restart", bool):
        raise (place / "restart").error("must be true; for no restart, leave the step out")
    return Restart()
