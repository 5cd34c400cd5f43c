"""A store as records with fields: SQLite, JSON, JSON Lines, YAML or CSV."""

import csv
import io
import json
import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from adlc.ledger.delta import Moment
from adlc.ledger.ledger import Ledger
from adlc.ledger.rows import tables_in
from adlc.model.names import tokens_in
from adlc.model.place import JOURNALS
from adlc.model.records import MAX_BYTES, Record, list_records, numbered
from adlc.probes.sqlite import is_database

Fields = Mapping[str, Any]
Records = Mapping[str, Fields]

# Aliases can make a small document stand for a huge one.
_YAML_ALIAS = re.compile(rb"[\s\[,]\*\w")


def records_of(moment: Moment, path: str, seen: Ledger) -> Records | None:
    """None unless the file is a store that is small enough to read.

    A table or a YAML file that the call names is its subject, and no store.
    """
    data = moment.data(path)
    if data is None or len(data) > MAX_BYTES:
        return None
    journals = tuple(moment.data(path + it) for it in JOURNALS)
    return _records(data, journals, "" if seen.names_file(path) else path)


@lru_cache(4)
def _records(data: bytes, journals: tuple[bytes | None, ...], path: str) -> Records | None:
    """A check asks once for each record that it judges. Only a `path` makes it CSV or YAML."""
    with suppress(sqlite3.Error, csv.Error, ValueError, TypeError, RecursionError):
        if is_database(data):
            tables = tables_in(data, journals)
            return numbered((_below(name, _first(it)), it) for name, rows in tables for it in rows)
        if path.endswith(".csv"):
            header, *lines = csv.reader(io.StringIO(data.decode("utf-8-sig"), newline=""))
            # Its first line may as well be a row.
            rows = (dict(zip(header, line, strict=True)) for line in (header, *lines) if line)
            return numbered((_below("", _first(row)), row) for row in rows)
        if path.endswith((".yaml", ".yml")):
            data = _yaml_as_json(data)
        if (records := list_records(data)) is not None:
            return numbered(each for record in records for each in _with_entries(record))
    return None


def _yaml_as_json(data: bytes) -> bytes:
    import yaml

    with suppress(yaml.YAMLError):
        if not _YAML_ALIAS.search(data):
            return json.dumps(yaml.safe_load(data) or [], default=str, indent=1).encode()
    return data


def _first(row: Fields) -> Any:
    return next(iter(row.values()))


def _below(folder: str, key: object) -> str:
    return f"{folder}/{str(key)[:80].replace('/', '%2F')}".lstrip("/")


def _with_entries(record: Record) -> Iterator[tuple[str, Fields]]:
    """Each entry of a list is an item of its own, unless the record that holds the list is one."""
    name, key, value = record
    fields = value if isinstance(value, dict) else {"": value}
    if key and not name.endswith(key):
        # A random id is left out of its name.
        fields = {"id": key, **fields}
    if any(map(tokens_in, fields)):
        # Its keys are names that calls gave, as in a section of settings.
        yield name, {}
        yield from ((_below(name, key), {"": it}) for key, it in fields.items())
        return
    lists = [it for it in fields if isinstance(fields[it], list)]
    rest = {it: fields[it] for it in fields if it not in lists}
    if isinstance(value, dict) and (tokens_in(f"{name} {rest}") or not tokens_in(str(value))):
        yield name, fields
        return
    yield name, rest
    for field in lists:
        yield from ((_below(f"{name}/{field}".rstrip("/"), it), {"": it}) for it in fields[field])
