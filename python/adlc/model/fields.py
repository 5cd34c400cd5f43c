"""Between dataclasses and JSON values, by their types, with errors that name the place.

A dataclass is an object with a key for each field, and needs no code to be read or written. Small
differences are declared in a `Shape`, and larger ones in its own `from_json` and `to_json`.
The text is left to the standard library, since msgspec's JSON loses NaN and lone surrogates.
"""

import dataclasses
import difflib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import MISSING, dataclass, field
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from adlc.model.errors import InputError

_T = TypeVar("_T")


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


@dataclass(frozen=True, slots=True)
class Shape:
    """How a dataclass's JSON differs from its fields. The class has it as `JSON`."""

    format: int | None = None  # the newest, if the object is a whole file
    derived: tuple[str, ...] = ()  # properties that are written, and skipped when read
    optional: tuple[str, ...] = ()  # fields that are not written while they have their default
    keys: Mapping[str, str] = field(default_factory=dict)  # where a key is not the field's name

    def key(self, name: str) -> str:
        return self.keys.get(name, name)


class Stored:
    """Gives a dataclass the general reader and writer as methods."""

    __slots__ = ()

    def to_json(self) -> dict[str, Any]:
        return write_fields(self)

    @classmethod
    def from_json(cls, value: object, place: Location) -> Self:
        return read_fields(cls, value, place)


class Fields:
    """An object with only the `known` keys, each at most once, and perhaps a `format`."""

    def __init__(
        self, value: object, place: Location, known: Iterable[str], *, format: int | None = None
    ) -> None:
        if not isinstance(value, dict):
            raise place.error(f"expected an object, got {_kind(value)}")
        self.place = place
        self._values: dict[str, Any] = {}
        names = tuple(known)
        if format:
            # First, since a newer format may well have newer keys.
            _check_format(value, place, format)
            names = ("format", *names)
        for key, item in value.items():
            if key == "$schema":
                continue
            with place.blamed():
                name = key if key in names else spelled(str(key), names, "key")
            if name in self._values:
                raise (place / name).error("duplicate key")
            self._values[name] = item

    def __contains__(self, name: str) -> bool:
        return self._values.get(name) is not None

    def get(self, name: str, kind: Any, default: Any = MISSING) -> Any:
        """The value of `name`, read as the type `kind`. Null counts as left out."""
        if name in self:
            return read(kind, self._values[name], self.place / name)
        if default is MISSING:
            raise (self.place / name).error("missing")
        return default

    def each(self, name: str) -> list[tuple[Any, Location]]:
        """The items of a list with their places. A lone value stands for a list of one."""
        value = self._values.get(name)
        if isinstance(value, list):
            return [(item, self.place / name / n) for n, item in enumerate(value)]
        return [] if value is None else [(value, self.place / name)]

    def build(self, cls: Callable[..., _T], /, **given: Any) -> _T:
        """The dataclass, with each field that is not `given` read from here."""
        for name, kind, default in _fields_of(cls):
            if name in given:
                continue
            key = _shape_of(cls).key(name)
            if key in self._values and (kind is Any or NoneType in get_args(kind)):
                given[name] = self.get(key, kind, None)
            elif key in self or default is MISSING:
                given[name] = self.get(key, kind)
        with self.place.blamed():
            return cls(**given)


def read(kind: Any, value: object, place: Location) -> Any:
    """`value` as the type `kind`. msgspec converts whatever needs no place or spelling inside."""
    import msgspec

    origin, parts = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        own = getattr(kind, "from_json", None)
        return own(value, place) if own else read_fields(kind, value, place)
    if origin in (Union, UnionType) and parts[1:] == (NoneType,):
        return None if value is None else read(parts[0], value, place)
    if origin is tuple and parts[1:] == (...,):
        if isinstance(value, list):
            return tuple(read(parts[0], item, place / n) for n, item in enumerate(value))
        if isinstance(value, dict):  # as with [table] for [[table]] in TOML
            return (read(parts[0], value, place),)
    if origin is Literal and isinstance(value, str) and value not in parts:
        with place.blamed():
            value = spelled(value, map(str, parts), place.trail.rpartition(".")[2])
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise place.error(str(error)) from None


def read_fields(cls: type[_T], value: object, place: Location) -> _T:
    return Fields(value, place, keys_of(cls), format=_shape_of(cls).format).build(cls)


def class_of(value: object, place: Location, classes: Mapping[str, type[_T]]) -> type[_T]:
    """The one that the object's `kind` names."""
    known = dict.fromkeys(key for cls in classes.values() for key in keys_of(cls))
    kind = Fields(value, place, known).get("kind", str)
    with (place / "kind").blamed():
        return classes[spelled(kind, classes, "kind")]


def keys_of(cls: type) -> list[str]:
    shape = _shape_of(cls)
    return [shape.key(name) for name in (*shape.derived, *(name for name, _, _ in _fields_of(cls)))]


def write(value: Any) -> Any:
    """A copy of `value` in JSON's own types."""
    if dataclasses.is_dataclass(value):
        return value.to_json() if hasattr(value, "to_json") else write_fields(value)
    if isinstance(value, Mapping):
        return {key: write(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [write(item) for item in value]
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, str | int | float):
        return value
    import msgspec

    return msgspec.to_builtins(value, enc_hook=os.fspath, order="deterministic")


def write_fields(record: Any, /, **instead: Any) -> dict[str, Any]:
    """A dataclass as an object, with the values in `instead` in place of its own."""
    shape = _shape_of(record)
    values = {"format": shape.format} if shape.format else {}
    values |= {name: getattr(record, name) for name in shape.derived}
    for name, _, default in _fields_of(record.__class__):
        if name not in shape.optional or getattr(record, name) != default:
            values[name] = instead.get(name, getattr(record, name))
    return {shape.key(name): write(value) for name, value in values.items()}


def _shape_of(cls: object) -> Shape:
    return getattr(cls, "JSON", None) or Shape()


@cache
def _fields_of(cls: Any) -> list[tuple[str, Any, Any]]:
    """The name, the type and the default of each."""
    types = get_type_hints(cls)
    return [(it.name, types[it.name], _default(it)) for it in dataclasses.fields(cls)]


def _default(declared: dataclasses.Field[Any]) -> Any:
    return declared.default if declared.default_factory is MISSING else declared.default_factory()


def _check_format(value: dict[str, Any], place: Location, newest: int) -> None:
    stated = {key: item for key, item in value.items() if _fold(str(key)) == "format"}
    found = Fields(stated, place, ["format"]).get("format", int, newest)
    if not 1 <= found <= newest:
        cause = "needs a newer adlc" if found > newest else "is not valid; formats start at 1"
        raise (place / "format").error(f"{found} {cause}")


def _fold(word: str) -> str:
    return "".join(c for c in word.casefold() if c not in "_- ")


def _kind(value: object) -> str:
    names = {list: "an array", str: "a string", bool: "a boolean", NoneType: "null"}
    return names.get(type(value), "a number")
