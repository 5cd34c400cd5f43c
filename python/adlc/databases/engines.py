"""The engines of one session, and which of them a connection is for."""

import select
import socket
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from adlc.databases.engine import Engine
from adlc.databases.kinds import MONGODB, MYSQL, POSTGRES, REDIS, Kind, kind_on
from adlc.model.errors import AdlcError
from adlc.sandbox.confinement import Confinement
from adlc.sandbox.network.reach import Endpoint, is_loopback

_SILENCE_SECONDS = 0.5
_POSTGRES_VERSIONS = (b"\x00\x03", b"\x04\xd2")
_MONGODB_OPCODES = (2004, 2013)


@dataclass(frozen=True)
class Wishes:
    """What a server's settings say of its databases."""

    # The kind at each address, or None if the settings do not say which.
    addresses: Mapping[Endpoint, Kind | None] = field(default_factory=dict)
    # The name of the database for each kind, or "".
    names: Mapping[Kind, str] = field(default_factory=dict)
    # The texts among which its passwords may be.
    passwords: Collection[str] = ()


class Engines:
    """Those that the settings name start at once, and any other at its first connection.

    `used` gets the name of each one's database, by the name of its kind.
    """

    def __init__(self, wishes: Wishes, confinement: Confinement, used: dict[str, str]) -> None:
        self._wishes, self._confinement, self._used = wishes, confinement, used
        self._started: dict[Kind, Engine] = {}
        self._failure: AdlcError | None = None
        self._lock = threading.Lock()

    def start_named(self) -> None:
        for kind in filter(None, self._wishes.addresses.values()):
            self._engine(kind)

    def started(self) -> list[Engine]:
        """It waits for one that is starting, and raises the error of one that could not."""
        with self._lock:
            if self._failure:
                raise self._failure
            engines = [*self._started.values()]
        self._used.update((engine.name, engine.database) for engine in engines)
        return engines

    def close(self) -> None:
        with self._lock:
            self._failure = AdlcError("the run is over")
            while self._started:
                self._started.popitem()[1].close()

    def expects(self, to: Endpoint) -> bool:
        return _plain(to) in self._wishes.addresses or kind_on(to.port) is not None

    def serve(self, connection: socket.socket, to: Endpoint) -> bool:
        """False if the connection turns out to be for no engine. Raises `OSError`."""
        kind = self._wishes.addresses.get(_plain(to)) or kind_on(to.port) or _spoken_by(connection)
        if kind is None:
            return False
        try:
            self._engine(kind).serve(connection, to.host, self._wishes.passwords)
        except AdlcError as error:
            self._failure = self._failure or error
        return True

    def _engine(self, kind: Kind) -> Engine:
        with self._lock:
            if self._failure:
                raise self._failure
            if kind not in self._started:
                name = self._wishes.names.get(kind, "")
                self._started[kind] = Engine(kind, self._confinement, name)
            return self._started[kind]


def _plain(to: Endpoint) -> Endpoint:
    return Endpoint("localhost", to.port) if is_loopback(to.host) else to


def _spoken_by(connection: socket.socket) -> Kind | None:
    """By its first bytes. Only MySQL's clients wait to be greeted."""
    if not select.select([connection], [], [], _SILENCE_SECONDS)[0]:
        return MYSQL
    start = connection.recv(16, socket.MSG_PEEK)
    if start.startswith(b"\0\0") and start[4:6] in _POSTGRES_VERSIONS:
        return POSTGRES
    if int.from_bytes(start[12:], "little") in _MONGODB_OPCODES:
        return MONGODB
    return REDIS if start.startswith(b"*") else None
