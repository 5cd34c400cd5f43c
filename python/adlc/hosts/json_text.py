"""Edits valid JSON, which may have comments, and leaves the rest of its text as it was."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

Trail = Sequence[str | int]

_TOKEN = re.compile(r'//[^\r\n]*|/\*.*?\*/|"(?:[^"\\]|\\.)*+"|[][{},:]|[^][{},:"/\s]+', re.S)
_COMMENTS_TO_LINE_END = re.compile(r"(?:[ \t]*(?://[^\r\n]*|/\*.*?\*/))*", re.S)
_SPACE = " \t\r\n"


@dataclass
class _Value:
    # Where its key starts, or in a list the value itself.
    head: int
    start: int
    end: int
    # Where the comma after it is.
    comma: int | None = None
    members: dict[str | int, "_Value"] = field(default_factory=dict)


def without_comments(text: str) -> str:
    """Unlike `parse_json`, it leaves a trailing comma."""
    return _TOKEN.sub(lambda it: " " if it[0].startswith("/") else it[0], text)


def added(text: str, trail: Trail, value: object, key: str | None = None) -> str:
    """With `value` last in the list at `trail`, or under `key` in the object there."""
    parent, newline = _at(text, trail), _newline(text)
    label = "" if key is None else f"{json.dumps(key)}: "
    outer = _indent_at(text, parent.start)
    if not parent.members:
        inner = outer + _step(text)
        at = len(text[: parent.end - 1].rstrip(_SPACE))
        closing = "" if "\n" in text[at : parent.end] else newline + outer
        return f"{text[:at]}{newline}{inner}{label}{_spelt(value, text, inner)}{closing}{text[at:]}"
    last = [*parent.members.values()][-1]
    if "\n" not in text[parent.start : last.head]:
        return f"{text[: last.end]}, {label}{json.dumps(value)}{text[last.end :]}"
    inner, comments = _indent_at(text, last.head), _COMMENTS_TO_LINE_END.match(text, last.end)
    at = comments.end() if comments else last.end
    member = f"{newline}{inner}{label}{_spelt(value, text, inner)}"
    return f"{text[: last.end]},{text[last.end : at]}{member}{text[at:]}"


def replaced(text: str, trail: Trail, value: object) -> str:
    old = _at(text, trail)
    return text[: old.start] + _spelt(value, text, _indent_at(text, old.start)) + text[old.end :]


def removed(text: str, trail: Trail) -> str:
    """Without the value at `trail`, its key and its comma."""
    parent = _at(text, trail[:-1])
    old, members = parent.members[trail[-1]], [*parent.members.values()]
    before, after = text[: old.head], text[old.end :]
    if old.comma is not None:
        after = text[old.end : old.comma] + text[old.comma + 1 :]
    elif len(members) > 1 and (comma := members[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    trimmed = before.rstrip(_SPACE)
    if len(trimmed) == parent.start + 1 and after.lstrip(_SPACE).startswith(("]", "}")):
        return trimmed + after.lstrip(_SPACE)
    # What follows must not end up in a comment.
    is_in_comment = "//" in trimmed.rpartition("\n")[2] and not after.startswith(("\r", "\n"))
    return (before if is_in_comment else trimmed) + after


def _at(text: str, trail: Trail) -> _Value:
    tokens = (it for it in _TOKEN.finditer(text) if not it[0].startswith("/"))
    value = _read(next(tokens), tokens)
    for step in trail:
        value = value.members[step]
    return value


def _read(first: re.Match[str], tokens: Iterator[re.Match[str]]) -> _Value:
    value = _Value(first.start(), first.start(), first.end())
    if first[0] not in ("[", "{"):
        return value
    member = value
    while (token := next(tokens))[0] not in ("]", "}"):
        if token[0] == ",":
            member.comma = token.start()
        elif first[0] == "[":
            member = value.members[len(value.members)] = _read(token, tokens)
        else:
            next(tokens)
            member = value.members[json.loads(token[0])] = _read(next(tokens), tokens)
            member.head = token.start()
    value.end = token.end()
    return value


def _spelt(value: object, text: str, indent: str) -> str:
    return json.dumps(value, indent=_step(text)).replace("\n", _newline(text) + indent)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _step(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.M)
    return first[1] if first else "  "


def _indent_at(text: str, at: int) -> str:
    line = text[:at].rpartition("\n")[2]
    return line.removesuffix(line.lstrip(" \t"))
