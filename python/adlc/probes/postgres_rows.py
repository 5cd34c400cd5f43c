"""Digesting the rows of a PostgreSQL table as COPY sends them, and spelling their keys."""

import re
import selectors
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from adlc.probes.addresses import NULL, escape
from adlc.probes.budget import Budget
from adlc.probes.rows import DIGEST_BYTES, PAGE_ROWS, SHORT_ROW_BYTES, Page, Rows

if TYPE_CHECKING:
    from psycopg import Connection

_HASH = blake2b(digest_size=DIGEST_BYTES)
_ESCAPES = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_SILENCE = 120


def scan(connection: "Connection[Any]", source: str, key: Sequence[int], budget: Budget) -> Rows:
    """The rows of `source`. `key` holds the positions of the key's columns, if there is one."""
    lines = _lines(connection, f"SELECT * FROM {source}")
    key_of = itemgetter(*key) if key else None
    cuts = max(key, default=0) + 1
    fresh_hash = _HASH.copy
    pages = []
    while True:
        keys, digests = [], []
        size, room = 0, budget.left("max_bytes")
        for line in islice(lines, PAGE_ROWS):
            size += len(line)
            if size > room:
                break
            hasher = fresh_hash()
            hasher.update(line)
            digests.append(hasher.digest())
            if key_of:
                keys.append(key_of(line.split(b"\t", cuts)))
            else:
                keys.append(line if len(line) <= SHORT_ROW_BYTES else None)
        budget.spend("max_bytes", size)
        budget.spend("max_rows", len(keys))
        pages.append(Page.pack(keys, b"".join(digests)))
        if len(keys) < PAGE_ROWS:
            return Rows(tuple(pages), _spell, may_repeat=not key)


def row_json(connection: "Connection[Any]", source: str, digest: bytes) -> str | None:
    """The row of `source` that has this digest."""
    found = None
    for line in _lines(connection, f"SELECT row_to_json(r.*), r.* FROM {source} r"):
        document, tab, row = line.partition(b"\t")
        # With nothing after the JSON, the row is all NULL or has no columns.
        for candidate in (row,) if tab else (b"\\N", b""):
            if blake2b(candidate, digest_size=DIGEST_BYTES).digest() == digest:
                found = _text(document)
    return found


def _lines(connection: "Connection[Any]", query: str) -> Iterator[bytes]:
    """Each row in COPY's text form, less trailing NULLs, so a new empty column changes no row.

    This drives libpq itself: `Cursor.copy` costs more a row than digesting it does.
    """
    from psycopg import OperationalError, pq

    link = connection.pgconn
    # Such a database may hold any bytes, and they must not be checked against UTF-8.
    raw = link.parameter_status(b"server_encoding") == b"SQL_ASCII"
    options = " (ENCODING 'SQL_ASCII')" if raw else ""
    with selectors.PollSelector() as selector:
        selector.register(link.socket, selectors.EVENT_READ)

        def receive() -> None:
            if not selector.select(_SILENCE):
                raise OperationalError(f"the server sent nothing for {_SILENCE} s")
            link.consume_input()

        def result() -> Any:
            while link.is_busy():
                receive()
            found = link.get_result()
            if found and found.status == pq.ExecStatus.FATAL_ERROR:
                raise OperationalError(found.get_error_message())
            return found

        link.send_query(f"COPY ({query}) TO STDOUT{options}".encode())
        while link.flush():
            pass
        result()
        take = link.get_copy_data
        while True:
            size, data = take(1)
            if size > 0:
                line = data.tobytes()[:-1]
                yield _without_nulls(line) if line[-2:] == b"\\N" else line
            elif size == 0:
                receive()
            else:
                break
        while result():
            pass


def _without_nulls(line: bytes) -> bytes:
    end = len(line)
    while line.endswith(b"\t\\N", 0, end):
        end -= 3
    return line[:end]


def _spell(key: bytes | tuple[bytes, ...]) -> str:
    fields = key.split(b"\t") if isinstance(key, bytes) else key
    return ",".join(NULL if field == b"\\N" else escape(_text(field)) for field in fields)


def _text(field: bytes) -> str:
    plain = re.sub(rb"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), field)
    return plain.decode("utf-8", "surrogateescape")
