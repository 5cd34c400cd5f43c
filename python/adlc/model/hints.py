"""MCP's annotations of a tool, and those that its observed effects support."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

READ_ONLY, DESTRUCTIVE = "readOnlyHint", "destructiveHint"
IDEMPOTENT, OPEN_WORLD = "idempotentHint", "openWorldHint"
DEFAULTS = {READ_ONLY: False, DESTRUCTIVE: True, IDEMPOTENT: False, OPEN_WORLD: True}
"""What the specification has a client assume. Each is the cautious value."""


@dataclass(frozen=True, slots=True)
class Hint:
    """An annotation's value, with the `basis` on which it rests and perhaps an `example`."""

    name: str
    value: bool
    basis: str
    example: str = ""

    @property
    def reassures(self) -> bool:
        """Whether a client may take less care for it."""
        return self.value != DEFAULTS.get(self.name)


def to_declare(supported: Iterable[Hint], declared: Mapping[str, bool]) -> list[Hint]:
    """Those that are missing or differ.

    An author's caution stands, since calls can show harm but never rule it out. Stating all four
    defaults is no such caution: some SDKs do that for every tool.
    """
    is_boilerplate = declared == DEFAULTS
    hints = [
        hint
        for hint in supported
        if hint.name not in declared
        or (declared[hint.name] != hint.value and (is_boilerplate or not hint.reassures))
    ]
    if {**declared, **{hint.name: hint.value for hint in hints}}.get(READ_ONLY):
        # The other two mean nothing for a tool that only reads.
        return [hint for hint in hints if hint.name in (READ_ONLY, OPEN_WORLD)]
    return hints
