"""Watching folders that may be too large to snapshot, by noting each path before it is written.

HOME is watched in this way, since a server may install thousands of files there.
"""

import os
import stat
import threading
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from adlc.arena.tree import Item, Tree

MAX_PATHS = 2_000
MAX_BYTES = 4 * 2**20
"""Of a larger file, only the size and the time are compared, and it is not put back."""

Entries = Mapping[str, Item | None]
"""What differs from the time when the journal began. None stands for what is gone."""


class Journal:
    """Paths start at `root`. `now` is as of the last look. It `is_full` once it has missed one."""

    def __init__(self, root: Path) -> None:
        self._root, self._lock = root, threading.Lock()
        self.begin()

    def begin(self) -> None:
        with self._lock:
            self._first: dict[str, Item | None] = {}
        self.now: Entries = {}
        self.is_full = False

    def note(self, path: str) -> None:
        """From any thread, before `path` changes. A folder may be about to move."""
        with self._lock:
            self._note(path)

    def look(self) -> list[str]:
        """The paths that have changed since the last look."""
        if changed := self.differing(found := self.peek()):
            self.now = found
        return changed

    def peek(self) -> Entries:
        if not self._first:
            return {}
        with self._lock:
            for folder in [path for path, item in self._first.items() if item is None]:
                # What came with a folder that was moved here was never noted.
                for path in self._children(folder):
                    self._note(path, is_new=True)
            first = self._first.copy()
        return {path: item for path in first if (item := self._read(path)) != first[path]}

    def item(self, entries: Entries, path: str) -> Item | None:
        return entries.get(path, self._first.get(path))

    def differing(self, wanted: Entries) -> list[str]:
        paths = sorted({*wanted, *self.now})
        return [path for path in paths if self.item(wanted, path) != self.item(self.now, path)]

    def put_back(self, wanted: Entries, but: Collection[str]) -> None:
        left = [path for path in self.differing(wanted) if path not in but]
        with Tree(self._root) as tree:
            for path in reversed(left):
                is_needed = any(each.startswith(f"{path}/") for each in but)
                if self.item(wanted, path) is None and not is_needed:
                    with suppress(FileNotFoundError, NotADirectoryError):
                        tree.delete(path)
        with Tree(self._root) as tree:
            for path in left:
                if (item := self.item(wanted, path)) and item.kind != "large":
                    tree.put(path, item)
        self.look()
        self.now = wanted if self.now == wanted else self.now

    def _note(self, path: str, *, is_new: bool = False) -> None:
        if path not in self._first and len(self._first) >= MAX_PATHS:
            self.is_full = True
        elif path not in self._first:
            self._first[path] = None if is_new else self._read(path)
            for child in self._children(path):
                self._note(child, is_new=is_new)

    def _children(self, path: str) -> list[str]:
        whole = f"{self._root}/{path}"
        with suppress(OSError):
            if os.path.isdir(whole) and os.path.realpath(whole) == whole:
                return [f"{path}/{name}" for name in os.listdir(whole)]
        return []

    def _read(self, path: str) -> Item | None:
        whole = f"{self._root}/{path}"
        try:
            it = os.lstat(whole)
            mode = stat.S_IMODE(it.st_mode)
            if stat.S_ISDIR(it.st_mode):
                return Item.folder(mode)
            if stat.S_ISLNK(it.st_mode):
                return Item.link(os.readlink(whole))
            if not stat.S_ISREG(it.st_mode):
                return None
            if it.st_size > MAX_BYTES or not os.access(whole, os.R_OK):
                return Item("large", f"{it.st_size} {it.st_mtime_ns}".encode(), mode)
            with open(os.open(whole, os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
                return Item.file(file.read() or b"", mode)
        except OSError:
            return None
