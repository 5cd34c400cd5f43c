"""MongoDB. It has no users, so adlc itself answers the server's login."""

import hashlib
import json
import socket
import struct
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import bson
import pymongo
from bson import json_util
from bson.raw_bson import RawBSONDocument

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
from adlc.databases.scram import Login
from adlc.databases.wire import exactly, starts_tls
from adlc.probes.addresses import escape

_SYSTEM = ("admin", "config", "local")
# A message's length, its id, the id that it answers and its opcode; then flags, and a kind of part.
_HEAD = struct.Struct("<iiiiIB")
_MESSAGE = 2013
_ANY_DATE = bson.CodecOptions[Any](
    datetime_conversion=bson.DatetimeConversion.DATETIME_AUTO,
    unicode_decode_error_handler="replace",
)
_REFUSED = {
    "ok": 0,
    "code": 18,
    "errmsg": "adlc's throw-away MongoDB takes only a password that is in the server's command or "
    "variables",
}


class MongoDb(Adapter):
    socket_name = "mongodb.sock"
    errors = (pymongo.errors.PyMongoError, bson.errors.BSONError)

    _client: "pymongo.MongoClient[Any] | None" = None

    def command(self) -> list[str]:
        options = f"""
            --dbpath {DATA} --bind_ip ./{self.socket_name} --nounixsocket --quiet
            --wiredTigerCacheSizeGB 0.25 --setParameter diagnosticDataCollectionEnabled=false
            --setParameter ttlMonitorEnabled=false
        """
        return [self._program, *options.split()]

    def connect(self) -> None:
        # The driver would wait half a second after a failure.
        with socket.socket(socket.AF_UNIX) as trial:
            if trial.connect_ex(self.socket_path):
                raise pymongo.errors.ConnectionFailure("it does not listen yet")
        self.close()
        self._client = pymongo.MongoClient(
            f"mongodb://{self.socket_path.replace('/', '%2F')}",
            directConnection=True,
            serverSelectionTimeoutMS=PATIENCE_SECONDS * 1000,
            socketTimeoutMS=6 * PATIENCE_SECONDS * 1000,
        )
        self._client.admin.command("ping")

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def admit(self, caller: Caller) -> Admitted:
        caller.furnished("")
        client = caller.decrypted(caller.client) if starts_tls(caller.client) else caller.client
        return Admitted(client, _without_login(client, caller.passwords))

    def name_database(self, wanted: str) -> None:
        is_usable = 0 < len(wanted.encode()) < 64 and not {*wanted} & {*'/\\. "$\0'}
        self.database = wanted if is_usable and wanted not in _SYSTEM else sample.DATABASE

    def furnish(self) -> None:
        assert self._client is not None
        for database, found in self._collections():
            if not found["name"].startswith("system."):
                self._client[database].command("drop", found["name"])
        for table, rows in sample.TABLES.items():
            documents = [dict(zip(("_id", *sample.COLUMNS[1:]), it, strict=True)) for it in rows]
            self._client[self.database][table].insert_many(documents)

    def read(self) -> Contents:
        contents = Contents()
        for database, found in self._collections():
            name = found["name"]
            if name.startswith("system."):
                continue
            start = "" if database == self.database else f"{escape(database)}."
            path = start + escape(name, ".")
            fields = {"database": database, "name": name, **found.get("options", {})}
            contents[path] = Entry(_text(fields), (database, name))
            if found["type"] == "view":
                continue
            for index in map(_decoded, self._listed("listIndexes", contents[path])):
                if index["name"] != "_id_":
                    contents[f"{path}/@index/{escape(index['name'])}"] = Entry(_text(index))
            for stored in self._listed("find", contents[path], limit=MAX_ENTRIES + 1):
                document = _decoded(stored)
                contents[f"{path}/{_key(document)}"] = Entry(_text(document), stored)
            require_room(len(contents))
        return contents

    def drop(self, table: Entry) -> None:
        self._run("drop", table)

    def refill(self, table: Entry, rows: list[Any]) -> None:
        self._run("delete", table, deletes=[{"q": {}, "limit": 0}])
        if rows:
            self._run("insert", table, documents=rows)

    def _collections(self) -> list[tuple[str, Any]]:
        assert self._client is not None
        return [
            (database, found)
            for database in self._client.list_database_names()
            if database not in _SYSTEM
            for found in self._client[database].list_collections()
        ]

    def _run(self, verb: str, table: Entry, **fields: Any) -> None:
        """As a command, since the driver's methods refuse some names that the engine takes."""
        assert self._client is not None
        database, name = table.stored
        self._client[database].command(verb, name, **fields)

    def _listed(self, verb: str, table: Entry, **fields: Any) -> Iterator[Any]:
        assert self._client is not None
        database, name = table.stored
        as_stored = bson.CodecOptions[Any](RawBSONDocument)
        own = self._client.get_database(database, as_stored)
        return own.cursor_command(verb, name, codec_options=as_stored, **fields)


def _decoded(document: Any) -> Any:
    is_raw = isinstance(document, RawBSONDocument)
    return bson.decode(document.raw, _ANY_DATE) if is_raw else document


def _text(document: Any) -> str:
    return json_util.dumps(document)


def _key(document: Any) -> str:
    key = document.get("_id")
    is_plain = isinstance(key, str | int | bson.ObjectId)
    return escape(str(key) if is_plain else json.dumps(key, default=str))


def _without_login(client: socket.socket, passwords: Collection[str]) -> Iterator[bytes]:
    """The client's messages, but for those of a login, which are answered here."""
    login = None
    while True:
        message = exactly(client, 4)
        message += exactly(client, int.from_bytes(message, "little") - 4)
        command = _login_command(message)
        if command is None:
            yield message
            continue
        answer: dict[str, Any] = {"ok": 1, "conversationId": 1, "done": True, "payload": b""}
        mechanism, payload = command.get("mechanism", ""), bytes(command.get("payload", b""))
        if mechanism.startswith("SCRAM"):
            login = Login("sha1" if mechanism.endswith("-1") else "sha256", payload)
            answer |= {"done": False, "payload": login.challenge}
        elif login and payload:
            signature = login.signature(payload, _spellings(login.user, passwords))
            answer = answer | {"payload": signature} if signature else _REFUSED
        body, asked = bson.encode(answer), _HEAD.unpack_from(message)[1]
        client.sendall(_HEAD.pack(_HEAD.size + len(body), 0, asked, _MESSAGE, 0, 0) + body)


def _login_command(message: bytes) -> dict[str, Any] | None:
    """A command's name is its first key, which follows its length and a byte for the type."""
    body = message[_HEAD.size :]
    if body[5:].startswith((b"saslStart\0", b"saslContinue\0")):
        with suppress(bson.errors.BSONError):
            return dict(bson.decode(body[: int.from_bytes(body[:4], "little")]))
    return None


def _spellings(user: bytes, passwords: Collection[str]) -> Iterator[bytes]:
    """With SHA-1, MongoDB's clients first digest the password."""
    for password in (it.encode(errors="replace") for it in passwords):
        yield password
        digest = hashlib.md5(user + b":mongo:" + password, usedforsecurity=False)
        yield digest.hexdigest().encode()


ADAPTER = MongoDb
