"""Repeated snapshots of one tree, which read only the files that may have changed."""

from __future__ import annotations

import os
from collections.abc import Iterable

from adlc import _native
from adlc.model.snapshot import DEFAULT_LIMITS, Limits, Snapshot, Walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal


class Watcher:
    """Takes the snapshots that `adlc.snapshot` would with the same arguments, but sooner.

    It reuses a file's digest only where no change could go unseen, and otherwise reads the file
    again. It holds nothing open, and may be used from several threads.

    Times alone are never trusted, since a write through `mmap` can leave them as they were. A
    digest is reused only on ext4, and only if the kernel granted a read lease, which shows that
    nobody had the file open for writing. The lease is given back at once. A program that opens the
    file to write in that moment waits or gets `EWOULDBLOCK`, and this process gets a harmless
    `SIGURG`.
    """

    __slots__ = ("_memory", "_walk")

    def __init__(
        self,
        root: str | os.PathLike[str],
        limits: Limits = DEFAULT_LIMITS,
        *,
        ignore: Iterable[str] = (),
        algorithm: Literal["sha256", "blake3"] = "sha256",
        threads: int | None = None,
    ) -> None:
        # A later change of the current folder must not move it.
        root = root if os.path.isabs(root) else os.path.join(os.getcwd(), os.fsdecode(root))
        self._walk = Walk(root, limits, ignore, algorithm, threads)
        self._memory = _native.Memory()

    def snapshot(self) -> Snapshot:
        """The result is whole, or else this raises `LimitExceeded` or `SnapshotError`."""
        return self._walk.take(self._memory)
