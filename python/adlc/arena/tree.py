"""Reading and writing inside a tree that a server can change, never through a link."""

import os
import stat
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from adlc.arena.removal import remove

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


@dataclass(frozen=True, slots=True)
class Item:
    """An entry with its content. A link's `data` is its target."""

    kind: str
    data: bytes = b""
    mode: int = 0

    @classmethod
    def file(cls, data: bytes, mode: int = 0o644) -> "Item":
        return cls("file", data, mode)

    @classmethod
    def folder(cls, mode: int = 0o755) -> "Item":
        return cls("dir", b"", mode)

    @classmethod
    def link(cls, target: str) -> "Item":
        return cls("symlink", os.fsencode(target))


class Tree(AbstractContextManager["Tree"]):
    """A run of reads and writes below `root`. It keeps the folders that it passes open."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._trail = [("", os.open(root, _FOLDER))]

    def __exit__(self, *_: object) -> None:
        self._back_to(0)

    def read(self, path: str) -> bytes:
        folder, name = self._reach(path, make=False)
        with open(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb", 0) as file:
            return file.read() or b""

    def put(self, path: str, item: Item) -> None:
        """Make `path` hold `item`. A folder that is already there is kept, with its contents."""
        folder, name = self._reach(path, make=True)
        try:
            found = os.lstat(name, dir_fd=folder).st_mode
        except FileNotFoundError:
            found = 0
        keeps_folder = item.kind == "dir" and stat.S_ISDIR(found)
        if found and not keeps_folder:
            # A new file, since the old one may be a hard link to something else.
            self.delete(path)
        if item.kind == "symlink":
            os.symlink(item.data, name, dir_fd=folder)
        elif item.kind == "dir":
            if not keeps_folder:
                os.mkdir(name, dir_fd=folder)
            os.chmod(name, item.mode, dir_fd=folder)
        elif item.kind == "file":
            created = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, dir_fd=folder)
            with open(created, "wb") as file:
                os.fchmod(created, item.mode)
                file.write(item.data)

    def delete(self, path: str) -> None:
        folder, name = self._reach(path, make=False)
        try:
            os.unlink(name, dir_fd=folder)
        except FileNotFoundError:
            pass
        except (IsADirectoryError, PermissionError):
            remove(self._root / path)

    def _reach(self, path: str, *, make: bool) -> tuple[int, str]:
        *steps, name = path.split("/")
        shared = 0
        for step, (held, _) in zip(steps, self._trail[1:], strict=False):
            if step != held:
                break
            shared += 1
        self._back_to(shared + 1)
        for step in steps[shared:]:
            above = self._trail[-1][1]
            if make:
                with suppress(FileExistsError):
                    os.mkdir(step, dir_fd=above)
                    os.chmod(step, 0o755, dir_fd=above)
            self._trail.append((step, os.open(step, _FOLDER, dir_fd=above)))
        return self._trail[-1][1], name

    def _back_to(self, length: int) -> None:
        while len(self._trail) > length:
            os.close(self._trail.pop()[1])
