"""What an engine of one kind must be told, and how its contents are read and written."""

import json
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from adlc.model.errors import LimitExceeded

DATA = "data"
"""The data folder, in the folder that the engine runs in."""
MAX_ENTRIES = 20_000
PATIENCE_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Entry:
    """A table, a row, a document or a key."""

    # Its fields, as a JSON object.
    text: str
    # What the adapter needs to write it again.
    stored: Any = field(default=None, compare=False)

    @classmethod
    def of(cls, fields: Mapping[str, Any], stored: Any = None) -> "Entry":
        return cls(json.dumps(fields, default=_as_text), stored)


def _as_text(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


Contents = dict[str, Entry]
"""By path: `TABLE`, `TABLE/KEY`, and with an `@` for indexes and other objects."""


def rows_of(contents: Contents, table: str) -> list[Any]:
    """As they are `stored`."""
    inside = (it for path, it in contents.items() if path.startswith(f"{table}/"))
    return [entry.stored for entry in inside if entry.stored is not None]


def require_room(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise LimitExceeded(f"the throw-away database holds more than {MAX_ENTRIES:,} entries")


class Caller(NamedTuple):
    """A connection from the server, and what an adapter needs to let it in."""

    client: socket.socket
    engine: socket.socket
    # Takes over a TLS handshake, and gives a socket for the plain text.
    decrypted: Callable[[socket.socket], socket.socket]
    # Is given the name of the database that the server asks for, and gives the sample's.
    furnished: Callable[[str], str]
    # The texts among which the server's password may be.
    passwords: Collection[str]


class Admitted(NamedTuple):
    """All that is left is to pass `requests` to the engine, and its answers to `client`."""

    client: socket.socket
    requests: Iterator[bytes]


class Adapter(ABC):
    """For one start of an engine, which runs in `folder`.

    `near` is a short path to that folder, since a socket's path is limited to 107 bytes.
    """

    # In the engine's folder.
    socket_name: ClassVar[str]
    # What its driver raises.
    errors: ClassVar[tuple[type[Exception], ...]]
    refuses_root: ClassVar[bool] = False
    # What lets it give back what would outlast it, such as shared memory.
    last_signal: ClassVar[int | None] = None

    def __init__(self, program: str, folder: Path, near: str) -> None:
        self._program, self._folder, self._near = program, folder, near
        self.socket_path = f"{near}/{self.socket_name}"
        # The one that has the sample. Its tables' paths do not name it.
        self.database = ""

    def initializer(self) -> list[str] | None:
        """The command that makes the data folder, unless an empty one will do."""
        return None

    @abstractmethod
    def command(self) -> list[str]:
        """It listens only on its socket, and asks for no password."""

    @abstractmethod
    def connect(self) -> None:
        """Raises one of `errors` while the engine is not ready."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the connections."""

    @abstractmethod
    def admit(self, caller: Caller) -> Admitted:
        """Play the start of the protocol so that any user, password and database will do."""

    @abstractmethod
    def name_database(self, wanted: str) -> None:
        """Set `database`: to the name that is `wanted`, if the engine allows that."""

    @abstractmethod
    def furnish(self) -> None:
        """Remove everything, and write the sample."""

    @abstractmethod
    def read(self) -> Contents:
        """All that is committed."""

    @abstractmethod
    def drop(self, table: Entry) -> None:
        """Remove a table with all that is in it."""

    @abstractmethod
    def refill(self, table: Entry, rows: list[Any]) -> None:
        """Replace its rows."""
