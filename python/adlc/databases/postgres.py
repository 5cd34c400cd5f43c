"""PostgreSQL. Every name of a database leads to the sample's, and every user is its owner."""

import os
import signal
from typing import Any

import psycopg

from adlc.arena.postgres import EMPTY_SCHEMAS
from adlc.databases import sample
from adlc.databases.adapter import (
    DATA,
    MAX_ENTRIES,
    PATIENCE_SECONDS,
    Adapter,
    Admitted,
    Caller,
    Contents,
    Entry,
)
from adlc.databases.wire import exactly, rest_of
from adlc.probes.database import Table, quoted
from adlc.probes.postgres import PostgresProbe
from adlc.probes.postgres_connection import Connection, connect

_USER = "postgres"
_MAX_NAME = 63
_WANTS_TLS, _WANTS_KERBEROS = (number.to_bytes(4) for number in (80877103, 80877104))
_VERSION_3 = b"\0\3"
_SETTINGS = """
    listen_addresses= port=5432 unix_socket_directories=.. fsync=off full_page_writes=off
    synchronous_commit=off autovacuum=off jit=off shared_buffers=16MB max_wal_size=64MB
    dynamic_shared_memory_type=mmap wal_level=minimal max_wal_senders=0 log_min_messages=fatal
    temp_file_limit=256MB
"""
# The server may have changed the defaults of its role, which is adlc's too.
_SESSION = """
    SET default_transaction_read_only = off; SET search_path = public; SET lock_timeout = 250;
    SET statement_timeout = '30s'; SET session_replication_role = replica;
"""


class Postgres(Adapter):
    socket_name = ".s.PGSQL.5432"
    errors = (psycopg.Error,)
    refuses_root = True
    last_signal = signal.SIGQUIT

    _connection: "Connection | None" = None
    _probe: PostgresProbe | None = None

    def initializer(self) -> list[str]:
        options = f"-D {DATA} -U {_USER} -A trust -E UTF8 --no-locale --no-sync --wal-segsize=1"
        return [os.path.join(os.path.dirname(self._program), "initdb"), *options.split()]

    def command(self) -> list[str]:
        return [self._program, "-D", DATA, *(f"--{setting}" for setting in _SETTINGS.split())]

    def connect(self) -> None:
        self._connection = connect(self._address("template1"), PATIENCE_SECONDS)

    def close(self) -> None:
        for held in (self._connection, self._probe):
            if held is not None:
                held.close()

    def admit(self, caller: Caller) -> Admitted:
        client = caller.client
        while True:
            message = exactly(client, int.from_bytes(exactly(client, 4)) - 4)
            if message == _WANTS_TLS:
                client.sendall(b"S")
                client = caller.decrypted(client)
            elif message == _WANTS_KERBEROS:
                client.sendall(b"N")
            else:
                break
        # Any other message asks to cancel a query.
        if message.startswith(_VERSION_3):
            words = message[4:-1].split(b"\0")
            given = dict(zip(words[::2], words[1::2], strict=False))
            wanted = given.get(b"database") or given.get(b"user", b"")
            database = caller.furnished(wanted.decode(errors="replace"))
            given |= {b"user": _USER.encode(), b"database": database.encode()}
            message = message[:4] + b"".join(b"%s\0%s\0" % it for it in given.items()) + b"\0"
        caller.engine.sendall((len(message) + 4).to_bytes(4) + message)
        return Admitted(client, rest_of(client))

    def name_database(self, wanted: str) -> None:
        is_usable = 0 < len(wanted.encode()) <= _MAX_NAME and not wanted.startswith("template")
        self.database = wanted if is_usable else sample.DATABASE
        if self.database != "postgres":
            self._run(f"ALTER DATABASE postgres RENAME TO {quoted(self.database)}")
        self.close()
        address = psycopg.conninfo.make_conninfo(**self._address(self.database))
        self._probe = PostgresProbe(address, max_rows=MAX_ENTRIES, keep_open=True, roles=False)
        self._rows: dict[str, tuple[Table, Contents]] = {}

    def furnish(self) -> None:
        script = [EMPTY_SCHEMAS]
        for table, rows in sample.TABLES.items():
            script += [
                f"CREATE TABLE {table} (id serial PRIMARY KEY, name text, quantity integer)",
                sample.sql_rows(table),
                f"SELECT setval('{table}_id_seq', {rows[-1][0]})",
            ]
        self._run(";".join(script))

    def read(self) -> Contents:
        assert self._probe
        state, contents = self._probe.capture(), Contents()
        for path, found in state.objects.items():
            # A counter is no part of this: it moves even for an insert that is rolled back.
            if found.comes_with is None:
                table = state.tables.get(path)
                fields = {"name": path, "definition": found.definition}
                contents[path] = Entry.of(fields, table and table.source.removeprefix("ONLY "))
        self._rows = {path: (it, self._rows_in(path, it)) for path, it in state.tables.items()}
        for _, rows in self._rows.values():
            contents |= rows
        return contents

    def drop(self, table: Entry) -> None:
        self._run(f"DROP TABLE IF EXISTS {table.stored} CASCADE")

    def refill(self, table: Entry, rows: list[Any]) -> None:
        name = table.stored
        given, text = (psycopg.sql.quote(it) for it in (f"[{','.join(rows)}]", name))
        self._run(
            f"""DELETE FROM {name};
            INSERT INTO {name} OVERRIDING SYSTEM VALUE
              SELECT * FROM json_populate_recordset(NULL::{name}, {given});
            SELECT setval(counter, max((row ->> attname)::bigint)) FROM pg_attribute,
              pg_get_serial_sequence({text}, attname) counter, json_array_elements({given}) row
              WHERE attrelid = {text}::regclass AND attnum > 0 AND NOT attisdropped
                AND counter IS NOT NULL
              GROUP BY counter"""
        )

    def _rows_in(self, path: str, table: Table) -> Contents:
        assert self._probe
        if path in self._rows:
            was, rows = self._rows[path]
            if was is table:
                return rows
        found = self._probe._rows_json(table)
        return {f"{path}/{key}": Entry(row, row) for key, row in found.items()}

    def _run(self, script: str) -> None:
        """As one transaction."""
        if self._connection is None or self._connection.closed:
            self._connection = connect(self._address(self.database), PATIENCE_SECONDS)
            self._connection.execute(_SESSION.encode())
        self._connection.execute(script.encode())

    def _address(self, database: str) -> dict[str, Any]:
        """It says everything, or the user's own PG variables would."""
        plain = dict.fromkeys(("hostaddr", "options"), "")
        plain |= dict.fromkeys(("sslmode", "gssencmode", "channel_binding"), "disable")
        return {"host": self._near, "port": 5432, "user": _USER, "dbname": database, **plain}


ADAPTER = Postgres
