"""Expectations about the bytes at a path."""

import difflib
import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from adlc.model.errors import InputError
from adlc.model.fields import spelled
from adlc.model.text import printable

TESTS = ("equals", "contains", "matches", "sha256", "json")
_DIFF_LINES = 12
_WIDTH = 100


@dataclass(frozen=True, slots=True)
class ContentCheck:
    """One of `TESTS`, and the value that it looks for."""

    path: str
    test: str
    value: Any

    def __post_init__(self) -> None:
        object.__setattr__(self, "test", spelled(self.test, TESTS, "content test"))
        if self.test == "json":
            try:
                object.__setattr__(self, "value", json.loads(json.dumps(self.value)))
            except (TypeError, ValueError) as error:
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
            except re.error as error:
                raise InputError(f"'matches' of {self.path!r}: {error}") from None

    def mismatch(self, data: bytes) -> str | None:
        """How `data` falls short, for a person to read, or None if it does not."""
        if self.test == "sha256":
            digest = hashlib.sha256(data).hexdigest()
            return None if digest == self.value.lower() else f"its SHA-256 is {digest}"
        text = _text(data)
        if self.test == "equals":
            return None if text == self.value else short_diff(self.value, text)
        if self.test == "json":
            return _json_mismatch(self.value, data)
        if self.value in text if self.test == "contains" else re.search(self.value, text):
            return None
        verb = "contain" if self.test == "contains" else "match"
        return f"does not {verb} {printable(self.value, _WIDTH)}\nit is: {printable(text, _WIDTH)}"


def content_checks(content: Mapping[str, Mapping[str, Any]]) -> tuple[ContentCheck, ...]:
    """The checks in `{"notes.txt": {"equals": "hello"}}`."""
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
    hunks = islice(difflib.unified_diff(old, new, n=1), 3, 3 + _DIFF_LINES)
    line = expected.count("\n", 0, at) + 1
    head = f"differs at line {line} (- expected, + actual)"
    return "\n".join([head, *(printable(row, _WIDTH) for row in hunks)])


def _first_difference(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))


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

    return json.dumps(json.loads(document, parse_float=number), indent=1, sort_keys=True) + "\n"


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")
