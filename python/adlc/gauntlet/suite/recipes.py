"""Recipes: arguments as they were at a call, in a form that can be written back as source.

A recipe is a scalar, a list, tuple, set or dict of recipes, or one of the classes here.
"""

import collections
import datetime
import decimal
import fractions
import inspect
import io
import os
import re
import sys
import uuid
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import cache
from pathlib import Path, PurePath
from types import BuiltinFunctionType, FunctionType
from typing import Any

from adlc.gauntlet.suite.interceptor import Invocation
from adlc.gauntlet.suite.values import attributes, is_standard

SCALARS = (type(None), bool, int, float, complex, str, bytes)
# pytest's folder for one test, below the folder of one fork.
_TMP_PATH = re.compile(r"/[^/]+/pytest-of-[^/]+/pytest-\d+/[^/]+")
_MOST_VALUES = 400
_MOST_FILES = 12


class Unwritable(Exception):
    """The value has no source: an open file, a lambda, a mock."""


@dataclass(frozen=True, slots=True)
class Source:
    """An expression that needs no name but `module`."""

    text: str
    module: str = ""


@dataclass(frozen=True, slots=True)
class Named:
    module: str
    qualname: str


@dataclass(frozen=True, slots=True)
class Repeated:
    """`unit * times + tail`."""

    unit: Any
    times: int
    tail: Any = None


@dataclass(frozen=True, slots=True)
class Temporary:
    """A path below the test's `tmp_path`."""

    relative: str
    as_text: bool


@dataclass(frozen=True, slots=True)
class Made:
    """`maker(*args, **kwargs)` with `state` then assigned. `blank` skips the constructor."""

    maker: Named
    args: tuple[Any, ...] = ()
    kwargs: tuple[tuple[str, Any], ...] = ()
    state: tuple[tuple[str, Any], ...] = ()
    blank: bool = False


@dataclass(frozen=True, slots=True)
class Input:
    """One call. `rest` is its `*args`, and `files` what `tmp_path` held, None for a folder."""

    named: dict[str, Any]
    rest: tuple[Any, ...] = ()
    files: tuple[tuple[str, bytes | None], ...] = ()


def input_of(call: Invocation, scratch: str) -> Input:
    writer = _RecipeWriter(scratch)
    function = call.function
    named = {}
    for name, value in call.given.items():
        if function.short_name == "__init__" and name == function.positional[0]:
            value = type(value)
        try:
            named[name] = writer.recipe(value)
        except Unwritable:
            if name not in call.defaults:
                raise
    rest = tuple(map(writer.recipe, call.args[len(function.positional) :]))
    files = files_in(writer.folder) if writer.folder else {}
    return Input(named, rest, tuple(files.items()))


def files_in(folder: Path) -> dict[str, bytes | None]:
    """The first few small files below a test's folder."""
    found: dict[str, bytes | None] = {}
    for parent, folders, names in os.walk(folder):
        folders.sort()
        for name in folders + sorted(names):
            path = Path(parent, name)
            if len(found) == _MOST_FILES:
                return found
            if path.is_dir():
                found[str(path.relative_to(folder))] = None
            elif path.is_file() and path.stat().st_size <= 4096:
                found[str(path.relative_to(folder))] = path.read_bytes()
    return found


def name_of(value: Any) -> Named:
    """Where a class or function can be imported from."""
    module, qualname = getattr(value, "__module__", None), getattr(value, "__qualname__", "")
    found: Any = sys.modules.get(module or "")
    for name in qualname.split("."):
        found = getattr(found, name, None)
    if not module or found is not value or module == "__main__":
        raise Unwritable
    top = module.partition(".")[0].lstrip("_")
    return Named(
        top if vars(sys.modules.get(top, sys)).get(qualname) is value else module, qualname
    )


