"""Which folder is the checkout, and where its history is."""

import os

from adlc import _native
from adlc.model.errors import InputError


def home() -> str:
    return os.path.realpath(os.path.expanduser("~"))


def histories() -> str:
    """Not by XDG_STATE_HOME: hosts hide variables from servers, and all must find one history."""
    return os.path.join(home(), ".local/state/adlc/history")


def history_of(root: str) -> str:
    name = os.path.basename(root).encode(errors="replace")[:40].decode(errors="ignore")
    return os.path.join(histories(), f"{name}-{_native.digest(os.fsencode(root))[:16]}")


def holds(folder: str, path: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def upwards(start: str) -> list[str]:
    """`start` and the folders above it, short of the home."""
    folders, own = [os.path.realpath(start)], home()
    while not holds(parent := os.path.dirname(folders[-1]), own):
        folders.append(parent)
    return folders


def root_for(start: str) -> str:
    """The nearest folder with a history, a repository or a `[guard]`, or else `start` itself."""
    folders = upwards(start)
    return next(filter(_is_root, folders), folders[0])


def watched_root(start: str) -> str:
    """The nearest folder that has a history."""
    for folder in upwards(start):
        if os.path.isdir(history_of(folder)):
            return folder
    raise InputError(
        f"no call has been recorded in {root_for(start)}. "
        "Start with `adlc hook install HOST`, or put `adlc proxy --` before a server's command"
    )


def _is_root(folder: str) -> bool:
    if os.path.isdir(history_of(folder)) or os.path.lexists(f"{folder}/.git"):
        return True
    for name in ("adlc.toml", "pyproject.toml"):
        if os.path.isfile(path := f"{folder}/{name}"):
            from adlc.guard.sensitive import has_guard

            if has_guard(path):
                return True
    return False
