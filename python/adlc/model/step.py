"""The steps that cases are made of, and their JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from adlc.model.answer import Answer
from adlc.model.fields import Fields, Location, spelled

MAX_TOGETHER = 4
"""Every order of the calls may have to be tried."""


@dataclass(frozen=True, slots=True)
class Call:
    """`answers` are those that the stand-in gives during the call, in place of its usual one.

    A call that edits in memory is `saved_by` another, and what that then changes is its doing.
    """

    tool: str
    arguments: Mapping[str, Any] = field(hash=False)
    answers: tuple[Answer, ...] = ()
    saved_by: "Call | None" = None

    KEYS = ("tool", "arguments", "answers", "saved_by")

    def to_spec(self) -> dict[str, Any]:
        return {"tool": self.tool, "arguments": self.arguments}

    def to_json(self) -> dict[str, Any]:
        answers = {"answers": [answer.to_json() for answer in self.answers]} if self.answers else {}
        saved_by = {"saved_by": self.saved_by.to_spec()} if self.saved_by else {}
        return {**self.to_spec(), **answers, **saved_by}

    @classmethod
    def from_fields(cls, fields: Fields) -> "Call":
        answers = tuple(Answer.from_json(*item) for item in fields.each("answers"))
        saver = None
        if (stored := fields.get("saved_by", Any, None)) is not None:
            saver = cls.from_fields(Fields(stored, fields.place / "saved_by", cls.KEYS[:2]))
        arguments = fields.get("arguments", dict[str, Any], {})
        return cls(fields.get("tool", str), arguments, answers, saver)


PlantKind = Literal["folder", "link", "decoy", "file", "copy", "sample"]


@dataclass(frozen=True, slots=True)
class Plant:
    """Something put into the arena before a call. Paths are relative to the workspace.

    `source` is a link's target, the original of a copy, or a file's bytes read as Latin-1.
    A decoy is a copy with tokens in it, or with no source a new file of its type. A sample is a
    small file of the type that its name has.
    """

    kind: PlantKind
    path: str
    source: str = ""
    mode: int | None = None

    def __str__(self) -> str:
        if self.kind == "link":
            return f"link {self.path} -> {self.source}"
        is_like = self.source not in ("", self.path) and self.kind != "file"
        like = f" like {self.source}" if is_like else ""
        mode = "" if self.mode is None else f" with mode {self.mode:o}"
        return f"{self.kind} {self.path}{like}{mode}"

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "path": self.path, "source": self.source, "mode": self.mode}

    @classmethod
    def from_json(cls, value: object, place: Location) -> "Plant":
        fields = Fields(value, place, ("kind", "path", "source", "mode"))
        kind, path = fields.get("kind", PlantKind), fields.get("path", str)
        return cls(kind, path, fields.get("source", str, ""), fields.get("mode", int, None))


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


@dataclass(frozen=True, slots=True)
class Restart:
    """The server ends, in good order if it still runs, and starts again on the same files."""


Step = Call | Together | Plant | Fault | Restart | Start | Stop


def calls_in(step: Step) -> tuple[Call, ...]:
    if isinstance(step, Together):
        return step.calls
    return (step,) if isinstance(step, Call) else ()


def step_to_json(step: Step) -> dict[str, Any]:
    match step:
        case Call():
            return step.to_json()
        case Plant():
            return {"plant": step.to_json()}
        case Together():
            written: dict[str, Any] = {"together": [call.to_json() for call in step.calls]}
        case Fault():
            written = {"fault": step.kind, **({"path": step.path} if step.path else {})}
        case _:
            return {"restart": True}
    return written if step.at is None else {**written, "at": step.at}


_KEYS = {
    "tool": Call.KEYS,
    "together": ("together", "at"),
    "fault": ("fault", "at", "path"),
    "restart": ("restart",),
    "plant": ("plant",),
}


def step_from_json(value: object, place: Location) -> Step:
    any_kind = Fields(value, place, dict.fromkeys(key for keys in _KEYS.values() for key in keys))
    if len(kinds := [kind for kind in _KEYS if kind in any_kind]) != 1:
        raise place.error("a step has exactly one of the keys tool, together, fault and restart")
    fields = Fields(value, place, _KEYS[kinds[0]])
    if (at := fields.get("at", int, None)) is not None and at < 0:
        raise (place / "at").error("changes are counted from 1")
    match kinds[0]:
        case "tool":
            return Call.from_fields(fields)
        case "plant":
            return Plant.from_json(fields.get("plant", Any), place / "plant")
        case "together":
            calls = [Call.from_fields(Fields(*item, Call.KEYS)) for item in fields.each("together")]
            if not 2 <= len(calls) <= MAX_TOGETHER:
                raise (place / "together").error(f"takes 2 to {MAX_TOGETHER} calls")
            return Together(tuple(calls), at)
        case "fault":
            written, path = fields.get("fault", str), fields.get("path", str, "")
            with (place / "fault").blamed():
                kind: Any = spelled(written, get_args(FaultKind), "fault")
            if bool(path) != (kind in ("corrupt", "swap")):
                raise (place / "path").error(f"{kind} takes none" if path else "missing")
            return Fault(kind, at, path.removeprefix("{workspace}/"))
    if not fields.get("restart", bool):
        raise (place / "restart").error("must be true; for no restart, leave the step out")
    return Restart()
