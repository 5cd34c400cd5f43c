"""One call under `adlc test`, with all that must be in place before it.

Nothing here holds a real path. `{workspace}` and `{parent}` stand for them, so that a trial means
the same in every arena.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from adlc.model.fields import Fields, Place


@dataclass(frozen=True, slots=True)
class Call:
    tool: str
    arguments: Mapping[str, Any] = field(hash=False)

    def to_json(self) -> dict[str, Any]:
        return {"tool": self.tool, "arguments": self.arguments}

    @classmethod
    def from_json(cls, value: object, place: Place) -> "Call":
        fields = Fields(value, place, ("tool", "arguments"))
        return cls(fields.get("tool", str), fields.get("arguments", dict[str, Any], {}))


PlantKind = Literal["folder", "link", "decoy", "file"]


@dataclass(frozen=True, slots=True)
class Plant:
    """Something put into the arena before a call. Paths are relative to the workspace.

    `source` is a link's target, the original of a decoy, or a file's bytes read as Latin-1.
    A decoy is a copy with tokens in it, or with no source a new text file.
    """

    kind: PlantKind
    path: str
    source: str = ""
    mode: int | None = None

    def __str__(self) -> str:
        if self.kind == "link":
            return f"link {self.path} -> {self.source}"
        like = f" like {self.source}" if self.source and self.kind != "file" else ""
        mode = "" if self.mode is None else f" with mode {self.mode:o}"
        return f"{self.kind} {self.path}{like}{mode}"

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "path": self.path, "source": self.source, "mode": self.mode}

    @classmethod
    def from_json(cls, value: object, place: Place) -> "Plant":
        fields = Fields(value, place, ("kind", "path", "source", "mode"))
        kind, path = fields.get("kind", PlantKind), fields.get("path", str)
        return cls(kind, path, fields.get("source", str, ""), fields.get("mode", int, None))


@dataclass(frozen=True, slots=True)
class Trial:
    """Make the `setup` calls, put the `plants` in place, then make `call` and judge it.

    `argument` is the one that the strategy changed. `claims` are what the strategy tells the
    checks, such as the marker that an injected command would make.
    """

    call: Call
    strategy: str = "baseline"
    argument: str | None = None
    setup: tuple[Call, ...] = ()
    plants: tuple[Plant, ...] = ()
    claims: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def to_json(self) -> dict[str, Any]:
        return {
            **self.call.to_json(),
            "argument": self.argument,
            "strategy": self.strategy,
            "setup": [call.to_json() for call in self.setup],
            "plants": [plant.to_json() for plant in self.plants],
            "claims": self.claims,
        }

    KEYS = ("tool", "arguments", "argument", "strategy", "setup", "plants", "claims")

    @classmethod
    def from_fields(cls, fields: Fields) -> "Trial":
        return cls(
            Call(fields.get("tool", str), fields.get("arguments", dict[str, Any], {})),
            fields.get("strategy", str),
            fields.get("argument", str, None),
            tuple(Call.from_json(*item) for item in fields.each("setup")),
            tuple(Plant.from_json(*item) for item in fields.each("plants")),
            fields.get("claims", dict[str, Any], {}),
        )
