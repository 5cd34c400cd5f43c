"""Calls, replies and lists, cut to a size that a person reads and made inert."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

from adlc.model.documents import format_json
from adlc.model.finding import Finding
from adlc.model.step import Call
from adlc.model.text import counted, printable

_NAME = 80
_STRING = 160
_ITEMS = 12
_DEPTH = 6
_CALL = 800
_SPEC = 4_000


def name(text: str) -> str:
    return printable(text, _NAME)


def call(made: Call) -> str:
    """For example `write_file {"path": "notes.txt"}`."""
    then = f", saved by {call(made.saved_by)}" if made.saved_by else ""
    then += ", and the user accepts" if made.accepts else ""
    return f"{name(made.tool)} {printable(_value(made.arguments, _DEPTH), _CALL)}{then}"


def subject(finding: Finding) -> str:
    """For example `write_file(path)`."""
    return name(finding.tool or "the server") + (
        f"({name(finding.argument)})" if finding.argument else ""
    )


def spec(written: Mapping[str, Any]) -> str:
    """Exact JSON on one line, since it is there to be pasted."""
    text = format_json(written, indent=None)
    return printable(text) if len(text) <= _SPEC else "(too long to show; it is in --json)"


def lines(text: str, most: int = 16, width: int = 400) -> list[str]:
    rows = text.strip("\n").split("\n", most)
    shown = [printable(row, width) for row in rows[:most]]
    if len(rows) > most:
        rest = rows[most].count("\n") + 1
        shown.append(f"... and {counted(rest, 'more line')}")
    return shown


def ends(text: str, most: int = 16, width: int = 400) -> list[str]:
    """The first and last lines, since an error's cause may stand at either end of its trace."""
    text, kept = text.strip("\n"), most // 2
    if text.count("\n") <= most:
        return lines(text, most + 1, width)
    start, *last = text.rsplit("\n", kept)
    return [*lines(start, most - kept, width), *(printable(row, width) for row in last)]


def reply(text: str) -> list[str]:
    """Indented JSON goes on one line, since its first few say nothing."""
    if text.lstrip().startswith(("{", "[")):
        return [printable(" ".join(row.strip() for row in text.strip().split("\n")), _CALL)]
    return lines(text, 3, 300)


def some(items: Sequence[object], most: int = _ITEMS) -> list[str]:
    shown = [printable(str(item), 500) for item in items[:most]]
    return shown + ([f"... and {len(items) - most:,} more"] if len(items) > most else [])


def _value(value: Any, depth: int) -> str:
    if isinstance(value, str):
        text = json.dumps(value[:_STRING], ensure_ascii=False)
        return text if len(value) <= _STRING else f'{text[:60]}..." ({len(value):,} characters)'
    if isinstance(value, Mapping):
        pairs = (f"{_value(key, 0)}: {_value(item, depth - 1)}" for key, item in value.items())
        return "{" + _joined(pairs, len(value), depth) + "}"
    if isinstance(value, list | tuple):
        return "[" + _joined((_value(item, depth - 1) for item in value), len(value), depth) + "]"
    return printable(json.dumps(value, default=repr), _STRING)


def _joined(items: Iterable[str], count: int, depth: int) -> str:
    shown = list(islice(items, _ITEMS if depth > 0 else 0))
    return ", ".join(shown + ([f"... {count - len(shown):,} more"] if count > len(shown) else []))
