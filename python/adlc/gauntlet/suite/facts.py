"""Facts about a value: expressions, each with the short literal that it equals."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath
from typing import Any

from adlc.gauntlet.suite.values import attributes, is_standard, kind_of

_SHORT = 100
_DEPTH = 3
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def facts_of(name: str, value: Any, folder: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The most natural to assert first. Paths below `folder` are given as from `tmp_path`."""
    if isinstance(value, str | PurePath) and str(value).startswith(folder):
        yield f"os.path.relpath({name}, tmp_path)", os.path.relpath(value, folder)
        return
    if type(value) is str and _throw_away(folder) in value and _is_repeatable(value, folder):
        # The report puts the real project's path into a literal, but could not into a length.
        yield name, value
        return
    plain = _is_plain(value, folder)
    if plain and len(repr(value)) <= _SHORT:
        yield name, value
        return
    if depth > _DEPTH:
        return
    inner: list[tuple[str, Any]] = []
    match kind_of(value):
        case "choice":
            inner = [(f"{name}.name", value.name)]
        case "text" if type(value) in (str, bytes):
            if plain:
                inner = [(f"len({name})", len(value))]
                inner += [(f"{name}[-20:]", value[-20:]), (f"{name}[:20]", value[:20])]
        case "text":
            cls = str if isinstance(value, str) else bytes
            inner = [(f"{cls.__name__}({name})", cls(value))]
        case "items":
            inner = [(f"len({name})", len(value)), *_items(name, value)]
        case "int" | "real":
            inner = (
                [(f"{name} % 10**9", value % 10**9)] if plain else [(f"str({name})", str(value))]
            )
        case "object":
            inner = list(_members(name, value))
    for expression, item in inner:
        yield from facts_of(expression, item, folder, depth + 1)
    if plain and "{" not in repr(value):
        yield f"zlib.crc32(repr({name}).encode())", zlib.crc32(repr(value).encode())
    if kind_of(value) == "object":
        yield f"type({name}).__name__", type(value).__name__


def is_private(fact: str) -> bool:
    return bool(re.search(r"\._[A-Za-z]", fact))


def _is_plain(value: Any, folder: str) -> bool:
    """Whether it can be written as a literal that will be equal in another run."""
    cls = type(value)
    if cls in (list, tuple, set):
        return all(_is_plain(item, folder) for item in value)
    if cls is dict:
        return all(_is_plain(pair, folder) for pair in value.items())
    if cls is str:
        return _throw_away(folder) not in value and _is_repeatable(value, folder)
    if cls is int:
        return bool(value.bit_length() < 10_000)
    return cls in (type(None), bool, float, complex, bytes) and value == value


def _is_repeatable(value: str, folder: str) -> bool:
    """Whether it is free of temporary names and addresses."""
    return os.path.dirname(folder) not in value and not _ADDRESS.search(value)


def _throw_away(folder: str) -> str:
    """What holds the project's copy and HOME: `folder` is its tmp/TASK/CALL."""
    return folder.rsplit("/", 3)[0]


def _items(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        keys = [key for key in value if type(key) in (str, int)]
        yield from ((f"{name}[{key!r}]", value[key]) for key in keys[:12] + keys[12:][-1:])
    elif isinstance(value, list | tuple):
        places = [*range(min(len(value), 6)), *([-1] if len(value) > 6 else [])]
        yield from ((f"{name}[{at}]", value[at]) for at in places)
    else:
        with suppress(TypeError):
            yield f"sorted({name})", sorted(value)


def _members(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    cls = type(value)
    if cls.__name__ == "ndarray":
        yield f"{name}.tolist()", value.tolist()
        return
    if is_standard(cls):
        if cls.__name__ in ("StringIO", "BytesIO"):
            yield f"{name}.getvalue()", value.getvalue()
        yield f"str({name})", str(value)
        return
    stored = attributes(value)
    yield from ((f"{name}.{key}", item) for key, item in stored.items() if key[0] != "_")
    members = {key: item for base in reversed(cls.__mro__) for key, item in vars(base).items()}
    for key, member in members.items():
        if key[0] != "_" and key not in stored and isinstance(member, property | cached_property):
            with suppress(Exception):
                yield f"{name}.{key}", getattr(value, key)
    for function in (len, repr):
        with suppress(Exception):
            yield f"{function.__name__}({name})", function(value)
    yield from ((f"{name}.{key}", item) for key, item in stored.items() if key[0] == "_")
