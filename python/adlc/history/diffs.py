"""What a change did to one path, as far as it may be shown."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from adlc._native import Entry
from adlc.guard.store import Store
from adlc.history.file_kinds import FileKind, kind_of, text_of
from adlc.history.known import whole_values
from adlc.history.matching import shared_lines
from adlc.history.redacting import Redaction
from adlc.history.spans import spans_in
from adlc.history.variables import variables
from adlc.model.history import PathChange
from adlc.model.secret import REDACTED
from adlc.model.text import counted

_LARGEST, _IN_ALL = 2**18, 2**22
_MOST_LINES, _LINES_IN_ALL, _WIDEST = 400, 20_000, 500
_CONTEXT = 3
_MOST_LEARNED = 200
_NOUNS = {"file": "file", "dir": "folder", "symlink": "link", "other": "special file"}


@dataclass(frozen=True, slots=True)
class DiffLine:
    # "+", "-" or " ", or "@" where lines are skipped.
    sign: str
    text: str = ""
    # In the old text if it was removed, and else in the new.
    number: int | None = None


@dataclass(slots=True)
class Diff:
    # What lines cannot show, or why there are none.
    facts: list[str] = field(default_factory=list)
    lines: list[DiffLine] = field(default_factory=list)


class Differ:
    """One has a budget for all of its diffs. `kinds` are those of secret contents, by digest."""

    def __init__(self, store: Store, redaction: Redaction, kinds: Mapping[str, FileKind]) -> None:
        self._store, self._redaction, self._kinds = store, redaction, kinds
        self._bytes_left, self._lines_left = _IN_ALL, _LINES_IN_ALL

    def diff(self, change: PathChange) -> Diff:
        diff = Diff([*map(self._redaction.path, _facts(change))])
        old, new = (
            it if it and it.kind == "file" else None for it in (change.before, change.after)
        )
        if (old and old.digest) != (new and new.digest):
            if why := self._compare(change, old, new, diff):
                sizes = " -> ".join(counted(it.size, "byte") for it in (old, new) if it)
                diff.facts.append(f"{why} ({sizes})")
        elif change.before and change.after and not diff.facts:
            diff.facts.append("its contents could not be compared")
        return diff

    def _compare(self, change: PathChange, old: Entry | None, new: Entry | None, diff: Diff) -> str:
        """Why no line can be shown, if so."""
        entries = [it for it in (old, new) if it]
        kinds = [kind_of(change.path), *(self._kinds.get(it.digest or "") for it in entries)]
        kind = min(filter(None, kinds), key=lambda it: it.value)
        if change.left == "watched only":
            return "its contents are watched, but not kept"
        if kind is FileKind.KEY:
            return "it may hold a key, so its contents are not shown"
        if any(it.size > _LARGEST for it in entries):
            return "too large to show"
        if not any(it.size for it in entries):
            return "an empty file"
        if self._bytes_left <= 0 or self._lines_left <= 0:
            return "not shown, as the diffs are too long already"
        self._bytes_left -= sum(it.size for it in entries)
        data = [self._read(old), self._read(new)]
        if None in data:
            return f"its {'old' if data[0] is None else 'new'} contents are not kept"
        before, after = (text_of(it or b"") for it in data)
        if before is None or after is None:
            return "binary"
        if kind is FileKind.VARIABLES:
            diff.facts.append("only the names that it sets are shown")
            lines = self._names(before, after)
        else:
            lines = self._lines(before, after, kind)
            diff.facts += _of_endings(before, after) if before and after else ()
        diff.lines = [_cut(it) for it in islice(lines, _MOST_LINES)]
        self._lines_left -= len(diff.lines)
        if rest := sum(it.sign in "+-" for it in lines):
            diff.facts.append(f"the diff is cut short, before {counted(rest, 'more changed line')}")
        return ""

    def _read(self, entry: Entry | None) -> bytes | None:
        if not entry or not entry.size:
            return b""
        try:
            with open(self._store.content(entry) or "", "rb") as file:
                return file.read()
        except FileNotFoundError:
            # With no lock, a hook may drop it at any time.
            return None

    def _names(self, before: str, after: str) -> Iterator[DiffLine]:
        old, new = variables(before), variables(after)
        for name in old | new:
            for sign, own, other in (("-", old, new), ("+", new, old)):
                if name in own and own[name] != other.get(name):
                    yield DiffLine(sign, f"{self._redaction.path(name)}={REDACTED}")

    def _lines(self, before: str, after: str, kind: FileKind) -> Iterator[DiffLine]:
        """Compares the real lines, and shows them as they stand in the whole redacted texts."""
        found = [(text, spans_in(text, kind)) for text in (before, after)]
        # A value may be named as a credential on one side only.
        values = sorted({value for it in found for value in whole_values(*it)})
        redaction = self._redaction.knowing(values[:_MOST_LEARNED])
        old, new = (_split(redaction.file(*it)) for it in found)
        pairs = shared_lines(_split(before), _split(after))
        i = j = 0
        same: list[DiffLine] = []
        is_first = True
        for a, b in (*pairs, (len(old), len(new))):
            if (i, j) != (a, b):
                lead = 0 if is_first else _CONTEXT
                if len(same) > lead + _CONTEXT:
                    same[lead:-_CONTEXT] = [] if is_first else [DiffLine("@")]
                yield from same
                yield from (DiffLine("-", old[at], at + 1) for at in range(i, a))
                yield from (DiffLine("+", new[at], at + 1) for at in range(j, b))
                same, is_first = [], False
            if a < len(old):
                same.append(DiffLine(" ", new[b] if old[a] == new[b] else REDACTED, b + 1))
            i, j = a + 1, b + 1
        yield from [] if is_first else same[:_CONTEXT]


def _split(text: str) -> list[str]:
    lines = text.removesuffix("\n").split("\n") if text else []
    return [it.removesuffix("\r") for it in lines]


def _cut(line: DiffLine) -> DiffLine:
    if len(line.text) <= _WIDEST:
        return line
    text = f"{line.text[:_WIDEST]}... ({len(line.text):,} characters)"
    return DiffLine(line.sign, text, line.number)


def _of_endings(before: str, after: str) -> list[str]:
    facts = []
    if ("\r\n" in before) != ("\r\n" in after):
        facts.append("its lines now end in " + ("CRLF" if "\r\n" in after else "LF"))
    if before.endswith("\n") != after.endswith("\n"):
        facts.append("its last newline was " + ("added" if after.endswith("\n") else "removed"))
    if not facts and _split(before) == _split(after):
        facts.append("only its encoding or line endings changed")
    return facts


def _facts(change: PathChange) -> Iterator[str]:
    old, new = change.before, change.after
    if change.left == "dependencies":
        yield f"a folder of dependencies, in which {counted(change.count, 'path')} changed"
    elif old and new and (old.kind, old.target) != (new.kind, new.target):
        yield f"was {_described(old)}, now {_described(new)}"
    elif old and new and old.mode != new.mode:
        yield f"mode {old.mode:o} -> {new.mode:o}"
    elif not (old and new) and (only := old or new):
        if only.kind in ("symlink", "other"):
            yield _described(only)
        elif only.kind == "file" and only.mode & 0o111:
            yield f"executable, mode {only.mode:o}"


def _described(entry: Entry) -> str:
    return f"a {_NOUNS[entry.kind]}" + (f" to {entry.target}" if entry.target else "")
