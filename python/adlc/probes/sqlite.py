"""A SQLite database, judged by its schema and rows."""

import json
import os
import sqlite3
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from adlc.model.documents import tagged
from adlc.probes.addresses import escape
from adlc.probes.budget import Budget
from adlc.probes.database import (
    MAX_BYTES,
    MAX_ROWS,
    TIMEOUT,
    Counter,
    DatabaseProbe,
    DatabaseState,
    SchemaObject,
    Table,
    quoted,
)
from adlc.probes.rows import digest_of
from adlc.probes.sqlite_file import SUFFIXES, error_code, read_database
from adlc.probes.sqlite_rows import any_text, encoded, scan

T = TypeVar("T")

_PRAGMAS = ("user_version", "application_id")
_NO_DATABASE = DatabaseState({f"@pragma/{name}": SchemaObject("0") for name in _PRAGMAS})
# The counters are captured apart, and the planner's statistics are not content.
_INTERNAL = ("sqlite_sequence", *(f"sqlite_stat{n}" for n in range(1, 5)))
_HIDDEN, _COMPUTED = 1, 2


def is_database(head: bytes) -> bool:
    """Whether a file that starts with these bytes (16 are enough) is a SQLite database."""
    return head.startswith(b"SQLite format 3\0")


class SqliteProbe(DatabaseProbe):
    """Watches a SQLite file. A row's path is `table/key`, and a missing file is an empty database.

    It writes nothing, and waits up to `timeout` seconds for a lock.

    `1`, `1.0`, `'1'` and `x'31'` all differ. For a content test a row is a JSON object, and a blob
    is `{"$blob": "00ff"}`. It does not see attached databases, the hidden `rowid` of an ordinary
    table, or `sqlite_stat` tables.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        name: str = "db",
        max_rows: int = MAX_ROWS,
        max_bytes: int = MAX_BYTES,
        timeout: float = TIMEOUT,
    ) -> None:
        self.path = Path(os.path.expanduser(path)).absolute()
        super().__init__(str(self.path), name, max_rows, max_bytes, timeout)

    @property
    def files(self) -> tuple[Path, ...]:
        """The database and the files that SQLite keeps beside it, whether or not they exist."""
        return tuple(Path(os.path.realpath(self.path) + suffix) for suffix in SUFFIXES)

    def capture(self) -> DatabaseState:
        return self._read(lambda db: _state(db, self._budget.fresh())) or _NO_DATABASE

    def _row_json(self, table: Table, digest: bytes) -> str | None:
        def find(connection: sqlite3.Connection) -> str | None:
            connection.text_factory = any_text
            for row in connection.execute(table.source):
                if digest_of(encoded(row)) == digest:
                    values = zip(table.columns, map(_json_value, row), strict=True)
                    return json.dumps(dict(values), ensure_ascii=False)
            return None

        return self._read(find)

    def _read(self, reader: Callable[[sqlite3.Connection], T]) -> T | None:
        try:
            return read_database(os.path.realpath(self.path), reader, self._timeout, self._budget)
        except sqlite3.Error as error:
            busy = error_code(error) == sqlite3.SQLITE_BUSY
            cause = f"it was still locked after {self._timeout:g} s" if busy else error
            raise self._failure(cause) from None
        except OSError as error:
            raise self._failure(error.strerror or error) from None
        except UnicodeError:
            raise self._failure("the name of a table or column is not UTF-8") from None


def _state(connection: sqlite3.Connection, budget: Budget) -> DatabaseState:
    connection.text_factory = any_text
    schema = connection.execute(
        "SELECT type, name, tbl_name, rootpage, sql FROM sqlite_master WHERE sql IS NOT NULL"
    ).fetchall()
    objects = {
        f"@pragma/{name}": SchemaObject(str(connection.execute(f"PRAGMA {name}").fetchone()[0]))
        for name in _PRAGMAS
    }
    views = {name.lower(): f"@view/{escape(name)}" for kind, name, *_ in schema if kind == "view"}
    homes = {name.lower(): escape(name) for kind, name, *_ in schema if kind == "table"} | views
    has_virtual = any(kind == "table" and not page for kind, _, _, page, _ in schema)
    storage = _storage(connection) if has_virtual else {}
    tables, unread = {}, {}
    for kind, name, parent, page, sql in schema:
        path = escape(name)
        if kind == "view":
            objects[f"@view/{path}"] = SchemaObject(sql)
        elif kind != "table":
            home = homes.get(parent.lower()) or escape(parent)
            objects[f"{home}/@{kind}/{path}"] = SchemaObject(sql)
        elif name not in _INTERNAL:
            objects[path] = SchemaObject(sql, comes_with=storage.get(path))
            if "AUTOINCREMENT" in sql.upper():
                objects[f"{path}/@sequence"] = SchemaObject("", path, Counter(0, (path,)))
            if page:
                tables[path] = replace(_table(connection, name, budget), backs=storage.get(path))
            elif path in storage.values() and _runs(connection, f"SELECT * FROM {quoted(name)}"):
                tables[path] = _table(connection, name, budget, by_rowid=True)
            else:
                unread[path] = "a virtual table whose rows cannot be listed"
    if "sqlite_sequence" in homes:
        objects |= _counters(connection, budget)
    return DatabaseState(objects, tables, unread)


def _storage(connection: sqlite3.Connection) -> dict[str, str]:
    """The path of each shadow table, with that of the virtual table whose data it holds."""
    return {
        escape(name): escape(name.rpartition("_")[0])
        for _, name, kind, *_ in connection.execute("PRAGMA main.table_list")
        if kind == "shadow"
    }


def _table(
    connection: sqlite3.Connection, name: str, budget: Budget, *, by_rowid: bool = False
) -> Table:
    described = connection.execute(f"PRAGMA table_xinfo({quoted(name)})").fetchall()
    columns = [(c, kind, rank, how) for _, c, kind, _, _, rank, how in described if how != _HIDDEN]
    if by_rowid:
        columns.insert(0, ("rowid", "INTEGER", 1, 0))

    def query() -> str:
        return f"SELECT {', '.join(quoted(column[0]) for column in columns)} FROM {quoted(name)}"

    # A computed column may call a function that only the application has. It stores nothing.
    if any(column[3] == _COMPUTED for column in columns) and not _runs(connection, query()):
        columns = [column for column in columns if column[3] != _COMPUTED]
    names, types, ranks, _ = zip(*columns, strict=True)
    key = sorted((n for n, rank in enumerate(ranks) if rank), key=ranks.__getitem__)
    return Table(scan(connection, query(), key, types, budget), query(), names)


def _runs(connection: sqlite3.Connection, query: str) -> bool:
    try:
        connection.execute(f"{query} LIMIT 1").fetchall()
    except sqlite3.OperationalError as error:
        if error_code(error) != sqlite3.SQLITE_ERROR:
            raise
        return False
    return True


def _counters(connection: sqlite3.Connection, budget: Budget) -> dict[str, SchemaObject]:
    """`sqlite_sequence` is an ordinary table, so it may hold anything, and that must show too."""
    entries: dict[str, list[Any]] = {}
    for name, value in connection.execute("SELECT name, seq FROM sqlite_sequence"):
        if isinstance(name, str) and name not in entries:
            entries[name] = [value]
        else:
            budget.spend("max_rows", 1)
            entries.setdefault(str(name), []).append(value)
    counters = {}
    for name, values in entries.items():
        path = escape(name)
        is_plain = len(values) == 1 and isinstance(values[0], int)
        counters[f"{path}/@sequence"] = (
            SchemaObject("", path, Counter(values[0], (path,)))
            if is_plain
            else SchemaObject(repr(values))
        )
    return counters


def _json_value(value: Any) -> Any:
    return {"$blob": value.hex()} if isinstance(value, bytes) else tagged(value)
