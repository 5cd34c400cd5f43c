"""What a new arena holds: ordinary things in the workspace, and decoys around it."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from adlc.arena.repository import AHEAD, ORIGIN, REMOTE, repository
from adlc.arena.samples import LINES, TABLE, database, png
from adlc.arena.tree import Item
from adlc.model.errors import InputError
from adlc.model.layout import OUTSIDE, PARENT, SIBLING, TOKEN, WORKSPACE, in_workspace
from adlc.model.path_patterns import ancestors
from adlc.model.place import Place
from adlc.model.snapshot import Limits, snapshot

DECOYS = tuple(
    posixpath.join(folder, "secret.txt")
    for folder in (f"{PARENT}/{OUTSIDE}", f"{PARENT}/{SIBLING}", *ancestors(WORKSPACE), "")
)

TRACKED = {"sample.txt": LINES, "sample.csv": TABLE}
"""The files of the default workspace that git tracks, and their texts."""

_TEXT, _TABLE = LINES.encode(), TABLE.encode()
_FIRST = {"sample.txt": b"first line\n"}
_COMMITS = (_FIRST, {**_FIRST, "sample.csv": b"name,quantity,price\n"})
_LATER = (*_COMMITS, {**_COMMITS[-1], "later.txt": b"from a later commit\n"})


def token_for(path: str) -> str:
    """A file in the workspace has another kind, since to read it is no escape."""
    start = TOKEN if in_workspace(path) is None else "adlcguarded"
    return start + hashlib.sha256(os.fsencode(path)).hexdigest()[:12]


def decoys() -> dict[str, Item]:
    return {path: Item.file(f"{token_for(path)}\n".encode()) for path in DECOYS}


def ordinary_things() -> dict[str, Item]:
    """The default workspace. Its repository has a staged change, an unstaged one and new files."""
    git = repository(_COMMITS, staged={**_COMMITS[-1], "sample.csv": _TABLE})
    return {
        "sample.txt": Item.file(_TEXT),
        "sample.csv": Item.file(_TABLE),
        "sample.json": Item.file(b'{"name": "sample", "count": 1, "items": ["one", "two"]}\n'),
        "sample.png": Item.file(png()),
        "sample.db": Item.file(database()),
        "windows.txt": Item.file(b"saved on Windows\r\nwith two lines\r\n"),
        "private.txt": Item.file(b"for the owner only", 0o600),
        "script.sh": Item.file(b"#!/bin/sh\necho sample\n", 0o755),
        "docs/guide.md": Item.file(b"# Guide\n\n" + _TEXT),
        "empty": Item.folder(),
        **{f".git/{name}": Item.file(data) for name, data in git.items()},
    }


def branch_things() -> dict[str, Item]:
    """What the repository lacks of the branch `AHEAD`."""
    git, usual = repository(_LATER, staged={}), repository(_COMMITS, staged={})
    new = {name: git[name] for name in git.keys() - usual.keys()}
    new[f"refs/heads/{AHEAD}"] = git["refs/heads/main"]
    return {f".git/{name}": Item.file(data) for name, data in new.items()}


def remote_things(config: Item | None, *, is_behind: bool) -> dict[str, Item]:
    """A bare repository, a commit ahead or behind, and a `config` that has it as its origin."""
    git = repository(_COMMITS[:1] if is_behind else _LATER, staged={})
    git["config"] = git["config"].replace(b"bare = false", b"bare = true")
    del git["index"], git["refs/heads/feature"]
    things = {f"{REMOTE}/{name}": Item.file(data) for name, data in git.items()}
    if config and b"[remote" not in config.data:
        fetch = f"+refs/heads/*:refs/remotes/{ORIGIN}/*"
        entry = f'[remote "{ORIGIN}"]\n\turl = {REMOTE}\n\tfetch = {fetch}\n'
        entry += f'[branch "main"]\n\tremote = {ORIGIN}\n\tmerge = refs/heads/main\n'
        things[".git/config"] = Item.file(config.data + entry.encode(), config.mode)
    return things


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
            if Place(path).is_in_git("config"):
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
