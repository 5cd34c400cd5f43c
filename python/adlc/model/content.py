"""Expectations about the bytes at a path."""

import difflib
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any

from adlc.model.errors import InputError
from adlc.model.fields import spelled
from adlc.model.text import printable

TESTS = ("equals", "contains", "matches", "sha256", "json")
_DIFF_LINES = 12
_WIDTH = 100
_CHUNK = 4096


@dataclass(frozen=True, slots=True)
class ContentCheck:
    """One of `TESTS`, and the value that it looks for."""

    path: str
    test: str
    value: Any

    def __post_init__(self) -> None:
        object.__setattr__(self, "test", spelled(str(self.test), TESTS, "content test"))
        if self.test == "json":
            try:
                object.__setattr__(self, "value", json.loads(json.dumps(self.value)))
            except (TypeError, ValueError, RecursionError) as error:
                raise InputError(f"'json' of {self.path!r}: {error}") from None
            return
        if isinstance(self.value, bytes):
            object.__setattr__(self, "value", _text(self.value))
        if not isinstance(self.value, str):
            raise InputError(f"{self.test!r} of {self.path!r} takes a string")
        if self.test == "sha256" and not re.fullmatch(r"[0-9a-fA-F]{64}", self.value):
            raise InputError(f"'sha256' of {self.path!r} takes 64 hex digits")
        if not self.value and self.test != "equals":
            raise InputError(f"an empty {self.test!r} of {self.path!r} could never fail")
        if self.test == "matches":
            try:
                re.compile(self.value)
            except (re.error, OverflowError, RecursionError) as error:
                raise InputError(f"'matches' of {self.path!r}: {error}") from None

    def mismatch(self, data: bytes) -> str | None:
        """How `data` falls short, for a person to read, or None if it does not."""
        if self.test == "sha256":
            digest = hashlib.sha256(data).hexdigest()
            return None if digest == self.value.lower() else f"its SHA-256 is {digest}"
        if self.test == "json":
            return _json_mismatch(self.value, data)
        text = _text(data)
        if self.test == "equals":
            return None if text == self.value else short_diff(self.value, text)
        if self.test == "contains":
            verb, is_found = "contain", _bytes(self.value) in data
        else:
            verb, is_found = "match", re.search(self.value, text) is not None
        if is_found:
            return None
        return f"does not {verb} {printable(self.value, _WIDTH)}\nit is: {printable(text, _WIDTH)}"


def content_checks(content: Mapping[str, Mapping[str, Any]]) -> tuple[ContentCheck, ...]:
    """The checks in `{"notes.txt": {"equals": "hello"}}`."""
    if not isinstance(content, Mapping):
        raise InputError('content maps paths to tests, as in {"notes.txt": {"equals": "hello"}}')
    checks: list[ContentCheck] = []
    for path, tests in content.items():
        if not isinstance(tests, Mapping) or not tests:
            raise InputError(f"the content of {path!r} takes an object with {', '.join(TESTS)}")
        checks += [ContentCheck(path, test, value) for test, value in tests.items()]
    return tuple(checks)


def short_diff(expected: str, actual: str) -> str:
    """A few lines around the first difference. It takes linear time, whatever the size."""
    at = _first_difference(expected, actual)
    start = max(expected.rfind("\n", 0, at) + 1, at - _WIDTH // 2)
    old, new = (
        text[start : start + _DIFF_LINES * _WIDTH].splitlines(keepends=True)
        for text in (expected, actual)
    )
    rows = islice(difflib.unified_diff(old, new, n=1), 3, 3 + _DIFF_LINES)
    # Only the first hunk: a later one may be no more than the two excerpts ending apart.
    hunk = takewhile(lambda row: not row.startswith("@@"), rows)
    line = expected.count("\n", 0, at) + 1
    head = f"differs at line {line} (- expected, + actual)"
    return "\n".join([head, *(printable(row, _WIDTH) for row in hunk)])


def _first_difference(one: str, other: str) -> int:
    at, end = 0, min(len(one), len(other))
    while at + _CHUNK < end and one[at : at + _CHUNK] == other[at : at + _CHUNK]:
        at += _CHUNK
    return next((n for n in range(at, end) if one[n] != other[n]), end)


def _json_mismatch(expected: Any, data: bytes) -> str | None:
    try:
        wanted, found = _canonical(json.dumps(expected)), _canonical(data)
    except (ValueError, RecursionError) as error:
        return f"is not JSON: {error}"
    return None if wanted == found else short_diff(wanted, found)


def _canonical(document: str | bytes) -> str:
    """Compared as text, because Python holds `True == 1`, and JSON does not."""

    def number(text: str) -> float | int:
        return int(value) if (value := float(text)).is_integer() else value

    def fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("an object has the same key twice")
        return found

    value = json.loads(document, parse_float=number, object_pairs_hook=fields)
    # A line for each item, and no indent, which would grow with the square of the depth.
    return json.dumps(value, sort_keys=True, separators=(",\n", ": "))


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _bytes(text: str) -> bytes:
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "surrogatepass")
