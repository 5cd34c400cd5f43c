"""The state of a directory tree at one moment."""

# Importing dataclasses or typing here would cost more than a small snapshot does.
from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping

from adlc import _native
from adlc._native import Entry
from adlc.model.errors import AdlcError, InputError, LimitExceeded, SnapshotError
from adlc.model.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    from numpy.typing import NDArray

__all__ = ["ALGORITHMS", "Entry", "Limits", "Snapshot", "snapshot"]

ALGORITHMS = ("sha256", "blake3")
_MAX_THREADS = 256


class Limits:
    """The bounds on a snapshot. Past any of them it raises `LimitExceeded`.

    `max_files` bounds non-directories and, separately, directories. `max_bytes` bounds the sum of
    the files' sizes, and `max_depth` the number of components in a path.
    """

    __slots__ = ("_bounds",)

    def __init__(
        self, max_files: int = 5_000, max_bytes: int = 64 * 2**20, max_depth: int = 256
    ) -> None:
        self._bounds = (
            _whole("max_files", max_files, 0),
            _whole("max_bytes", max_bytes, 0),
            _whole("max_depth", max_depth, 0),
        )

    @property
    def max_files(self) -> int:
        return self._bounds[0]

    @property
    def max_bytes(self) -> int:
        return self._bounds[1]

    @property
    def max_depth(self) -> int:
        return self._bounds[2]

    def __eq__(self, other: object) -> bool:
        return self._bounds == other._bounds if isinstance(other, Limits) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._bounds)

    def __repr__(self) -> str:
        return "Limits(max_files={}, max_bytes={}, max_depth={})".format(*self._bounds)


def _whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return min(value, 2**64 - 1)


class Snapshot(Mapping[str, Entry]):
    """A read-only mapping from relative POSIX paths, in sorted order, to entries.

    Take one with `snapshot`. It lives in Rust, and Python objects are made on demand.
    """

    __slots__ = ("_tree",)

    def __init__(self, tree: _native.Tree) -> None:
        self._tree = tree

    @property
    def algorithm(self) -> Literal["sha256", "blake3"]:
        """The hash of the files' digests."""
        return self._tree.algorithm

    @property
    def ignore(self) -> tuple[str, ...]:
        """The rules for what it leaves out, sorted and in their plainest spelling."""
        return tuple(self._tree.ignore)

    @property
    def digest(self) -> str:
        """One digest for the whole tree, in hex. Two are equal exactly when the diff is empty."""
        return self._tree.digest

    def __getitem__(self, path: str | os.PathLike[str]) -> Entry:
        try:
            entry = self._tree.get(_encoded(path))
        except (TypeError, UnicodeError):
            entry = None
        if entry is None:
            raise KeyError(path)
        return entry

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._tree.paths()))

    def __len__(self) -> int:
        return len(self._tree)

    def __eq__(self, other: object) -> bool:
        return self.digest == other.digest if isinstance(other, Snapshot) else super().__eq__(other)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<Snapshot entries={len(self)} {self.algorithm} digest={self.digest[:12]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._tree.to_bytes(),)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the snapshot to a file. An older file is replaced whole or not at all."""
        from adlc.model import snapshot_file

        snapshot_file.save(self._tree, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Snapshot:
        """Read a file that `save` wrote. Any other file raises `InputError`."""
        from adlc.model import snapshot_file

        return cls(snapshot_file.load(path))

    def to_numpy(self) -> NDArray[Any]:
        """A structured array with a row for each path, in sorted order.

        Its fields are `path` (str objects), `kind`, `size`, `mode` and `digest` (32 bytes, all
        zero unless the entry is a file).
        """
        import numpy as np

        numbers = [("mode", "<u2"), ("size", "<u8"), ("digest", "u1", (32,))]
        rows = np.frombuffer(self._tree.rows(), [("kind", "u1"), *numbers])
        table = np.empty(len(rows), [("path", "O"), ("kind", "U7"), *numbers])
        table["path"] = self._tree.paths()
        table["kind"] = np.array(["file", "dir", "symlink", "other"])[rows["kind"]]
        for name in ("mode", "size", "digest"):
            table[name] = rows[name]
        return table[np.argsort(table["path"], kind="stable")]


DEFAULT_LIMITS = Limits()


def snapshot(
    root: str | os.PathLike[str],
    limits: Limits = DEFAULT_LIMITS,
    *,
    ignore: Iterable[str] = (),
    algorithm: Literal["sha256", "blake3"] = "sha256",
    threads: int | None = None,
) -> Snapshot:
    """Record everything beneath `root`, reading and hashing every file.

    Links are recorded and never followed, though `root` itself may be one. What the globs in
    `ignore` match is left out, and never opened. `threads` is an upper bound, by default the number
    of CPUs; a small tree uses only the calling thread. The result is whole, or else this raises
    `LimitExceeded` or `SnapshotError`.

    It is not atomic: a change to a part that the walk has finished shows in the next snapshot. No
    ignore file is consulted, and mount points are crossed.
    """
    return Walk(root, limits, ignore, algorithm, threads).take()


class Walk:
    """The arguments of a snapshot, checked."""

    def __init__(
        self,
        root: str | os.PathLike[str],
        limits: Limits,
        ignore: Iterable[str],
        algorithm: str,
        threads: int | None,
    ) -> None:
        if algorithm not in ALGORITHMS:
            raise InputError(f"algorithm must be {' or '.join(ALGORITHMS)}, not {algorithm!r}")
        if not isinstance(limits, Limits):
            raise InputError(f"limits must be an adlc.Limits, not {limits!r}")
        if threads is not None:
            threads = min(_whole("threads", threads, 1), _MAX_THREADS)
        rules = []
        if ignore != ():
            from adlc.model.ignore import for_walk

            rules = for_walk(ignore)
        self._root, self._limits = os.fsencode(root), limits
        self._options = limits._bounds, algorithm, threads, rules

    def take(self, memory: _native.Memory | None = None) -> Snapshot:
        try:
            return Snapshot(_native.walk(self._root, *self._options, memory))
        except _native.Failure as failure:
            raise _explain(os.fsdecode(self._root), self._limits, *failure.args) from None


def _explain(root: str, limits: Limits, cause: str, detail: str, relative: str) -> AdlcError:
    path = os.path.join(root, relative) if relative else root
    if cause == "entry":
        return SnapshotError(f"cannot read {_shown(path)}: {detail.split(' (os error')[0]}", path)
    if cause == "input":
        return InputError(printable(detail))
    name = "max_files" if detail == "folders" else f"max_{detail}"
    unit = "levels" if detail == "depth" else detail
    return LimitExceeded(
        f"{_shown(root)} holds more than {getattr(limits, name):,} {unit} (reached at "
        f"{_shown(relative or '.')}); watch a smaller tree, ignore a part of it, or raise {name} "
        f"(--{name.replace('_', '-')} on the command line)",
        name,
    )


def _encoded(path: str | os.PathLike[str]) -> bytes:
    """The core spells a name in UTF-8 if it can, even under a locale that cannot."""
    try:
        return os.fsencode(path)
    except UnicodeError:
        return os.fspath(path).encode()


def _shown(path: str) -> str:
    return printable(path, 500)


def _unpickle(data: bytes) -> Snapshot:
    return Snapshot(_native.Tree.from_bytes(data))
