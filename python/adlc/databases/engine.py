"""One throw-away engine: starting it, watching it and putting it back.

It is read again only if the server has spoken to it, and restored only if it has changed. The
server keeps its connections, unless an open transaction is in the way.
"""

import json
import os
import socket
import threading
import time
from collections.abc import Collection, Iterable
from contextlib import ExitStack, closing, suppress
from functools import partial
from importlib import import_module

from adlc.arena.removal import remove
from adlc.arena.site import Site
from adlc.databases import data_folders, wire
from adlc.databases.adapter import DATA, Adapter, Caller, Contents, rows_of
from adlc.databases.kinds import Kind
from adlc.databases.process import EngineProcess
from adlc.model.diff import Diff
from adlc.model.effect import RowChange
from adlc.model.errors import ProbeError, ServerError
from adlc.model.text import printable
from adlc.model.verdict import changes_in
from adlc.sandbox.confinement import Confinement

_START_SECONDS = 120
_POLL_SECONDS = 0.02
_LAST_REQUEST_SECONDS = 2
# What a capture gives before there is a sample. Writing that is no change.
_UNFURNISHED: Contents = {}


class Engine:
    """It is also a probe. The sample is written once its database has a name.

    That is `database`, or else the name that the server first asks for.
    """

    def __init__(self, kind: Kind, confinement: Confinement, database: str = "") -> None:
        self.kind, self.name, self.database = kind, kind.name, database
        self._program, self._confinement = kind.require(), confinement
        self._lock = threading.RLock()
        # The server's connections, each with what tells that the engine has done with it.
        self._connections: dict[socket.socket, threading.Event] = {}
        # Bytes have passed between the server and the engine since the last capture.
        self._is_stale = False
        self._is_furnished = False
        self._sample = _UNFURNISHED
        # At the last capture, at the last call of `changes`, and once the server had started.
        self._captured = self._told = self._marked = self._sample
        with ExitStack() as stack:
            self._site = stack.enter_context(Site())
            self._site.tree.chmod(0o700)
            self._folder = os.open(self._site.tree, os.O_RDONLY)
            stack.callback(os.close, self._folder)
            self._running = stack.enter_context(ExitStack())
            self._start()
            if database:
                self._furnished(database)
            self._stack = stack.pop_all()

    def close(self) -> None:
        with self._lock, self._stack:
            self._cut_connections()

    def serve(self, client: socket.socket, host: str, passwords: Collection[str]) -> None:
        """Until either side ends. Raises `OSError`."""
        # Its library is slow to load.
        from adlc.sandbox.network.authority import authority

        with socket.socket(socket.AF_UNIX) as engine:
            with self._lock:
                engine.connect(self._adapter.socket_path)
                self._connections[client] = has_ended = threading.Event()
            try:
                decrypted = partial(wire.decrypted, authority().context(host))
                caller = Caller(client, engine, decrypted, self._furnished, passwords)
                plain, requests = self._adapter.admit(caller)
                answers = threading.Thread(
                    target=self._pass_on,
                    args=(wire.rest_of(engine), plain, socket.SHUT_RDWR),
                    daemon=True,
                )
                answers.start()
                self._pass_on(requests, engine, socket.SHUT_WR)
                answers.join(_LAST_REQUEST_SECONDS)
                engine.shutdown(socket.SHUT_RDWR)
                answers.join()
                if plain is not client:
                    plain.close()
            finally:
                has_ended.set()
                with self._lock:
                    del self._connections[client]

    def capture(self) -> Contents:
        with self._lock:
            self._await_last_requests()
            if self._is_stale and self._is_furnished:
                try:
                    return self._read()
                except self._adapter.errors as error:
                    self._is_stale = True
                    raise ProbeError(self._failure("read", error)) from None
            return self._captured

    def diff(self, before: Contents, after: Contents) -> Diff:
        before = self._sample if before is _UNFURNISHED else before
        return Diff(
            tuple(sorted(after.keys() - before.keys())),
            tuple(sorted(it for it in after.keys() & before.keys() if after[it] != before[it])),
            tuple(sorted(before.keys() - after.keys())),
        )

    def read(self, state: Contents, path: str) -> bytes | None:
        return state[path].text.encode() if path in state else None

    def mark(self) -> None:
        """Count changes from now, and go back to this state."""
        with self._lock:
            self._marked = self._told = self.capture()

    def changes(self) -> list[RowChange]:
        """What changed since the last `mark` or `changes`."""
        with self._lock:
            before, after = self._told, self.capture()
            self._told = after
        if before is after:
            return []

        def fields(contents: Contents, path: str) -> dict[str, object] | None:
            return json.loads(contents[path].text) if path in contents else None

        return [
            RowChange(
                it.kind, it.path, self.name, old=fields(before, it.path), new=fields(after, it.path)
            )
            for it in changes_in(self.diff(before, after), self.name)
        ]

    def put_back(self, *, to_sample: bool) -> bool:
        """To the last `mark`, or `to_sample`. False if the server must start again after that."""
        with self._lock:
            if not self._is_furnished:
                return True
            self._await_last_requests()
            if to_sample:
                self._marked = self._sample
            is_usable = self._restore()
            self._marked = self._told = self._captured
            return is_usable

    def _restore(self) -> bool:
        """The gentlest way first."""
        with suppress(ProbeError, *self._adapter.errors):
            if self._repair_tables():
                return True
        with suppress(ProbeError, *self._adapter.errors):
            if self._furnish_again():
                return self._marked == self._sample
        # A transaction that the server has left open may hold a lock.
        self._cut_connections()
        self._await_last_requests()
        with suppress(ProbeError, *self._adapter.errors):
            if self._furnish_again():
                return False
        self._running.close()
        self._start()
        self._furnished(self.database)
        return False

    def _repair_tables(self) -> bool:
        """Enough if rows and new tables are all that differs."""
        wanted, now = self._marked, self._read()
        change = self.diff(wanted, now)
        paths = (*change.created, *change.modified, *change.deleted)
        tables = dict.fromkeys(path.partition("/")[0] for path in paths)
        if any(it not in now or wanted.get(it, now[it]) != now[it] for it in tables):
            return False
        for table in tables:
            if table in wanted:
                self._adapter.refill(wanted[table], rows_of(wanted, table))
            else:
                self._adapter.drop(now[table])
        return not tables or self._read() == wanted

    def _furnish_again(self) -> bool:
        self._adapter.furnish()
        return self._read() == self._sample

    def _read(self) -> Contents:
        self._is_stale = False
        self._captured = self._adapter.read()
        return self._captured

    def _furnished(self, wanted: str) -> str:
        with self._lock:
            if not self._is_furnished:
                try:
                    self._adapter.name_database(wanted)
                    self._adapter.furnish()
                    self._sample = self._marked = self._told = self._read()
                except self._adapter.errors as error:
                    raise ServerError(self._failure("furnish", error)) from None
                self.database, self._is_furnished = self._adapter.database, True
            return self.database

    def _start(self) -> None:
        folder, self._is_furnished = self._site.tree, False
        for leftover in folder.iterdir():
            remove(leftover)
        make_adapter = import_module(f"adlc.databases.{self.kind.name}").ADAPTER
        self._adapter: Adapter = make_adapter(
            self._program, folder, f"/proc/self/fd/{self._folder}"
        )
        adapter = self._adapter
        try:
            if words := adapter.initializer():
                data_folders.provide(folder / DATA, words, partial(self._initialize, words))
            else:
                (folder / DATA).mkdir()
            process = self._run(adapter.command())
        except OSError as error:
            raise ServerError(self._failure("start", error)) from None
        self._running.callback(process.stop)
        self._running.enter_context(closing(adapter))
        deadline = time.monotonic() + _START_SECONDS
        while not process.has_ended(_POLL_SECONDS) and time.monotonic() < deadline:
            with suppress(*adapter.errors):
                if os.path.exists(adapter.socket_path):
                    adapter.connect()
                    return
        raise ServerError(f"{self._failure('start', 'its log ends')}\n{process.last_words()}")

    def _initialize(self, words: list[str]) -> None:
        process = self._run(words)
        try:
            if not process.has_succeeded(_START_SECONDS):
                raise ServerError(f"{self._failure('start', 'it said')}\n{process.last_words()}")
        finally:
            process.stop()

    def _run(self, words: list[str]) -> EngineProcess:
        adapter = self._adapter
        return EngineProcess(
            words,
            self._site,
            self._confinement,
            refuses_root=adapter.refuses_root,
            last_signal=adapter.last_signal,
        )

    def _pass_on(self, pieces: Iterable[bytes], sink: socket.socket, ending: int) -> None:
        try:
            with suppress(OSError):
                for piece in pieces:
                    self._is_stale = True
                    sink.sendall(piece)
        finally:
            self._is_stale = True
            with suppress(OSError):
                sink.shutdown(ending)

    def _await_last_requests(self) -> None:
        """The engine goes on with what a server asked for just before it was killed."""
        for client, has_ended in self._connections.items():
            if wire.has_hung_up(client):
                has_ended.wait(_LAST_REQUEST_SECONDS)

    def _cut_connections(self) -> None:
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _failure(self, verb: str, cause: object) -> str:
        return f"cannot {verb} the throw-away {self.kind.title}: {printable(str(cause), 300)}"
