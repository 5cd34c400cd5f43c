"""Digesting the rows of a SQLite table, and spelling their keys."""

import marshal
import re
import sqlite3
from collections.abc import Sequence
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any

from adlc.probes.addresses import NULL, escape, percent
from adlc.probes.budget import Budget
from adlc.probes.rows import PAGE_ROWS, SHORT_ROW_BYTES, Page, Rows, digest_of

_NUMBER = re.compile(r"-?(?:inf|\d+(?:\.\d+)?(?:e[+-]\d+)?)")


def any_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def scan(
    connection: sqlite3.Connection,
    query: str,
    key: Sequence[int],
    types: Sequence[str],
    budget: Budget,
) -> Rows:
    """The rows of `query`. `key` holds the positions of the key's columns, if there is one."""
    left = {name: budget.left(name) for name in ("max_rows", "max_bytes")}
    # The driver's own decoder is much the faster, but refuses text that is not UTF-8.
    connection.text_factory = str
    try:
        pages = _pages(connection.execute(query), key, budget)
    except sqlite3.OperationalError as error:
        if hasattr(error, "sqlite_errorcode"):
            raise
        for name, amount in left.items():
            budget.spend(name, budget.left(name) - amount)
        connection.text_factory = any_text
        pages = _pages(connection.execute(query), key, budget)
    finally:
        connection.text_factory = any_text
    only_text = [bool(re.search("CHAR|CLOB|TEXT", kind.upper())) for kind in types]
    if not key:
        return Rows(pages, partial(_spell_row, only_text), may_repeat=True)
    # Outside an integer key SQLite lets NULL in, any number of times.
    nullable = [types[n].upper() for n in key] != ["INTEGER"]
    return Rows(pages, partial(_spell_key, [only_text[n] for n in key]), may_repeat=nullable)


def encoded(row: tuple[Any, ...]) -> bytes:
    """Each value with its type and length, so 1, 1.0, '1' and x'31' all differ.

    The count of values and the trailing NULLs are left off, so a new empty column changes no row.
    """
    return marshal.dumps(row, 2)[5:].rstrip(b"N")


def _pages(cursor: sqlite3.Cursor, key: Sequence[int], budget: Budget) -> tuple[Page, ...]:
    key_of = itemgetter(*key) if key else None
    pages = []
    while True:
        keys, digests = [], []
        size, room = 0, budget.left("max_bytes")
        for row in islice(cursor, PAGE_ROWS):
            data = encoded(row)
            size += len(data)
            if size > room:
                break
            digests.append(digest_of(data))
            keys.append(key_of(row) if key_of else row if len(data) <= SHORT_ROW_BYTES else None)
        budget.spend("max_bytes", size)
        budget.spend("max_rows", len(keys))
        pages.append(Page.pack(keys, b"".join(digests)))
        if len(keys) < PAGE_ROWS:
            return tuple(pages)


def _spell_key(only_text: Sequence[bool], key: Any) -> str | None:
    values = key if isinstance(key, tuple) else (key,)
    return None if None in values else ",".join(map(_spell_value, values, only_text))


def _spell_row(only_text: Sequence[bool], row: tuple[Any, ...]) -> str:
    while len(row) > 1 and row[-1] is None:
        row = row[:-1]
    return ",".join(map(_spell_value, row, only_text))


def _spell_value(value: Any, only_text: bool) -> str:
    if isinstance(value, str):
        # Where a column may hold both 1 and '1', the text gives way.
        if not only_text and _NUMBER.fullmatch(value):
            return percent(value[0]) + value[1:]
        return escape(value)
    if isinstance(value, bytes):
        return f"@x{value.hex()}"
    return NULL if value is None else repr(value)
