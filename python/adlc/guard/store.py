"""The folder that holds a checkout's history. Only its user can read it."""

from __future__ import annotations

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from adlc import _native
from adlc._native import Entry, Memory, Tree
from adlc.guard.checkout import history_of
from adlc.guard.state import State
from adlc.model import quick_json
from adlc.model.errors import AdlcError
from adlc.model.history import FORMAT, Interval

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PATIENCE = 120
# A memory is saved once it spares this much reading. An older one is as sound, only slower.
_WORTH_SAVING = 2**20
# Left for the store's folders and its state, which grow between one count and the next.
_UNCOUNTED = 2**17


class Store:
    """Writing needs the lock. Reading does not, since each file is replaced in one step."""

    def __init__(self, root: str) -> None:
        self.root, self.folder = root, history_of(root)
        self.contents = _native.Store(self.folder)
        self._memories: dict[str, Memory] = {}
        # How much the store has grown since the state was last written.
        self.added = 0

    @contextmanager
    def locked(self) -> Iterator[None]:
        if not os.path.isdir(f"{self.folder}/intervals"):
            os.makedirs(self.folder, 0o700, exist_ok=True)
            os.makedirs(f"{self.folder}/intervals", 0o700, exist_ok=True)
        lock, deadline = os.open(self.folder, os.O_RDONLY), time.monotonic() + _PATIENCE
        try:
            while not _takes(lock):
                if time.monotonic() > deadline:
                    raise AdlcError(f"another adlc has held {self.folder} for {_PATIENCE} s")
                time.sleep(0.001)
            yield
        finally:
            os.close(lock)

    def state(self) -> State | None:
        """None before the first look, and if a power cut has damaged it."""
        fields = self._json("state.json")
        return State.from_json(fields) if fields else None

    def save_state(self, state: State, *, is_durable: bool = False) -> None:
        state.used, self.added = state.used + self.added, 0
        self._write("state.json", quick_json.dumps(state.to_json()).encode(), is_durable)

    def interval(self, id: int) -> Interval | None:
        fields = self._json(f"intervals/{id}.json")
        return Interval.from_json(fields) if fields else None

    def ids(self) -> list[int]:
        """Oldest first. The last may be one that a killed hook did not get to count."""
        names = (name.removesuffix(".json") for name in os.listdir(f"{self.folder}/intervals"))
        return sorted(int(name) for name in names if name.isdecimal())

    def intervals(self) -> Iterator[Interval]:
        """Newest first."""
        state = self.state()
        ids = (id for id in reversed(self.ids()) if state is None or id < state.next_id)
        return filter(None, map(self.interval, ids))

    def save_interval(self, interval: Interval, *, is_durable: bool = False) -> None:
        data = quick_json.dumps(interval.to_json()).encode()
        self._write(f"intervals/{interval.id}.json", data, is_durable)
        self.added += _native.space_for(len(data))

    def drop_interval(self, id: int) -> None:
        os.unlink(f"{self.folder}/intervals/{id}.json")

    def content(self, entry: Entry) -> str | None:
        """The file that holds its bytes, if they are kept."""
        digest = entry.digest
        return (
            self.contents.path(digest) if digest and self.contents.has(digest, entry.size) else None
        )

    def add(self, path: str, entry: Entry) -> bool:
        """False if the file is no longer as `entry` says."""
        is_added = self.contents.add(path, entry.digest or "", entry.size)
        self.added += _native.space_for(entry.size)
        return is_added

    def tree(self, digest: str) -> Tree | None:
        try:
            return Tree.from_bytes(self._read(f"{digest}.tree"))
        except _native.Failure:
            return None

    def save_tree(self, tree: Tree) -> None:
        self._replace(f"{tree.digest}.tree", tree.to_bytes())

    def space_of_tree(self, digest: str) -> int:
        return self._space_of(f"{digest}.tree")

    def drop_tree(self, digest: str) -> None:
        os.unlink(f"{self.folder}/{digest}.tree")

    def memory(self, folder: str) -> Memory:
        if folder not in self._memories:
            self._memories[folder] = Memory.load(self._read(_memory_name(folder)))
        return self._memories[folder]

    def save_memories(self) -> None:
        for folder, memory in self._memories.items():
            if memory.unsaved >= _WORTH_SAVING:
                self._replace(_memory_name(folder), memory.save())

    def begin_growing(self) -> None:
        """Until `end_growing`, the state may not count all that the store holds."""
        os.close(os.open(f"{self.folder}/growing", os.O_CREAT | os.O_WRONLY, 0o600))

    def end_growing(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(f"{self.folder}/growing")

    @property
    def is_growing(self) -> bool:
        return os.path.lexists(f"{self.folder}/growing")

    def is_too_large(self, state: State) -> bool:
        return state.used > state.rules.max_store - _UNCOUNTED

    def trim(self, state: State, needed: list[str]) -> None:
        """Counts the store anew, and brings it within its bound."""
        own = {f"{it}.tree" for it in state.trees.values()} | {*map(_memory_name, state.trees)}
        for name in os.listdir(self.folder):
            if name.endswith((".tree", ".memory")) and name not in own:
                os.unlink(f"{self.folder}/{name}")
        digests = [it.digest for it in state.view.entries.values() if it.digest]
        trees = list(state.view.trees.values())
        bound = state.rules.max_store - _UNCOUNTED
        state.used = self.contents.trim(bound, trees, [*digests, *needed])
        self.added = 0

    def _json(self, name: str) -> Any:
        try:
            fields = quick_json.loads(self._read(name))
        except ValueError:
            return None
        if fields["format"] > FORMAT:
            raise AdlcError(f"{self.folder}/{name} is from a later adlc; upgrade this one")
        return fields

    def _read(self, name: str) -> bytes:
        with suppress(FileNotFoundError), open(f"{self.folder}/{name}", "rb", buffering=0) as file:
            return file.read()
        return b""

    def _space_of(self, name: str) -> int:
        with suppress(FileNotFoundError):
            return _native.space_for(os.path.getsize(f"{self.folder}/{name}"))
        return 0

    def _replace(self, name: str, data: bytes) -> None:
        old = self._space_of(name)
        self._write(name, data, False)
        self.added += _native.space_for(len(data)) - old

    def _write(self, name: str, data: bytes, is_durable: bool) -> None:
        draft = f"{self.folder}/next.draft"
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(data)
                if is_durable:
                    file.flush()
                    os.fsync(file)
            os.replace(draft, f"{self.folder}/{name}")
        except OSError:
            with suppress(OSError):
                os.unlink(draft)
            raise


def _takes(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _memory_name(folder: str) -> str:
    return f"{_native.digest(os.fsencode(folder))[:16]}.memory"
