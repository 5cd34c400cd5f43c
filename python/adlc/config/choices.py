"""Settings as one source gave them, and how a later source overrides an earlier one."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from adlc.config.keys import Key
from adlc.model.fields import Location

_NAMES_A_SERVER = {"command", "url", "config"}
_OF_THE_SERVER = {*_NAMES_A_SERVER, "server", "headers"}
_ADDED_UP = {
    *("specs", "skip", "ignore", "allow_hosts", "allow_read", "plugins", "scratch"),
    *("with", "without", "openapi"),
}


@dataclass(frozen=True, slots=True)
class Choices:
    """Checked values by key, with absolute paths, and where each was written.

    `folder` is that of the source that named the server, and `file` the settings file, if any.
    """

    folder: Path
    values: Mapping[str, Any] = field(default_factory=dict)
    places: Mapping[str, Location] = field(default_factory=dict)
    file: Path | None = None

    def with_value(self, name: str, value: Any, place: Location) -> "Choices":
        values, places = {**self.values, name: value}, {**self.places, name: place}
        return replace(self, values=values, places=places)

    def with_written(self, key: Key, written: object, place: Location) -> "Choices":
        with place.blamed():
            value = key.read(written)
        return self.with_value(key.name, self._anchored(value), place)

    def overridden_by(self, later: "Choices") -> "Choices":
        has_server = bool(_NAMES_A_SERVER & later.values.keys())
        values = {k: v for k, v in self.values.items() if not (has_server and k in _OF_THE_SERVER)}
        for name, value in later.values.items():
            if name in values and isinstance(value, dict):
                value = values[name] | value
            elif name in values and name in _ADDED_UP:
                value = tuple(dict.fromkeys(values[name] + value))
            values[name] = value
        folder = later.folder if has_server else self.folder
        return Choices(folder, values, {**self.places, **later.places}, self.file)

    def _anchored(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(self._anchored(item) for item in value)
        if isinstance(value, Path) and value != Path("-"):
            return Path(os.path.abspath(self.folder / value))
        return value
