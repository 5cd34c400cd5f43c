"""Files that a running program would go on writing to, after undo had replaced them."""

import fcntl
import glob
import os
import subprocess
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from adlc.model.place import JOURNALS, SIDE_FILES


def open_for_writing(paths: Collection[str]) -> set[str]:
    """Those that one of the user's programs has. Root sees everyone's."""
    files = {it: path for path in paths if (it := _identity(path))}
    if not files:
        return set()
    written = _by_proc() if os.path.isdir("/proc/self/fd") else _by_lsof()
    return {files[it] for it in map(_identity, written) if it in files}


def databases_in_use(databases: Collection[str], replaced: Collection[str]) -> set[str]:
    """SQLite files that are open or locked, or have rows in a journal that would stay."""
    mains = {f"{it}{end}": it for it in databases for end in ("", *SIDE_FILES)}
    busy = {mains[it] for it in {*open_for_writing(mains), *filter(_is_locked, mains)}}
    journals = (it for it in mains if it.endswith(JOURNALS) and it not in replaced)
    return busy | {mains[it] for it in journals if os.path.isfile(it) and os.path.getsize(it)}


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return None


def _by_proc() -> Iterator[str]:
    """The link's own mode says how the file was opened."""
    for link in glob.iglob("/proc/[0-9]*/fd/*"):
        with suppress(OSError):
            if os.lstat(link).st_mode & 0o200:
                yield link


def _by_lsof() -> Iterable[str]:
    words = ["lsof", "-nPw", "-F", "an", "-u", str(os.getuid())]
    lines = os.fsdecode(subprocess.run(words, capture_output=True).stdout).splitlines()
    pairs = pairwise(lines)
    return [name[1:] for access, name in pairs if access in ("aw", "au") and name.startswith("n/")]


def _is_locked(path: str) -> bool:
    """This also sees a program of another user, or in a container."""
    try:
        file = os.open(path, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return True
    finally:
        os.close(file)
    return False
