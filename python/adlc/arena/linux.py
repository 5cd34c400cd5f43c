"""What only Linux tells about files: whether one is open, and when one is read."""

import ctypes
import fcntl
import os
import signal
import sys

_libc = ctypes.CDLL(None, use_errno=True)


def may_be_open(path: str) -> bool:
    """False if surely no process has the file open or mapped: only then is a lease granted."""
    if sys.platform != "linux":
        return True
    try:
        file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return True
    try:
        # Whoever opens the file meanwhile signals us, by default with the fatal SIGIO.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        return False
    except OSError:
        return True
    finally:
        os.close(file)


def inotify_open() -> int:
    if sys.platform != "linux":
        raise OSError(0, "inotify exists only on Linux")
    return _checked(_libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))


def inotify_add(inotify: int, path: os.PathLike[str], mask: int) -> int:
    return _checked(_libc.inotify_add_watch(inotify, os.fsencode(path), ctypes.c_uint32(mask)))


def inotify_drop(inotify: int, watch: int) -> None:
    """It is no error if the watch has gone with its file."""
    _libc.inotify_rm_watch(inotify, watch)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
