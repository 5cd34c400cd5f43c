"""Taking credentials out of texts and arguments. Whatever is cut short is cut after this."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from adlc.history.file_kinds import FileKind, kind_of
from adlc.history.spans import spans_in, sure_spans
from adlc.model.credentials import Span, is_credential, joined, spans_in_value
from adlc.model.pointer import words
from adlc.model.secret import REDACTED, spellings

CUT = "(cut)"
"""The one key of arguments that were too long for the recorder to keep whole."""

_DEEPEST = 30
_SHORT = 8
_NAMES_A_FILE = {"path", "paths", "file", "files", "filename", "source", "destination", "uri"}
_ASSIGNED = re.compile(r"""(?<![\w-])\w++[ \t]?=[ \t]?("[^"]*+"|'[^']*+'|[^\n"'>|]++)""")
_WRITTEN = re.compile(r"""\b(?:echo|printf) +(?:-\w+ +)?(?!["']?\w+=)([^\n>|;&]++)[>|]""")
_WRITES_TO = re.compile(r"""(?:>|\btee(?: -a)? |File: |\+\+\+ ) *["']?([^\s"'<>;|&]{1,300}+)""")


class Redaction:
    """`known` are values that are credentials wherever they appear."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known = frozenset(known)
        self._spellings = {each for value in self._known for each in spellings(value)}

    def knowing(self, more: Iterable[str]) -> "Redaction":
        return Redaction(self._known.union(more))

    def path(self, text: str) -> str:
        """For a name, or a sentence of adlc's own about one."""
        return _masked(text, [*self._places(text), *sure_spans(text), *spans_in_value(text)])

    def file(self, text: str, spans: Iterable[Span]) -> str:
        """It keeps its lines, so that they can be told by their numbers."""
        return _masked(text, [*self._places(text), *spans])

    def command(self, text: str) -> str:
        return _masked(text, self._in_command(text))

    def arguments(self, value: Any) -> Any:
        if isinstance(value, dict) and CUT in value:
            # It is part of a JSON text, in which neither names nor values can be told for sure.
            return {CUT: "too long to keep whole, and so not shown"}
        return self._value(value, "", FileKind.SHELL, 0)

    def _value(self, value: Any, name: str, kind: FileKind, depth: int) -> Any:
        """`kind` is that of the file which the call names, since its texts may go in there."""
        if depth > _DEEPEST:
            return "(nested too deeply to show)"
        if isinstance(value, dict):
            return self._fields(value, name, kind, depth + 1)
        if isinstance(value, list):
            is_command = not _names_a_file(name) and all(isinstance(it, str) for it in value)
            items = self._words(value) if is_command and not kind.is_secret else value
            return [self._value(it, name, kind, depth + 1) for it in items]
        if value is None or isinstance(value, bool):
            return value
        if is_credential(name, str(value)):
            return REDACTED
        if not isinstance(value, str):
            return REDACTED if str(value) in self._known else value
        if _names_a_file(name) and "\n" not in value:
            return self.path(value)
        if kind.is_secret:
            return value and REDACTED
        if kind is FileKind.SHELL or name in ("command", "cmd"):
            return self.command(value)
        return self.file(value, spans_in(value, kind))

    def _fields(self, fields: dict[str, Any], name: str, kind: FileKind, depth: int) -> Any:
        paths = (it for key, it in fields.items() if _names_a_file(key) and isinstance(it, str))
        kinds = [kind_of(it) for it in paths if "." in it or kind_of(it).is_secret]
        if kinds and not kind.is_secret:
            kind = min(kinds, key=lambda it: it.value)
        # A header or a variable may be a pair of fields.
        label = str(fields.get("name") or fields.get("key") or "value")[:100]
        shown = {}
        for key, item in fields.items():
            own = name if is_credential(name, "a value") else label if key == "value" else key
            shown[self.path(key)] = self._value(item, own, kind, depth)
        return shown

    def _words(self, items: list[str]) -> list[str]:
        """An option and its value are apart, in a command that is given as a list."""
        spans = joined(self._in_command(" ".join(items)))
        starts = accumulate((len(it) + 1 for it in items), initial=0)
        shown = []
        for item, option, at in zip(items, ["", *items], starts, strict=False):
            own = [(max(0, a - at), b - at) for a, b in spans if a < at + len(item) and b > at]
            is_named = re.fullmatch(r"--[\w-]+|[A-Z][\w-]+", option) and is_credential(option, item)
            shown.append(REDACTED if is_named and item[:1] != "-" else _masked(item, own))
        return shown

    def _in_command(self, text: str) -> list[Span]:
        spans = [*self._places(text), *spans_in(text, FileKind.SHELL)]
        if "\\n" in text:
            # As printf would write it, with each character still in its place.
            spans += spans_in(text.replace("\\n", " \n").replace('"', "\n"), FileKind.SETTINGS)
        names = {*re.findall(r"[\w.-]++", text)}
        if any("." in it and kind_of(it) is FileKind.VARIABLES for it in names):
            spans += (it.span(1) for it in _ASSIGNED.finditer(text))
        targets = (it for it in _WRITES_TO.finditer(text) if kind_of(it[1]).is_secret)
        if target := next(targets, None):
            spans += (it.span(1) for it in _WRITTEN.finditer(text))
            # The lines that follow may be a patch's, or a here-document's.
            if "\n" in text and ("<<" in text or not target[0].startswith((">", "tee"))):
                opened = text.find("<<", 0, target.start())
                start = text.find("\n", target.start() if opened < 0 else opened)
                spans += [(start, len(text))] if start >= 0 else []
        return spans

    def _places(self, text: str) -> Iterator[Span]:
        for spelling in self._spellings:
            start = text.find(spelling)
            while start >= 0:
                end = start + len(spelling)
                is_within = text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
                if len(spelling) >= _SHORT or not is_within:
                    yield start, end
                start = text.find(spelling, end)


def _names_a_file(name: str) -> bool:
    return not _NAMES_A_FILE.isdisjoint(words(name)[-1:])


def _masked(text: str, spans: Iterable[Span]) -> str:
    parts, done = [], 0
    for start, end in joined(spans):
        parts += [text[done:start], re.sub(r"[^\r\n]+", REDACTED, text[start:end])]
        done = end
    return "".join([*parts, text[done:]])
