"""Reading a SQLite database without leaving a trace beside it.

Even a read-only connection makes `-wal` and `-shm` files for a database in WAL mode, and writes
to the second, so the way in depends on which files are there. Where it can, only SQLite opens the
database: closing any other descriptor of it would drop the locks of this whole process.
"""

import os
import shutil
import sqlite3
import stat
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from itertools import count
from typing import TypeVar
from urllib.parse import quote

from adlc.model.place import SIDE_FILES
from adlc.probes.budget import Budget

T = TypeVar("T")

SUFFIXES = ("", *SIDE_FILES)
_ATTEMPTS = 3


def read_database(
    path: str, reader: Callable[[sqlite3.Connection], T], timeout: float, budget: Budget
) -> T | None:
    """What `reader` makes of the last committed state, or None if there is no database yet."""

    def read(file: str, options: str) -> T:
        with closing(_connect(file, options, timeout)) as connection:
            connection.execute("BEGIN")
            _stand_in_for_collations(connection)
            return reader(connection)

    deadline = time.monotonic() + timeout
    for attempt in count():
        if attempt >= _ATTEMPTS and time.monotonic() > deadline:
            break
        stamps = _stamps(path)
        if "" not in stamps or not stamps[""][0]:
            return None
        at_rest = "-wal" not in stamps and _is_in_wal_mode(path)
        if not at_rest and ("-wal" not in stamps or "-shm" in stamps):
            try:
                return read(path, "mode=ro&readonly_shm=1")
            except sqlite3.OperationalError as error:
                # A crashed writer left work to recover, which must not be done in place.
                if error_code(error) not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                    raise
        # These two ways take no lock, so they count only if the files held still.
        try:
            if at_rest and "-journal" not in stamps:
                result = read(path, "mode=ro&immutable=1")
            else:
                budget.fresh().spend("max_bytes", sum(stamp[0] for stamp in stamps.values()))
                with tempfile.TemporaryDirectory(prefix="adlc-sqlite-") as folder:
                    for suffix in stamps.keys() - {"-shm"}:
                        shutil.copyfile(path + suffix, f"{folder}/copy{suffix}")
                    result = read(f"{folder}/copy", "mode=rw")
        except (sqlite3.Error, OSError):
            if _stamps(path) == stamps:
                raise
        else:
            if _stamps(path) == stamps:
                return result
    raise OSError("it kept changing while it was being read")


def error_code(error: sqlite3.Error) -> int:
    """The primary result code, or 0 for an error of the driver's own."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _connect(path: str, options: str, timeout: float) -> sqlite3.Connection:
    uri = f"file://{quote(os.fsencode(path))}?{options}"
    return sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None)


def _stand_in_for_collations(connection: sqlite3.Connection) -> None:
    """SQLite wants an application's own collation even for a scan, which compares nothing."""
    # Reading the schema adds the names that it uses to the list.
    connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()
    for _, name in connection.execute("PRAGMA collation_list").fetchall():
        if name.upper() not in ("BINARY", "NOCASE", "RTRIM"):
            connection.create_collation(name, lambda one, other: (one > other) - (one < other))


def _is_in_wal_mode(path: str) -> bool:
    """Without locks SQLite refuses a WAL database, before it makes any file."""
    try:
        with closing(_connect(path, "mode=ro&nolock=1", 0)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error_code(error) == sqlite3.SQLITE_CANTOPEN
    return False


def _stamps(path: str) -> dict[str, tuple[int, ...]]:
    """The size, inode and mtime of each file, by suffix. As root, merely reading moves a ctime."""
    stamps: dict[str, tuple[int, ...]] = {}
    for suffix in SUFFIXES:
        try:
            found = os.stat(path + suffix)
        except FileNotFoundError:
            continue
        if not stat.S_ISREG(found.st_mode):
            raise OSError(f"{os.path.basename(path)}{suffix} is not a regular file")
        stamps[suffix] = (found.st_size, found.st_ino, found.st_mtime_ns)
    return stamps
