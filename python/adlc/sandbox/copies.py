"""Throw-away copies of real places that a server must write to. The supervisor sends it there.

`chdir`, running a program, inotify, Unix sockets and extended attributes still see the real place.
"""

import os
import re
import shutil
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from adlc.arena.removal import remove
from adlc.model.home import ANY_FILE, TOKENS
from adlc.sandbox.readable import Readable

MAX_ENTRIES = 300
MAX_BYTES = 16 * 2**20
"""For each place. The rest stays real, until a refused write makes it a place of its own."""
MADE_UP_FILE = "adlc-decoy.txt"
"""All that is in the copy of a folder that the server may not read."""

SHARED_TEMPORARY = ("/tmp", "/var/tmp")
"""Some servers write there whatever TMPDIR says."""

_MADE_UP_TEXT = f"# {TOKENS[ANY_FILE]}\n"
_NEVER = re.compile(r"node_modules|\.git|\.?venv|__pycache__|adlc-[0-9a-f]{8}")


def make_copies(root: Path, places: Sequence[str], readable: Readable) -> list[str]:
    """Copy each `/place` to `root/place`. Gives what was left out, and so stays real."""
    remove(root)
    root.mkdir()
    kept: list[str] = []
    # One that lies in another comes later, and takes the place of what stood for it.
    for place in sorted(places):
        copy = root / place.lstrip("/")
        remove(copy)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if os.path.isfile(place):
            _copy_file(place, str(copy), readable)
        else:
            copy.mkdir()
            kept += _copy_nearest(place, str(root), readable)
            if not readable.holds(place):
                (copy / MADE_UP_FILE).write_text(_MADE_UP_TEXT)
    return [path for path in kept if path not in places]


def make_empty(root: Path, shared: str, needed: Collection[str]) -> list[str]:
    """A `root/shared` with only a made-up file, which stands for those of other programs.

    Gives the entries that stay real.
    """
    (copy := root / shared.lstrip("/")).mkdir(parents=True, exist_ok=True)
    (copy / MADE_UP_FILE).write_text(_MADE_UP_TEXT)
    entries = (f"{shared}/{name}" for name in os.listdir(shared))
    return [it for it in entries if _stays_real(it, needed)]


def shared_folder_of(path: str, needed: Collection[str]) -> str | None:
    """The shared temporary folder whose empty copy would hold `path`, if there is one."""
    for shared in SHARED_TEMPORARY:
        if path.startswith(f"{shared}/") and os.access(shared, os.R_OK):
            entry = f"{shared}/{Path(path).relative_to(shared).parts[0]}"
            return None if _stays_real(entry, needed) else shared
    return None


def _stays_real(entry: str, needed: Collection[str]) -> bool:
    """A folder may hold the user's data, so a write there must still show as blocked."""
    return entry in needed or os.path.isdir(entry)


def place_for(path: str, copied: Sequence[str]) -> str:
    """What to copy so that `path` can be written."""
    folder = os.path.dirname(path)
    while not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return path if folder in copied and os.path.lexists(path) else folder


def _copy_file(path: str, copy: str, readable: Readable) -> None:
    """As the server would read it."""
    if path in readable.decoys:
        Path(copy).write_bytes(readable.decoys[path].content)
        shutil.copystat(path, copy)
    elif readable.holds(path):
        shutil.copy2(path, copy)


def _copy_nearest(top: str, root: str, readable: Readable) -> list[str]:
    kept: list[str] = []
    folders, entries, size = deque([top]), 0, 0
    while folders:
        folder, listed = folders.popleft(), None
        with suppress(OSError):
            listed = sorted(os.scandir(folder), key=lambda entry: entry.name)
        if folder != top and (listed is None or entries + len(listed) > MAX_ENTRIES):
            kept.append(folder)
            continue
        for entry in listed or ():
            entries, copy = entries + 1, root + entry.path
            try:
                if not (readable.holds(entry.path) or entry.path in readable.decoys):
                    kept.append(entry.path)
                elif entry.is_symlink():
                    os.symlink(os.readlink(entry), copy)
                elif entry.is_dir():
                    os.mkdir(copy)
                    (kept if _NEVER.fullmatch(entry.name) else folders).append(entry.path)
                elif entry.is_file() and size + entry.stat().st_size <= MAX_BYTES:
                    size += entry.stat().st_size
                    _copy_file(entry.path, copy, readable)
                else:
                    # An empty file stands for it in a listing.
                    Path(copy).touch()
                    kept.append(entry.path)
            except (PermissionError, FileNotFoundError):
                kept.append(entry.path)
    return kept
