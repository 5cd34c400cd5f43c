"""Patterns for names, such as a tool's. As for paths, the core's library matches them."""

from collections.abc import Iterable
from contextlib import suppress

from adlc import _native


def escaped(text: str, *, but: str = "") -> str:
    """A glob for just this text. The characters in `but` keep their meaning."""
    return text.translate({ord(it): f"[{it}]" for it in "*?[{}" if it not in but})


def as_bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def is_named_by(name: str, patterns: Iterable[str]) -> bool:
    """Whether one of them is the whole name, or matches it. `*` is any text."""
    for pattern in patterns:
        with suppress(ValueError):
            if name == pattern or _native.Globs([as_bytes(pattern).decode()]).names(as_bytes(name)):
                return True
    return False
