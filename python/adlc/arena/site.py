"""The private temporary folder of one run, and the sweeping of those whose run was killed."""

import fcntl
import os
import re
import stat
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from adlc.arena.interrupts import uninterrupted
from adlc.arena.removal import remove
from adlc.model.errors import AdlcError

_NAME = re.compile(r"adlc-[0-9a-f]{8}")
_MARKER = ".adlc-site"
# The sticky bit does nothing on a private folder, but it marks a site from its first instant.
_MODE = 0o1700
_UNMARKED_SECONDS = 600
_ROOM = 8 * 2**20
_ROOM_FOR_FILES = 500


class Site(AbstractContextManager["Site"]):
    """A fresh folder, locked for as long as its owner lives.

    A confined server can write in the `writable` folders, and not in `scratch`. While one runs,
    `tree` may be emptied but not replaced: confinement holds on to the folder, not to its name.
    """

    def __init__(self) -> None:
        with ExitStack() as undo:
            with uninterrupted():
                self.path, lock = _claim()
                self._finalizer = weakref.finalize(self, _release, self.path, lock, os.getpid())
                undo.callback(self.close)
            self._lay_out()
            _sweep(self.path.parent)
            undo.pop_all()

    def _lay_out(self) -> None:
        self.tree = self.path / "tree"
        self.home = self.path / "home"
        self.tmp = self.path / "tmp"
        self.copies = self.path / "copies"
        self.writable = (self.tree, self.home, self.tmp, self.copies)
        self.scratch = self.path / "scratch"
        try:
            (self.path / _MARKER).write_bytes(_signature(self.path))
            for folder in (*self.writable, self.scratch):
                folder.mkdir()
        except OSError as error:
            raise AdlcError(f"cannot write in {self.path.parent}: {error.strerror}") from error

    def require_room(self) -> None:
        """On a full disk a correct server fails, and would be blamed."""
        disk = os.statvfs(self.path)
        free = disk.f_bavail * disk.f_frsize
        if (disk.f_blocks and free < _ROOM) or (disk.f_files and disk.f_favail < _ROOM_FOR_FILES):
            raise AdlcError(
                f"the disk that holds {self.path.parent} is nearly full ({free >> 10:,} KiB and "
                f"{disk.f_favail:,} files are free). Free some space, or set TMPDIR to another disk"
            )

    def close(self) -> None:
        """Delete the site. Whatever cannot be deleted now is left for the next sweep."""
        self._finalizer()

    def __exit__(self, *_: object) -> None:
        self.close()


def _roots() -> Iterator[str]:
    with suppress(FileNotFoundError):
        yield tempfile.gettempdir()
    yield from ("/tmp", "/var/tmp", "/dev/shm")


def _claim() -> tuple[Path, int]:
    refusals = []
    for root in dict.fromkeys(Path(os.path.realpath(root)) for root in _roots()):
        holder = next((up for up in (root, *root.parents) if _is_repository(up)), None)
        if holder is not None:
            refusals.append(f"{root} is in the git repository {holder}, which git would use")
            continue
        try:
            path = _make_folder(root)
            return path, _lock(path, wait=True)
        except OSError as error:
            refusals.append(f"{root}: {error.strerror}")
    raise AdlcError(
        f"there is no place for a temporary arena ({'; '.join(refusals)}). "
        "Set TMPDIR to a writable folder outside any git repository."
    )


def _is_repository(folder: Path) -> bool:
    bare = all(os.path.exists(folder / name) for name in ("HEAD", "objects", "refs"))
    return bare or os.path.lexists(folder / ".git")


def _make_folder(root: Path) -> Path:
    while True:
        path = root / f"adlc-{os.urandom(4).hex()}"
        with suppress(FileExistsError):
            path.mkdir(_MODE)
            return path


def _lock(path: Path, *, wait: bool) -> int:
    folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BaseException:
        os.close(folder)
        raise
    return folder


def _signature(path: Path) -> bytes:
    """It holds the site's name, so that a copy which someone kept is no site."""
    return f"{path.name} is deleted when its run of adlc ends, or else by the next.\n".encode()


def _release(path: Path, lock: int, owner: int) -> None:
    try:
        # A forked child inherits the finalizer, but not the site.
        if os.getpid() == owner:
            with uninterrupted(), suppress(OSError):
                _demolish(path)
    finally:
        os.close(lock)


def _demolish(path: Path) -> None:
    # The marker goes last, so that a site whose removal was cut short is still known for one.
    for name in sorted(os.listdir(path), key=_MARKER.__eq__):
        remove(path / name)
    path.rmdir()


def _sweep(root: Path) -> None:
    with suppress(OSError):
        for name in filter(_NAME.fullmatch, os.listdir(root)):
            with suppress(OSError):
                _clear_if_abandoned(root / name)


def _clear_if_abandoned(path: Path) -> None:
    lock = _lock(path, wait=False)
    try:
        status = os.fstat(lock)
        if status.st_uid == os.geteuid() and (is_site(path) or _died_unmarked(path, status)):
            _demolish(path)
    finally:
        os.close(lock)


def is_site(path: Path) -> bool:
    """An owner locks before it marks, so a site that is not locked has lost its owner."""
    marker = path / _MARKER
    return marker.is_file() and marker.read_bytes() == _signature(path)


def _died_unmarked(path: Path, status: os.stat_result) -> bool:
    return (
        stat.S_IMODE(status.st_mode) == _MODE
        and time.time() - status.st_mtime > _UNMARKED_SECONDS
        and set(os.listdir(path)) <= {_MARKER}
    )
