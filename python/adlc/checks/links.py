"""What was written through a link that the call itself made, to a place that is not watched."""

import os
import stat
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

# Linux stamps files by a clock that moves only every few milliseconds.
_FILE_CLOCK = 5 if sys.platform == "linux" else time.CLOCK_REALTIME
_MAX_ENTRIES = 10_000


def wait_for_file_clock(since_ns: int) -> None:
    """Until a file that is written gets a later time than this."""
    while time.clock_gettime_ns(_FILE_CLOCK) <= since_ns <= time.time_ns():
        time.sleep(0.0002)


def written_through(
    created: Sequence[str], watched: Sequence[Path], since_ns: int
) -> Iterator[str]:
    """The absolute paths that were. For a hard link, whose other name is unknown, its own."""
    statuses = {}
    for path in created:
        with suppress(OSError):
            statuses[path] = os.lstat(path)
    names = Counter((it.st_dev, it.st_ino) for it in statuses.values())
    for path, status in statuses.items():
        if stat.S_ISLNK(status.st_mode):
            target = Path(os.path.realpath(path))
            if not any(map(target.is_relative_to, watched)):
                below = islice(_tree(str(target)), _MAX_ENTRIES)
                yield from (it for it in below if _is_newer(it, since_ns))
        elif stat.S_ISREG(status.st_mode) and status.st_mtime_ns > since_ns:
            names_elsewhere = status.st_nlink - names[status.st_dev, status.st_ino]
            if names_elsewhere > 0:
                yield path


def _tree(top: str) -> Iterator[str]:
    yield top
    for folder, folders, files in os.walk(top):
        yield from (os.path.join(folder, name) for name in (*folders, *files))


def _is_newer(path: str, since_ns: int) -> bool:
    with suppress(OSError):
        status = os.lstat(path)
        is_data = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
        return is_data and status.st_ctime_ns > since_ns
    return False