class _RecipeWriter:
    def __init__(self, scratch: str) -> None:
        self._scratch = scratch
        self._budget = _MOST_VALUES
        self._open: set[int] = set()
        self.folder: Path | None = None

    def recipe(self, value: Any) -> Any:
        self._budget -= 1
        cls = type(value)
        if self._budget < 0 or (cls is int and value.bit_length() > 4096):
            raise Unwritable
        if cls in (str, bytes) and len(value) > 8192:
            raise Unwritable
        if (cls is str or issubclass(cls, PurePath)) and self._scratch in str(value):
            return self._temporary(str(value), as_text=isinstance(value, str))
        if cls in SCALARS:
            return value
        if id(value) in self._open:
            raise Unwritable
        self._open.add(id(value))
        try:
            return self._compound(value, cls)
        except (TypeError, ValueError, RecursionError):
            raise Unwritable from None
        finally:
            self._open.discard(id(value))

    def _temporary(self, path: str, *, as_text: bool) -> Temporary:
        if not path.startswith(self._scratch):
            raise Unwritable
        match = _TMP_PATH.match(path, len(self._scratch))
        if not match:
            # From `tempfile`: a folder of the test's own, or a lone file in the fork's.
            match = re.compile(r"/[^/]+(/[^/]+(?=/))?").match(path, len(self._scratch))
        if not match:
            raise Unwritable
        self.folder = self.folder or Path(path[: match.end()])
        return Temporary(path[match.end() + 1 :], as_text)

    def _compound(self, value: Any, cls: type) -> Any:
        if cls in (list, tuple, set):
            return cls(map(self.recipe, value))
        if cls is dict:
            return {self.recipe(key): self.recipe(item) for key, item in value.items()}
        if issubclass(cls, Enum):
            home = name_of(cls)
            if value.name in cls.__members__:
                return Named(home.module, f"{home.qualname}.{value.name}")
            return Made(home, (self.recipe(value.value),))
        if issubclass(cls, type | FunctionType | BuiltinFunctionType):
            return name_of(value)
        if issubclass(cls, PurePath):
            maker = "Path" if issubclass(cls, Path) else cls.__name__
            return Made(Named("pathlib", maker), (str(value),))
        if issubclass(cls, datetime.date | datetime.time | datetime.timedelta | datetime.timezone):
            return _of_time(value)
        if issubclass(cls, re.Pattern):
            return Made(Named("re", "compile"), (value.pattern, value.flags))
        if cls.__name__ == "ndarray" and value.size <= _MOST_VALUES:
            return Made(Named("numpy", "array"), (self.recipe(value.tolist()), str(value.dtype)))
        if (arguments := _standard_arguments(value, cls)) is not None:
            return Made(name_of(cls), tuple(map(self.recipe, arguments)))
        if is_standard(cls):
            raise Unwritable
        return self._instance(value, cls)

    def _instance(self, value: Any, cls: type) -> Made:
        """Feed the constructor from attributes named as its parameters, and assign the others."""
        stored = attributes(value)
        kwargs: list[tuple[str, Any]] = []
        blank = False
        for name, default in _parameters(cls):
            attribute = name if name in stored else f"_{name}"
            if attribute not in stored:
                blank |= default is inspect.Parameter.empty
                continue
            try:
                recipe = self.recipe(stored[attribute])
            except Unwritable:
                if default is inspect.Parameter.empty:
                    raise
                continue
            if type(default) is not type(recipe) or default != recipe:
                kwargs.append((name, recipe))
        passed = () if blank else [name for name, _ in _parameters(cls)]
        state = []
        for name, item in stored.items():
            if name.removeprefix("_") not in passed:
                with suppress(Unwritable):
                    state.append((name, self.recipe(item)))
        return Made(name_of(cls), (), () if blank else tuple(kwargs), tuple(state), blank)


def _of_time(value: Any) -> Source:
    # A frozen clock hands out subclasses, whose text names another class.
    text = re.sub(r"^Fake(\w+)", lambda m: f"datetime.{m[1].lower()}", repr(value))
    if not re.fullmatch(r"(datetime\.[\w.]+|[a-z]+=|[-\d(), ])+", text):
        raise Unwritable
    return Source(text, "datetime")


def _standard_arguments(value: Any, cls: type) -> tuple[Any, ...] | None:
    if cls in (decimal.Decimal, fractions.Fraction, uuid.UUID):
        return (str(value),)
    if cls in (range, slice):
        return (value.start, value.stop, value.step)
    if cls in (io.StringIO, io.BytesIO):
        return (value.getvalue(),)
    if cls in (bytearray, memoryview):
        return (bytes(value),)
    if cls in (frozenset, collections.deque):
        return (list(value),)
    if cls is collections.defaultdict:
        return (value.default_factory, dict(value))
    if cls in (collections.OrderedDict, collections.Counter):
        return (dict(value),)
    if issubclass(cls, BaseException):
        return tuple(value.args)
    return () if cls is object else None


@cache
def _parameters(cls: type) -> list[tuple[str, Any]]:
    return [
        (parameter.name, parameter.default)
        for parameter in inspect.signature(cls).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
