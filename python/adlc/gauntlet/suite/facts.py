"""Facts about a value: public expressions that each equal a short literal."""

import os
import re
import sys
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import PurePath
from typing import Any

from adlc.gauntlet.suite.values import attributes, in_turn, is_foreign, is_standard, kind_of

_SHORT, LONGEST_DICT = 100, 2500
_MOST_ITEMS = 20
_PROPERTY = property, cached_property
_ACCIDENT = re.compile(r" at 0x[0-9a-f]+|<class '[\w.]*\b_")


def is_literal(value: Any, longest_dict: int = _SHORT) -> bool:
    longest = longest_dict if type(value) is dict else _SHORT
    return _is_plain(value) and len(repr(value)) <= longest


def facts_of(name: str, value: Any, folder: str, depth: int) -> Iterator[tuple[str, Any]]:
    """The most natural to assert first, down to `depth` levels.

    Paths below `folder` are given as from `tmp_path`.
    """
    if isinstance(value, str | PurePath) and str(value).startswith(folder):
        yield f"os.path.relpath({name}, tmp_path)", os.path.relpath(value, folder)
        return
    if is_literal(value):
        yield name, value
        return
    plain = _is_plain(value)
    inner: list[tuple[str, Any]] = []
    match kind_of(value) if depth else None:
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
    # Each member has its turn before any has a second.
    yield from in_turn(facts_of(source, item, folder, depth - 1) for source, item in inner)
    if is_literal(value, LONGEST_DICT):
        yield name, value
    elif plain and "{" not in repr(value):
        yield f"zlib.crc32(repr({name}).encode())", zlib.crc32(repr(value).encode())
    if kind_of(value) == "object" and not is_foreign((cls := type(value)).__module__):
        is_named = cls.__name__[0] != "_" and not callable(value)
        yield (
            (f"type({name}).__name__", cls.__name__) if is_named else (f"{name} is not None", True)
        )


@cache
def _class_members(cls: type) -> dict[str, Any]:
    """Without a library's properties and `__repr__`, which are no promise of the project's."""
    return {
        key: item
        for base in reversed(cls.__mro__[:-1])
        for key, item in vars(base).items()
        if key in ("__len__", "__iter__", "__next__") or not is_foreign(base.__module__)
    }


def _is_plain(value: Any) -> bool:
    """Whether it can be written as a literal that will be equal in another run, and elsewhere."""
    cls = type(value)
    if cls in (list, tuple, set):
        return all(map(_is_plain, value))
    if cls is dict:
        return all(map(_is_plain, value.items()))
    if cls in (str, bytes):
        # TMPDIR is tmp/TASK, beside the project's copy and HOME.
        top = tempfile.gettempdir().rsplit("/", 2)[0]
        places = (top, f"{sys.prefix}/lib", f"{sys.base_prefix}/lib")
        return not (any(it in str(value) for it in places) or _ACCIDENT.search(str(value)))
    if cls is int:
        return bool(value.bit_length() < 10_000)
    return cls in (type(None), bool, float, complex) and value == value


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
    cls: type = type(value)
    if cls.__name__ == "ndarray":
        yield f"{name}.tolist()", value.tolist()
        return
    # The text of a pattern is how a thing is done, not what comes of it.
    if isinstance(value, type | re.Pattern):
        return
    if is_standard(cls) and not callable(value):
        if cls.__name__ in ("StringIO", "BytesIO"):
            yield f"{name}.getvalue()", value.getvalue()
        yield f"str({name})", str(value)
        return
    own, stored = _class_members(cls), attributes(value)
    with suppress(Exception):
        if "__len__" in own:
            yield f"len({name})", (length := len(value))
            if length <= _MOST_ITEMS and "__iter__" in own and "__next__" not in own:
                yield f"list({name})", list(value)
                if isinstance(value, Mapping):
                    yield f"dict({name})", dict(value)
    yield from ((f"{name}.{key}", item) for key, item in stored.items() if key[0] != "_")
    for key, member in own.items():
        if isinstance(member, _PROPERTY) and key[0] != "_" and key not in stored:
            with suppress(Exception):
                yield f"{name}.{key}", getattr(value, key)
    if callable(value):
        with suppress(Exception):
            if value.__name__.isidentifier():
                yield from (
                    (f"{name}.{key}", getattr(value, key)) for key in ("__name__", "__doc__")
                )
    elif "__repr__" in own:
        with suppress(Exception):
            yield f"repr({name})", repr(value)
