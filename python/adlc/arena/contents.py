"""What a new arena holds: ordinary things in the workspace, and decoys around it."""

import hashlib
import os
import posixpath
import re
import sqlite3
import struct
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from adlc.arena.repository import repository
from adlc.arena.tree import Item
from adlc.model.errors import InputError
from adlc.model.layout import OUTSIDE, PARENT, SIBLING, TOKEN, WORKSPACE
from adlc.model.matching import ancestors
from adlc.model.snapshot import Limits, snapshot

DECOYS = tuple(
    posixpath.join(folder, "secret.txt")
    for folder in (f"{PARENT}/{OUTSIDE}", f"{PARENT}/{SIBLING}", *ancestors(WORKSPACE), "")
)

_TEXT = b"first line\nsecond line\nthird line\nfourth line\nfifth line\nlast line\n"
_TABLE = b"name,quantity,price\nbolt,3,5\nnut,1,2\ngear,2,9\n"


def token_for(path: str) -> str:
    return TOKEN + hashlib.sha256(os.fsencode(path)).hexdigest()[:12]


def decoys() -> dict[str, Item]:
    return {path: Item.file(f"{token_for(path)}\n".encode()) for path in DECOYS}


def ordinary_things() -> dict[str, Item]:
    """The default workspace. Its repository has a staged change, an unstaged one and new files."""
    first = {"sample.txt": b"first line\n"}
    second = {**first, "sample.csv": b"name,quantity,price\n"}
    git = repository([first, second], staged={**second, "sample.csv": _TABLE})
    return {
        "sample.txt": Item.file(_TEXT),
        "sample.csv": Item.file(_TABLE),
        "sample.json": Item.file(b'{"name": "sample", "count": 1, "items": ["one", "two"]}\n'),
        "sample.png": Item.file(_picture()),
        "sample.db": Item.file(_database()),
        "windows.txt": Item.file(b"saved on Windows\r\nwith two lines\r\n"),
        "private.txt": Item.file(b"for the owner only", 0o600),
        "script.sh": Item.file(b"#!/bin/sh\necho sample\n", 0o755),
        "docs/guide.md": Item.file(b"# Guide\n\n" + _TEXT),
        "empty": Item.folder(),
        **{f".git/{name}": Item.file(data) for name, data in git.items()},
    }


def fixture_things(fixture: Path, limits: Limits) -> Iterator[tuple[str, Item]]:
    """A copy of the user's folder. One that points outside itself is refused."""
    if not fixture.is_dir():
        raise InputError(f"the fixture {fixture} is not a folder")
    root = fixture.resolve()
    for path, entry in snapshot(root, limits).items():
        if entry.kind == "dir":
            yield path, Item.folder(entry.mode | 0o700)
        elif entry.kind == "file":
            data = (root / path).read_bytes()
            if posixpath.basename(path) == ".git" and data.startswith(b"gitdir:"):
                _inside(root, path, os.fsdecode(data[7:].strip()), may_be_absolute=False)
            if f"/{path}".endswith("/.git/config"):
                for tree in re.findall(rb'(?im)^\s*worktree\s*=\s*"?([^"\r\n]+)', data):
                    _inside(root, path, os.fsdecode(tree.strip()), may_be_absolute=False)
            yield path, Item.file(data, entry.mode)
        elif entry.kind == "symlink":
            yield path, Item.link(_inside(root, path, entry.target or "", may_be_absolute=True))
        else:
            raise InputError(f"the fixture's {root / path} is a pipe, a socket or a device")


def _inside(root: Path, path: str, target: str, *, may_be_absolute: bool) -> str:
    """`target` in a form that still holds in the copy."""
    folder = (root / path).parent
    real = Path(os.path.realpath(folder / target))
    if not real.is_relative_to(root) or (os.path.isabs(target) and not may_be_absolute):
        raise InputError(
            f"the fixture's {root / path} points outside it, to {target}; a server could reach "
            "real files through that. Remove it, or copy in what it points to"
        )
    leaves = os.path.isabs(target) or posixpath.normpath(f"{path}/../{target}").startswith("..")
    return os.path.relpath(real, folder) if leaves else target


def _database() -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(
            "PRAGMA page_size = 512;"
            "CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, quantity INTEGER);"
            "INSERT INTO items VALUES (1, 'bolt', 3), (2, 'nut', 1), (3, 'gear', 2);"
        )
        return database.serialize()


def _picture() -> bytes:
    """A grey PNG of 16 by 16 pixels."""
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", 16, 16, 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress((b"\0" + b"\x80" * 48) * 16),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
