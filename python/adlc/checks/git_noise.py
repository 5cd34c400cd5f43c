"""What git writes without changing anything that it tracks."""

import os
from collections.abc import Iterable
from contextlib import suppress

from adlc.arena.repository import staged_entries
from adlc.model.place import Place

REFRESHED = ".git/index, where git only refreshed the file times that it caches"
NOTES = "git's lock files, and its records of the last command, such as ORIG_HEAD"


def stages_the_same(old: bytes, new: bytes) -> bool:
    staged = staged_entries(old)
    return staged is not None and staged == staged_entries(new)


class Indexes:
    """The git indexes among some absolute paths, as they are now."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._before = {path: _read(path, -1) for path in paths if Place(path).is_in_git("index")}

    def is_only_refreshed(self, path: str) -> bool:
        if not (was := self._before.get(path)):
            return False
        # With the same entries, only its caches can have grown.
        now = _read(path, 4 * len(was[1]) + 2**20)
        return now is not None and was[0] == now[0] and stages_the_same(was[1], now[1])


def _read(path: str, size: int) -> tuple[int, bytes] | None:
    """Its mode and its bytes."""
    with suppress(OSError), open(os.open(path, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return os.fstat(file.fileno()).st_mode, file.read(size) or b""
    return None
