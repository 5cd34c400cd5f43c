"""What a strategy of `adlc test` proposes for one argument."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from adlc.model.trial import Plant


@dataclass(frozen=True, slots=True)
class Mutation:
    """A new value, what must be in place for it, and what the checks should know."""

    strategy: str
    value: Any
    plants: tuple[Plant, ...] = ()
    claims: Mapping[str, Any] = field(default_factory=dict)
