"""Recipes: arguments as they were at a call, in a form that can be written back as source.

A recipe is a scalar, a list, tuple, set or dict of recipes, or one of the classes here.
"""

import datetime
import decimal
import fractions
import inspect
import io
import linecache
import re
import sys
import uuid
from dataclasses import dataclass
from enum import Enum
from functools import cache
from pathlib import Path, PurePath
from types import BuiltinFunctionType, CodeType, FunctionType
from typing import Any

from adlc.gauntlet.suite.interceptor import Invocation
from adlc.gauntlet.suite.program import is_private
from adlc.gauntlet.suite.values import attributes, is_foreign, is_standard

SCALARS = (type(None), bool, int, float, complex, str, bytes)
_MOST_VALUES = 400


class Unwritable(Exception):
    """The value has no source: an open file, a closure, a mock."""


@dataclass(frozen=True, slots=True)
class Source:
    """An expression that needs no name but `module`."""

    text: str
    module: str = ""


@dataclass(frozen=True, slots=True)
class Named:
    module: str
    qualname: str

    @property
    def is_public(self) -> bool:
        return not any(map(is_private, f"{self.module}.{self.qualname}".split(".")))


@dataclass(frozen=True, slots=True)
class Made:
    """`maker(*args, **kwargs)`."""

    maker: Named
    args: tuple[Any, ...] = ()
    kwargs: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True, slots=True)
class Input:
    """One call. `rest` is its `*args`."""

    named: dict[str, Any]
    rest: tuple[Any, ...] = ()


def recipe_of(value: Any, scratch: str) -> Any:
    """`scratch` holds the tests' temporary folders, which no other test will have."""
    return _RecipeWriter(scratch).recipe(value)


def input_of(call: Invocation, scratch: str) -> Input:
    writer, function, named = _RecipeWriter(scratch), call.function, {}
    for name, value in call.given.items():
        if function.short_name == "__init__" and name == function.positional[0]:
            value = _class_to_call(type(value), call)
        try:
            named[name] = writer.recipe(value)
        except Unwritable:
            if name not in call.defaults:
                raise
    return Input(named, tuple(map(writer.recipe, call.args[len(function.positional) :])))


def _class_to_call(cls: type, call: Invocation) -> type:
    """A subclass with a constructor of its own takes other arguments."""
    owners = [base for base in cls.__mro__ if "__init__" in vars(base)]
    owner = next(it for it in owners if f"{it.__qualname__}.__init__" == call.function.qualname)
    return cls if owner is owners[0] else owner


def name_of(value: Any) -> Named:
    """Where a class or function can be imported from."""
    module, qualname = getattr(value, "__module__", None), getattr(value, "__qualname__", "")
    found: Any = sys.modules.get(module or "")
    for name in qualname.split("."):
        # Not by `getattr`, which would run a descriptor.
        found = getattr(found, "__dict__", {}).get(name)
        found = found.__func__ if type(found) is staticmethod else found
    if not module or found is not value or module == "__main__":
        raise Unwritable
    return public_name(module, qualname)


@cache
def public_name(module: str, qualname: str) -> Named:
    """Under the package that exports it, if its own module is private."""
    top, name = module.partition(".")[0].lstrip("_"), qualname.partition(".")[0]
    value = vars(sys.modules.get(module, sys)).get(name, Unwritable)
    homes = [top]
    if not Named(module, "x").is_public:
        homes += sorted((it for it in sys.modules if it.startswith(f"{top}.")), key=len)
    for home in homes:
        if vars(sys.modules.get(home, sys)).get(name) is value and Named(home, "x").is_public:
            return Named(home, qualname)
    return Named(module, qualname)


class _RecipeWriter:
    def __init__(self, scratch: str) -> None:
        self._scratch, self._budget = scratch, _MOST_VALUES
        self._open: set[int] = set()

    def recipe(self, value: Any) -> Any:
        self._budget -= 1
        cls = type(value)
        if self._budget < 0 or (cls is int and value.bit_length() > 4096):
            raise Unwritable
        if cls in (str, bytes) and len(value) > 8192:
            raise Unwritable
        if (cls is str or issubclass(cls, PurePath)) and self._scratch in str(value):
            raise Unwritable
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
        if cls is FunctionType and value.__name__ == "<lambda>":
            return _of_lambda(value.__code__)
        if issubclass(cls, type | FunctionType | BuiltinFunctionType):
            return name_of(value)
        if issubclass(cls, PurePath):
            maker = "Path" if issubclass(cls, Path) else cls.__name__
            return Made(Named("pathlib", maker), (str(value),))
        if issubclass(cls, datetime.date | datetime.time | datetime.timedelta | datetime.timezone):
            return self._time(value)
        if (arguments := _standard_arguments(value, cls)) is not None:
            return Made(name_of(cls), tuple(map(self.recipe, arguments)))
        if is_standard(cls) or is_foreign(cls.__module__):
            raise Unwritable
        return self._instance(value, cls)

    def _time(self, value: Any) -> Source | Made:
        zone = getattr(value, "tzinfo", None)
        if zone is None or type(zone) is datetime.timezone:
            return _of_time(value)
        cls = "datetime" if isinstance(value, datetime.date) else "time"
        fields = "year month day " * (cls == "datetime") + "hour minute second microsecond"
        numbers = tuple(getattr(value, field) for field in fields.split())
        return Made(Named("datetime", cls), numbers, (("tzinfo", self.recipe(zone)),))

    def _instance(self, value: Any, cls: type) -> Made:
        """Feed the constructor from attributes named as its parameters."""
        stored = {re.sub(r"^_(\w+?__)?", "", n): item for n, item in attributes(value).items()}
        kwargs = {}
        for name, default in _parameters(cls).items():
            try:
                if name not in stored:
                    raise Unwritable
                recipe = self.recipe(stored[name])
                if type(default) is not type(recipe) or default != recipe:
                    kwargs[name] = recipe
            except Unwritable:
                if default is inspect.Parameter.empty:
                    raise
        return Made(name_of(cls), (), tuple(kwargs.items()))


@cache
def _of_lambda(code: CodeType) -> Source:
    """If it needs no variable from around it, and is the only one on its line."""
    line = linecache.getline(code.co_filename, code.co_firstlineno).encode()
    if code.co_freevars or line.count(b"lambda") != 1:
        raise Unwritable
    end = max(end or 0 for _, row, _, end in code.co_positions() if row == code.co_firstlineno)
    return Source(line[line.find(b"lambda") : end].decode())


def _of_time(value: Any) -> Source:
    # A frozen clock hands out subclasses, whose text names another class.
    text = re.sub(r"^Fake(\w+)", lambda m: f"datetime.{m[1].lower()}", repr(value))
    if not re.fullmatch(r"(datetime\.[\w.]+|[a-z]+=|[-\d(), ])+", text):
        raise Unwritable
    return Source(text, "datetime")


def _standard_arguments(value: Any, cls: type) -> tuple[Any, ...] | None:
    if cls in (decimal.Decimal, fractions.Fraction, uuid.UUID):
        return (str(value),)
    if cls in (io.StringIO, io.BytesIO):
        return (value.getvalue(),)
    if cls in (bytearray, memoryview):
        return (bytes(value),)
    return () if cls is object else None


@cache
def _parameters(cls: type) -> dict[str, Any]:
    return {
        parameter.name: parameter.default
        for parameter in inspect.signature(cls).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
