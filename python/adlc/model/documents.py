"""JSON files: read as people save them, written strictly."""

import json
import math
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from adlc._native import without_comments
from adlc.model.errors import InputError
from adlc.model.outputs import make_folder_for, replace_file

MAX_BYTES = 64 * 2**20
MAX_NESTING = 100

_OTHER_QUOTES = frozenset("'\u2018\u2019\u201c\u201d\u201e")
_FLOATS = {"nan": math.nan, "inf": math.inf, "-inf": -math.inf}


class _Pairs(list[tuple[str, Any]]):
    """An object as it was written, repeated keys and all."""


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a UTF-8, UTF-16 or UTF-32 file, with plain line ends. `-` is standard input."""
    try:
        if os.fspath(path) == "-":
            data = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except ValueError:
        raise InputError(f"{os.fspath(path)!r} is not a file's path") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line}: not UTF-8 or UTF-16; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: str | os.PathLike[str]) -> Any:
    """The value in a JSON file, which may have comments and trailing commas."""
    return parse_json(read_text(path), os.fspath(path))


def parse_json(text: str, source: str) -> Any:
    with suppress(OSError):  # The parser says where a stray slash is.
        text = without_comments(text)
    if not text.strip():
        raise InputError(f"{source}: the file is empty")
    try:
        written = json.loads(text, object_pairs_hook=_Pairs)
    except json.JSONDecodeError as error:
        place = f"{source}: line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: not JSON: {_cause(error)}") from None
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError:
        raise InputError(f"{source}: a number has too many digits") from None
    return _untagged(written, source, ())


def format_json(value: Any, *, indent: int | None = 2) -> str:
    """Strict ASCII JSON. NaN and the infinities become `{"$float": "nan"}` and so on."""
    return json.dumps(tagged(value), indent=indent, allow_nan=False)


def write_json(path: str | os.PathLike[str], value: Any) -> None:
    """For the user's eyes alone."""
    make_folder_for(path)
    replace_file(path, f"{format_json(value)}\n".encode(), is_private=True)


def tagged(value: Any) -> Any:
    """`value` with nothing in it that strict JSON lacks."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if isinstance(value, Mapping):
        fields = {key: tagged(item) for key, item in value.items()}
        looks_tagged = len(fields) == 1 and ("$float" in fields or "$object" in fields)
        return {"$object": fields} if looks_tagged else fields
    if isinstance(value, list | tuple):
        return [tagged(item) for item in value]
    return value


def _untagged(value: Any, source: str, trail: tuple[str, ...]) -> Any:
    if not isinstance(value, list):
        return value
    if len(trail) >= MAX_NESTING:
        raise _too_deep(source)
    if not isinstance(value, _Pairs):
        return [_untagged(item, source, (*trail, f"[{n}]")) for n, item in enumerate(value)]
    match value:
        case [("$float", str(name))] if name in _FLOATS:
            return _FLOATS[name]
        case [("$object", _Pairs() as inner)]:
            value = inner
    fields: dict[str, Any] = {}
    for key, item in value:
        here = (*trail, f".{key}")
        if key in fields:
            raise InputError(f"{source}: {''.join(here).lstrip('.')}: duplicate key")
        fields[key] = _untagged(item, source, here)
    return fields


def _cause(error: json.JSONDecodeError) -> str:
    if error.doc[error.pos : error.pos + 1] in _OTHER_QUOTES:
        return 'strings go in straight double quotes (")'
    if error.msg.startswith("Invalid \\"):
        return "a backslash in a string must be doubled"
    if error.msg == "Extra data":
        return "more follows the first value, and the file must hold only one"
    return error.msg.removesuffix(" at").removesuffix(" starting")


def _too_deep(source: str) -> InputError:
    return InputError(f"{source}: nested deeper than the limit of {MAX_NESTING} levels")
