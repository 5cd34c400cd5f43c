"""Digesting the rows of a PostgreSQL table as COPY sends them, and spelling their keys."""

import re
import selectors
from collections.abc import Container, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any

from adlc.probes.addresses import NULL, escape
from adlc.probes.budget import Budget
from adlc.probes.postgres_connection import Connection
from adlc.probes.rows import PAGE_ROWS, SHORT_ROW_BYTES, Page, Rows, digest_of

_ESCAPES = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_SILENCE = 120
_PAGE_BYTES = 2**22
# Keeping such a row whole is quicker than picking out its key.
_NARROW_ROW_BYTES = 64


def scan(connection: Connection, source: str, key: Sequence[int], budget: Budget) -> Rows:
    """The rows of `source`. `key` holds the positions of the key's columns, if there is one."""
    pages = []
    for lines in _batches(connection, f"SELECT * FROM {source}"):
        budget.spend("max_rows", len(lines))
        budget.spend("max_bytes", size := sum(map(len, lines)))
        keys: list[Any]
        if not key:
            keys = [line if len(line) <= SHORT_ROW_BYTES else None for line in lines]
        elif size <= _NARROW_ROW_BYTES * len(lines):
            keys = lines
        else:
            key_of = itemgetter(*key) if len(key) > 1 else itemgetter(slice(key[0], key[0] + 1))
            cuts = max(key) + 1
            keys = [key_of(line.split(b"\t", cuts)) for line in lines]
        pages.append(Page.pack(keys, b"".join(map(digest_of, lines))))
    return Rows(tuple(pages), partial(_spell, key), may_repeat=not key)


def rows_json(connection: Connection, source: str, digests: Container[bytes]) -> dict[bytes, str]:
    """The rows of `source` that have these digests."""
    found = {}
    query = f"SELECT row_to_json(r.*), r.* FROM {source} r"
    for line in chain.from_iterable(_batches(connection, query)):
        document, tab, row = line.partition(b"\t")
        # With nothing after the JSON, the row is all NULL or has no columns.
        for candidate in (row,) if tab else (b"\\N", b""):
            if (digest := digest_of(candidate)) in digests:
                found[digest] = _text(document)
    return found


def _batches(connection: Connection, query: str) -> Iterator[list[bytes]]:
    """The rows in COPY's text form, a page at a time.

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
        size = 0
        while size >= 0:
            block = bytearray()
            for _ in range(PAGE_ROWS):
                size, data = take(1)
                while not size:
                    receive()
                    size, data = take(1)
                block += data
                if size < 0 or len(block) > _PAGE_BYTES:
                    break
            yield _without_trailing_nulls(bytes(block)).split(b"\n")[:-1]
        while result():
            pass


def _without_trailing_nulls(block: bytes) -> bytes:
    """So that a new empty column changes no row. Long runs go first, to keep the passes few."""
    for run in (32, 4, 1) if b"N\n" in block else ():
        ending = b"\t\\N" * run + b"\n"
        while ending in block:
            block = block.replace(ending, b"\n")
    return block


def _spell(key: Sequence[int], kept: bytes | Sequence[bytes]) -> str:
    """`kept` is the whole line, or just the fields of its key."""
    if isinstance(kept, bytes):
        fields = kept.split(b"\t")
        kept = [fields[n] for n in key] or fields
    return ",".join(NULL if field == b"\\N" else escape(_text(field)) for field in kept)


def _text(field: bytes) -> str:
    plain = re.sub(rb"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), field)
    return plain.decode("utf-8", "surrogateescape")
