"""A case as `adlc test` runs it: steps in an arena, of which the last is judged.

Nothing here holds a real path. `{workspace}` and `{parent}` stand for them, so that a case means
the same in every arena.

A case does hold the stand-in's answers, so that it replays without a search for them.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from adlc.model.answer import Answer
from adlc.model.fields import Fields, keys_of, write, write_fields
from adlc.model.migrations import FLAT_KEYS, oracles_from_flat
from adlc.model.oracle import Oracle
from adlc.model.pointer import Pointer
from adlc.model.step import (
    Call,
    Fault,
    Plant,
    Restart,
    Start,
    Step,
    Stop,
    Together,
    calls_in,
    step_from_json,
    step_to_json,
)

BASELINE = "baseline"
"""The strategy of a seed's own call."""
DECLINED = "declined"
"""The strategy of a seed's call in which the user says no."""
WRITTEN = "steps"
"""The strategy of the steps in a user's spec."""

Waits = Literal["always", "after_success"] | None
"""When to give the last step the settle time before looking."""

_Kind = TypeVar("_Kind", bound=Oracle)


@dataclass(frozen=True, slots=True)
class ArenaCase:
    """`argument` is the one that the strategy changed, and `oracles` what it tells the checks.

    `then` are steps that follow the judged one, to see what is left of it.
    """

    steps: tuple[Step, ...]
    strategy: str = BASELINE
    argument: str | None = None
    oracles: tuple[Oracle, ...] = field(default=(), hash=False)
    waits: Waits = None
    then: tuple[Step, ...] = ()

    @property
    def call(self) -> Call:
        """The call that is judged, or the first of them. A start or a stop has one with no tool."""
        return (*self.judged_calls, _NO_CALL)[0]

    @property
    def judged_calls(self) -> tuple[Call, ...]:
        return calls_in(self.steps[-1])

    @property
    def every_step(self) -> tuple[Step, ...]:
        return self.steps + self.then

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.every_step for call in calls_in(step)]

    @property
    def fault(self) -> Fault | None:
        """The one that befalls the judged call."""
        return step if self.steps[1:] and isinstance(step := self.steps[-2], Fault) else None

    @property
    def timed(self) -> Fault | Together | None:
        """The step that comes at one of a call's changes."""
        last, fault = self.steps[-1], self.fault
        if isinstance(last, Together):
            return last
        return fault if fault and fault.kind != "corrupt" else None

    @property
    def is_timeline(self) -> bool:
        """Whether it is more than a setup and a call."""
        return bool(self.then or self.fault or self.timed or self.strategy == WRITTEN)

    @property
    def lead(self) -> tuple[Step, ...]:
        """The first steps, which only prepare. A spec's expectation is about all of them."""
        if self.strategy == WRITTEN:
            return ()
        return self.steps[: -2 if self.fault else -1]

    @property
    def undisturbed(self) -> "ArenaCase":
        steps = tuple(step for step in self.steps if step is not self.fault)
        then = tuple(step for step in self.then if not isinstance(step, Restart))
        return replace(self, steps=steps, then=then, oracles=())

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

    def with_value(self, pointer: Pointer, value: Any) -> "ArenaCase":
        return replace(self, steps=(*self.steps[:-1], self.call.with_value(pointer, value)))

    def with_answers(self, answers: Iterable[Answer]) -> "ArenaCase":
        return replace(self, steps=(*self.steps[:-1], replace(self.call, answers=tuple(answers))))

    def with_each_call(self, change: Callable[[Call], Call]) -> "ArenaCase":
        def changed(step: Step) -> Step:
            if isinstance(step, Together):
                return replace(step, calls=(*map(change, step.calls),))
            return change(step) if isinstance(step, Call) else step

        return replace(self, steps=(*map(changed, self.steps),), then=(*map(changed, self.then),))

    def with_oracle(self, oracle: Oracle) -> "ArenaCase":
        """With `oracle` in place of any other of its kind."""
        others = (each for each in self.oracles if type(each) is not type(oracle))
        return replace(self, oracles=(*others, oracle))

    def without(self, steps: Iterable[Step]) -> "ArenaCase":
        dropped = list(steps)
        return replace(self, steps=tuple(step for step in self.steps if step not in dropped))

    def to_json(self) -> dict[str, Any]:
        """The judged call is at the top. Fields with no key of their own go into `claims`."""
        own = write_fields(self, steps=(), then=())
        written = self.call.to_json() | {
            "argument": self.argument,
            "strategy": self.strategy,
            "setup": write(self.setup),
            "plants": write(self.plants),
            "claims": {key: own[key] for key in _CLAIMS},
        }
        if self.is_timeline or self.steps[:-1] != (*self.setup, *self.plants):
            written["steps"] = [step_to_json(step) for step in self.steps]
            written["then"] = [step_to_json(step) for step in self.then]
        return written

    KEYS = (*keys_of(Call), "argument", "strategy", "setup", "plants", "claims", "steps", "then")

    @classmethod
    def from_fields(cls, fields: Fields) -> "ArenaCase":
        call, strategy = fields.build(Call), fields.get("strategy", str)
        steps = tuple(step_from_json(*item) for item in fields.each("steps"))
        if not steps:
            setup = fields.get("setup", tuple[Call, ...], ())
            plants = fields.get("plants", tuple[Plant, ...], ())
            without_call = Start() if strategy == STARTING.strategy else Stop()
            steps = (*setup, *plants, call if call.tool else without_call)
        elif not calls_in(steps[-1]):
            raise (fields.place / "steps").error("the last must be a call, or calls together")
        claims = Fields(fields.get("claims", Any, {}), fields.place / "claims", _CLAIMS + FLAT_KEYS)
        return claims.build(
            cls,
            steps=steps,
            then=tuple(step_from_json(*item) for item in fields.each("then")),
            strategy=strategy,
            argument=fields.get("argument", str, None),
            oracles=(*claims.get("oracles", tuple[Oracle, ...], ()), *oracles_from_flat(claims)),
        )


_CLAIMS = tuple(key for key in keys_of(ArenaCase) if key not in ArenaCase.KEYS)
_NO_CALL = Call("", {})
STARTING = ArenaCase((Start(),), "start")
STOPPING = ArenaCase((Stop(),), "shutdown")
