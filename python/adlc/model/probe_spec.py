"""A probe as a spec or a settings file declares it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from adlc.model.fields import Location


@dataclass(frozen=True, slots=True)
class ProbeSpec:
    """The object as it was written. `adlc.probes.declared` knows its kinds and keys."""

    declaration: Mapping[str, Any] = field(hash=False)
    place: Location = field(default=Location("probes"), compare=False)

    def to_json(self) -> dict[str, Any]:
        return dict(self.declaration)

    @classmethod
    def from_json(cls, value: object, place: Location) -> "ProbeSpec":
        if not isinstance(value, dict):
            raise place.error('expected an object such as {"kind": "sqlite", "path": "app.db"}')
        return cls(value, place)
