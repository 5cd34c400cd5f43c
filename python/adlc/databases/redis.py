"""Redis. The keys of the sample's database are `keys/NAME`, and those of another `db5/NAME`."""

import math
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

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
from adlc.databases.wire import starts_tls
from adlc.model.names import WORD
from adlc.probes.addresses import escape

_DATABASES = 16
_ANY_LOGIN = [b"default", b"any"]
# For each key: its database, name, type, milliseconds to live, dump and value.
_READ = f"""
local readers = {{
  string = {{'GET'}}, hash = {{'HGETALL'}}, list = {{'LRANGE', 0, -1}}, set = {{'SMEMBERS'}},
  zset = {{'ZRANGE', 0, -1, 'WITHSCORES'}}, stream = {{'XRANGE', '-', '+'}},
}}
local found = {{}}
for database = 0, {_DATABASES - 1} do
  redis.call('SELECT', database)
  for _, key in ipairs(redis.call('KEYS', '*')) do
    if #found > {MAX_ENTRIES} then return found end
    local kind = redis.call('TYPE', key).ok
    local reader = readers[kind] or {{'DUMP'}}
    local value = redis.call(reader[1], key, unpack(reader, 2))
    if kind == 'stream' then
      value = {{value, redis.call('XINFO', 'GROUPS', key)}}
    end
    found[#found + 1] =
      {{database, key, kind, redis.call('PTTL', key), redis.call('DUMP', key), value}}
  end
end
return found
"""


class Redis(Adapter):
    socket_name = "redis.sock"
    errors = (redis.RedisError,)

    _client: Any = None

    def command(self) -> list[str]:
        options = f"--port 0 --dir {DATA} --unixsocket ../{self.socket_name} --maxmemory 256mb"
        return [self._program, *options.split(), "--save", ""]

    def connect(self) -> None:
        # The keys with a time to live, each with the moment at which that ends.
        self._mortal: dict[str, tuple[Entry, float]] = {}
        self._client = redis.Redis(
            unix_socket_path=self.socket_path,
            socket_timeout=PATIENCE_SECONDS,
            retry=Retry(NoBackoff(), 0),
            protocol=2,
            single_connection_client=True,
        )
        self._ask("PING")
        # A setting would outlast its case, and could open a port. Redis 6 has no such rule.
        with suppress(redis.ResponseError):
            self._ask("ACL", "SETUSER", "default", "-config|set", "-acl|setuser")

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def admit(self, caller: Caller) -> Admitted:
        caller.furnished("")
        client = caller.decrypted(caller.client) if starts_tls(caller.client) else caller.client
        return Admitted(client, _with_any_login(client))

    def name_database(self, wanted: str) -> None:
        self.database = wanted if wanted in map(str, range(_DATABASES)) else "0"

    def furnish(self) -> None:
        keys = sample.KEYS
        self._mortal.clear()
        self._ask("FLUSHALL")
        self._ask("SELECT", self.database)
        for _, name, quantity in sample.TABLES[sample.TABLE]:
            self._ask("SET", name, quantity)
            self._ask("HSET", keys["hash"], name, quantity)
            # The one that calls name is at neither end.
            self._ask("LPUSH" if name == sample.NAMES[1] else "RPUSH", keys["list"], name)
            self._ask("ZADD", keys["zset"], quantity, name)
            self._ask("SADD", keys["set"], name)
        self._ask("XADD", keys["stream"], sample.STREAM_ENTRY, "name", WORD)

    def read(self) -> Contents:
        began, found = time.monotonic(), self._ask("EVAL", _READ, 0)
        require_room(len(found))
        # A key that has expired is no change that a call made.
        ended = time.monotonic() + 0.002
        self._mortal = {path: it for path, it in self._mortal.items() if it[1] <= ended}
        contents = {path: entry for path, (entry, _) in self._mortal.items()}
        contents["keys"] = Entry.of({}, self.database)
        for database, key, kind, life, dump, value in found:
            table = "keys" if str(database) == self.database else f"db{database}"
            contents[table] = Entry.of({}, str(database))
            path = f"{table}/{escape(key.decode(errors='surrogateescape'))}"
            fields = _fields(kind.decode(), value) | ({"expires": True} if life >= 0 else {})
            contents[path] = entry = Entry.of(fields, (key, max(life, 0), dump))
            self._mortal[path] = entry, began + life / 1000 if life >= 0 else math.inf
        return contents

    def drop(self, table: Entry) -> None:
        self.refill(table, [])

    def refill(self, table: Entry, rows: list[Any]) -> None:
        self._mortal.clear()
        self._ask("SELECT", table.stored)
        self._ask("FLUSHDB")
        for row in rows:
            self._ask("RESTORE", *row)

    def _ask(self, *words: object) -> Any:
        return self._client.execute_command(*words)


def _fields(kind: str, value: Any) -> dict[str, Any]:
    if kind in ("hash", "zset"):
        names = (name.decode(errors="backslashreplace") for name in value[::2])
        value = dict(sorted(zip(names, value[1::2], strict=True)))
    elif kind == "set":
        value = sorted(value)
    elif kind == "stream":
        # A reader in a group moves the group's marks, so only its name counts.
        value = {"entries": value[0], "groups": [group[1] for group in value[1]]}
    return {kind: value}


def _with_any_login(client: socket.socket) -> Iterator[bytes]:
    """The client's commands. A user that has no password takes any."""
    with client.makefile("rb") as stream:
        while line := stream.readline():
            if not (line.startswith(b"*") and line[1:].strip().isdigit()):
                yield line
                continue
            words = []
            for _ in range(int(line[1:])):
                size = stream.readline()[1:].strip()
                if not size.isdigit():
                    return
                words.append(stream.read(int(size) + 2)[:-2])
            spelled = [word.upper() for word in words[:3]]
            if spelled[:1] == [b"AUTH"]:
                words[1:] = _ANY_LOGIN
            elif spelled[::2] == [b"HELLO", b"AUTH"]:
                words[3:5] = _ANY_LOGIN
            parts = (b"$%d\r\n%s\r\n" % (len(word), word) for word in words)
            yield b"*%d\r\n%s" % (len(words), b"".join(parts))


ADAPTER = Redis
