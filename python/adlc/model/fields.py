"""Reading the keys of an object that a person wrote, with errors that name the place."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from adlc.model.errors import InputError

_REQUIRED: Any = object()


@dataclass(frozen=True, slots=True)
class Location:
    """A file, and the way to a value in it."""

    source: str
    trail: str = ""

    def __truediv__(self, step: str | int) -> "Location":
        more = f"[{step}]" if isinstance(step, int) else f".{step}"
        return Location(self.source, (self.trail + more).removeprefix("."))

    def error(self, cause: str) -> InputError:
        return InputError(": ".join(part for part in (self.source, self.trail, cause) if part))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this place in front of any `InputError` from the block."""
        try:
            yield
        except InputError as error:
            raise self.error(str(error)) from None


def spelled(word: str, known: Iterable[str], what: str) -> str:
    """The one of `known` that `word` is, in any letter case and with or without `_` and `-`."""
    by_fold = {_fold(name): name for name in known}
    if _fold(word) in by_fold:
        return by_fold[_fold(word)]
    close = difflib.get_close_matches(_fold(word[:100]), by_fold, n=1)
    hint = f"did you mean {by_fold[close[0]]!r}?" if close else f"use {', '.join(by_fold.values())}"
    raise InputError(f"unknown {what} {word[:100]!r}; {hint}")


class Fields:
    """An object with only the `known` keys, each at most once."""

    def __init__(self, value: object, place: Location, known: Iterable[str]) -> None:
        if not isinstance(value, dict):
            raise place.error(f"expected an object, got {_kind(value)}")
        self.place = place
        self._values: dict[str, Any] = {}
        names = tuple(known)
        for key, item in value.items():
            if key == "$schema":
                continue
            with place.blamed():
                name = spelled(str(key), names, "key")
            if name in self._values:
                raise (place / name).error("duplicate key")
            self._values[name] = item

    def __contains__(self, name: str) -> bool:
        return self._values.get(name) is not None

    def get(self, name: str, kind: Any, default: Any = _REQUIRED) -> Any:
        """The value of `name`, checked against the type `kind`. Null counts as left out."""
        import msgspec

        if name not in self:
            if default is _REQUIRED:
                raise (self.place / name).error("missing")
            return default
        try:
            return msgspec.convert(self._values[name], kind)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise (self.place / name).error(str(error)) from None

    def each(self, name: str) -> list[tuple[Any, Location]]:
        """The items of a list with their places. A lone value stands for a list of one."""
        value = self._values.get(name)
        if isinstance(value, list):
            return [(item, self.place / name / n) for n, item in enumerate(value)]
        return [] if value is None else [(value, self.place / name)]

    def check_format(self, newest: int) -> None:
        found = self.get("format", int, newest)
        if not 1 <= found <= newest:
            cause = "needs a newer adlc" if found > newest else "is not valid; formats start at 1"
            raise (self.place / "format").error(f"{found} {cause}")

    @classmethod
    def of_format(
        cls, value: object, place: Location, known: Iterable[str], newest: int
    ) -> "Fields":
        """Fields whose format is checked first, since a newer one may well have newer keys."""
        if isinstance(value, dict):
            stated = {key: item for key, item in value.items() if _fold(str(key)) == "format"}
            cls(stated, place, ("format",)).check_format(newest)
        return cls(value, place, ("format", *known))


def _fold(word: str) -> str:
    return "".join(c for c in word.casefold() if c not in "_- ")


def _kind(value: object) -> str:
    names = {list: "an array", str: "a string", bool: "a boolean", type(None): "null"}
    return names.get(type(value), "a number")
