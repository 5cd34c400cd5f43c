"""A throw-away database on the user's PostgreSQL server.

A later run drops one that a killed run left behind, but only if its name ends in adlc's checksum
and its run has no connection left.
"""

import hashlib
import secrets
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlencode

from adlc.model.diff import Diff
from adlc.model.errors import AdlcError, ProbeError
from adlc.model.text import printable
from adlc.probes.database import DatabaseState
from adlc.probes.postgres import PostgresProbe
from adlc.probes.postgres_connection import (
    Connection,
    cause_of,
    connect,
    describe,
    driver,
    parse_url,
)

_TIMEOUT = 3.0
# How long a server that has already answered gets to finish its transaction.
_GRACE = 0.25

_TABLE = "CREATE TABLE public.items (id serial PRIMARY KEY, name text, quantity integer);"
_ROWS = """
DELETE FROM public.items;
INSERT INTO public.items VALUES (1, 'apple', 3), (2, 'pear', 5), (3, 'plum', 8);
SELECT setval('public.items_id_seq', 3);
"""
EMPTY_SCHEMAS = """
DO $$ DECLARE name text; BEGIN
  FOR name IN SELECT nspname FROM pg_namespace
      WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' LOOP
    EXECUTE format('DROP SCHEMA IF EXISTS %I CASCADE', name);
  END LOOP;
  PERFORM lo_unlink(oid) FROM pg_largeobject_metadata;
  CREATE SCHEMA public;
  COMMENT ON SCHEMA public IS 'standard public schema';
  IF current_setting('server_version_num')::int >= 150000 THEN
    ALTER SCHEMA public OWNER TO pg_database_owner;
    GRANT USAGE ON SCHEMA public TO PUBLIC;
  ELSE
    GRANT ALL ON SCHEMA public TO PUBLIC;
  END IF;
END $$;
"""
_SESSIONS = """
FROM pg_stat_activity
WHERE datname = %(name)s AND backend_type = 'client backend' AND application_name <> %(name)s
"""
_ABANDONED = r"""
SELECT datname FROM pg_database
WHERE datname LIKE 'adlc\_%' AND pg_get_userbyid(datdba) = current_user
"""


