"""Finds the JSON-RPC messages in a stream of bytes, in bounded memory."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_MAX_LINE = 4 * 2**20
_MAX_STRING = 4_096
_IN_STRING = rb'(?:[^"\\]++|\\.)*+'
_REST_OF_STRING = re.compile(_IN_STRING, re.S)
_TO_STRING_OR_BRACKET = re.compile(rb'[^"\[\]{}]*+')
_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"%s")*+' % _IN_STRING, re.S)
_CALL = re.compile(rb'"tools\\?/call"')


class Message(NamedTuple):
    """One that `is_cut` lacks its long strings, and the lists and objects in its parameters."""

    fields: dict[str, Any]
    is_cut: bool = False


class Reader:
    """Gives a message as soon as its last bracket has come: some peers wait for no newline."""

    def __init__(self, max_line: int = _MAX_LINE) -> None:
        self._max_line = max_line
        self._line = bytearray()
        self._outline: _Outline | None = None

    def feed(self, chunk: bytes) -> Iterator[Message | None]:
        """None stands for a line that could not be read, and may have been a call or a reply."""
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            self._add(piece)
            found = self._messages()
            if found is not None:
                yield from found
            elif self._outline.is_full if self._outline else _CALL.search(self._line):
                yield None
            self._line, self._outline = bytearray(), None
        self._add(rest)
        if rest.rstrip().endswith((b"}", b"]")) and (found := self._messages()) is not None:
            self._line, self._outline = bytearray(), None
            yield from found

    def _add(self, piece: bytes) -> None:
        if self._outline:
            self._outline.add(piece)
            return
        self._line += piece
        if len(self._line) > self._max_line:
            self._begin_outline()

    def _begin_outline(self) -> None:
        self._outline = _Outline()
        self._outline.add(bytes(self._line))
        self._line = bytearray()

    def _messages(self) -> list[Message] | None:
        data = self._outline.text if self._outline else self._line
        try:
            # Leniently, since what any server would act on must be seen.
            value = json.loads(data.decode("utf-8-sig", "replace"), strict=False)
        except json.JSONDecodeError:
            return None
        except (RecursionError, ValueError):
            if self._outline:
                return None
            self._begin_outline()
            return self._messages()
        items = value if isinstance(value, list) else [value]
        return [Message(it, bool(self._outline)) for it in items if isinstance(it, dict)]


class _Outline:
    """The top two levels of each message in a line. What is deeper becomes null."""

    def __init__(self) -> None:
        self.text = bytearray()
        self.is_full = False
        self._depth, self._kept_depth = 0, 2
        self._string: bytearray | None = None
        # A backslash whose partner is in the next piece.
        self._left = b""

    def add(self, piece: bytes) -> None:
        data, at, self._left = self._left + piece, 0, b""
        while at < len(data) and not self.is_full:
            if self._string is None:
                at = self._add_structure(data, at)
            else:
                at = self._add_string(self._string, data, at)
            if len(self.text) > _MAX_LINE:
                self.is_full, self.text = True, bytearray()

    def _add_structure(self, data: bytes, at: int) -> int:
        is_kept = self._depth <= self._kept_depth
        end = _end(_TO_STRING_OR_BRACKET if is_kept else _TO_BRACKET, data, at)
        mark = data[end : end + 1]
        if is_kept:
            self.text += data[at:end]
        if mark == b'"':
            self._string = bytearray()
        elif mark in (b"[", b"{"):
            if self._depth == 0:
                self._kept_depth = 3 if mark == b"[" else 2
            self._depth += 1
            if is_kept:
                self.text += mark if self._depth <= self._kept_depth else b"null"
        elif mark:
            self._depth -= 1
            if is_kept:
                self.text += mark
        return end + 1

    def _add_string(self, string: bytearray, data: bytes, at: int) -> int:
        end = _end(_REST_OF_STRING, data, at)
        if len(string) <= _MAX_STRING:
            string += data[at : min(end, at + _MAX_STRING + 1)]
        if data[end : end + 1] != b'"':
            self._left = data[end:]
            return len(data)
        if self._depth <= self._kept_depth:
            self.text += b'"%s"' % string if len(string) <= _MAX_STRING else b'"(cut)"'
        self._string = None
        return end + 1


def _end(pattern: re.Pattern[bytes], data: bytes, at: int) -> int:
    found = pattern.match(data, at)
    return found.end() if found else at
