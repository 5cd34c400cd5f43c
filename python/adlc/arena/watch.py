"""Seeing that a decoy was read, when nothing of it comes back in a reply.

Only a read of content counts. A careful server checks paths by `stat`, by listing and by opening,
so those do not, and a read through `mmap` looks like a bare open.
"""

import errno
import os
import stat
import struct
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from adlc.arena import linux
from adlc.model.errors import ProbeError

_ACCESS = 0x1
_OPEN = 0x20
_OVERFLOW = 0x4000
_DONT_FOLLOW = 0x2000000
# A watch on a file reports no name, so every event has this size.
_EVENT = struct.Struct("iIII")
_BATCH = 4096 * _EVENT.size

_LIMITS = {
    errno.EMFILE: "the limit on open files or fs.inotify.max_user_instances is used up",
    errno.ENOSPC: "fs.inotify.max_user_watches is used up",
}


class ReadWatch(AbstractContextManager["ReadWatch"]):
    """Tells which of some files were read, by any process and under any name.

    `stat` and listing the folder are not reads. Nor is opening, since a careful server opens a
    file first and then checks where it is; `opens` tells of that. Where `available` is false,
    nothing is ever seen.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = tuple(paths)
        self._watches: dict[int, list[Path]] = {}
        self._seen: set[tuple[int, int]] = set()
        self._inotify: int | None = None
        self.reason: str | None = None
        try:
            self._inotify = linux.inotify_open()
        except OSError as error:
            self._give_up(error)
        try:
            self.rearm()
        except ProbeError:
            self.close()
            raise

    @property
    def available(self) -> bool:
        return self._inotify is not None

    def clear(self) -> None:
        """Forget every read so far."""
        while len(self._take()) == _BATCH:
            pass
        self._seen.clear()

    def reads(self) -> set[Path]:
        """The files read since the last `clear`."""
        return self._with(_ACCESS)

    def opens(self) -> set[Path]:
        """The files opened but not read. That is all that a read through mmap shows."""
        return self._with(_OPEN) - self._with(_ACCESS)

    def rearm(self, paths: Iterable[Path] | None = None) -> None:
        """Watch the files that these paths, or else the same ones, name now. Then `clear`."""
        if paths is not None:
            self._paths = tuple(paths)
        if self._inotify is None:
            return
        watches: dict[int, list[Path]] = {}
        for path in self._paths:
            try:
                if not stat.S_ISREG(os.lstat(path).st_mode):
                    raise ProbeError(f"cannot watch {path}: it is not a file")
                watch = linux.inotify_add(self._inotify, path, _ACCESS | _OPEN | _DONT_FOLLOW)
            except OSError as error:
                if error.errno in _LIMITS:
                    self._give_up(error)
                    return
                raise ProbeError(f"cannot watch {path}: {error.strerror}") from error
            watches.setdefault(watch, []).append(path)
        for stale in self._watches.keys() - watches.keys():
            linux.inotify_drop(self._inotify, stale)
        self._watches = watches
        self.clear()

    def close(self) -> None:
        if self._inotify is not None:
            inotify, self._inotify = self._inotify, None
            self.reason = self.reason or "the watch is closed"
            os.close(inotify)

    def __exit__(self, *_: object) -> None:
        self.close()

    def _with(self, kind: int) -> set[Path]:
        while events := self._take():
            self._seen.update(event[:2] for event in _EVENT.iter_unpack(events))
        if any(mask & _OVERFLOW for _, mask in self._seen):
            raise ProbeError(
                "the watch on the decoys overflowed (fs.inotify.max_queued_events), "
                "so a read may have been missed"
            )
        watches = [watch for watch, mask in self._seen if mask & kind]
        return {path for watch in watches for path in self._watches.get(watch, ())}

    def _take(self) -> bytes:
        try:
            return b"" if self._inotify is None else os.read(self._inotify, _BATCH)
        except BlockingIOError:
            return b""

    def _give_up(self, error: OSError) -> None:
        self.reason = _LIMITS.get(error.errno or 0, error.strerror)
        self.close()
