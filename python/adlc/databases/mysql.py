"""MariaDB, for the clients of MySQL too. It checks no user and no password."""

import os
import re
import socket
from collections import Counter
from typing import Any

import pymysql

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
    require_room,
)
from adlc.databases.wire import exactly, rest_of
from adlc.probes.addresses import escape

_WITH_DATABASE, _TLS = 0x8, 0x800
_FIXED_PART = 32
_OK, _ERROR = b"\0", b"\xff"
_SIZES = """
    --innodb-log-file-size=4M --innodb-data-file-path=ibdata1:3M:autoextend
    --innodb-temp-data-file-path=ibtmp1:3M:autoextend --innodb-buffer-pool-size=32M
    --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0 --innodb-use-native-aio=0
    --innodb-file-per-table=0 --innodb-stats-persistent=0 --debug-no-sync
    --aria-pagecache-buffer-size=8M --key-buffer-size=1M --innodb-autoextend-increment=1
""".split()
_OWN = "NOT IN ('mysql', 'information_schema', 'performance_schema', 'sys')"
_DATABASES = f"SELECT schema_name FROM information_schema.schemata WHERE schema_name {_OWN}"
_OBJECTS = """
    SELECT 'trigger', trigger_name, action_statement FROM information_schema.triggers
      WHERE trigger_schema = %(name)s
    UNION ALL SELECT lower(type), name, body_utf8 FROM mysql.proc WHERE db = %(name)s
    UNION ALL SELECT 'event', name, body_utf8 FROM mysql.event WHERE db = %(name)s
"""
_SESSION = """
    SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, foreign_key_checks = 0,
      sql_mode = 'NO_AUTO_VALUE_ON_ZERO'
"""
# It moves even for an insert that is rolled back.
_COUNTER = re.compile(r" AUTO_INCREMENT=\d+")
_KEY = re.compile(r"(?m)^  PRIMARY KEY (.*)")


