"""What files hold, in pieces small enough to say which of them a step added or lost.

A fact is a value of a record or a row, a line of text, or that a file is there. Times and random
ids are masked, so two runs that did the same give the same facts.
"""

import hashlib
import io
import json
import re
import sqlite3
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from adlc.ledger.rows import tables_in
from adlc.model.place import JOURNALS
from adlc.model.records import MAX_BYTES, list_records, masked
from adlc.probes.sqlite import is_database

_MAX_TEXT = 2_000
_Piece = tuple[str, tuple[str, ...]]
"""The name of a record, a row or a part, and its texts."""


@dataclass(frozen=True, slots=True)
class Fact:
    """With no `text`, it says that the `file` is there. `path` is that file's name, unmasked.

    `part` is the collection or the table that its record is in.
    """

    file: str
    part: str
    text: str
    record: str = field(default="", compare=False)
    path: str = field(default="", compare=False)

    def holds(self, texts: Iterable[str]) -> bool:
        return any(text in (self.text or self.file) for text in texts)

    def __str__(self) -> str:
        if self.record and self.text in self.record:
            return f"{self.file}: the record {self.record}"
        where = f" in the record {self.record}" if self.record else ""
        return f"{self.file}: {self.text[:100]!r}{where}" if self.text else self.file


def changed_facts(
    path: str, old: Mapping[str, bytes], new: Mapping[str, bytes]
) -> tuple[Counter[Fact], Counter[Fact]]:
    """The added and the removed. Each side has the file under "", and its `JOURNALS`."""
    was, now = (
        Counter(_pieces(side[""], *map(side.get, JOURNALS)) if "" in side else ())
        for side in (old, new)
    )
    file = masked(path)
    added, removed = (
        Counter(
            Fact(file, _part_of(record), masked(text[:_MAX_TEXT]), record, path)
            for record, texts in pieces.elements()
            for text in texts
        )
        for pieces in (now - was, was - now)
    )
    return added - removed, removed - added


def _part_of(record: str) -> str:
    return record.partition("/")[0] if "/" in record else ""


@lru_cache(8)
def _pieces(data: bytes, *journals: bytes | None) -> tuple[_Piece, ...]:
    return (("", ("",)), *_content(data, journals))


def _content(data: bytes, journals: tuple[bytes | None, ...]) -> list[_Piece]:
    if (records := list_records(data)) is not None:
        return [
            (name, (*filter(None, [key]), *_texts(fields, key))) for name, key, fields in records
        ]
    if len(data) <= MAX_BYTES:
        with suppress(sqlite3.Error, zipfile.BadZipFile, zlib.error, OSError, ValueError):
            if is_database(data):
                return [*_rows(data, journals)]
            if data.startswith(b"PK\3\4"):
                with suppress(RuntimeError, EOFError):
                    return [*_members(data)]
        if b"\0" not in data:
            return _lines(data.decode(errors="replace").splitlines())
    # Its end is mostly the same in every run, even where the rest is not.
    return [("", (f"content {_digest(data)}", f"ending {data[-4:]!r}"))]


def _lines(lines: Iterable[str]) -> list[_Piece]:
    return [("", (line,)) for line in lines if line.strip()]


def _texts(value: Any, key: str = "") -> Iterator[str]:
    """A string stands alone, since its key may be a random id."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from (name or '""', *_texts(item, name))
    elif isinstance(value, list):
        yield from (text for item in value for text in _texts(item, key))
    else:
        yield value if value and isinstance(value, str) else f"{key}={json.dumps(value)}"


def _rows(data: bytes, journals: tuple[bytes | None, ...]) -> Iterator[_Piece]:
    for table, rows in tables_in(data, journals):
        yield table, (table,)
        for row in rows:
            cells = {name: _digest(it) if isinstance(it, bytes) else it for name, it in row.items()}
            texts = (text for name, cell in cells.items() for text in _texts(cell, name))
            yield f"{table}/{str(next(iter(row.values())))[:80]}", tuple(texts)


def _members(data: bytes) -> Iterator[_Piece]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        is_small = sum(member.file_size for member in archive.infolist()) <= MAX_BYTES
        for member in archive.infolist():
            if is_small and member.filename.endswith((".xml", ".rels", ".txt", ".json")):
                text = archive.read(member).decode(errors="replace")
                yield from _lines(re.split(r"(?<=>)(?=<)|\n", text))
            else:
                yield "", (f"{member.filename} {member.CRC:_}",)


def _digest(data: bytes) -> str:
    """In groups, or it would be masked as a random id."""
    return hashlib.sha256(data).digest()[:8].hex(" ", 2)
