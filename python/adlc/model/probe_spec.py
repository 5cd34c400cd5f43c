"""A probe as a spec or a settings file declares it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from adlc.model.fields import Place


@dataclass(frozen=True, slots=True)
class ProbeSpec:
    """The object as it was written. `adlc.probes.declared` knows its kinds and keys."""

    declaration: Mapping[str, Any] = field(hash=False)
    place: Place = field(default=Place("probes"), compare=False)

    @classmethod
    def from_json(cls, value: object, place: Place) -> "ProbeSpec":
        if not isinstance(value, dict):
            raise place.error('expected an object such as {"kind": "sqlite", "path": "app.db"}')
        return cls(value, place)
