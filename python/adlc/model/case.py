"""A case as `adlc test` runs it: steps in an arena, of which the last is judged.

Nothing here holds a real path. `{workspace}` and `{parent}` stand for them, so that a case means
the same in every arena.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from adlc.model.answer import Answer
from adlc.model.fields import Fields, Place
from adlc.model.oracle import (
    FLAT_KEYS,
    Oracle,
    oracle_from_json,
    oracles_from_flat,
    oracles_to_json,
)

BASELINE = "baseline"
"""The strategy of a seed's own call."""

Waits = Literal["always", "after_success"] | None
"""When to give the last step the settle time before looking."""

_Kind = TypeVar("_Kind", bound=Oracle)


@dataclass(frozen=True, slots=True)
class Call:
    """`answers` are those that the stand-in gives during the call, in place of its usual one."""

    tool: str
    arguments: Mapping[str, Any] = field(hash=False)
    answers: tuple[Answer, ...] = ()

    KEYS = ("tool", "arguments", "answers")

    def to_spec(self) -> dict[str, Any]:
        return {"tool": self.tool, "arguments": self.arguments}

    def to_json(self) -> dict[str, Any]:
        answers = {"answers": [answer.to_json() for answer in self.answers]} if self.answers else {}
        return {**self.to_spec(), **answers}

    @classmethod
    def from_fields(cls, fields: Fields) -> "Call":
        answers = tuple(Answer.from_json(*item) for item in fields.each("answers"))
        return cls(fields.get("tool", str), fields.get("arguments", dict[str, Any], {}), answers)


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
class Start:
    """The server starts."""


@dataclass(frozen=True, slots=True)
class Stop:
    """The server is asked to end."""


Step = Call | Plant | Start | Stop


@dataclass(frozen=True, slots=True)
class ArenaCase:
    """`argument` is the one that the strategy changed, and `oracles` what it tells the checks."""

    steps: tuple[Step, ...]
    strategy: str = BASELINE
    argument: str | None = None
    oracles: tuple[Oracle, ...] = field(default=(), hash=False)
    waits: Waits = None

    @property
    def call(self) -> Call:
        """The call that is judged. A start or a stop has one with no tool."""
        return last if isinstance(last := self.steps[-1], Call) else _NO_CALL

    @property
    def setup(self) -> tuple[Call, ...]:
        return tuple(step for step in self.steps[:-1] if isinstance(step, Call))

    @property
    def plants(self) -> tuple[Plant, ...]:
        return tuple(step for step in self.steps if isinstance(step, Plant))

    @property
    def is_baseline(self) -> bool:
        return self.strategy == BASELINE

    def oracle(self, kind: type[_Kind]) -> _Kind | None:
        for oracle in self.oracles:
            if isinstance(oracle, kind):
                return oracle
        return None

    def with_arguments(self, arguments: Mapping[str, Any]) -> "ArenaCase":
        return replace(self, steps=(*self.steps[:-1], replace(self.call, arguments=arguments)))

    def with_answers(self, answers: Iterable[Answer]) -> "ArenaCase":
        return replace(self, steps=(*self.steps[:-1], replace(self.call, answers=tuple(answers))))

    def with_oracle(self, oracle: Oracle) -> "ArenaCase":
        """With `oracle` in place of any other of its kind."""
        others = (each for each in self.oracles if type(each) is not type(oracle))
        return replace(self, oracles=(*others, oracle))

    def without(self, steps: Iterable[Step]) -> "ArenaCase":
        dropped = list(steps)
        return replace(self, steps=tuple(step for step in self.steps if step not in dropped))

    def to_json(self) -> dict[str, Any]:
        return {
            **self.call.to_json(),
            "argument": self.argument,
            "strategy": self.strategy,
            "setup": [call.to_json() for call in self.setup],
            "plants": [plant.to_json() for plant in self.plants],
            "claims": {"oracles": oracles_to_json(self.oracles), "waits": self.waits},
        }

    KEYS = (*Call.KEYS, "argument", "strategy", "setup", "plants", "claims")

    @classmethod
    def from_fields(cls, fields: Fields) -> "ArenaCase":
        call = Call.from_fields(fields)
        strategy = fields.get("strategy", str)
        known = ("oracles", "waits", *FLAT_KEYS)
        claims = Fields(fields.get("claims", Any, {}), fields.place / "claims", known)
        return cls(
            (
                *(Call.from_fields(Fields(*item, Call.KEYS)) for item in fields.each("setup")),
                *(Plant.from_json(*item) for item in fields.each("plants")),
                call if call.tool else Start() if strategy == STARTING.strategy else Stop(),
            ),
            strategy,
            fields.get("argument", str, None),
            (*(oracle_from_json(*it) for it in claims.each("oracles")), *oracles_from_flat(claims)),
            claims.get("waits", Waits, None),
        )


_NO_CALL = Call("", {})
STARTING = ArenaCase((Start(),), "start")
STOPPING = ArenaCase((Stop(),), "shutdown")
