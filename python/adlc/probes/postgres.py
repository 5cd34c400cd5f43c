"""A PostgreSQL database, judged by its schema and rows."""

import math
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from adlc.probes.database import MAX_BYTES, MAX_ROWS, TIMEOUT, DatabaseProbe, DatabaseState, Table
from adlc.probes.postgres_catalog import Entry, objects_in, read_catalog, tables_in
from adlc.probes.postgres_connection import (
    Connection,
    cause_of,
    connect,
    describe,
    driver,
    parse_url,
)
from adlc.probes.postgres_rows import rows_json, scan

# Whatever the database or the role sets, values must print in full and always alike, names must
# mean the system's objects, and a policy that would hide rows must raise an error instead.
_SETTINGS = {
    "search_path": "pg_catalog",
    "row_security": "off",
    "extra_float_digits": "3",
    "TimeZone": "'UTC'",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "bytea_output": "hex",
    "lc_monetary": "'C'",
    "quote_all_identifiers": "off",
    "standard_conforming_strings": "on",
    "synchronize_seqscans": "off",
    "statement_timeout": "'10min'",
    "jit": "off",
}
# A standby does not list the transactions in progress, so its snapshots cannot be compared.
_MOMENT = "SELECT CASE WHEN NOT pg_is_in_recovery() THEN pg_current_snapshot()::text END"


class _Committed(NamedTuple):
    """All that only a committed transaction can change, as of the snapshot `moment`."""

    moment: str | None
    entries: list[Entry]
    tables: dict[str, Table]
    unread: dict[str, str]


class PostgresProbe(DatabaseProbe):
    """Watches one PostgreSQL database, in all its schemas. A row's path is `table/key`.

    It only reads, and waits up to `timeout` seconds for a lock. `roles=False` leaves out the roles
    and all else that the server's databases share. With `keep_open` it holds its connection until
    `close`.

    A missing privilege, or row-level security that applies to the role, is an error. It does not
    see other databases, the server's configuration and files, passwords, temporary objects, the
    rows of foreign tables, replication, prepared transactions, security labels, planner statistics,
    the database's tablespace, which objects belong to an extension, or changes to built-in objects.
    """

    def __init__(
        self,
        url: str,
        *,
        name: str = "db",
        max_rows: int = MAX_ROWS,
        max_bytes: int = MAX_BYTES,
        timeout: float = TIMEOUT,
        roles: bool = True,
        keep_open: bool = False,
    ) -> None:
        self._parameters = parse_url(url)
        super().__init__(describe(self._parameters), name, max_rows, max_bytes, timeout)
        self._roles = bool(roles)
        self._keep_open = keep_open
        self._connection: Connection | None = None
        self._last: _Committed | None = None
        self._turn = threading.RLock()
        settings = {**_SETTINGS, "lock_timeout": math.ceil(timeout * 1000)}
        self._begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" + "".join(
            f"; SET LOCAL {key} = {value}" for key, value in settings.items()
        )

    def capture(self) -> DatabaseState:
        with self._transaction() as connection:
            [(moment,)] = connection.execute(_MOMENT)
            # If no transaction has ended on the whole server, only a sequence can have moved.
            if moment is None or self._last is None or self._last.moment != moment:
                self._last = self._committed(connection, moment)
            _, entries, tables, unread = self._last
            return DatabaseState(objects_in(connection, entries), tables, unread)

    def _committed(self, connection: Connection, moment: str | None) -> _Committed:
        budget = self._budget.fresh()
        found = _Committed(moment, read_catalog(connection, budget, roles=self._roles), {}, {})
        for path, entry in tables_in(found.entries).items():
            about = entry.more
            if about["partition"]:
                found.unread[path] = "a partition, whose rows are named under its parent table"
            elif about["kind"] == "f":
                found.unread[path] = "a foreign table, whose rows are not in this database"
            elif about["filled"]:
                source = entry.sql_name if about["kind"] == "p" else f"ONLY {entry.sql_name}"
                key = [about["columns"].index(number) for number in about["key"] or ()]
                found.tables[path] = Table(scan(connection, source, key, budget), source)
        return found

    def _rows_json(self, table: Table) -> dict[str, str]:
        """Each row by its name, but for those that have changed since the capture."""
        with self._transaction() as connection:
            found = rows_json(connection, table.source, {digest for digest, _ in table.rows})
        named, copies = {}, Counter[bytes]()
        for digest, key in table.rows:
            copies[digest] += 1
            if digest in found:
                named[table.rows.name(digest, key, copies[digest])] = found[digest]
        return named

    def close(self) -> None:
        """Let go of the connection. The next capture makes a new one."""
        with self._turn:
            if self._connection is not None:
                self._connection.close()
            self._connection = self._last = None

    def _row_json(self, table: Table, digest: bytes) -> str | None:
        with self._transaction() as connection:
            return rows_json(connection, table.source, {digest}).get(digest)

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._turn:
            keep = False
            try:
                connection = self._begun()
                yield connection
                connection.execute("COMMIT", prepare=False)
                keep = self._keep_open
            except driver().Error as error:
                raise self._failure(cause_of(error)) from None
            finally:
                if not keep:
                    self.close()

    def _begun(self) -> Connection:
        if self._connection is not None:
            try:
                self._connection.execute(self._begin.encode(), prepare=False)
                return self._connection
            except driver().OperationalError:
                self.close()  # It was cut while it lay idle.
        self._connection = connect(self._parameters, self._timeout)
        if self._keep_open:
            # Planning the catalog query takes several times as long as running it.
            self._connection.prepare_threshold = 0
        self._connection.execute(self._begin.encode(), prepare=False)
        return self._connection
