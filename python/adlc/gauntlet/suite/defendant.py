"""One sabotage of one function, and putting it in place."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from adlc.gauntlet.suite import switches
from adlc.gauntlet.suite.interceptor import Interceptor, stacked
from adlc.gauntlet.suite.sabotage import Sabotage
from adlc.gauntlet.suite.targets import Function

Tests = tuple[int, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Defendant:
    """`tests` make a call that the sabotage alters, and so do the `importers` as they are loaded.

    Workers know a defendant by its `number`.
    """

    number: int
    interceptor: Interceptor
    sabotage: Sabotage
    tests: Tests
    importers: frozenset[Path]

    @property
    def function(self) -> Function:
        return self.interceptor.function

    @property
    def id(self) -> str:
        return f"{self.function.name}:{self.sabotage.slug}"


def arm(armed: Iterable[tuple[Interceptor, Sabotage]], on: dict[str, int] | None = None) -> None:
    """Of several edits at one site, the first is made."""
    on = {} if on is None else on
    for interceptor, sabotage in armed:
        if sabotage.arm:
            handler, other = sabotage.arm(), interceptor.handler
            interceptor.handler = stacked(handler, other) if other else handler
        elif sabotage.edit:
            on.setdefault(sabotage.edit.site, sabotage.edit.number)
    switches.use(on)