class MySql(Adapter):
    socket_name = "mysql.sock"
    errors = (pymysql.MySQLError,)

    _connection: "pymysql.Connection[Any] | None" = None

    def initializer(self) -> list[str]:
        prefix = os.path.dirname(os.path.dirname(self._program))
        script = os.path.join(prefix, "bin", "mariadb-install-db")
        options = f"--no-defaults --datadir=./{DATA} --force --skip-test-db --skip-name-resolve"
        return [script, *options.split(), *_SIZES]

    def command(self) -> list[str]:
        options = f"""
            --no-defaults --skip-networking --skip-grant-tables --character-set-server=utf8mb4
            --socket=../{self.socket_name}
        """.split()
        user = ["--user=root"] if os.geteuid() == 0 else []
        return [self._program, *options, f"--datadir={self._folder / DATA}", *user, *_SIZES]

    def connect(self) -> None:
        self._connection = pymysql.connect(
            unix_socket=self.socket_path,
            user="adlc",
            autocommit=True,
            init_command=_SESSION,
            read_timeout=6 * PATIENCE_SECONDS,
        )

    def close(self) -> None:
        if self._connection and self._connection.open:
            self._connection.close()

    def admit(self, caller: Caller) -> Admitted:
        client, engine = caller.client, caller.engine
        greeting = _receive(engine)
        # The flags follow the version, the connection's id and the first part of the salt.
        _send(client, 0, _with_flag(greeting, greeting.find(b"\0") + 14, _TLS, is_set=True))
        login, ahead = _receive(client), 0
        if _flags(login) & _TLS:
            client = caller.decrypted(client)
            login, ahead = _with_flag(_receive(client), 0, _TLS, is_set=False), 1
        _send(engine, 1, self._with_database(login, caller))
        # The request for TLS was a packet that the engine has not counted.
        number = 2
        while True:
            _send(client, number + ahead, answer := _receive(engine))
            if answer.startswith((_OK, _ERROR)):
                return Admitted(client, rest_of(client))
            _send(engine, number + 1, _receive(client))
            number += 2

    def name_database(self, wanted: str) -> None:
        is_usable = re.fullmatch(r"[\w$-]{1,64}", wanted) and f"'{wanted}'" not in _OWN
        self.database = wanted if is_usable else sample.DATABASE

    def furnish(self) -> None:
        for (database,) in self._ask(_DATABASES):
            self._ask(f"DROP DATABASE {_quoted(database)}")
        self._ask(f"CREATE DATABASE {_quoted(self.database)}")
        self._ask(f"USE {_quoted(self.database)}")
        for table in sample.TABLES:
            self._ask(
                f"CREATE TABLE {table} (id int AUTO_INCREMENT PRIMARY KEY, name text, quantity int)"
            )
            self._ask(sample.sql_rows(table))

    def read(self) -> Contents:
        contents = Contents()
        for (database,) in self._ask(_DATABASES):
            start = "" if database == self.database else f"{escape(database, '.')}."
            contents[f"@database/{escape(database)}"] = Entry.of({"name": database})
            for kind, name, body in self._ask(_OBJECTS, {"name": database}):
                fields = {"database": database, "name": name, "definition": body}
                contents[f"@{kind}/{start}{escape(name, '.')}"] = Entry.of(fields)
            for table, kind in self._ask(f"SHOW FULL TABLES FROM {_quoted(database)}"):
                source = f"{_quoted(database)}.{_quoted(table)}"
                definition = _COUNTER.sub("", self._ask(f"SHOW CREATE TABLE {source}")[0][1])
                fields = {"database": database, "name": table, "definition": definition}
                path = start + escape(table, ".")
                if kind == "VIEW":
                    contents[f"@view/{path}"] = Entry.of(fields)
                else:
                    contents[path] = Entry.of(fields, source)
                    contents |= self._rows(path, source, definition)
                require_room(len(contents))
        return contents

    def drop(self, table: Entry) -> None:
        self._ask(f"DROP TABLE {table.stored}")

    def refill(self, table: Entry, rows: list[Any]) -> None:
        self._ask(f"DELETE FROM {table.stored}")
        if rows:
            with self._cursor() as cursor:
                values = ", ".join(cursor.mogrify("%s", [row]) for row in rows)
            self._ask(f"INSERT INTO {table.stored} VALUES {values}")

    def _rows(self, path: str, source: str, definition: str) -> Contents:
        with self._cursor() as cursor:
            cursor.execute(f"SELECT * FROM {source} LIMIT {MAX_ENTRIES + 1}")
            rows, columns = cursor.fetchall(), [it[0] for it in cursor.description]
        declared = _KEY.search(definition)
        key = [it for it in columns if declared and _quoted(it) in declared[1]] or columns
        contents, copies = Contents(), Counter[str]()
        for row in rows:
            fields = dict(zip(columns, row, strict=True))
            name = ",".join(escape(str(fields[column])[:120]) for column in key)
            copies[name] += 1
            name += f"#{copies[name]}" if copies[name] > 1 else ""
            contents[f"{path}/{name}"] = Entry.of(fields, row)
        return contents

    def _with_database(self, login: bytes, caller: Caller) -> bytes:
        """The sample's takes the place of one that is not there."""
        found = re.match(rb"[^\0]*\0(.)", login[_FIXED_PART:], re.DOTALL)
        if not (found and _flags(login) & _WITH_DATABASE):
            caller.furnished("")
            return login
        # The user is followed by the length of the password's hash, and that hash.
        start = _FIXED_PART + found.end() + found[1][0]
        wanted, _, rest = login[start:].partition(b"\0")
        database = caller.furnished(name := wanted.decode(errors="replace"))
        is_there = name == "information_schema" or (self._folder / DATA / escape(name)).is_dir()
        return login if is_there or not name else login[:start] + database.encode() + b"\0" + rest

    def _ask(self, query: str, values: dict[str, str] | None = None) -> tuple[Any, ...]:
        with self._cursor() as cursor:
            cursor.execute(query, values)
            return tuple(cursor.fetchall())

    def _cursor(self) -> Any:
        if not (self._connection and self._connection.open):
            self.connect()
        assert self._connection
        return self._connection.cursor()


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _receive(connection: socket.socket) -> bytes:
    return exactly(connection, int.from_bytes(exactly(connection, 4)[:3], "little"))


def _send(connection: socket.socket, number: int, packet: bytes) -> None:
    connection.sendall(len(packet).to_bytes(3, "little") + bytes([number % 256]) + packet)


def _flags(packet: bytes, at: int = 0) -> int:
    return int.from_bytes(packet[at : at + 2], "little")


def _with_flag(packet: bytes, at: int, flag: int, *, is_set: bool) -> bytes:
    flags = _flags(packet, at) | flag if is_set else _flags(packet, at) & ~flag
    return packet[:at] + flags.to_bytes(2, "little") + packet[at + 2 :]


ADAPTER = MySql