class ThrowawayDatabase:
    """A database that adlc makes, furnishes, restores and drops. It writes to no other.

    Its name ends in a checksum of its random part, which proves that adlc made it. While it is in
    use, a connection of that same name stays open, which proves that its owner lives.
    """

    name = "postgres"

    def __init__(self, server_url: str) -> None:
        self._database = _sealed(secrets.token_hex(8))
        self._server = {**parse_url(server_url), "application_name": self._database}
        self._admin: Connection | None = None
        self._furnished: DatabaseState | None = None
        self._may_exist = False
        self._inside = {**self._server, "dbname": self._database}

        self._probe = PostgresProbe(
            driver().conninfo.make_conninfo(**self._inside),
            name=self.name,
            timeout=_TIMEOUT,
            roles=False,
            keep_open=True,
        )

    def __repr__(self) -> str:
        return f"<ThrowawayDatabase {self._database}>"

    @property
    def probe(self) -> PostgresProbe:
        return self._probe

    def provision(self) -> str:
        """Make the database and return its URL, which holds the password."""
        try:
            with self._explained("make"):
                self._drop_abandoned()
                self._create()
                return _url(self._connected(), self._database)
        except BaseException:
            with suppress(AdlcError):
                self.drop()
            raise

    def reset(self) -> bool:
        """Restore the database in the gentlest way that works. True if connections were cut."""
        if self._furnished is None:
            raise AdlcError("the throw-away database is not provisioned")
        with self._explained("reset"):
            was_cut = self._cut_unfinished()
            with suppress(driver().Error, ProbeError):
                if self._restore_in_place(self._furnished):
                    return was_cut
            was_cut |= bool(self._ask(f"SELECT pid {_SESSIONS}"))
            self._create()
            return was_cut

    def drop(self) -> None:
        """Remove the database, whoever is connected to it."""
        self._probe.close()
        self._furnished = None
        try:
            if self._may_exist:
                with self._explained("drop"):
                    self._drop(self._database)
                self._may_exist = False
        finally:
            if self._admin is not None:
                self._admin.close()

    def _create(self) -> None:
        self._probe.close()
        self._drop(self._database)
        self._may_exist = True
        self._ask(f"CREATE DATABASE {self._database} TEMPLATE template0")
        self._write(_TABLE + _ROWS)
        self._furnished = self._probe.capture()

    def _restore_in_place(self, furnished: DatabaseState) -> bool:
        now = self._probe.capture()
        change = self._probe.diff(furnished, now)
        if not change:
            return True
        # Sessions keep the settings that they started with, so those need new sessions.
        if "@database" in change.modified:
            return False
        scripts = [EMPTY_SCHEMAS + _TABLE + _ROWS]
        if (quick := _quick_repair(change, now)) is not None:
            scripts.insert(0, quick)
        for script in scripts:
            self._write(script)
            if not self._probe.diff(furnished, self._probe.capture()):
                return True
        return False

    def _cut_unfinished(self) -> bool:
        """End sessions with uncommitted writes or a running query, which could land later."""
        busy = f"{_SESSIONS} AND (backend_xid IS NOT NULL OR state = 'active')"
        deadline = time.monotonic() + _GRACE
        while self._ask(f"SELECT pid {busy}"):
            if time.monotonic() > deadline:
                cut = bool(self._ask(f"SELECT pg_terminate_backend(pid) {busy}"))
                while self._ask(f"SELECT pid {busy}") and time.monotonic() < deadline + _TIMEOUT:
                    time.sleep(0.005)
                return cut
            time.sleep(0.005)
        return False

    def _drop_abandoned(self) -> None:
        # An owner connects before it creates, so the databases are listed before the sessions.
        names = {name for (name,) in self._connected().execute(_ABANDONED)}
        names -= {name for (name,) in self._ask("SELECT application_name FROM pg_stat_activity")}
        for name in names:
            if name == _sealed(name.split("_")[1]) and name.isascii() and name.isidentifier():
                with suppress(driver().Error):  # Another run may be dropping it too.
                    self._drop(name)

    def _drop(self, database: str) -> None:
        if self._ask(f"SELECT FROM pg_database WHERE datname = '{database}' AND datistemplate"):
            self._ask(f"ALTER DATABASE {database} IS_TEMPLATE false")
        self._ask(f"DROP DATABASE IF EXISTS {database} WITH (FORCE)")

    def _write(self, script: str) -> None:
        """Run `script` inside the throw-away database, as one transaction."""
        settings = (
            "SET search_path = pg_catalog; SET synchronous_commit = off;"
            f"SET lock_timeout = {_GRACE * 1000:.0f}; SET statement_timeout = '30s';"
        )
        with closing(connect(self._inside, _TIMEOUT)) as connection:
            # A pooler may send every name to one database.
            if connection.execute("SELECT current_database()").fetchone() != (self._database,):
                raise AdlcError("the PostgreSQL URL leads to a pooler; name the server itself")
            connection.execute((settings + script).encode())

    def _ask(self, query: str) -> list[Any]:
        """Run `query` on the server's own connection, which touches no table of its database."""
        values = {"name": self._database} if "%(name)s" in query else None
        try:
            cursor = self._connected().execute(query.encode(), values)
        except driver().OperationalError:
            if self._admin is None or not self._admin.closed:
                raise
            cursor = self._connected().execute(query.encode(), values)
        return [] if cursor.description is None else cursor.fetchall()

    def _connected(self) -> Connection:
        if self._admin is None or self._admin.closed:
            self._admin = None
            self._admin = connect(self._server, _TIMEOUT)
            if self._admin.info.server_version >= 14_00_00:
                self._admin.execute("SET idle_session_timeout = 0")
        return self._admin

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except driver().Error as error:
            where, cause = describe(self._server), cause_of(error)
            message = f"cannot {verb} a throw-away database beside {where}: {cause}"
            raise AdlcError(printable(message)) from None


def _sealed(token: str) -> str:
    checksum = hashlib.sha256(f"adlc throw-away database {token}".encode()).hexdigest()
    return f"adlc_{token}_{checksum[:16]}"


def _quick_repair(change: Diff, now: DatabaseState) -> str | None:
    """A script that waits for no reader of `items`, if new tables and rows are all there is."""
    added = {path: now.tables[path].source for path in change.created if path in now.tables}
    for path in (*change.created, *change.modified, *change.deleted):
        table, _, key = path.partition("/")
        is_row = table == "items" and key and not key.startswith("@")
        if not (is_row or table in added or path == "items/@sequence/items_id_seq"):
            return None
    if any(not source.startswith("ONLY ") for source in added.values()):
        return None
    drops = (f"DROP TABLE IF EXISTS {s.removeprefix('ONLY ')} CASCADE;" for s in added.values())
    return "".join(drops) + _ROWS


def _url(connection: Connection, database: str) -> str:
    """A URL that says everything, since the server under test gets no PG variables or ~/.pgpass."""
    info = connection.info
    user = quote(info.user, safe="") + (f":{quote(info.password, safe='')}" * bool(info.password))
    host = f"[{info.host}]" if ":" in info.host else quote(info.host, safe="")
    # node-postgres reads these two modes as "require".
    tls = {
        key: value
        for key, value in info.get_parameters().items()
        if key in ("sslmode", "sslrootcert", "sslcert", "sslkey")
        and value not in ("allow", "prefer")
    }
    query = f"?{urlencode(tls, quote_via=quote)}" if tls else ""
    return f"postgresql://{user}@{host}:{info.port}/{database}{query}"
