"""What a generator is given, and what it gives."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from adlc.model.spec import Case, ToolCallSpec


@dataclass(frozen=True)
class GenerationContext:
    """The tool's input schema and description, and the decoy files around the workspace."""

    schema: Mapping[str, Any] | None = None
    decoys: Sequence[str | os.PathLike[str]] = ()
    description: str = ""

    def __post_init__(self) -> None:
        is_one = isinstance(self.decoys, str | os.PathLike)
        object.__setattr__(self, "decoys", (self.decoys,) if is_one else tuple(self.decoys))


@runtime_checkable
class CaseGenerator(Protocol):
    """Anything that makes cases from a spec."""

    def generate(self, spec: ToolCallSpec, context: GenerationContext | None = None) -> list[Case]:
        """Cases made from `spec`, its baseline first."""
